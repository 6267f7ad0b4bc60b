"""The least that is an MCP server on stdio. Its argument is the number of tools to offer."""

import json
import sys

SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


def reply(method, params):
    if method == "initialize":
        about = {"serverInfo": {"name": "bench", "version": "1"}, "capabilities": {"tools": {}}}
        return {"result": {"protocolVersion": params["protocolVersion"], **about}}
    if method == "tools/list":
        names = [f"shout{n}" for n in range(int(sys.argv[1]))]
        return {"result": {"tools": [{"name": name, "inputSchema": SCHEMA} for name in names]}}
    if method == "tools/call":
        return {"result": {"content": [{"type": "text", "text": params["arguments"]["text"].upper()}]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


for request in map(json.loads, sys.stdin):
    if "id" in request:
        body = reply(request["method"], request.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
