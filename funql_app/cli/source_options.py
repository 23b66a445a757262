"""The argument and the options that name a command's data."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any

import typer

from funql_app.sources import Source

_DATA_HELP = (
    "A CSV, TSV, Excel, OpenDocument, HTML, Parquet or JSON Lines file; - for standard input; a directory of those; "
    "a SQLite or DuckDB file; postgresql://...; spark:NAME."
)
_DECLARATIONS = {
    "location": typer.Argument(metavar="DATA", help=_DATA_HELP, show_default=False),
    "sheet": typer.Option(metavar="NAME", help="The sheet of a workbook or table of a page, by name or number."),
    "all_sheets": typer.Option("--all-sheets", help="Read a workbook or a page as a database of its tables."),
    "dates": typer.Option(help="How to read 03/04/2023 where a column leaves it open."),
    "decimal": typer.Option(help="The decimal mark, where a column leaves it open."),
    "header_row": typer.Option(min=0, metavar="N", help="The row of headers, from 1; 0 if there is none."),
    "encoding": typer.Option(metavar="NAME", help="A text file's encoding, such as cp1250."),
    "totals": typer.Option(help="Exclude every row that may be a total, or include every row as data."),
    "blanks": typer.Option(help="Fill a blank in the leading columns with the label above, or keep it."),
    "in_place": typer.Option("--in-place", help="Query a CSV or Parquet file through DuckDB, as a huge one always is."),
    "table": typer.Option(metavar="NAME", help="One table of a database."),
    "schema": typer.Option(metavar="NAME", help="One schema of a PostgreSQL database."),
    "order_by": typer.Option(metavar="COLUMN", help="What orders the rows of a table that is read in place."),
    "timeout": typer.Option(metavar="SECONDS", help="The timeout of an engine's query."),
}


def add_source_parameters(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the parameter `source` of `command` with one for each field of `Source`."""
    own = inspect.signature(command).parameters
    is_optional = own["source"].default is None
    location, *options = (
        parameter.replace(annotation=Annotated[field.type, _DECLARATIONS[field.name]])
        for field, parameter in zip(fields(Source), inspect.signature(Source).parameters.values(), strict=True)
    )

    @functools.wraps(command)
    def run_command(**arguments: Any) -> None:
        source = Source(**{name: arguments.pop(name) for name in _DECLARATIONS})
        command(source=None if is_optional and not source.location else source, **arguments)

    location = location.replace(default="") if is_optional else location
    parameters = [*(location if name == "source" else parameter for name, parameter in own.items()), *options]
    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command
