"""Markdown files as Unix commands, carried out by an AI agent."""

__version__ = "0.1.0"
