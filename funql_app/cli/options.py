"""Arguments and options that several commands share."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer
from platformdirs import user_cache_path, user_data_path

from funql import FunqlError

CACHE = user_cache_path("funql")
DEFAULT_DATA, DEFAULT_WORK = CACHE / "wtq", CACHE / "work"
DEFAULT_WORKSPACE = user_data_path("funql")
DEFAULT_WORKERS = min(os.process_cpu_count() or 1, 8)

FormText = Annotated[str, typer.Argument(metavar="FORM", help="A FunQL form.", show_default=False)]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV, in which no cell is a formula.")]
Explain = Annotated[
    bool, typer.Option("--explain", help="Also show each step, with the rows that it kept, and the SQL.")
]
MinConfidence = Annotated[
    float | None, typer.Option(min=0, max=1, help='Say "not sure" below this. 0 always gives the best reading.')
]

ParserName = Annotated[Literal["t5", "rules", "grammar"], typer.Option(help="The parser.")]
Model = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A directory from `funql train`, in place of the shipped model.")
]
GlossaryPath = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Your own terms, measures, conditions and keys, as TOML.")
]
Today = Annotated[
    str | None, typer.Option(metavar="DATE", help='The date that "last month" is relative to, such as 2024-03-31.')
]
Examples = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="Questions and answers of your own, as JSON Lines. May be repeated."),
]
Corrections = Annotated[
    list[Path] | None,
    typer.Option("--examples", metavar="FILE", help="Saved examples, which apply at once. May be repeated."),
]

WtqDirectory = Annotated[Path, typer.Option(metavar="DIR", help="The WikiTableQuestions directory.")]
Corpora = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The directory of Spider, SQA and the public tables.")
]
Work = Annotated[Path, typer.Option(metavar="DIR", help="Where caches and checkpoints go.")]
Split = Annotated[
    Literal["train", "dev", "train+dev", "aside", "test"],
    typer.Option(help="Which questions. No model trains on aside, which is part of dev."),
]
Limit = Annotated[int | None, typer.Option(min=1, metavar="N", help="Take only the first N questions.")]
Workers = Annotated[int, typer.Option(min=1, metavar="N", help="How many processes to use.")]


def check_one_format(*chosen: bool) -> None:
    if sum(chosen) > 1:
        raise FunqlError("--json, --csv and --explain are mutually exclusive")
