"""`funql report`: a saved report, run on new data."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from funql import FunqlError
from funql.api import create_scope
from funql_app.cli.options import GlossaryPath, Today
from funql_app.cli.source_options import add_source_parameters
from funql_app.sources import Source


@add_source_parameters
def run_report(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A report that the page or the shell saved.")],
    source: Source,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An .html or .xlsx file. By default, FILE with .html.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")] = False,
    glossary: GlossaryPath = None,
    today: Today = None,
) -> None:
    """Run a saved report's forms on any data with the same columns, and write one page or a workbook.

    \b
    funql report review.toml march.xlsx --out march.html
    funql report review.toml shop/ --out review.xlsx
    """
    from funql_app.files import write_atomically
    from funql_app.reports.definition import read_report
    from funql_app.reports.page import render_page
    from funql_app.reports.workbook import render_workbook

    report, out = read_report(file), out or file.with_suffix(".html")
    if out.suffix.lower() not in (".html", ".htm", ".xlsx"):
        raise FunqlError(f"--out must end in .html or .xlsx, got {out}")
    if Path(source.location).resolve() in (out.resolve(), out.resolve().parent):
        raise FunqlError(f"{out} is part of the data, or would be read as such", hint="Name another with --out.")
    if out.exists() and not overwrite:
        raise FunqlError(f"{out} already exists", hint="Name another with --out, or pass --overwrite.")
    saved = {name: value for name, value in report.read_options.items() if name not in source.given_options}
    data = replace(source, **saved).load()
    sections = report.run(create_scope(data, glossary, today))
    is_workbook = out.suffix.lower() == ".xlsx"
    write_atomically(
        out, render_workbook(sections) if is_workbook else render_page(report.title, source.name, sections)
    )
    print(f"the report is in {out}")
