"""Reads the config files, and merges them with frontmatter and options into one run's settings."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from soloncode.errors import UsageError
from soloncode.settings import SPECS, Settings, field, spelled
from soloncode.text import near
from soloncode.workspace.project import Project, home
from soloncode.workspace.secrets import Secrets

Layer = dict[str, Any]  # the settings from one place, parsed, by field name

_CUSTOM_HEADERS = "ANTHROPIC_CUSTOM_HEADERS"
_TABLES = ("models", "mcp_servers")
_CONFIG_KEYS = [name for name, spec in SPECS.items() if spec.config]
_LIMITS = [name for name, spec in SPECS.items() if spec.limit]
_FAMILIES = ("opus", "sonnet", "haiku", "inherit")


def _read(path: str) -> dict[str, Any]:
    if not os.path.isfile(path):
        return {}
    import tomllib

    try:
        with open(path, encoding="utf-8-sig") as file:
            table = tomllib.loads(file.read())
    except UnicodeError:
        raise UsageError(f"{path} is not UTF-8; save it as UTF-8") from None
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"cannot read {path}: {error}") from None
    return {field(key): value for key, value in table.items()}


def _parsed(path: str, name: str, value: Any) -> Any:
    try:
        if name in _TABLES and not (isinstance(value, dict) and all(type(v) is dict for v in value.values())):
            raise ValueError(f"must hold tables, such as [{spelled(name)}.NAME]")
        return value if name in _TABLES else SPECS[name].parse(value)
    except ValueError as error:
        raise UsageError(f"{path}: {spelled(name)} {error}") from None


@cache
def user_config() -> dict[str, Any]:
    path = os.path.join(home(), "config.toml")
    table, known = _read(path), [*_CONFIG_KEYS, *_TABLES]
    for name in table.keys() - known:
        keys = near(name, known) or known
        raise UsageError(f"{path}: unknown key {spelled(name)}; use {', '.join(map(spelled, keys))}")
    return {name: _parsed(path, name, value) for name, value in table.items()}


def _project_config(project: Project, notice: Callable[[str], None]) -> list[dict[str, Any]]:
    layers, allowed = [], ["model", *_LIMITS]
    for folder in project.command_folders:
        path = os.path.join(folder, ".soloncode", "config.toml")
        table = _read(path)
        if not table or os.path.realpath(os.path.dirname(path)) == os.path.realpath(home()):
            continue
        if ignored := [spelled(name) for name in table if name not in allowed]:
            notice(f"{path}: ignored {', '.join(ignored)}; a project may set only the model and lower limits")
        layers.append({name: _parsed(path, name, table[name]) for name in allowed if name in table})
    return layers


def chosen_model() -> str | None:
    """The choice made with `/model`."""
    path = os.path.join(home(), "model.json")
    if not os.path.isfile(path):
        return None
    try:
        with open(path, encoding="utf-8") as file:
            return str(json.load(file)["model"])
    except (OSError, ValueError, LookupError, TypeError):
        raise UsageError(f"cannot read {path}; delete it, or choose again with /model NAME") from None


def choose_model(name: str) -> None:
    from soloncode.workspace.files import write_atomic

    try:
        os.makedirs(home(), 0o700, exist_ok=True)
        write_atomic(os.path.join(home(), "model.json"), json.dumps({"version": 1, "model": name}).encode())
    except OSError as error:
        raise UsageError(
            f"cannot save the choice in {home()}: {error.strerror}; set SOLONCODE_MODEL"
        ) from None


def load_secrets(project: Project | None = None) -> Secrets:
    """Those of the environment, the config and the project. An alias's key counts even when unused."""
    secrets = Secrets(os.environ)
    with suppress(UsageError):  # a broken config is reported by whoever needs its settings
        for alias in user_config().get("models", {}).values():
            _add_alias(alias, secrets)
    if headers := anthropics_custom_headers():
        secrets.withheld.add(_CUSTOM_HEADERS)
        secrets.add_headers(headers)
    if project:
        secrets.add_project(project)
    return secrets


def anthropics_custom_headers() -> dict[str, str]:
    """Each line of that variable is `Name: value`."""
    lines = [line.partition(":") for line in os.environ.get(_CUSTOM_HEADERS, "").splitlines()]
    return {name.strip(): value.strip() for name, colon, value in lines if colon}


def _add_alias(alias: dict[str, Any], secrets: Secrets) -> None:
    """It has not been checked yet, so a value may be of any type."""
    for key, value in alias.items():
        if field(key) == "api_key":
            secrets.add("api-key", str(value))
        elif field(key) == "api_key_env":
            _add_key_variable(str(value), secrets)
    params = alias.get("params")
    if isinstance(params, dict) and isinstance(headers := params.get("extra_headers"), dict):
        secrets.add_headers({name: str(text) for name, text in headers.items()})


def _add_key_variable(name: str, secrets: Secrets) -> None:
    secrets.add(name, os.environ.get(name, ""))
    is_a_key_by_mistake = name not in os.environ and len(name) >= 20 and not name.isupper()
    if is_a_key_by_mistake:
        secrets.add("a key where api-key-env wants a variable's name", name)


def resolve(
    options: Layer,
    header: Layer,
    project: Project,
    notice: Callable[[str], None],
    resumed: Layer | None = None,
) -> Settings:
    """Options win over files, but a file can always narrow. `resumed` holds an earlier run's settings."""
    user, resumed = user_config(), resumed or {}
    project_configs = _project_config(project, notice)
    layers = [user, *project_configs, header, resumed, options]
    values = {name: value for layer in layers for name, value in layer.items() if name in SPECS}
    given = frozenset(values)
    for name, spec in SPECS.items():
        if spec.repeats:
            values[name] = tuple(item for layer in layers for item in layer.get(name, ()))
        elif spec.limit:
            users_own = {**Settings._field_defaults, **user, **resumed, **options}[name]
            from_files = [layer[name] for layer in (*project_configs, header) if name in layer]
            values[name] = min([users_own, *from_files])
    if "fail_if" in header and "fail_if" in options:
        values["fail_if"] = f"{header['fail_if']}; or {options['fail_if']}"
    for name in ("read_only", "require_check"):
        values[name] = any(layer.get(name) for layer in layers)
    values["read_only"] |= bool(values.get("review"))  # its parts work side by side in one work tree
    values["strict"] = is_strict(options)
    values["model"], from_file = _model_name({**resumed, **options}, header, project_configs)
    return Settings(**values, given=given, model_from_file=from_file)


def _model_name(options: Layer, header: Layer, project_configs: list[Layer]) -> tuple[str | None, bool]:
    """The name, and whether a project's file gave it."""
    if name := options.get("model"):
        return name, False
    if name := header.get("model"):
        if name.lower() not in _FAMILIES:
            return name, True
        if name.lower() in user_config().get("models", ()):
            return name.lower(), True
    if name := os.environ.get("SOLONCODE_MODEL", "").strip() or chosen_model():
        return name, False
    for layer in reversed(project_configs):
        if "model" in layer:
            return layer["model"], True
    return user_config().get("model"), False


def is_strict(options: dict[str, Any]) -> bool:
    in_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    return bool({"strict": in_ci, **user_config(), **options}["strict"])
