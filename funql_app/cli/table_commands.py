"""Commands that run forms and describe data."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

import funql
from funql.results.runner import EngineName
from funql_app import exports, printing
from funql_app.cli.options import (
    AsCsv,
    AsJson,
    Explain,
    FormText,
    GlossaryPath,
    Today,
    check_one_format,
)
from funql_app.cli.source_options import add_source_parameters
from funql_app.sources import Source


@add_source_parameters
def run_form(
    source: Source,
    form: FormText,
    engine: Annotated[EngineName | None, typer.Option(help="Run the form as SQL, on the loaded table.")] = None,
    glossary: GlossaryPath = None,
    today: Today = None,
    explain: Explain = False,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Run a FunQL form on a table.

    \b
    funql run examples/olympics.csv "card(city(athens, all))"
    funql run examples/olympics.csv "top(nations, 3, all)" --csv
    """
    check_one_format(explain, as_json, as_csv)
    result = funql.run(form, source.load(), engine=engine, glossary=glossary, today=today)
    if as_json:
        printing.print_json(exports.format_result(result))
    elif as_csv:
        printing.print_csv(exports.format_result_csv(result))
    else:
        printing.print_result(result)
    if not as_json:
        printing.print_notes(result)
    if explain:
        printing.print_steps(form, result.scope)


@add_source_parameters
def print_sql(source: Source, form: FormText, glossary: GlossaryPath = None, today: Today = None) -> None:
    """Print a form as the SQL that an engine runs for it.

    \b
    funql sql examples/olympics.csv "year(max(nations, all))"
    """
    query = funql.to_sql(form, source.load(), glossary=glossary, today=today)
    print(printing.replace_controls(query, keep="\n") if sys.stdout.isatty() else query)


@add_source_parameters
def describe_data(source: Source, glossary: GlossaryPath = None, as_json: AsJson = False) -> None:
    """Show how a table was read: its rows and each column's name, type and statistics. Of a database, its keys too.

    \b
    funql describe examples/olympics.csv
    """
    description = funql.describe(source.load(), glossary=glossary)
    if as_json:
        printing.print_json(asdict(description))
    else:
        printing.print_description(description)
