"""Beam search over steps. The network ranks a state's steps; the top few are executed and ranked with look-ahead."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parser_model.pooling import compute_softmax
from parser_model.steps import Machine, Path, State
from parser_model.steps.lookahead import unpack_features
from parser_model.t5.features import add_lookahead_scores

type Floats = NDArray[np.float32]
type Scorer = Callable[[Sequence[Path], NDArray[np.uint32]], tuple[Floats, Floats, Floats]]
"""Maps a trie's prefixes and their last result features to logits and the node and step look-ahead weights."""


@dataclass(frozen=True)
class BeamConfig:
    width: int = 10
    max_executed_steps: int = 12
    """The limit for each state."""
    min_probability: float = 1e-3
    """Prunes hypotheses once a complete form has an answer. A state's top two steps are executed even below it."""


class Hypothesis(NamedTuple):
    state: State
    probability: float


def decode_beam(machine: Machine, scorer: Scorer, beam_config: BeamConfig) -> list[Hypothesis]:
    """Return the complete hypotheses in descending order of probability."""
    active = [Hypothesis(machine.initial_state, 1.0)]
    last_result_features: dict[Path, int] = {}
    complete: list[Hypothesis] = []
    while active:
        last_result_features |= {item.state.path: item.state.result_features for item in active}
        prefixes = sorted({item.state.path[:n] for item in active for n in range(len(item.state.path) + 1)})
        logits, node_weights, step_weights = scorer(
            prefixes, np.array([last_result_features[p] for p in prefixes], dtype=np.uint32)
        )
        expanded: list[Hypothesis] = []
        for state, probability in active:
            node, legal_steps = prefixes.index(state.path), machine.get_legal_mask(state).nonzero()[0]
            if not len(legal_steps):
                continue
            step_probs = compute_softmax(logits[node, legal_steps])
            ranked = np.argsort(-step_probs, kind="stable")[: beam_config.max_executed_steps]
            ranked = ranked[: max(2, np.count_nonzero(step_probs[ranked] * probability >= beam_config.min_probability))]
            executed = legal_steps[ranked]
            result_features, children = machine.expand_state(state, executed.tolist())
            lookahead_logits = add_lookahead_scores(
                logits[node, executed],
                unpack_features(result_features[executed]),
                node_weights[node],
                step_weights[executed],
            )
            viable = np.array([bool(child and child.is_viable) for child in children])
            # The probability mass of the unexecuted steps is not redistributed to the executed ones.
            child_probs = (
                compute_softmax(np.where(viable, lookahead_logits, -np.inf)) * step_probs[ranked].sum()
                if viable.any()
                else viable * 0.0
            )
            for child, child_prob in zip(children, child_probs.tolist(), strict=True):
                if child and child.is_viable:
                    (complete if child.is_complete else expanded).append(Hypothesis(child, probability * child_prob))
        has_answer = any(not item.state.has_empty_answer for item in complete)
        expanded.sort(key=lambda item: -item.probability)
        active = [
            item
            for item in expanded[: beam_config.width]
            if item.probability >= beam_config.min_probability or not has_answer
        ]
    return sorted(complete, key=lambda item: -item.probability)
