"""Writes the grammar's tables into a shell's template. Every word and description goes in quoted."""

import os
from collections.abc import Callable

from soloncode.cli.shells.grammar import Grammar
from soloncode.cli.shells.rows import Row


def script(shell: str, bake: Callable[[str], list[Row]] | None) -> str:
    """With `bake`, the words that change are written in; without it the script asks for them on Tab."""
    fish, grammar = shell == "fish", Grammar()

    def quote(text: str) -> str:
        escaped = text.replace("\\", "\\\\").replace("'", "\\'") if fish else text.replace("'", "'\\''")
        return f"'{escaped}'"

    def case(patterns: list[str], action: str) -> str:
        if fish:
            return f"case {' '.join(map(quote, patterns))}; {action}"
        globs = ("*".join(part and quote(part) for part in pattern.split("*")) for pattern in patterns)
        return f"{' | '.join(globs)}) {action} ;;"

    def printing(what: list[Row] | str) -> str:
        if what == "files":
            return "printf '\\tfiles\\n'"
        if isinstance(what, str):
            if not bake:
                prefix = '"$argv[2]"' if fish else '"${2-}"'
                return f"command soloncode completion {shell} --rows {what} --prefix {prefix} 2>/dev/null"
            what = bake(what)
        if not what:
            return "true"
        pairs = "".join(f" \\\n        {quote(word)} {quote(description)}" for word, description in what)
        return f"printf '%s\\t%s\\n'{pairs}"

    steps = [
        case(patterns, f"set {variable} {quote(target)}" if fish else f"{variable}={quote(target)}")
        for patterns, variable, target in grammar.steps
    ]
    # The same names may be offered in several places; they are written once.
    merged: dict[str, list[str]] = {}
    actions = {str(what): printing(what) for _, what in grammar.offers}
    for patterns, what in grammar.offers:
        merged.setdefault(actions[str(what)], []).extend(patterns)
    form = "switch $argv[1]; {}; end" if fish else "case $1 in {} esac"
    offers = [form.format(case(patterns, action)) for action, patterns in merged.items()]

    with open(os.path.join(os.path.dirname(__file__), f"template.{shell}"), encoding="utf-8") as file:
        template = file.read().replace("@STEPS@", "\n        ".join(steps))
    made_by = f"soloncode completion {shell}{' --static' if bake else ''}"
    return template.replace("@MADE_BY@", made_by).replace("@OFFERS@", "\n    ".join(offers))
