"""What only Ollama's own API tells: which models it has, and how much context it gave one."""

import json
import os
import re
from contextlib import closing

from soloncode.events import Json
from soloncode.models.connection import Connection
from soloncode.models.faults import Fault
from soloncode.models.model import Model


def root(given: str | None = None) -> str:
    """OLLAMA_HOST is also what the server listens on, so it may lack a scheme, a port or a host."""
    url = (
        (given or os.environ.get("OLLAMA_API_BASE") or os.environ.get("OLLAMA_HOST", "")).strip().rstrip("/")
    )
    if "://" not in url:
        url = f"http://{url}" + ("" if re.search(r":\d+(/|$)", url) else ":11434")
    return re.sub(r"(?<=://)(0\.0\.0\.0|\[::\])?(?=:\d)", "127.0.0.1", url).removesuffix("/v1")


def first_model() -> str | None:
    """The newest model that can call tools, if Ollama is running."""
    try:
        with closing(Connection(root(), None, stall_time=2, own=True)) as connection:
            for name in (entry["name"] for entry in _ask(connection, "/api/tags")["models"]):
                shown = _ask(connection, "/api/show", {"model": name})
                # A cloud model would send the code to a provider that nobody chose.
                if "tools" in shown.get("capabilities", ()) and not name.endswith("cloud"):
                    return str(name)
    except (Fault, LookupError, TypeError, ValueError):
        pass
    return None


def context_length(model: Model, stall_time: float) -> int | None:
    """It is settled when the model loads, and is often far less than the model could take."""
    name = model.target.partition("/")[2]
    with closing(Connection(model.base_url or "", model.key, stall_time, own=True)) as connection:
        _ask(connection, "/api/generate", {"model": name, "stream": False})  # no prompt: only loads it
        running = _ask(connection, "/api/ps").get("models") or ()
    names = (name.lower(), f"{name}:latest".lower())
    return next((entry.get("context_length") for entry in running if entry["name"].lower() in names), None)


def _ask(connection: Connection, path: str, body: Json | None = None) -> Json:
    with connection.request(path, json.dumps(body).encode() if body else None) as response:
        try:
            return dict(json.loads(response.read(16 << 20)))
        except (TypeError, ValueError):
            raise Fault("the server is not Ollama", retry=False) from None
