"""Running a program as SQL, on the engine that holds its tables."""

from contextlib import closing, nullcontext

from funql.engines import DEFAULT_TIMEOUT_SECONDS
from funql.engines.compiler import Query, compile_program
from funql.engines.engine import Engine
from funql.engines.remote_table import RemoteTable
from funql.errors import ExecutionError, require_extra
from funql.execution.outputs import OutputColumn
from funql.execution.programs import Program
from funql.execution.traversal import list_tables

MAX_RESULT_ROWS = 1_000_000


def _find_engine(query: Query) -> Engine | None:
    engines = {table.engine for table in query.plan.bases if isinstance(table, RemoteTable)}
    if len(engines) > 1:
        raise ExecutionError("the form reads tables of several connections", hint="Open them as one Database.")
    return engines.pop() if engines else None


def _fetch(query: Query, engine: Engine) -> list[OutputColumn]:
    sql = query.render(engine.dialect, inline_tables=not engine.can_register_tables)
    return query.read_rows(engine.fetch(sql, query.plan.shipped))


def run_in_engine(program: Program, *, row_limit: int | None = None) -> list[OutputColumn]:
    """A program on tables in memory runs in DuckDB. With `row_limit`, any rows up to that many are returned."""
    locks = (table.engine.cache_lock for table in list_tables(program) if isinstance(table, RemoteTable))
    with next(locks, nullcontext()):
        query = compile_program(program, row_limit=row_limit or MAX_RESULT_ROWS + 1, is_ordered=row_limit is None)
    if engine := _find_engine(query):
        columns = _fetch(query, engine)
    else:
        with require_extra("duckdb"):
            from funql.engines.duckdb_engine import DuckDB
        with closing(DuckDB(DEFAULT_TIMEOUT_SECONDS)) as engine:
            columns = _fetch(query, engine)
    if len(columns[0].values) > MAX_RESULT_ROWS:
        raise ExecutionError(f"the result has over {MAX_RESULT_ROWS:,} items", hint="Narrow it down, or count it.")
    return columns


def format_sql(program: Program) -> str:
    """Return a query that runs as it is on a database's table. For tables in memory, it reads their facets from `t`."""
    query = compile_program(program)
    engine = _find_engine(query)
    return query.render(engine.dialect if engine else "duckdb", inline_tables=engine is not None, is_pretty=True)
