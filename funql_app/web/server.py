"""The page and its API as one application, on loopback."""

import os
import secrets
import socket
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from funql import FunqlError, TableError
from funql_app.reports.page import PLOTLY_SCRIPT
from funql_app.web import correction_routes, dataset_routes, result_routes, thread_routes
from funql_app.web.errors import NotFoundError
from funql_app.web.example_store import check_examples_file
from funql_app.web.guard import guard_request
from funql_app.web.workspace import Workspace

ROUTERS = dataset_routes.router, result_routes.router, correction_routes.router, thread_routes.router


def _format_error(_: Request, error: Exception) -> JSONResponse:
    message, status = str(error), 404 if isinstance(error, NotFoundError) else 400
    if isinstance(error, HTTPException):
        message, status = error.detail, error.status_code
    elif isinstance(error, RequestValidationError):
        message, status = "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors()), 422
    option = {"option": error.option} if isinstance(error, TableError) and error.option else {}
    return JSONResponse({"error": message.encode(errors="replace").decode()} | option, status)


def _refuse_unknown_route(request: Request) -> None:
    raise NotFoundError(f"there is no route {request.method} {request.url.path}")


def create_application(workspace: Workspace, token: str) -> FastAPI:
    # FastAPI's own pages of documentation load their scripts from the internet.
    app = FastAPI(title="funql", openapi_url="/api/openapi.json", docs_url=None, redoc_url=None)
    app.state.workspace, app.state.token = workspace, token
    app.middleware("http")(guard_request)
    for error_type in (FunqlError, OSError, HTTPException, RequestValidationError):
        app.add_exception_handler(error_type, _format_error)
    for router in ROUTERS:
        app.include_router(router)
    app.add_route("/api/{path:path}", _refuse_unknown_route, ["GET", "POST", "PUT", "PATCH", "DELETE"])  # type: ignore[arg-type]
    app.add_route("/plotly.min.js", lambda _: FileResponse(str(PLOTLY_SCRIPT)))
    app.mount("/", StaticFiles(packages=[("funql_app.web", "static")], html=True))
    return app


def serve_workspace(workspace: Workspace, port: int) -> None:
    check_examples_file(workspace.examples_path)
    token = os.environ.get("FUNQL_TOKEN") or secrets.token_urlsafe(24)
    app = create_application(workspace, token)
    _ = workspace.configured_parser  # a glossary or an examples file that cannot be read fails now
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise FunqlError(
            f"cannot listen on port {port}: {error.strerror}", hint="Choose another with --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each response waits 40 ms for an acknowledgment
    print(
        f"funql is at http://127.0.0.1:{listener.getsockname()[1]}/?token={quote(token)}  (Ctrl-C stops it)", flush=True
    )
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
