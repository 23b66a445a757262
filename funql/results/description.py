"""How a table or a database was read, so that a user can check it."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from funql.binding import Scope, bind, build_column_name
from funql.columns import Column, Kind, get_view
from funql.errors import ExecutionError
from funql.execution.fields import Stored
from funql.execution.programs import RowsType, Scan
from funql.execution.relation_types import find_column_groups
from funql.execution.relations import Values
from funql.results.output_fields import is_measure
from funql.results.runner import Runner
from funql.syntax import Name, Number, build_call
from funql.table import Schema, Table

_MAX_EXAMPLES = 3
_STATISTICS = {
    "sum": ("sum",),
    "mean": ("avg",),
    "stdev": ("stdev",),
    "min": ("min",),
    "25%": ("percentile", "25"),
    "median": ("median",),
    "75%": ("percentile", "75"),
    "max": ("max",),
}
"""Each one's aggregate, and its arguments after the column."""


@dataclass(frozen=True)
class ColumnDescription:
    name: str
    """As a form writes it."""
    header: str
    kind: str
    blanks: int
    distinct: int
    values: str
    """The lowest and the highest, or the first few."""
    remarks: tuple[str, ...]
    statistics: dict[str, str]
    """Of a measure its sum, mean, quartiles and spread; of dates their range; otherwise its commonest value.

    Empty if the column is described from a sample.
    """


@dataclass(frozen=True)
class Description:
    rows: int
    """The number of data rows."""
    remarks: tuple[str, ...]
    columns: tuple[ColumnDescription, ...]


@dataclass(frozen=True)
class DatabaseDescription:
    tables: dict[str, Description]
    keys: tuple[str, ...]
    """Each as `orders.customer_id -> customers.id (inferred)`."""
    remarks: tuple[str, ...]


def _compute_statistics(table: Table, column: Column) -> dict[str, str]:
    """The interpreter computes them, so they are the figures that a form gives."""
    name, labels = build_column_name(column), ("min", "max")
    if is_measure(Stored(table, column)):
        labels = tuple(_STATISTICS)  # type: ignore[assignment]
    elif column.kind is Kind.TEXT:
        view = get_view(column)
        if not (counts := np.bincount(view.ranks[table.body], minlength=2)[1:]).any():
            return {}
        (commonest,) = Values.from_view(view.with_ranks(counts.argmax(keepdims=True) + 1), np.arange(1)).format_items()
        return {"commonest": commonest, "frequency": str(counts.max())}
    statistics = {}
    for label in labels:
        function, *arguments = _STATISTICS[label]
        form = build_call("proj", build_call(function, name, *map(Number, arguments)), Name("all"))
        with suppress(ExecutionError):  # it is too large to compute
            statistics[label] = "".join(Runner(uses_sql=False).run(bind(form, Scope(table)))[0].texts)
    return {label: text for label, text in statistics.items() if text}


def _describe_column(table: Table, column: Column, *, is_whole: bool) -> ColumnDescription:
    view, codes, kind = get_view(column), column.codes[table.body], column.kind
    ranks, is_blank = view.ranks[table.body], column.is_blank[codes]
    used_ranks, unparsed = np.unique(ranks[ranks > 0]), codes[(ranks == 0) & ~is_blank]
    shown_ranks = used_ranks[:_MAX_EXAMPLES] if kind is Kind.TEXT or not len(used_ranks) else used_ranks[[0, -1]]
    ambiguities = [
        item
        for item in table.iter_ambiguities([column])
        if item.options.totals == table.options.totals and kind is not Kind.TEXT
    ]
    notes = column.quantities.notes if kind is Kind.NUMBER else column.timestamps.notes if kind is Kind.DATE else ()
    remarks = [
        f"in {column.unit}" if kind is Kind.NUMBER and column.unit else "",
        "decimal comma" if kind is Kind.NUMBER and column.uses_decimal_comma and column.untyped_sample else "",
        {True: "day first", False: "month first", None: ""}[column.day_first if kind is Kind.DATE else None],
        f"text, since {column.text_reason}" if kind is Kind.TEXT and column.text_reason else "",
        f"{len(unparsed):,} not read as {kind.value}s, such as {column.texts[unparsed[0]]!r}" if len(unparsed) else "",
        *(note.format("it") for note in notes),
        table.column_notes.get(column.index, ""),
        *(f"ambiguous. {ambiguity.error.hint}" for ambiguity in ambiguities),
    ]
    shown = Values.from_view(view.with_ranks(shown_ranks), np.arange(len(shown_ranks))).format_items()
    values = (", " if kind is Kind.TEXT else " to ").join(shown)
    return ColumnDescription(
        column.name,
        column.header,
        kind.value,
        int(is_blank.sum()),
        len(used_ranks),
        values,
        tuple(filter(None, remarks)),
        _compute_statistics(table, column) if is_whole else {},
    )


def describe_table(table: Table) -> Description:
    sample, row_count = table.sample, Runner(table.is_remote).count(Scan(RowsType(table), ""))
    remarks = [
        sample.contents.format_name,
        *table.notes,
        *(f"{ambiguity.description}. {ambiguity.error.hint}" for ambiguity in table.iter_ambiguities([])),
        f"the columns are described from {len(sample):,} rows" * (len(sample) < row_count),
    ]
    if groups := find_column_groups(table):
        remarks.append(f"groups of columns, for unpivot: {', '.join(groups)}")
    columns = tuple(_describe_column(sample, column, is_whole=len(sample) >= row_count) for column in sample.columns)
    return Description(row_count, tuple(filter(None, remarks)), columns)


def describe_schema(schema: Schema) -> DatabaseDescription:
    tables = {name: describe_table(table) for name, table in schema.tables.items()}
    return DatabaseDescription(tables, tuple(f"{key} ({key.origin})" for key in schema.keys), schema.notes)
