"""A long CSV file as a stream of Arrow tables, with the same rows as `read_delimited` gives."""

import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from funql.readers.arrow import build_strings, read_array, read_column
from funql.readers.contents import Contents
from funql.readers.delimited import (
    SAMPLE_CHARACTERS,
    describe_separator,
    detect_separator,
    parse_rows,
    remove_file_marks,
)
from funql.readers.footer import check_single_table
from funql.readers.grid import build_contents, normalize_rows, split_footer
from funql.readers.header import find_header
from funql.readers.rows import SAMPLE_ROW_COUNT, Row
from funql.readers.streams import report_decoding_errors

CHUNK_CHARACTERS, _BLOCK_BYTES = 1 << 22, 1 << 21
_WITHHELD_ROW_COUNT = 100  # the last rows may be a footer, so they wait for the next chunk


class DelimitedStream:
    """Arrow parses each chunk whose rows are regular. The others, and the ends of the file, go through `csv`."""

    def __init__(self, stream: BinaryIO, name: str, encoding: str, header_row: int | None) -> None:
        self._text = io.TextIOWrapper(stream, encoding, newline="")
        self._name, self._encoding = name, encoding
        self._row_count = 0
        with report_decoding_errors(name, encoding):
            head = remove_file_marks("".join(islice(self._text, 2 * SAMPLE_ROW_COUNT + (header_row or 0))))
        self.separator, head = detect_separator(head, name, header_row)
        rows = self._parse_irregular(head)
        while len(rows) < SAMPLE_ROW_COUNT + (header_row or 0) and (chunk := self._read_chunk(SAMPLE_CHARACTERS)):
            rows += self._parse_irregular(chunk)
        self.header = find_header(rows, name, header_row)
        self._pending_rows = rows[self.header.stop :]
        self.column_names = [f"c{index}" for index in range(len(self.header.names))]
        self.schema = pa.schema(dict.fromkeys(self.column_names, pa.string()))
        self.format_name = describe_separator(self.separator)
        self.footer_notes: tuple[str, ...] = ()

    def _read_chunk(self, size: int) -> str:
        with report_decoding_errors(self._name, self._encoding):
            return remove_file_marks(self._text.read(size) + self._text.readline())

    def _parse_irregular(self, chunk: str) -> list[Row]:
        """Parse `chunk`, and any further lines that its last quoted cell extends over."""
        lines, rows = io.StringIO(chunk, newline=""), []
        with report_decoding_errors(self._name, self._encoding):
            for row in parse_rows(
                chain(lines, iter(self._text.readline, "")), self.separator, self._name, self._row_count
            ):
                rows.append(row)
                if lines.tell() == len(chunk):
                    break
        self._row_count += len(rows)
        return rows

    def _parse_regular(self, chunk: str) -> pa.Table | None:
        """Return None unless every row of `chunk` is filled, plainly quoted, and as wide as the header."""
        content, separator = chunk.encode(), re.escape(self.separator.encode())
        has_quotes = b'"' in content
        plain_quoting = rb'(?:[^"]++|(?<![^\r\n%s])"(?! )(?:[^"]++|"")*+"(?![^\r\n%s]))*+' % (separator, separator)
        if not self.separator.isascii() or (has_quotes and not re.fullmatch(plain_quoting, content)):
            return None
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(content),
                pyarrow.csv.ReadOptions(column_names=self.column_names, block_size=_BLOCK_BYTES),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator, newlines_in_values=has_quotes, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(column_types=self.schema, check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        if b" " in content and (
            chunk[0] == " " or any(f"{mark} ".encode() in content for mark in f"{self.separator}\r\n")
        ):
            table = pa.table([pc.ascii_ltrim(column, " ") for column in table.columns], schema=self.schema)
        empty_rows = table
        for name in self.column_names:
            has_bytes = pc.binary_length(empty_rows[name]).cast(pa.bool_())
            is_empty = pc.or_(pc.invert(has_bytes), pc.utf8_is_space(empty_rows[name]))
            if not (pc.any(is_empty).as_py() and len(empty_rows := empty_rows.filter(is_empty))):
                self._row_count += len(table)
                return table
        return None

    def _build_table(self, rows: list[Row], first_index: int) -> pa.Table:
        rows = normalize_rows(rows, self.header, first_index, self._name, self.separator)
        columns = [build_strings([row[index] for row in rows]) for index in range(len(self.column_names))]
        return pa.Table.from_arrays(columns, schema=self.schema)

    def __iter__(self) -> Iterator[pa.Table]:
        """Yield the data rows. `footer_notes` is set once the iteration ends."""
        pending = self._pending_rows
        while chunk := self._read_chunk(CHUNK_CHARACTERS):
            first_index = self._row_count - len(pending)
            table = (
                self._parse_regular(chunk) if chunk.count("\n", 0, SAMPLE_CHARACTERS) > _WITHHELD_ROW_COUNT else None
            )
            if table is None or len(table) <= _WITHHELD_ROW_COUNT:
                pending += self._parse_irregular(chunk) if table is None else _to_rows(table)
                check_single_table(pending, self.header.names, first_index, self._name)
                yield self._build_table(pending[:-_WITHHELD_ROW_COUNT], first_index)
                pending = pending[-_WITHHELD_ROW_COUNT:]
            else:
                yield self._build_table(pending + _to_rows(table[:10]), first_index)
                yield table[10:-_WITHHELD_ROW_COUNT]
                pending = _to_rows(table[max(10, len(table) - _WITHHELD_ROW_COUNT) :])
        first_index = self._row_count - len(pending)
        rows, self.footer_notes = split_footer(pending, first_index)
        yield self._build_table(rows, first_index)

    def read_contents(self) -> Contents:
        pairs = zip(self.header.names, pa.concat_tables(self).columns, strict=True)
        columns = [read_column(array) if name.strip() else read_array(array) for name, array in pairs]
        return build_contents(self.header, columns, self.format_name, self.footer_notes, self.separator)


def _to_rows(table: pa.Table) -> list[Row]:
    return list(map(list, zip(*(column.to_pylist() for column in table.columns), strict=True)))
