"""What the Action's steps hand to GitHub's runner, and to each other."""

import os
import secrets
from collections.abc import Mapping
from typing import NamedTuple


class Setup(NamedTuple):
    """What `prepare.py` tells `action.py`, as JSON in a step's output."""

    name: str = ""  # of the report
    base_branch: str = ""  # of the pull request
    is_review: bool = False
    will_post: bool = False
    options: tuple[str, ...] = ()  # for `soloncode run`, ahead of the user's own
    problem: str = ""  # why there can be no run


def append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8", errors="replace") as file:
        file.write(text)


def set_outputs(outputs: Mapping[str, object]) -> None:
    end = secrets.token_hex(16)  # made after the values, which so cannot hold it
    append("GITHUB_OUTPUT", "".join(f"{name}<<{end}\n{value}\n{end}\n" for name, value in outputs.items()))
