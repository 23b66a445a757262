"""Training the single-table model's verifier on the beams of held-out questions."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch

from parser_model.evaluation.examples import Example
from parser_model.linking import link_question
from parser_model.parallel import map_examples
from parser_model.parsers import load_parser
from parser_model.steps import Machine
from parser_model.t5.model import Model
from parser_model.t5.network import MASKED_LOGIT
from parser_model.t5.verifier import UNTRAINED_WEIGHTS, Features

LabelledBeam = tuple[list[Features], list[bool]]
"""The features and the correctness label of each form of a beam, and last of the "none" class."""

_MIN_QUESTION_COUNT = 20  # in which a feature must occur
_RIDGE, _ITERATIONS = 4.0, 150
_PRIOR_WEIGHTS = {
    "leaves out stranger": -2.5,
    "leaves out literal": -2.0,
    "leaves out flag": -2.0,
    "leaves out operation": -2.0,
    "leaves out measure": -1.0,
    "leaves out unplaced": -1.0,
    "leaves out plainer_column": -1.5,
    "against the words": -1.5,
    "pairs with a column not named": -0.5,
    "differences with no word": -1.5,
}
"""Initial weights. Quiz questions always have an answer, so training on them alone underpenalizes these features."""


def _label_beam(model_directory: Path, example: Example) -> LabelledBeam:
    parser = load_parser("t5", model_directory, 1)
    assert isinstance(parser, Model)
    reranker_input, target = (
        parser.build_reranker_input(Machine(link_question(example.question, example.cached_table))),
        example.target,
    )
    labels = [target.accepts(state.answer.format_present()) for state in reranker_input.states]
    return reranker_input.features, [*labels, not any(labels)]


def label_beams(model_directory: Path, examples: Sequence[Example], workers: int) -> list[LabelledBeam]:
    return map_examples(partial(_label_beam, model_directory), examples, workers, "labelling beams")


def fit_weights(beams: Sequence[LabelledBeam], ridge: float = _RIDGE) -> Features:
    """Maximize the marginal likelihood of the correct forms, with an L2 penalty towards the initial weights."""
    question_counts = Counter(
        name for features, _ in beams for name in {name for form_features in features for name in form_features}
    )
    prior_weights = {**UNTRAINED_WEIGHTS, **_PRIOR_WEIGHTS}
    names = sorted({*prior_weights, *(name for name, count in question_counts.items() if count >= _MIN_QUESTION_COUNT)})
    max_beam_size = max(len(labels) for _, labels in beams)
    inputs, present, correct = (torch.zeros(len(beams), max_beam_size, *size) for size in ([len(names)], [], []))
    for index, (features, labels) in enumerate(beams):
        inputs[index, : len(features)] = torch.tensor(
            [[float(form_features.get(name, 0)) for name in names] for form_features in features]
        )
        present[index, : len(features)], correct[index, : len(features)] = 1, torch.tensor(labels)
    initial_weights = torch.tensor([prior_weights.get(name, 0.0) for name in names])
    weights = initial_weights.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([weights], max_iter=_ITERATIONS, line_search_fn="strong_wolfe")

    def compute_loss() -> torch.Tensor:
        optimizer.zero_grad()
        scores = inputs @ weights
        log_total, log_correct = (
            scores.masked_fill(mask == 0, MASKED_LOGIT).logsumexp(-1) for mask in (present, correct)
        )
        loss = (log_total - log_correct).sum() + ridge * (weights - initial_weights).square().sum()
        loss.backward()  # type: ignore[no-untyped-call]
        return loss

    optimizer.step(compute_loss)  # type: ignore[no-untyped-call]
    return {name: round(weight, 3) for name, weight in zip(names, weights.tolist(), strict=True)}
