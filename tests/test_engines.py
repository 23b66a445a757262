"""One suite over every engine: a table gives the same results there as in memory."""

import datetime
import os
import random
import subprocess
import sys
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from engines import (
    TABLE_ENGINES,
    connect_table,
    copy_to_postgres,
    execute_in_postgres,
    get_postgres_url,
    get_spark_session,
)

import funql
import parser_model
from funql.columns.text import fold_text
from funql.syntax import Name, Text, build_call

every_engine = pytest.mark.parametrize("engine", TABLE_ENGINES)

SPARK_ARGUMENTS = (
    "--master local[1] --conf spark.ui.enabled=false --conf spark.driver.host=127.0.0.1 "
    "--driver-java-options -XX:TieredStopAtLevel=1 pyspark-shell"
)
EVENTS = pa.table(
    {
        "n": [1, 2, 3, 4],
        "when": [*map(datetime.datetime.fromisoformat, ["2023-12-31 23:30", "2024-01-01", "2024-02-29 08:00"]), None],
        "who": ["Zoë", " zoe", "Straße", "Bo"],
        "note": ["paid 1,200.50 late", "${env:HOME} \\ 50%", "N/A", "Bo"],
        "fee": [100.1, 100, None, -3],
    }
)


def run_form(form, table):
    """Text is folded, since an engine does not know which of several spellings came first."""
    rows = funql.run(form, table).typed_rows
    return [[fold_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]


@every_engine
def test_dates_accents_words_and_blanks(engine, tmp_path):
    with connect_table(engine, EVENTS, tmp_path) as remote:
        for form in (
            "n(who(ZOE, all)) ",
            "n(who(strasse, all))",
            "n(has(note, '1,200.50 late', all))",
            "card(has(note, 200, all))",
            "card(blank(note, all))",
            build_call("card", build_call("note", Text("${env:HOME} \\ 50%"), Name("all"))),
            "when(max(when, all))",
            "n(when('2024-02', all))",
            "sum(proj(when.year + when.month + when.day + when.hour + when.quarter, all))",
            "n(eq(when.weekday, thursday, all))",
            "when.month_name(n(1, all))",
            "when(n(3, all)) - when(n(2, all))",
            "fee(n(1, all)) - fee(n(2, all))",
            "fee(first(max(fee, all))) - fee(first(min(fee, all)))",
            "by(fee.sum, top(fee.sum, 2, group(who, all)))",
            "n(alike(who, note, all))",
            "sum(note.number(all))",
        ):
            assert run_form(form, remote) == run_form(form, EVENTS) != [], str(form)
        assert [row[2] for row in funql.run("lt(fee, 0, all)", remote).rows] == ["Bo"]


@every_engine
def test_text_matches_in_every_script(engine, tmp_path):
    names = ["서울", "がぎ", "Москва", "ΑΘΗΝΑ", "Mu\u0308ller", "ｶﾞ"]
    with connect_table(engine, pa.table({"name": names, "n": range(len(names))}), tmp_path) as remote:
        for index, literal in enumerate(["서울", "がぎ", "МОСКВА", "Αθήνα", "MÜLLER", "ガ"]):
            assert funql.run(f"n(name('{literal}', all))", remote).values == (index,)


@pytest.mark.parametrize("engine", [None, *TABLE_ENGINES])
def test_salesforce_ids_that_differ_in_case_are_different(engine, tmp_path):
    ids = ["0015000000Gv7qJ", "0015000000Gv7qj", "0015000000GV7QJ", "0015000000Gv7qJ"]
    source = pa.table({"account": ids, "amount": [1, 20, 300, 4000]})
    table = connect_table(engine, source, tmp_path) if engine else funql.Table.load(source)
    expected = {(ids[0], "4001"), (ids[1], "20"), (ids[2], "300")}
    assert set(funql.run("by(amount.sum, group(account, all))", table).rows) == expected
    assert funql.run("card(distinct(account(all)))", table).texts == ("3",)
    assert funql.run("card(account(account(amount(20, all)), all))", table).texts == ("1",)
    for account, total in expected:
        assert parser_model.ask(table, f"what is the total amount of account {account}?").texts == (total,)
    assert parser_model.ask(table, "what is the total amount of account 0015000000gV7qj?").texts == ()


@every_engine
def test_long_integers_and_their_sums_keep_every_digit(engine, tmp_path):
    table = pa.table({"amount": [2**53 - 1, 2**53 - 2, 6]})
    with connect_table(engine, table, tmp_path) as remote:
        assert funql.run("sum(amount(all))", remote).texts == (str(2**54 + 3),)
    with connect_table(engine, pa.table({"id": [2**60 + 1, 2**60 + 2]}), tmp_path) as remote:
        assert funql.run(f"id(id({2**60 + 2}, all))", remote).texts == (str(2**60 + 2),)


@pytest.mark.parametrize("engine", ["postgres", "spark"])
def test_a_database_table_has_no_order_until_one_is_named(engine, tmp_path):
    with connect_table(engine, EVENTS, tmp_path) as remote, pytest.raises(funql.ExecutionError, match="--order-by"):
        funql.run("who(first(all))", remote)
    with (
        connect_table(engine, EVENTS, tmp_path, order_by="fee") as remote,
        pytest.raises(funql.ExecutionError, match="blanks"),
    ):
        funql.run("who(next(n(1, all)))", remote)


@pytest.fixture(scope="module")
def sales():
    """Lagos, the order Z9999 and the one large amount lie far beyond the rows that are sampled."""
    generator = random.Random(0)
    rows = [
        [f"A{n}", generator.choice(["Oslo", "Lima"]), generator.choice(["paid", "open"]), generator.randint(1, 90)]
        for n in range(3000)
    ]
    rows += [["B1", "Lagos", "paid", 10], ["B2", "Lagos", "paid", 20], ["Z9999", "Lagos", "open", 5000]]
    return pa.table(list(zip(*rows, strict=True)), ["order", "city", "status", "amount"])


@every_engine
def test_questions_are_answered_on_every_row(engine, sales, tmp_path):
    with connect_table(engine, sales, tmp_path) as remote:
        for question, expected in {
            "sum of amount for paid orders in Lagos": ["30"],
            "what is the amount of order Z9999?": ["5000"],
            "which cities have more than 1200 orders?": ["Lima", "Oslo"],
            "how many orders are from Lima?": [str(sales["city"].to_pylist().count("Lima"))],
        }.items():
            loaded, connected = (parser_model.ask(table, question) for table in (sales, remote))
            assert sorted(connected.texts) == sorted(loaded.texts) == expected, question
        # This could also be a count. A sample gives other confidences, so it may be declined, but not misread.
        answer = parser_model.ask(remote, "total amount of paid orders in Lagos")
        assert (answer if answer.result else answer.alternatives[0]).texts == ("30",)
        assert parser_model.ask(remote, "average amount in Narnia").outcome == "no answer"


@pytest.mark.parametrize("engine", ["postgres"])
def test_a_look_up_by_number_scans_no_text_column(engine, tmp_path):
    statuses = ["paid"] * 2997 + ["N/A", "open", "high"]
    rows = pa.table({"id": range(3000), "status": statuses, "amount": [7] * 2999 + [9]})
    with connect_table(engine, rows, tmp_path) as remote:
        assert parser_model.ask(remote, "what is the amount of id 2999?").texts == ("9",)
        assert funql.run("status(id(2998, all))", remote).texts == ("open",)
        assert "_distinct" not in vars(remote.columns[1])
        assert funql.run("status(gt(id, 2996, all))", remote).rows == (("open",), ("high",))
        assert parser_model.ask(remote, "how many have high status?").texts == ("1",)
        glossary = {"values": {"unsettled": {"status": "open"}}}
        assert parser_model.ask(remote, "how many are unsettled?", glossary=glossary).texts == ("1",)


def test_a_csv_file_is_read_in_place_as_it_would_be_loaded(tmp_path):
    path = tmp_path / "export.csv"
    path.write_text(
        "Umsatz\n\nTag;Ort;Betrag\n25.03.2023;Köln;1.200,50 €\n01.04.2023;Ulm;(3,50)\n\nTotal;;1.197,00 €\n"
    )
    with funql.connect(path) as remote:
        for form in ("sum(betrag(all))", "ort(tag('2023-04', all))", "card(all)", "ort(last(all))"):
            assert funql.run(form, remote).texts == funql.run(form, path).texts


def test_units_are_converted_and_ambiguous_dates_refused_in_place(tmp_path):
    (path := tmp_path / "a.csv").write_text("day,size\n03/04/2023,2 kg\n05/01/2023,300 g\n01/01/2023,1 kg\n")
    with funql.connect(path) as remote:
        assert remote.is_remote
        assert funql.run("sum(size(all))", remote).values == (3.3,)
        with pytest.raises(funql.TableError, match="--dates"):
            funql.run("max(day, all)", remote)


@pytest.mark.parametrize(
    "content",
    [
        "id,name,qty\n1,a,5\n2,b,3\n3,c,4\n,Total,12\n",
        "name,qty\nTotal,5\nShell,3\nBP,4\nTotal,12\n",
        "name,qty\ra,1\rname,qty\rb,2\rSource: ONS,\r",
        ",name,qty,\n0,x,2,\n1,y,4,\n2,z\n",
        "name,qty\nΑθήνα,1\n\tΑΘΗΝΑ,2\nMu\u0308ller,ask\nMüller,4\nЙошкар,5\n",
        "name,qty\n1234567890123456791,1\n1234567890123456792,2\n",
    ],
)
def test_irregular_files_give_in_place_what_they_give_loaded(tmp_path, content):
    (path := tmp_path / "a.csv").write_bytes(content.encode())
    with funql.connect(path) as remote:
        for form in ("sum(qty(all))", "card(all)", "card(distinct(name(all)))", "card(name(αθηνα, all))"):
            assert run_form(form, remote) == run_form(form, path), form


@pytest.mark.parametrize(
    ("early_cell", "late_cell"),
    [
        ("7", "1,5"),
        ("7", "02134"),
        ("7", "1.2 million"),
        ("$7", "€9"),
        ("7", "12345678901234567890"),
        ("7", '"two\nlines"'),
        ("2024-01-01", "25/04/2024"),
    ],
)
def test_a_cell_beyond_the_sample_is_read_as_in_memory(tmp_path, early_cell, late_cell):
    (path := tmp_path / "a.csv").write_text("note;x\n" + f"{'word ' * 60};{early_cell}\n" * 2500 + f"z;{late_cell}\n")
    with funql.connect(path) as remote:
        assert remote.is_remote
        assert run_form("group(x, all)", remote) == run_form("group(x, all)", path)


def test_a_large_file_is_left_where_it_is(olympics_path, monkeypatch):
    monkeypatch.setattr(funql.sources.kinds, "LARGE_TEXT_BYTES", 100)
    result = funql.run("card(city(athens, all))", olympics_path)
    assert (result.texts, result.table.is_remote) == (("2",), True)


@pytest.mark.parametrize(
    ("engine", "slow_query"),
    [
        ("parquet", "SELECT COUNT(*) FROM range(100000000000) WHERE hash(range) = 1"),
        ("postgres", "SELECT pg_sleep(20)"),
        ("spark", "SELECT COUNT(*) FROM range(3000000000) WHERE hash(id) = 1"),
    ],
)
def test_a_query_stops_at_the_timeout(engine, slow_query, tmp_path):
    with (
        connect_table(engine, EVENTS, tmp_path, timeout=3) as remote,
        pytest.raises(funql.ExecutionError, match="--timeout"),
    ):
        remote.engine.fetch(slow_query)


def test_connections_only_read(tmp_path):
    with connect_table("postgres", EVENTS, tmp_path) as remote, pytest.raises(funql.ExecutionError, match="read-only"):
        remote.engine.fetch(f"DELETE FROM {remote.native.source}")
    with connect_table("parquet", EVENTS, tmp_path) as remote, pytest.raises(funql.ExecutionError, match="Permission"):
        remote.engine.fetch(f"COPY (SELECT 1) TO '{tmp_path}/written.csv'")


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://nobody:hunter2@{address}",
        "postgresql://nobody:hunter2%zz@{address}",
        "postgresql://nobody:a@hunter2@{address}",
        "postgresql://nobody:hunter2/x@{address}",
        "postgresql://nobody@{address}?password=hunter2",
        "postgresq://nobody:hunter2@{address}",
        "user=nobody password=hunter2",
    ],
)
def test_a_password_is_never_printed(cli, url):
    status, out, err = cli("run", url.format(address=get_postgres_url().partition("@")[2]), "card(all)")
    assert (status, "hunter2" in out + err) == (2, False)


def test_the_command_line_reaches_postgres_and_spark(cli):
    name = f"{copy_to_postgres({'events': EVENTS})}.events"
    assert cli("run", get_postgres_url(), "who(last(all))", "--table", name, "--order-by", "n")[1] == "Bo\n"
    assert "Choose one with --table" in cli("run", get_postgres_url(), "card(all)", "--table", "nowhere")[2]
    get_spark_session().createDataFrame(EVENTS).createOrReplaceTempView("events")
    assert cli("run", "spark:events", "sum(fee(all))")[1] == "197.1\n"


@pytest.mark.parametrize("engine", ["duckdb", "postgres", "spark"])
def test_the_printed_sql_runs_in_the_database_as_it_is(cli, engine, tmp_path):
    form = "sum(fee(who(ZOE, all)))"
    if engine == "duckdb":
        with duckdb.connect(path := tmp_path / "a.duckdb") as connection:
            connection.from_arrow(EVENTS).create("events")
        with funql.Database.load(path) as database:
            query = funql.to_sql(form, database)
        with duckdb.connect(path) as connection:
            rows = connection.execute(query).fetchall()
    elif engine == "postgres":
        rows = execute_in_postgres(cli("sql", get_postgres_url(), form, "--schema", copy_to_postgres({"t": EVENTS}))[1])
    else:
        get_spark_session().createDataFrame(EVENTS).createOrReplaceTempView("events")
        rows = get_spark_session().sql(cli("sql", "spark:events", form)[1]).collect()
    assert [Decimal(str(row[0])) for row in rows] == [Decimal("200.1")]


def test_the_default_spark_session_sees_saved_tables(tmp_path):
    get_spark_session()  # it reports a missing Java
    save_table = (
        "from pyspark.sql import SparkSession;"
        "SparkSession.builder.enableHiveSupport().getOrCreate().range(5).write.saveAsTable('saved')"
    )
    environment = os.environ | {"PYSPARK_SUBMIT_ARGS": SPARK_ARGUMENTS}
    environment.pop("PYSPARK_GATEWAY_PORT", None)
    for arguments in (["-c", save_table], ["-m", "funql_app", "run", "spark:saved", "sum(id(all))"]):
        process = subprocess.run([sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True)
        assert process.returncode == 0, process.stderr[-2000:]
    assert process.stdout == b"10\n"


@pytest.mark.parametrize("engine", ["parquet", "csv"])
@pytest.mark.parametrize("label", ["Total", "Grand total"])
def test_a_total_in_the_middle_of_a_column_of_codes_is_found(engine, label, tmp_path):
    codes = [f"INV-{index}" for index in range(3000)]
    table = pa.table({"ref": [*codes[:2000], label, *codes[2000:]], "amount": [*[1] * 2000, 2000, *[1] * 1000]})
    (pyarrow.csv.write_csv if engine == "csv" else pyarrow.parquet.write_table)(table, path := tmp_path / "table")
    assert funql.run("sum(amount(all))", funql.connect(path)).texts == ("3000",)
