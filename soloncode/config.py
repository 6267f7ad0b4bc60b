"""Reads the config files, and merges them with frontmatter and options into one run's settings."""

import json
import os
from collections.abc import Callable
from functools import cache
from typing import Any

from soloncode.errors import UsageError
from soloncode.settings import SPECS, Settings, field, having, spelled
from soloncode.text import near
from soloncode.workspace.project import Project, home

_TABLES = ("models", "mcp_servers")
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
    table, known = _read(path), [*having("config"), *_TABLES]
    for name in table.keys() - known:
        keys = near(name, known) or known
        raise UsageError(f"{path}: unknown key {spelled(name)}; use {', '.join(map(spelled, keys))}")
    return {name: _parsed(path, name, value) for name, value in table.items()}


def _project_config(project: Project, notice: Callable[[str], None]) -> list[dict[str, Any]]:
    layers, allowed = [], ["model", *having("limit")]
    for folder in project.folders:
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


def _guard_keys(user: dict[str, Any]) -> None:
    """An alias's key is a secret whatever its variable is called, and whether or not the alias is in use."""
    from soloncode.workspace.secrets import secrets

    for alias in user.get("models", {}).values():
        for key, value in alias.items():
            if field(key) == "api_key":
                secrets().add("api-key", str(value))
            elif field(key) == "api_key_env":
                secrets().add(name := str(value), os.environ.get(name, ""))
                if name not in os.environ and len(name) >= 20 and not name.isupper():  # a key, by mistake
                    secrets().add("a key where api-key-env wants a variable's name", name)


def resolve(
    options: dict[str, Any],
    header: dict[str, Any],
    project: Project,
    notice: Callable[[str], None],
    base: dict[str, Any] | None = None,
) -> Settings:
    """Options win over files, but a file can always narrow. `base` holds a resumed run's settings."""
    user, base = user_config(), base or {}
    _guard_keys(user)
    files = [*_project_config(project, notice), header]
    layers = [{"strict": is_strict({})}, user, *files, base, options]
    values = {name: layer[name] for layer in layers for name in layer if name in SPECS}
    for name in having("many"):
        values[name] = tuple(item for layer in layers for item in layer.get(name, ()))
    for name in having("limit"):
        own = {**Settings._field_defaults, **user, **base, **options}[name]
        lowered = [layer[name] for layer in files if name in layer]
        if lowered:
            values[name] = min(own, *lowered)
    if "fail_if" in header and "fail_if" in options:
        values["fail_if"] = f"{header['fail_if']}; or {options['fail_if']}"
    values["read_only"] = any(layer.get("read_only") for layer in layers)

    named = header.get("model")
    if named and named.lower() in _FAMILIES:
        named = named.lower() if named.lower() in user.get("models", ()) else None
    choices = [
        (options.get("model") or base.get("model"), False),
        (named, True),
        (os.environ.get("SOLONCODE_MODEL", "").strip() or chosen_model(), False),
        *((layer.get("model"), True) for layer in reversed(files[:-1])),
        (user.get("model"), False),
    ]
    values["model"], values["model_from_file"] = next((pair for pair in choices if pair[0]), (None, False))
    values["given"] = frozenset(name for layer in layers[1:] for name in layer)
    return Settings(**values)


def is_strict(options: dict[str, Any]) -> bool:
    in_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    return bool({"strict": in_ci, **user_config(), **options}["strict"])
