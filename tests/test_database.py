"""Several tables: the sources of a `Database`, its keys, and questions about it."""

import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import pytest
from conftest import ROOT

import funql
import parser_model

SHOP_DIRECTORY = ROOT / "examples/shop"
FRAMES = {path.stem: pd.read_csv(path) for path in sorted(SHOP_DIRECTORY.glob("*.csv"))}
REVENUE_FORM = "by(sum(qty * product.price), group(order.customer.country, order_lines))"


def write_source(kind, directory):
    path = directory / f"shop.{kind}"
    if kind == "xlsx":
        with pd.ExcelWriter(path) as writer:
            for name, frame in FRAMES.items():
                frame.to_excel(writer, sheet_name=name.replace("_", " ").title(), index=False)
    elif kind == "sqlite":
        with closing(sqlite3.connect(path)) as connection:
            for name, frame in FRAMES.items():
                frame.to_sql(name, connection, index=False)
    elif kind == "duckdb":
        with duckdb.connect(path) as connection:
            for name, frame in FRAMES.items():
                connection.from_df(frame).create(name)
    paths = {name: SHOP_DIRECTORY / f"{name}.csv" for name in FRAMES}
    return {"directory": SHOP_DIRECTORY, "frames": FRAMES, "paths": paths}.get(kind, path)


@pytest.mark.parametrize("kind", ["directory", "frames", "paths", "xlsx", "sqlite", "duckdb"])
def test_each_source_has_the_same_keys_and_results(kind, tmp_path):
    with funql.Database.load(write_source(kind, tmp_path)) as database:
        assert sorted(funql.describe(database).keys) == [
            "order_lines.order_id -> orders.order_id (inferred)",
            "order_lines.product_id -> products.product_id (inferred)",
            "orders.customer_id -> customers.customer_id (inferred)",
        ]
        assert sorted(funql.run(REVENUE_FORM, database).values) == [("DE", 235), ("SE", 98)]
        assert funql.run("sum(order.freight(order_lines))", database).values == (65.5,)


def test_ids_and_quantities_that_overlap_by_chance_are_no_keys():
    customers = pd.DataFrame({"customer_id": [1, 2, 3]})
    orders = pd.DataFrame({"order_id": [1, 2, 3], "customer_id": [1, 1, 2], "customer_rating": [3, 2, 1]})
    database = funql.Database.load({"customers": customers, "customer_orders": orders})
    assert funql.describe(database).keys == ("customer_orders.customer_id -> customers.customer_id (inferred)",)


def test_a_related_column_may_have_its_tables_name():
    tables = {
        "sites": pd.DataFrame({"site_id": [1, 2]}),
        "sales": pd.DataFrame({"site_id": [1, 1, 2], "sales": [5, 6, 7]}),
    }
    assert funql.run("proj(sales.sum(sales), sites)", tables).values == (11, 7)
    assert funql.run("proj(sales.sum(sales > 5), sites)", tables).values == (1, 1)


@pytest.mark.parametrize("engine", [None, "duckdb"])
def test_the_sum_over_no_related_rows_is_zero_and_over_blank_cells_is_blank(engine):
    tables = {
        "invoices": pd.DataFrame({"invoice_id": [1, 2, 3, 4], "due": [10.5, 20, 30, 40]}),
        "payments": pd.DataFrame({"invoice_id": [1, 1, 2, 4], "amount": [10, 0.5, 5, None]}),
    }
    form = "select(due - payments.amount.sum, payments.amount.avg, invoices)"
    assert funql.run(form, tables, engine=engine).rows == (("0", "5.25"), ("15", "5"), ("30", ""), ("", ""))
    assert funql.run("invoice_id(where(payments.amount.sum < due, invoices))", tables, engine=engine).values == (2, 3)


def build_shipments():
    sites = pd.DataFrame({"site_id": [1, 2], "city": ["Oslo", "Lima"]})
    shipments = pd.DataFrame({"from_site_id": [1, 1, 2], "to_site_id": [2, 2, 1], "via": [2, 1, 1], "kg": [5, 6, 7]})
    return funql.Database.load({"sites": sites, "shipments": shipments})


def test_two_paths_to_a_table_are_an_error_that_names_them():
    with pytest.raises(funql.BindingError, match=r"(?s)2 paths.*from_site_id.*to_site_id"):
        funql.run("sites.city(shipments)", build_shipments())
    assert funql.run("sum(kg(to_site.city(lima, shipments)))", build_shipments()).values == (11,)
    assert funql.run("shipments.from_site.kg.sum(sites)", build_shipments()).values == (11, 7)


def test_the_glossary_adds_and_removes_keys():
    keys = {"shipments.via": "sites.site_id", "shipments.from_site_id": False, "shipments.to_site_id": False}
    assert funql.describe(build_shipments(), glossary={"keys": keys}).keys == (
        "shipments.via -> sites.site_id (glossary)",
    )
    assert funql.run("sum(kg(site.city(oslo, shipments)))", build_shipments(), glossary={"keys": keys}).values == (13,)
    with pytest.raises(funql.GlossaryError, match="does not exist"):
        funql.run("card(sites)", build_shipments(), glossary={"keys": {"shipments.via": "sites.nothing"}})


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("card(all)", "several tables"),
        ("card(oders)", "did you mean 'orders'"),
        ("orders.freight(customers)", r"(?s)has many orders.*orders\.freight\.sum"),
        ("price(order_lines)", r"did you mean 'product\.price'"),
    ],
)
def test_a_bad_form_gets_the_cause_and_a_suggestion(form, message):
    with pytest.raises(funql.BindingError, match=message):
        funql.run(form, SHOP_DIRECTORY)


@pytest.mark.parametrize(
    ("question", "expected"),
    [("how many customers are there?", ("4",)), ("total freight of Heron Foods", ("38",))],
)
def test_a_question_finds_its_table_and_follows_keys(question, expected):
    answer = parser_model.ask(SHOP_DIRECTORY, question)
    assert answer.texts == funql.run(answer.form, SHOP_DIRECTORY).texts == expected


def test_files_with_one_stem_keep_all_their_tables(tmp_path):
    for name in ("s.htm", "s.html"):
        (tmp_path / name).write_text("<table><tr><th>a<th>b<tr><td>x<td>1<tr><td>y<td>2</table>" * 2)
    assert len(funql.Database.load(tmp_path).tables) == 4


@pytest.mark.parametrize(
    ("ids", "is_key"),
    [([1, 3, 4, 7, 8, 10], True), ([1, 2, 3, 4, 5, 6], False), ([1, 3, 4, 7, 8, 11], False), ([1, 2, 3, 4, 6], False)],
)
def test_a_column_named_for_a_role_is_a_key_if_its_values_are_a_sample_of_another_tables_ids(ids, is_key):
    members = funql.Table.from_rows(["member_id", "name"], [[str(index), f"m{index}"] for index in range(1, 11)])
    motions = funql.Table.from_rows(["subject", "proposer_id"], [["s", str(index)] for index in 2 * ids])
    keys = funql.describe(funql.Database.load({"members": members, "motions": motions})).keys
    assert list(keys) == ["motions.proposer_id -> members.member_id (inferred)"] * is_key


@pytest.mark.parametrize(
    "headers", [["store_id", "x"], ["seat_no", "x"], ["error_code", "x"], ["carrier_id", "member_id"]]
)
def test_other_numbers_that_happen_to_be_among_the_ids_are_no_key(headers):
    members = funql.Table.from_rows(["member_id", "name"], [[str(index), f"m{index}"] for index in range(1, 11)])
    orders = funql.Table.from_rows(["item", *headers], [["s", str(index), "1"] for index in 2 * [1, 2, 3, 5, 8, 9]])
    assert headers[0] not in str(funql.describe(funql.Database.load({"members": members, "orders": orders})).keys)


def test_a_quarter_can_be_a_key():
    quarters = funql.Table.from_rows(["quarter", "target"], [["Q1 2024", "5"], ["Q2 2024", "6"], ["Q3 2024", "7"]])
    sales = funql.Table.from_rows(["item", "quarter"], [["a", f"Q{number} 2024"] for number in (1, 1, 2, 3)])
    database = funql.Database.load({"quarters": quarters, "sales": sales})
    assert funql.run("sales.count(quarters)", database).values == (2, 1, 1)


@pytest.mark.parametrize("entity", ["warehouse", "movie", "city", "branch", "tranche", "status", "person"])
def test_a_key_is_inferred_whatever_the_plural_of_its_table(entity):
    name = {"city": "cities", "branch": "branches", "status": "statuses", "person": "people"}.get(entity, f"{entity}s")
    tables = {
        name: pd.DataFrame({"id": [1, 2, 3]}),
        "orders": pd.DataFrame({"n": [7, 8, 9], f"{entity}_id": [1, 1, 2]}),
    }
    assert funql.describe(tables).keys == (f"orders.{entity}_id -> {name}.id (inferred)",)


def load_tables(tmp_path, **texts):
    for name, text in texts.items():
        (tmp_path / f"{name}.csv").write_text(text.replace(" / ", "\n"))
    return funql.Database.load(tmp_path)


@pytest.mark.parametrize(
    ("ids", "references"), [(("85123", "71053", "POST"),) * 2, (("007", "100", "101"), ("7", "100", "101"))]
)
def test_a_key_matches_codes_among_numbers_and_ids_that_lost_their_zeros(tmp_path, ids, references):
    database = load_tables(
        tmp_path,
        products="sku,name / {},a / {},b / {},c".format(*ids),
        lines="id,sku,amount / 1,{},5 / 2,{},6 / 3,{},7 / 4,{},1".format(*references, references[1]),
    )
    assert funql.run("proj(lines.amount.sum, products)", database).values == (5, 7, 7)


@pytest.mark.parametrize(
    ("table", "column", "target", "is_key"),
    [
        ("users", "total_orders", "orders", False),
        ("users", "sort_order", "orders", False),
        ("users", "reorder", "orders", False),
        ("bookings", "guests", "guests", False),
        ("trips", "transport_id", "ports", False),
        ("games", "home_team", "teams", True),
        ("shop_order", "user_id", "auth_user", True),
        ("sales", "customer_id", "tblCustomers", True),
        ("departments", "manager_id", "employees", True),
    ],
)
def test_a_key_needs_a_name_that_refers_to_its_table(tmp_path, table, column, target, is_key):
    texts = {table: f"id,{column} / 1,2 / 2,1 / 3,2", target: "id,name / 1,a / 2,b / 3,c"}
    expected = [f"{table}.{column} -> {target.lower()}.id (inferred)"] * is_key
    assert list(funql.describe(load_tables(tmp_path, **texts)).keys) == expected


@pytest.mark.parametrize(("names", "header"), [(("staff", "assets"), "S.No"), (("orders_1", "orders_2"), "order_id")])
def test_two_tables_own_serial_numbers_are_no_key(tmp_path, names, header):
    database = load_tables(tmp_path, **{name: f"{header},{name} / 1,a{name} / 2,b{name} / 3,c{name}" for name in names})
    assert funql.describe(database).keys == ()
