"""The learnt verifier: a logistic model of whether a reading is right, which orders the readings and gives confidence.

It is fitted to the beams of questions on held-out tables. Its strongest evidence of an omission is the encoder's own
relevance of each column, cell and literal, which is predicted before any form is decoded.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from parser_model.confidence import Features, predict_confidence
from parser_model.linking.question import merge_spans
from parser_model.neural.readings import Reading, find_unused_values, list_choices
from parser_model.neural.tensors import Category

MAX_VERIFIED_READINGS = 5
_MAX_PROBABILITY, _MAX_SURPRISAL = 1 - 1e-4, 6.0


def _compute_log_odds(probability: float) -> float:
    probability = min(max(probability, 1 - _MAX_PROBABILITY), _MAX_PROBABILITY)
    return math.log(probability / (1 - probability))


def _sum_surprisal(log_odds: Sequence[float]) -> float:
    """Return minus the log probability that events with these `log_odds` all happen, up to a bound."""
    return min(_MAX_SURPRISAL, float(np.logaddexp(0, -np.array(log_odds)).sum()))


def compute_reading_features(reading: Reading) -> Features:
    hypothesis, derivation = reading.hypothesis, reading.hypothesis.derivation
    chosen, is_form = set(list_choices(derivation)), derivation.result is not None
    omitted = [item for item in derivation.grammar.items if item not in chosen]
    used = merge_spans(choice.span for choice in chosen)
    unnamed = [choice for choice in chosen if not choice.span and "previous" not in choice.marks]
    named = merge_spans(
        item.span for item in omitted if item.category is Category.COLUMN and "named_wholly" in item.marks
    )
    has_no_value = [item for item in unnamed if not {"has_linked_cell", "has_named_cell"} & item.marks]
    return {
        "base": 1,
        "log_odds": _compute_log_odds(reading.probability),
        "similar_log_odds": _compute_log_odds(reading.similar_probability),
        "step_score": max(hypothesis.step_score, -_MAX_SURPRISAL),
        "size_score": max(hypothesis.size_score, -10),
        "log_step_count": math.log(len(derivation.steps)),
        "omission_surprisal": is_form * _sum_surprisal([-item.relevance for item in omitted]),
        "choice_surprisal": _sum_surprisal([choice.relevance for choice in chosen]),
        "is_absent": not is_form,
        "is_empty": is_form and not derivation.has_answer,
        "has_unused_value": is_form and bool(find_unused_values(derivation)),
        "has_unused_column": is_form and bool(named & ~used),
        "has_unused_name": is_form and bool(derivation.grammar.choices.question.names & ~used),
        "unnamed_columns": min(2, sum(choice.category is Category.COLUMN for choice in has_no_value)),
        "has_unnamed_cell": any(choice.category is Category.CELL for choice in unnamed),
    }


def verify_readings(weights: Features | None, readings: Sequence[Reading]) -> list[Reading]:
    """Return the first few `readings` with their chance of being right as `probability`, the likeliest first."""
    if not weights:
        return list(readings)
    verified = [
        replace(reading, probability=predict_confidence(weights, compute_reading_features(reading)))
        for reading in readings[:MAX_VERIFIED_READINGS]
    ]
    return sorted(verified, key=lambda reading: -reading.probability)
