"""Calibrate a parser's probability with a logistic model that predicts whether its answer is correct."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from funql.binding import bind
from funql.execution.traversal import iter_stored_fields
from parser_model.linking.question import merge_spans
from parser_model.omissions import OmissionDetector
from parser_model.proposals import Proposal

Features = Mapping[str, float]

_MAX_PROBABILITY = 1 - 1e-4
_RIDGE = 1.0
_NEWTON_STEPS = 25


def compute_features(detector: OmissionDetector, proposal: Proposal) -> Features:
    """Return the features that predict whether the first candidate is right, such as its unused words."""
    best, context, links = proposal.candidates[0], detector.context, detector.links
    probability = min(max(best.probability, 1 - _MAX_PROBABILITY), _MAX_PROBABILITY)
    used_columns = {field.column for field in iter_stored_fields(bind(best.form, links.table))}.intersection(
        links.headers
    )
    explained = best.used | merge_spans(links.headers[column].span for column in used_columns)
    named = merge_spans(header.span for header in links.headers.values() if header.share == 1)
    columns_with_cells = {cell.column for cell in links.cells if cell.span & best.used}
    return {
        "base": 1,
        "log_odds": math.log(probability / (1 - probability)),
        "probability": probability,
        "unlinked_words": min(3, (merge_spans(context.unlinked_spans) & ~best.used).bit_count()),
        "unused_headers": min(2, (named & ~explained & ~context.cue_span).bit_count()),
        "unnamed_columns": min(2, sum(not links.headers[column].share for column in used_columns - columns_with_cells)),
        "objection": bool(detector.find_rejection_reason(best)),
        "guesses": bool(best.guesses),
        "runner_up": sum(item.probability for item in proposal.candidates[1:2]),
        "dead_end": bool(proposal.empty_candidate),
    }


def predict_confidence(weights: Features, features: Features) -> float:
    return 1 / (1 + math.exp(-sum(weight * features[name] for name, weight in weights.items())))


def fit_calibration(observed: Sequence[Features], labels: Sequence[bool]) -> Features:
    """Fit a logistic regression by Newton's method, regularized towards the parser's own probability."""
    names = list(observed[0])
    inputs = np.array([[item[name] for name in names] for item in observed], dtype=np.float64)
    start = np.array([name == "log_odds" for name in names], dtype=np.float64)
    weights = np.zeros(len(names))
    for _ in range(_NEWTON_STEPS):
        probabilities = 1 / (1 + np.exp(-inputs @ weights))
        hessian = inputs.T * (probabilities * (1 - probabilities)) @ inputs + _RIDGE * np.eye(len(names))
        weights -= np.linalg.solve(hessian, inputs.T @ (probabilities - np.array(labels)) + _RIDGE * (weights - start))
    return dict(zip(names, weights.round(4).tolist(), strict=True))
