"""/model: shows, lists and switches the model that later runs use."""

import os

from soloncode import config
from soloncode.display import table
from soloncode.errors import UsageError
from soloncode.events import Events
from soloncode.models.choose import choose, known_names
from soloncode.result import Outcome
from soloncode.runs.builtins import BuiltinPlan
from soloncode.workspace.project import home
from soloncode.workspace.secrets import Secrets

_HELP = """\
/model            show the active model
/model ls [TEXT]  list your aliases and the usual models, or every model that starts with TEXT
/model NAME       use NAME from now on, in every project
/model help       this text

NAME is a litellm name (anthropic/..., deepseek/..., ollama/...), `local` for the embedded model,
or an alias from {config}:

  [models.work]
  model = "openai/qwen3-coder"
  base-url = "http://localhost:8000/v1"
  api-key-env = "WORK_KEY"

The first of these decides: --model, a command's frontmatter, SOLONCODE_MODEL, /model NAME, the config,
a provider whose key is set, a running Ollama. To take back /model NAME, delete {choice}."""


def _active(plan: BuiltinPlan, events: Events) -> str:
    """A model that is named but unusable is still the active one: the user needs to see both."""
    settings = config.resolve(plan.invocation.options, {}, plan.invocation.project, events.notice)
    try:
        return choose(settings.model, settings.model_from_file).name
    except UsageError as error:
        if not settings.model:
            raise
        events.notice(str(error))
        return settings.model


def _listing(plan: BuiltinPlan, events: Events, prefix: str) -> str:
    try:
        active = [_active(plan, events)]
    except UsageError as error:
        events.notice(str(error))
        active = []
    aliases = config.user_config().get("models", {})
    names = [name for name in dict.fromkeys([*known_names(prefix), *active]) if name.startswith(prefix)]
    if not names:
        raise UsageError(f"no model starts with {prefix}; try a provider, as in /model ls anthropic/")
    marked = [f"{name} (active)" if name in active else name for name in names]
    return table(
        [
            (mark, str(aliases.get(name, {}).get("model", "")))
            for name, mark in zip(names, marked, strict=True)
        ]
    )


def _switch(plan: BuiltinPlan, events: Events, name: str) -> str:
    config.choose_model(choose(name).name)
    if os.environ.get("SOLONCODE_MODEL", "").strip() not in ("", name):
        events.notice("SOLONCODE_MODEL is set and wins over this choice; unset it")
    return f"Later runs use {name}."


def execute(plan: BuiltinPlan, secrets: Secrets, events: Events) -> Outcome:
    match plan.args:
        case ():
            text = _active(plan, events)
        case ("ls",) | ("ls", _):
            text = _listing(plan, events, "".join(plan.args[1:]))
        case ("help",):
            text = _HELP.format(
                config=os.path.join(home(), "config.toml"), choice=os.path.join(home(), "model.json")
            )
        case (name,) if name.strip():
            text = _switch(plan, events, name.strip())
        case _:
            raise UsageError("use /model, /model ls, /model help or /model NAME")
    return Outcome(True, text)
