"""Agreement between a step and the question's direction ("over", "cheapest") or polarity ("not")."""

from funql.columns import Kind
from funql.columns.text import split_words
from parser_model.linking.question import Question, WordMask, get_span_start, iter_word_indices
from parser_model.linking.vocabulary import NEGATING_PREFIX
from parser_model.steps.column_expressions import ColumnExpression
from parser_model.steps.context import get_window
from parser_model.steps.cues import DECREASING_WORDS, INCREASING_WORDS, NEGATIONS
from parser_model.steps.step import Step

_INCREASING_MOVES = """gt ge exceeds above_average max nth_max top above most nth_most top_groups having_gt having_ge
each_max greater over at_least cell_max cell_gt cell_ge pick_greater greater_column column_exceeds"""
_DECREASING_MOVES = """lt le trails below_average min nth_min bottom below least nth_least bottom_groups having_lt
having_le each_min less under cell_min cell_lt cell_le pick_less lesser_column column_trails"""
_DIRECTIONS = dict.fromkeys(_INCREASING_MOVES.split(), 1) | dict.fromkeys(_DECREASING_MOVES.split(), -1)
_POLARITIES = dict.fromkeys(("yes", "filled", "nonzero", "eq", "has", "or"), 1) | dict.fromkeys(
    ("no", "blank", "zero", "ne"), -1
)


_AGE_DIRECTIONS = dict.fromkeys("older oldest eldest".split(), 1) | dict.fromkeys(
    "younger youngest newer newest".split(), -1
)
_SPEED_DIRECTIONS = dict.fromkeys("faster fastest quicker quickest".split(), 1) | dict.fromkeys(
    ("slower", "slowest"), -1
)
_SPEED_HEADER_WORDS = frozenset("speed velocity mph kph kmh km knots kts rpm mbps throughput wind".split())


def _get_column_direction(word: str, step: Step) -> int:
    """Return the direction (1, -1 or 0) of an age or speed `word` for `step`'s column.

    "Oldest" is the highest age but the lowest date; "fastest" is the highest speed but the lowest time.
    """
    if len(step.columns) != 1 or not (word in _AGE_DIRECTIONS or word in _SPEED_DIRECTIONS):
        return 0
    (column,) = step.columns
    if word in _SPEED_DIRECTIONS:
        return _SPEED_DIRECTIONS[word] * (
            -1 if _SPEED_HEADER_WORDS.isdisjoint(split_words(column.header.replace("_", " "))) else 1
        )
    is_time = (
        column.kind is Kind.DATE or step.view in ("date", "year") or ColumnExpression.from_column(column).has_years
    )
    return -_AGE_DIRECTIONS[word] if is_time else _AGE_DIRECTIONS[word]


def _get_word_direction(question: Question, word_index: int, step: Step) -> int:
    """Return the direction (1, -1 or 0) of the word at `word_index`. "At least" and "no less" both give 1."""
    previous_word, word = question.words[max(0, word_index - 1)], question.words[word_index]
    direction = _get_column_direction(word, step) or (word in INCREASING_WORDS) - (word in DECREASING_WORDS)
    return -direction if previous_word in ("at", "no", "not") else direction


def compute_agreement(step: Step, question: Question, header_span: WordMask) -> int:
    """Return 1 if `step` agrees with `question`, -1 if it contradicts it, and 0 if no word indicates either.

    `header_span` is the span that names the step's column.
    """
    anchor = step.span or header_span
    if polarity := _POLARITIES.get(step.move.name):
        is_negated = (
            any(
                question.words[i] in NEGATIONS
                for i in iter_word_indices(get_window(anchor, 3, 0) & ~(-1 << len(question.words)))
            )
            if anchor
            else False
        )
        is_followed_by_negation = not step.span and bool(
            {"off", "false", "disabled", "blank", "missing"} & set(question.words[anchor.bit_length() :][:2])
        )
        negatable_span = step.span * (step.match == "alias") if step.span else header_span
        is_negated |= any(NEGATING_PREFIX.match(question.words[i]) for i in iter_word_indices(negatable_span))
        return -polarity if is_negated or is_followed_by_negation else polarity * bool(anchor)
    if direction := _DIRECTIONS.get(step.move.name):
        header_only_span = header_span & ~step.cue  # "oldest" links to a column Age, but still indicates a direction
        directional_indices = [
            i
            for i in range(len(question.words))
            if _get_word_direction(question, i, step) and not header_only_span >> i & 1
        ]
        if directional_indices:
            anchor_index = get_span_start(anchor) if anchor else len(question.words)
            return direction * _get_word_direction(
                question,
                min(
                    directional_indices,
                    key=lambda i: (
                        (anchor_index - i if i < anchor_index else 1.6 * (i - anchor_index))
                        + 3 * (not step.cue >> i & 1)
                    ),
                ),
                step,
            )
    return 0
