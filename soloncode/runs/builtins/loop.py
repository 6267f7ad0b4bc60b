"""/loop: starts, lists and stops the repeated runs of a prompt or a command."""

import os
import re
import time
from collections.abc import Sequence

from soloncode import values
from soloncode.commands.builtins import Builtin
from soloncode.commands.lookup import lookup
from soloncode.config import is_strict
from soloncode.display import counted, duration, moment, money, table
from soloncode.errors import Failure, LimitError, UsageError
from soloncode.events import ChildResult, Events
from soloncode.result import Outcome
from soloncode.runs.builtins import BuiltinPlan
from soloncode.runs.child import input_words, option_words
from soloncode.runs.invocation import Invocation
from soloncode.runs.plan import plan as plan_run
from soloncode.runs.schedule import records, rounds
from soloncode.runs.schedule.records import LOOP_FLAGS, Loop
from soloncode.runs.schedule.rounds import Rounds
from soloncode.state.store import stored
from soloncode.text import one_line
from soloncode.workspace.secrets import Secrets

_UNIT = r"s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|ms|d|days?"


def execute(plan: BuiltinPlan, secrets: Secrets, events: Events) -> Outcome:
    folder = stored(plan.invocation.project, "loops")
    match plan.args:
        case ("ls",):
            return Outcome(True, _listing(folder))
        case ("stop-all",):
            return _stop(folder, records.every(folder))
        case ("stop", loop_id):
            if not (named := records.find(folder, loop_id)):
                raise UsageError(f"this project has no loop {one_line(loop_id, 40)}; see /loop ls")
            return _stop(folder, [named])
        case ("ls" | "stop" | "stop-all", *_) | ("list" | "help" | "-h",):
            raise UsageError(
                "use /loop ls, /loop stop ID or /loop stop-all; to repeat these words, put an interval first"
            )
    return _start(folder, plan, events)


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
                if match[1] and (seconds := values.seconds(given)) < rounds.MOST_DAYS * 86400:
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


def _check(invocation: Invocation, events: Events) -> None:
    """Plans one round, to find now what would otherwise fail out of sight."""
    if not invocation.text.strip():
        raise UsageError("/loop needs something to repeat, as in: /loop 10m /ci:test")
    found = lookup(invocation.words, invocation.project, is_strict(invocation.options), invocation.from_web)
    if found.command and found.command.name == "loop":
        raise UsageError("a loop cannot start loops; give it a prompt or another command")
    if not isinstance(found.command, Builtin):
        plan_run(invocation._replace(stdin="", late_options=frozenset()), found, events)


def _start(folder: str, plan: BuiltinPlan, events: Events) -> Outcome:
    interval, words = split_interval([word for word in plan.args if word not in LOOP_FLAGS])
    own = plan.invocation.before_dashes(tuple(words))
    one_round = plan.invocation._replace(words=tuple(words), literal_words=len(words) - len(own))
    _check(one_round, events)
    loop = Loop(
        os.urandom(4).hex(), events.mask(one_round.text), interval, "--until-pass" in plan.args, time.time()
    )
    try:
        pipe = records.create(folder, loop)
    except OSError as error:
        raise UsageError(f"cannot record a loop in {folder}: {error.strerror}; set SOLONCODE_HOME") from None
    argv = [*option_words(one_round.options), *input_words(own, words[len(own) :])]
    events.notice(f"loop {loop.id} runs now, then every {duration(interval)}; /loop stop {loop.id} ends it")
    if "--foreground" in plan.args:
        return _in_foreground(Rounds(folder, loop, pipe, argv), events)
    rounds.detach(folder, loop, pipe, argv)
    return Outcome(True, loop.id)


def _in_foreground(running: Rounds, events: Events) -> Outcome:
    for number, last in enumerate(running):
        events.emit(ChildResult(number, last))
        answer = f": {one_line(last.result, 200)}" if last.result else ""
        events.notice(f"run {number + 1}: {last.status}{answer}")
    loop = running.loop
    why = f"loop {loop.id} ended: {loop.ended}"
    if loop.ended == rounds.ERRORS:
        raise Failure(f"{why}; the last: {loop.last_error}")
    if loop.ended not in (rounds.PASSED, rounds.STOPPED):
        raise LimitError(why)
    reason = why if last.is_error else None
    return Outcome(not last.is_error, last.result or "", last.structured_output, reason, last.evidence)


def _stop(folder: str, chosen: list[Loop]) -> Outcome:
    alive = [loop for loop in chosen if records.is_alive(folder, loop)]
    if stuck := records.stop(folder, alive):
        ids = ", ".join(loop.id for loop in stuck)
        return Outcome(False, "", reason=f"loop {ids} has not stopped yet; is its process suspended?")
    return Outcome(True, f"Stopped {counted(len(alive), 'loop')}.")


def _listing(folder: str) -> str:
    rows, errors = [("ID", "STATE", "EVERY", "RUNS", "LAST", "NEXT", "COST", "INPUT")], []
    for listed in records.every(folder):
        loop, state = records.with_state(folder, listed)
        due = moment(loop.next_time) if state == "waiting" and loop.next_time else "-"
        if loop.ended:
            state = loop.ended if loop.ended == rounds.STOPPED else f"ended ({loop.ended})"
        counts = (duration(loop.interval), str(loop.runs), loop.last or "-", due, money(loop.cost))
        rows.append((loop.id, state, *counts, one_line(loop.input, 60)))
        if loop.last_error and loop.last != "interrupted":
            errors.append(f"{loop.id}: {one_line(loop.last_error, 300)}")
    return "\n".join([table(rows), *errors]) if rows[1:] else "This project has no loops."
