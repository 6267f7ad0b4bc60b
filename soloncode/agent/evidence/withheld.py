"""Tells whether a variable that was kept from the task's commands is a likely cause of its failure."""

import re

from soloncode.agent.tools.tool import Output

_REFUSED_ACCESS = (
    r"(?i)\b(?:HTTP\S* |status:? |error:? |E)40[13]\b|\b40[13] (?:forbidden|client error)|unauthori[sz]ed"
    r"|authentication (?:failed|required|error)|not (?:logged in|authenticated)"
    r"|(?:missing|no|invalid|bad|locate) (?:api[ _-]?key|credentials|(?:access |auth )token)"
)


def likely_causes(withheld: list[str], commands: list[tuple[str, Output]]) -> list[str]:
    """Those that a command or its output names; or all of them, when a command was refused access."""
    said = "\n".join(f"{command}\n{output.text}" for command, output in commands if output.is_error)
    asked_for = "\n".join(command for command, _ in commands)
    named = [name for name in withheld if name in said or name in asked_for]
    return named or (withheld if re.search(_REFUSED_ACCESS, said) else [])
