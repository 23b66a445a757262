"""A translated SQL query gives SQLite's rows."""

import sqlite3
from contextlib import closing

import pytest
from test_database import write_source

import funql


@pytest.fixture(scope="module")
def database_path(tmp_path_factory):
    return write_source("sqlite", tmp_path_factory.mktemp("shop"))


JOIN = "FROM customers c JOIN orders o ON c.customer_id = o.customer_id"


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM products WHERE price BETWEEN 7 AND 20",
        'SELECT count(*) FROM customers WHERE country = "DE" OR name LIKE "Am%"',
        "SELECT DISTINCT country FROM customers WHERE name NOT LIKE '%cafe'",
        "SELECT max(price) - min(price) FROM products",
        "SELECT product, max(price) FROM products",
        "SELECT category, avg(price), count(DISTINCT tags) FROM products GROUP BY category ORDER BY avg(price)",
        "SELECT product FROM products WHERE price > (SELECT avg(price) FROM products)",
        "SELECT product FROM products ORDER BY category, price DESC LIMIT 3",
        "SELECT order_id FROM orders WHERE shipped IS NULL",
        "SELECT count(*) FROM (SELECT category FROM products GROUP BY category)",
        f"SELECT c.name, o.freight {JOIN} ORDER BY o.freight DESC LIMIT 2",
        f"SELECT c.name {JOIN} GROUP BY c.customer_id HAVING count(*) > 1",
        "SELECT sum(o.freight) FROM orders o JOIN order_lines l ON l.order_id = o.order_id",
        "SELECT name FROM customers WHERE customer_id NOT IN (SELECT customer_id FROM orders)",
        f"SELECT name FROM customers EXCEPT SELECT c.name {JOIN}",
        f"SELECT c.name {JOIN} WHERE freight > 20 INTERSECT SELECT c.name {JOIN} WHERE freight < 10",
        f"SELECT name FROM customers WHERE country = 'FR' UNION SELECT c.name {JOIN} WHERE freight > 20",
    ],
)
def test_a_form_gives_the_rows_of_its_query(database_path, sql):
    with closing(sqlite3.connect(database_path)) as connection:
        expected = connection.execute(sql).fetchall()
    rows = funql.run(funql.from_sql(sql, database_path), database_path).typed_rows
    order_rows = list if "ORDER BY" in sql else sorted
    assert order_rows(rows) == order_rows(expected) != []


def test_a_join_becomes_a_key_that_is_followed(database_path):
    sql = f"SELECT c.country, sum(o.freight) {JOIN} GROUP BY c.country"
    assert funql.from_sql(sql, database_path) == "by(freight.sum, group(customer.country, orders))"


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT (", "invalid SQL"),
        ("DROP TABLE orders", "unsupported query"),
        ("SELECT x FROM nothing", "unknown table"),
        ("SELECT nothing FROM orders", "unknown column"),
        ("SELECT name, product FROM customers JOIN products", "no key"),
        ("SELECT name FROM customers LEFT JOIN orders USING (customer_id)", "unsupported source"),
        ("SELECT name FROM customers UNION SELECT product FROM products", "union of different columns"),
    ],
)
def test_a_query_with_no_form_is_refused_with_the_cause(database_path, sql, cause):
    with pytest.raises(funql.TranslationError, match=cause):
        funql.from_sql(sql, database_path)
