"""Takes a mark such as `[masked:DB_PASSWORD]` out of a file in which it replaced the real value.

A tool call that holds a mark is refused. This is for one that got in all the same, as from a spill file.
"""

import stat
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from soloncode.display import some_of
from soloncode.events import Events
from soloncode.state.snapshot import file_state
from soloncode.text import one_line
from soloncode.workspace.files import write_atomic
from soloncode.workspace.git import GitError
from soloncode.workspace.secrets import MARK_OPENS, Secrets, mark


def mend_marks(name: str, path: str, earlier: Callable[[], bytes], secrets: Secrets, events: Events) -> None:
    stamp = file_state.look(path)
    data = stamp and stat.S_ISREG(stamp.mode) and file_state.content(path, stamp)
    if not data or MARK_OPENS.encode() not in data:
        return
    text, before = data.decode(errors="surrogateescape"), ""
    with suppress(GitError, OSError, ValueError):
        before = earlier().decode(errors="surrogateescape")
    if (mended := _with_values(text, before, secrets)) != text:
        with suppress(OSError):
            write_atomic(path, mended.encode(errors="surrogateescape"))
            text = mended
            events.notice(
                f"{one_line(name)}: put back a secret that the run replaced with its mask", loud=True
            )
    if left := [each for each in secrets.marks_in(text) if each not in before]:
        events.notice(f"{one_line(name)} holds {some_of(left)}, which only stands for a secret", loud=True)


def _with_values(text: str, before: str, secrets: Secrets) -> str:
    """Only a value that this file held goes back into it. Where a mark stood for several, lines decide."""
    values: dict[str, list[str]] = defaultdict(list)
    for found in secrets.find(before):
        values[mark(found.label)].append(before[found.start : found.end])
    for each, in_order in values.items():
        if each in before:
            continue
        if len(set(in_order)) == 1:
            text = text.replace(each, in_order[0])
            continue
        lines = [line for line in before.splitlines() if each in secrets.mask(line)]
        shown = [secrets.mask(line) for line in lines]
        for line, masked_line in zip(lines, shown, strict=True):
            if shown.count(masked_line) == 1:
                text = text.replace(masked_line, line)
        missing = [value for value in in_order if value not in text]
        if text.count(each) == len(missing):  # such as the lines of a key
            for value in missing:
                text = text.replace(each, value, 1)
    return text
