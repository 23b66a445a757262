"""Commands that fetch the data set, and train parsers."""

import importlib
import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from funql.errors import FunqlError, require_extra
from funql_app.cli.options import (
    DEFAULT_DATA,
    DEFAULT_WORK,
    DEFAULT_WORKERS,
    Corpora,
    Examples,
    Limit,
    Model,
    ParserName,
    Work,
    Workers,
    WtqDirectory,
)


def download_data(data: WtqDirectory = DEFAULT_DATA, corpora: Corpora = None) -> None:
    """Download WikiTableQuestions (29 MB, CC BY-SA 4.0) and verify its checksum.

    With --corpora, in a clone, also download Spider, SQA and the public tables (35 MB) that NOTICE credits.

    \b
    funql data --data wtq
    """
    from parser_model.evaluation.download import download_corpora, download_release, is_present
    from parser_model.training.conversations import get_data_directory

    if corpora:
        download_corpora(corpora, get_data_directory() / "downloads.tsv")
        print(f"Spider, SQA and the public tables are in {corpora}")
    if not is_present(data):
        download_release(data)
    print(f"WikiTableQuestions is in {data}")


def search_forms(
    data: WtqDirectory = DEFAULT_DATA,
    split: Annotated[Literal["train", "dev", "train+dev"], typer.Option(help="Which questions.")] = "train",
    limit: Limit = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each question's forms here, as JSON Lines.")
    ] = None,
    work: Work = DEFAULT_WORK,
    workers: Workers = DEFAULT_WORKERS,
) -> None:
    """Find the forms that give each question's known answer. The result is cached.

    \b
    funql search --limit 500 --out forms.jsonl
    """
    from parser_model.evaluation.wtq import read_split

    examples = read_split(data, split)[:limit]
    with require_extra("train"):
        from parser_model.training.single_table.instance_building import find_forms
    forms = list(find_forms(examples, work, workers)["forms"])
    if out:
        rows = (
            {"id": item.id, "question": item.question, "forms": example_forms}
            for item, example_forms in zip(examples, forms, strict=True)
        )
        out.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    covered = sum(map(bool, forms))
    print(f"{covered:,} of {len(examples):,} questions ({covered / len(examples):.1%}) have a consistent form")


def train_parser(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new directory for the model.", show_default=False)],
    parser: ParserName = "t5",
    examples: Examples = None,
    model: Model = None,
    data: WtqDirectory = DEFAULT_DATA,
    corpora: Corpora = None,
    settings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --corpora: epochs, rates and other settings, as TOML.")
    ] = None,
    limit: Limit = None,
    encoder: Annotated[
        str | None, typer.Option(help="t5: a T5 on the Hugging Face hub, or a directory with one.")
    ] = None,
    rounds: Annotated[
        int | None, typer.Option(min=0, help="t5: rounds of self-training; 0 gives the tiny model.")
    ] = None,
    answers_alone: Annotated[
        bool, typer.Option("--answers-alone", help="t5: leave out the model-labelled forms and questions.")
    ] = False,
    seed: Annotated[int | None, typer.Option(min=0, help="The same seed gives the same model. By default 0.")] = None,
    work: Work = DEFAULT_WORK,
    workers: Workers = DEFAULT_WORKERS,
) -> None:
    """Train a parser. After an interruption, the same command resumes.

    With no other option, this rebuilds the single-table model, and with --corpora the multi-table one. --examples
    fine-tunes the default parser, or --model.

    \b
    funql train --out my-model
    funql train --examples questions.jsonl --out our-model
    """
    if (corpora and (examples or parser != "t5")) or (settings and not corpora):
        raise FunqlError("--corpora trains a t5 model from scratch, and --settings needs --corpora")
    if examples:
        if parser != "t5" or encoder or rounds is not None or answers_alone:
            raise FunqlError(
                "--examples fine-tunes a t5 model, and takes no --parser, --encoder, --rounds or --answers-alone"
            )
        with require_extra("train"):
            from parser_model.training.ensemble_tuning import fine_tune_model
        fine_tune_model(examples, model, out, work, seed or 0, workers, limit)
    elif model:
        raise FunqlError("--model names the model to fine-tune, which needs --examples")
    else:
        overrides = {"encoder": encoder, "rounds": rounds, "seed": seed}
        _train_from_scratch(parser, data, corpora, settings, out, work, limit, workers, overrides, answers_alone)
    print(f"the model is in {out}")


def _train_from_scratch(
    parser: str,
    data: Path,
    corpora: Path | None,
    settings: Path | None,
    out: Path,
    work: Path,
    limit: int | None,
    workers: int,
    overrides: dict[str, Any],
    answers_alone: bool,
) -> None:
    from parser_model.evaluation.wtq import read_split

    examples, dev = (read_split(data, split)[:limit] for split in ("train", "dev"))
    overrides = {name: value for name, value in overrides.items() if value is not None}
    options = "".join(
        f" --{name} {value}" for name, value in (overrides | {"limit": limit}).items() if value is not None
    )
    options += " --corpora DIR" * bool(corpora) + " --settings FILE" * bool(settings)
    metadata = {
        "data": "WikiTableQuestions 1.0.2, random-split-1",
        "command": f"funql train --out DIR --parser {parser}{options}{' --answers-alone' * answers_alone}",
    }
    if corpora:
        with require_extra("train"):
            from parser_model.training.multi_table import config, pipeline
        overrides = (config.read_settings(settings) if settings else {}) | overrides
        overrides |= {"forms": False} if answers_alone else {}
        pipeline.train_model(examples, dev, corpora, out, work, config.TrainingConfig(**overrides), workers, **metadata)
    elif parser == "t5":
        with require_extra("train"):
            from parser_model.training.single_table.config import SingleTableConfig
            from parser_model.training.single_table.pipeline import train_single_table_model
        train_single_table_model(
            examples,
            dev,
            out,
            work,
            SingleTableConfig(**overrides, forms=not answers_alone),
            workers,
            **metadata,
        )
    elif overrides.keys() - {"seed"}:
        raise FunqlError(f"--encoder and --rounds are for the t5 parser, not for {parser}")
    else:
        importlib.import_module(f"parser_model.{parser}.training").train(
            examples, dev, out, overrides.get("seed", 0), workers, **metadata
        )
