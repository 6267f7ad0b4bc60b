"""The one error boundary: whatever ends the program becomes a short message and an exit code."""

import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from soloncode.cli.output import err, hurry
from soloncode.errors import Interrupted, as_failure
from soloncode.text import plain

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_CLOSED_STDOUT = 128 + signal.SIGPIPE


def guard_process() -> None:
    def interrupt(number: int, frame: object) -> None:
        for each in _SIGNALS:  # one more Ctrl-C must not cut the clean-up short
            signal.signal(each, lambda number, frame: None)
        hurry()
        raise Interrupted(number)

    for number in _SIGNALS:
        if (number, signal.getsignal(number)) != (signal.SIGHUP, signal.SIG_IGN):  # nohup
            signal.signal(number, interrupt)
    if not os.environ.get("HOME"):  # or `~` would be taken for a folder's name
        from soloncode.workspace.project import user_home

        os.environ["HOME"] = user_home()
    if sys.stdout is None:
        raise Interrupted(signal.SIGPIPE)
    # A closed descriptor would be given to the next file that we open, such as the journal.
    if sys.stdin is None:
        sys.stdin = open(os.devnull)  # noqa: SIM115
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115


def complain(message: str, exit_code: int) -> None:
    if exit_code != _CLOSED_STDOUT:
        err(f"soloncode: {plain(message)}")


def report(error: BaseException) -> int:
    failure = as_failure(error)
    complain(str(failure), failure.exit_code)
    return failure.exit_code


def leave(code: int) -> NoReturn:
    """Ends every process that we started, then skips the interpreter's teardown, which takes 10 ms."""
    try:
        for number in (*_SIGNALS, signal.SIGALRM):
            signal.signal(number, signal.SIG_IGN)
        for module, step in (("workspace.process", "end_all"), ("state.store", "cleanup")):
            if clean := getattr(sys.modules.get(f"soloncode.{module}"), step, None):
                clean()
        with suppress(OSError, AttributeError):
            sys.stdout.flush()
    finally:
        os._exit(code)
