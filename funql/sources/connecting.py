"""`connect` and `open_source`: a source as a table that is queried where it is, or as whatever suits it."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from funql.columns import get_view
from funql.engines import DEFAULT_TIMEOUT_SECONDS
from funql.errors import TableError, require_extra
from funql.readers import BlanksMode, DateOrder, DecimalMark, ReadOptions, TotalsMode
from funql.readers.files import detect_file_format
from funql.sources.database import Database, check_timeout
from funql.sources.kinds import POSTGRES_PREFIXES, is_database, is_queried_in_place, is_spark_frame
from funql.table import Table

_MAX_LISTED_TABLES = 30


def _choose_table(database: Database, name: str | None) -> Table:
    """A name is looked up among the tables, and never becomes SQL."""
    by_title = {title: table for table, title in database.titles.items()}
    if name is None and len(by_title) == 1:
        return next(iter(by_title.values()))
    for table in (by_title.get(name or ""), database.find_table(name or "")):
        if table is not None:
            return table
    database.close()
    message = f"the database has no table {name!r}" if name else f"the database has {len(by_title)} tables"
    listed = ", ".join(list(by_title)[:_MAX_LISTED_TABLES])
    raise TableError(message, hint=f"Choose one with --table (in Python, an argument of funql.connect): {listed}")


def sort_rows(table: Table, order_by: str) -> Table:
    """Return the data rows of a table in memory, in the order of the column `order_by`."""
    if (column := table.find_column(order_by)) is None:
        raise TableError(
            f"order_by names no column: {order_by!r}", hint=f"The columns are: {', '.join(table.columns_by_name)}"
        )
    rows = table.body.nonzero()[0]
    rows = rows[np.argsort(get_view(column).sort_ranks[rows], kind="stable")]
    columns = [replace(column.cells, codes=column.codes[rows]) for column in table.columns]
    return Table(replace(table.contents, columns=columns, notes=table.notes), table.options, detect_layout=False)


def connect(
    source: Any,
    *,
    table: str | None = None,
    order_by: str | None = None,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    dates: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
    totals: TotalsMode | None = None,
    blanks: BlanksMode | None = None,
) -> Table:
    """Return a table that `funql.run` and `parser_model.ask` query where it is, and only read.

    `source` is a CSV or Parquet file, a Spark DataFrame, `spark:NAME`, or a database whose `table` is named.
    `order_by` names the column that orders the rows. No query may take longer than `timeout` seconds.
    """
    from funql.engines.remote_table import RemoteTable

    check_timeout(timeout)
    options = ReadOptions(None, dates, decimal, header_row, encoding, totals, blanks)
    read_arguments = {name: value for name, value in asdict(options).items() if name != "sheet"}
    if is_spark_frame(source) or is_database(source):
        schema = None
        if table and "." in table and str(source).startswith(POSTGRES_PREFIXES):
            schema, _, table = table.partition(".")
        tables = {"frame": source} if is_spark_frame(source) else source
        chosen = _choose_table(Database.load(tables, schema=schema, timeout=timeout, **read_arguments), table)
        if order_by and isinstance(chosen, RemoteTable):
            return RemoteTable(chosen.engine, chosen.native, options, order_by)
    elif table is not None:
        raise TableError("--table names a table of a database", hint="A workbook's sheet is named with --sheet.")
    elif detect_file_format(source) is None:
        hint = "What is read in place is a CSV or Parquet file, a database, or a Spark table."
        raise TableError("there is no such file", hint=hint)
    else:
        with require_extra("duckdb"):
            from funql.engines.files import open_file
        if (remote := open_file(Path(source).resolve(), options, order_by, timeout)) is not None:
            return remote
        chosen = Table.load(source, **read_arguments)
    return sort_rows(chosen, order_by) if order_by else chosen


def _discard_stale_values(tables: Iterable[Any]) -> None:
    """A connection that stays open must see what was written since its last use."""
    versions = {}
    for table in (table for table in tables if table.is_remote):
        if table.engine not in versions:
            versions[table.engine] = table.engine.fetch_data_version()
        table.set_data_version(versions[table.engine])


def open_source(source: Any) -> Table | Database:
    """Return the table or database that `source` names. A workbook is one table unless it is loaded as a `Database`."""
    if isinstance(source, Table | Database):
        _discard_stale_values(source.tables.values() if isinstance(source, Database) else [source])
        return source
    if is_database(source):
        return Database.load(source)
    return connect(source) if is_queried_in_place(source) else Table.load(source)
