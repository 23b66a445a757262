"""`funql train --examples`: fine-tunes a single-table model, a multi-table model, or both parts of an ensemble."""

import hashlib
import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from funql.sources.kinds import is_database
from parser_model.corrections import load_examples
from parser_model.evaluation.examples import Example, NoFormsError
from parser_model.model_directory import (
    ENSEMBLE_IDENTITY,
    META_FILE,
    check_is_new,
    create_model_directory,
    find_ensemble_parts,
    is_neural_model,
    write_meta,
)
from parser_model.training.caches import create_checkpoint_directory
from parser_model.training.multi_table.fine_tuning import fine_tune_multi_table_model
from parser_model.training.processes import start_processes
from parser_model.training.single_table.fine_tuning import fine_tune_single_table_model

log = logging.getLogger(__name__)


def read_latest_examples(paths: Sequence[Path]) -> list[Example]:
    """A later line for a question corrects an earlier one."""
    latest = {
        (example.table, example.options, example.question, example.previous and example.previous.form): example
        for example in load_examples(paths)
    }
    return list(latest.values())


def fine_tune_model(
    paths: Sequence[Path],
    base: Path | None,
    output_directory: Path,
    work_directory: Path,
    seed: int,
    workers: int,
    max_examples: int | None = None,
) -> None:
    """Tune `base`, by default the shipped ensemble, on the examples files at `paths`.

    A part of an ensemble that can learn from none of the examples is copied unchanged.
    """
    check_is_new(output_directory)
    examples, is_main_process = read_latest_examples(paths)[:max_examples], start_processes().is_main_process
    data = [{"name": path.name, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()} for path in paths]

    def fine_tune_part(source: Path, target: Path) -> None:
        if not is_neural_model(source):
            supported = [example for example in examples if not (example.previous or is_database(example.table))]
            log.info("fine-tuning the single-table model on %d of %d examples", len(supported), len(examples))
            fine_tune_single_table_model(supported, source, target, work_directory, seed, workers, data=data)
        elif is_main_process:
            log.info("fine-tuning the multi-table model on %d examples", len(examples))
            fine_tune_multi_table_model(examples, source, target, work_directory, seed, data=data)

    if not (parts := find_ensemble_parts(base)):
        assert base
        return fine_tune_part(base, output_directory)
    settings = seed, data, [(part / META_FILE).read_bytes() for part in parts.values()]
    directory = create_checkpoint_directory(work_directory, settings, examples)
    tuned_parts = {name: directory / name for name in parts}
    for name, source in parts.items():
        try:
            if not tuned_parts[name].exists():
                fine_tune_part(source, tuned_parts[name])
        except NoFormsError:
            del tuned_parts[name]
    if not tuned_parts:
        raise NoFormsError
    if is_main_process:
        with create_model_directory(output_directory) as temporary_directory:
            for name, source in (parts | tuned_parts).items():
                shutil.copytree(source, temporary_directory / name)
            write_meta(temporary_directory, **ENSEMBLE_IDENTITY, data=data, seed=seed, tuned=list(tuned_parts))
        shutil.rmtree(directory)
