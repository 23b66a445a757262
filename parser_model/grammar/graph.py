"""An explanation graph, and the expected counts of its choices by inside-outside. It is independent of questions.

A derivation starts at a root. Each node draws from one multinomial switch, and follows an edge for the outcome; an
outcome with no edge fails. A derivation that reaches a leaf has succeeded, and then emits its observation.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from funql.columns.decimals import Floats

Choice = tuple[str, str]
"""A switch and one of its outcomes."""

Emission = Sequence[tuple[Choice, float]]
"""The alternatives for emitting one word: each a choice and a fixed probability that multiplies it."""

Ints = NDArray[np.int32]


@dataclass
class Derivations:
    """The derivation tree of one example. Node 0 is the root, and edge i leads to node i + 1."""

    choices: dict[Choice, int] = field(default_factory=dict)
    edges: list[tuple[int, int, float, int]] = field(default_factory=list)
    """Parent, choice, fixed probability, depth."""
    explanations: list[int] = field(default_factory=list)
    """The leaves that can emit the observation."""
    words: list[int] = field(default_factory=list)
    """For each emitted word, the index of its explanation."""
    alternatives: list[tuple[int, int, float]] = field(default_factory=list)
    """Word, choice, fixed probability."""

    def _index_choice(self, choice: Choice) -> int:
        return self.choices.setdefault(choice, len(self.choices))

    def add_edge(self, parent: int, choice: Choice, weight: float = 1) -> int:
        """Return the new node. `weight` splits an outcome's probability among several edges."""
        self.edges.append((parent, self._index_choice(choice), weight, self.edges[parent - 1][3] + 1 if parent else 0))
        return len(self.edges)

    def add_explanation(self, leaf: int, emissions: Iterable[Emission] = ()) -> None:
        for emission in emissions:
            self.alternatives += [(len(self.words), self._index_choice(choice), weight) for choice, weight in emission]
            self.words.append(len(self.explanations))
        self.explanations.append(leaf)

    def pack_arrays(self) -> PackedDerivations:
        edges, alternatives = (
            np.array(self.edges, dtype=np.float32).reshape(-1, 4),
            np.array(self.alternatives, dtype=np.float32).reshape(-1, 3),
        )
        return PackedDerivations(
            list(self.choices), edges, np.array(self.explanations), np.array(self.words), alternatives
        )


class PackedDerivations(NamedTuple):
    """`Derivations` as arrays, which are small enough to keep for every training question."""

    choices: list[Choice]
    edges: NDArray[Any]
    explanations: NDArray[Any]
    words: NDArray[Any]
    alternatives: NDArray[Any]


class ExpectedCounts(NamedTuple):
    log_likelihood: float
    """The log likelihood of the observations, given success."""
    observed: Floats
    """For each choice, its expected count in the derivations of the observations."""
    failed: Floats
    """Its expected count in the unobserved failed derivations: the sum over examples of (1/Z - 1) E[count | fail]."""


def _compute_argmax_mask(scores: Floats, groups: Ints) -> Floats:
    """Return 1 for the first maximum of `scores` in each run of equal `groups`, and 0 elsewhere."""
    mask = np.zeros(len(scores))
    if len(scores):
        maxima = np.maximum.reduceat(scores, np.flatnonzero(np.diff(groups, prepend=-1)))
        argmax_indices = np.flatnonzero(scores == maxima[groups])
        mask[argmax_indices[np.diff(groups[argmax_indices], prepend=-1) > 0]] = 1
    return mask


class ExplanationGraph:
    """All the examples' derivations. Nodes are numbered with the roots first, then one for each edge."""

    def __init__(self, examples: Sequence[PackedDerivations]) -> None:
        indices: dict[Choice, int] = {}
        self.root_count = len(examples)
        parts: list[tuple[NDArray[Any], ...]] = []
        node_count, explanation_count, word_count = self.root_count, 0, 0
        for root, example in enumerate(examples):
            choices = np.array([indices.setdefault(choice, len(indices)) for choice in example.choices], dtype=np.int32)
            node_indices = np.r_[root, node_count + np.arange(len(example.edges))].astype(np.int32)
            (parents, edge_choices, _, depths), (alternative_words, alternative_choices, _) = (
                example.edges.T.astype(np.int32),
                example.alternatives.T.astype(np.int32),
            )
            root_indices = (np.full(len(part), root, dtype=np.int32) for part in (example.edges, example.explanations))
            edges = node_indices[parents], choices[edge_choices], example.edges[:, 2], depths.astype(np.int8)
            emissions = (
                (example.words + explanation_count).astype(np.int32),
                alternative_words + word_count,
                choices[alternative_choices],
                example.alternatives[:, 2],
            )
            parts.append((*root_indices, *edges, node_indices[example.explanations], *emissions))
            node_count, explanation_count, word_count = (
                node_count + len(example.edges),
                explanation_count + len(example.explanations),
                word_count + len(example.words),
            )
        (
            edge_roots,
            self._explanation_roots,
            self._parents,
            self._edge_choices,
            self._edge_weights,
            depths,
            self._leaves,
            *emission_arrays,
        ) = map(np.concatenate, zip(*parts, strict=True))
        self._word_explanations, self._alternative_words, self._alternative_choices, self._alternative_weights = (
            emission_arrays
        )
        self._node_roots = np.r_[np.arange(self.root_count), edge_roots]
        self._levels = [np.flatnonzero(depths == depth) for depth in range(depths.max() + 1)]
        self.choices = list(indices)
        self.switches: Ints = np.unique([switch for switch, _ in self.choices], return_inverse=True)[1].astype(np.int32)
        """The switch index of each choice."""
        self._node_switches = np.full(node_count, -1)
        self._node_switches[self._parents] = self.switches[self._edge_choices]
        self._is_leaf = self._node_switches < 0
        self.may_fail = np.isin(self.switches, self._node_switches)
        """For each choice: whether it is drawn before success is known."""

    def _sum_subtrees(self, leaf_values: NDArray[Any]) -> NDArray[Any]:
        """Return, for each choice, the sum of `leaf_values` over the leaves under its edges."""
        for level in reversed(self._levels):
            np.add.at(leaf_values, self._parents[level], leaf_values[self.root_count + level])
        return np.bincount(self._edge_choices, leaf_values[self.root_count :], len(self.choices))

    def compute_counts(self, probabilities: Floats, *, viterbi: bool = False) -> ExpectedCounts:
        """With `viterbi`, only each observation's most probable derivation is counted."""
        path_probabilities = np.ones(len(self._node_roots))
        for level in self._levels:
            path_probabilities[self.root_count + level] = (
                path_probabilities[self._parents[level]]
                * probabilities[self._edge_choices[level]]
                * self._edge_weights[level]
            )
        success_probabilities = np.bincount(self._node_roots, path_probabilities * self._is_leaf)

        alternative_probabilities = probabilities[self._alternative_choices] * self._alternative_weights
        alternative_probabilities *= (
            _compute_argmax_mask(alternative_probabilities, self._alternative_words) if viterbi else 1
        )
        word_probabilities = np.bincount(
            self._alternative_words, alternative_probabilities, len(self._word_explanations)
        )
        scores = np.log(path_probabilities[self._leaves]) + np.bincount(
            self._word_explanations, np.log(word_probabilities), len(self._leaves)
        )
        log_totals = np.logaddexp.reduceat(scores, np.flatnonzero(np.diff(self._explanation_roots, prepend=-1)))
        posteriors = (
            _compute_argmax_mask(scores, self._explanation_roots)
            if viterbi
            else np.exp(scores - log_totals[self._explanation_roots])
        )
        emission_counts = (
            alternative_probabilities
            * (posteriors[self._word_explanations] / word_probabilities)[self._alternative_words]
        )
        observed = self._sum_subtrees(np.bincount(self._leaves, posteriors, len(path_probabilities)))
        observed += np.bincount(self._alternative_choices, emission_counts, len(self.choices))

        # Every derivation that reaches a node draws from its switch. Subtract the successful derivations.
        path_probabilities /= success_probabilities[self._node_roots]
        draw_counts = np.bincount(
            self._node_switches[~self._is_leaf], path_probabilities[~self._is_leaf], self.switches.max() + 1
        )
        failed = np.maximum(
            0, draw_counts[self.switches] * probabilities - self._sum_subtrees(path_probabilities * self._is_leaf)
        )
        return ExpectedCounts(float(log_totals.sum() - np.log(success_probabilities).sum()), observed, failed)
