"""Engine-backed tables: 30 million Parquet rows in DuckDB, and 10 million indexed rows in PostgreSQL."""

import os
import sys
import uuid

import psycopg
from measurement import FUNQL, measure_seconds, report_process, write_orders

import funql
import parser_model

_PARQUET_ROWS, _POSTGRES_ROWS, _MEMORY_LIMIT = 30_000_000, 10_000_000, 2 * 10**9
_DUCKDB_BASELINE = """import sys, duckdb
query = "SELECT AVG(amount) FROM read_parquet(?) WHERE status = 'paid' AND city = 'Lisbon'"
print(duckdb.execute(query, sys.argv[1:]).fetchone())"""
_POSTGRES_TABLE = """
CREATE UNLOGGED TABLE {0} AS SELECT n AS id, 'R' || (1000000 + n) AS ref, DATE '2019-01-01' + n / 5000 AS day,
    (ARRAY['paid', 'open', 'void'])[1 + n % 3] AS status, CAST(n % 99900 / 100.0 AS NUMERIC(8, 2)) AS amount
FROM generate_series(1, {1}) AS n;
CREATE INDEX ON {0} (id); CREATE INDEX ON {0} (ref); CREATE INDEX ON {0} (day); ANALYZE {0}"""
_POSTGRES_CASES = [
    ("what is the amount of id 1234567?", "amount(id(1234567, all))", "amount FROM {} WHERE id = 1234567"),
    (
        "total amount on 2021-03-05",
        "sum(amount(day('2021-03-05', all)))",
        "SUM(amount) FROM {} WHERE day = '2021-03-05'",
    ),
    ("what is the amount of R1000017?", "amount(ref(r1000017, all))", "amount FROM {} WHERE ref = 'R1000017'"),
]


def compare_parquet(_, directory):
    """No process may allocate more than 2 GB."""
    path, limit_prefix = write_orders(directory, _PARQUET_ROWS, "parquet"), ["prlimit", f"--data={_MEMORY_LIMIT}"]
    baseline_seconds = report_process(
        "DuckDB, given the SQL", [*limit_prefix, sys.executable, "-c", _DUCKDB_BASELINE, path], 3
    )
    form = "avg(amount(status(paid, city(lisbon, all))))"
    for command, text in (("run", form), ("ask", "average amount of paid orders in Lisbon")):
        report_process(f"funql {command}", [*limit_prefix, *FUNQL, command, path, text], 3, baseline_seconds)


def _compare_query(url, name, connection, question, form, query):
    """Each call opens its own connection, so that it has nothing cached."""

    def call_once(function):
        with funql.connect(url, table=name) as table:
            return function(table).texts

    seconds = (
        measure_seconds(lambda: connection.execute(f"SELECT {query.format(name)}").fetchall()),
        measure_seconds(lambda: call_once(lambda table: funql.run(form, table))),
        measure_seconds(lambda: call_once(lambda table: parser_model.ask(table, question))),
    )
    print(f"{question:<40}" + "".join(f"{1000 * item:>9.0f}" for item in seconds), flush=True)


def compare_postgres(*_):
    if not (url := os.environ.get("FUNQL_TEST_POSTGRES")):
        print("skipped: FUNQL_TEST_POSTGRES does not name a database to write a table in")
        return
    name = f"benchmark_{uuid.uuid4().hex}"
    parser_model.ask(funql.Table.from_rows(["a"], [["1"]]), "total a")  # loads the model
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(_POSTGRES_TABLE.format(name, _POSTGRES_ROWS))
        try:
            print(f"{'ms':<40}{'query':>9}{'run':>9}{'ask':>9}")
            funql.run(_POSTGRES_CASES[0][1], funql.connect(url, table=name))  # imports the SQL compiler
            for case in _POSTGRES_CASES:
                _compare_query(url, name, connection, *case)
        finally:
            connection.execute(f"DROP TABLE {name}")
