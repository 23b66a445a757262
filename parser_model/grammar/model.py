"""Inference by Viterbi decoding: each form is scored by its most probable derivation of the question's words."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from parser_model.grammar.graph import Choice
from parser_model.grammar.productions import BACKGROUND_SWITCH, Productions
from parser_model.linking import Links
from parser_model.model_directory import read_meta, wrap_read_errors
from parser_model.pooling import compute_softmax, pool_candidates
from parser_model.proposals import Parser, Proposal
from parser_model.steps import Machine, State

SWITCHES_FILE = "switches.json"

_MIN_PROBABILITY = 1e-5
_UNSEEN_PROBABILITY = 1e-6  # for a choice that is unseen in training, or below `_MIN_PROBABILITY`
_MAX_FORMS = 50


def save_switches(probabilities: Mapping[Choice, float], directory: Path) -> None:
    """Write one line for each switch, with its outcomes by descending probability."""
    switches: dict[str, dict[str, float]] = defaultdict(dict)
    for (switch, outcome), probability in sorted(probabilities.items(), key=lambda item: (item[0][0], -item[1])):
        if probability >= _MIN_PROBABILITY or switch == BACKGROUND_SWITCH:
            switches[switch][outcome] = float(f"{probability:.3g}")
    lines = (f"{json.dumps(switch)}: {json.dumps(outcomes)}" for switch, outcomes in switches.items())
    (directory / SWITCHES_FILE).write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


class Model(Parser):
    def __init__(self, directory: Path, thread_count: int = 0, is_single_use: bool = False) -> None:
        self.meta = read_meta(directory, parser="grammar")
        with wrap_read_errors(directory):
            switches = json.loads((directory / SWITCHES_FILE).read_text(encoding="utf-8"))
            self.probabilities = {
                (switch, outcome): float(p) for switch, outcomes in switches.items() for outcome, p in outcomes.items()
            }
            self.vocabulary = frozenset(switches[BACKGROUND_SWITCH])

    def _compute_max_emission(self, alternatives: Iterable[tuple[Choice, float]]) -> float:
        return max(self.probabilities.get(choice, _UNSEEN_PROBABILITY) * weight for choice, weight in alternatives)

    def decode_viterbi(self, machine: Machine, max_count: int = _MAX_FORMS) -> list[tuple[State, float]]:
        """Return the `max_count` best forms, each with its probability normalized over those forms."""
        productions = Productions(machine, self.vocabulary)
        if not productions.forms:
            return []
        graph, nodes = productions.build_derivations()
        probabilities, log_probabilities = (
            [self.probabilities.get(choice, _UNSEEN_PROBABILITY) for choice in graph.choices],
            [0.0],
        )
        for parent, choice, weight, _ in graph.edges:
            log_probabilities.append(log_probabilities[parent] + math.log(probabilities[choice] * weight))
        word_indices = range(len(machine.links.question.words))
        background = np.array(
            [
                self._compute_max_emission(productions.iter_background_emissions(word_index))
                for word_index in word_indices
            ]
        )
        step_indices = {index for state in productions.forms for index in state.path}
        step_emissions = {
            index: np.array(
                [
                    self._compute_max_emission(productions.iter_step_emissions(index, word_index))
                    for word_index in word_indices
                ]
            )
            for index in step_indices
        }
        scores = np.array(
            [
                log_probabilities[nodes[path]]
                + np.log(
                    np.max(
                        [background * productions.get_background_weight(path), *map(step_emissions.__getitem__, path)],
                        axis=0,
                    )
                ).sum()
                for path in (state.path for state in productions.forms)
            ]
        )
        top_indices = np.argsort(-scores, kind="stable")[:max_count]
        posteriors = compute_softmax(scores[top_indices])
        return [
            (productions.forms[i], posterior)
            for i, posterior in zip(top_indices.tolist(), posteriors.tolist(), strict=True)
        ]

    def propose(self, links: Links) -> Proposal:
        machine = Machine(links)
        scored = (
            (machine.build_candidate(state.path, probability), state.answer)
            for state, probability in self.decode_viterbi(machine)
        )
        return Proposal(machine.context, pool_candidates(scored))
