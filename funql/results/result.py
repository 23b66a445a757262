"""A program's result as callers see it: as text, typed, and traced to its cells."""

import datetime
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from funql.binding import Scope
from funql.columns import Indices, Kind, Mask
from funql.columns.dates import Date
from funql.columns.decimals import MAX_EXACT_INTEGER
from funql.execution.english import describe_program
from funql.execution.outputs import OutputColumn, count_items, list_output_columns, take_head
from funql.execution.programs import Program, RowsType
from funql.execution.relations import Denotation
from funql.execution.traversal import iter_stored_fields, list_tables
from funql.results.charts import choose_chart
from funql.results.display import Display, DisplayColumn, add_ranking_measure
from funql.results.figures import Figure, build_figure
from funql.results.html import render_result, show_in_notebook
from funql.results.notes import collect_notes
from funql.results.output_fields import list_headers
from funql.results.runner import Runner
from funql.results.source_cells import CellBlock, find_related_cells, iter_cell_blocks, list_marked_rows, select_item
from funql.table import Table

if TYPE_CHECKING:
    import pandas
    import plotly.graph_objects

type CellValue = str | int | float | bool | Decimal | datetime.date


def _convert_item(kind: Kind, item: Any, text: str) -> CellValue | None:
    if not text or isinstance(item, str) or item != item:
        return text or None
    if kind is Kind.DATE:
        date = Date.from_key(float(item) if isinstance(item, float) else int(item * 10**6) / 1e6).to_python()
        if date and isinstance(item, Decimal) and (microseconds := int(item * 10**12 % 10**6)):
            return datetime.datetime.fromisoformat(str(date)).replace(microsecond=microseconds)
        return date or text
    if kind is Kind.TRUTH:
        return bool(item)
    if isinstance(item, Decimal):
        return int(item) if item == int(item) else float(item) if Decimal(repr(float(item))) == item else item
    return int(item) if item == int(item) and abs(item) <= MAX_EXACT_INTEGER else item


def _convert_column(column: OutputColumn) -> list[CellValue | None]:
    values = column.values
    items = (values.items if values.exact is None else values.exact).tolist()
    return [_convert_item(values.kind, item, text) for item, text in zip(items, column.texts, strict=True)]


def _is_ambiguous(column: DisplayColumn) -> bool:
    """Return whether its cells could be other dates or numbers, so that they have to stay text."""
    if not (stored := column.stored) or column.kind is Kind.TEXT or not stored.table.may_be_ambiguous:
        return False
    option = "dates" if column.kind is Kind.DATE else "decimal"
    return any(item.error.option == option for item in stored.table.iter_ambiguities([stored.column]))


def _reads_ambiguous_column(program: Program) -> bool:
    fields = (field for field in iter_stored_fields(program) if field.kind is not Kind.TEXT)
    return any(next(field.table.iter_ambiguities([field.column]), None) for field in fields)


class Result:
    """Its `rows` are a table: one cell for a value, one column for a list, and two for a breakdown."""

    def __init__(self, scope: Scope, program: Program, runner: Runner) -> None:
        """It runs `program`, so that any error is raised here."""
        self.scope, self.program, self._runner = scope, program, runner
        if runner.uses_sql:
            self._columns = runner.run(program)
        else:
            self._denotation = program.evaluate()

    def __repr__(self) -> str:
        return f"Result(texts={self.texts!r})"

    @cached_property
    def _denotation(self) -> Denotation:
        return self.program.evaluate()

    @cached_property
    def _columns(self) -> list[OutputColumn]:
        return list_output_columns(self.program, self._denotation)

    @cached_property
    def table(self) -> Table:
        """The table that `cells` are of: in a database, the one whose rows the form starts from."""
        return [*list_tables(self.program), *self.scope.tables][0]

    @property
    def is_breakdown(self) -> bool:
        return isinstance(self.program.type, RowsType) and self.program.type.is_breakdown

    @property
    def is_table(self) -> bool:
        """Whether the form ends in rows, and not in values or a breakdown."""
        return isinstance(self.program.type, RowsType) and not self.is_breakdown

    @cached_property
    def headers(self) -> tuple[str, ...]:
        return list_headers(self.program)

    def _drop_blank_values[T](self, rows: Iterator[tuple[T, ...]]) -> tuple[tuple[T, ...], ...]:
        return tuple(
            rows if isinstance(self.program.type, RowsType) else (row for row in rows if row[0] not in ("", None))
        )

    @cached_property
    def rows(self) -> tuple[tuple[str, ...], ...]:
        """Cells as they are stored, and computed values written plainly. A blank is empty, and a list has none."""
        return self._drop_blank_values(zip(*(column.texts for column in self._columns), strict=True))

    @property
    def row_count(self) -> int:
        """The number of rows, including the blank values that `rows` omits."""
        return len(self._columns[0].values) if self._runner.uses_sql else count_items(self._denotation)

    def format_head(self, row_count: int) -> tuple[tuple[str, ...], ...]:
        """Return at most `row_count` of the first `rows`, without reading the others."""
        if self._runner.uses_sql or self.row_count <= row_count:
            return self.rows[:row_count]
        columns = list_output_columns(self.program, take_head(self._denotation, row_count))
        return self._drop_blank_values(zip(*(column.texts for column in columns), strict=True))

    @cached_property
    def typed_rows(self) -> tuple[tuple[CellValue | None, ...], ...]:
        """`rows` with each cell as an int, float, date or bool where it surely is one, and None for a blank."""
        columns = (
            [text or None for text in column.output.texts] if _is_ambiguous(column) else _convert_column(column.output)
            for column in self._own_display.columns
        )
        return self._drop_blank_values(zip(*columns, strict=True))

    @cached_property
    def texts(self) -> tuple[str, ...]:
        """One for each row, whose cells join with " | ". A breakdown's read `group: value`. Empty for no answer."""
        if not isinstance(self.program.type, RowsType):
            return tuple(filter(None, self._columns[0].texts))
        if self.is_breakdown:
            return tuple(f"{', '.join(keys)}: {value}" if keys else value for *keys, value in self.rows)
        return tuple(" | ".join(row) for row in self.rows)

    @cached_property
    def values(self) -> tuple[Any, ...]:
        """One for each text: a typed value, or a tuple of them where a row has several."""
        return self.typed_rows if len(self._columns) > 1 else tuple(value for (value,) in self.typed_rows)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What the reader set aside or guessed, blanks that were skipped, ties, and conditions that no row met."""
        runner = self._runner if self.table.is_remote else Runner(uses_sql=False)
        return collect_notes(self.program, runner, has_answer=bool(self.texts))

    @cached_property
    def explanation(self) -> str:
        return describe_program(self.program)

    @cached_property
    def shown(self) -> Result:
        """What a screen shows: this result, with a ranking's measure beside it."""
        if (program := add_ranking_measure(self.program)) is self.program:
            return self
        if _reads_ambiguous_column(program):
            return self
        extended = Result(self.scope, program, self._runner)
        return extended if len(extended._own_display) == len(self._own_display) else self

    @cached_property
    def _own_display(self) -> Display:
        return Display(self.program, self._columns)

    @property
    def display(self) -> Display:
        return self.shown._own_display

    @cached_property
    def figure(self) -> Figure | None:
        """The chart that suits the result, if any does, as Plotly's JSON."""
        return build_figure(chart) if (chart := choose_chart(self.display)) else None

    def _iter_cell_blocks(self, index: int | None = None) -> Iterator[CellBlock]:
        if any(table.is_remote for table in (self.table, *list_tables(self.program))):
            return
        yield from iter_cell_blocks(self.table, self.program, select_item(self.program, self._denotation, index))

    @cached_property
    def cells(self) -> tuple[tuple[int, int], ...]:
        """(row, column) of the cells of `table` that the result was read or computed from, both counted from 0."""
        blocks = self._iter_cell_blocks()
        return tuple(
            dict.fromkeys((row, index) for rows, indices in blocks for row in rows.tolist() for index in indices)
        )

    @cached_property
    def cell_masks(self) -> dict[int, Mask]:
        """`cells`, cheaply at any size: the rows of each column that has some."""
        return self.find_cell_masks()

    def find_cell_masks(self, index: int | None = None) -> dict[int, Mask]:
        """Return `cell_masks`, or with `index` only the cells behind that row of the result's columns."""
        masks: dict[int, Mask] = defaultdict(lambda: np.zeros(len(self.table), dtype=np.bool_))
        for rows, column_indices in self._iter_cell_blocks(index):
            for column_index in column_indices if len(rows) else ():
                masks[column_index][rows] = True
        return dict(sorted(masks.items()))

    def find_sources(self, index: int | None = None) -> tuple[Table, dict[int, Mask]]:
        """As `find_cell_masks`, with its table. Behind an aggregate over related rows are those rows."""
        denotation = select_item(self.program, self._denotation, index)
        return find_related_cells(self.program, denotation) or (self.table, self.find_cell_masks(index))

    @property
    def source_rows(self) -> Indices:
        return list_marked_rows(self.cell_masks)

    def to_pandas(self) -> pandas.DataFrame:
        """Return `typed_rows` under `headers`."""
        import pandas

        return pandas.DataFrame(list(self.typed_rows), columns=list(self.headers))

    def to_plotly(self) -> plotly.graph_objects.Figure | None:
        """Return the chart that the page shows, or None if no chart suits the result."""
        import plotly.graph_objects

        return plotly.graph_objects.Figure(self.figure).update_layout(template="none") if self.figure else None

    def to_html(self, remarks: tuple[str, ...] = ()) -> str:
        return render_result(self.display, (*remarks, *self.notes), self.table, self.cell_masks, self.source_rows)

    def _repr_html_(self) -> str:
        return self.to_html()

    def _ipython_display_(self) -> None:
        show_in_notebook(self, self.to_plotly())
