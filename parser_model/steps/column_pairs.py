"""The column pairs that a question may compare, and the arithmetic expressions over them that it may refer to."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise

from funql.columns import Kind
from funql.columns.text import split_words
from funql.syntax import Binary
from parser_model.linking import Links
from parser_model.linking.question import WordMask, get_span_start
from parser_model.steps.column_expressions import ColumnExpression, get_profile

Pair = tuple[ColumnExpression, ColumnExpression]

_SYMBOLS = {"span": "-", "minus": "-", "rise": "-", "plus": "+", "times": "*", "ratio": "/", "inverse": "/"}
_MAX_NAMED_COLUMNS, _MAX_PAIRS, _MAX_DATE_COLUMNS, _MAX_TEXT_COLUMNS = 4, 3, 3, 10
_MIN_HEADER_SHARE, _MIN_UNCUED_HEADER_SHARE = 0.3, 0.45
_MAX_MAGNITUDE_DIFFERENCE = math.log(2)
_COUNTERPARTS = [
    tuple(pair.split("/"))
    for pair in """max/min high/low close/open actual/budget actual/planned actual/target actual/estimated spent/budget
    revenue/cost revenue/expenses income/expenses price/cost sales/target for/against end/start actual/forecast
    actual/sched actual/scheduled actual/plan actual/est actual/expected spend/budget paid/billed sold/bought sell/buy
    act/est act/plan act/budget sale/cost after/before post/pre out/in last/buy
    curr/start current/start final/initial""".split()
]
"""Header words of column pairs that are compared implicitly: "over budget", "the temperature range"."""
_QUANTITIES = frozenset("qty quantity units stock hand hours nights".split())
_PRICES = frozenset("price cost rate".split())


def _compute_magnitude(expression: ColumnExpression) -> float:
    return math.log1p(abs(expression.median))


def combine_expressions(view: str, left: ColumnExpression, right: ColumnExpression) -> ColumnExpression:
    return ColumnExpression(
        Binary(_SYMBOLS[view], left.form, right.form), left.columns + right.columns, view, Kind.NUMBER
    )


@dataclass(frozen=True)
class ColumnPairs:
    links: Links
    primary_expressions: list[ColumnExpression]
    """Each column's first numeric or date view."""
    cues: dict[str, WordMask]

    @cached_property
    def _measures(self) -> list[ColumnExpression]:
        profiles = (
            (expression, get_profile(expression.columns[0]))
            for expression in self.primary_expressions
            if expression.kind is Kind.NUMBER
        )
        return [expression for expression, column in profiles if column.is_measure and not column.boolean_values]

    @cached_property
    def _half_named_pairs(self) -> list[Pair]:
        """If exactly one measure is named, its pairs with each other measure, the closest in magnitude first."""
        named = [
            each for each in self._measures if self._get_header_share(each) >= _MIN_HEADER_SHARE and not each.has_years
        ]
        others = [
            each
            for each in self._measures * (len(named) == 1)
            if each not in named and not each.has_years and not get_profile(each.columns[0]).is_row_number
        ]
        return [
            (named[0], other)
            for other in sorted(others, key=lambda each: abs(_compute_magnitude(each) - _compute_magnitude(named[0])))
        ]

    def _get_header_span(self, expression: ColumnExpression) -> WordMask:
        return self.links.headers[expression.columns[0]].span

    def _get_header_share(self, expression: ColumnExpression) -> float:
        return self.links.headers[expression.columns[0]].share

    def _order_by_mention(self, a: ColumnExpression, b: ColumnExpression) -> Pair:
        only_a, only_b = (
            self._get_header_span(a) & ~self._get_header_span(b),
            self._get_header_span(b) & ~self._get_header_span(a),
        )
        return (b, a) if only_a and only_b and get_span_start(only_b) < get_span_start(only_a) else (a, b)

    def _find_by_header_words(self, header_words: frozenset[str] | set[str]) -> list[ColumnExpression]:
        matches = [
            each
            for each in self._measures
            if header_words.intersection(split_words(self.links.headers[each.columns[0]].text))
        ]
        return sorted(matches, key=lambda expression: -self._get_header_share(expression))

    @cached_property
    def named_pairs(self) -> list[Pair]:
        """Pairs of numeric columns that the question names, each in order of mention."""
        named = sorted(
            (each for each in self._measures if self._get_header_share(each) >= _MIN_HEADER_SHARE),
            key=lambda each: -self._get_header_share(each),
        )
        scored_pairs = []
        for a, b in combinations(named[:_MAX_NAMED_COLUMNS], 2):
            are_named_separately = bool(
                self._get_header_span(a) & ~self._get_header_span(b)
                and self._get_header_span(b) & ~self._get_header_span(a)
            )
            # "Total goals" may be home goals and away goals.
            if are_named_separately or (
                self._get_header_span(a) == self._get_header_span(b)
                and self._get_header_share(a) == self._get_header_share(b) < 1
            ):
                scored_pairs.append(
                    (
                        self._get_header_share(a) + self._get_header_share(b) + are_named_separately,
                        self._order_by_mention(a, b),
                    )
                )
        return [pair for _, pair in sorted(scored_pairs, key=lambda each: -each[0])[:_MAX_PAIRS]]

    @cached_property
    def comparison_pairs(self) -> list[Pair]:
        """The named pairs, the `_COUNTERPARTS` pairs, and pairs of date columns."""
        pairs = list(self.named_pairs)
        for first, second in _COUNTERPARTS:
            for a, b in zip(
                self._find_by_header_words({first})[:1], self._find_by_header_words({second}), strict=False
            ):
                if a != b and (a, b) not in pairs and (b, a) not in pairs:
                    pairs.append(self._order_by_mention(a, b))
        if not pairs and self.cues["against"]:
            similar_pairs = [
                (a, b)
                for a, b in self._half_named_pairs[:1]
                if abs(_compute_magnitude(a) - _compute_magnitude(b)) < _MAX_MAGNITUDE_DIFFERENCE
            ]
            # In "over the quote", the named column is the right operand.
            pairs = [
                (b, a) if get_span_start(self.cues["against"]) < get_span_start(self._get_header_span(a)) else (a, b)
                for a, b in similar_pairs
            ]
        dates = [each for each in self.primary_expressions if each.kind is Kind.DATE]
        dates = sorted(dates, key=lambda each: -self._get_header_share(each))[:_MAX_DATE_COLUMNS]
        ordered_dates = sorted(dates, key=lambda each: -each.columns[0].index)
        return pairs[: _MAX_PAIRS + 1] + [self._order_by_mention(a, b) for a, b in combinations(ordered_dates, 2)]

    @cached_property
    def ratio_pairs(self) -> list[Pair]:
        """The pairs whose ratio the question may request. With "per" ("cost per trip"), one named column suffices."""
        if not self.cues["ratio"]:
            return [pair for pair in self.named_pairs[:1] if {"over", "to"} & set(self.links.question.words)]
        pairs = [(a, b) for a, b in self.comparison_pairs if a.kind is Kind.NUMBER]
        if "per" in self.links.question.words and not self.cues["avg"]:
            pairs += [pair for pair in self._half_named_pairs if pair not in pairs]
        return [pair for pair in pairs if not any(map(self._is_requested_ratio, pair))][: _MAX_PAIRS + 1]

    def _is_requested_ratio(self, expression: ColumnExpression) -> bool:
        """Return whether the column already stores the requested ratio, as price_l does for "price per litre"."""
        header, question_words = self.links.headers[expression.columns[0]], self.links.question.words
        if header.span & self.cues["ratio"] and len(header.matched) > 1:
            return True
        *rest, last = split_words(header.text) or [""]
        divisors = [
            word for previous_word, word in pairwise(question_words) if previous_word == "per" and word.startswith(last)
        ]
        return bool(rest and divisors and (len(header.matched) > 1 or _PRICES.union(("usd", "eur")).intersection(rest)))

    @cached_property
    def text_pairs(self) -> list[Pair]:
        """Pairs of text columns with overlapping values, such as Origin and Destination."""
        columns = [
            each for each in self.links.headers if each.kind is Kind.TEXT and not get_profile(each).boolean_values
        ]
        columns.sort(key=lambda column: -self.links.headers[column].share)
        return [
            (ColumnExpression.from_column(a), ColumnExpression.from_column(b))
            for a, b in combinations(columns[:_MAX_TEXT_COLUMNS], 2)
            if 4 * len(set(a.sample).intersection(b.sample)) > min(len(a.sample), len(b.sample))
        ][:_MAX_PAIRS]

    @cached_property
    def year_differences(self) -> list[ColumnExpression]:
        """Differences between consecutive year columns, such as To minus From."""
        years = [
            each if each.kind is Kind.NUMBER else ColumnExpression.from_column(each.columns[0], "year")
            for each in self.primary_expressions
            if each.has_years or (each.kind is Kind.DATE and self.cues["years"])
        ]
        return [combine_expressions("span", b, a) for a, b in pairwise(years[:3])]

    @cached_property
    def arithmetic_expressions(self) -> list[ColumnExpression]:
        """The year differences, and the arithmetic expressions that the question's cues trigger."""
        expressions = []
        # If both columns are clearly named, subtraction needs no cue: no cue list covers every phrasing of it.
        uncued_pairs = [
            (a, b)
            for a, b in self.named_pairs[:1]
            if min(self._get_header_share(a), self._get_header_share(b)) >= _MIN_UNCUED_HEADER_SHARE
        ]
        for a, b in self.comparison_pairs if self.cues["subtract"] or self.cues["change"] else uncued_pairs:
            if a.kind is Kind.NUMBER or self.cues["change"] or self.cues["subtract"] & ~self.cues["money"]:
                expressions += [combine_expressions("minus", a, b), combine_expressions("rise", b, a)]
        if self.cues["add"]:
            expressions += [combine_expressions("plus", a, b) for a, b in self.named_pairs]
        for a, b in self.ratio_pairs:
            expressions += [combine_expressions("ratio", a, b), combine_expressions("inverse", b, a)]
        if self.cues["multiply"]:
            products = [combine_expressions("times", a, b) for a, b in self.named_pairs[:1]]
            for a in self._find_by_header_words(_QUANTITIES)[:1]:
                for b in self._find_by_header_words(_PRICES)[:2]:
                    if a != b and not any({*a.columns, *b.columns} == set(each.columns) for each in products):
                        guess = f"multiplied {a.columns[0].title} by {b.columns[0].title}"
                        products.append(replace(combine_expressions("times", a, b), guesses=(guess,)))
            expressions += products
        return self.year_differences + expressions
