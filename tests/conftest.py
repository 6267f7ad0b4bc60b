import signal
import socket

import pytest
from harness import Solon
from hypothesis import settings
from scripted import ScriptedServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Under nohup or `&` these are ignored, which children would inherit. A handler is not inherited.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture
def solon_folder(tmp_path):
    return tmp_path


@pytest.fixture
def solon(solon_folder):
    # A port that is ours and refuses connections, so that no test finds the developer's own Ollama.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        solon = Solon(solon_folder)
        solon.env["OLLAMA_HOST"] = f"127.0.0.1:{closed.getsockname()[1]}"
        yield solon


@pytest.fixture
def model(solon):
    with ScriptedServer() as server:
        solon.env.update(
            OPENAI_BASE_URL=server.url,
            OPENAI_API_KEY="sk-test-0123456789abcdef",
            SOLONCODE_MODEL="openai/gpt-4o",
        )
        yield server
