"""Every setting of a run, declared once: its option, frontmatter key, config key and default follow."""

import math
import re
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple


def text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("must be text, and not empty")
    return value.strip()


def flag(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("must be true or false (on or off)")
    return word in ("true", "yes", "on", "1")


def _number(pattern: str, units: dict[str, int], expected: str) -> Callable[[Any], float]:
    def parse(value: Any) -> float:
        match = re.fullmatch(pattern, str(value).strip().lower())
        if not match or not 0 < float(match[1]) < math.inf or match[2] not in units:
            raise ValueError(f"must be {expected}")
        return float(match[1]) * units[match[2]]

    return parse


_UNITS = {"": 1} | {
    name: size
    for word, short, size in (("second", "sec", 1), ("minute", "min", 60), ("hour", "hr", 3600))
    for name in (word[0], short, short + "s", word, word + "s")
}
seconds = _number(r"(\d{0,7}\.?\d{1,6})\s*([a-z]*)", _UNITS, "a time above zero, such as 90, 30s, 5m or 2h")
dollars = _number(r"\$?(\d*\.?\d+(?:e-\d+)?)()", {"": 1}, "an amount above zero, such as 0.50")


def _whole(least: int) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        if not re.fullmatch(r"\d{1,9}", str(value).strip()) or int(value) < least:
            raise ValueError(f"must be a whole number, {least} or more")
        return int(value)

    return parse


def texts(value: Any) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str) for item in items):
        raise ValueError("must be text, or a list of texts")
    return tuple(items)


def tool_list(value: Any) -> tuple[str, ...]:
    """One list, as one string. Lists from several places stay apart, since each of them must agree."""
    return (", ".join(texts(value)),)


def schema(value: Any) -> Any:
    return value if isinstance(value, dict) else text(value)


class Spec(NamedTuple):
    parse: Callable[[Any], Any]
    metavar: str  # empty for a switch; "a|b" lists the choices
    help: str
    traits: str = ""


# Traits. file: a frontmatter key. config: a key of the user's config. limit: files can only lower it.
# widens: refused after a command's name. many: may be repeated. negatable: has a --no- form.
# kept: `/resume` applies it again.
class Settings(NamedTuple):
    model: Annotated[
        str | None, Spec(text, "NAME", "A litellm name, an alias, or local.", "file config kept")
    ] = None
    fallback_model: Annotated[str | None, Spec(text, "NAME", "Used when the provider fails.", "config")] = (
        None
    )
    output_format: Annotated[str, Spec(text, "text|json|stream-json", "What stdout holds.")] = "text"
    json_schema: Annotated[
        Any, Spec(schema, "FILE|JSON", "The answer is JSON that fits this.", "file kept")
    ] = None
    fail_if: Annotated[str | None, Spec(text, "TEXT", "Fail when this is true.", "file kept")] = None
    verify: Annotated[
        str | None, Spec(text, "CMD", "A shell command that must pass.", "file widens kept")
    ] = None
    verify_retries: Annotated[int, Spec(_whole(0), "N", "Tries to fix a failed check.", "file kept")] = 2
    max_turns: Annotated[int, Spec(_whole(1), "N", "Most model calls.", "file config limit kept")] = 100
    timeout: Annotated[
        float, Spec(seconds, "SECONDS", "Most time; also 5m, 2h.", "file config limit kept")
    ] = 1800
    max_budget_usd: Annotated[float, Spec(dollars, "USD", "Most money.", "file config limit kept")] = 5
    retry_time: Annotated[float, Spec(seconds, "SECONDS", "How long to retry a provider.", "config")] = 120
    stall_time: Annotated[float, Spec(seconds, "SECONDS", "Silence that breaks a reply.", "config")] = 300
    allowed_tools: Annotated[
        tuple[str, ...], Spec(tool_list, "LIST", "Only these tools.", "file many kept")
    ] = ()
    disallowed_tools: Annotated[
        tuple[str, ...], Spec(tool_list, "LIST", "Never these.", "file config many kept")
    ] = ()
    read_only: Annotated[bool, Spec(flag, "", "Make the project unwritable.", "file kept")] = False
    sandbox: Annotated[bool, Spec(flag, "on|off", "Confine the task's processes.", "config widens")] = True
    add_dir: Annotated[
        tuple[str, ...], Spec(texts, "DIR", "Also open this folder.", "config widens many")
    ] = ()
    pass_env: Annotated[
        tuple[str, ...], Spec(texts, "VAR", "Let this secret through.", "config widens many")
    ] = ()
    mcp_config: Annotated[tuple[str, ...], Spec(texts, "FILE", "MCP servers to use.", "widens many")] = ()
    session_id: Annotated[str | None, Spec(text, "NAME", "Start or follow on from this session.")] = None
    continue_: Annotated[bool, Spec(flag, "", "Follow on from this project's last session.")] = False
    cache: Annotated[bool, Spec(flag, "", "Reuse replies to identical requests.", "config negatable")] = False
    strict: Annotated[bool, Spec(flag, "", "An unknown /name is an error.", "config negatable")] = False
    no_stdin: Annotated[bool, Spec(flag, "", "Do not read stdin.")] = False
    dry_run: Annotated[bool, Spec(flag, "", "Print the prompt and settings; run nothing.")] = False
    quiet: Annotated[bool, Spec(flag, "", "No progress on stderr.")] = False
    verbose: Annotated[bool, Spec(flag, "", "Show tool output on stderr.")] = False

    # Where the values came from; these two have no option or key.
    given: frozenset[str] = frozenset()
    model_from_file: bool = False


SPECS: dict[str, Spec] = {
    name: spec
    for name, hint in Settings.__annotations__.items()
    for spec in getattr(hint, "__metadata__", ())
}


def having(trait: str) -> list[str]:
    return [name for name, spec in SPECS.items() if trait in spec.traits.split()]


_CAMEL_CASE = {name[0] + name.title().replace("_", "")[1:]: name for name in SPECS}


def field(key: str) -> str:
    """The field that a key means: in any letter case, with `-` or `_`, or spelled as in `allowedTools`."""
    return _CAMEL_CASE.get(key) or key.strip().lower().replace("-", "_")


def spelled(name: str) -> str:
    """A field as users write it."""
    return name.rstrip("_").replace("_", "-")
