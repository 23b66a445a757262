"""On-disk caches of training results, and their keys."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import datasets
import numpy as np

import funql
import parser_model
from parser_model.evaluation.examples import Example

log = logging.getLogger(__name__)


def compute_fingerprint(examples: Sequence[Example]) -> str:
    """Hash `examples`, their tables, and the source files that determine the search results."""
    fields = [
        (item.id, item.question, item.answer, item.form, item.options, item.today, item.previous and item.previous.form)
        for item in examples
    ]
    digest = hashlib.sha256(repr(fields).encode())
    tables = {
        path for table in {item.table for item in examples} for path in (table, *table.glob("*")) if path.is_file()
    }
    language_directory, parser_directory = Path(funql.__file__).parent, Path(parser_model.__file__).parent
    code = [
        *language_directory.rglob("*.py"),
        *parser_directory.glob("linking/*.py"),
        *parser_directory.glob("steps/*.py"),
        *parser_directory.glob("synthesis/*.*"),
    ]
    for path in [
        *sorted(code),
        parser_directory / "search.py",
        parser_directory / "evaluation/scoring.py",
        *sorted(tables),
    ]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def map_with_cache(
    function: Callable[[int], dict[str, Any]],
    tables: Sequence[object],
    features: datasets.Features,
    directory: Path,
    workers: int,
    description: str,
) -> datasets.Dataset:
    """Map `function` over the indices of `tables`, in order. Calls are grouped by table, so that each is read once."""
    if not directory.exists():
        datasets.enable_progress_bars()
        sorted_indices = np.argsort([str(table) for table in tables], kind="stable")
        results = datasets.Dataset.from_dict({"index": sorted_indices}).map(
            function,
            input_columns="index",
            remove_columns="index",
            features=features,
            num_proc=workers if workers > 1 else None,
            keep_in_memory=True,
            new_fingerprint=directory.name[:60],
            desc=description,
        )
        temporary_directory = directory.with_name(directory.name + ".new")
        datasets.disable_progress_bars()
        results.select(sorted_indices.argsort(), keep_in_memory=True).save_to_disk(str(temporary_directory))
        temporary_directory.rename(directory)
    return datasets.load_from_disk(str(directory))


def create_checkpoint_directory(work_directory: Path, settings: object, examples: Sequence[Example]) -> Path:
    """The directory's name is a hash of `settings`, `examples`, and the code that builds a network's inputs."""
    parser_directory = Path(parser_model.__file__).parent
    patterns = ("neural/*.py", "t5/features.py", "training/*/instances.py", "training/*/records.py", "perturbation.py")
    code = [path.read_bytes() for pattern in patterns for path in sorted(parser_directory.glob(pattern))]
    digest = hashlib.sha256(repr((settings, compute_fingerprint(examples), code)).encode())
    (directory := work_directory / f"train-{digest.hexdigest()[:16]}").mkdir(parents=True, exist_ok=True)
    log.info("checkpoints are in %s", directory)
    return directory
