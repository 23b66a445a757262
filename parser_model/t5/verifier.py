"""The verifier: a log-linear model that reranks the beam's complete forms, using features of their results.

It reserves probability for a "none" class, so that a beam of wrong forms is not normalized to sum to 1.
"""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from parser_model.linking import Links
from parser_model.linking.question import merge_spans
from parser_model.omissions import OmissionDetector
from parser_model.pooling import compute_softmax, pool_candidates
from parser_model.proposals import Candidate, Proposal
from parser_model.steps import Machine, State, prior
from parser_model.steps.directions import compute_agreement
from parser_model.steps.lookahead import FEATURE_BITS
from parser_model.steps.step import Step
from parser_model.t5.beam import Hypothesis

VERIFIER_FILE = "verifier.json"
Features = Mapping[str, float]

LOG_PROBABILITY = "log probability"
UNTRAINED_WEIGHTS: Features = {LOG_PROBABILITY: 1.0}
"""Weights that leave the beam's probabilities unchanged."""

_MAX_FORMS, _MIN_PROBABILITY = 20, 1e-9
_WH_PHRASES = ("how many", "how much", "how long", "who", "when", "where", "number of", "difference", "which", "name")
_RESULT_FEATURE_NAMES = (
    "one two few several many in_question partly_in_question words zero unit negative fraction year lines".split()
)


def _get_question_type(machine: Machine) -> str:
    text = f" {' '.join(machine.links.question.words)} "
    return (
        "is"
        if machine.context.cues["truth"]
        else next((phrase for phrase in _WH_PHRASES if f" {phrase} " in text), "what")
    )


def _has_both_columns_named(step: Step, links: Links) -> bool:
    first, second = (links.headers[column].span for column in step.columns)
    return bool(first & ~second and second & ~first)


def _compute_form_features(
    machine: Machine, detector: OmissionDetector, question_type: str, state: State, candidate: Candidate
) -> Features:
    links, steps = machine.links, [machine.steps[index] for index in state.path]
    header_spans = [prior.get_header_span(step, links) for step in steps]
    covered_span = candidate.used | merge_spans(step.cue for step in steps) | merge_spans(header_spans)
    has_subtraction_cue = any(machine.context.cues[name] for name in ("subtract", "change", "difference", "against"))
    counts: Counter[str] = Counter(
        f"leaves out {omission.name.lower()}" for omission, _ in detector.find_omissions(candidate)
    )
    counts.update(f"step {step.move.name}" for step in steps)
    counts.update(f"view {step.view}" for step in steps if step.view)
    counts.update(f"match {step.match}" for step in steps if step.match)
    counts.update(
        f"{question_type}: result {feature_name}"
        for feature_name in _RESULT_FEATURE_NAMES
        if state.result_features & FEATURE_BITS[feature_name]
    )
    counts.update([f"{question_type}: {state.answer.kind.value}", f"{question_type}: ends in {steps[-1].move.name}"])
    return {
        **counts,
        LOG_PROBABILITY: math.log(max(candidate.probability, _MIN_PROBABILITY)),
        "prior": float(machine.word_scores[list(state.path)].max(axis=0).sum() - machine.costs[list(state.path)].sum())
        / 4,
        "steps": len(steps) / 2,
        "steps with no cue": sum(bool(step.move.cue_list and not step.cue) for step in steps),
        "columns not named": sum(
            not step.span and not prior.get_header_share(step, links) for step in steps if step.columns
        ),
        "against the words": sum(
            compute_agreement(step, links.question, span) < 0 for step, span in zip(steps, header_spans, strict=True)
        ),
        "pairs with a column not named": sum(
            not _has_both_columns_named(step, links) for step in steps if len(step.columns) == 2
        ),
        "differences with no word": sum(step.view in ("minus", "rise") and not has_subtraction_cue for step in steps),
        "weak links": sum(1 - step.strength for step in steps if step.span),
        "words unheeded": min(4, (links.question.content & ~covered_span).bit_count()) / 2,
        "no answer": state.has_empty_answer,
    }


@dataclass(frozen=True)
class RerankerInput:
    """The top forms of a beam. `features` has one entry per form, then a last one for the "none" class."""

    detector: OmissionDetector
    states: list[State]
    candidates: list[Candidate]
    features: list[Features]

    @classmethod
    def from_beam(cls, machine: Machine, complete: Sequence[Hypothesis]) -> RerankerInput:
        detector, question_type, best = (
            OmissionDetector(machine.context),
            _get_question_type(machine),
            complete[:_MAX_FORMS],
        )
        candidates = [machine.build_candidate(state.path, probability) for state, probability in best]
        features = [
            _compute_form_features(machine, detector, question_type, state, candidate)
            for (state, _), candidate in zip(best, candidates, strict=True)
        ]
        none_features = {
            LOG_PROBABILITY: math.log(max(1 - sum(probability for _, probability in best), 0) + 0.01),
            "none": 1,
            f"none, {question_type}": 1,
            "none, by words unlinked": min(3, merge_spans(machine.context.unlinked_spans).bit_count()) / 2,
        }
        return cls(detector, [state for state, _ in best], candidates, [*features, none_features])

    def build_proposal(self, weights: Features) -> Proposal:
        """Rescore with `weights`. Sum the probabilities of forms with equal answers, and of forms with no answer."""
        scores = np.array([sum(weights.get(name, 0) * value for name, value in item.items()) for item in self.features])
        probabilities = compute_softmax(scores)[:-1].tolist()
        rescored = [
            (replace(candidate, probability=probability), state)
            for candidate, probability, state in zip(self.candidates, probabilities, self.states, strict=True)
        ]
        rescored.sort(key=lambda pair: -pair[0].probability)
        candidates = pool_candidates((item, state.answer) for item, state in rescored if not state.has_empty_answer)
        empty_candidates = [item for item, state in rescored if state.has_empty_answer]
        probability, best_probability = (
            sum(item.probability for item in empty_candidates),
            candidates[0].probability if candidates else 0,
        )
        if (
            empty_candidates
            and candidates
            and self.detector.find_omitted_literals(candidates[0]) & empty_candidates[0].used
        ):
            probability += best_probability  # with its omitted condition, the best form's result would be empty too
        if not empty_candidates or best_probability > probability:
            return Proposal(self.detector.context, candidates)
        return Proposal(self.detector.context, candidates, replace(empty_candidates[0], probability=probability))


def save_weights(weights: Features, directory: Path) -> None:
    (directory / VERIFIER_FILE).write_text(json.dumps(weights, indent=0, sort_keys=True) + "\n", encoding="utf-8")


def load_weights(directory: Path) -> Features:
    return {
        name: float(weight)
        for name, weight in json.loads((directory / VERIFIER_FILE).read_text(encoding="utf-8")).items()
    }
