"""Serves the page on loopback until a signal comes, then stops every run and loop that it started."""

import asyncio
import os
import secrets
import signal
from collections.abc import Callable

from aiohttp import web

from soloncode.errors import UsageError
from soloncode.runs.schedule import records
from soloncode.state.store import stored
from soloncode.web import guard, routes
from soloncode.web.history import History
from soloncode.workspace.project import Project


async def serve(project: Project, port: int, announce: Callable[[str], None]) -> int:
    """Gives the number of the signal that ended it."""
    app = web.Application(middlewares=[guard.admit, routes.explain], client_max_size=routes.MAX_BODY)
    app[guard.TOKEN], app[routes.PROJECT], app[routes.RUNS] = secrets.token_urlsafe(24), project, {}
    app[routes.HISTORY] = History(project)
    app.add_routes(routes.routes)
    app.on_response_prepare.append(guard.add_headers)
    app.on_shutdown.append(_stop_runs)

    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        if signal.getsignal(number) != signal.SIG_IGN:  # nohup
            asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)

    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
        except OSError as error:
            cause = os.strerror(error.errno or 0).lower()
            raise UsageError(
                f"cannot use port {port}: {cause}; choose another, or leave --port out"
            ) from None
        announce(f"http://127.0.0.1:{runner.addresses[0][1]}/?token={app[guard.TOKEN]}")
        return await signals.get()
    finally:
        await runner.cleanup()


async def _stop_runs(app: web.Application) -> None:
    runs = app[routes.RUNS].values()
    await asyncio.gather(*(run.stop() for run in runs))
    records.stop(stored(app[routes.PROJECT], "loops"), [run.loop for run in runs if run.loop])
