"""The ways in which a run ends early. Each carries its exit code; its text names the cause and the fix."""

import os
import signal
import sys


class Failure(BaseException):
    """Like SystemExit, this passes `except Exception`, so that no library can swallow a timeout."""

    exit_code = 3
    status = "error"
    cause = "internal"  # as in the result's `cause`


class UsageError(Failure):
    """The command line, a command file or the configuration is wrong; nothing went to a model."""

    exit_code = 2
    cause = "usage"


class NoModel(UsageError):
    """No model is set up, or its key is missing. A dry run does without."""

    cause = "no-model"


class ProviderError(Failure):
    """The provider failed, or the model gave nothing usable."""

    cause = "provider"


class KeyRefused(ProviderError):
    """The key is wrong or has no credit, so every other request would fail too."""

    cause = "key"


class Outage(ProviderError):
    """The provider cannot be reached, is overloaded or stays silent."""

    cause = "outage"


class LimitError(Failure):
    """Turns, time, money or the model's context ran out."""

    exit_code = 4
    status = "limit"
    cause = "limit"


class TooLong(LimitError):
    """The provider says that a request does not fit the model's context."""


class Interrupted(Failure):
    status = "interrupted"
    cause = "signal"

    def __init__(self, number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(number).name}")
        self.exit_code = 128 + number


class ToolError(Exception):
    """A tool call was refused or went wrong. The model reads the text, and the run goes on."""


class Denied(ToolError):
    """A safety rule refused a tool call. The user reads this too, so it names the option that lifts it."""


def as_failure(error: BaseException) -> Failure:
    """Gives any exception a short message and an exit code."""
    if isinstance(error, Failure):
        return error
    if isinstance(error, KeyboardInterrupt):
        return Interrupted(signal.SIGINT)
    if isinstance(error, BrokenPipeError):
        return Interrupted(signal.SIGPIPE)
    if os.environ.get("SOLONCODE_DEBUG"):
        sys.excepthook(type(error), error, error.__traceback__)
    if isinstance(error, OSError):
        return Failure(str(error))
    return Failure(f"internal error: {error!r}; SOLONCODE_DEBUG=1 shows where")
