"""What each address does."""

import asyncio
import json
import os
from contextlib import suppress

from aiohttp import web
from aiohttp.typedefs import Handler

from soloncode.commands import registry
from soloncode.errors import UsageError
from soloncode.web import sessions
from soloncode.web.run import Run
from soloncode.workspace.project import Project

PROJECT = web.AppKey("project", Project)
RUNS = web.AppKey("runs", dict[str, Run])
PAGE = os.path.join(os.path.dirname(__file__), "page")

MAX_BODY = 100 * 1024  # the input becomes one argument, and Linux allows 128 KiB for that
MAX_LIVE = 64
MAX_KEPT = 200  # beyond these, an ended run is left to the journal

routes = web.RouteTableDef()
routes.static("/page", PAGE)


@web.middleware
async def explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except UsageError as error:
        raise web.HTTPBadRequest(text=str(error)) from None
    except OSError as error:
        raise web.HTTPInternalServerError(text=str(error)) from None


@routes.get("/")
async def page(request: web.Request) -> web.StreamResponse:
    return web.FileResponse(os.path.join(PAGE, "index.html"))


@routes.get("/chat/commands")
async def commands(request: web.Request) -> web.Response:
    listed = await asyncio.to_thread(registry.listing, request.app[PROJECT])
    return web.json_response([command for command in listed if not command["cli_only"]])


@routes.get("/chat/sessions")
async def history(request: web.Request) -> web.Response:
    project = request.app[PROJECT]
    found = await asyncio.to_thread(sessions.summaries, project, list(request.app[RUNS].values()))
    return web.json_response({"project": os.path.basename(project.root), "sessions": found})


@routes.get("/chat/sessions/{id}")
async def session(request: web.Request) -> web.Response:
    project, ours = request.app[PROJECT], list(request.app[RUNS].values())
    return web.json_response(
        await asyncio.to_thread(sessions.transcript, project, request.match_info["id"], ours)
    )


@routes.post("/chat/runs")
async def start(request: web.Request) -> web.Response:
    text, session_id = await _read_input(request)
    runs = request.app[RUNS]
    live = [run for run in runs.values() if not run.result]
    if any(run.session_id == session_id for run in live):
        raise web.HTTPConflict(text="This session has a run going. Reload the page to see it.")
    if len(live) >= MAX_LIVE:
        raise web.HTTPTooManyRequests(text=f"{MAX_LIVE} runs are going. Wait for one to end, or stop it.")
    run = Run(text, session_id, sessions.run_options(request.app[PROJECT], session_id, text))
    for old in [old for old in runs.values() if old.result][:-MAX_KEPT]:
        del runs[old.id]
    runs[run.id] = run
    return web.json_response({"id": run.id, "session_id": session_id}, status=201)


@routes.get("/chat/runs/{id}/events", allow_head=False)
async def events(request: web.Request) -> web.StreamResponse:
    run, after = _run(request), request.query.get("after", "0")
    if not (after.isdecimal() and len(after) < 10):
        raise UsageError("`after` must be the number of events to skip.")
    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
    with suppress(ConnectionError):  # the page went away, and the run goes on
        await response.prepare(request)
        async for batch in run.follow(int(after)):
            await response.write("".join(json.dumps(event) + "\n" for event in batch).encode())
    return response


@routes.post("/chat/runs/{id}/stop")
async def stop(request: web.Request) -> web.Response:
    await _run(request).stop()
    return web.json_response({})


def _run(request: web.Request) -> Run:
    if run := request.app[RUNS].get(request.match_info["id"]):
        return run
    raise web.HTTPNotFound(text="This server has no such run.")


async def _read_input(request: web.Request) -> tuple[str, str]:
    too_large = web.HTTPRequestEntityTooLarge(
        MAX_BODY, text=f"The input is over {MAX_BODY // 1024} KiB. Put it in a file, and name the file."
    )
    if (request.content_length or 0) > MAX_BODY:
        raise too_large
    try:
        body = json.loads(await request.read())
        text, session_id = body["input"].strip(), body.get("session_id") or os.urandom(4).hex()
        if text and b"\0" not in text.encode() + session_id.encode():
            return text, session_id
    except web.HTTPRequestEntityTooLarge:  # a chunked body
        raise too_large from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        pass
    raise UsageError('Send JSON such as {"input": "/review"}. The input must be text, and not empty.')
