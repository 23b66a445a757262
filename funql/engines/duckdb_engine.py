"""DuckDB, confined to the files that it is given and a temporary directory."""

import re
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa

from funql.engines.engine import Engine, NativeColumn, NativeTable, Row, ShippedTables, Storage
from funql.errors import EngineError, TableError
from funql.readers.sqlite import KeyDeclaration
from funql.sql.plan import ShippedColumn
from funql.sql.terms import Precision

_MEMORY_LIMIT = "1GB"
_BATCH_SIZE = 500_000
_INTEGER_DIGITS = {"TINYINT": 3, "SMALLINT": 5, "INTEGER": 10, "BIGINT": 20, "HUGEINT": 38}
_FOREIGN_KEYS = """SELECT table_name, constraint_column_names[1], referenced_table, referenced_column_names[1]
FROM duckdb_constraints() WHERE constraint_type = 'FOREIGN KEY' AND len(constraint_column_names) = 1"""


def _to_arrow(column: ShippedColumn) -> pa.Array:
    values = pa.array(column.values, mask=column.is_null, from_pandas=True)
    if column.precision:
        return values.cast(pa.decimal128(sum(column.precision), column.precision.scale), safe=False)
    return values.cast(pa.string()) if pa.types.is_null(values.type) else values


def describe_column(header: str, type_name: str, sql: str) -> NativeColumn:
    if type_name in ("DOUBLE", "FLOAT"):  # by way of text, a 32-bit 0.1 stays 0.1
        number = sql if type_name == "DOUBLE" else f"CAST(CAST({sql} AS VARCHAR) AS DOUBLE)"
        return NativeColumn(
            header, Storage.FLOAT, f"CASE WHEN ISFINITE({sql}) THEN {number} END", bare_sql=sql * (number == sql)
        )
    if digits := _INTEGER_DIGITS.get(type_name.removeprefix("U")):
        return NativeColumn(header, Storage.DECIMAL, sql, Precision(digits, 0))
    if match := re.fullmatch(r"DECIMAL\((\d+), ?(\d+)\)", type_name):
        return NativeColumn(header, Storage.DECIMAL, sql, Precision(int(match[1]) - int(match[2]), int(match[2])))
    if type_name == "INTERVAL":
        return NativeColumn(header, Storage.FLOAT, f"EPOCH({sql})")
    if type_name == "DATE" or (type_name.startswith("TIMESTAMP") and not type_name.endswith("]")):
        timestamp = f"CAST({sql} AS TIMESTAMP)"
        return NativeColumn(
            header, Storage.TIMESTAMP, f"CASE WHEN ISFINITE({timestamp}) THEN {timestamp} END", bare_sql=sql
        )
    if type_name == "BOOLEAN":
        return NativeColumn(header, Storage.TEXT, f"CASE {sql} WHEN TRUE THEN 'True' WHEN FALSE THEN 'False' END")
    text = f"ARRAY_TO_STRING({sql}, ', ')" if type_name.endswith("[]") else f"CAST({sql} AS VARCHAR)"
    return NativeColumn(header, Storage.TEXT, sql if type_name == "VARCHAR" else text)


class DuckDB(Engine):
    dialect = "duckdb"
    non_ascii_template = "STRLEN({0}) <> LENGTH({0})"
    matches_template = "REGEXP_MATCHES({}, {})"
    seconds_template = "CAST(FLOOR(EPOCH({})) AS BIGINT)"
    fractional_seconds_template = "(MICROSECOND({}) * 0.000001)"
    can_register_tables = True

    def __init__(self, timeout: float, readable_paths: Sequence[str] = (), database: Path | None = None) -> None:
        super().__init__(timeout)
        spill_directory = tempfile.mkdtemp(prefix="funql-")
        self._remove_spill_directory = weakref.finalize(self, shutil.rmtree, spill_directory, ignore_errors=True)
        config = {
            "memory_limit": _MEMORY_LIMIT,
            "temp_directory": spill_directory,
            "autoload_known_extensions": "false",
        }
        self._connection = duckdb.connect(config=dict(config))
        self._catalog = ""
        if database:
            try:
                self._connection.execute(f"ATTACH {self.quote_text(str(database))} AS source (READ_ONLY)")
            except duckdb.Error as error:
                raise TableError(f"{database} is not a DuckDB file that can be read: {error}") from error
            self._catalog = "USE source"
        self._connection.execute(
            f"SET allowed_paths = [{', '.join(map(self.quote_text, readable_paths))}]; SET GLOBAL TimeZone = 'UTC';"
            "SET enable_external_access = false; SET lock_configuration = true"
        )

    @contextmanager
    def _open_cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        try:
            with self._connection.cursor() as cursor, self.enforce_timeout(cursor.interrupt):
                yield cursor.execute(self._catalog) if self._catalog else cursor
        except duckdb.Error as error:
            cause = str(error).partition("\nPossible")[0].partition("\n\nLINE")[0].strip()
            raise EngineError(f"DuckDB cannot compute this: {cause}") from error
        except RuntimeError as error:  # which is how DuckDB reports Ctrl-C
            raise KeyboardInterrupt if "interrupted" in str(error) else error from None

    def fetch(self, query: str, shipped: ShippedTables | None = None) -> list[Row]:
        with self._open_cursor() as cursor:
            for name, columns in (shipped or {}).items():
                cursor.register(name, pa.table({alias: _to_arrow(column) for alias, column in columns.items()}))
            return list(cursor.execute(query).fetchall())

    def iter_batches(self, query: str) -> Iterator[list[Row]]:
        with self._open_cursor() as cursor:
            cursor.execute(query)
            yield list(cursor.fetchmany(_BATCH_SIZE))  # even if it is empty
            while rows := cursor.fetchmany(_BATCH_SIZE):
                yield list(rows)

    def iter_arrays(self, query: str) -> Iterator[pa.Array]:
        """Yield the first column of the result, in parts."""
        with self._open_cursor() as cursor:
            yield from (batch.column(0) for batch in cursor.sql(query).to_arrow_reader(_BATCH_SIZE))

    def append_rows(self, table_name: str, rows: pa.Table) -> None:
        """Add `rows` to a table in DuckDB's own memory, which spills to the temporary directory."""
        with self._open_cursor() as cursor:
            cursor.register("batch", rows)
            cursor.execute(
                f"CREATE TABLE IF NOT EXISTS {table_name} AS FROM batch LIMIT 0; INSERT INTO {table_name} FROM batch"
            )

    def close(self) -> None:
        self._connection.close()
        self._remove_spill_directory()

    def list_column_types(self, source: str) -> list[tuple[str, str]]:
        return [(name, type_name) for name, type_name, *_ in self.fetch(f"DESCRIBE SELECT * FROM {source}")]

    def describe_tables(self, file_name: str) -> tuple[dict[str, NativeTable], list[KeyDeclaration]]:
        """Return the tables and views of the attached database, and its keys."""
        tables = {}
        query = (
            "SELECT table_schema, table_name, table_type FROM information_schema.tables WHERE table_catalog = 'source'"
        )
        for schema, name, table_type in self.fetch(query):
            source = f"{self.quote_name(schema)}.{self.quote_name(name)}"
            types = self.list_column_types(source)
            columns = [describe_column(header, type_name, self.quote_name(header)) for header, type_name in types]
            has_row_ids = table_type == "BASE TABLE" and "rowid" not in dict(types)
            title = name if schema == "main" else f"{schema}.{name}"
            tables[title] = NativeTable(
                source, columns, f"{title} in the DuckDB file {file_name}", "rowid" if has_row_ids else None
            )
        return tables, [KeyDeclaration(*row) for row in self.fetch(_FOREIGN_KEYS)]
