"""A table in memory as a relation in SQL: Python computes each facet that the query reads, and ships it."""

import zlib

import numpy as np

from funql.columns import Column, Kind, get_view
from funql.sql.plan import Plan, ShippedColumn
from funql.sql.terms import CELL, SORT_KEY, VALUE, Facet, Precision, Term, quote_name, quote_text
from funql.table import Table

_MAX_NAME_BYTES = 63  # PostgreSQL truncates longer names


def build_alias(column: Column, view_name: str, facet: Facet) -> str:
    alias = ".".join(filter(None, (column.name, view_name))) + f"#{facet.name}" * bool(facet.name)
    is_safe = len(alias.encode()) <= _MAX_NAME_BYTES - 8 and alias.isprintable() and not set(alias) & set('@"`$')
    return alias if is_safe else f"{column.name[:10]}~{zlib.crc32(alias.encode()):x}"


def compute_facet(column: Column, view_name: str, facet: Facet) -> ShippedColumn:
    """Return `facet` for each row of `column`."""
    if facet == CELL:
        return ShippedColumn(np.array(column.texts, dtype=object)[column.codes], column.is_blank[column.codes])
    view = get_view(column, view_name)
    precision = Precision.of_view(view) if facet == VALUE and view.kind is not Kind.TEXT else None
    values = facet.compute(view)[view.ranks]
    return ShippedColumn(values, values != values if values.dtype.kind == "f" else ~view.filled, precision)


class ShippedBase:
    def __init__(self, plan: Plan, table: Table) -> None:
        self.name = f"t{len(plan.bases) + 1}" if plan.bases else "t"
        self._table = table
        self._columns = plan.shipped[self.name] = {"#": ShippedColumn(np.arange(len(table)))}

    def get_row_number(self) -> str:
        return '"#"'

    def get_condition(self, *, totals: bool) -> str:
        mask, alias = (self._table.totals, "#total") if totals else (self._table.body, "#data")
        if mask.all():
            return "TRUE"
        self._columns[alias] = ShippedColumn(mask)
        return quote_name(alias)

    def get_term(self, column: Column, view_name: str) -> Term:
        view = get_view(column, view_name)

        def get_facet(facet: Facet) -> str:
            if facet.equal_text is not None:
                return f"({get_facet(VALUE)} = {quote_text(facet.equal_text)})"
            facet = VALUE if facet == SORT_KEY and view.level_order is None else facet
            if (alias := build_alias(column, view_name, facet)) not in self._columns:
                self._columns[alias] = compute_facet(column, view_name, facet)
            return quote_name(alias)

        precision = None if view.kind is Kind.TEXT else Precision.of_view(view)
        return Term(view.kind, get_facet, precision, has_cells=view_name in ("", "text"))
