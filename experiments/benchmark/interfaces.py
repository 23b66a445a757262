"""The page's requests, reports and MCP tools, on a small table and on longer and wider ones."""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi.testclient import TestClient
from files import QUESTIONS
from measurement import generate_orders, measure_seconds

import funql
from funql_app.configured_parser import ConfiguredParser
from funql_app.mcp_server import create_server
from funql_app.web.server import create_application
from funql_app.web.thread_store import ThreadStore
from funql_app.web.workspace import Workspace

_SHAPES = ((1000, 6), (100_000, 6), (1_000_000, 6), (1000, 300))
_FORM = "by(amount.sum, group(day.year_month, city, all))"


def _write_table(path, row_count, column_count):
    extra = "".join(f", hash(ref, {index}) % 50 AS score_{index}" for index in range(column_count - 6))
    generate_orders(row_count).project(f"*{extra}").write_csv(str(path))


def _measure_interfaces(path, directory):
    """Return the duration in seconds of each call, in the order of a user's workflow."""
    configured_parser, headers = ConfiguredParser.load(), {"Authorization": "Bearer token"}
    workspace = Workspace(
        configured_parser, ThreadStore(directory), directory / "glossary.toml", directory / "examples.jsonl"
    )
    client, seconds = TestClient(create_application(workspace, "token"), "http://127.0.0.1", headers=headers), {}

    def send_request(title, method, route, **arguments):
        seconds[title] = measure_seconds(
            lambda: client.request(method, f"/api/{route}", **arguments).raise_for_status()
        )

    send_request("upload", "POST", "threads", files={"files": (path.name, path.read_bytes())})
    thread_id = workspace.threads.list_threads()[0].id
    table, thread = f"tables/{thread_id}", f"threads/{thread_id}"
    send_request("suggestions", "GET", f"{table}/suggestions")
    send_request("completions", "GET", f"{table}/completions?text=amount in lis")
    send_request("question", "POST", f"{thread}/entries", json={"question": QUESTIONS[0]})
    send_request("form", "POST", f"{thread}/entries", json={"question": "by month", "form": _FORM})
    send_request("table and chart", "POST", f"{table}/result", json={"form": _FORM})
    send_request("rows behind", "POST", f"{table}/rows", json={"form": _FORM, "index": 3, "only_marked": True})
    send_request("sort all rows", "POST", f"{table}/result", json={"form": "all", "sort": 5})
    for suffix in ("html", "xlsx"):
        send_request(f"report, {suffix}", "GET", f"{thread}/report?format={suffix}")
    server = create_server(funql.Table.load(path), configured_parser)
    for tool, arguments in {"describe": {}, "ask": {"question": QUESTIONS[0]}, "run": {"form": _FORM}}.items():
        seconds[f"MCP {tool}"] = measure_seconds(lambda call=(tool, arguments): asyncio.run(server.call_tool(*call)))
    return seconds


def measure_interfaces(*_):
    columns = []
    for shape in (_SHAPES[0], *_SHAPES):  # the first run imports and loads
        with TemporaryDirectory() as directory:
            _write_table(path := Path(directory) / "orders.csv", *shape)
            columns.append(_measure_interfaces(path, Path(directory)))
    print(f"{'ms, rows x columns':<20}" + "".join(f"{f'{rows:,} x {count}':>16}" for rows, count in _SHAPES))
    for title in columns[0]:
        print(f"{title:<20}" + "".join(f"{1000 * column[title]:>16.0f}" for column in columns[1:]))
