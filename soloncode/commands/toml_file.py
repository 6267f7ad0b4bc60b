"""Gemini CLI's commands: a TOML file whose `prompt` holds `{{args}}`, `!{shell}` and `@{path}`."""

import re
from collections.abc import Iterator

from soloncode.commands.inline_shell import translated
from soloncode.commands.keys import Entry, Unreadable
from soloncode.commands.parts import ALL, Inline, Mention, Placed, Placeholder, Syntax


def split(text: str) -> tuple[tuple[Entry, ...], str, int]:
    """The other keys, the prompt, and the line on which the prompt starts."""
    import tomllib

    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        raise Unreadable(int(line[1]) if line else 1, f"not valid TOML: {error}") from None
    lines: dict[str, int] = {}
    for number, written in enumerate(text.split("\n"), 1):
        lines.setdefault(written.partition("=")[0].strip(), number)
    prompt = table.pop("prompt", None)
    prompt_line = lines.get("prompt", 1)
    if not isinstance(prompt, str):
        raise Unreadable(prompt_line, 'it needs a prompt, as in prompt = "Explain {{args}}"')
    if re.search(r"""(?m)^\s*prompt\s*=\s*("{3}|'{3})\n""", text):
        prompt_line += 1
    prompt_line += prompt.removesuffix(prompt.lstrip()).count("\n")
    prompt = prompt.strip()
    list(prompt_parts(prompt, prompt_line))  # refuses a brace that is never closed
    return tuple(Entry(key, lines.get(key, 1), value) for key, value in table.items()), prompt, prompt_line


def prompt_parts(prompt: str, first_line: int = 1) -> Iterator[Placed]:
    """These count anywhere, in code blocks too."""
    pattern, start = re.compile(r"\{\{args\}\}|[!@]\{"), 0
    while match := pattern.search(prompt, start):
        at = match.start()
        yield start, prompt[start:at]
        end = match.end() if match[0] == "{{args}}" else _past_closing_brace(prompt, match.end())
        if end is None:
            line = first_line + prompt.count("\n", 0, at)
            raise Unreadable(line, f"this {match[0]} is never closed; its braces must balance")
        text, inside = prompt[at:end], prompt[match.end() : end - 1].strip()
        if match[0] == "!{":
            yield at, Inline(text, translated(inside, Syntax("toml")))
        elif match[0] == "@{":
            yield at, Mention(text, inside, takes_folder=True)
        else:
            yield at, Placeholder(text, ALL)
        start = end
    yield start, prompt[start:]


def _past_closing_brace(prompt: str, start: int) -> int | None:
    depth = 1
    for brace in re.compile("[{}]").finditer(prompt, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.end()
    return None
