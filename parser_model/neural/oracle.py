"""The steps that derive a form for a question."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from funql.binding.literals import get_literal_text
from funql.binding.periods import PERIOD_PATTERNS
from funql.columns import Mask
from funql.columns.date_parsing import find_date
from funql.columns.dates import parse_date_literal
from funql.columns.numbers import parse_duration
from funql.columns.text import split_words
from funql.syntax import Text
from parser_model.neural.choices import Choices
from parser_model.neural.derivation import Derivation, Grammar
from parser_model.neural.productions import PHRASE, PRODUCTION_INDICES, PRODUCTIONS, Production, Role
from parser_model.neural.symbols import Literal, Symbol, UnderivableError, normalize_literal
from parser_model.neural.tensors import Category

_CONSTANT_STEPS = {
    normalize_literal(get_literal_text(production.form) or ""): step
    for step, production in enumerate(PRODUCTIONS)
    if production.role is Role.CONSTANT and production.form
}


def _iter_literal_steps(literal: Literal, choices: Choices) -> Iterator[list[int]]:
    """Yield the ways to write `literal`, the preferred first: a cell, the question's own, a constant, or its words."""
    text = get_literal_text(literal.form) or ""
    key, offset = normalize_literal(text), len(PRODUCTIONS)
    matches = [
        (index, item)
        for index, item in enumerate(choices.items)
        if item.category in (Category.CELL, Category.LITERAL, Category.COLUMN) and item.literal_key == key
    ]

    def rank_match(match: tuple[int, Any]) -> tuple[bool, ...]:
        item = match[1]
        is_own_cell = item.category is Category.CELL and item.parent.value is literal.column
        is_named = bool(item.span) or "previous" in item.marks
        return item.category is Category.COLUMN, not is_named, not is_own_cell

    constants = [[_CONSTANT_STEPS[key]]] if key in _CONSTANT_STEPS else []
    for index, item in sorted(matches, key=rank_match):
        if not (item.span or "previous" in item.marks or "text" in getattr(item.parent, "marks", ())):
            yield from constants  # an example of a number equals it only by chance
        if item.category is not Category.COLUMN or literal.column is None or "previous" not in item.marks:
            yield [offset + index]
    yield from constants
    words, phrase = choices.question.words, tuple(split_words(text))
    for start in range(len(words) if phrase else 0):
        if words[start : start + len(phrase)] == phrase:
            yield [PRODUCTION_INDICES[PHRASE], offset + start, offset + start + len(phrase) - 1]
    # These only resemble it, so the derived form's result has to be checked.
    date = parse_date_literal(text) or ((match := find_date(text.lower())) and match.date)
    for index, item in enumerate(choices.items):
        if item.category is Category.LITERAL:
            is_same_date = date and item.literal_key in (str(date), str(date._replace(year=0)))
            is_same_time = isinstance(item.value, Text) and str(parse_duration(item.value.text)) == key
            are_periods = "relative" in item.marks and any(pattern.fullmatch(text) for pattern in PERIOD_PATTERNS)
            yield from [[offset + index]] * bool(is_same_date or is_same_time or are_periods)
        elif item.category is Category.CELL and phrase and item.parent and item.parent.value is literal.column:
            yield from [[offset + index]] * (f" {' '.join(phrase)} " in f" {' '.join(split_words(item.value.text))} ")


def find_steps(symbol: Symbol, choices: Choices, legal: Mask | None = None) -> list[int]:
    """Return one step, or three for a phrase."""
    if isinstance(symbol, Literal):
        options = _iter_literal_steps(symbol, choices)
    elif isinstance(symbol, Production):
        options = iter([[PRODUCTION_INDICES[symbol]]])
    else:
        options = (
            [len(PRODUCTIONS) + index]
            for index, item in enumerate(choices.items)
            if item is choices.by_value.get(symbol)
        )
    for steps in options:
        if legal is None or legal[steps[0]]:
            return steps
    raise UnderivableError(
        f"no legal step gives {symbol.form if isinstance(symbol, Literal) else getattr(symbol, 'name', symbol)}"
    )


def build_input_record(choices: Choices) -> dict[str, Any]:
    """Return the network's input: `choices`, and the steps of the previous form."""
    try:
        previous_steps = [step for symbol in choices.linked.previous for step in find_steps(symbol, choices)]
    except UnderivableError:
        previous_steps = []
    return choices.to_record() | {"previous_steps": previous_steps}


def derive_symbols(symbols: Sequence[Symbol], choices: Choices) -> tuple[Derivation, dict[str, Any]]:
    """Return the finished derivation, and a training record with each step's features and legal steps."""
    grammar = Grammar(choices)
    state, features, masks = Derivation(grammar), [], []
    for symbol in symbols:
        legal = grammar.find_legal_steps(state)
        for index, step in enumerate(find_steps(symbol, choices, legal)):
            legal = grammar.find_legal_steps(state) if index else legal
            if not legal[step]:
                raise UnderivableError("a phrase has too many words")
            features.append(list(map(int, state.features)))
            masks.append(np.packbits(legal).tobytes().hex())
            state = state.advance(step)
    return state, build_input_record(choices) | {"steps": state.steps, "features": features, "masks": masks}
