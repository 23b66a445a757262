"""`funql upgrade`: trains a user's model again, with today's parser."""

from pathlib import Path
from typing import Annotated

import typer

from funql.errors import FunqlError, require_extra
from funql_app.cli.options import (
    DEFAULT_DATA,
    DEFAULT_WORK,
    DEFAULT_WORKERS,
    Corpora,
    Examples,
    Work,
    Workers,
    WtqDirectory,
)


def upgrade_model(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A directory from `funql train`.", show_default=False)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new directory for the model.", show_default=False)],
    examples: Examples = None,
    data: WtqDirectory = DEFAULT_DATA,
    corpora: Corpora = None,
    work: Work = DEFAULT_WORK,
    workers: Workers = DEFAULT_WORKERS,
) -> None:
    """Rebuild a model from its recorded settings and its examples files. MODEL itself is not changed.

    The files are looked for beside MODEL and in this directory, unless --examples names them. A model that was trained
    from scratch also needs --corpora.

    \b
    funql upgrade our-model --out our-model-2
    """
    from parser_model.evaluation.wtq import read_split
    from parser_model.model_directory import check_is_new
    from parser_model.model_history import locate_examples, read_history

    history = read_history(model)
    if out.resolve().is_relative_to(model.resolve()):
        raise FunqlError(f"--out must be outside {model}, which is left unchanged")
    check_is_new(out)
    paths = examples or [locate_examples(record, model) for record in history.examples]
    if not paths and history.settings is None:
        raise FunqlError(f"{model} is a copy of a shipped model", hint="Leave out --model to use today's.")
    with require_extra("train"):
        from parser_model.training import caches, ensemble_tuning
        from parser_model.training.multi_table import config, pipeline
    base = None
    if history.settings is not None:
        if corpora is None:
            raise FunqlError(
                f"{model} was trained from scratch, so its upgrade needs --corpora",
                hint="`funql data --corpora DIR` fills such a directory.",
            )
        settings = dict(history.settings)
        limit = settings.pop("limit")
        train, dev = (read_split(data, split)[:limit] for split in ("train", "dev"))
        base = caches.create_checkpoint_directory(work, history.settings, train) / "model" if paths else out
        if not base.exists():
            command = "funql upgrade" + f" --limit {limit}" * bool(limit)
            pipeline.train_model(
                train, dev, corpora, base, work, config.TrainingConfig(**settings), workers, command=command
            )
    if paths:
        ensemble_tuning.fine_tune_model(paths, base, out, work, history.seed, workers)
    print(f"the model is in {out}")
