"""Estimation of switch probabilities: failure-adjusted maximisation (FAM; Cussens, 2001), and two baselines."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from funql.columns.decimals import Floats
from parser_model.grammar.graph import ExpectedCounts, ExplanationGraph

Method = Literal["fam", "em", "viterbi"]
"""Plain EM and Viterbi training ignore failed derivations."""

_STEP_GROWTH, _STEP_DECAY = 1.6, 0.25
_MAX_LOG_UPDATE = 1.0  # in a choice's log probability


class Estimate(NamedTuple):
    probabilities: Floats
    objective: float
    """The log likelihood, plus the log of the prior."""


def _normalize_switches(weights: Floats, graph: ExplanationGraph) -> Floats:
    return weights / np.bincount(graph.switches, weights)[graph.switches]


def iter_estimates(graph: ExplanationGraph, method: Method, pseudo_counts: Floats | float) -> Iterator[Estimate]:
    """Yield improving estimates, from uniform switches. `pseudo_counts` are a Dirichlet prior on each choice.

    If most derivations fail, failed counts dominate observed counts and FAM converges slowly. So `step_scale` grows
    while that raises the objective; otherwise the unscaled update is used, which never lowers it.
    """

    def evaluate_estimate(probabilities: Floats) -> tuple[Estimate, ExpectedCounts]:
        counts = graph.compute_counts(probabilities, viterbi=method == "viterbi")
        return Estimate(
            probabilities, counts.log_likelihood + float((pseudo_counts * np.log(probabilities)).sum())
        ), counts

    (estimate, counts), step_scale = evaluate_estimate(_normalize_switches(np.ones(len(graph.choices)), graph)), 1.0
    while True:
        yield estimate
        base_update = _normalize_switches(counts.observed + counts.failed * (method == "fam") + pseudo_counts, graph)
        if method == "fam":
            log_update = (
                np.clip(
                    np.log(base_update / estimate.probabilities) * (step_scale - 1), -_MAX_LOG_UPDATE, _MAX_LOG_UPDATE
                )
                * graph.may_fail
            )
            extrapolated = evaluate_estimate(_normalize_switches(base_update * np.exp(log_update), graph))
            if extrapolated[0].objective >= estimate.objective:
                (estimate, counts), step_scale = extrapolated, step_scale * _STEP_GROWTH
                continue
            step_scale = max(1, step_scale * _STEP_DECAY)
        estimate, counts = evaluate_estimate(base_update)
