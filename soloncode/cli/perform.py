"""Makes an invocation of a command line, runs it, and prints its events."""

from typing import TYPE_CHECKING, Any

from soloncode.cli.command_line import CommandLine
from soloncode.cli.printers import Printer
from soloncode.config import load_secrets
from soloncode.errors import as_failure
from soloncode.events import Events
from soloncode.result import Result
from soloncode.runs.execute import run
from soloncode.runs.invocation import Invocation
from soloncode.runs.tally import ended_by
from soloncode.workspace.project import find_project

if TYPE_CHECKING:
    from soloncode.review.change import Change


def perform(
    line: CommandLine,
    defaults: dict[str, Any] | None = None,
    stdin: str | None = None,
    show_answer: bool = True,
    cwd: str | None = None,
    change: "Change | None" = None,
) -> Result:
    """A hook gives `defaults` for the options, and its input as `stdin`."""
    secrets, values = load_secrets(), {**(defaults or {}), **line.values}
    events = Events(secrets.mask)
    if "tether" in values:
        from soloncode.cli.tether import Tether

        tether, values["output_format"] = Tether(int(values["tether"])), "stream-json"
        if "ask_first" in values:
            events.listen(tether.wait_for_leave)
    events.listen(Printer(values, show_answer).show)
    try:
        invocation = Invocation(
            words=tuple(line.input),
            options={**(defaults or {}), **line.settings()},
            project=find_project(cwd),
            literal_words=line.literal_words,
            late_options=frozenset(line.late_options),
            stdin=stdin,
            from_web="from_web" in values,
            batch_snapshot=values.get("batch_snapshot"),
            replay=values.get("replies_from"),
            change=change,
        )
        secrets.add_project(invocation.project)
    except BaseException as error:
        events.emit(result := ended_by(as_failure(error)))
        return result
    return run(invocation, secrets, events)
