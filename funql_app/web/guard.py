"""Access control. Any site can send requests to a port on this computer, and any of its users can connect to one."""

import secrets
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from funql_app.web import datasets

_OWN_HOSTS, _UPLOAD_PATHS = ("127.0.0.1", "localhost"), ("/api/tables", "/api/threads")
_MAX_REQUEST_BYTES = 1_000_000
_HEADERS = {
    # Plotly writes its own style sheet, and draws a PNG from a blob.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}


def _has_token(request: Request) -> bool:
    """It is never a cookie, which a browser would also send to every other port of this computer."""
    given = request.headers.get("authorization", "").partition(" ")[2] or request.query_params.get("token", "")
    return secrets.compare_digest(given.encode(errors="replace"), request.app.state.token.encode())


def _find_request_error(request: Request) -> tuple[int, str] | None:
    host, length = request.headers.get("host", ""), request.headers.get("content-length", "")
    if host.partition(":")[0] not in _OWN_HOSTS or request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return 403, "this server answers only its own page, at 127.0.0.1 or localhost"
    if request.scope["path"].startswith("/api/") and not _has_token(request):
        return 401, "this needs the token in the address that funql serve printed: open that address"
    if "transfer-encoding" in request.headers:
        return 411, "a request must give its Content-Length"
    limit = datasets.MAX_UPLOAD_BYTES if request.scope["path"] in _UPLOAD_PATHS else _MAX_REQUEST_BYTES
    if length.isdecimal() and int(length) > limit:
        return 413, f"this is over the limit of {limit / 1e6:g} MB. For a larger table, run: funql serve FILE"
    return None


async def guard_request(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    error = _find_request_error(request)
    response = JSONResponse({"error": error[1]}, error[0]) if error else await call_next(request)
    response.headers.update(_HEADERS)
    response.headers["Cache-Control"] = "no-store" if request.scope["path"].startswith("/api/") else "no-cache"
    return response
