"""Beam search over derivations. One is dropped as soon as it fails to bind or to run, or repeats an argument."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from funql import FormError
from funql.columns import Mask
from parser_model.neural.derivation import MANY_ITEMS_CLASS, Derivation, Grammar
from parser_model.neural.productions import ABSENT, PRODUCTION_INDICES, PRODUCTIONS
from parser_model.neural.tensors import Category

BEAM_SIZE, MAX_STEPS = 8, 80
SIZE_WEIGHT = 0.6
"""Of the log probability that the network gave to the size of each operator's result."""
COVERAGE_WEIGHT = 0.5
"""Of the encoder's relevance of each table, column, cell and literal, which counts the first time that it is chosen."""
_MAX_SCORE_GAP, _MAX_TRIES, _MAX_RELEVANCE = 7.0, 40, 4.0

type Floats = NDArray[Any]
type Scorer = Callable[[Sequence[Derivation], Sequence[int], Mask], tuple[Floats, Floats]]
"""Takes derivations, the index of each one's parent in the last call, and their legal steps [N, C].

Returns the log probabilities of those steps, and of each class of size.
"""


class Hypothesis(NamedTuple):
    derivation: Derivation
    step_score: float = 0
    """The sum of its steps' log probabilities."""
    size_score: float = 0
    coverage_score: float = 0
    parent: int = 0

    @property
    def score(self) -> float:
        return self.step_score + SIZE_WEIGHT * self.size_score + COVERAGE_WEIGHT * self.coverage_score


def _compute_coverage_gains(grammar: Grammar) -> Floats:
    """Return, for each step, minus the log probability that the form omits it. `ABSENT` omits nothing."""
    relevances = [-math.inf if item.category is Category.WORD else item.relevance for item in grammar.items]
    gains = np.pad(np.logaddexp(0, np.minimum(relevances, _MAX_RELEVANCE)), (len(PRODUCTIONS), 0))
    gains[PRODUCTION_INDICES[ABSENT]] = gains.sum()
    return gains


def _score_size(derivation: Derivation, log_probabilities: Floats) -> float:
    """Return the log probability of the last result's size. On a sample, that size is only a lower bound."""
    if not (size_class := derivation.size_class):
        return 0
    if derivation.grammar.is_sampled:
        return float(log_probabilities[min(size_class, MANY_ITEMS_CLASS) :].max())
    return float(log_probabilities[size_class])


def search_beam(grammar: Grammar, score_steps: Scorer, beam_size: int = BEAM_SIZE) -> list[Hypothesis]:
    """Return the finished hypotheses, the best first."""
    beam, best_score = [Hypothesis(Derivation(grammar))], -math.inf
    finished: list[Hypothesis] = []
    first_gains = _compute_coverage_gains(grammar)
    for _ in range(MAX_STEPS):
        derivations = [item.derivation for item in beam]
        legal = np.array([grammar.find_legal_steps(derivation) for derivation in derivations])
        step_scores, size_scores = score_steps(derivations, [item.parent for item in beam], legal)
        beam = [
            item._replace(size_score=item.size_score + _score_size(item.derivation, sizes))
            for item, sizes in zip(beam, size_scores, strict=True)
        ]
        gains = np.tile(first_gains, (len(beam), 1))
        for row, derivation in zip(gains, derivations, strict=True):
            row[list(derivation.steps)] = 0
        totals = step_scores + COVERAGE_WEIGHT * gains + np.array([[item.score] for item in beam])
        totals[~legal] = -np.inf
        extended: list[Hypothesis] = []
        # Prune against the best form that has an answer. The score of `ABSENT` bounds no form's.
        floor = best_score - _MAX_SCORE_GAP
        for flat_index in np.argsort(-totals, axis=None)[:_MAX_TRIES].tolist():
            index, step = divmod(flat_index, totals.shape[1])
            if len(extended) == beam_size or totals[index, step] <= floor:
                break
            item, step_score = beam[index], float(step_scores[index, step])
            with suppress(FormError):
                if (derivation := item.derivation.advance(step)).has_repeated_argument:
                    continue
                child = Hypothesis(
                    derivation,
                    item.step_score + step_score,
                    item.size_score,
                    item.coverage_score + float(gains[index, step]),
                    index,
                )
                (extended if derivation.frame else finished).append(child)
                if derivation.result and derivation.has_answer:
                    best_score = max(best_score, child.score)
                if derivation.frame or derivation.result:
                    floor = max(floor, child.score - _MAX_SCORE_GAP - 3)
        if not (beam := extended):
            break
    return sorted(finished, key=lambda item: -item.score)
