"""Literals, which take the type of what they are compared with."""

import datetime
import math
import re
from collections.abc import Sequence

import numpy as np

from funql.binding.periods import resolve_period
from funql.binding.scope import Scope
from funql.columns import Column, Kind
from funql.columns.dates import Date, parse_date_literal
from funql.columns.decimals import FLOAT_DIGITS
from funql.columns.flags import TRUTHS
from funql.columns.numbers import parse_duration, parse_quantity
from funql.columns.quantities import find_exact_values
from funql.errors import BindingError
from funql.execution.programs import Constant
from funql.execution.relations import Values
from funql.syntax import Form, Name, Number, Text

_MAX_COUNT_DIGITS = 15
_YEAR, _YEAR_KEY = re.compile(r"\d{4}"), 10_000


def get_literal_text(form: Form) -> str | None:
    """Return the text of a number, a quoted text or a bare word."""
    if isinstance(form, Name) and not form.view and not form.quoted:
        return form.name
    return form.text if isinstance(form, Text) else form.digits if isinstance(form, Number) else None


def build_text_constant(text: str, phrase: str) -> Constant:
    return Constant(Values.from_item(Kind.TEXT, text), Kind.TEXT, phrase)


def _build_number_constant(digits: str, phrase: str, form: Form) -> Constant:
    values = Values.from_item(Kind.NUMBER, float(digits))
    if math.isinf(values.items[0]):
        raise BindingError("this number is too large", span=form.span)
    if len(digits) > FLOAT_DIGITS:
        values.exact = find_exact_values(values.items, {0: digits})
    return Constant(values, Kind.NUMBER, phrase)


def bind_number(form: Number) -> Constant:
    return _build_number_constant(form.digits, form.digits, form)


def _has_no_years(column: Column) -> bool:
    is_parsed = column.kind is Kind.DATE and not column.declared_kind and bool(column.sample)
    return is_parsed and not _YEAR.search(column.sample[0]) and not (column.date_keys >= _YEAR_KEY).any()


def _build_date_constant(text: str, scope: Scope, columns: Sequence[Column]) -> Constant | None:
    """A part of one year is compared without that year if no date of `columns` has one."""
    if date := parse_date_literal(text):
        period, phrase = date.period, text
    elif days := resolve_period(text, scope.today or datetime.date.today(), scope.glossary.fiscal_year_start):
        date, last = (Date(day.year, day.month, day.day) for day in days)
        period, phrase = (date.key, last.period[1]), f"{date}" if date == last else f"{date} to {last}"
    else:
        return None
    if date.day == 1 and not date.hhmmss:  # the key of a month, or of a quarter, precedes that of its first day
        period = period[0] - 1, period[1]
    is_within_year = date.month and period[0] // _YEAR_KEY == period[1] // _YEAR_KEY
    if date.year and is_within_year and columns and all(map(_has_no_years, columns)):
        offset, date = date.year * _YEAR_KEY, date._replace(year=0)
        period = round(period[0] - offset, 6), round(period[1] - offset, 6)
    return Constant(Values(Kind.DATE, np.array([date.key]), period=period), Kind.DATE, phrase)


def bind_literal(kind: Kind, form: Form, scope: Scope, columns: Sequence[Column] = ()) -> Constant | None:
    """Return the literal `form` as a constant of `kind`, or None if it is not one.

    A time such as '8:45' is read as the first of `columns` reads its own cells.
    """
    text = get_literal_text(form)
    if text is None:
        return None
    if kind is Kind.TEXT:
        return build_text_constant(text, text)
    if kind is Kind.DATE:
        return _build_date_constant(text, scope, columns)
    if kind is Kind.TRUTH:
        truth = TRUTHS.get(text.lower())
        return None if truth is None else Constant(Values.from_item(kind, truth), kind, text)
    if isinstance(form, Number):
        return bind_number(form)
    if (quantity := parse_quantity(text)) and quantity.unit in ("", "%"):
        return _build_number_constant(quantity.digits, text, form)
    seconds = parse_duration(text)
    if seconds is not None and columns and columns[0].kind is Kind.NUMBER:
        seconds = columns[0].quantities.convert_time(text)
    return None if seconds is None else _build_number_constant(repr(seconds), text, form)


def bind_count(form: Form, parameter: str) -> int:
    if not (
        isinstance(form, Number)
        and form.digits.isdigit()
        and len(form.digits) <= _MAX_COUNT_DIGITS
        and int(form.digits)
    ):
        raise BindingError(f"{parameter} must be a positive integer, got {form}", span=form.span)
    return int(form.digits)


def bind_amount(form: Form, parameter: str) -> float:
    if not isinstance(form, Number):
        raise BindingError(f"{parameter} must be a number, got {form}", span=form.span)
    return float(bind_number(form).values.items[0])


def bind_words(form: Form, parameter: str) -> str:
    text = get_literal_text(form)
    if text is None:
        raise BindingError(f"{parameter} must be a word or quoted text, got {form}", span=form.span)
    return text
