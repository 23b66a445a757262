"""`funql.run`, parsing included, against DuckDB, SQLite, pandas and Polars. Each gives its result as Python values."""

import math
import sqlite3
import statistics

import duckdb
import polars
from measurement import generate_orders, measure_seconds

import funql

CASES = [
    ("card(city(oslo, all))", "SELECT COUNT(*) FROM t WHERE city = 'Oslo'", lambda t: (t.city == "Oslo").sum()),
    (
        "card(ne(status, paid, all))",
        "SELECT COUNT(*) FROM t WHERE status <> 'paid'",
        lambda t: (t.status != "paid").sum(),
    ),
    ("card(gt(amount, 500, all))", "SELECT COUNT(*) FROM t WHERE amount > 500", lambda t: (t.amount > 500).sum()),
    (
        "card(either(city(oslo, all), lt(qty, 3, all)))",
        "SELECT COUNT(*) FROM t WHERE city = 'Oslo' OR qty < 3",
        lambda t: ((t.city == "Oslo") | (t.qty < 3)).sum(),
    ),
    (
        "card(has(city, lagos, all))",
        "SELECT COUNT(*) FROM t WHERE city LIKE '%Lagos%'",
        lambda t: t.city.str.contains("Lagos").sum(),
    ),
    ("card(filled(amount, all))", "SELECT COUNT(*) FROM t WHERE amount IS NOT NULL", lambda t: t.amount.count()),
    (
        "city(ref('R1000017', all))",
        "SELECT city FROM t WHERE ref = 'R1000017'",
        lambda t: list(t.city[t.ref == "R1000017"]),
    ),
    ("sum(amount(all))", "SELECT SUM(amount) FROM t", lambda t: t.amount.sum()),
    (
        "avg(amount(status(paid, all)))",
        "SELECT AVG(amount) FROM t WHERE status = 'paid'",
        lambda t: t.amount[t.status == "paid"].mean(),
    ),
    ("median(amount(all))", "SELECT MEDIAN(amount) FROM t", lambda t: t.amount.median()),
    ("sum(proj(qty * amount, all))", "SELECT SUM(qty * amount) FROM t", lambda t: (t.qty * t.amount).sum()),
    ("card(distinct(qty(all)))", "SELECT COUNT(DISTINCT qty) FROM t", lambda t: t.qty.nunique()),
    (
        "ref(max(amount, all))",
        "SELECT ref FROM t WHERE amount = (SELECT MAX(amount) FROM t)",
        lambda t: list(t.ref[t.amount == t.amount.max()]),
    ),
    (
        "ref(top(amount, 3, all))",
        "SELECT ref FROM t WHERE amount >= (SELECT amount FROM t ORDER BY amount DESC LIMIT 1 OFFSET 2)",
        lambda t: list(t.nlargest(3, "amount", keep="all").ref),
    ),
    (
        "ref(last(city(oslo, all)))",
        "SELECT ref FROM t WHERE city = 'Oslo' ORDER BY n DESC LIMIT 1",
        lambda t: t.ref[t.city == "Oslo"].iloc[-1],
    ),
    (
        "city(next(ref('R1000017', all)))",
        "SELECT city FROM t WHERE n = (SELECT n + 1 FROM t WHERE ref = 'R1000017')",
        lambda t: list(t.city[(t.ref == "R1000017").shift(fill_value=False)]),
    ),
    (
        "proj(count, group(city, all))",
        "SELECT COUNT(*) FROM t GROUP BY city",
        lambda t: list(t.city.value_counts()),
    ),
    (
        "city(max(amount.sum, group(city, all)))",
        "SELECT city FROM t GROUP BY city ORDER BY SUM(amount) DESC LIMIT 1",
        lambda t: t.groupby("city").amount.sum().idxmax(),
    ),
]


def is_same_result(values, expected_rows):
    pairs = zip(sorted(values), sorted(item for (item,) in expected_rows), strict=True)
    return all(a == b if isinstance(a, str) else math.isclose(a, b) for a, b in pairs)


def create_baselines(frame, is_small):
    """Each baseline maps a case to the function to time, or to False if it does not support the case."""
    duckdb_connection, numbered = duckdb.connect(), frame.assign(n=range(len(frame)))
    duckdb_connection.from_df(numbered).create("t")
    baselines = {"DuckDB": lambda _, sql, __: lambda: duckdb_connection.execute(sql).fetchall()}
    if is_small:
        sqlite = sqlite3.connect(":memory:")
        numbered.to_sql("t", sqlite, index=False)
        baselines["SQLite"] = lambda _, sql, __: "MEDIAN" not in sql and (lambda: sqlite.execute(sql).fetchall())
        baselines["pandas"] = lambda _, __, function: lambda: function(frame)
    else:
        context = polars.SQLContext(t=polars.from_pandas(numbered).rechunk(), eager=True)
        baselines["Polars"] = lambda _, sql, __: "(SELECT" not in sql and (lambda: context.execute(sql).rows())
    return baselines


def compare_operators(_, __):
    for row_count, repeat_count in ((30, 300), (2_000_000, 9)):
        frame = generate_orders(row_count).df()
        table, baselines = funql.Table.load(frame), create_baselines(frame, row_count < 1000)
        ratios = {name: [] for name in baselines}
        print(f"{f'{row_count:,} rows, ms':<48}{'funql':>9}" + "".join(f"{name:>9}" for name in baselines))
        for case in CASES:
            form = case[0]
            assert is_same_result(funql.run(form, table).values, baselines["DuckDB"](*case)()), form
            funql_seconds = measure_seconds(lambda: funql.run(form, table).texts, repeat_count)  # noqa: B023
            baseline_seconds = {
                name: measure_seconds(function, repeat_count) if (function := baseline(*case)) else None
                for name, baseline in baselines.items()
            }
            print(
                f"{form:<48}"
                + "".join(
                    f"{1000 * item:>9.3f}" if item else f"{'':>9}"
                    for item in (funql_seconds, *baseline_seconds.values())
                )
            )
            for name, seconds in baseline_seconds.items():
                ratios[name] += [seconds / funql_seconds] if seconds else []
        means = (f"{statistics.geometric_mean(item):>9.2f}" for item in ratios.values())
        print(f"{'times as fast as each, geometric mean':<57}{''.join(means)}\n", flush=True)
