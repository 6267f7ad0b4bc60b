"""Who may talk to the server, and what a browser may do with its replies."""

import re
import secrets

from aiohttp import web
from aiohttp.typedefs import Handler

TOKEN = web.AppKey("token", str)

# Any port, since `ssh -L` may change it. Another name is how DNS rebinding arrives.
_LOOPBACK = re.compile(r"(?:localhost|127\.0\.0\.1|\[::1\])(?::(\d{1,5}))?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Cache-Control": "no-store",
}


@web.middleware
async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
    host = request.headers.get("Host", "")
    loopback = _LOOPBACK.fullmatch(host)
    if not loopback:
        raise web.HTTPForbidden(text="Only 127.0.0.1 and localhost are served.")
    if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
        raise web.HTTPForbidden(text="Requests from other origins are refused.")

    token = request.app[TOKEN]
    cookie = f"soloncode-{loopback[1] or 80}"  # browsers share cookies between the ports of a host
    scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
    offered = (
        request.query.get("token", ""),
        request.cookies.get(cookie, ""),
        bearer if scheme.lower() == "bearer" else "",
    )
    if not any(one.isascii() and secrets.compare_digest(one, token) for one in offered):
        raise web.HTTPUnauthorized(
            text="The token is missing or out of date. Open the URL that `soloncode web` printed.",
            headers={"WWW-Authenticate": "Bearer"},
        )

    response = await handler(request)
    if "token" in request.query:
        response.set_cookie(cookie, token, httponly=True, samesite="Strict")
    return response


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
