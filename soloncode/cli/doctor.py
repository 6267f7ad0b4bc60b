"""`soloncode doctor`: tries each thing that a run needs, and names the fix for what does not work."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING

import click

from soloncode.cli.output import color, out
from soloncode.config import load_secrets, resolve, user_config
from soloncode.display import counted
from soloncode.errors import Failure, Interrupted, ToolError
from soloncode.events import Json
from soloncode.settings import Settings
from soloncode.state.store import project_folder, spill_folder, stored
from soloncode.text import plain
from soloncode.workspace.project import Project, find_project, home

if TYPE_CHECKING:
    from soloncode.models.model import Model

_APIS = {"chat": "chat completions", "messages": "the Messages API", "responses": "the Responses API"}
_COLORS = {"ok": "green", "note": "yellow", "FAIL": "red"}
_STARTUP_FILES = {
    "bash": ("~/.bashrc", "~/.bash_profile", "~/.local/share/bash-completion/completions/soloncode"),
    "zsh": ("~/.zshrc", "~/.zfunc/_soloncode"),
    "fish": ("~/.config/fish/config.fish", "~/.config/fish/completions/soloncode.fish"),
}
Finding = tuple[str, str]  # a state from _COLORS, and what to say


@click.command("doctor")
@click.option("--model", metavar="NAME", help="Check this model instead of the active one.")
def command(model: str | None) -> int:
    """Check the model, key, endpoint, sandbox, network and completion. Sends the model one small request.

    Exits 1 if a check fails.
    """
    failed, secrets = False, load_secrets()
    for name, (state, text) in _examine(find_project(), model):
        failed |= state == "FAIL"
        label = click.style(f"{state:4}", fg=_COLORS[state]) if color(sys.stdout) else f"{state:4}"
        out(f"{label}  {name:10}  " + plain(secrets.mask(text)).replace("\n", "\n" + " " * 18))
    return int(failed)


def _examine(project: Project, model: str | None) -> Iterator[tuple[str, Finding]]:
    notes: list[str] = []
    try:
        settings = resolve({"model": model} if model else {}, {}, project, notes.append)
    except Failure as failure:
        settings = Settings()
        yield "config", _failed(failure)
    else:
        path = os.path.join(home(), "config.toml")
        found = path if os.path.exists(path) else f"defaults; there is no {path}"
        yield "config", ("note", "\n".join(notes)) if notes else ("ok", found)
        mcp_tools: list[Json] = []
        if user_config().get("mcp_servers"):
            finding, mcp_tools = _mcp(project, settings)
            yield "mcp", finding
        yield from _model(project, settings, mcp_tools)
        if settings.fallback_model:
            yield "fallback", _fallback(settings.fallback_model, settings)
    for name, check in (
        ("sandbox", _sandbox),
        ("network", _network),
        ("git", _git),
        ("sessions", _sessions),
        ("completion", _completion),
    ):
        try:
            yield name, check(project, settings)
        except (Failure, ToolError) as failure:
            yield name, _failed(failure)


def _failed(failure: BaseException) -> Finding:
    if isinstance(failure, Interrupted):
        raise failure
    return "FAIL", str(failure)


def _mcp(project: Project, settings: Settings) -> tuple[Finding, list[Json]]:
    from soloncode.runs.first_request import mcp_declarations

    try:
        tools = mcp_declarations(project, settings, load_secrets())
    except Failure as failure:
        return _failed(failure), []
    return ("ok", counted(len(tools), "tool")), tools


def _model(project: Project, settings: Settings, mcp_tools: list[Json]) -> Iterator[tuple[str, Finding]]:
    from soloncode.models.choose import choose
    from soloncode.runs.first_request import try_model

    step = "model"
    try:
        model = choose(settings.model, settings.model_from_file)
        yield step, _describe(model, settings)
        yield "key", ("ok", f"from {model.key_env or 'the config'}" if model.key else "none is given")
        step = "endpoint"
        if model.route == "local":
            yield step, ("note", "not tried, since that may download the model; try: soloncode run hello")
            return
        model = try_model(model, project, settings, load_secrets(), mcp_tools)
        way = "litellm" if model.route == "litellm" else _APIS[model.wire]
        yield step, ("ok", f"{_address(model)} answers a task's first request, through {way}")
    except Failure as failure:
        yield step, _failed(failure)


def _fallback(name: str, settings: Settings) -> Finding:
    """It is sent nothing. A run does not start unless it has a name and a key."""
    from soloncode.models.choose import choose

    try:
        return _describe(choose(name), settings)
    except Failure as failure:
        return _failed(failure)


def _describe(model: "Model", settings: Settings) -> Finding:
    from soloncode.models.catalog import retirement

    text = model.name if model.name == model.target else f"{model.name} ({model.target})"
    if not model.priced:
        text += f"; its price is unknown, so a run stops at {settings.max_unpriced_tokens:,} tokens"
    if retired := retirement(model.listing):
        return "note", f"{text}; it was {retired}"
    return "ok", text


def _address(model: "Model") -> str:
    """Without the password or the query, which may hold a key."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", model.base_url or model.provider)


def _sandbox(project: Project, settings: Settings) -> Finding:
    from soloncode.workspace.shell import Shell, sandbox

    if not settings.sandbox:
        return (
            "note",
            "off, so commands can read and write all that you can; remove `sandbox` from the config",
        )
    with closing(Shell(project, settings, spill_folder(project), load_secrets())) as shell:
        ran = shell.run('echo > "$SOLONCODE_TMP/probe"', timeout=10)
        if ran.exit_code != 0:
            return "FAIL", f"a command cannot run in it: {ran.output.strip()}\n--sandbox off runs without it"
        probe = os.path.realpath(os.path.join(project_folder(project), f"probe-{os.getpid()}"))
        if shell.policy.why_unwritable(probe) and shell.run(f": > {shlex.quote(probe)}").exit_code == 0:
            os.unlink(probe)
            return "FAIL", "it let a command write outside the project; run tasks in a container instead"
        state = "note" if shell.policy.read_only else "ok"
        access = shell.policy.why_unwritable(shell.policy.root) or f"the project is {project.root}"
        withheld = f"\nwithheld: {', '.join(shell.withheld)} (see --pass-env)" if shell.withheld else ""
        return state, f"{sandbox.description()}; {access}{withheld}"


def _network(project: Project, settings: Settings) -> Finding:
    from soloncode.workspace.network_trial import network_fault
    from soloncode.workspace.shell import Shell

    with closing(Shell(project, settings, spill_folder(project), load_secrets())) as shell:
        if shell.network.is_open:
            return "note", "open, so a command can send what it reads anywhere; see `network` in the config"
        if fault := network_fault(shell):
            return "FAIL", fault
        hosts = "".join(f", {host}" for host in shell.network.allowed)
        held = "every command" if shell.network.is_off else "a command that the model makes up"
        return "ok", f"{settings.network}: {held} reaches only loopback{hosts}"


def _git(project: Project, settings: Settings) -> Finding:
    from soloncode.workspace.git import git

    version = git("--version", cwd=project.cwd, secrets=load_secrets()).decode().strip()
    if not project.is_git:
        return "note", "this folder is in no repository; /review, /commit and hooks need one"
    git("rev-parse", "--git-dir", cwd=project.cwd, secrets=load_secrets())
    return "ok", version


def _sessions(project: Project, settings: Settings) -> Finding:
    if project_folder(project) == stored(project) and os.access(stored(project), os.W_OK):
        return "ok", stored(project)
    return "note", f"{home()} is not writable, so none are kept; set SOLONCODE_HOME to a folder that is"


def _completion(project: Project, settings: Settings) -> Finding:
    shell = os.path.basename(os.environ.get("SHELL", ""))
    if shell not in _STARTUP_FILES:
        return "note", "there are scripts for bash, zsh and fish; see: soloncode completion --help"
    for path in _STARTUP_FILES[shell]:
        with suppress(OSError), open(os.path.expanduser(path), "rb") as file:
            if b"soloncode completion" in file.read():
                return "ok", f"set up in {path}"
    script = f"soloncode completion {shell}"
    line = f"{script} | source" if shell == "fish" else f'eval "$({script})"'
    return "note", f"not found; add to {_STARTUP_FILES[shell][0]}: {line}"
