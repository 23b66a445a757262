"""Translates the queries of Spider's train split to forms, and counts those that give SQLite's rows.

Columns must be in the same order, and so must rows, except among rows that tie under ORDER BY. Where LIMIT cuts a tie,
a form may give every tied row, or any of them.
"""

import argparse
import json
import math
import sqlite3
import sys
from collections import Counter, defaultdict
from functools import cache
from itertools import groupby
from pathlib import Path

import sqlglot
from sqlglot import exp

import funql

MINIMUM_PASS_RATE = 0.92


@cache
def open_database(path):
    connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
    connection.text_factory = lambda content: content.decode(errors="replace")
    return funql.Database.load(path), connection


def normalize_cell(cell):
    """Return a number to ten digits, or text without outer spaces or a midnight time."""
    text = "" if cell is None else str(cell).strip().removesuffix(" 00:00:00")
    try:
        return f"{float(text) + 0:.10g}" if math.isfinite(float(text)) else text
    except ValueError:
        return text


def normalize_rows(rows):
    return [tuple(map(normalize_cell, row)) for row in rows]


def fetch_tie_groups(connection, sql):
    """Return SQLite's rows before any LIMIT, as lists of rows that tie under ORDER BY; and the LIMIT."""
    query = sqlglot.parse_one(sql, read="sqlite")
    order, limit = query.args.get("order"), query.args.get("limit")
    if not (order and isinstance(query, exp.Select)) or query.args.get("distinct"):
        rows = normalize_rows(connection.execute(sql))
        return [[row] for row in rows] if order else [rows], None
    keys = [key.this.copy() for key in order.expressions]
    query.set("limit", None)
    rows = connection.execute(query.select(*keys).sql("sqlite"))
    groups = groupby(rows, key=lambda row: row[-len(keys) :])
    return [normalize_rows(row[: -len(keys)] for row in group) for _, group in groups], limit and int(
        limit.expression.name
    )


def matches_tie_groups(rows, tie_groups, limit):
    start = 0
    for group in tie_groups:
        if limit is not None and start >= limit:
            break
        actual_rows = rows[start : start + len(group)]
        is_truncated = limit is not None and start + len(actual_rows) >= limit
        if not (Counter(actual_rows) <= Counter(group) if is_truncated else Counter(actual_rows) == Counter(group)):
            return False
        start += len(actual_rows)
    return start == len(rows)


def explain_mismatch(rows, expected_rows, sql, connection, database):
    """Return the first of the known differences between SQLite and FunQL that the query meets."""
    query = sqlglot.parse_one(sql, read="sqlite")
    tables = [database.find_table(table.name) for table in query.find_all(exp.Table)]

    def list_columns(*clause_types):
        nodes = (node for clause in query.find_all(*clause_types) for node in clause.find_all(exp.Column))
        return [(table, column) for node in nodes for table in tables if (column := table.find_column(node.name))]

    def is_stored_as_text(table, column):
        types = connection.execute(f'SELECT typeof("{column.header}") FROM "{database.titles[table]}"')
        return column.kind.value != "text" and ("text",) in types

    compared = list_columns(exp.Ordered, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.Max, exp.Min, exp.Avg)
    literals = [
        node.name for node in query.find_all(exp.Literal, exp.Identifier) if node.is_string or node.args.get("quoted")
    ]
    texts = {text for _, column in list_columns(exp.EQ, exp.NEQ) for text in column.texts}
    folded = {text.strip().lower() for text in texts}
    causes = {
        "text matches whatever its case and spaces": any(
            literal not in texts and literal.strip().lower() in folded for literal in literals
        ),
        "SQLite has numbers or dates as text": any(is_stored_as_text(*pair) for pair in compared),
        "a blank is no group, sorts last, and is not counted": any(
            column.is_blank.any() for _, column in list_columns(exp.Group, exp.Ordered, exp.AggFunc, exp.In, exp.NEQ)
        ),
        "a join repeats rows": set(rows) == set(expected_rows) and Counter(rows) != Counter(expected_rows),
        "text sorts whatever its case": Counter(rows) == Counter(expected_rows),
    }
    return next(
        (cause for cause, applies in causes.items() if applies),
        "other rows",
    )


def translate_query(sql, path):
    """Return the form if there is one, and the cause if it does not give SQLite's rows."""
    database, connection = open_database(path)
    try:
        tie_groups, limit = fetch_tie_groups(connection, sql)
    except sqlite3.Error:
        return None, "SQLite refuses the query"
    try:
        form = funql.from_sql(sql, database)
        rows = normalize_rows(funql.run(form, database).rows)
    except funql.TranslationError as error:
        return None, error.cause
    except funql.BindingError:
        return None, "a type error, such as the average or the order of text"
    except funql.FunqlError as error:
        return None, "a key with duplicates" if "not unique" in error.message else "an ambiguous table or a run error"
    expected_rows = normalize_rows(connection.execute(sql))
    if matches_tie_groups(rows, tie_groups, limit) or (not rows and expected_rows == [("",)]):  # NULL is no answer
        return form, ""
    return form, explain_mismatch(rows, expected_rows, sql, connection, database)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the Spider directory")
    parser.add_argument("--examples", type=int, default=0, metavar="N", help="show N queries for each cause")
    arguments = parser.parse_args()
    records = map(json.loads, (arguments.data / "train.jsonl").read_text(encoding="utf-8").splitlines())
    counts = Counter((record["sql"], record["database"]) for record in records)
    causes, examples = Counter(), defaultdict(list)
    for (sql, name), count in counts.items():
        form, cause = translate_query(sql, arguments.data / "databases" / name)
        causes[cause] += count
        examples[cause].append(f"{name}: {sql}\n      {form}")
    pass_count = causes.pop("")
    print(f"{pass_count:,} of {counts.total():,} give SQLite's rows ({pass_count / counts.total():.1%})")
    for cause, count in causes.most_common():
        print(f"{count:6}  {cause}", *examples[cause][: arguments.examples], sep="\n    ")
    return pass_count / counts.total() < MINIMUM_PASS_RATE


if __name__ == "__main__":
    sys.exit(main())
