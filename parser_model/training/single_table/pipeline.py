"""Training the single-table model: search, a tiny model, rounds of self-training, and the verifier.

Every stage caches its result in the work directory, so the same call resumes an interrupted run.
"""

import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from tokenizers import Tokenizer

from parser_model.calibration import calibrate_parser
from parser_model.evaluation.examples import DataError, Example
from parser_model.evaluation.wtq import split_dev_examples
from parser_model.model_directory import (
    META_FILE,
    check_is_new,
    create_model_directory,
    read_meta,
    write_meta,
)
from parser_model.t5 import verifier
from parser_model.t5.model import IDENTITY
from parser_model.t5.network import Network
from parser_model.training.caches import create_checkpoint_directory
from parser_model.training.encoders import load_pretrained_tokenizer
from parser_model.training.labels import attach_forms, read_analyst_questions, read_quiz_questions
from parser_model.training.processes import start_processes
from parser_model.training.single_table import instance_building, verifier_fitting
from parser_model.training.single_table.config import SingleTableConfig
from parser_model.training.single_table.instances import TrainingInstance
from parser_model.training.single_table.trainer import Schedule, Trainer


@dataclass
class _Source:
    """The examples of one data source, and their training instances."""

    name: str
    examples: Sequence[Example]
    instances: list[TrainingInstance | None]


@dataclass
class _TrainingRun:
    config: SingleTableConfig
    tokenizer: Tokenizer
    directory: Path
    workers: int
    sources: list[_Source] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)

    def add_source(self, name: str, examples: Sequence[Example], *, should_search: bool) -> None:
        with PartialState().main_process_first():
            search_results = (
                instance_building.find_forms(examples, self.directory.parent, self.workers) if should_search else None
            )
            instances = instance_building.build_initial_instances(
                examples, search_results, self.tokenizer, self.directory / name, self.workers
            )
        self.sources.append(_Source(name, examples, instances))

    def update_instances(self, model_directory: Path) -> None:
        for source in (source for source in self.sources if not all(example.form for example in source.examples)):
            with PartialState().main_process_first():
                directory = self.directory / f"{source.name}-after-{model_directory.name}"
                source.instances = instance_building.update_instances(
                    source.examples, source.instances, model_directory, directory, self.workers
                )

    def train_round(
        self, name: str, trainer: Trainer, epochs: range, dev: Sequence[Example], *, should_generate: bool
    ) -> Path:
        """Train, export and evaluate a model. Each round generates new questions."""
        model_directory, first_source = self.directory / name, self.sources[0]
        count, tables = (
            round(should_generate * self.config.generated * len(first_source.examples)),
            {example.table for example in first_source.examples},
        )
        with PartialState().main_process_first():
            seed, directory = f"{self.config.seed} {name}", self.directory / f"for-{name}"
            generated = instance_building.generate_instances(
                count, seed, sorted(tables), self.tokenizer, directory, self.workers
            )
        instances = {source.name: list(filter(None, source.instances)) for source in self.sources} | {
            "generated": generated
        }
        trainer.train_epochs(
            [instance for source_instances in instances.values() for instance in source_instances], epochs, name
        )
        with PartialState().main_process_first():
            if not (model_directory / META_FILE).exists():
                trainer.export_model(self.tokenizer, model_directory)
                write_meta(model_directory, **IDENTITY)
            if "dev_accuracy" not in read_meta(model_directory):
                calibrate_parser(model_directory, dev, self.workers)
        sizes = {name: len(source_instances) for name, source_instances in instances.items()}
        self.history.append(
            {"round": name, **sizes, "scored_on": len(dev), "dev_accuracy": read_meta(model_directory)["dev_accuracy"]}
        )
        return model_directory


def train_single_table_model(
    examples: Sequence[Example],
    dev: Sequence[Example],
    output_directory: Path,
    work_directory: Path,
    config: SingleTableConfig,
    workers: int,
    **metadata: Any,
) -> None:
    """Write a new model to `output_directory`, with `metadata` in its `meta.json`.

    Most of `dev` trains the verifier, on the beams of the penultimate round, and is then added to the last round's
    training data. The rest is held out for calibration.
    """
    check_is_new(output_directory)
    start_processes()
    verifier_dev, held_out = split_dev_examples(dev)
    model_written, held_out_analysts = read_analyst_questions() if config.forms else ([], [])
    if config.forms:
        examples, verifier_dev, model_written = (
            attach_forms(examples),
            attach_forms(verifier_dev),
            [*read_quiz_questions(examples), *model_written],
        )
    directory = create_checkpoint_directory(
        work_directory, config, [*examples, *verifier_dev, *held_out, *model_written]
    )
    run = _TrainingRun(config, load_pretrained_tokenizer(config.encoder), directory, workers)
    run.add_source("train", examples, should_search=True)
    if not any(run.sources[0].instances):
        raise DataError("no training question has a form that gives its answer")
    if model_written and not config.rounds:
        run.add_source("written", model_written, should_search=False)

    torch.manual_seed(config.seed)
    schedule = Schedule(config.tiny_epochs, config.tiny_rate, config.tiny_rate, config.batch_size, config.seed)
    trainer = Trainer(Network.create_tiny(config.encoder, config.tiny_width), schedule, directory / "tiny.pt")
    verifier_base_model = model_directory = run.train_round(
        "tiny", trainer, range(schedule.epochs), dev, should_generate=not config.rounds
    )
    if config.rounds:
        if model_written:
            run.add_source("written", model_written, should_search=False)
        torch.manual_seed(config.seed)
        epochs_per_round = config.epochs_per_round
        rates = config.encoder_rate, config.rate
        schedule = Schedule(
            config.rounds * epochs_per_round, *rates, config.batch_size, config.seed, averaged=config.rounds > 1
        )
        trainer = Trainer(Network.load_pretrained(config.encoder, config.width), schedule, directory / "parser.pt")
        for round_number in range(1, config.rounds + 1):
            if is_last := round_number == config.rounds > 1 and bool(verifier_dev):
                run.add_source("dev", verifier_dev, should_search=True)
            if round_number > 1:
                run.update_instances(model_directory)
            previous_model, epochs = (
                model_directory,
                range((round_number - 1) * epochs_per_round, round_number * epochs_per_round),
            )
            model_directory = run.train_round(
                f"round-{round_number}", trainer, epochs, held_out if is_last else dev, should_generate=True
            )
            verifier_base_model = previous_model if is_last else model_directory

    if PartialState().is_main_process:
        with create_model_directory(output_directory) as temporary_directory:
            shutil.copytree(model_directory, temporary_directory, dirs_exist_ok=True)
            if verifier_examples := [*verifier_dev, *held_out_analysts]:
                verifier.save_weights(
                    verifier_fitting.fit_weights(
                        verifier_fitting.label_beams(verifier_base_model, verifier_examples, workers)
                    ),
                    temporary_directory,
                )
            metadata |= {"questions": len(examples), "recipe": asdict(config), "rounds": run.history}
            calibrate_parser(temporary_directory, held_out, workers, held_out_analysts, **metadata)
