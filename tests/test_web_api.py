import io
import json
import stat
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pytest
from conftest import ROOT, write_workbook
from fastapi.testclient import TestClient

import funql
from funql_app import files
from funql_app.configured_parser import ConfiguredParser
from funql_app.web import datasets, server
from funql_app.web.server import create_application
from funql_app.web.thread_store import ThreadStore
from funql_app.web.workspace import Workspace
from parser_model.evaluation.examples import read_examples

SHEETS = {"Sales": [["region", "qty"], ["East", 2], ["West", 3]], "Pay": [["name", "salary"], ["Confidential", 9]]}


def start_client(directory):
    store = ThreadStore(directory / "workspace")
    workspace = Workspace(ConfiguredParser.load(), store, directory / "glossary.toml", directory / "kept.jsonl")
    headers = {"Authorization": "Bearer secret"}
    return TestClient(create_application(workspace, "secret"), base_url="http://127.0.0.1:8765", headers=headers)


@pytest.fixture
def client(tmp_path):
    return start_client(tmp_path)


@pytest.fixture
def orders(client):
    return f"/api/tables/{client.post('/api/examples/orders.csv').json()['id']}"


def upload_table(client, content, **options):
    return client.post("/api/tables", params=options, content=content)


def create_thread(client, contents_by_name):
    return client.post("/api/threads", files=[("files", item) for item in contents_by_name.items()]).json()


def test_an_answer_comes_with_its_chart_and_its_cells(client, orders):
    reply = client.post(f"{orders}/ask", json={"question": "total qty by country"}).json()
    assert reply["chart"] == [["SE", 14], ["DE", 31], ["FR", 18]]
    top = client.post(f"{orders}/run", json={"form": "order_id(top(unit_price, 2, all))"}).json()
    assert [label for label, _ in top["chart"]] == top["answer"] == ["1006", "1003"]
    window = client.post(f"{orders}/rows", json={"form": top["form"], "only_marked": True}).json()
    assert [(row["row"], row["marked"]) for row in window["rows"]] == [(2, [0]), (5, [0])]


def test_a_result_is_sorted_whole_and_each_figure_has_its_own_rows(client, orders):
    form = "by(qty.sum, group(country, all))"
    (row,) = client.post(f"{orders}/result", json={"form": form, "sort": 1, "descending": True, "count": 1}).json()[
        "rows"
    ]
    behind = client.post(f"{orders}/rows", json={"form": form, "index": row["index"], "only_marked": True}).json()
    assert (row["cells"], sum(int(item["cells"][5]) for item in behind["rows"])) == (["DE", "31"], 31)


def test_behind_an_aggregate_over_related_rows_are_those_rows(client):
    thread = create_thread(client, {path.name: path.read_bytes() for path in (ROOT / "examples/shop").iterdir()})["id"]
    form = "name(top(orders.freight.sum, 2, customers))"
    figure = client.post(f"/api/tables/{thread}/result", json={"form": form}).json()["rows"][1]["exact"][1]
    behind = client.post(f"/api/tables/{thread}/rows", json={"form": form, "index": 1, "only_marked": True}).json()
    assert (behind["table"], sum(float(row["cells"][row["marked"][0]]) for row in behind["rows"])) == (
        "orders",
        float(figure),
    )


def test_a_saved_example_keeps_the_types_of_its_cells(client, tmp_path):
    rows = [["item", "amount"], ["a", 1.234], ["b", "2,5"], ["c", "10,25"]]
    thread = create_thread(client, {"book.xlsx": write_workbook({"Sheet": rows})})["id"]
    client.post(f"/api/tables/{thread}/keep", json={"question": "total", "form": "sum(amount(all))"})
    (saved,) = read_examples(tmp_path / "kept.jsonl")
    assert funql.run(saved.form, saved.cached_table).texts == saved.answer == ("13.984",)


def test_suggestions_add_up_no_identifier(client):
    rows = (f"{i},{i % 3 + 1},{5000 + 7 * i},{'ab'[i % 2]}x,{i}.5" for i in range(30))
    table = upload_table(client, "\n".join(["orderID,shipVia,extension,kind,freight", *rows]).encode()).json()["id"]
    suggestions = client.get(f"/api/tables/{table}/suggestions").json()
    assert suggestions["forms"] == ["by(sum(freight), group(kind, all))", "card(all)"]


def test_typing_completes_columns_and_values(client, orders):
    def complete(text):
        return [
            (item["start"], item["text"])
            for item in client.get(f"{orders}/completions", params={"text": text}).json()["completions"]
        ]

    assert complete("average unit pr") == [(8, "unit price")]
    assert complete("qty of HERON f") == complete("qty of food") == [(7, "Heron Foods")]
    assert complete("zz") == complete("qty ") == []


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "example.com"}, 403),
        ({"Host": "127.0.0.1.example.com:8765"}, 403),
        ({"Origin": "http://example.com"}, 403),
        ({"Origin": "http://127.0.0.1:9999"}, 403),
        ({"Origin": "null"}, 403),
        ({"Authorization": "Bearer secre"}, 401),
    ],
)
def test_a_foreign_host_origin_or_token_is_refused(client, headers, status):
    assert client.post("/api/examples/orders.csv", headers=headers).status_code == status


def test_every_route_needs_the_token(client):
    del client.headers["Authorization"]
    routes = [(method, route.path) for router in server.ROUTERS for route in router.routes for method in route.methods]
    assert {client.request(*route).status_code for route in [*routes, ("GET", "/api/openapi.json")]} == {401}
    assert client.get("/api/start?token=secret").status_code == 200


def test_no_request_names_a_path(client, olympics_path, tmp_path):
    assert upload_table(client, b"a\n1\n", name=str(olympics_path)).json()["rows"] == 1
    assert upload_table(client, str(olympics_path).encode()).json()["columns"][0]["header"] == str(olympics_path)
    assert client.post("/api/examples/..%2Fserver.py").status_code == client.get("/..%2Fserver.py").status_code == 404
    thread = create_thread(client, {"../../x.csv": b"a\n1\n"})
    assert list(tmp_path.rglob("x.csv")) == [tmp_path / "workspace/threads" / thread["id"] / "data/x.csv"]
    assert client.patch(f"/api/threads/{thread['id']}", json={"options": {"where": "/"}}).status_code == 422


def test_uploads_and_the_tables_held_are_limited(client, monkeypatch):
    thread = create_thread(client, {"a.csv": b"a\n1\n"})["id"]
    first, *_, last = (upload_table(client, b"a\n1\n").json()["id"] for _ in range(datasets.MAX_DATASETS + 1))
    statuses = [client.post(f"/api/tables/{table}/rows", json={}).status_code for table in (first, last, thread)]
    assert statuses == [404, 200, 200]
    monkeypatch.setattr(datasets, "MAX_UPLOAD_BYTES", 10)
    assert upload_table(client, b"a\n" * 6).status_code == 413
    assert upload_table(client, iter([b"a\n"] * 6)).status_code == 411


def test_bad_input_gets_its_cause_as_error(client, orders):
    assert "is empty" in upload_table(client, b"").json()["error"]
    assert "did you mean 'qty'" in client.post(f"{orders}/run", json={"form": "qt(all)"}).json()["error"]
    assert client.post(f"{orders}/ask", json={}).json() == {"error": "body.question: Field required"}
    replies = client.get("/api/none"), client.put("/api/start"), client.post(f"{orders}/ask", content=b"\xff{")
    assert [list(reply.json()) for reply in replies] == [["error"]] * 3


def test_downloads_hold_exact_values_and_no_formula(client):
    table = upload_table(client, b"a,n\n=1+1,0.123456789\n-2,12345678901234567.5\nx,0\n").json()["id"]
    form = {"form": "a(top(n, 2, all))"}
    assert client.post(f"/api/tables/{table}/csv", json=form).text.split() == ["\ufeffa", "-2", "'=1+1"]
    sheet = openpyxl.load_workbook(io.BytesIO(client.post(f"/api/tables/{table}/xlsx", json=form).content)).active
    assert list(sheet.values) == [("a", "n"), ("-2", "12345678901234567.5"), ("=1+1", 0.123456789)]
    assert sheet["A3"].data_type == "s"


def test_a_thread_outlives_the_server_privately_until_it_is_deleted(client, tmp_path):
    thread = create_thread(client, {path.name: path.read_bytes() for path in (ROOT / "examples/shop").iterdir()})
    assert "orders.customer_id -> customers.customer_id (inferred)" in thread["data"]["keys"]
    path = f"/api/threads/{thread['id']}"
    entry = client.post(f"{path}/entries", json={"question": "how many products are there?"}).json()
    restarted = start_client(tmp_path)
    assert restarted.get(path).json()["entries"] == [entry]
    assert restarted.post(f"/api/tables/{thread['id']}/run", json=entry).json()["answer"] == ["4"]
    assert {stat.S_IMODE(item.stat().st_mode) & 0o077 for item in (tmp_path / "workspace").rglob("*")} == {0}
    restarted.delete(path)
    assert client.get(path).status_code == 404
    assert [item.name for item in (tmp_path / "workspace/threads").iterdir()] in ([], [".lock"])


def test_a_refused_upload_leaves_nothing(client, tmp_path):
    reply = create_thread(
        client, {"a.csv": b"a\n1\n", "b.svg": b'<svg xmlns="http://www.w3.org/2000/svg">\n<g/>\n</svg>'}
    )
    assert reply["error"].startswith("b.svg ")
    assert list((tmp_path / "workspace/threads").iterdir()) == []


def test_a_saved_example_has_a_copy_of_only_its_sheet_and_applies_at_once(client, tmp_path):
    thread = create_thread(client, {"book.xlsx": write_workbook(SHEETS)})["id"]
    example = {"question": "the usual for East", "form": "sum(qty(region(east, sales))) * 7"}
    assert [client.post(f"/api/tables/{thread}/keep", json=example).json()["examples"] for _ in range(2)] == [1, 1]
    (saved,) = read_examples(tmp_path / "kept.jsonl")
    assert (list(saved.cached_table.tables), saved.answer) == (["sales"], ("14",))
    assert client.post(f"/api/tables/{thread}/ask", json={"question": "the usual for West"}).json()["answer"] == ["21"]


def test_a_question_about_one_sheet_has_a_form_on_the_workbook(client):
    thread = create_thread(client, {"book.xlsx": write_workbook(SHEETS)})["id"]
    entry = client.post(f"/api/threads/{thread}/entries", json={"question": "how many rows?", "table": "pay"}).json()
    assert entry["form"] == "card(pay)"


def test_a_kept_example_reads_back_with_its_tables_options(client, tmp_path):
    content = b"day,n\n03/04/2023,1\n04/05/2023,2\n"
    table = upload_table(client, content, name="../../x.csv", dates="day-first").json()["id"]
    for verdict in ({"form": "n(day('2023-04', all))"}, {"answer": []}):
        client.post(f"/api/tables/{table}/keep", json={"question": "n in April?", **verdict})
    confirmed, corrected = read_examples(tmp_path / "kept.jsonl")
    assert (confirmed.answer, corrected.answer, confirmed.table.parent) == (("1",), (), tmp_path / "tables")
    assert confirmed.cached_table.columns[0].uses_day_first


def test_a_term_joins_the_glossary_and_keeps_its_comments(client, orders, tmp_path):
    (tmp_path / "glossary.toml").write_text('# ours\n[Columns]\nheft = "weight_g"\n')
    value, *_ = client.post(f"{orders}/result", json={"form": "sum(qty(category(garden, all)))"}).json()["meanings"]
    client.post("/api/terms", json=value | {"term": "green goods"})
    assert client.post(f"{orders}/ask", json={"question": "total heft of green goods"}).json()["answer"] == ["10900"]
    assert client.post("/api/terms", json={"term": "x", "section": "measures", "definition": "("}).status_code == 400
    assert (tmp_path / "glossary.toml").read_text().startswith("# ours\n")


def test_a_crash_while_saving_leaves_the_examples_whole(client, orders, tmp_path, monkeypatch):
    client.post(f"{orders}/keep", json={"question": "how many orders?", "form": "card(all)"})
    before, fsync = (tmp_path / "kept.jsonl").read_bytes(), iter([None])

    def fail_second_call(_):
        if next(fsync, True):
            raise OSError("the disk is full")

    monkeypatch.setattr(files.os, "fsync", fail_second_call)
    assert (
        "disk is full" in client.post(f"{orders}/keep", json={"question": "count", "form": "card(all)"}).json()["error"]
    )
    assert (tmp_path / "kept.jsonl").read_bytes() == before


def test_twenty_clients_get_the_answers_that_one_would_and_lose_no_entry(client, tmp_path):
    questions = ["total qty for Germany", "median unit price", "which customer ordered most?", "qty by category"] * 5
    thread = client.post("/api/threads?example=orders.csv").json()["id"]

    def ask_question(number):
        client.post(f"/api/tables/{thread}/keep", json={"question": f"saved {number}", "form": "card(all)"})
        return client.post(f"/api/threads/{thread}/entries", json={"question": questions[number]}).json()["form"]

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(ask_question, range(20))) == list(map(ask_question, range(4))) * 5
    assert len(set(map(json.dumps, (tmp_path / "kept.jsonl").read_text().splitlines()))) == 20
    assert len(client.get(f"/api/threads/{thread}").json()["entries"]) == 24


def test_every_route_is_documented():
    manual = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    routes = [route for router in server.ROUTERS for route in router.routes]
    assert [route.path for route in routes if f"`{min(route.methods)} {route.path}`" not in manual] == []
