"""The hand-set prior: a form's score is the sum of its covered question words' scores minus its steps' costs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from parser_model.linking import Links
from parser_model.linking.question import WordMask, get_span_start
from parser_model.steps.step import Step

Weights = NDArray[np.float32]

_SPAN_WORD_SCORE = 2.2  # multiplied by the link's strength
_SPAN_STOPWORD_SCORE = 0.3
_HEADER_WORD_SCORE = 0.6
_HEADER_SHARE_BONUS = 0.8  # added to a header word's score, multiplied by the matched share of the header
_CUE_SCORE = 1.3
_FOCUS_BONUS = 0.8  # for a step that projects or groups by the column named directly after "which" or "how many"
_QUESTION_WORDS = frozenset({"which", "what", "who", "many", "much", "name"})
_VIEW_COSTS = {
    "number2": 0.5,
    "gap": 0.5,
    "margin": 0.5,
    "combined": 0.6,
    "items": 0.8,
    "years": 0.4,
    "head": 0.2,
    "tail": 0.2,
    "span": 0.4,
    "minus": 0.6,
    "rise": 0.9,
    "plus": 0.6,
    "times": 1.2,
    "ratio": 1.2,
    "inverse": 1.4,
}


def build_word_matrix(spans: Sequence[WordMask], word_count: int) -> NDArray[np.bool_]:
    """Return a (spans, words) matrix of whether each span contains each word."""
    byte_count = word_count // 8 + 1
    packed = np.frombuffer(b"".join(span.to_bytes(byte_count, "little") for span in spans), dtype=np.uint8)
    return np.unpackbits(packed.reshape(len(spans), byte_count), axis=1, count=word_count, bitorder="little").view(
        np.bool_
    )


def get_header_span(step: Step, links: Links) -> WordMask:
    """Return the span of the words that name `step`'s columns."""
    span = 0
    for column in step.columns:
        span |= links.headers[column].span
    return span


def get_mention_span(step: Step, links: Links) -> WordMask:
    """Return the span of `step`'s literal, or else that of its columns' headers."""
    return step.span or get_header_span(step, links)


def get_header_share(step: Step, links: Links) -> float:
    return sum(links.headers[column].share for column in step.columns) / max(1, len(step.columns))


def find_focus_word(links: Links) -> WordMask:
    """Return the span of the first content word after the question word: "city" in "which city hosted first"."""
    question = links.question
    start = next((i + 1 for i, word in enumerate(question.words) if word in _QUESTION_WORDS), 0)
    remaining_words = question.content >> start << start
    return 1 << get_span_start(remaining_words) if remaining_words else 0


def compute_word_scores(steps: Sequence[Step], links: Links) -> Weights:
    """Return each step's score for each word, (steps, words). A form scores each word once, at its maximum."""
    word_count = len(links.question.words)
    content = build_word_matrix([links.question.content], word_count)
    spans, headers, cues = (
        build_word_matrix(spans, word_count)
        for spans in zip(*((step.span, get_header_span(step, links), step.cue) for step in steps), strict=True)
    )
    strengths = np.array([step.strength for step in steps])[:, None]
    shares = np.array([get_header_share(step, links) for step in steps])[:, None]
    length_discount = (
        1 / np.maximum(1, (spans & content).sum(axis=1, keepdims=True)) ** 0.3
    )  # longer spans score less per word
    return np.maximum.reduce(
        [
            spans
            * strengths
            * np.where(
                content | ~(spans & content).any(axis=1, keepdims=True),
                _SPAN_WORD_SCORE * length_discount,
                _SPAN_STOPWORD_SCORE,
            ),
            headers * (_HEADER_WORD_SCORE + _HEADER_SHARE_BONUS * shares) * np.where(content, 1, 0.5),
            cues * _CUE_SCORE / np.maximum(1, cues.sum(axis=1, keepdims=True)),
        ]
    ).astype(np.float32)


def compute_costs(steps: Sequence[Step], links: Links) -> Weights:
    """Return each step's cost, of shape (steps,)."""
    focus_span = find_focus_word(links)
    return np.array(
        [
            step.move.cost
            + (0 if step.cue else step.move.uncued_cost or 0)
            + _VIEW_COSTS.get(step.view, 0)
            - (
                _FOCUS_BONUS
                if step.move.output_types not in (step.move.input_types, ())
                and get_header_span(step, links) & focus_span
                else 0
            )
            for step in steps
        ],
        dtype=np.float32,
    )


def compute_gains(word_scores: Weights, step_costs: Weights, accumulated_scores: Weights) -> Weights:
    """Return each step's increment to each state's prior, (states, steps). `accumulated_scores` is (states, words)."""
    return np.maximum(word_scores - accumulated_scores[:, None], 0).sum(axis=2) - step_costs
