"""Events as the page shows them. The `html` field made here is the only markup that the page inserts."""

from html import escape

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore

from soloncode import events
from soloncode.events import Event, Json
from soloncode.result import Result
from soloncode.review.findings import listing
from soloncode.text import plain
from soloncode.web.advice import advice_on, reworded

MAX_MARKDOWN = 100_000  # characters; longer text is shown whole, unformatted


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


def _adapt(state: StateCore) -> None:
    for block in state.tokens:
        # A table's alignment comes as an inline style, which the page's policy forbids.
        if style := block.attrs.pop("style", None):
            block.attrs["class"] = str(style).removeprefix("text-align:")
        for token in block.children or ():
            if token.type == "link_open":
                token.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}


# A reference link repeats its URL at each use, so a short answer could become gigabytes of HTML.
_markdown = _Markdown("js-default", {"html": False}).disable(["image", "reference"])
_markdown.core.ruler.push("adapt", _adapt)


def render(text: str) -> str:
    text = plain(text)
    return _markdown.render(text) if len(text) <= MAX_MARKDOWN else _verbatim(text)


def _verbatim(text: str) -> str:
    return f"<pre>{escape(text)}</pre>"


def present(event: Event) -> Json | None:
    """The event in its `stream-json` form, ready to show; None for one that the page has no use for."""
    match event:
        case events.Prompt() | events.Changed():
            return None
        case events.Reply(message=message):
            # Text with no tool call beside it is the answer, which the result brings.
            if event.aside or not (message.get("content") and message.get("tool_calls")):
                return None
            return {"type": "reply", "html": render(message["content"])}
        case events.ToolResult():
            event = event._replace(output=plain(event.output), diff=event.diff and plain(event.diff))
        case events.Notice(text):
            text = reworded(text)
            return events.to_json(event._replace(text=text)) | {"advice": advice_on(text)}
        case events.Nested(agent, title):
            inner = present(event.event)
            return inner and {"type": "nested", "agent": agent, "title": title, "event": inner}
        case Result():
            error = event.error and reworded(event.error)
            shown = {"error": error, "advice": advice_on(error or "", event.cause), "html": _answer(event)}
            return events.to_json(event) | shown
    return events.to_json(event)


def _answer(result: Result) -> str:
    """A review's answer ends with its findings as lines, which the page shows beside their code instead."""
    answer = (result.result or "").removesuffix(listing(result.findings, result.skipped))
    if not answer.strip():
        return ""
    # What a built-in prints is laid out in columns, and JSON is not prose either.
    is_prose = result.model is not None and result.structured_output is None
    return render(answer) if is_prose else _verbatim(plain(answer))
