"""Turns advice that was written for a terminal into advice that can be followed on the page."""

import re

from soloncode.web.typed import TERMINAL_OPTIONS
from soloncode.workspace.project import home

_REWORDED = {
    r"`soloncode log` lists": "History lists",
    r"`soloncode log \S+` shows how far": "History shows how far",
    r"--session-id \S+ follows on": "type a follow-up to go on",
    r"see `soloncode list`, or send it as a prompt with --no-strict": "type / for the list",
    r"`soloncode list`": "/help",
    r"set --fallback-model": "type /resume --fallback-model NAME",
    r"raise it with (--[a-z-]+)": r"Resume gives it as much again, or type /resume \1 with a higher value",
}
_ABOUT_KEYS = (
    "The page has the keys that `soloncode web` was started with. "
    "Set the key in that terminal, and start it again."
)


def reworded(text: str) -> str:
    for pattern, replacement in _REWORDED.items():
        text = re.sub(pattern, replacement, text)
    return text


def advice_on(text: str, cause: str | None = None) -> str | None:
    """What to do about a message whose remedy the page cannot take."""
    if cause in ("key", "no-model"):
        return _ABOUT_KEYS
    flags = [flag for flag in dict.fromkeys(re.findall(r"--[a-z-]+", text)) if flag in TERMINAL_OPTIONS]
    if not flags:
        return None
    advice = f"The page does not take {' or '.join(flags)}. Run the task in a terminal"
    if keys := [flag.removeprefix("--") for flag in flags if TERMINAL_OPTIONS[flag].config]:
        return f"{advice}, or set {' or '.join(keys)} in {home()}/config.toml and run it again."
    return f"{advice}."
