"""The checks of a task, in the order in which they started."""

import os
import re
import shlex
import threading

from soloncode.agent.context import Context
from soloncode.agent.evidence.check import FAKE, NO_TESTS, NOT_STARTED, ONLY_HELP, PASSED, Check, ending_of
from soloncode.agent.evidence.edits import Edits, Stamps
from soloncode.agent.evidence.origin import Origin
from soloncode.agent.evidence.runners import as_script, recognise, rough_commands
from soloncode.agent.evidence.scope import kind_shown, only_informs
from soloncode.agent.evidence.watcher import OnEnd, Started, Watcher
from soloncode.events import Checked, Event, Events, Json

_FACTS_VERSION = 1
_KEPT_OUTPUT = 1500  # characters
_ALWAYS_NOTED = (
    "PATH",
    "VIRTUAL_ENV",
    "PYTHONPATH",
    "PYTEST_ADDOPTS",
    "MAKEFLAGS",
    "NODE_OPTIONS",
    "BASH_FUNC_",
)
_OUTPUT_FILE = r"""(?:>>?|\btee(?: -a)? )\s*["']?([^\s"';&|<>()]+)"""


class Ledger:
    def __init__(self, context: Context, earlier: list[Event], began: float, calls: list[Json]) -> None:
        self.edits = Edits(context, began, calls)
        self.watcher = Watcher(context.shell)
        self.folder = os.path.realpath(context.task.project.cwd)
        task = context.task
        self.instructions = f"{task.own_text}\n{task.input}\n{task.system_prompt}"
        self.failed_scripts: set[str] = set()  # whether or not they were called checks
        self._context = context
        self._origin = Origin(self.edits)
        self._checks: list[Check] = []
        self._running: set[int] = set()
        self._lock = threading.RLock()
        for event in earlier:
            if isinstance(event, Checked) and event.facts.get("version") == _FACTS_VERSION:
                self._checks.append(Check(**event.facts["check"]))
                self.edits.by_checks.update(event.facts["wrote"])
                self.edits.outputs.update(event.facts["outputs"])

    def checks(self) -> list[Check]:
        with self._lock:
            return list(self._checks)

    def give_up_waiting(self) -> None:
        """A check that is still running, or was killed, goes on record as unfinished."""
        with self._lock:
            for index in sorted(self._running):
                self._announce(self._checks[index], {}, self._context.events)
            self._running.clear()

    def was_marked(self, command: str) -> bool:
        """A script that the model has once called a check stays one."""
        marked = {check.runner.script for check in self.checks() if not recognise(check.words)} - {None}
        return bool(marked) and not marked.isdisjoint(_scripts_in(command))

    def note_failed_scripts(self, command: str) -> None:
        self.failed_scripts.update(filter(None, _scripts_in(command)))

    def note_outputs(self, command: str) -> None:
        """In `pytest | tee out.txt`, the new file is no change that the check has missed."""
        for statement in re.split(r";|&&|\|\||\n", command):
            if not re.match(r"\s*(?:cat|echo|printf|sed)\b", statement) or "$?" in statement:
                self.edits.outputs.update(map(os.path.basename, re.findall(_OUTPUT_FILE, statement)))

    def add(self, check: Check, events: Events) -> None:
        """Records a shell command that counts as a whole."""
        check = check._replace(edits=self.edits.now(), output=self._end_of(check.output))
        with self._lock:
            self._checks.append(check)
        self._announce(check, {}, events)

    def follow(self, started: Started, command: str, events: Events, parts: list[Check] | None) -> OnEnd:
        """Records a check that an observer runs. A part of `verify` goes to `parts` instead."""
        usual = self._context.shell.env
        variables = {
            name: value
            for name, value in started.environment.items()
            if value != usual.get(name)
            and (name.startswith(_ALWAYS_NOTED) or re.search(rf"\b{re.escape(name)}=", command))
        }
        check = Check(shlex.join(started.words), started.words, started.folder, variables)
        if only_informs(check.runner, variables):
            return lambda exit_code, output: None
        is_fake = self._origin.is_fake(check, started.environment.get("PATH", os.defpath))
        check = self._origin.weigh(check)
        before = self.edits.stamps()
        with self._lock:
            index = len(self._checks)
            if parts is None:
                self._checks.append(check._replace(edits=self.edits.now(before)))
                self._running.add(index)

        def end(exit_code: int | None, output: str) -> None:
            ending = ending_of(check, exit_code, output, self.instructions)
            after, wrote = self.edits.stamps(), Stamps()
            if not (is_fake or check.is_improvised or ending == NOT_STARTED):
                wrote = self.edits.credit(before, after, is_known_runner=bool(recognise(check.words)))
            ended = check._replace(
                exit_code=exit_code,
                ending=FAKE if is_fake and ending in (PASSED, NO_TESTS) else ending,
                kind=kind_shown(check.runner, output),
                output=self._end_of(output),
                edits=self.edits.now(after),
            )
            if parts is not None:
                parts.append(ended)
                return
            with self._lock:
                self._checks[index] = ended
                self._running.discard(index)
            self._announce(ended, wrote, events)

        return end

    def _end_of(self, output: str) -> str:
        return self._context.events.mask(output)[-_KEPT_OUTPUT:]

    def _announce(self, check: Check, wrote: Stamps, events: Events) -> None:
        if check.ending != ONLY_HELP:
            facts = {"check": check._asdict(), "wrote": wrote, "outputs": sorted(self.edits.outputs)}
            events.emit(Checked(check.command, check.exit_code, {"version": _FACTS_VERSION, **facts}))


def _scripts_in(command: str) -> list[str | None]:
    return [as_script(words).script for words in rough_commands(command)]
