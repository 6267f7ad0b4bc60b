"""Whether a task asks for a tool that a plain run goes without, since each tool lengthens every request."""

import re

from soloncode.agent.context import Context

# A pattern is compiled only for a text that holds its key, which spares a plain run that time.
_ASKS_FOR_FETCH = {
    "http": r"https?://",
    "web": r"\bweb[ _-]?(?:fetch|pages?|sites?)\b",
    "fetch": r"(?<!git )(?<![\w.-])fetch(?![\w(-])",
    "url": r"\b(?:read|open|visit|get|download|summari[sz]e)\b[^.\n]{0,30}\burls?\b",
}
_VERBS = "launch|spawn|start|dispatch|delegat|invok|us(?:e|ing)|run|ask|have|call|execut"
_ASKS_FOR_TASK = {
    "agent": rf"sub[ _-]?agent|@agent-|\b(?:{_VERBS})[^.\n]{{0,60}}(?<!user-)\bagents?\b(?!\.md)",
    "tool": r"\b(?:task|agent|skill|slash ?command)[`*\"']* tool\b",
    "skill": rf"\b(?:{_VERBS}|load)[^.\n]{{0,60}}\bskills?\b",
    "/": r"\b(?:run|invoke|call|execute|use) (?:the )?(?:command )?`?/[a-z][\w:-]*+(?!/|\.\w)",
    "子": "子代理|子智能体",
}


def wants_fetch(context: Context) -> bool:
    return context.permissions.offers("fetch") and _asks(context, ["fetch"], _ASKS_FOR_FETCH)


def wants_task(context: Context) -> bool:
    return context.permissions.offers("task") and _asks(context, ["task", "skill"], _ASKS_FOR_TASK)


def _asks(context: Context, names: list[str], patterns: dict[str, str]) -> bool:
    text = context.task.own_text.lower()
    is_listed = not context.permissions.listed_tools.isdisjoint(names)
    return is_listed or any(key in text and re.search(pattern, text) for key, pattern in patterns.items())
