"""Tells a harmless filter, such as `head -5`, from a command that could read, write or run something else."""

import re
from getopt import GetoptError, gnu_getopt
from typing import NamedTuple


class _Filter(NamedTuple):
    options: str  # as getopt takes them; none names a file or a program
    long_options: str = ""
    operands: int = 0  # any more would be files


_GREP_OPTIONS = (
    "color colour count extended-regexp fixed-strings ignore-case invert-match line-buffered line-number "
    "only-matching quiet word-regexp after-context= before-context= context= max-count= regexp="
)
_FILTERS = {
    "cat": _Filter("Abenstv"),
    "cut": _Filter("b:c:d:f:s", "characters= delimiter= fields="),
    "grep": _Filter("A:B:C:EFPace:him:noqsvwx", _GREP_OPTIONS, operands=1),
    "head": _Filter("c:n:", "bytes= lines="),
    "jq": _Filter("CMScejrs", "compact-output raw-output slurp sort-keys", operands=1),
    "sort": _Filter("Vbdfghk:nrst:u", "numeric-sort reverse unique key="),
    "tail": _Filter("c:n:", "bytes= lines="),
    "tr": _Filter("cds", operands=2),
    "uniq": _Filter("cdiu", "count"),
    "wc": _Filter("clmw", "bytes chars lines words"),
}


def is_filter(words: list[str]) -> bool:
    """Whether the command does nothing but turn its stdin into its stdout."""
    program, *arguments = words
    if program not in _FILTERS:
        return False
    known = _FILTERS[program]
    if program in ("head", "tail"):
        arguments = [re.sub(r"\A-(?=\d+\Z)", "-n", word) for word in arguments]
    if program == "grep":
        arguments = [re.sub(r"\A(--colou?r)=\w+\Z", r"\1", word) for word in arguments]
    try:
        options, operands = gnu_getopt(arguments, known.options, known.long_options.split())
    except GetoptError:
        return False
    if program == "grep" and any(name in ("-e", "--regexp") for name, _ in options):
        return not operands  # the pattern is given already
    if program == "jq" and re.search(r"\b(?:import|include|modulemeta)\b", " ".join(operands)):
        return False  # these load files
    return len(operands) <= known.operands
