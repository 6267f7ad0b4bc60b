"""How a run ended: what `--output-format json` prints, and what the Python API returns."""

from typing import Any, NamedTuple, NotRequired, TypedDict


class Check(TypedDict):
    """One run of a command that tests, builds or lints."""

    command: str
    exit_code: int | None  # None if it could not be seen


class Finding(TypedDict):
    """A remark of a review."""

    path: str
    line: int  # in the new file
    severity: str  # "critical", "warning" or "suggestion"
    message: str
    rule: NotRequired[str]
    fix: NotRequired[str]  # replaces the line
    code: NotRequired[str]  # the line as it is
    in_diff: NotRequired[bool]  # the line is inside a hunk
    old_line: NotRequired[int]  # its earlier number, if the line is unchanged


class Skipped(TypedDict):
    """A changed file that a review left out."""

    path: str
    reason: str


class Result(NamedTuple):
    status: str  # "passed", "failed", "error", "limit" or "interrupted"
    exit_code: int
    is_error: bool
    result: str | None = None  # the answer
    structured_output: Any = None
    error: str | None = None
    cause: str | None = None  # what kind of thing ended it early
    command: str | None = None
    model: str | None = None
    session_id: str | None = None
    num_turns: int = 0
    duration_ms: int = 0
    usage: dict[str, int] = {"input_tokens": 0, "output_tokens": 0, "cached_tokens": 0}
    total_cost_usd: float | None = None
    files_changed: list[str] = []
    checks: list[Check] = []
    evidence: str | None = None  # what a pass rests on, in words
    findings: list[Finding] = []
    skipped: list[Skipped] = []
    base: str | None = None  # the commits that a review compared
    head: str | None = None
    shard: str | None = None  # the share of the work that this run took, as "2/8"
    item: str | None = None  # in a batch, the file or line that this run was for
    items: list["Result"] = []

    @property
    def has_verdict(self) -> bool:
        """Whether the task ran to its end."""
        return self.status in ("passed", "failed")

    @property
    def was_started(self) -> bool:
        """False for an item that its batch never got to."""
        return self.command is not None or self.session_id is not None or self.exit_code == 2


class Outcome(NamedTuple):
    """How a command ended, if no Failure ended it. The rest of its result is added up from its events."""

    passed: bool
    answer: str
    structured: Any = None
    reason: str | None = None  # why it failed, when the answer does not say
    evidence: str | None = None
