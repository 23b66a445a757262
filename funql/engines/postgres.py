"""A PostgreSQL database, read in read-only transactions."""

import math
import threading
from dataclasses import replace

import psycopg
from psycopg.conninfo import conninfo_to_dict

from funql.engines.engine import Engine, NativeColumn, NativeTable, Row, ShippedTables, Storage
from funql.engines.postgres_indexes import TEXT_INDEXES, TextIndex
from funql.errors import EngineError, TableError
from funql.readers.sqlite import KeyDeclaration
from funql.sql.terms import Precision

_MAX_CONNECT_TIMEOUT = 10
_COLUMNS = """
SELECT n.nspname, c.relname, pg_table_is_visible(c.oid), a.attname, COALESCE(b.typname, t.typname),
    CASE WHEN b.oid IS NULL THEN a.atttypmod ELSE t.typtypmod END
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid
    JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN pg_type b ON b.oid = t.typbasetype
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND a.attnum > 0 AND NOT a.attisdropped
    AND n.nspname NOT IN ('pg_catalog', 'information_schema') AND has_schema_privilege(n.oid, 'USAGE')
    AND has_column_privilege(c.oid, a.attnum, 'SELECT')
ORDER BY 1, 2, a.attnum"""
_FOREIGN_KEYS = """
SELECT n.nspname, c.relname, a.attname, tn.nspname, t.relname, ta.attname
FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_class t ON t.oid = k.confrelid JOIN pg_namespace tn ON tn.oid = t.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = k.conkey[1]
    JOIN pg_attribute ta ON ta.attrelid = t.oid AND ta.attnum = k.confkey[1]
WHERE k.contype = 'f' AND cardinality(k.conkey) = 1"""
_INTEGER_DIGITS = {"int2": 5, "int4": 10, "int8": 19}


def _describe_column(header: str, sql: str, type_name: str, modifier: int) -> NativeColumn:
    if type_name in _INTEGER_DIGITS:
        return NativeColumn(header, Storage.DECIMAL, sql, Precision(_INTEGER_DIGITS[type_name], 0))
    if type_name in ("numeric", "money", "interval"):
        number = {
            "numeric": sql,
            "money": f"CAST({sql} AS NUMERIC)",
            "interval": f"TRIM_SCALE(EXTRACT(EPOCH FROM {sql}))",
        }[type_name]
        width, scale = divmod(modifier - 4, 1 << 16)
        precision = Precision.create(width - scale, scale) if type_name == "numeric" and modifier > 0 else None
        guarded = f"CASE WHEN ABS({number}) < 1e300 THEN {number} END"
        return NativeColumn(header, Storage.DECIMAL, guarded, precision, bare_sql=sql * (number == sql))
    if type_name in ("float4", "float8"):  # by way of text, a 32-bit 0.1 stays 0.1
        number = sql if type_name == "float8" else f"CAST(CAST({sql} AS TEXT) AS FLOAT8)"
        return NativeColumn(header, Storage.FLOAT, f"CASE WHEN ABS({sql}) < 'Infinity' THEN {number} END", bare_sql=sql)
    if type_name in ("date", "timestamp", "timestamptz"):
        return NativeColumn(
            header, Storage.TIMESTAMP, f"CASE WHEN ISFINITE({sql}) THEN CAST({sql} AS TIMESTAMP) END", bare_sql=sql
        )
    text = f"ARRAY_TO_STRING({sql}, ', ')" if type_name.startswith("_") else f"CAST({sql} AS TEXT)"
    return NativeColumn(header, Storage.TEXT, text)


class Postgres(Engine):
    dialect = "postgres"
    lower_template = 'LOWER({} COLLATE "C")'  # the same in every locale, and it sorts by code point
    matches_template = '({} COLLATE "C" ~ {})'
    seconds_template = "CAST(FLOOR(EXTRACT(EPOCH FROM {})) AS BIGINT)"

    def __init__(self, url: str, timeout: float) -> None:
        super().__init__(timeout)
        # The library's errors may quote the URL, or a part of a password that it took for something else.
        try:
            settings = conninfo_to_dict(url)
        except psycopg.Error:
            settings = {}
        if not settings or url.count("@") > 1 or "@" in url.partition("//")[2].partition("/")[2]:
            hint = "It reads postgresql://user:password@host/database. In a password, @ is %40, / is %2F and % is %25."
            raise TableError("the database's URL is not well formed", hint=hint)
        self._url, self._password, self._lock = url, str(settings.get("password") or "\0"), threading.Lock()
        self._is_closed = False
        self._connection = self._connect()

    def _connect(self) -> psycopg.Connection:
        """It sends no `options` and prepares no statement, since PgBouncer may refuse both."""
        timeout = math.ceil(min(self.timeout, _MAX_CONNECT_TIMEOUT))
        try:
            connection = psycopg.connect(
                self._url, connect_timeout=timeout, client_encoding="utf8", prepare_threshold=None
            )
        except psycopg.Error as error:
            cause = str(error).splitlines()[0].replace(self._password, "***")
            raise TableError(f"cannot connect to the database: {cause}") from None
        connection.read_only = True
        if connection.info.parameter_status("server_encoding") != "UTF8":  # there a letter may be one byte
            self.non_ascii_template = self.matches_template.format("{}", "'[^ -~]'")
        return connection

    def _fetch_once(self, query: str) -> list[Row]:
        settings = (
            f"statement_timeout = {math.ceil(1000 * self.timeout)}",
            "standard_conforming_strings = on",
            "DateStyle = ISO",
            "jit = off",
        )
        with self._connection.transaction(force_rollback=True):
            self._connection.execute("; ".join(f"SET LOCAL {setting}" for setting in settings).encode())
            return list(self._connection.execute(query.encode()).fetchall())

    def fetch(self, query: str, shipped: ShippedTables | None = None) -> list[Row]:
        try:
            with self._lock:
                try:
                    return self._fetch_once(query)
                except psycopg.OperationalError:
                    if self._is_closed or not self._connection.closed:
                        raise
                    self._connection = self._connect()  # a read can be repeated safely
                    return self._fetch_once(query)
        except psycopg.errors.QueryCanceled as error:
            raise self.build_timeout_error() from error
        except psycopg.Error as error:
            raise EngineError(f"PostgreSQL cannot compute this: {str(error).splitlines()[0]}") from error

    def fetch_data_version(self) -> object:
        return self.fetch("SELECT CAST(txid_current_snapshot() AS TEXT)")[0][0]

    def close(self) -> None:
        self._is_closed = True
        self._connection.close()

    def describe_tables(self, schema: str | None) -> tuple[dict[str, NativeTable], list[KeyDeclaration]]:
        """Return the readable tables and views of `schema`, or else of every schema, and their keys.

        Outside `schema` and the search path, a table's name has its schema before it.
        """
        tables: dict[str, NativeTable] = {}
        titles, indexes = {}, {tuple(row[:3]): row[3:] for row in self.fetch(TEXT_INDEXES)}
        for schema_name, name, is_visible, header, type_name, modifier in self.fetch(_COLUMNS):
            if schema in (None, schema_name):
                title = titles[schema_name, name] = name if schema or is_visible else f"{schema_name}.{name}"
                source = f"{self.quote_name(schema_name)}.{self.quote_name(name)}"
                description = f"{source} in the PostgreSQL database {self._connection.info.dbname}"
                table = tables.setdefault(title, NativeTable(source, [], description))
                column = _describe_column(header, self.quote_name(header), type_name, modifier)
                if found := indexes.get((schema_name, name, header)):
                    has_pattern_operators, collation = found
                    cells = f"SELECT {column.sql} COLLATE {self.quote_name(collation)} AS x FROM {source}"
                    index = TextIndex(cells, has_pattern_operators, self.quote_text)
                    column = replace(column, build_spelling_query=index.build_spelling_query)
                table.columns.append(column)
        keys = [
            KeyDeclaration(titles[row[0], row[1]], row[2], titles[row[3], row[4]], row[5])
            for row in self.fetch(_FOREIGN_KEYS)
            if (row[0], row[1]) in titles and (row[3], row[4]) in titles
        ]
        return tables, keys
