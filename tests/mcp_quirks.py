"""A server on stdio that plays a JSON file: `pages` of tools by cursor, and `results` by tool.

Its `era` is "old" to exit on any method before `initialize`, or "new" to refuse that handshake.
The file's name ends in a suffix that is added here, so that no argument names it. Each start is logged.
"""

import json
import sys
from pathlib import Path

play = json.loads(Path(sys.argv[1] + ".json").read_text())
with open(sys.argv[1] + ".starts", "a") as log:
    log.write("x")


def answer(method, params):
    if method == "server/discover":
        if play["era"] == "old":
            sys.exit(1)
        return {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
    if method == "initialize" and play["era"] == "old":
        about = {"serverInfo": {"name": "quirks", "version": "1"}, "capabilities": {"tools": {}}}
        return {"protocolVersion": params["protocolVersion"], **about}
    if method == "tools/list":
        return play["pages"].get(params.get("cursor", "first"))
    if method == "tools/call":
        echo = {"content": [{"type": "text", "text": json.dumps(params.get("arguments"))}]}
        return play["results"].get(params["name"], echo)


for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = answer(request["method"], request.get("params") or {})
        if result and play["era"] == "new":
            result |= {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        body = {"result": result} if result else {"error": {"code": -32601, "message": "Not found"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
