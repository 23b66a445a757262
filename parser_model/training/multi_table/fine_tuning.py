"""Fine-tunes the multi-table model on a user's questions, and replays model-labelled ones against forgetting."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

import torch
from tokenizers import Tokenizer

from parser_model.evaluation.examples import Example, NoFormsError
from parser_model.model_directory import NEURAL_IDENTITY, read_meta, wrap_read_errors
from parser_model.neural.export import restore_network
from parser_model.neural.fitting import Schedule, fit_network
from parser_model.neural.network import Network
from parser_model.neural.productions import PRODUCTIONS
from parser_model.neural.tensors import Record
from parser_model.runtime import TOKENIZER_FILE
from parser_model.training.caches import create_checkpoint_directory
from parser_model.training.labels import read_analyst_questions
from parser_model.training.multi_table.corpus import mark_absent
from parser_model.training.multi_table.pipeline import write_model
from parser_model.training.multi_table.records import try_build_record
from parser_model.training.multi_table.self_training import assign_form

log = logging.getLogger(__name__)

_ENCODER_RATE, _RATE, _BATCH_SIZE, _SHORT_SHARE = 3e-4, 4e-4, 12, 0.8
_MIN_REPEATS, _MIN_RECORD_COUNT = 3, 150
_REPLAYED_PER_RECORD = 2


def _build_example_record(example: Example, base: Path) -> Record | None:
    """Where the question's words cannot derive the given form, another form with the same answer is substituted."""
    if example.form and isinstance(record := try_build_record(mark_absent(example)), dict):
        return record
    example = assign_form(base, replace(example, form=""))
    return record if example.form and isinstance(record := try_build_record(example), dict) else None


def _sample_replay_records(count: int, seed: int) -> list[Record]:
    pool = read_analyst_questions()[0]
    examples = sorted(Random(seed).sample(pool, min(count, len(pool))), key=lambda example: example.table)
    return [record for example in examples if isinstance(record := try_build_record(mark_absent(example)), dict)]


def _reindex_productions(network: Network, names: Sequence[str]) -> None:
    """`names` are those of the network's productions. One that the registry has gained starts from random weights."""
    rows = dict(zip(names, network.encoder.productions.weight.detach(), strict=True))
    weights = [rows.get(production.name, torch.randn(network.decoder.width)) for production in PRODUCTIONS]
    network.encoder.productions = torch.nn.Embedding.from_pretrained(torch.stack(weights), freeze=False)  # type: ignore[no-untyped-call]


def fine_tune_multi_table_model(
    examples: Sequence[Example], base: Path, output_directory: Path, work_directory: Path, seed: int, **metadata: Any
) -> None:
    """Write a model with the verifier and ensemble weights of `base` to `output_directory`, and `metadata` with it."""
    meta = read_meta(base, **NEURAL_IDENTITY)
    records = []
    for example in examples:
        if record := _build_example_record(example, base):
            records.append(record)
        else:
            log.warning("%s is left out: its words lead to no form that gives its answer", example.id)
    if not records:
        raise NoFormsError
    repeated = records * max(_MIN_REPEATS, math.ceil(_MIN_RECORD_COUNT / len(records)))
    torch.manual_seed(seed)
    with wrap_read_errors(base):
        network, tokenizer = restore_network(base), Tokenizer.from_file(str(base / TOKENIZER_FILE))
        _reindex_productions(network, meta["productions"])
    network.encoder.t5.shared.requires_grad_(False)
    network = fit_network(
        network,
        tokenizer,
        repeated + _sample_replay_records(_REPLAYED_PER_RECORD * len(repeated), seed),
        Schedule(1, _BATCH_SIZE, _ENCODER_RATE, _RATE, seed, _SHORT_SHARE),
        create_checkpoint_directory(work_directory, (seed, meta), examples) / "fine-tuning.pt",
    )
    metadata |= {key: meta.pop(key, None) for key in ("verifier", "ensemble")}
    del meta["productions"]
    metadata |= {"seed": seed, "questions": len(examples), "learnt_from": len(records), "base": meta}
    write_model(network, tokenizer, output_directory, **metadata)
