"""The shell script that git runs, and the record in it from which we know it again."""

import json
import os
import re
import shlex
import sys
import zlib
from typing import NamedTuple

from soloncode.errors import UsageError

KEPT_SUFFIX = ".before-soloncode"
_MARK = "# soloncode-hook 1: "

# Only shell builtins and `command -p`, for a GUI client's PATH. Husky runs this with `sh -e`.
_SCRIPT = """\
#!/bin/sh
{mark}
# `soloncode hook uninstall {hook}` removes this file and puts back the one that it replaced.
{earlier_hook}
case ",${{SKIP-}}," in *,soloncode,*) exit 0 ;; esac
set -- hook run {words}
python={python}
if [ -x "$python" ]; then
    set -- "$python" -P -m soloncode "$@"
elif command -v soloncode >/dev/null; then
    set -- soloncode "$@"
else
    echo "soloncode: not found by the {hook} hook. Install the hook again, or set SKIP=soloncode." >&2
    exit {code_if_missing}
fi
{start}
"""
_ARGUMENTS = {  # of `hook run`, with those that git gives the hook
    "pre-commit": "{}",
    "prepare-commit-msg": '--source "${{2-}}" {} "$1"',
    "commit-msg": '{} "$1"',
    "pre-push": '--remote "${{1-}}" {}',
}
# Both hooks of a push need git's lines on stdin. The dot keeps the last newline.
_READ_REFS = "refs=$(command -p cat; echo .)\n"
_FEED_REFS = 'printf %s "${refs%.}" | '


class Record(NamedTuple):
    words: list[str]  # the hook's commands
    made_folder: bool  # the folder of hooks did not exist before
    checksum: int = 0  # of the script as we wrote it, without this record


class EarlierHook(NamedTuple):
    shell: str | None  # that can source it; None for a program that must be started
    needs_x_bit: bool


def script_for(hook: str, record: Record, earlier: EarlierHook | None) -> str:
    never_blocks = hook == "prepare-commit-msg"
    start = 'exec "$@"'
    if never_blocks:
        start = '"$@" || exit 0'
    elif hook == "pre-push" and earlier:
        start = _FEED_REFS + '"$@"'
    script = _SCRIPT.format(
        mark=_MARK,
        hook=hook,
        earlier_hook=_run_earlier(hook, earlier) if earlier else "",
        words=_ARGUMENTS[hook].format(shlex.join([hook, *record.words])),
        python=shlex.quote(sys.executable),
        code_if_missing=0 if never_blocks else 1,
        start=start,
    )
    record = record._replace(checksum=checksum(script))
    return script.replace(_MARK, _MARK + json.dumps(record._asdict()), 1)


def record_in(script: str, path: str) -> Record | None:
    """None for a script that is not ours."""
    line = re.search(f"^{_MARK}(.*)", script, re.MULTILINE)
    try:
        return Record(**json.loads(line[1])) if line else None
    except (ValueError, TypeError):
        raise UsageError(f"the line `{_MARK}...` in {path} is damaged; delete that file") from None


def checksum(script: str) -> int:
    return zlib.crc32(os.fsencode(re.sub(f"{_MARK}.*", "", script, count=1)))


def _run_earlier(hook: str, earlier: EarlierHook) -> str:
    """The script starts itself again under the earlier hook's shell and sources it, which keeps `$0`.

    A hook that runs "$0" once more, as husky 8 does, comes back to the same line.
    """
    kept = f'"${{0%/*}}/{hook}{KEPT_SUFFIX}"'
    source = f'if [ "${{SOLONCODE_CHAINED-}}" = "$PWD/$0" ]; then . {kept}; exit; fi\n'
    call = f'SOLONCODE_CHAINED="$PWD/$0" {earlier.shell} "$0"' if earlier.shell else kept
    if hook == "pre-push":
        source, call = source + _READ_REFS, _FEED_REFS + call
    test = "-x" if earlier.needs_x_bit else "-f"
    return f'{source}if [ {test} {kept} ]; then {call} "$@" || exit; fi\n'
