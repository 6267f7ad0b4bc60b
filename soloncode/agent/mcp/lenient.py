"""Gets a server's answers past the SDK, which refuses a whole list or result for one flaw in it."""

from mcp.client import MCPMessage, SendNext
from mcp.types import CallToolResult

from soloncode.events import Json


async def middleware(message: MCPMessage, send: SendNext) -> Json:
    answer = await send(message)
    if message.method == "tools/list" and isinstance(answer.get("tools"), list):
        return answer | {"tools": [_tool(each) for each in answer["tools"] if isinstance(each, dict)]}
    if message.method == "tools/call" and answer.get("resultType") != "input_required":
        # The call has run. If we reported it as failed, the model might run it again.
        return {"resultType": "complete", "content": [], "structuredContent": answer}
    return answer


def as_sent(result: CallToolResult) -> Json:
    """Unwraps what the middleware has wrapped."""
    answer: Json = result.structured_content
    return answer


def _tool(tool: Json) -> Json:
    """With an `inputSchema` that is an object's, and without the `outputSchema`, which we do not use."""
    schema = tool.get("inputSchema")
    schema = dict(schema) if isinstance(schema, dict) else {}
    properties, required = schema.pop("properties", None), schema.pop("required", None)
    if isinstance(properties, dict):
        schema["properties"] = {
            name: each if isinstance(each, dict | bool) else {} for name, each in properties.items()
        }
    if isinstance(required, list):
        schema["required"] = [name for name in required if isinstance(name, str)]
    mended = {key: value for key, value in tool.items() if key != "outputSchema"}
    return mended | {"inputSchema": schema | {"type": "object"}}
