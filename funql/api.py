"""The functions that take a form and a source of data."""

import datetime
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from funql.binding import Glossary, Scope, bind
from funql.binding.glossary import GlossarySource
from funql.columns import Column, Kind
from funql.errors import FormError, FunqlError
from funql.execution.english import describe_program
from funql.execution.programs import Program
from funql.execution.traversal import iter_stored_fields, list_tables
from funql.results.description import DatabaseDescription, Description, describe_schema, describe_table
from funql.results.result import Result
from funql.results.runner import EngineName, Runner
from funql.results.tracing import TraceStep, trace_program
from funql.sources.connecting import open_source
from funql.sources.database import Database
from funql.syntax import Binary, Call, Form, Name, Number, Text, parse
from funql.table import Table

type Today = datetime.date | str | None


def create_scope(source: Any, glossary: GlossarySource | None = None, today: Today = None) -> Scope:
    if isinstance(source, Scope):
        return source
    if today is not None:
        try:
            today = datetime.date.fromisoformat(str(today)[:10])
        except ValueError:
            raise FunqlError(f"today must be a date such as 2024-03-31, got {today!r}") from None
    if glossary is None:
        return Scope(open_source(source), today=today)
    return Scope(open_source(source), Glossary.load(glossary), today)


@contextmanager
def _locate_errors(form: str | Form) -> Iterator[None]:
    try:
        yield
    except FormError as error:
        error.form = form if isinstance(form, str) else ""
        raise


def compile_form(form: str | Form, scope: Scope) -> Program:
    if not isinstance(form, str | Call | Binary | Name | Number | Text):
        raise FunqlError(f"form must be text, got {type(form).__name__}", hint="The form comes first, then the table.")
    with _locate_errors(form):
        return bind(parse(form) if isinstance(form, str) else form, scope)


def _create_runner(scope: Scope, engine: EngineName | None = None) -> Runner:
    return Runner.create(any(table.is_remote for table in scope.tables), engine)


def _check_ambiguities(form: str | Form, result: Result, runner: Runner) -> None:
    """Refuse a result that would differ if an ambiguous part of a table were read the other way."""
    columns: dict[Table, set[Column]] = defaultdict(set)
    for field in iter_stored_fields(result.program):
        if not (field.table.has_declared_types and field.kind is Kind.TEXT and field.view_name in ("", "text")):
            columns[field.table].add(field.column)
    for table in list_tables(result.program):
        for ambiguity in table.iter_ambiguities(columns[table]):
            scope = result.scope.with_table(table, table.reread(ambiguity.options))
            try:
                agrees = Result(scope, compile_form(form, scope), runner).texts == result.texts
            except FormError:
                agrees = False
            if not agrees:
                raise ambiguity.error


def run(
    form: str | Form,
    table: Any,
    *,
    engine: EngineName | None = None,
    glossary: GlossarySource | None = None,
    today: Today = None,
) -> Result:
    """Run a form on a table, a database, a file or a DataFrame. Bad input raises a `FunqlError`.

    `glossary` is a TOML file or a dict of a team's terms. `today` fixes the date that "last month" is relative to.
    """
    scope = create_scope(table, glossary, today)
    program, runner = compile_form(form, scope), _create_runner(scope, engine)
    with _locate_errors(form):
        result = Result(scope, program, runner)
    if any(table.may_be_ambiguous for table in scope.tables):
        _check_ambiguities(form, result, runner)
    return result


def explain(form: str | Form, table: Any, *, glossary: GlossarySource | None = None, today: Today = None) -> str:
    """Return the form in English."""
    return describe_program(compile_form(form, create_scope(table, glossary, today)))


def trace(form: str, table: Any, *, glossary: GlossarySource | None = None, today: Today = None) -> list[TraceStep]:
    """Return the form's steps from the inside out, with what each gave."""
    scope = create_scope(table, glossary, today)
    with _locate_errors(form):
        return trace_program(form, compile_form(form, scope), _create_runner(scope))


def to_sql(form: str | Form, table: Any, *, glossary: GlossarySource | None = None, today: Today = None) -> str:
    """Return the query that a remote table's engine runs, or for a loaded table the engine "duckdb"."""
    from funql.engines.running import format_sql

    with _locate_errors(form):
        return format_sql(compile_form(form, create_scope(table, glossary, today)))


def from_sql(sql: str, database: Any, *, glossary: GlossarySource | None = None) -> str:
    """Return a form for a SQLite query on a database in memory. Run both to check that they give the same rows."""
    from funql.translation.queries import translate_sql

    scope = create_scope(Database.load(database), glossary)
    assert scope.schema
    form = str(translate_sql(sql, scope.schema))
    compile_form(form, scope)
    return form


def describe(table: Any, *, glossary: GlossarySource | None = None) -> Description | DatabaseDescription:
    """Return how a table was read, or each table of a database and its keys."""
    scope = create_scope(table, glossary)
    return describe_schema(scope.schema) if scope.schema else describe_table(scope.tables[0])
