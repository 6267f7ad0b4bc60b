"""The ways in which a run ends early. Each carries its exit code; its text names the cause and the fix."""

import signal


class Failure(BaseException):
    """Like SystemExit, this passes `except Exception`, so that no library can swallow a timeout."""

    exit_code = 3
    status = "error"


class UsageError(Failure):
    """The command line, a command file or the configuration is wrong; nothing went to a model."""

    exit_code = 2


class ProviderError(Failure):
    """The provider failed, or the model gave nothing usable."""


class LimitError(Failure):
    """Turns, time, money or the model's context ran out."""

    exit_code = 4
    status = "limit"


class TooLong(LimitError):
    """The provider says that a request does not fit the model's context."""


class Interrupted(Failure):
    status = "interrupted"

    def __init__(self, number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(number).name}")
        self.exit_code = 128 + number


class ToolError(Exception):
    """A tool call was refused or went wrong. The model reads the text, and the run goes on."""


class Denied(ToolError):
    """A safety rule refused a tool call. The user reads this too, so it names the option that lifts it."""
