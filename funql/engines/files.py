"""CSV and Parquet files of any size, queried through DuckDB. funql's own readers find their rows and types."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from funql.columns import Cells, Kind
from funql.columns.date_parsing import detect_date_encoding
from funql.engines.duckdb_engine import DuckDB, describe_column
from funql.engines.engine import NativeColumn, NativeTable, Storage
from funql.engines.remote_column import RemoteColumn
from funql.engines.remote_table import SAMPLE_ROW_COUNT, RemoteTable
from funql.errors import TableError
from funql.readers import ReadOptions
from funql.readers.arrow import read_distinct_values
from funql.readers.delimited_stream import DelimitedStream
from funql.readers.files import SIGNATURE_SIZE, describe_encoding, detect_format
from funql.readers.frames import list_pandas_indexes, needs_pandas
from funql.readers.streams import detect_encoding, open_decompressed
from funql.table import Table
from funql.table.arrow_column import ArrowColumn
from funql.table.total_candidates import find_total_candidates
from funql.table.total_labels import LABEL_FRAGMENTS, LABEL_PATTERN

_MAX_SUSPECT_ROWS, _END_ROW_COUNT = 20_000, 10
_CODE_PREFIX = re.compile(r"([A-Za-z]{0,4}[-_#]?)[0-9]")


def _decode_arrow(values: list[Any], *, arrow_type: pa.DataType) -> Cells:
    return read_distinct_values(pa.array(values, pa.int64()).cast(arrow_type))


def _iter_parquet_columns(
    engine: DuckDB, field: pa.Field, sql: str, header: str, source: str
) -> Iterator[NativeColumn]:
    if pa.types.is_struct(field.type) and field.type.num_fields:
        for child in field.type:
            yield from _iter_parquet_columns(
                engine, child, f"{sql}.{engine.quote_name(child.name)}", f"{header}.{child.name}", source
            )
        return
    ((_, type_name),) = engine.list_column_types(f"(SELECT {sql} FROM {source})")
    if pa.types.is_duration(field.type) and type_name == "BIGINT":
        yield NativeColumn(header, Storage.ENCODED, sql, decode=partial(_decode_arrow, arrow_type=field.type))
    elif pa.types.is_timestamp(field.type) and field.type.tz not in (None, "UTC"):
        decode = partial(_decode_arrow, arrow_type=pa.timestamp("us", field.type.tz))
        yield NativeColumn(header, Storage.ENCODED, f"EPOCH_US(CAST({sql} AS TIMESTAMP))", decode=decode)
    else:
        column = describe_column(header, type_name, sql)
        query = f"SELECT {sql} FROM {source} WHERE {sql} IS NOT NULL LIMIT 500"
        is_number = column.storage in (Storage.DECIMAL, Storage.FLOAT)
        is_encoded_date = is_number and detect_date_encoding(header, [str(x) for (x,) in engine.fetch(query)])
        yield replace(column, storage=Storage.ENCODED) if is_encoded_date else column


def _describe_parquet(engine: DuckDB, path: Path, pattern: str) -> NativeTable | None:
    try:
        schema = pyarrow.parquet.read_schema(path)
    except (pa.ArrowException, OSError) as error:
        raise TableError(f"{path} is not a Parquet file that can be read: {error}") from error
    names = [name.lower() for name in schema.names]
    if (
        needs_pandas(schema)
        or list_pandas_indexes(schema)
        or "file_row_number" in names
        or len(set(names) - {""}) < len(names)
    ):
        return None
    source = f"read_parquet({engine.quote_text(pattern)}, hive_partitioning = false)"
    columns = [
        column
        for field in schema
        for column in _iter_parquet_columns(engine, field, engine.quote_name(field.name), field.name, source)
    ]
    return NativeTable(source, columns, f"{path.name}, read in place", "file_row_number", is_file=True)


def _import_delimited(engine: DuckDB, path: Path, options: ReadOptions) -> NativeTable | None:
    with path.open("rb") as file, open_decompressed(file, str(path)) as content:
        if detect_format(content.read(SIGNATURE_SIZE)) != "delimited":
            return None
        content.seek(0)
        encoding = options.encoding or detect_encoding(content, str(path))
        stream = DelimitedStream(content, str(path), encoding, options.header_row)
        for rows in stream:
            engine.append_rows("cells", rows)
    columns = [
        NativeColumn(header, Storage.TEXT, name)
        for header, name in zip(stream.header.names, stream.column_names, strict=True)
        if header.strip() or engine.fetch(f"SELECT 1 FROM cells WHERE TRIM({name}) <> '' LIMIT 1")
    ]
    notes = (*describe_encoding(encoding) * (not options.encoding), *stream.header.notes, *stream.footer_notes)
    return NativeTable("memory.cells", columns, f"{path.name}, read in place", "rowid", True, stream.separator, notes)


def _has_only_codes(engine: DuckDB, table: NativeTable, column: RemoteColumn, first_cell: str) -> bool:
    """Return whether every cell has a digit after the prefix of `first_cell`, as INV-0001 has.

    The file's statistics mostly decide that without a scan. Subtotals such as "2024 Total" show in the last rows.
    """
    if not (match := _CODE_PREFIX.match(first_cell)):
        return False
    low, high = (engine.quote_text(match[1] + character) for character in "0:")  # ":" follows "9"
    tests = (f"{column.native.sql} > '' AND {column.native.sql} < {low}", f"{column.native.sql} >= {high}")
    return not any(engine.fetch(f"SELECT 1 FROM {table.source} WHERE {test} LIMIT 1") for test in tests)


def _may_have_label(engine: DuckDB, table: NativeTable, column: RemoteColumn, probe: Table) -> bool:
    """Each way is several times as quick as a regular expression on every row."""
    if 2 * probe.columns[column.index].distinct_count < len(probe) and column.is_complete:
        return column.may_contain(LABEL_FRAGMENTS)
    if len(probe) and _has_only_codes(engine, table, column, probe.columns[column.index][0]):
        return False
    arrays = engine.iter_arrays(f"SELECT {column.native.sql} FROM {table.source}")
    return any(ArrowColumn(0, "", "", pa.chunked_array([array])).may_contain(LABEL_FRAGMENTS) for array in arrays)


def _has_report_layout(table: RemoteTable, engine: DuckDB) -> bool:
    """Return whether any row may be a total or a heading, or leave a label out. Only the whole table can decide."""
    native = table.native
    probe = table.build_probe(table.fetch_rows(f"LIMIT {SAMPLE_ROW_COUNT}"))
    texts = [column for column in native.columns if column.storage is Storage.TEXT]
    labelled = [
        column.native
        for column in table.columns
        if column.native in texts and _may_have_label(engine, native, column, probe)
    ]
    by_size = sorted(probe.columns, key=lambda column: (column.kind is Kind.DATE, len(column.texts)))
    labels = [native.columns[column.index].sql for column in by_size if column.kind is not Kind.NUMBER]
    tests = [engine.matches_template.format(column.sql, engine.quote_text(LABEL_PATTERN)) for column in labelled]
    tests.append(" AND ".join(f"({sql} IS NULL OR CAST({sql} AS VARCHAR) = '')" for sql in labels) or "FALSE")
    if len(texts) == len(native.columns):
        tests += [
            f"{texts[0].sql} = {engine.quote_text(texts[0].header)}",
            " AND ".join(f"{texts[0].sql} = {column.sql}" for column in texts[1:]) or "FALSE",
        ]
    ((row_count,),) = engine.fetch(f"SELECT COUNT(*) FROM {native.source}")
    indices = {*range(min(SAMPLE_ROW_COUNT, row_count)), *range(max(0, row_count - _END_ROW_COUNT), row_count)}
    for test in tests:
        query = f"SELECT {native.row_number} FROM {native.source} WHERE {test} LIMIT {_MAX_SUSPECT_ROWS}"
        indices.update(index for (index,) in engine.fetch(query))
    rows = []
    for _, run in groupby(sorted(indices), lambda index: index < SAMPLE_ROW_COUNT):
        listed = f"{native.row_number} IN ({', '.join(map(str, run))})"
        rows += table.fetch_rows(f"WHERE {listed} ORDER BY {native.row_number}")
    suspects = table.build_probe(rows, detect_layout=True)
    has_fills = any(note.startswith("filled") for note in suspects.column_notes.values())
    if has_fills or not suspects.body.all() or suspects.ambiguous_totals.any() or suspects.notes != probe.notes:
        return True
    table.column_notes = suspects.column_notes
    return table.options.totals != "include" and bool(len(find_total_candidates(suspects.columns, suspects.body).rows))


def open_file(path: Path, options: ReadOptions, order_by: str | None, timeout: float) -> RemoteTable | None:
    """Return None for a file that has to be loaded: one of another format, or one that is laid out as a report."""
    if options.sheet is not None:
        return None
    pattern = re.sub(r"[*?\[]", r"[\g<0>]", str(path))  # or DuckDB takes the name for a glob
    engine = DuckDB(timeout, [str(path), pattern])
    try:
        with path.open("rb") as file:
            is_parquet = detect_format(file.read(SIGNATURE_SIZE)) == "parquet"
        native = _describe_parquet(engine, path, pattern) if is_parquet else _import_delimited(engine, path, options)
        if native and not _has_report_layout(table := RemoteTable(engine, native, options), engine):
            return RemoteTable(engine, native, options, order_by) if order_by else table
    except BaseException:
        engine.close()
        raise
    engine.close()
    return None
