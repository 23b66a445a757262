"""From questions to a T5 model: forms, records, fitting, export and calibration.

Every stage leaves its result in the work directory, so the same call resumes an interrupted one.
"""

import json
import logging
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from tokenizers import Tokenizer

from parser_model.evaluation.examples import DataError, Example
from parser_model.evaluation.wtq import split_dev_examples
from parser_model.model_directory import (
    META_FILE,
    NEURAL_IDENTITY,
    check_is_new,
    create_model_directory,
    write_meta,
)
from parser_model.neural.export import export_network
from parser_model.neural.fitting import Schedule, fit_network
from parser_model.neural.network import Network
from parser_model.neural.productions import PRODUCTIONS
from parser_model.parallel import map_examples
from parser_model.training.caches import create_checkpoint_directory
from parser_model.training.encoders import load_encoder
from parser_model.training.labels import attach_forms
from parser_model.training.multi_table.config import TrainingConfig
from parser_model.training.multi_table.corpus import Corpus, read_corpus
from parser_model.training.multi_table.records import load_records
from parser_model.training.multi_table.self_training import assign_form
from parser_model.training.multi_table.verifier_fitting import fit_verifier
from parser_model.training.processes import start_processes

log = logging.getLogger(__name__)


def write_model(network: Network, tokenizer: Tokenizer, out: Path, **metadata: Any) -> None:
    with create_model_directory(out) as temporary_path:
        export_network(network, tokenizer, temporary_path)
        write_meta(
            temporary_path,
            **NEURAL_IDENTITY,
            **{"productions": [production.name for production in PRODUCTIONS]} | metadata,
        )


def _assign_forms(examples: list[Example], model: Path | None, cache_path: Path, workers: int) -> list[Example]:
    if not cache_path.exists():
        assigned = map_examples(partial(assign_form, model), examples, workers, "searching")
        (temporary_path := cache_path.with_suffix(".new")).write_text(json.dumps([item.form for item in assigned]))
        temporary_path.replace(cache_path)
    return [replace(item, form=form) for item, form in zip(examples, json.loads(cache_path.read_text()), strict=True)]


def _train_round(
    corpus: Corpus, unlabelled: list[Example], config: TrainingConfig, directory: Path, number: int, workers: int
) -> None:
    if (out := directory / f"model-{number}").exists():
        return
    with PartialState().main_process_first():
        parts = {
            "train": corpus.train,
            "dev": corpus.dev,
            f"round-{number}": {"searched": [item for item in unlabelled if item.form]},
        }
        train_records, dev_records, searched_records = (
            [
                record
                for source, examples in part.items()
                for record in load_records(examples, source, directory / f"{name}-{source}.jsonl.gz", workers)
            ]
            for name, part in parts.items()
        )
    if not (records := train_records + searched_records):
        raise DataError("no training question has a form that gives its answer")
    t5, tokenizer = load_encoder(config.encoder, config.dropout)
    torch.manual_seed(config.seed)
    schedule = Schedule(
        config.epochs, config.batch_size, config.encoder_rate, config.rate, config.seed, config.short_share
    )
    network = fit_network(
        Network(t5, len(PRODUCTIONS), config.width),
        tokenizer,
        records,
        schedule,
        directory / f"round-{number}.pt",
        dev_records,
    )
    with PartialState().main_process_first():
        if not out.exists():
            write_model(network, tokenizer, out, records=Counter(record["source"] for record in records))


def train_model(
    train: Sequence[Example],
    dev: Sequence[Example],
    corpora_directory: Path,
    out: Path,
    work: Path,
    config: TrainingConfig,
    workers: int,
    **metadata: Any,
) -> None:
    """`train` and `dev` are of WikiTableQuestions. `metadata` go into the new model's `meta.json`."""
    check_is_new(out)
    if not corpora_directory.is_dir():
        raise DataError(f"{corpora_directory} is not a directory", hint="`funql data --corpora DIR` fills one.")
    (trainable_dev, held_out), processes = split_dev_examples(dev), start_processes()
    corpus = read_corpus(train, dev, corpora_directory, workers) if config.forms else Corpus({}, {})
    unlabelled = [
        example for example in (attach_forms if config.forms else list)([*train, *trainable_dev]) if not example.form
    ]
    directory, model = create_checkpoint_directory(work, config, [*unlabelled, *chain(*corpus.train.values())]), None
    for number in range(config.rounds + 1):
        with processes.main_process_first():
            unlabelled = _assign_forms(unlabelled, model, directory / f"round-{number}-forms.json", workers)
        _train_round(corpus, unlabelled, config, directory, number, workers)
        model = directory / f"model-{number}"
    if processes.is_main_process and model and (model / META_FILE).exists():
        with create_model_directory(out) as temporary_path:
            shutil.copytree(model, temporary_path, dirs_exist_ok=True)
            fit_verifier(
                temporary_path, corpus.calibration_examples or held_out, workers, **metadata, config=asdict(config)
            )
