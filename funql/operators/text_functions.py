"""Functions on text. Python computes each for the distinct texts, in memory and for an engine alike."""

from collections.abc import Callable

import numpy as np

from funql.columns import Kind, View
from funql.columns.decimals import Decimals
from funql.columns.text import fold_text, fold_texts
from funql.columns.view import build_truth_view
from funql.operators.registry import NumberView, TextView, TruthView, Words, function, translates
from funql.sql.terms import COUNT_PRECISION, Facet, Term


def _build_test_facet(text: str, test: Callable[[str, str], bool]) -> Facet:
    folded = fold_text(f"|{text}|")[1:-1]  # its outer spaces count
    return Facet(
        f"{test.__name__.strip('_')} {folded}",
        lambda view: np.array([bool(level) and test(level, folded) for level in fold_texts(view.levels.tolist())]),
        is_test=True,
        substring=folded,
    )


@function("ends_with", "{field} ends with '{text}'", test=str.endswith)
@function("starts_with", "{field} starts with '{text}'", test=str.startswith)
@function("contains", "{field} contains '{text}'", test=str.__contains__)
def match_text(field: TextView, text: Words, *, test: Callable[[str, str], bool]) -> TruthView:
    return build_truth_view(_build_test_facet(text, test).compute(field)[field.ranks], field.filled)


@translates(match_text)
def _compile_text_match(field: Term, text: str, *, test: Callable[[str, str], bool]) -> Term:
    return Term.from_condition(
        f"CASE WHEN {field.value} IS NOT NULL THEN {field.get_facet(_build_test_facet(text, test))} END"
    )


def _build_size_facet(unit: str) -> Facet:
    def measure_levels(view: View) -> np.ndarray:
        return np.array([len(level.split() if unit == "words" else level) or np.nan for level in view.levels.tolist()])

    return Facet(unit, measure_levels)


@function("word_count", "number of words in {field}", unit="words")
@function("length", "length of {field}", unit="characters")
def measure_text(field: TextView, *, unit: str) -> NumberView:
    return View.from_decimals(Kind.NUMBER, Decimals(_build_size_facet(unit).compute(field), 0), field.ranks)


@translates(measure_text)
def _compile_text_size(field: Term, *, unit: str) -> Term:
    return Term.from_number(field.get_facet(_build_size_facet(unit)), COUNT_PRECISION)
