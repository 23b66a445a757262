"""`Database`: several tables, in memory or in an engine."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from funql.engines import DEFAULT_TIMEOUT_SECONDS
from funql.errors import FunqlError, TableError, require_extra
from funql.readers import BlanksMode, DateOrder, DecimalMark, ReadOptions, TotalsMode
from funql.readers.files import detect_file_format
from funql.readers.sqlite import KeyDeclaration, read_sqlite
from funql.sources.files import load_directory, load_file_tables
from funql.sources.kinds import SPARK_PREFIX, is_spark_frame, is_url
from funql.table import Schema, Table

_MAX_TIMEOUT_SECONDS = 1_000_000


def check_timeout(timeout: float) -> None:
    if not 0 < timeout <= _MAX_TIMEOUT_SECONDS:
        raise TableError(
            f"timeout must be a number of seconds above 0 and up to {_MAX_TIMEOUT_SECONDS:,}, got {timeout}"
        )


class Database(Schema):
    """Several tables and the keys between them. It is accepted wherever a `Table` is."""

    def __repr__(self) -> str:
        return f"<Database of {', '.join(self.tables)}>"

    @classmethod
    def load(
        cls,
        source: Any,
        *,
        schema: str | None = None,
        timeout: float = DEFAULT_TIMEOUT_SECONDS,
        dates: DateOrder | None = None,
        decimal: DecimalMark | None = None,
        header_row: int | None = None,
        encoding: str | None = None,
        totals: TotalsMode | None = None,
        blanks: BlanksMode | None = None,
    ) -> Database:
        """Open a directory of tables, a workbook, a SQLite or DuckDB file, or a dict of names to paths or DataFrames.

        It also takes a `postgresql://` URL, whose `schema` may be named, and `spark:` or `spark:DATABASE`. Those and a
        DuckDB file are queried where they are, within `timeout` seconds. The other arguments are as in `Table.load`.
        """
        if isinstance(source, Database):
            return source
        check_timeout(timeout)
        options, file_format = (
            ReadOptions(None, dates, decimal, header_row, encoding, totals, blanks),
            detect_file_format(source),
        )
        if is_url(source) or file_format == "duckdb":
            return _open_engine_database(source, schema, timeout, options)
        if isinstance(source, Mapping):
            return cls(_load_mapping(source, timeout, options))
        if file_format == "sqlite":
            contents, declarations = read_sqlite(Path(source))
            return cls(
                {name: Table(item, options, detect_layout=False) for name, item in contents.items()}, declarations
            )
        if isinstance(source, str | os.PathLike) and os.path.isdir(source):
            tables, notes = load_directory(Path(source), options)
            return cls(tables, notes=notes)
        is_file = isinstance(source, str | os.PathLike) or hasattr(source, "read")
        return cls(load_file_tables(source, options) if is_file else {"table": Table.load(source, **asdict(options))})


def _load_mapping(sources: Mapping[Any, Any], timeout: float, options: ReadOptions) -> dict[str, Table]:
    def load_table(source: Any) -> Table:
        return Table.load(source, **asdict(options))

    if frames := list(filter(is_spark_frame, sources.values())):
        from funql.engines.remote_table import RemoteTable
        from funql.engines.spark import Spark

        engine = Spark(frames[0].sparkSession, timeout)
        return {
            str(name): RemoteTable(engine, engine.describe_frame(source), options)
            if is_spark_frame(source)
            else load_table(source)
            for name, source in sources.items()
        }
    return {str(name): load_table(source) for name, source in sources.items()}


def _open_engine_database(source: Any, schema: str | None, timeout: float, options: ReadOptions) -> Database:
    from funql.engines.engine import Engine
    from funql.engines.remote_table import RemoteTable

    engine: Engine
    declarations: list[KeyDeclaration]
    if str(source).startswith(SPARK_PREFIX):
        with require_extra("spark"):
            from funql.engines.spark import Spark, get_session
        engine, name = Spark(get_session(), timeout), source.removeprefix(SPARK_PREFIX)
        natives, declarations = (
            {name: engine.describe_table(name)} if engine.has_table(name) else engine.describe_tables(name),
            [],
        )
    elif is_url(source):
        with require_extra("postgres"):
            from funql.engines.postgres import Postgres
        engine = Postgres(source, timeout)
        natives, declarations = engine.describe_tables(schema)
    else:
        with require_extra("duckdb"):
            from funql.engines.duckdb_engine import DuckDB
        engine = DuckDB(timeout, database=Path(source).resolve())
        natives, declarations = engine.describe_tables(Path(source).name)
    try:
        return Database({name: RemoteTable(engine, native, options) for name, native in natives.items()}, declarations)
    except FunqlError:
        engine.close()
        raise
