"""Every setting of a run, declared once: its option, frontmatter key, config key and default follow."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from soloncode.values import dollars, flag, one_of, schema, seconds, share, text, texts, tool_list, whole


class Spec(NamedTuple):
    parse: Callable[[Any], Any]
    metavar: str  # empty for a switch; "a|b" lists the choices
    help: str
    option: bool = True  # an option of `soloncode run`
    header: bool = False  # a key in a command's frontmatter
    config: bool = False  # a key of the user's config
    limit: bool = False  # a project's files can lower it, and never raise it
    widens: bool = False  # it gives a task more access, so it is refused after a command's name
    repeats: bool = False  # the values from every place add up
    negatable: bool = False  # it has a --no- form
    resumed: bool = False  # `/resume` applies it again


def _task(parse: Callable[[Any], Any], metavar: str, help: str, **more: bool) -> Spec:
    """A setting that belongs to the task: a command's file may give it, and `/resume` keeps it."""
    return Spec(parse, metavar, help, header=True, resumed=True, **more)


def _limit(parse: Callable[[Any], Any], metavar: str, help: str) -> Spec:
    return _task(parse, metavar, help, config=True, limit=True)


def _access(parse: Callable[[Any], Any], metavar: str, help: str, **more: bool) -> Spec:
    """A setting that widens access, which only the user may give."""
    return Spec(parse, metavar, help, config=True, widens=True, **more)


Texts = tuple[str, ...]
_FORMATS = ("text", "json", "stream-json")
SEVERITIES = ("critical", "warning", "suggestion")  # the gravest first
_FAIL_ON = (*SEVERITIES, "never")
_NETWORKS = ("limited", "open", "off")


class Settings(NamedTuple):
    # The model
    model: Annotated[str | None, _task(text, "NAME", "A litellm name, alias or local.", config=True)] = None
    fallback_model: Annotated[str | None, Spec(text, "NAME", "Used if that one fails.", config=True)] = None
    retry_time: Annotated[float, Spec(seconds, "SECONDS", "How long to retry a provider.", config=True)] = 120
    stall_time: Annotated[float, Spec(seconds, "SECONDS", "Silence that breaks a reply.", config=True)] = 300
    cache: Annotated[bool, Spec(flag, "", "Reuse earlier replies.", config=True, negatable=True)] = False

    # What it takes to pass
    verify: Annotated[str | None, _task(text, "CMD", "A shell command that must pass.", widens=True)] = None
    verify_retries: Annotated[int, _task(whole(0), "N", "Tries to fix a failed check.")] = 2
    require_check: Annotated[bool, _task(flag, "", "Pass only if a test, build or lint passed.")] = False
    protect: Annotated[Texts, _task(texts, "PATTERN", "Check with these files unchanged.", repeats=True)] = ()
    require_commit: Annotated[bool, _task(flag, "", "Pass only on a new commit.", option=False)] = False
    fail_if: Annotated[str | None, _task(text, "TEXT", "Fail when this is true.")] = None
    json_schema: Annotated[Any, _task(schema, "FILE|JSON", "The answer is JSON that fits this.")] = None

    # Reviews
    review: Annotated[bool, _task(flag, "", "The command reviews a change.", option=False)] = False
    fail_on: Annotated[
        str, _task(one_of(*_FAIL_ON), "|".join(_FAIL_ON), "The least finding that fails a review.")
    ] = "critical"
    paths: Annotated[
        Texts, _task(texts, "PATTERN", "Skip it unless one of these changed.", option=False)
    ] = ()
    commands_from: Annotated[
        str | None, Spec(text, "REF", "Take commands and rules from this commit.", widens=True, resumed=True)
    ] = None

    # Many at once
    each: Annotated[
        Texts, Spec(texts, "GLOB|-", "One task a file, or a line.", repeats=True, widens=True)
    ] = ()
    jobs: Annotated[int, Spec(whole(1), "N", "Items or parts at once.", config=True, resumed=True)] = 8
    shard: Annotated[str | None, Spec(share, "K/N", "Take only this share of the work.", resumed=True)] = None

    # Limits
    max_turns: Annotated[int, _limit(whole(1), "N", "Most model calls.")] = 100
    timeout: Annotated[float, _limit(seconds, "SECONDS", "Most time; also 5m, 2h.")] = 1800
    max_budget_usd: Annotated[float, _limit(dollars, "USD", "Most money.")] = 5
    max_unpriced_tokens: Annotated[int, _limit(whole(1), "N", "Most tokens that have no price.")] = 2_000_000

    # Access
    allowed_tools: Annotated[Texts, _task(tool_list, "LIST", "Only these tools.", repeats=True)] = ()
    disallowed_tools: Annotated[
        Texts, _task(tool_list, "LIST", "Never these.", config=True, repeats=True)
    ] = ()
    read_only: Annotated[bool, _task(flag, "", "Make the project unwritable.")] = False
    sandbox: Annotated[bool, _access(flag, "on|off", "Confine the task's processes.")] = True
    network: Annotated[str, _access(one_of(*_NETWORKS), "|".join(_NETWORKS), "What may go online.")] = (
        "limited"
    )
    allow_host: Annotated[
        Texts, _access(texts, "HOST", "Also reach this host.", header=True, repeats=True)
    ] = ()
    add_dir: Annotated[Texts, _access(texts, "DIR", "Also open this folder.", repeats=True)] = ()
    pass_env: Annotated[Texts, _access(texts, "VAR", "Let this secret through.", repeats=True)] = ()
    mcp_config: Annotated[Texts, Spec(texts, "FILE", "MCP servers to use.", widens=True, repeats=True)] = ()

    # Input and output
    session_id: Annotated[str | None, Spec(text, "NAME", "Start or follow on from this session.")] = None
    continue_: Annotated[bool, Spec(flag, "", "Follow on from this project's last session.")] = False
    strict: Annotated[bool, Spec(flag, "", "An unknown /name is an error.", config=True, negatable=True)] = (
        False
    )
    no_stdin: Annotated[bool, Spec(flag, "", "Do not read stdin.")] = False
    output_format: Annotated[str, Spec(one_of(*_FORMATS), "|".join(_FORMATS), "What stdout holds.")] = "text"
    dry_run: Annotated[bool, Spec(flag, "", "Print the prompt and settings; run nothing.")] = False
    quiet: Annotated[bool, Spec(flag, "", "No progress on stderr.")] = False
    verbose: Annotated[bool, Spec(flag, "", "Show tool output on stderr.")] = False

    # Where the values came from; these two have no option or key.
    given: frozenset[str] = frozenset()
    model_from_file: bool = False

    @property
    def chosen_timeout(self) -> float:
        """The limit on a download or a wait for stdin, which count only against one that someone chose."""
        return self.timeout if "timeout" in self.given else float("inf")


SPECS: dict[str, Spec] = {
    name: spec
    for name, hint in Settings.__annotations__.items()
    for spec in getattr(hint, "__metadata__", ())
}
_CAMEL_CASE = {name[0] + name.title().replace("_", "")[1:]: name for name in SPECS}


def for_resume(given: dict[str, Any]) -> dict[str, Any]:
    """Those of these settings that `/resume` applies again. What widens access has to be given anew."""
    return {
        name: value
        for name, value in given.items()
        if SPECS[name].resumed or (name, value) == ("network", "off")
    }


def field(key: str) -> str:
    """The field that a key means: in any letter case, with `-` or `_`, or spelled as in `allowedTools`."""
    return _CAMEL_CASE.get(key) or key.strip().lower().replace("-", "_")


def spelled(name: str) -> str:
    """A field as users write it."""
    return name.rstrip("_").replace("_", "-")
