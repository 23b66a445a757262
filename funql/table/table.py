"""A table: named, typed columns, and which of its rows are data."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Any, Self

import numpy as np

from funql.columns import Cells, Column, Mask, find_unparsed_cell
from funql.columns.text import format_count, join_phrases, to_identifier
from funql.errors import TableError
from funql.readers import BlanksMode, Contents, DateOrder, DecimalMark, ReadOptions, TotalsMode, read_file
from funql.readers.contents import format_option_hint
from funql.table.conventions import ConventionName, find_ambiguous_cell, infer_conventions
from funql.table.filler_rows import find_filler_rows
from funql.table.heading_rows import find_dividers, find_section_headings
from funql.table.label_filling import find_label_fills, has_possible_outline
from funql.table.total_rows import find_total_rows

_MAX_LISTED_ROWS, _MIN_THREADED_ROWS = 10, 100_000
_DEPENDENCE = ", and the answer depends on it"
_CONVENTION_OPTIONS: dict[ConventionName, tuple[str, tuple[Any, Any]]] = {
    "day_first": ("dates", ("day-first", "month-first")),
    "decimal_comma": ("decimal", ("comma", "point")),
}
"""Each convention's option and its values, of which the second is the guess."""


@dataclass(frozen=True)
class Ambiguity:
    error: TableError
    """Raised if a result differs under `options`."""
    options: ReadOptions
    """The options that read the table the other way."""

    @property
    def description(self) -> str:
        """What is ambiguous, whether or not a result depends on it."""
        return self.error.message.removesuffix(_DEPENDENCE)


def assign_names(headers: Sequence[str], prefix: str = "column") -> list[str]:
    """Return a distinct identifier for each header."""
    bases = [to_identifier(header) or f"{prefix}_{number}" for number, header in enumerate(headers, 1)]
    names: dict[str, None] = {}
    reserved, copy_counts = set(bases), dict.fromkeys(bases, 1)
    for base in bases:
        name = base
        while name in names or (name != base and name in reserved):
            copy_counts[base] += 1
            name = f"{base}_{copy_counts[base]}"
        names[name] = None
    return list(names)


def _create_column(index: int, header: str, name: str, cells: Any) -> Column:
    if isinstance(cells, Cells):
        return Column(index, header, name, cells)
    from funql.table.arrow_column import ArrowColumn

    return ArrowColumn(index, header, name, cells)


def _format_rows(mask: Mask) -> str:
    numbers = (mask.nonzero()[0][: _MAX_LISTED_ROWS + 1] + 1).tolist()
    listed = ", ".join(map(str, numbers[:_MAX_LISTED_ROWS])) + ", ..." * (len(numbers) > _MAX_LISTED_ROWS)
    return f"row{'s' * (len(numbers) > 1)} {listed}"


class Table:
    """Rows are indexed from 0, below the header. `body` marks the data rows and `totals` the total rows."""

    is_remote = False
    """Whether the rows are in an engine, and not in memory. See `funql.connect`."""
    is_sample = False
    """Whether these are some of the rows of `source`."""
    has_declared_types = False
    """Whether its text is text, whatever it looks like, so that no locale affects it."""
    flipped_from: Table | None = None

    def __init__(self, contents: Contents, options: ReadOptions, *, detect_layout: bool = True) -> None:
        """Prefer `load` or `from_rows`. Without `detect_layout`, every row is data and no blank is filled."""
        self.contents, self.options, self.notes = contents, options, contents.notes
        named_cells = zip(contents.headers, assign_names(contents.headers), contents.columns, strict=True)
        self.columns = tuple(_create_column(index, *arguments) for index, arguments in enumerate(named_cells))
        if self.columns[0].row_count >= _MIN_THREADED_ROWS:
            with ThreadPoolExecutor() as executor:  # Arrow codes a column without holding the interpreter's lock
                list(executor.map(attrgetter("sample"), self.columns))
        self.conventions, self.guessed_conventions = infer_conventions(self.columns, contents.separator, options)
        for column in self.columns:
            column.conventions = self.conventions
        self.body: Mask = np.ones(self.columns[0].row_count, dtype=np.bool_)
        self.totals: Mask = np.zeros_like(self.body)
        self.ambiguous_totals: Mask = np.zeros_like(self.body)
        self.column_notes: dict[int, str] = {}
        """What was inferred of a column's cells, by its index."""
        self._detects_layout = detect_layout
        if detect_layout and len(self.body):
            self._detect_layout()

    def _detect_layout(self) -> None:
        dividers = find_dividers(self.columns)
        fillers = find_filler_rows(self.columns)
        headings = find_section_headings(self.columns, ~(dividers | fillers))
        data = ~(dividers | fillers | headings)
        if self.options.totals != "include":
            self.totals, self.ambiguous_totals, rejected = find_total_rows(self.columns, data)
            if self.options.totals == "exclude":
                self.totals, self.ambiguous_totals = self.totals | self.ambiguous_totals, np.zeros_like(data)
            if rejected.any():
                self.notes += (f"kept as data, though it resembles a total: {_format_rows(rejected)}",)
        self.body = data & ~self.totals
        for mask, description in (
            (self.totals, "totals"),
            (dividers | headings, "repeated headers or section titles"),
            (fillers, "formulas or checkboxes below the data"),
        ):
            if mask.any():
                self.notes += (f"set aside as {description}: {_format_rows(mask)}",)
        if self.options.blanks != "keep":
            self._fill_labels(headings)

    def _fill_labels(self, headings: Mask) -> None:
        is_outline = self.options.blanks == "fill" or bool(self.totals.sum() > 1)
        fills = find_label_fills(self.columns, self.body, headings, is_outline=is_outline)
        for column, codes in fills.items():
            count = format_count(int(np.count_nonzero(codes != column.codes)), "blank cell")
            note = f"filled {count} of {column.title} with the label above"
            self.column_notes[column.index] = note + ", which --blanks keep overrides" * (not self.options.blanks)
            filled = Column(column.index, column.header, column.name, replace(column.cells, codes=codes))
            filled.conventions = self.conventions
            self.columns = (*self.columns[: column.index], filled, *self.columns[column.index + 1 :])
        if not fills and has_possible_outline(self.columns, self.body):
            title = self.columns[0].title
            self.column_notes[0] = f"read the blanks of {title} as blank; --blanks fill reads them as the label above"

    @classmethod
    def load(
        cls,
        source: Any,
        *,
        sheet: str | int | None = None,
        dates: DateOrder | None = None,
        decimal: DecimalMark | None = None,
        header_row: int | None = None,
        encoding: str | None = None,
        totals: TotalsMode | None = None,
        blanks: BlanksMode | None = None,
    ) -> Table:
        """Read a file, an open binary file or a data frame into memory. A Table is returned as it is.

        `sheet` is the name, or the number from 1, of a workbook's sheet or a page's table. `dates` and `decimal` say
        how to read 03/04/2023 and 1.234 where the cells leave that open. `header_row` counts from 1, and 0 means no
        header. `totals` is "exclude" to set aside every row that may be a total, and "include" to set aside none.
        `blanks` is "fill" if a blank in the leading columns stands for the label above it, and "keep" if it never does.
        """
        options = ReadOptions(sheet, dates, decimal, header_row, encoding, totals, blanks)
        if isinstance(source, Table):
            return source
        if (hasattr(source, "iloc") and hasattr(source, "columns")) or hasattr(source, "__arrow_c_stream__"):
            from funql.readers.frames import read_data_frame

            return Table(read_data_frame(source), options)
        if isinstance(source, str | os.PathLike) or hasattr(source, "read"):
            return Table(read_file(source, options), options)
        raise TableError(f"a table is a path, a binary file or a DataFrame, got {type(source).__name__}")

    @classmethod
    def from_rows(
        cls,
        headers: Sequence[str],
        rows: Sequence[Sequence[str]],
        *,
        dates: DateOrder | None = None,
        decimal: DecimalMark | None = None,
        totals: TotalsMode | None = None,
    ) -> Table:
        """Build a table from rows of text, each as long as `headers`."""
        for number, row in enumerate(rows, 1):
            if len(row) != len(headers):
                raise TableError(f"row {number} has {len(row)} cells, but the header has {len(headers)}")
        columns = [Cells.encode([row[index] for row in rows]) for index in range(len(headers))]
        return Table(Contents(list(headers), columns), ReadOptions(dates=dates, decimal=decimal, totals=totals))

    def reread(self, options: ReadOptions) -> Table:
        """Return the same cells, interpreted under other `options`."""
        return Table(self.contents, options, detect_layout=self._detects_layout)

    def __len__(self) -> int:
        return len(self.body)

    def __repr__(self) -> str:
        return f"<Table of {len(self):,} rows: {', '.join(column.name for column in self.columns)}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the connection of a table in an engine."""

    @property
    def sample(self) -> Table:
        """Rows that are in memory: this table, or the first rows of a remote one."""
        return self

    @property
    def source(self) -> Table:
        """The whole table: this one, or the remote one that it is a sample of."""
        return self

    @cached_property
    def columns_by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def flipped(self) -> Table:
        """One row for each cell, in reading order, with the columns `header` and `cell`."""
        headers = Cells.encode(column.title for column in self.columns)
        cells = np.stack([np.array(column.texts, dtype=object)[column.codes] for column in self.columns], axis=1)
        columns = [replace(headers, codes=np.tile(headers.codes, len(self))), Cells.encode(cells.flat)]
        options = ReadOptions(
            dates="day-first" if self.conventions.day_first else "month-first",
            decimal="comma" if self.conventions.decimal_comma else "point",
        )
        table = Table(Contents(["header", "cell"], columns), options, detect_layout=False)
        table.flipped_from = self
        table.body, table.totals = (mask.repeat(len(self.columns)) for mask in (self.body, self.totals))
        return table

    def find_column(self, name: str) -> Column | None:
        """Return the column with this name, or else with this header."""
        return (
            self.columns_by_name.get(name)
            or next((column for column in self.columns if column.header == name), None)
            or self.columns_by_name.get(to_identifier(name))
        )

    @cached_property
    def _unparsed_cells(self) -> dict[Column, str]:
        return {}

    def _scan_for_unparsed_cell(self, column: Column) -> str:
        return find_unparsed_cell(column)

    def find_unparsed_cell(self, column: Column) -> str:
        """Return a filled cell of `column` that is not of its type, or empty."""
        if column not in self._unparsed_cells:
            self._unparsed_cells[column] = self._scan_for_unparsed_cell(column)
        return self._unparsed_cells[column]

    @cached_property
    def _ambiguous_cells(self) -> dict[tuple[int, ConventionName], str]:
        return {}

    def _find_ambiguous_cell(self, column: Column, convention: ConventionName) -> str:
        if (key := (column.index, convention)) not in self._ambiguous_cells:
            self._ambiguous_cells[key] = find_ambiguous_cell(column, convention)
        return self._ambiguous_cells[key]

    @cached_property
    def _totals_ambiguity(self) -> Ambiguity | None:
        if not self.ambiguous_totals.any():
            return None
        row = int(self.ambiguous_totals.argmax())
        cells = join_phrases([repr(column[row]) for column in self.columns if column[row].strip()][:2])
        message = f"{_format_rows(self.ambiguous_totals)} ({cells}) may be a total or data{_DEPENDENCE}"
        error = TableError(message, hint=format_option_hint("--totals exclude or --totals include"), option="totals")
        return Ambiguity(error, replace(self.options, totals="exclude"))

    @cached_property
    def may_be_ambiguous(self) -> bool:
        return self.is_remote or any(True for _ in self.iter_ambiguities(self.columns))

    def iter_ambiguities(self, columns: Iterable[Column]) -> Iterator[Ambiguity]:
        """Yield the other ways to read the table that could change a result on `columns`."""
        if self._totals_ambiguity:
            yield self._totals_ambiguity
        for column in columns:
            for convention in self.guessed_conventions:
                if cell := self._find_ambiguous_cell(column, convention):
                    message = f"{cell} in column {column.title!r} can be read in two ways{_DEPENDENCE}"
                    option, values = _CONVENTION_OPTIONS[convention]
                    hint = format_option_hint(" or ".join(f"--{option} {value}" for value in sorted(values)))
                    error = TableError(message, hint=hint, option=option)
                    yield Ambiguity(error, replace(self.options, **{option: values[0]}))
