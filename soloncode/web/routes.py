"""What each address does."""

import asyncio
import json
import os
from contextlib import suppress

from aiohttp import web
from aiohttp.typedefs import Handler

from soloncode.commands import registry
from soloncode.config import load_secrets
from soloncode.errors import UsageError
from soloncode.web import sessions, typed
from soloncode.web.history import History
from soloncode.web.run import Run
from soloncode.workspace.project import Project

PROJECT = web.AppKey("project", Project)
RUNS = web.AppKey("runs", dict[str, Run])
HISTORY = web.AppKey("history", History)
PAGE = os.path.join(os.path.dirname(__file__), "page")

MAX_BODY = 100 * 1024  # the input becomes one argument, and Linux allows 128 KiB for that
LISTED = 50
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
    query, limit = request.query.get("q", ""), _number(request, "limit", LISTED)
    rows = await asyncio.to_thread(request.app[HISTORY].rows, query, limit + 1)
    name = os.path.basename(request.app[PROJECT].root)
    return web.json_response({"project": name, "sessions": rows[:limit], "more": len(rows) > limit})


@routes.get("/chat/sessions/{id}")
async def session(request: web.Request) -> web.Response:
    project, session_id = request.app[PROJECT], request.match_info["id"]
    ours = _runs_in(request, session_id)
    return web.json_response(await asyncio.to_thread(sessions.transcript, project, session_id, ours))


@routes.get("/chat/sessions/{id}/journal")
async def session_news(request: web.Request) -> web.Response:
    app, session_id, offset = request.app, request.match_info["id"], _number(request, "offset")
    ours = [run.describe() for run in _runs_in(request, session_id)]  # first, so none is ahead of its journal
    news = await asyncio.to_thread(sessions.news, app[PROJECT], app[HISTORY], session_id, offset)
    return web.json_response(news | {"runs": ours})


@routes.get("/chat/sessions/{id}/diffs")
async def diffs(request: web.Request) -> web.Response:
    project, session_id = request.app[PROJECT], request.match_info["id"]
    try:
        started = float(request.query["started"])
    except (KeyError, ValueError):
        raise UsageError("`started` must be the `time` of a run's `start`.") from None
    return web.json_response(await asyncio.to_thread(sessions.diffs, project, session_id, started))


@routes.get("/chat/loops/{id}")
async def loop(request: web.Request) -> web.Response:
    loop_id, limit = request.match_info["id"], _number(request, "limit", LISTED)
    return web.json_response(await asyncio.to_thread(request.app[HISTORY].loop, loop_id, limit))


@routes.post("/chat/runs")
async def start(request: web.Request) -> web.Response:
    text, session_id = await _read_input(request)
    project = request.app[PROJECT]
    masked_input, words = await asyncio.to_thread(
        lambda: (load_secrets(project).mask(text), typed.read(text, project))
    )
    return _start(request, masked_input, words, session_id)


@routes.post("/chat/runs/{id}/retry")
async def retry(request: web.Request) -> web.Response:
    earlier = _run(request)
    return _start(request, earlier.input, earlier.typed, earlier.session_id)


def _start(request: web.Request, masked_input: str, words: typed.Typed, session_id: str) -> web.Response:
    runs = request.app[RUNS]
    live = [run for run in runs.values() if not run.result]
    if any(run.session_id == session_id and run.is_in_its_session for run in live):
        raise web.HTTPConflict(text="This session has a run going. Wait for it to end, or stop it.")
    if len(live) >= MAX_LIVE:
        raise web.HTTPTooManyRequests(text=f"{MAX_LIVE} runs are going. Wait for one to end, or stop it.")
    run = Run(request.app[PROJECT], masked_input, words, session_id)
    for old in [old for old in runs.values() if old.result and not old.loop][:-MAX_KEPT]:
        del runs[old.id]
    runs[run.id] = run
    return web.json_response({"id": run.id, "session_id": session_id}, status=201)


@routes.get("/chat/runs/{id}")
async def begun(request: web.Request) -> web.Response:
    """Replies when the run has started a task, or has ended without one."""
    run = _run(request)
    await run.begun.wait()
    return web.json_response(run.describe() | {"events": run.events, "loop_id": run.loop and run.loop.id})


@routes.get("/chat/runs/{id}/events", allow_head=False)
async def events(request: web.Request) -> web.StreamResponse:
    run, after = _run(request), _number(request, "after")
    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
    with suppress(ConnectionError):  # the page went away, and the run goes on
        await response.prepare(request)
        async for batch in run.follow(after):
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


def _runs_in(request: web.Request, session_id: str) -> list[Run]:
    return [run for run in request.app[RUNS].values() if run.session_id == session_id]


def _number(request: web.Request, name: str, default: int = 0) -> int:
    given = request.query.get(name, str(default))
    if not (given.isdecimal() and len(given) < 16):
        raise UsageError(f"`{name}` must be a whole number.")
    return int(given)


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
