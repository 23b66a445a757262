"""A question's numbers and dates, paired with each view that they may refer to and converted to its unit."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from funql.columns import Kind
from funql.columns.dates import Date
from funql.columns.decimals import format_number
from funql.columns.text import split_words
from funql.columns.units import UNITS, convert_unit
from parser_model.linking.headers import find_unit, format_header
from parser_model.linking.literals import NumberLink
from parser_model.linking.question import WordMask
from parser_model.steps.column_expressions import ColumnExpression, get_profile
from parser_model.steps.context import QuestionContext, get_window

_MAX_CANDIDATE_YEARS = 2
_MAX_FRACTION = 1.5


class Bound(NamedTuple):
    expression: ColumnExpression
    value: float | Date
    span: WordMask
    match: str
    strength: float
    guesses: tuple[str, ...] = ()


def convert_number(expression: ColumnExpression, number: NumberLink) -> float:
    """Convert `number` to the unit and scale of `expression`.

    5 kg is 5000 in a column of grams, 20% is 0.2 in one of fractions, and 3 million is 3 in one of millions.
    """
    if expression.view == "inches":
        return convert_unit(number.value, number.unit, "in") or number.value
    if number.time_text and expression.view in ("", "number") and expression.columns[0].kind is Kind.NUMBER:
        return expression.columns[0].quantities.convert_time(number.time_text) or number.value
    if expression.view not in ("", "number") or number.unit in split_words(format_header(expression.columns[0])):
        return number.value
    levels = expression.values.levels[1:]
    if number.unit == "%" and max(-levels[0], levels[-1]) <= _MAX_FRACTION and expression.columns[0].unit != "%":
        return float(f"{number.value / 100:.15g}")
    if number.unscaled_value and (median := abs(expression.median)):
        scales = [
            number.value / 1000**power
            for power in range(round(math.log(number.value / number.unscaled_value, 1000)) + 1)
        ]
        return float(min(scales, key=lambda value: abs(math.log(abs(value) / median))))
    converted = convert_unit(number.value, number.unit, find_unit(expression.columns[0]))
    return number.value if converted is None else converted


def _compute_strength(
    context: QuestionContext, expression: ColumnExpression, number: NumberLink, value: float
) -> float:
    """Return the confidence that `number` refers to `expression`; 0 if they are incompatible."""
    column, levels = expression.columns[0], expression.values.levels[1:]
    header_span = context.links.headers[column].span & ~number.span
    if expression.view == "month" or (
        expression.has_years and not number.may_be_year and not expression.has_value(value)
    ):
        return 0
    has_unit_conflict = (
        number.unit in UNITS and find_unit(column) in UNITS and convert_unit(1, number.unit, find_unit(column)) is None
    )
    if has_unit_conflict and number.unit not in split_words(format_header(column)):
        return 0
    if expression.has_years and number.may_be_year:
        strength = 0.95
    elif header_span & get_window(number.span, 2, 2) or convert_unit(1, number.unit, find_unit(column)):
        strength = 1.0
    elif header_span:
        strength = 0.8
    elif (
        levels[0] - abs(levels[0]) * 0.3 <= value <= levels[-1] + abs(levels[-1]) * 0.3
        and not get_profile(column).boolean_values
    ):
        strength = 0.55
    else:
        return 0
    if expression.view in ("number2", "gap", "margin", "combined", "items", "years"):
        strength *= 0.75
    if any(number.span & date.span for date in context.links.dates):
        strength *= 0.5
    return strength * (0.7 if number.style in ("spelt", "ordinal") and strength < 1 else 1)


def build_number_bound(context: QuestionContext, expression: ColumnExpression, number: NumberLink) -> Bound | None:
    value = convert_number(expression, number)
    if not (strength := _compute_strength(context, expression, number, value)):
        return None
    if value == number.value:
        return Bound(expression, value, number.span, number.style, strength)
    number_text = f"{context.links.question.quote(number.span)} {number.unit}".strip()
    guess = f"read '{number_text}' as {format_number(value)} in {expression.columns[0].title}"
    return Bound(expression, value, number.span, "converted", strength, (guess,))


def resolve_date(expression: ColumnExpression, date: Date) -> list[Date]:
    """Return the candidates for `date` in `expression`: infer a missing year, or drop it if the cells have none."""
    levels = expression.values.levels[1:]
    if expression.median < 10000:
        return [date._replace(year=0)] if date.month else []
    if date.year:
        return [date]
    same_month = levels[levels // 100 % 100 == date.month]
    same_day = same_month[same_month // 1 % 100 == date.day]
    years = sorted(
        {int(key // 10000) for key in (same_day if len(same_day) else same_month if len(same_month) else levels[:1])}
    )
    return [date._replace(year=year) for year in years[:_MAX_CANDIDATE_YEARS]]


def iter_bounds(context: QuestionContext) -> Iterator[Bound]:
    for expression in context.ordered_expressions:
        if expression.kind is Kind.NUMBER:
            yield from filter(
                None, (build_number_bound(context, expression, number) for number in context.links.numbers)
            )
        for link in context.links.dates:
            if expression.view == "month" and not link.date.day and not link.date.year:
                yield Bound(expression, float(link.date.month), link.span, "date", 1.0)
            elif expression.kind is Kind.DATE and (link.date.day or link.date.year):
                yield from (
                    Bound(expression, date, link.span, "date", 1.0) for date in resolve_date(expression, link.date)
                )


def iter_ranges(context: QuestionContext) -> Iterator[tuple[Bound, Bound]]:
    for link in context.links.ranges:
        for expression in context.ordered_expressions:
            endpoints: list[tuple[float | Date, float | Date]] = []
            if isinstance(link.low, Date) and isinstance(link.high, Date):
                only_months = not (link.low.year or link.low.day or link.high.day)
                if expression.view == "month" and only_months:
                    endpoints = [(float(link.low.month), float(link.high.month))]
                elif expression.kind is Kind.DATE and not only_months:
                    endpoints += zip(
                        resolve_date(expression, link.low), resolve_date(expression, link.high), strict=False
                    )
            elif isinstance(link.low, float) and isinstance(link.high, float) and expression.kind is Kind.NUMBER:
                numbers = [NumberLink(end, link.span, unit=link.unit) for end in (link.low, link.high)]
                if best_bound := max(
                    (build_number_bound(context, expression, number) for number in numbers),
                    key=lambda bound: bound.strength if bound else 0,
                ):
                    low, high = (best_bound._replace(value=convert_number(expression, number)) for number in numbers)
                    yield low, high
            for first, last in endpoints:
                yield Bound(expression, first, link.span, "date", 1.0), Bound(expression, last, link.span, "date", 1.0)
