"""The beam runs dozens of operators, so for a long table in memory it runs them on a sample of the rows."""

from dataclasses import replace

import numpy as np

from funql.binding import Scope
from funql.columns import Cells, Column, Kind, get_view
from funql.readers import Contents
from funql.table import Table
from parser_model.neural.choices import LinkedQuestion

MIN_SAMPLED_ROWS = 100_000
_SAMPLE_ROW_COUNT, _MAX_LISTED_VALUES = 1000, 200


class _Sample(Table):
    is_partial = True


def _list_known_texts(column: Column, linked: LinkedQuestion) -> list[str]:
    """Return the cells that the question may name, which the sampled rows may lack."""
    cells = [link.example for link in linked.cells if link.column is column]
    if column.kind is Kind.NUMBER:
        integers = [number.value for number in linked.numbers if number.value.is_integer()]
        return cells + [f"{value:.0f}" for value in integers if (get_view(column).keys == value).any()]
    if column.kind is Kind.TEXT and column.distinct_count <= _MAX_LISTED_VALUES:
        return column.texts
    return cells


def _sample_table(table: Table, linked: LinkedQuestion) -> Table:
    rows, columns = table.body.nonzero()[0], []
    rows = rows[:: max(1, len(rows) // _SAMPLE_ROW_COUNT)]
    for column in table.columns:
        known = _list_known_texts(column, linked)
        cells = Cells.encode([*known, *column.read_cells(rows)])
        is_typed = np.full(len(cells.texts), column.declared_kind is Kind.NUMBER)
        columns.append(replace(cells, codes=cells.codes[len(known) :], is_stored_number=is_typed))
    sample = _Sample(Contents([column.header for column in table.columns], columns), table.options, detect_layout=False)
    for local, column in zip(sample.columns, table.columns, strict=True):
        local.kind, local.conventions = column.kind, column.conventions
    return sample


def is_large(table: Table) -> bool:
    return len(table) >= MIN_SAMPLED_ROWS


def sample_large_tables(text: str, scope: Scope) -> Scope:
    if tables := list(filter(is_large, scope.tables)):
        linked = LinkedQuestion(text, scope)
        for table in tables:
            scope = scope.with_table(table, _sample_table(table, linked))
    return scope
