"""The last stage of training any parser: calibrating its confidence on held-out questions."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

import funql
from parser_model import confidence
from parser_model.evaluation.examples import DataError, Example
from parser_model.linking import link_question
from parser_model.model_directory import read_meta, write_meta
from parser_model.omissions import OmissionDetector
from parser_model.parallel import map_examples
from parser_model.parsers import load_parser
from parser_model.proposals import Parser

log = logging.getLogger(__name__)


def _observe_example(parser: str, model_directory: Path, example: Example) -> tuple[confidence.Features, bool] | None:
    links = link_question(example.question, example.cached_table)
    proposal = cast("Parser", load_parser(parser, model_directory, 1)).propose(links)
    if not proposal.candidates:
        return None
    texts = funql.run(proposal.candidates[0].form, links.table).texts
    return confidence.compute_features(OmissionDetector(proposal.context), proposal), example.target.accepts(texts)


def calibrate_parser(
    model_directory: Path, dev: Sequence[Example], workers: int, extra_examples: Sequence[Example] = (), **metadata: Any
) -> None:
    """Add to `meta.json` the calibration on `dev` and `extra_examples`, the accuracy on `dev`, and `metadata`."""
    meta = read_meta(model_directory)
    load_parser.cache_clear()
    observations = map_examples(
        partial(_observe_example, meta["parser"], model_directory), [*dev, *extra_examples], workers, "calibrating"
    )
    if not any(observations):
        raise DataError("the model answers none of the dev questions")
    features, labels = zip(*filter(None, observations), strict=True)
    accuracy = sum(is_correct for _, is_correct in filter(None, observations[: len(dev)])) / len(dev)
    log.info("dev accuracy %.1f%%", 100 * accuracy)
    write_meta(
        model_directory,
        **meta
        | metadata
        | {"dev_accuracy": round(accuracy, 4), "calibration": confidence.fit_calibration(features, labels)},
    )
    load_parser.cache_clear()
