"""/loop: starts, lists and stops the repeated runs of a prompt or a command."""

import os
import re
import time
from collections.abc import Sequence

from soloncode import config, settings
from soloncode.commands.command import Context
from soloncode.commands.dispatch import lookup
from soloncode.errors import Failure, LimitError, UsageError
from soloncode.events import Json, Outcome
from soloncode.state import loops, runner
from soloncode.state.display import counted, duration, moment, money, table
from soloncode.state.loops import Loop
from soloncode.state.store import stored
from soloncode.text import one_line

_FLAGS = ("--foreground", "--until-pass")
_UNIT = r"s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|ms|d|days?"


def execute(context: Context) -> Outcome:
    folder = stored(context.project, "loops")
    match context.args:
        case ("ls",):
            return Outcome(True, _listing(folder))
        case ("stop-all",):
            return _stop(folder, loops.every(folder))
        case ("stop", loop_id):
            if not (named := [loop for loop in loops.every(folder) if loop.id == loop_id]):
                raise UsageError(f"this project has no loop {one_line(loop_id, 40)}; see /loop ls")
            return _stop(folder, named)
        case ("ls" | "stop" | "stop-all", *_) | ("list" | "help" | "-h",):
            raise UsageError(
                "use /loop ls, /loop stop ID or /loop stop-all; to repeat these words, put an interval first"
            )
    return _start(folder, context)


def split_interval(words: Sequence[str]) -> tuple[float, Sequence[str]]:
    """What looks like a time must be a good one: as a prompt it would repeat every 5 minutes unnoticed."""
    readings = [(" ".join(words[:count]), words[count:]) for count in (1, 2)]
    for count in (1, 2) if len(words) == 1 else ():  # "30s /ci:test", quoted as a whole
        if len(parts := words[0].split(None, count)) > count:
            readings.append((" ".join(parts[:count]), parts[count:]))
    for given, rest in readings:
        unit = f" ?({_UNIT}){'?' if rest and rest[0].startswith('/') else ''}"
        if match := re.fullmatch(rf"-?[\d.]+{unit}", given, re.IGNORECASE):
            try:
                if match[1] and (seconds := settings.seconds(given)) < runner.MOST_DAYS * 86400:
                    return seconds, _without_time(rest)
            except ValueError:
                pass
            raise _no_interval(given)
    return 300, _without_time(words)


def _without_time(words: Sequence[str]) -> Sequence[str]:
    time_like = rf"every [\d.]+ ?({_UNIT})\b|([\d.]+({_UNIT}|w))+(?=\s)|[\d.]+ ({_UNIT}|weeks?)(?= /)"
    if match := re.match(time_like, " ".join(words)[:80], re.IGNORECASE):
        raise _no_interval(match[0])
    return words


def _no_interval(given: str) -> UsageError:
    return UsageError(f"{one_line(given, 40)} is no interval; use one such as 30s, 90m or 2h, below a week")


def _check(words: Sequence[str], context: Context) -> None:
    """Finds now what would otherwise fail out of sight."""
    from soloncode.commands.file import load
    from soloncode.commands.render import check_arguments
    from soloncode.models.choose import choose

    if not "".join(words).strip():
        raise UsageError("/loop needs something to repeat, as in: /loop 10m /ci:test")
    command, args = lookup(words, context.project, config.is_strict(context.options), context.from_web)
    header: Json = {}
    if command and command.name == "loop":
        raise UsageError("a loop cannot start loops; give it a prompt or another command")
    if command:
        if not command.path:
            return
        file = load(command.path)
        check_arguments(file.body, args)
        header = file.settings
    chosen = config.resolve(context.options, header, context.project, context.events.notice)
    choose(chosen.model, chosen.model_from_file)


def _start(folder: str, context: Context) -> Outcome:
    interval, words = split_interval([word for word in context.args if word not in _FLAGS])
    _check(words, context)
    shown = context.events.mask(" ".join(words))
    loop = Loop(os.urandom(4).hex(), shown, interval, "--until-pass" in context.args, time.time())
    try:
        pipe = loops.create(folder, loop)
    except OSError as error:
        raise UsageError(f"cannot record a loop in {folder}: {error.strerror}; set SOLONCODE_HOME") from None
    argv = [*context.option_words, "--output-format", "json", "--no-stdin", "--", *words]
    context.events.notice(
        f"loop {loop.id} runs now, then every {duration(interval)}; /loop stop {loop.id} ends it"
    )
    if "--foreground" not in context.args:
        runner.detach(folder, loop, pipe, argv)
        return Outcome(True, loop.id)
    answer, totals = "", Json()

    def report(loop: Loop, result: Json) -> None:
        nonlocal answer, totals
        answer, totals = result.get("result") or "", _added(totals, result) | {"total_cost_usd": loop.cost}
        context.events.notice(f"run {loop.runs}: {loop.last}" + (answer and f": {one_line(answer, 200)}"))

    loop = runner.run(folder, loop, pipe, argv, report)
    why = f"loop {loop.id} ended: {loop.ended}"
    if loop.ended == runner.ERRORS:
        raise Failure(f"{why}; the last: {loop.last_error}")
    if loop.ended not in (runner.PASSED, runner.STOPPED):
        raise LimitError(why)
    return Outcome(loop.last == "passed", answer, None, None if loop.last == "passed" else why, totals)


def _added(totals: Json, result: Json) -> Json:
    """The last run's facts, with the turns, tokens and files of them all."""
    if "usage" not in result:  # the run died
        return totals
    return {key: result[key] for key in ("structured_output", "model", "session_id")} | {
        "num_turns": totals.get("num_turns", 0) + result["num_turns"],
        "usage": {key: count + totals.get("usage", {}).get(key, 0) for key, count in result["usage"].items()},
        "files_changed": sorted({*totals.get("files_changed", ()), *result["files_changed"]}),
    }


def _stop(folder: str, chosen: list[Loop]) -> Outcome:
    alive = [loop for loop in chosen if loops.is_alive(folder, loop)]
    if stuck := loops.stop(folder, alive):
        ids = ", ".join(loop.id for loop in stuck)
        return Outcome(False, "", reason=f"loop {ids} has not stopped yet; is its process suspended?")
    return Outcome(True, f"Stopped {counted(len(alive), 'loop')}.")


def _listing(folder: str) -> str:
    rows, errors = [("ID", "STATE", "EVERY", "RUNS", "LAST", "NEXT", "COST", "INPUT")], []
    for loop in loops.every(folder):
        if is_alive := loops.is_alive(folder, loop):
            state = "waiting" if loop.next_time else "running"
        else:
            loop = loops.load(folder, loop.id)  # it may have ended in good order just now
            state = "died"
        if loop.ended:
            state = loop.ended if loop.ended == runner.STOPPED else f"ended ({loop.ended})"
        due = moment(loop.next_time) if is_alive and loop.next_time and not loop.ended else "-"
        counts = (duration(loop.interval), str(loop.runs), loop.last or "-", due, money(loop.cost))
        rows.append((loop.id, state, *counts, one_line(loop.input, 60)))
        if loop.last_error and loop.last != "interrupted":
            errors.append(f"{loop.id}: {one_line(loop.last_error, 300)}")
    return "\n".join([table(rows), *errors]) if rows[1:] else "This project has no loops."
