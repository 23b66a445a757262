"""The numbers and dates that a question may mean, alone or with the literals of the form that it follows."""

import datetime
import difflib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from funql.binding import Scope
from funql.binding.literals import get_literal_text
from funql.binding.periods import PERIOD_PATTERNS, resolve_period
from funql.columns import Kind
from funql.columns.dates import MONTH_NAMES, MONTHS, QUARTER_MARKER, Date, is_year, parse_date_literal
from funql.columns.decimals import format_number
from funql.columns.units import convert_unit
from funql.syntax import Number, Text
from parser_model.linking.literals import CLOCK_TIME, PART_OF_YEAR, NumberLink, get_month_range, link_dates, link_ranges
from parser_model.linking.question import Question, WordMask

_MAX_YEARS = 3
_INFORMAL_MAGNITUDES = {"m": 10**6, "grand": 1000}
"""Each has another meaning too, so the number is offered with and without it."""
_MIN_MONTH_SIMILARITY = 0.85


class QuestionLiteral(NamedTuple):
    form: Number | Text
    span: WordMask
    marks: str
    """Names of `tensors.MARKS`, with spaces between them."""
    guess: str = ""


def _to_number(value: float) -> Number:
    return Number(format_number(value))


def _to_form(value: float | Date) -> Number | Text:
    if not isinstance(value, Date):
        return _to_number(value)
    return Text(str(value)) if value.month else Number(str(value.year))


def _describe_date(date: Date) -> str:
    return "date " + (
        "quarter" if date.hhmmss == QUARTER_MARKER else "day" if date.day else "month" if date.month else "year"
    )


def _iter_numbers(question: Question, numbers: Sequence[NumberLink], units: Iterable[str]) -> Iterator[QuestionLiteral]:
    for number in numbers:
        flags = {"ordinal": number.style == "ordinal", "year": number.may_be_year, "percent": number.unit == "%"}
        marks = " ".join(["number", *(name for name, holds in flags.items() if holds)])
        # The binder reads the text of a time as the column that it is compared with does.
        form = Text(number.time_text) if number.time_text else _to_number(number.value)
        yield QuestionLiteral(form, number.span, marks)
        if number.unit == "%":
            yield QuestionLiteral(_to_number(number.value / 100), number.span, "number fraction")
        if number.unscaled_value:
            yield QuestionLiteral(_to_number(number.unscaled_value), number.span, "number unscaled")
            if number.value > 1000 * number.unscaled_value:  # for a column in thousands or millions
                yield QuestionLiteral(_to_number(1000 * number.unscaled_value), number.span, "number unscaled high")
        following = "".join(question.stems[number.span.bit_length() :][:1])
        if factor := _INFORMAL_MAGNITUDES.get(number.unit or following):
            yield QuestionLiteral(_to_number(number.value * factor), number.span, "number converted high")
        if following in ("day", "week", "month", "year") and number.style in ("number", "spelt") and number.value > 1:
            period = Text(f"last {_to_number(number.value)} {following}s")  # "over 6 months ago" is before it
            if any(pattern.fullmatch(period.text) for pattern in PERIOD_PATTERNS):
                yield QuestionLiteral(period, number.span, "date relative converted")
        for unit in units:
            if (converted := convert_unit(number.value, number.unit, unit)) not in (None, number.value):
                written = question.quote(number.span).removesuffix(number.unit)
                guess = f"read {written} {number.unit} as {_to_number(converted)} {unit}"
                yield QuestionLiteral(_to_number(converted), number.span, "number converted", guess)
    for match in CLOCK_TIME.finditer(question.text):
        hour = int(match["hour"]) % 12 + 12 * bool(match["is_pm"]) if match["hour"] else 12
        span = question.find_span(*match.span())
        yield QuestionLiteral(_to_number(hour), span, "number converted")
        yield QuestionLiteral(Text(f"{hour:02}:{match['minute'] or '00'}"), span, "date converted")


def _resolve_date(text: str, scope: Scope) -> Date | None:
    """Return the literal date, or the whole month, quarter or year that a relative one covers."""
    days = resolve_period(text, scope.today or datetime.date.today(), scope.glossary.fiscal_year_start)
    if not days:
        return date if (date := parse_date_literal(text)) and 1000 < date.year < 2200 else None
    year, month = days[0].year, days[0].month
    whole_periods = {1: Date(year, month), 3: Date(year, month, 0, QUARTER_MARKER), 12: Date(year)}
    month_count = round((days[1] - days[0]).days / 30.4)
    is_aligned = days[0].day == 1 and (month - 1) % max(month_count, 1) == 0  # a fiscal period may not be
    return whole_periods.get(month_count) if is_aligned else None


def _iter_shifted_dates(date: Date) -> Iterator[QuestionLiteral]:
    yield QuestionLiteral(_to_form(date._replace(year=date.year - 1)), 0, f"{_describe_date(date)} year_earlier")
    month_count = 3 if date.hhmmss == QUARTER_MARKER else 1 if date.month else 12
    for step, mark in () if date.day else ((-month_count, "period_earlier"), (month_count, "period_later")):
        year, month_index = divmod(date.year * 12 + max(date.month, 1) - 1 + step, 12)
        shifted = date._replace(year=year, month=date.month and month_index + 1)
        yield QuestionLiteral(_to_form(shifted), 0, f"{_describe_date(date)} {mark}")


def _iter_year_parts(question: Question, day_first: bool) -> Iterator[tuple[Date, WordMask, str]]:
    """Yield each day, month, quarter and end of a half year, with year 0 unless the question gives it one."""
    for link in link_dates(question, day_first):
        yield link.date, link.span, ""
    for index, word in enumerate(question.words):
        if word in MONTHS:
            yield Date(0, MONTHS[word]), 1 << index, ""
        elif len(word) > 5 and (names := difflib.get_close_matches(word, MONTH_NAMES, 1, _MIN_MONTH_SIMILARITY)):
            yield Date(0, MONTHS[names[0]]), 1 << index, "fuzzy"
    for match in PART_OF_YEAR.finditer(question.text):
        (first, last), year = get_month_range(match), int(match["year"] or match["before"] or 0)
        span = question.find_span(*match.span())
        if last - first == 2:
            yield Date(year, first, 0, QUARTER_MARKER), span, ""
        else:
            yield from ((Date(year, first), span, "low"), (Date(year, last), span, "high"))
            yield Date(year, first, 0, QUARTER_MARKER), span, "low"
            yield Date(year, first + 3, 0, QUARTER_MARKER), span, "high"


def _has_column_of_years(scope: Scope) -> bool:
    """Such a column holds numbers, which a relative date cannot be compared with."""
    columns = (column for table in scope.tables for column in table.columns if column.kind is Kind.NUMBER)
    return any(column.sample and all(map(is_year, column.sample)) for column in columns)


def iter_question_literals(
    question: Question,
    numbers: Sequence[NumberLink],
    previous: Sequence[Number | Text],
    scope: Scope,
    units: Iterable[str],
) -> Iterator[QuestionLiteral]:
    """`previous` are the literals of the last form, and `units` those of the columns."""
    yield from _iter_numbers(question, numbers, list(units))
    years = {int(number.value): (number.span, "") for number in numbers if number.may_be_year}
    if len(years) == 1:  # "did sales grow in 2025?"
        yield next(_iter_shifted_dates(Date(min(years))))
    for match in (match for pattern in PERIOD_PATTERNS for match in pattern.finditer(question.text)):
        span = question.find_span(*match.span())
        yield QuestionLiteral(Text(match[0]), span, "date relative")
        if date := _resolve_date(match[0], scope):
            yield from _iter_shifted_dates(date)
            years.setdefault(date.year, (span, ""))
            if not date.month and _has_column_of_years(scope):
                yield QuestionLiteral(_to_form(date), span, "number year")
    previous_dates = [date for form in previous if (date := _resolve_date(get_literal_text(form) or "", scope))]
    day_first = any(table.conventions.day_first for table in scope.tables)
    parts = list(_iter_year_parts(question, day_first))
    parts += [(date._replace(year=0), 0, "previous") for date in previous_dates if date.month and years]
    for date in previous_dates:
        yield from _iter_shifted_dates(date)
        years.setdefault(date.year, (0, "previous"))
    today = scope.today or datetime.date.today()
    for date, span, marks in parts:
        marks = f"{marks} {_describe_date(date)}"
        if date.year:
            yield QuestionLiteral(_to_form(date), span, f"{marks} whole")
            yield from (literal._replace(span=span) for literal in _iter_shifted_dates(date) if not date.day)
            continue
        latest_year = today.year - (date.month > today.month)
        for year, (year_span, year_marks) in list(years.items())[:_MAX_YEARS] or [(latest_year, (0, "assumed"))]:
            form = _to_form(date._replace(year=year))
            guess = f"read '{question.quote(span)}' as {get_literal_text(form)}" * (year_marks == "assumed")
            yield QuestionLiteral(form, span or year_span, f"{marks} {year_marks}", guess)
        if span and date.hhmmss == QUARTER_MARKER:
            yield QuestionLiteral(_to_number((date.month + 2) // 3), span, "number quarter")
        elif span and date.day:
            yield QuestionLiteral(_to_form(date), span, f"{marks} yearless")
        elif span and date.month:
            yield QuestionLiteral(Text(MONTH_NAMES[date.month - 1].title()), span, "month yearless")
            yield QuestionLiteral(_to_number(date.month), span, "number month")
    for link in link_ranges(question, list(numbers), link_dates(question, day_first)):
        yield from (
            QuestionLiteral(_to_form(link.low), link.span, "low"),
            QuestionLiteral(_to_form(link.high), link.span, "high"),
        )
