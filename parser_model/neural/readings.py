"""A beam's hypotheses as readings of the question: one for each result, with the chance that it is right."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from funql.columns import Column, Kind
from funql.columns.text import fold_text
from funql.execution.outputs import count_items, list_output_columns
from funql.execution.programs import Operand
from funql.syntax import Form
from parser_model.linking.question import merge_spans
from parser_model.neural.beam import Hypothesis
from parser_model.neural.choices import Choice
from parser_model.neural.derivation import Derivation
from parser_model.neural.productions import PRODUCTIONS, Production
from parser_model.neural.tensors import Category

MAX_HYPOTHESES, _MAX_COMPARED_ROWS = 16, 500
_UNINFORMATIVE_CELLS = frozenset({"", "0", "1", "yes", "no"})
_MIN_ALTERNATIVE_PROBABILITY, _CLOSE_PROBABILITY_RATIO = 0.05, 0.5


@dataclass(frozen=True)
class Reading:
    hypothesis: Hypothesis
    """The best of those that give its result."""
    probability: float
    """The summed probability of the hypotheses that give its result."""
    similar_probability: float = 0
    """Of the hypotheses whose first column is the same."""
    guesses: tuple[str, ...] = ()

    @property
    def form(self) -> Form | None:
        """None if the data lacks what the question needs."""
        result = self.hypothesis.derivation.result
        return result.form if result else None


def list_derived_symbols(derivation: Derivation) -> list[Production | Choice]:
    items = derivation.grammar.items
    return [
        PRODUCTIONS[step] if step < len(PRODUCTIONS) else items[step - len(PRODUCTIONS)] for step in derivation.steps
    ]


def list_choices(derivation: Derivation) -> list[Choice]:
    return [symbol for symbol in list_derived_symbols(derivation) if isinstance(symbol, Choice)]


def _identify_result(derivation: Derivation) -> tuple[Hashable, Hashable]:
    """Return what equal results share, whatever their order and repeats; and the same of the first column alone."""
    result = derivation.result
    if result is None:
        return None, None
    is_long = count_items(result.denotation) > _MAX_COMPARED_ROWS
    if not derivation.has_answer or is_long:
        return result.form, result.form
    columns = [
        list(map(fold_text, column.texts)) for column in list_output_columns(Operand(0, result.type), result.denotation)
    ]
    rows, first_column = frozenset(map(frozenset, zip(*columns, strict=True))), frozenset(columns[0])
    if not derivation.grammar.is_sampled:
        return rows, first_column
    # A sample's result may be equal by chance, above all where it is empty.
    is_informative = first_column - _UNINFORMATIVE_CELLS
    symbols = frozenset(
        symbol
        for symbol in list_derived_symbols(derivation)
        if not is_informative or isinstance(symbol, Choice) or symbol.form
    )
    return (rows, symbols), (first_column, symbols)


def find_open_choice(first: Reading, second: Reading) -> tuple[Choice, Choice] | None:
    """Return the two columns or values in which alone the readings differ."""
    symbols, others = (list_derived_symbols(reading.hypothesis.derivation) for reading in (first, second))
    pairs = {pair for pair in zip(symbols, others, strict=False) if pair[0] is not pair[1]}
    if len(symbols) != len(others) or len(pairs) != 1:
        return None
    symbol, other = pairs.pop()
    return (
        (symbol, other)
        if isinstance(symbol, Choice) and isinstance(other, Choice) and symbol.text and other.text
        else None
    )


def _find_open_dates(best: Reading, alternative: Reading) -> tuple[Choice, Choice] | None:
    """Return the date columns in which alone the readings differ, unless the question names that of `alternative`."""
    pair = find_open_choice(best, alternative)
    is_date_pair = pair and all(isinstance(item.value, Column) and item.value.kind is Kind.DATE for item in pair)
    return pair if pair and is_date_pair and not pair[1].span & ~pair[0].span else None


def _prefer_leftmost_date(readings: list[Reading]) -> list[Reading]:
    """Of two date columns that are named alike and about as likely, take the leftmost, as every question then does."""
    for index, alternative in enumerate(readings[1:], 1):
        pair = _find_open_dates(readings[0], alternative)
        is_close = alternative.probability >= _CLOSE_PROBABILITY_RATIO * readings[0].probability
        is_alike = pair and (pair[0].span, pair[0].parent) == (pair[1].span, pair[1].parent)
        if pair and is_close and is_alike and pair[1].value.index < pair[0].value.index:
            return [alternative, *readings[:index], *readings[index + 1 :]]
    return readings


def _apply_default_date(readings: list[Reading]) -> list[Reading]:
    """Where the question names none of several date columns, the likeliest is the default, and the answer says so."""
    best, *alternatives = _prefer_leftmost_date(readings)
    for alternative in alternatives:
        if pair := _find_open_dates(best, alternative):
            guess = f"took the date from {pair[0].value.title}, and not from {pair[1].value.title}"
            guesses = best.guesses + (guess,) * (alternative.probability > _MIN_ALTERNATIVE_PROBABILITY)
            best = replace(
                best,
                probability=best.probability + alternative.probability,
                similar_probability=best.similar_probability + alternative.probability,
                guesses=guesses,
            )
    return [best, *alternatives]


def pool_hypotheses(hypotheses: Sequence[Hypothesis]) -> list[Reading]:
    """`hypotheses` are in order, the best first, and so are the readings."""
    hypotheses = hypotheses[:MAX_HYPOTHESES]
    if not hypotheses:
        return []
    weights = np.exp(np.array([item.score for item in hypotheses]) - hypotheses[0].score)
    identities = [_identify_result(item.derivation) for item in hypotheses]
    readings = {}
    for hypothesis, (identity, first_column) in zip(hypotheses, identities, strict=True):
        if identity not in readings:
            share, similar_share = (
                weights[[pair[index] == key for pair in identities]].sum() / weights.sum()
                for index, key in enumerate((identity, first_column))
            )
            guesses = dict.fromkeys(choice.guess for choice in list_choices(hypothesis.derivation) if choice.guess)
            readings[identity] = Reading(hypothesis, float(share), float(similar_share), tuple(guesses))
    return _apply_default_date(sorted(readings.values(), key=lambda reading: -reading.probability))


def find_unused_values(derivation: Derivation) -> list[Choice]:
    """Return the cells and numbers that the question spells out, and of whose words the form uses none."""
    used = merge_spans(choice.span for choice in list_choices(derivation) if choice.category is not Category.TABLE)
    return [
        choice
        for choice in derivation.grammar.items
        if choice.span and not choice.span & used and "overshadowed" not in choice.marks
        if {"exact", "whole", "named_wholly"} <= choice.marks
        or (choice.category is Category.LITERAL and "ordinal" not in choice.marks)
    ]
