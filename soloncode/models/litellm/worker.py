"""The process that holds litellm. It answers each call on stdin in a thread, and ends when stdin does."""

import gc
import json
import os
import sys
import threading


def main() -> None:
    channel, writing = os.fdopen(os.dup(1), "w"), threading.Lock()
    os.dup2(2, 1)  # what libraries print must not pass for an answer
    gc.disable()  # collections find nothing while litellm loads, and would walk all of it again later
    from soloncode.models.litellm import completion

    gc.freeze()
    gc.enable()

    def answer(line: bytes) -> None:
        try:
            number, call = json.loads(line)
            for kind, value in completion.answer(call):
                with writing:
                    print(json.dumps([number, kind, value], default=str), file=channel, flush=True)
        except BaseException:
            os._exit(1)  # or the run would wait for an answer that never comes

    # A provider that asks for a login on stdin must find it empty, and not read our calls.
    calls = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    for line in calls:
        threading.Thread(target=answer, args=(line,), daemon=True).start()


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(0)  # litellm's threads would hold up a normal exit
