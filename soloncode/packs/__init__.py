"""Packs: copies of other people's commands, skills, subagents and rules, each pinned to a commit."""
