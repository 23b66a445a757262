"""A program to one query in an engine's dialect, and the query's rows to output columns."""

import datetime
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import repeat
from typing import Any

import numpy as np
import sqlglot
from sqlglot import exp

from funql.columns import Kind
from funql.columns.cells import format_cell
from funql.columns.decimals import FLOAT_DIGITS, check_overflow
from funql.engines.engine import Row
from funql.engines.remote_base import RemoteBase
from funql.engines.remote_table import RemoteTable
from funql.engines.shipped_base import ShippedBase
from funql.errors import ExecutionError
from funql.execution.outputs import OutputColumn
from funql.execution.programs import Program, RowsType
from funql.execution.relation_types import list_output_fields
from funql.execution.relations import Values
from funql.execution.traversal import measure_depth
from funql.sql.plan import BaseRelation, OrderKey, Plan, RowSet, Select, ShippedColumn, ValueList, format_order_keys
from funql.sql.terms import CELL, LABEL, Term, cast_number, quote_text, quote_value
from funql.table import Table

MAX_SQL_DEPTH = 30
_QUOTED_OR_NAME = re.compile(r"""'(?:[^']|'')*+'|"(?:[^"]|"")*+"|(?:FROM|JOIN) (\w+)""")
_SQL_TYPES = {"b": "BOOLEAN", "i": "BIGINT", "u": "BIGINT", "f": "DOUBLE"}


def _create_base(plan: Plan, table: Table) -> BaseRelation:
    return RemoteBase(plan, table) if isinstance(table, RemoteTable) else ShippedBase(plan, table)


def _translate(sql: str, dialect: str, *, is_pretty: bool) -> str:
    if dialect == "duckdb" and not is_pretty:
        return sql
    query = sqlglot.parse_one(sql, read="duckdb")
    for where in query.find_all(exp.Where):  # Spark reads `t WHERE (x)` as a table alias with a column list
        where.set("this", where.this.unnest())
    return query.sql(dialect, pretty=is_pretty, copy=False)


def _format_literal(value: Any, dialect: str) -> str:
    if isinstance(value, datetime.date):
        return f"TIMESTAMP{'_NTZ' * (dialect == 'spark')} '{value}'"
    if isinstance(value, str) and dialect != "duckdb":
        is_plain = "\0" not in value and "${" not in value
        return (
            exp.Literal.string(value).sql(dialect)
            if is_plain
            else sqlglot.transpile(quote_text(value), "duckdb", dialect)[0]
        )
    return quote_value(value)


def _render_values(columns: Mapping[str, ShippedColumn], dialect: str, *, is_pretty: bool) -> str:
    """Return a query whose rows are `columns`."""
    cells, selected = [], []
    for index, (alias, column) in enumerate(columns.items()):
        is_null = np.zeros(len(column.values), np.bool_) if column.is_null is None else column.is_null
        cells.append(
            [
                "NULL" if null else _format_literal(item, dialect)
                for item, null in zip(column.values.tolist(), is_null.tolist(), strict=True)
            ]
        )
        sql_type = _SQL_TYPES.get(column.values.dtype.kind) or "TEXT" * all(cell == "NULL" for cell in cells[-1])
        typed = (
            cast_number(f"c{index}", column.precision)
            if column.precision
            else f"CAST(c{index} AS {sql_type})"
            if sql_type
            else f"c{index}"
        )
        selected.append(
            f"{sqlglot.transpile(typed, 'duckdb', dialect)[0]} AS {exp.to_identifier(alias, quoted=True).sql(dialect)}"
        )
    rows = ", ".join(f"({', '.join(row)})" for row in zip(*cells, strict=True))
    names, nulls = ", ".join(f"c{index}" for index in range(len(cells))), ", ".join(["NULL"] * len(cells))
    values = f"(VALUES {rows or f'({nulls})'}) AS cells({names})"
    return f"SELECT {', '.join(selected)}{'\n' if is_pretty else ' '}FROM {values}{' WHERE FALSE' * (not rows)}"


@dataclass(frozen=True)
class Query:
    plan: Plan
    body: str
    """In DuckDB's dialect, without its common table expressions."""
    terms: Sequence[Term]
    """One for each output column."""

    def _iter_definitions(self, sql: str, visited: set[str]) -> Iterator[tuple[str, str]]:
        """Yield each relation that `sql` reads with its query, which is empty for a table, dependencies first."""
        for name in filter(None, _QUOTED_OR_NAME.findall(sql)):
            if name not in visited:
                visited.add(name)
                definition = self.plan.selects[name].render() if name in self.plan.selects else ""
                yield from self._iter_definitions(definition, visited)
                yield name, definition

    def render(self, dialect: str, *, inline_tables: bool, is_pretty: bool = False) -> str:
        """Without `inline_tables`, the tables of `plan.shipped` are left for the caller to register."""
        remote_bases = {base.name: base for base in self.plan.bases.values() if isinstance(base, RemoteBase)}
        parts = []
        for name, definition in list(self._iter_definitions(self.body, set())):
            # A table must be scanned anew for each use, and a scalar computed once.
            is_materialized = bool(definition) and self.plan.selects[name].is_materialized
            hint = (
                ""
                if dialect == "spark"
                else "MATERIALIZED "
                if is_materialized
                else "NOT MATERIALIZED " * (name in remote_bases)
            )
            if name in remote_bases:
                definition = remote_bases[name].render()
            elif definition:
                definition = _translate(definition, dialect, is_pretty=is_pretty)
            elif inline_tables and name in self.plan.shipped:
                definition = _render_values(self.plan.shipped[name], dialect, is_pretty=is_pretty)
            if definition:
                parts.append(f"{name} AS {hint}(\n{definition}\n)")
        return f"WITH {', '.join(parts)}\n" * bool(parts) + _translate(self.body, dialect, is_pretty=is_pretty)

    def read_rows(self, rows: list[Row]) -> list[OutputColumn]:
        """With checks, each row starts with the first that failed, or NULL, and with whether it is a result."""
        if self.plan.checks:
            if rows[0][0] is not None:
                check = self.plan.checks[int(rows[0][0].partition(":")[0]) - 1]
                raise ExecutionError(check.message, span=check.span)
            rows = [row[2:] for row in rows if row[1]]
        columns: Iterator[list[Any]] = map(list, zip(*rows, strict=True)) if rows else repeat([])
        return [_read_column(term, columns) for term in self.terms]


def _read_column(term: Term, columns: Iterator[list[Any]]) -> OutputColumn:
    items = next(columns)
    if term.kind is Kind.TEXT:
        texts = [str(format_cell(item)) for item in items]
        if term.has_cells and term.find_blanks:
            for index in term.find_blanks(list(map(str.strip, texts))).nonzero()[0].tolist():
                texts[index] = ""
        return OutputColumn(Values(Kind.TEXT, np.array([text.strip() for text in texts], dtype=object)), texts)
    values = Values(term.kind, check_overflow(np.array(items, dtype=np.float64)))
    exact = [Decimal("nan" if item is None else item) for item in items if not isinstance(item, float)]
    if len(exact) == len(items) and any(
        len(item.normalize().as_tuple().digits) > FLOAT_DIGITS or item.adjusted() >= FLOAT_DIGITS for item in exact
    ):
        values.exact = np.array(exact, dtype=object)
    return OutputColumn(values, [str(format_cell(cell)) for cell in next(columns)] if term.has_cells else None)


def _list_expressions(term: Term) -> list[str]:
    if term.kind is Kind.TEXT:
        return [term.get_facet(CELL if term.has_cells else LABEL)]
    return [term.value, *([term.get_facet(CELL)] if term.has_cells else [])]


def compile_program(program: Program, *, row_limit: int | None = None, is_ordered: bool = True) -> Query:
    if measure_depth(program) > MAX_SQL_DEPTH:
        raise ExecutionError(f"the form nests deeper than the limit of {MAX_SQL_DEPTH} for SQL")
    plan = Plan(_create_base)
    compiled: RowSet | ValueList = program.compile(plan)
    if isinstance(compiled, ValueList):
        rows, terms = compiled.rows, [compiled.term]
    else:
        assert isinstance(program.type, RowsType)
        rows, terms = (
            compiled,
            list(
                compiled.outputs
                if program.type.outputs
                else (field.compile(compiled) for field in list_output_fields(program.type))
            ),
        )
    result = Select(plan, "result", rows)
    columns = [result.export(sql) for term in terms for sql in _list_expressions(term)]
    keys = rows.get_order_keys() if rows and is_ordered else []
    order = format_order_keys(OrderKey(result.export(key.sql, "position"), key.is_descending) for key in keys)
    source = result.name
    if plan.checks:
        checks = Select(plan, "checks", None)
        branches = (
            f"WHEN {check.condition} THEN {quote_text(f'{number}: {check.message}')}"
            for number, check in enumerate(plan.checks, 1)
        )
        problem = checks.export(f"CASE {' '.join(branches)} END", "#problem")
        columns, source = (
            [problem, result.export("TRUE", "#is_result"), *columns],
            f"{checks.name} LEFT JOIN {source} ON {problem} IS NULL",
        )
    suffix = f" ORDER BY {order}" * bool(order) + f" LIMIT {row_limit}" * bool(row_limit)
    body = f"SELECT {', '.join(columns)} FROM {source}{suffix}"
    return Query(plan, body, terms)
