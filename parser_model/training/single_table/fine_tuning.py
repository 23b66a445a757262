"""Fine-tuning the single-table model on a user's questions, with replay to prevent catastrophic forgetting."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

from parser_model.evaluation.examples import Example, NoFormsError
from parser_model.model_directory import check_is_new, create_model_directory, write_meta
from parser_model.t5 import verifier
from parser_model.t5.export import restore_network
from parser_model.t5.model import IDENTITY, Model
from parser_model.training.caches import create_checkpoint_directory
from parser_model.training.labels import read_analyst_questions
from parser_model.training.processes import start_processes
from parser_model.training.single_table import instance_building
from parser_model.training.single_table.trainer import Schedule, Trainer

log = logging.getLogger(__name__)

_EPOCHS, _ENCODER_RATE, _RATE, _BATCH_SIZE = 3, 1e-4, 2e-4, 16
_MIN_INSTANCE_COUNT = 64  # fewer examples are repeated
_REPLAY_RATIO = 3  # generated and model-labelled questions per user example


def fine_tune_single_table_model(
    examples: Sequence[Example],
    base: Path,
    output_directory: Path,
    work_directory: Path,
    seed: int,
    workers: int,
    **metadata: Any,
) -> None:
    """Write a model with the verifier and calibration of `base` to `output_directory`. Store `metadata` with it."""
    check_is_new(output_directory)
    model = Model(base)
    directory = create_checkpoint_directory(work_directory, (seed, model.meta), examples)
    with start_processes().main_process_first():
        search_results = instance_building.find_forms(examples, work_directory, workers)
        instances = instance_building.build_initial_instances(
            examples, search_results, model.tokenizer, directory / "lessons", workers
        )
        # If the labelled form is not derivable from the question's words, train on the answer alone.
        examples = [
            example if instance else replace(example, form="")
            for example, instance in zip(examples, instances, strict=True)
        ]
        instances = instance_building.update_instances(examples, instances, base, directory / "explored", workers)
    trainable = [instance for instance in instances if instance]
    if not trainable:
        raise NoFormsError
    for example in (example for example, instance in zip(examples, instances, strict=True) if not instance):
        log.warning("%s is left out: its words lead to no form that gives its answer", example.id)
    trainable *= math.ceil(_MIN_INSTANCE_COUNT / len(trainable))
    replay_count = _REPLAY_RATIO * len(trainable) // 2
    analyst_examples = Random(seed).sample(pool := read_analyst_questions()[0], min(replay_count, len(pool)))
    with start_processes().main_process_first():
        replayed = instance_building.generate_instances(
            replay_count, f"{seed} replay", [], model.tokenizer, directory / "replay", workers
        )
        replayed += filter(
            None,
            instance_building.build_initial_instances(
                analyst_examples, None, model.tokenizer, directory / "written", workers
            ),
        )
    trainer = Trainer(
        restore_network(base), Schedule(_EPOCHS, _ENCODER_RATE, _RATE, _BATCH_SIZE, seed), directory / "parser.pt"
    )
    trainer.train_epochs(trainable + replayed, range(_EPOCHS), "fine-tuning")
    if not trainer.accelerator.is_main_process:
        return
    with create_model_directory(output_directory) as temporary_directory:
        trainer.export_model(model.tokenizer, temporary_directory)
        verifier.save_weights(model.weights, temporary_directory)
        tuning_metadata = {"questions": len(examples), "learnt_from": sum(map(bool, instances)), "base": model.meta}
        write_meta(
            temporary_directory, **IDENTITY, **metadata, calibration=model.meta.get("calibration"), **tuning_metadata
        )
