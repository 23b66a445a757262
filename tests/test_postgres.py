"""What is particular to PostgreSQL: encodings, catalogues, privileges, poolers and dropped connections."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path
from random import Random

import psycopg
import pytest
from engines import execute_in_postgres, get_postgres_url, report_missing
from psycopg.conninfo import conninfo_to_dict

import funql
import parser_model
from funql.columns.blanks import PLACEHOLDER_SPELLINGS
from funql.columns.text import fold_text


def create_database(statements, options=""):
    """Return the URL of a new database in which `statements` have run."""
    name = f"d{uuid.uuid4().hex}"
    execute_in_postgres(f"CREATE DATABASE {name} TEMPLATE template0 {options}")
    url = f"{get_postgres_url().rpartition('/')[0]}/{name}"
    execute_in_postgres(statements, url)
    return url


@pytest.mark.parametrize(
    ("encoding", "stored", "literal"),
    [("LATIN1", "Müller", "MULLER"), ("WIN1252", "Müller €", "müller €"), ("UTF8", "Москва", "МОСКВА")],
)
def test_text_matches_in_any_encoding_and_the_c_locale(encoding, stored, literal):
    statements = f"CREATE TABLE t (name TEXT); INSERT INTO t VALUES ('{stored}'), ('other')"
    with funql.connect(create_database(statements, f"ENCODING '{encoding}' LOCALE 'C'")) as table:
        assert funql.run(f"name(name('{literal}', all))", table).texts == (stored,)
        assert funql.run(f"card(has(name, '{literal.split()[0]}', all))", table).values == (1,)
        assert funql.run("card(name('서울', all))", table).values == (0,)


def test_decimals_materialized_views_and_declared_keys():
    url = create_database("""
        CREATE TABLE people (id INT PRIMARY KEY, name TEXT);
        CREATE TABLE payments (payer INT REFERENCES people, amount NUMERIC);
        INSERT INTO people VALUES (1, 'Ann'), (2, 'Bo');
        INSERT INTO payments VALUES (1, 123456789012345678.91), (1, 0.01), (2, 5);
        CREATE MATERIALIZED VIEW large_payments AS SELECT amount FROM payments WHERE amount > 1""")
    with funql.Database.load(url) as database:
        assert funql.describe(database).keys == ("payments.payer -> people.id (declared)",)
        assert funql.run("payments.amount.sum(name(ann, people))", database).texts == ("123456789012345678.92",)
        assert funql.run("card(large_payments)", database).values == (2,)


def test_an_inaccessible_schema_does_not_block_other_tables():
    role = f"r{uuid.uuid4().hex}"
    url = create_database(f"""
        CREATE ROLE {role} LOGIN; CREATE SCHEMA private; CREATE TABLE private.salaries (x INT);
        CREATE TABLE t (x INT); INSERT INTO t VALUES (3); GRANT SELECT ON t TO {role}""")
    with funql.Database.load(f"postgresql://{role}@{url.partition('@')[2]}") as database:
        assert list(database.tables) == ["t"]
        assert funql.run("x(t)", database).values == (3,)


def test_an_open_connection_sees_new_spellings_decimals_and_values():
    url = create_database("CREATE TABLE t (city TEXT, amount NUMERIC); INSERT INTO t VALUES ('Oslo', 1), ('Rome', 2)")
    with funql.connect(url) as table:
        assert funql.run("sum(amount(city(oslo, all)))", table).texts == ("1",)
        assert parser_model.ask(table, "total amount in Lima").outcome == "no answer"
        with psycopg.connect(url) as writer:
            writer.execute("INSERT INTO t VALUES ('OSLO', 1000.25), ('Lima', 4)")
        assert funql.run("sum(amount(city(oslo, all)))", table).texts == ("1001.25",)
        assert parser_model.ask(table, "total amount in Lima").texts == ("4",)


def test_a_dropped_connection_is_reopened():
    url = create_database("CREATE TABLE t (x INT); INSERT INTO t VALUES (3)")
    with funql.connect(url) as table:
        assert funql.run("card(all)", table).values == (1,)
        database_name = url.rpartition("/")[2]
        terminated = execute_in_postgres(
            f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{database_name}'"
        )
        assert (True,) in terminated
        assert funql.run("sum(x(all))", table).values == (3,)


def wait_for_server(url):
    for _ in range(100):
        try:
            return psycopg.connect(url).close()
        except psycopg.OperationalError:
            time.sleep(0.1)
    pytest.fail(f"no server accepts {url}")


def test_a_connection_works_through_pgbouncer():
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin") or report_missing("no pgbouncer")
    settings = conninfo_to_dict(create_database("CREATE TABLE t (x INT); INSERT INTO t VALUES (3), (4)"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)  # PgBouncer refuses to run as root
        (configuration := Path(directory, "pgbouncer.ini")).write_text(
            f"[databases]\npooled = {' '.join(f'{key}={value}' for key, value in settings.items())}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\n"
        )
        with subprocess.Popen([program, "--quiet", configuration], user=None if os.geteuid() else "nobody") as pooler:
            try:
                wait_for_server(url := f"postgresql://{settings['user']}@127.0.0.1:{port}/pooled")
                with funql.connect(url) as table:
                    assert [funql.run("sum(x(all))", table).values for _ in range(8)] == [(7,)] * 8
            finally:
                pooler.terminate()


def test_a_value_that_arrives_on_an_open_connection_is_found():
    with funql.connect(url := create_database("CREATE TABLE t (status TEXT); INSERT INTO t VALUES ('paid')")) as table:
        assert funql.run("card(status(refunded, all))", table).values == (0,)
        execute_in_postgres("INSERT INTO t VALUES ('Refunded')", url)
        assert funql.run("card(status(refunded, all))", table).values == (1,)


@pytest.mark.parametrize(
    ("form", "count"),
    [("day('2024-02', all)", 29), ("gt(day, 2078, all)", 0), ("amount(12.5, all)", 1), ("lt(rate, 0.3, all)", 2)],
)
def test_a_filter_on_a_date_or_a_number_uses_its_index(form, count):
    url = create_database("""
        CREATE TABLE t AS SELECT DATE '2024-01-01' + n AS day, CAST(n / 10.0 AS NUMERIC(8, 1)) AS amount,
            CAST(n / 10.0 AS FLOAT4) AS rate FROM generate_series(1, 20000) AS n;
        INSERT INTO t VALUES ('infinity', 'NaN', '-infinity');
        CREATE INDEX ON t (day); CREATE INDEX ON t (amount); CREATE INDEX ON t (rate); ANALYZE t""")
    with funql.connect(url) as table, psycopg.connect(url) as connection:
        assert funql.run(f"card({form})", table).values == (count,)
        assert "Index Cond" in str(connection.execute(f"EXPLAIN {funql.to_sql(f'card({form})', table)}").fetchall())


_INDEXES = [("", "ref"), ("LOCALE_PROVIDER icu ICU_LOCALE 'en'", "ref text_pattern_ops")]


@pytest.mark.parametrize(("options", "index"), _INDEXES)
def test_an_index_finds_every_spelling_that_memory_does(options, index):
    random = Random(0)
    texts = ["".join(random.choices("aAáÁbBeéſßs1１-'~ \t\xa0", k=random.randint(1, 4))) for _ in range(4000)]
    url = create_database(f"CREATE TABLE t (n INT, ref VARCHAR(9)); CREATE INDEX ON t ({index})", options)
    with psycopg.connect(url) as connection:
        connection.cursor().executemany("INSERT INTO t VALUES (%s, %s)", enumerate(texts))
    with funql.connect(url) as table:
        for literal in {fold_text(text) for text in texts[:150]} - PLACEHOLDER_SPELLINGS:
            expected = {text for text in texts if fold_text(text) == literal}
            assert set(table.columns[1].find_spellings(literal)) == expected
        assert funql.run("card(ref('AB', all))", table).values == (sum(fold_text(text) == "ab" for text in texts),)
        assert funql.run("card(ref('zz', all))", table).values == (0,)


@pytest.mark.parametrize(("options", "index"), _INDEXES)
def test_a_look_up_by_an_indexed_code_scans_no_column(options, index, monkeypatch):
    statements = f"""
        CREATE TABLE t AS SELECT 'ORD-' || n AS ref, CASE n WHEN 41234 THEN 'void' ELSE 'paid' END AS status
            FROM generate_series(1, 50000) AS n;
        CREATE INDEX ON t ({index}); ANALYZE t"""
    with funql.connect(create_database(statements, options)) as table:
        fetch, plans = table.engine.fetch, []
        monkeypatch.setattr(
            table.engine, "fetch", lambda query, *_: plans.append(str(fetch(f"EXPLAIN {query}"))) or fetch(query)
        )
        assert parser_model.ask(table, "what is the status of ord-41234?").texts == ("void",)
    assert sum("Seq Scan" in plan for plan in plans) == 1  # the sample


def test_an_index_in_a_linguistic_order_is_not_searched_by_code_point():
    statements = "CREATE TABLE t (ref TEXT); INSERT INTO t VALUES ('ab'), ('AB'), ('Áb'); CREATE INDEX ON t (ref)"
    with funql.connect(create_database(statements, _INDEXES[1][0])) as table:
        assert funql.run("card(ref('ab', all))", table).values == (3,)
