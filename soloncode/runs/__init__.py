"""A run, stage by stage: `Invocation → plan() → Plan → execute() → Result`. Start at `execute.run`."""
