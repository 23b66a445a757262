"""Seeded random related tables, with blanks, ties, dangling keys and sometimes no rows."""

import datetime
from fractions import Fraction

import pyarrow as pa

NUMBERS = ["0", "1", "2", "2", "3", "-4", "0.1", "0.2", "0.3", "2.5", "100.1"]
WORDS = ["red", "Red", "blue", "dark blue", "o'hara", 'x"; drop table t; --', "green"]
DATES = ["2023-12-31", "2024-01-01", "2024-01-07", "2024-02-29", "2024-07-15"]
TAGS = ["new", "new, sale", "sale, gift, new"]
GLOSSARY = {"keys": {"orders.customer_id": "customers.customer_id"}}

_POOLS = {
    "orders": {
        "a": NUMBERS,
        "b": NUMBERS,
        "colour": WORDS,
        "shade": WORDS,
        "day": DATES,
        "tags": TAGS,
        "m_2023": NUMBERS,
        "m_2024": NUMBERS,
        "customer_id": list("11223459"),
    },
    "customers": {"region": WORDS, "credit": NUMBERS},
}


def _build_array(pool, cells):
    if pool in (WORDS, TAGS):
        return pa.array(cells, pa.string())
    return pa.array(cells, pa.string()).cast(
        pa.date32() if pool is DATES else pa.float64() if pool is NUMBERS else pa.int64()
    )


def generate_tables(random, *, has_duplicate_key=False):
    """Return an Arrow table for each name. Its column `n` numbers its rows."""
    tables = {}
    for name, pools in _POOLS.items():
        row_count = (
            0 if random.random() < 0.06 and not has_duplicate_key else random.randint(2, 9 if name == "orders" else 5)
        )
        columns = {"n": pa.array(range(row_count), pa.int64())}
        for header, pool in pools.items():
            columns[header] = _build_array(
                pool, [None if random.random() < 0.15 else random.choice(pool) for _ in range(row_count)]
            )
        if name == "customers":
            ids = random.sample(range(1, 7), row_count)
            columns["customer_id"] = pa.array([ids[0], *ids[:-1]] if has_duplicate_key else ids, pa.int64())
        tables[name] = pa.table(columns)
    return tables


def normalize_value(value):
    """Return a cell or a result's value as the oracle holds it."""
    if isinstance(value, str):
        return value.lower()
    return value if value is None or isinstance(value, bool | datetime.date) else Fraction(str(value))


def list_records(table):
    return [{header: normalize_value(value) for header, value in record.items()} for record in table.to_pylist()]
