"""An answer, rendered as Markdown for a terminal."""

import re
import sys
from collections import Counter

from soloncode.cli.output import color, terminal_width
from soloncode.text import plain

_MOST_MARKDOWN = 100_000  # characters; rich takes about a second for these


def markdown(text: str) -> str:
    """The text as it is, if rendering would be slow or would drop some of it, as from a wide table."""
    if len(text) > _MOST_MARKDOWN:
        return text
    from markdown_it import MarkdownIt
    from rich.console import Console
    from rich.markdown import Markdown

    document = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    # rich's own parser reads `List<String>` as HTML, and drops it.
    parser = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
    document.parsed = parser.parse(text)
    for token in (child for parent in document.parsed for child in parent.children or ()):
        if token.type == "softbreak":
            token.type = "hardbreak"
        elif token.markup.startswith("_"):  # more often `__init__.py` than emphasis
            token.type, token.tag, token.nesting, token.content = "text", "", 0, token.markup
    console = Console(width=min(terminal_width(1), 120), color_system="auto" if color(sys.stdout) else None)
    with console.capture() as captured:
        console.print(document)
    shown = "\n".join(line.rstrip() for line in captured.get().splitlines())
    languages = "".join(token.info for token in document.parsed)
    return text if _letters(text) - _letters(plain(shown) + languages) else shown


def _letters(text: str) -> Counter[str]:
    return Counter(re.sub(r"[\W\d_]+", "", text))
