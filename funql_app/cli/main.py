"""The `funql` command. Each subcommand imports what it needs when it runs, so that all of them start quickly."""

import io
import logging
import os
import sys
from typing import Annotated

import typer

from funql import FunqlError
from funql_app.cli import (
    ask_command,
    model_commands,
    report_command,
    scoring_command,
    server_commands,
    table_commands,
    upgrade_command,
)
from funql_app.printing import print_error

BAD_INPUT = 2

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
_TAKES_FORM = {"ignore_unknown_options": True}  # a form may start with a minus
app.command("ask")(ask_command.ask_question)
app.command("shell")(server_commands.start_shell)
app.command("serve")(server_commands.start_server)
app.command("report")(report_command.run_report)
app.command("mcp")(server_commands.start_mcp_server)
app.command("run", context_settings=_TAKES_FORM)(table_commands.run_form)
app.command("sql", context_settings=_TAKES_FORM)(table_commands.print_sql)
app.command("describe")(table_commands.describe_data)
app.command("data")(model_commands.download_data)
app.command("search")(model_commands.search_forms)
app.command("train")(model_commands.train_parser)
app.command("upgrade")(upgrade_command.upgrade_model)
app.command("eval")(scoring_command.score_parser)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"funql {version('funql')}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Answer plain-English questions about your data, offline.

    \b
    funql ask sales.csv "which region has the highest total revenue?"
    funql shell sales.csv
    funql serve sales.csv
    """


def _configure_output() -> None:
    if sys.stderr is None:  # `print` would then write to standard output
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    if sys.stdout is None:
        print_error(FunqlError("standard output is closed"))
        sys.exit(BAD_INPUT)
    if isinstance(sys.stdout, io.TextIOWrapper):
        if isinstance(sys.stdout.buffer, io.RawIOBase):  # unbuffered, it would ignore a partial write to a full disk
            sys.stdout = io.TextIOWrapper(
                io.BufferedWriter(sys.stdout.buffer), sys.stdout.encoding, line_buffering=True
            )
        sys.stdout.reconfigure(errors="backslashreplace")


def _discard_output() -> None:
    """Keep Python from failing again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main() -> None:
    _configure_output()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("parser_model").setLevel(logging.INFO)
    try:
        try:
            app(prog_name="funql")
        except SystemExit as exit_request:
            if isinstance(exit_request.__context__, BrokenPipeError):  # Typer's status for it, 1, means declined here
                raise exit_request.__context__ from None
            raise
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # the reader needs no more
        _discard_output()
    except (FunqlError, OSError) as error:
        print_error(error)
        if isinstance(error, OSError) and error.filename is None and sys.stdout.fileno() == 1:
            _discard_output()
        sys.exit(BAD_INPUT)
