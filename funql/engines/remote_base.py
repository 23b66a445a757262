"""A remote table as a relation in SQL.

Native numbers and dates are read by SQL. Any other facet is computed in Python from the distinct stored values, and
reaches the query as a list of exact spellings or a lookup table. So no engine parses a cell or folds text.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from funql.columns import Column, Kind, View, get_view, get_view_kind
from funql.columns.dates import MONTH_NAMES, WEEKDAYS
from funql.columns.decimals import Decimals
from funql.engines.engine import Engine, Storage
from funql.engines.remote_column import RemoteColumn
from funql.engines.remote_table import RemoteTable
from funql.engines.shipped_base import build_alias, compute_facet
from funql.sql.plan import Plan, ShippedColumn
from funql.sql.terms import (
    CELL,
    COUNT_PRECISION,
    GROUP_ORDER,
    LABEL,
    SECONDS,
    SORT_KEY,
    VALUE,
    Facet,
    Precision,
    Term,
    quote_name,
    quote_value,
)

_MAX_LISTED_VALUES, _MAX_CASE_BRANCHES, _MAX_CACHED_TESTS = 200, 12, 100
_DATE_PRECISION = Precision(8, 12)
_STORED, _BARE = Facet("stored", CELL.compute), Facet("bare", CELL.compute)


def _translate_date_views(engine: Engine, timestamp: str) -> dict[str, tuple[str, str]]:
    """Return, for each view of a native `timestamp`, its value and its seconds since 1970."""

    def extract(part: str, of: str = timestamp) -> str:
        return f"CAST(FLOOR(EXTRACT({part} FROM {of})) AS INT)"

    def encode_day(of: str) -> str:
        return f"({extract('YEAR', of)} * 10000 + {extract('MONTH', of)} * 100 + {extract('DAY', of)})"

    year, month, hours_minutes = (
        extract("YEAR"),
        extract("MONTH"),
        f"{extract('HOUR')} * 10000 + {extract('MINUTE')} * 100",
    )
    seconds = engine.seconds_template.format(timestamp)
    day, monday = (f"DATE_TRUNC('{unit}', {timestamp})" for unit in ("DAY", "WEEK"))
    fractional_seconds = f"CAST({engine.fractional_seconds_template.format(timestamp)} AS DECIMAL(8, 6))"
    no_seconds = "CAST(NULL AS BIGINT)"
    return {
        "date": (f"({encode_day(timestamp)} + ({hours_minutes} + {fractional_seconds}) * 0.000001)", seconds),
        "year": (year, ""),
        "quarter": (extract("QUARTER"), ""),
        "month": (month, ""),
        "month_name": (month, ""),
        "day": (extract("DAY"), ""),
        "hour": (extract("HOUR"), ""),
        "weekday": (f"(({seconds} - {engine.seconds_template.format(monday)}) / 86400 + 1)", ""),
        "year_quarter": (f"({year} * 10000 + {extract('QUARTER')} * 300 - 199.5)", no_seconds),
        "year_month": (f"({year} * 10000 + {month} * 100)", no_seconds),
        "week": (encode_day(monday), engine.seconds_template.format(monday)),
        "calendar_day": (encode_day(timestamp), engine.seconds_template.format(day)),
        "time": (f"(({hours_minutes} + {extract('SECOND')}) * 0.000001)", no_seconds),
    }


def _merge_precisions(columns: list[ShippedColumn]) -> Precision | None:
    precisions = [column.precision for column in columns if column.precision]
    return (
        Precision.create(*map(max, zip(*precisions, strict=True)))
        if precisions and len(precisions) == len(columns)
        else None
    )


class RemoteBase:
    is_remote = True

    def __init__(self, plan: Plan, table: RemoteTable) -> None:
        self.name = f"t{len(plan.bases) + 1}" if plan.bases else "t"
        self._plan, self._table, self._engine = plan, table, table.engine
        self._expressions: dict[str, str] = {}
        self._facets: dict[tuple[Column, str, Facet], str] = {}

    def render(self) -> str:
        """Return its query, in the engine's dialect."""
        columns = ", ".join(f"{sql} AS {self._engine.quote_name(alias)}" for alias, sql in self._expressions.items())
        return f"SELECT {columns or '1 AS one'} FROM {self._table.native.source}"

    def _export(self, alias: str, sql: str) -> str:
        self._expressions[alias] = sql
        return quote_name(alias)

    def get_row_number(self) -> str | None:
        if self._table.order_column:
            self._table.check_order()
            return self.get_term(self._table.columns_by_name[self._table.order_column], "").get_order()
        return self._table.native.row_number and self._export("#", self._table.native.row_number)

    def get_condition(self, *, totals: bool) -> str:
        return "FALSE" if totals else "TRUE"

    def get_term(self, column: Column, view_name: str) -> Term:
        column = self._table.columns[column.index]
        kind, has_cells = get_view_kind(column, view_name), view_name in ("", "text")
        is_indexed = column.native.bare_sql and view_name in ("", "date", "number")
        get_indexed = (
            partial(self._export, build_alias(column, "", _BARE), column.native.bare_sql) if is_indexed else None
        )
        if column.is_native and column.kind is Kind.NUMBER and view_name in ("", "number"):
            return replace(self._read_number(column), has_cells=has_cells, get_indexed=get_indexed)
        if column.native.storage is Storage.TIMESTAMP and (term := self._read_date(column, view_name)):
            return replace(term, has_cells=has_cells, get_indexed=get_indexed)

        # To blank the placeholders in SQL, Python would first need a scan of the column.
        is_read_as_stored = has_cells and kind is Kind.TEXT and column.native.storage is Storage.TEXT

        def get_facet(facet: Facet) -> str:
            if facet == CELL and is_read_as_stored:
                return self._read_stored(column)
            if (key := (column, view_name, facet)) not in self._facets:
                self._facets[key] = self._derive(column, view_name, facet, get_facet)
            return self._facets[key]

        precision = None if kind is Kind.TEXT else self._compute_lookup(column, view_name, VALUE)[1].precision
        return Term(
            kind, get_facet, precision, has_cells, find_blanks=column.mark_blanks if is_read_as_stored else None
        )

    def _read_stored(self, column: RemoteColumn) -> str:
        return self._export(build_alias(column, "", _STORED), column.native.sql)

    def _read_number(self, column: RemoteColumn) -> Term:
        precision, sql = column.precision, column.native.sql
        if precision and not column.native.precision:
            sql = f"CAST({sql} AS DECIMAL({sum(precision)}, {precision.scale}))"
        alias = build_alias(column, "", VALUE)
        return Term(
            Kind.NUMBER,
            lambda facet: self._read_stored(column) if facet == CELL else self._export(alias, sql),
            precision,
        )

    def _read_date(self, column: RemoteColumn, view_name: str) -> Term | None:
        views = _translate_date_views(self._engine, column.native.sql)
        if (view_name or "date") not in views:
            return None
        kind, (value, seconds) = get_view_kind(column, view_name), views[view_name or "date"]

        def get_facet(facet: Facet) -> str:
            if facet == CELL:
                return self._read_stored(column)
            if facet == SECONDS:
                return self._export(build_alias(column, view_name, SECONDS), seconds)
            number = self._export(
                build_alias(column, view_name, VALUE), f"FLOOR({value})" if kind is Kind.TEXT else value
            )
            if kind is not Kind.TEXT or facet in (SORT_KEY, GROUP_ORDER):
                return number
            names = [name.title() for name in (WEEKDAYS if view_name == "weekday" else MONTH_NAMES)]
            results = facet.compute(View.from_texts(names, np.arange(len(names))))[1:].tolist()
            branches = (f"WHEN {index} THEN {quote_value(item)}" for index, item in enumerate(results, 1))
            return f"CASE {number} {' '.join(branches)} END"

        return Term(kind, get_facet, {Kind.NUMBER: COUNT_PRECISION, Kind.DATE: _DATE_PRECISION}.get(kind))

    def _has_default(self, column: RemoteColumn, view_name: str, facet: Facet) -> bool:
        """Return whether most values of `facet` are the stored text, or its lower case."""
        is_text = view_name == "text" or (not view_name and column.kind is Kind.TEXT)
        return column.native.storage is Storage.TEXT and (facet == CELL or (is_text and facet in (VALUE, LABEL)))

    def _build_prefilter(self, column: RemoteColumn, view_name: str, facet: Facet) -> str:
        """Return a condition on `x` for the values that Python has to see."""
        if self._has_default(column, view_name, facet):
            return column.build_irregular_condition("x")
        if facet.is_test and facet.substring.isascii() and self._has_default(column, view_name, VALUE):
            return column.build_substring_condition("x", facet.substring)
        return (
            column.build_irregular_condition("x")
            if facet.is_test and self._has_default(column, view_name, VALUE)
            else "TRUE"
        )

    def _compute_lookup(self, column: RemoteColumn, view_name: str, facet: Facet) -> tuple[Any, ShippedColumn]:
        """Return stored values and their facets: those that pass a test, differ from the default, or are not blank."""
        if cached := column.lookups.get((view_name, facet)) or column.call_lookups.get((view_name, facet)):
            return cached
        # A database may have gained values since its distinct ones were fetched.
        is_current = self._table.native.is_file or not facet.is_test or column.has_known_text(facet.equal_text)
        keys, parts = [np.zeros(0, dtype=object)], []
        for values, batch in column.iter_batches(
            self._build_prefilter(column, view_name, facet), uses_cache=is_current
        ):
            stored, computed = np.fromiter(values, object, len(values)), compute_facet(batch, view_name, facet)
            assert computed.is_null is not None
            is_needed = computed.values & ~computed.is_null if facet.is_test else ~computed.is_null
            if self._has_default(column, view_name, facet):
                # An engine's LOWER may differ from Python's outside ASCII, so it is trusted only to change nothing.
                defaults = (
                    [text and (text.lower() if text.isascii() or text == text.lower() else None) for text in values]
                    if facet == VALUE
                    else values
                )
                is_needed = computed.is_null | (computed.values != np.array(defaults, dtype=object))
            is_needed &= np.array([value is not None for value in values], dtype=np.bool_)
            keys.append(stored[is_needed])
            parts.append(ShippedColumn(computed.values[is_needed], computed.is_null[is_needed], computed.precision))
        if any(part.values.dtype == object for part in parts) and any(part.values.dtype.kind == "f" for part in parts):
            parts = [
                part._replace(values=Decimals(part.values).to_exact()) if part.values.dtype != object else part
                for part in parts
            ]
        is_null = np.concatenate([part.is_null for part in parts if part.is_null is not None])
        results = ShippedColumn(np.concatenate([part.values for part in parts]), is_null, _merge_precisions(parts))
        lookup = np.concatenate(keys), results
        if not facet.is_test or (self._table.native.is_file and len(column.lookups) < _MAX_CACHED_TESTS):
            column.lookups[view_name, facet] = lookup
        elif len(column.call_lookups) < _MAX_CACHED_TESTS:
            column.call_lookups[view_name, facet] = lookup
        return lookup

    def _derive(self, column: RemoteColumn, view_name: str, facet: Facet, get_facet: Callable[[Facet], str]) -> str:
        if facet == GROUP_ORDER and not (column.is_complete and self._table.native.row_number):
            return get_facet(SORT_KEY)
        if facet == SORT_KEY and not (column.is_complete and get_view(column, view_name).level_order is not None):
            return get_facet(VALUE)
        if facet == VALUE and self._has_default(column, view_name, VALUE) and column.is_case_sensitive:
            return get_facet(LABEL)
        stored = self._read_stored(column)
        equal_text = facet.equal_text if self._has_default(column, view_name, VALUE) else None
        if equal_text and (spellings := column.find_spellings(equal_text)) is not None:
            return f"({stored} IN ({', '.join(map(quote_value, spellings))}))" if spellings else "FALSE"
        keys, results = self._compute_lookup(column, view_name, facet)
        if facet.is_test and 0 < len(keys) <= _MAX_LISTED_VALUES and not column.is_native:
            return f"({stored} IN ({', '.join(map(quote_value, keys.tolist()))}))"
        default = "FALSE" if facet.is_test else "NULL"
        if self._has_default(column, view_name, facet):
            lower = self._engine.lower_template.format(column.native.sql)
            default = self._export(build_alias(column, "", VALUE), lower) if facet == VALUE else stored
            if len(keys) <= _MAX_CASE_BRANCHES:
                pairs = zip(keys.tolist(), results.values.tolist(), results.is_null.tolist(), strict=True)  # type: ignore[union-attr]
                branches = " ".join(
                    f"WHEN {quote_value(key)} THEN {quote_value(None if is_null else item)}"
                    for key, item, is_null in pairs
                )
                return f"CASE {stored} {branches} ELSE {default} END" if branches else default
        return self._join_lookup(stored, keys, results, default)

    def _join_lookup(self, stored: str, keys: Any, results: ShippedColumn, default: str) -> str:
        if not len(keys) and default != "NULL":
            return default
        layer_id = self._plan.next_layer_id
        name, key, result = f"lookup_{layer_id}", f"stored@{layer_id}", f"facet@{layer_id}"
        self._plan.shipped[name] = {key: ShippedColumn(keys), result: results}
        condition = f"{stored} = {quote_name(key)}" if len(keys) else "FALSE"
        self._plan.add_layer(self, "", lambda source: f"{source} LEFT JOIN {name} ON {condition}")
        return (
            quote_name(result)
            if default == "NULL"
            else f"CASE WHEN {quote_name(key)} IS NULL THEN {default} ELSE {quote_name(result)} END"
        )
