HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "pre-push")
