"""Fitting the verifier to the readings of questions that the network was not trained on."""

import logging
from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, cast

import funql
from funql.api import create_scope
from parser_model.answers import Turn
from parser_model.confidence import Features, fit_calibration, predict_confidence
from parser_model.evaluation.examples import DataError, Example
from parser_model.model_directory import NEURAL_IDENTITY, read_meta, write_meta
from parser_model.neural.answering import ParsedQuestion, parse_question
from parser_model.neural.readings import Reading
from parser_model.neural.verifier import MAX_VERIFIED_READINGS, compute_reading_features
from parser_model.parallel import map_examples
from parser_model.parsers import load_parser
from parser_model.proposals import Decoder

log = logging.getLogger(__name__)


class LabelledReading(NamedTuple):
    features: Features
    is_right: bool


def _check_reading(parsed: ParsedQuestion, reading: Reading, example: Example) -> bool:
    try:
        result = parsed.run_reading(reading, 1).result if reading.form else None
    except funql.FunqlError:
        return False
    return example.accepts(result) if result and result.texts else not example.has_answer


def create_labelled_turn(example: Example) -> Turn | None:
    """Return the question before `example`, with its labelled form."""
    if (previous := example.previous) is None:
        return None
    return Turn(previous.question, funql.parse(previous.form) if previous.has_form else None)


def label_readings(model_directory: Path, example: Example) -> list[LabelledReading]:
    model, turn = cast("Decoder", load_parser("t5", model_directory, 1)), create_labelled_turn(example)
    parsed = parse_question(model, example.question, create_scope(example.cached_table, today=example.today), turn)
    return [
        LabelledReading(compute_reading_features(reading), _check_reading(parsed, reading, example))
        for reading in parsed.readings[:MAX_VERIFIED_READINGS]
    ]


def fit_verifier(directory: Path, examples: Sequence[Example], workers: int, **metadata: Any) -> None:
    """Add to `meta.json` the verifier, the accuracy on `examples`, and the `metadata`."""
    beams = list(filter(None, map_examples(partial(label_readings, directory), examples, workers, "verifying")))
    if not beams:
        raise DataError("the model answers none of the dev questions")
    weights = fit_calibration(*zip(*chain(*beams), strict=True))
    chosen = (max(beam, key=lambda item: predict_confidence(weights, item.features)) for beam in beams)
    log.info("dev accuracy %.1f%%", 100 * (accuracy := sum(item.is_right for item in chosen) / len(examples)))
    meta = read_meta(directory, **NEURAL_IDENTITY)
    write_meta(directory, **meta | metadata | {"dev_accuracy": round(accuracy, 4), "verifier": weights})
    load_parser.cache_clear()
