"""Runs llama.cpp's server. It reads its key from stdin, reports on stdout, and ends when stdin does."""

import json
import os
import sys
import threading

import xllamacpp  # type: ignore[import-untyped]

from soloncode.errors import UsageError
from soloncode.models.local import weights
from soloncode.models.model import LOCAL_WINDOW


def listen(path: str, key: str) -> xllamacpp.Server:
    params = xllamacpp.CommonParams()
    params.model.path = path
    params.hostnames, params.port = ["127.0.0.1"], 0
    params.api_keys = [key]
    params.ui = False
    params.n_ctx = LOCAL_WINDOW
    params.n_parallel = 1
    params.warmup = False
    try:
        return xllamacpp.Server(params)
    except RuntimeError:
        raise UsageError(f"llama.cpp cannot load {path}; name a whole GGUF file of a chat model") from None


def exit_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


def main(source: str) -> None:
    channel = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what libraries print must not pass for a report

    def report(kind: str, text: str) -> None:
        print(json.dumps([kind, text]), file=channel, flush=True)

    key = sys.stdin.readline().strip()
    watcher = threading.Thread(target=exit_with_parent)
    watcher.start()
    try:
        server = listen(weights.locate(source, lambda text: report("notice", text)), key)
        report("ready", server.listening_address)
        watcher.join()
    except UsageError as error:
        report("error", str(error))
    finally:
        os._exit(1)


if __name__ == "__main__":
    main(sys.argv[1])
