"""Groups, keys and windows on 2 million rows, against DuckDB. Each side gives its result as Python values."""

import math
import statistics

import duckdb
from measurement import generate_orders, measure_seconds

import funql

ROW_COUNT, CUSTOMER_COUNT, REPEAT_COUNT = 2_000_000, 50_000, 7
JOIN = "orders o JOIN customers c USING (customer_id)"
MONTH = "date_trunc('month', day)"
CASES = {
    "by(amount.sum, group(city, status, orders))": "SELECT city, status, SUM(amount) FROM orders GROUP BY ALL",
    "select(city, amount.avg, qty.max, count, group(city, orders))": (
        "SELECT city, AVG(amount), MAX(qty), COUNT(*) FROM orders GROUP BY ALL"
    ),
    "by(sum(qty * amount), group(city, day.year, orders))": (
        "SELECT city, year(day), SUM(qty * amount) FROM orders GROUP BY ALL"
    ),
    "by(avg(status = paid), group(city, orders))": "SELECT city, AVG((status = 'paid')::INT) FROM orders GROUP BY ALL",
    "by(customer_id.distinct, group(city, orders))": "SELECT city, COUNT(DISTINCT customer_id) FROM orders GROUP BY 1",
    "by(amount.median, group(city, orders))": "SELECT city, MEDIAN(amount) FROM orders GROUP BY ALL",
    "by(amount.sum, top(amount.sum, 10, group(customer_id, orders)))": (
        "SELECT customer_id, SUM(amount) FROM orders GROUP BY ALL ORDER BY 2 DESC LIMIT 10"
    ),
    "by(amount.sum, group(customer.segment, orders))": f"SELECT segment, SUM(amount) FROM {JOIN} GROUP BY ALL",
    "sum(amount(customer.segment(s3, orders)))": f"SELECT SUM(amount) FROM {JOIN} WHERE segment = 's3'",
    "card(eq(orders.count, 0, customers))": "SELECT COUNT(*) FROM customers ANTI JOIN orders USING (customer_id)",
    "name(max(orders.amount.sum, customers))": (
        f"SELECT ANY_VALUE(name) FROM {JOIN} GROUP BY customer_id ORDER BY SUM(amount) DESC LIMIT 1"
    ),
    "card(is_in(customer_id, customer_id(gt(amount, 990, orders)), customers))": (
        "SELECT COUNT(*) FROM customers WHERE customer_id IN (SELECT customer_id FROM orders WHERE amount > 990)"
    ),
    "select(city, ref, max(amount, partition(city, orders)))": (
        "SELECT city, ref FROM orders QUALIFY RANK() OVER (PARTITION BY city ORDER BY amount DESC) = 1"
    ),
    "card(top(amount, 3, partition(customer_id, orders)))": (
        "SELECT COUNT(*) FROM (FROM orders QUALIFY RANK() OVER (PARTITION BY customer_id ORDER BY amount DESC) <= 3)"
    ),
    "proj(running(amount.sum), group(day.year_month, orders))": (
        f"SELECT SUM(SUM(amount)) OVER (ORDER BY {MONTH}) FROM orders GROUP BY {MONTH}"
    ),
    "by(share(amount.sum), group(city, orders))": (
        "SELECT city, 100 * SUM(amount) / SUM(SUM(amount)) OVER () FROM orders GROUP BY city"
    ),
    "max(proj(running(amount), partition(customer_id, orders)))": (
        "SELECT MAX(x) FROM (SELECT SUM(amount) OVER (PARTITION BY customer_id ORDER BY n) AS x FROM orders)"
    ),
    "max(proj(change(amount), orders))": (
        "SELECT MAX(x) FROM (SELECT amount - LAG(amount) OVER (ORDER BY n) AS x FROM orders)"
    ),
    "max(proj(moving(amount, 7), orders))": (
        "SELECT MAX(x) FROM (SELECT AVG(amount) OVER (ORDER BY n ROWS 6 PRECEDING) AS x FROM orders QUALIFY n > 5)"
    ),
}


def is_same_result(rows, expected_rows):
    pairs = zip(sorted(rows), sorted(expected_rows), strict=True)
    cell_pairs = (cells for pair in pairs for cells in zip(*pair, strict=True))
    return all(a == b if isinstance(a, str) else math.isclose(a, b) for a, b in cell_pairs)


def compare_relations(_, __):
    order_frame = (
        generate_orders(ROW_COUNT).project(f"*, (hash(ref) % {CUSTOMER_COUNT - 100})::INT AS customer_id").df()
    )
    customers = "SELECT range::INT AS customer_id, 'c' || range AS name, 's' || range % 8 AS segment"
    frames = {"orders": order_frame, "customers": duckdb.sql(f"{customers} FROM range({CUSTOMER_COUNT})").df()}
    database, connection, ratios = funql.Database.load(frames), duckdb.connect(), []
    for name, frame in frames.items():
        connection.from_df(frame.assign(n=range(len(frame)))).create(name)
    print(f"{f'{ROW_COUNT:,} rows, ms':<76}{'funql':>9}{'DuckDB':>9}{'ratio':>7}")
    for form, sql in CASES.items():
        assert is_same_result(funql.run(form, database).typed_rows, connection.execute(sql).fetchall()), form
        funql_seconds = measure_seconds(lambda: funql.run(form, database).typed_rows, REPEAT_COUNT)  # noqa: B023
        baseline_seconds = measure_seconds(lambda: connection.execute(sql).fetchall(), REPEAT_COUNT)  # noqa: B023
        ratios.append(baseline_seconds / funql_seconds)
        print(f"{form:<76}{1000 * funql_seconds:>9.1f}{1000 * baseline_seconds:>9.1f}{ratios[-1]:>7.2f}", flush=True)
    print(f"times as fast: geometric mean {statistics.geometric_mean(ratios):.2f}, lowest {min(ratios):.2f}")
