"""Git hooks that run commands."""

HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "pre-push")
