"""A table that stays in an engine, and samples of it in memory."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from funql.columns import Cells, Column, Kind, find_unparsed_cell
from funql.columns.cells import format_cell
from funql.engines.engine import Engine, NativeTable, Storage
from funql.engines.remote_column import RemoteColumn
from funql.errors import BindingError, ExecutionError
from funql.readers import Contents, ReadOptions
from funql.readers.contents import check_column_count
from funql.table import Ambiguity, Table
from funql.table.table import assign_names

SAMPLE_ROW_COUNT = 1000
_MAX_MATCHES = 40

type TextRow = tuple[str, ...]


class RemoteTable(Table):
    """It has no rows in memory: `sample` has some. `close`, or a `with` block, ends its connection."""

    is_remote = True
    columns: tuple[RemoteColumn, ...]

    def __init__(self, engine: Engine, native: NativeTable, options: ReadOptions, order_by: str | None = None) -> None:
        check_column_count(len(native.columns))
        self.engine, self.options, self.notes, self.column_notes = engine, options, native.notes, {}
        self.body = self.totals = self.ambiguous_totals = np.zeros(0, dtype=np.bool_)
        self.native, self.order_column, self.is_order_checked = native, "", False
        self._data_version: object = None
        self.has_declared_types = not native.is_file
        # A database's text is text, so only a file needs its conventions from a sample.
        self._build_columns(Table(Contents([""], [Cells.encode([])]), options))
        if order_by:
            if not (column := self.find_column(order_by)):
                raise BindingError(
                    f"order_by names no column: {order_by!r}",
                    hint=f"The columns are: {', '.join(self.columns_by_name)}",
                )
            self.order_column = column.name
            if self.columns[column.index].is_native:
                self.native = replace(native, row_number=self.columns[column.index].native.sql)
        self._build_columns(self.build_probe(self._sample_rows) if native.is_file else self)

    def _build_columns(self, probe: Table) -> None:
        self.conventions, self.guessed_conventions = probe.conventions, probe.guessed_conventions
        names = assign_names([column.header for column in self.native.columns])
        self.columns = tuple(
            RemoteColumn(index, name, native, self.native, self.engine, self.conventions)
            for index, (name, native) in enumerate(zip(names, self.native.columns, strict=True))
        )
        vars(self).pop("columns_by_name", None)

    def __repr__(self) -> str:
        return f"<RemoteTable, {self.native.description}: {', '.join(column.name for column in self.columns)}>"

    def close(self) -> None:
        self.engine.close()

    def reread(self, options: ReadOptions) -> Table:
        return RemoteTable(self.engine, self.native, options, self.order_column)

    def set_data_version(self, version: object) -> None:
        """Start a call, and discard what was fetched under another `version`."""
        for column in self.columns:
            column.call_lookups = {}
        if version == self._data_version:
            return
        with self.engine.cache_lock:
            self._data_version, self.is_order_checked = version, False
            for name in ("sample", "_sample_rows", "_unparsed_cells", "_ambiguous_cells"):
                vars(self).pop(name, None)
            for column in self.columns:
                column.clear_cache()

    def check_order(self) -> None:
        if not self.is_order_checked:
            sql = self.columns[self.columns_by_name[self.order_column].index].native.sql
            ((excess_count,),) = self.engine.fetch(f"SELECT COUNT(*) - COUNT(DISTINCT {sql}) FROM {self.native.source}")
            if excess_count:
                hint = "Name a column that is filled, and different, in every row."
                raise ExecutionError("the column that orders the rows has repeats or blanks", hint=hint)
            self.is_order_checked = True

    def _scan_for_unparsed_cell(self, column: Column) -> str:
        remote = self.columns[column.index]
        if remote.is_native or remote.kind is Kind.TEXT:
            return ""
        return next(filter(None, (find_unparsed_cell(batch) for _, batch in remote.iter_batches())), "")

    def iter_ambiguities(self, columns: Iterable[Column]) -> Iterator[Ambiguity]:
        return super().iter_ambiguities(column for column in columns if not self.columns[column.index].is_native)

    def fetch_rows(self, suffix: str) -> list[TextRow]:
        """Return the rows that `suffix`, which follows the table's name in a query, selects."""
        expressions = ", ".join(f"{column.native.sql} AS c{column.index}" for column in self.columns)
        rows = self.engine.fetch(f"SELECT {expressions} FROM {self.native.source} {suffix}")
        texts = (column.decode_values([row[column.index] for row in rows]).texts for column in self.columns)
        return list(zip(*texts, strict=True))

    @cached_property
    def _sample_rows(self) -> list[TextRow]:
        return self.fetch_rows(f"LIMIT {SAMPLE_ROW_COUNT}")

    def build_probe(self, rows: Sequence[TextRow], *, detect_layout: bool = False) -> Table:
        """Return a table of `rows` alone, typed as a file of only those rows would be."""
        columns = [Cells.encode(row[column.index] for row in rows) for column in self.columns]
        columns = [
            replace(cells, is_stored_number=np.full(len(cells.texts), column.is_native))
            for cells, column in zip(columns, self.columns, strict=True)
        ]
        contents = Contents([column.header for column in self.columns], columns, separator=self.native.separator)
        return Table(contents, self.options, detect_layout=detect_layout)

    @cached_property
    def sample(self) -> SampleTable:
        return SampleTable(self, self._sample_rows, {})


class SampleTable(Table):
    """Some rows of a remote table. Its columns may know more `texts` than these rows hold."""

    is_sample = True

    def __init__(self, remote: RemoteTable, rows: Sequence[TextRow], extra_texts: dict[int, list[str]]) -> None:
        columns = []
        for column in remote.columns:
            known = extra_texts.get(column.index, [])
            cells = Cells.encode([*known, *(row[column.index] for row in rows)])
            columns.append(
                replace(
                    cells, codes=cells.codes[len(known) :], is_stored_number=np.full(len(cells.texts), column.is_native)
                )
            )
        contents = Contents(
            [column.header for column in remote.columns],
            columns,
            remote.native.description,
            remote.notes,
            remote.native.separator,
        )
        super().__init__(contents, remote.options, detect_layout=False)
        self._remote, self._rows, self._extra_texts = remote, rows, extra_texts
        for local, column in zip(self.columns, remote.columns, strict=True):
            if column.is_native or not remote.native.is_file or column.index in extra_texts:
                local.kind = column.kind

    @property
    def source(self) -> RemoteTable:
        return self._remote

    @property
    def is_partial(self) -> bool:
        return len(self) >= SAMPLE_ROW_COUNT

    def _search_column(self, column: RemoteColumn, tests: Sequence[str]) -> list[str]:
        """Return the values whose `x` passes most of `tests`."""
        if not tests:
            return []
        hit_count = " + ".join(f"CASE WHEN {test} THEN 1 ELSE 0 END" for test in tests)
        cells = f"SELECT {column.native.sql} AS x FROM {self._remote.native.source}"
        matches = f"SELECT DISTINCT x FROM ({cells}) AS cells WHERE {' OR '.join(tests)}"
        order = f"{hit_count} DESC" + ", LENGTH(x)" * (not column.is_native)
        query = f"SELECT x FROM ({matches}) AS matches ORDER BY {order} LIMIT {_MAX_MATCHES}"
        if (texts := column.call_lookups.get(query)) is None:
            texts = column.call_lookups[query] = [str(format_cell(x)) for (x,) in self._remote.engine.fetch(query)]
        return list(texts)

    def _with_texts(self, found: dict[int, list[str]]) -> SampleTable:
        found = {index: texts for index, texts in found.items() if texts}
        return SampleTable(self._remote, self._rows, self._extra_texts | found) if found else self

    def with_identifiers(self, numbers: Sequence[float]) -> SampleTable:
        """Return a sample that knows those of `numbers` that a column of distinct integers holds."""
        tests = [f"x = {number:.0f}" for number in numbers if number.is_integer() and self.is_partial]
        return self._with_texts(
            {
                column.index: self._search_column(column, tests)
                for column, local in zip(self._remote.columns, self.columns, strict=True)
                if column.native.storage is Storage.DECIMAL and "." not in local.lines and len(local.texts) >= len(self)
            }
        )

    def with_codes(self, codes: Sequence[str]) -> SampleTable:
        """Return a sample that knows those of the folded `codes` that an indexed text column holds."""
        return self._with_texts(
            {
                column.index: [text for code in codes for text in column.find_spellings(code) or ()]
                for column in self._remote.columns
                if self.is_partial
            }
        )

    def _find_matches(self, column: RemoteColumn, words: Sequence[str]) -> list[str]:
        engine, local = self._remote.engine, self.columns[column.index]
        # Distinct identifiers are searched only for words that contain a digit.
        if len(local.texts) >= len(self) and not re.search(r"[^\W\d_]{3}", local.lines):
            words = [word for word in words if not word.isalpha()]
            if not words:
                return []
        if column.kind is not Kind.TEXT:
            return []
        if column.is_complete:
            return column.texts
        lower = engine.lower_template.format("x")
        tests = [f"POSITION({engine.quote_text(word)} IN {lower}) > 0" for word in words if word.isascii()]
        return self._search_column(column, tests)

    def with_matches(self, words: Sequence[str]) -> SampleTable:
        """Return a sample that knows every text of the columns with few, and the other columns' best matches."""
        columns = [column for column in self._remote.columns if self.is_partial and not column.is_native]
        return self._with_texts({column.index: self._find_matches(column, words) for column in columns})

    def with_rows(self, rows: Iterable[TextRow]) -> SampleTable:
        """Return a sample that also has `rows`, or this one if they add nothing."""
        shown = Counter(
            tuple(
                cell * bool(column.stripped_texts[column.codes[index]])
                for cell, column in zip(row, self.columns, strict=True)
            )
            for index, row in enumerate(self._rows)
        )
        added = list((Counter(rows) - shown).elements())
        return SampleTable(self._remote, [*self._rows, *added], self._extra_texts) if added else self
