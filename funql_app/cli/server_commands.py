"""Commands that keep the data and the model loaded: the shell, the page and the MCP server."""

from pathlib import Path
from typing import Annotated

import typer

import funql
from funql.errors import require_extra
from funql_app.cli.options import (
    DEFAULT_WORKSPACE,
    Corrections,
    GlossaryPath,
    MinConfidence,
    Model,
    ParserName,
    Today,
)
from funql_app.cli.source_options import add_source_parameters
from funql_app.configured_parser import ConfiguredParser
from funql_app.sources import Source


@add_source_parameters
def start_shell(
    source: Source,
    parser: ParserName = "t5",
    model: Model = None,
    glossary: GlossaryPath = None,
    today: Today = None,
    min_confidence: MinConfidence = None,
    examples: Corrections = None,
    history: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the lines that you type in this file.")
    ] = None,
) -> None:
    """Ask questions and run forms at a prompt, with the table and the model loaded once.

    \b
    funql shell examples/orders.csv
    """
    from funql_app.shell import Shell

    if source.location == "-":
        raise funql.FunqlError("the shell reads questions from standard input, so the table cannot come from there")
    configured_parser = ConfiguredParser.load(parser, model, glossary, min_confidence, today, examples)
    Shell(source.load(), configured_parser, history, source.given_options).run_loop()


@add_source_parameters
def start_server(
    source: Source | None = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. 0 takes any free one.")] = 8765,
    examples: Annotated[
        Path, typer.Option(metavar="FILE", help="Where the answers that you confirm or correct are kept.")
    ] = Path("funql-examples.jsonl"),
    workspace: Annotated[
        Path, typer.Option(metavar="DIR", help="Where threads and uploaded files are kept.")
    ] = DEFAULT_WORKSPACE,
    parser: ParserName = "t5",
    model: Model = None,
    glossary: GlossaryPath = None,
    today: Today = None,
    min_confidence: MinConfidence = None,
) -> None:
    """Serve a workspace of conversations, charts and reports, to you only.

    \b
    funql serve
    funql serve sales.xlsx --port 9000
    """
    with require_extra("web"):
        from funql_app.web.server import serve_workspace
        from funql_app.web.thread_store import ThreadStore
        from funql_app.web.workspace import StartupSource, Workspace
    configured_parser, directory = (
        ConfiguredParser.load(parser, model, glossary, min_confidence, today),
        workspace.resolve(),
    )
    launch = StartupSource.load(source) if source else None
    serve_workspace(
        Workspace(configured_parser, ThreadStore(directory), glossary or directory / "glossary.toml", examples, launch),
        port,
    )


@add_source_parameters
def start_mcp_server(
    source: Source,
    parser: ParserName = "t5",
    model: Model = None,
    glossary: GlossaryPath = None,
    today: Today = None,
    min_confidence: MinConfidence = None,
    examples: Corrections = None,
) -> None:
    """Give an agent the read-only tools describe, ask and run, by MCP over standard input and output.

    \b
    funql mcp sales.xlsx
    """
    with require_extra("mcp"):
        from funql_app.mcp_server import create_server
    if source.location == "-":
        raise funql.FunqlError("MCP uses standard input, so the table cannot come from there")
    configured_parser = ConfiguredParser.load(parser, model, glossary, min_confidence, today, examples)
    create_server(source.with_all_sheets().load(), configured_parser).run()
