"""The named views of a column, such as `date.year` and `result.margin`."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from funql.columns.column import Column
from funql.columns.dates import (
    MONTH_NAMES,
    QUARTER_MARKER,
    WEEKDAYS,
    count_seconds,
    decode_timestamps,
    encode_seconds,
    encode_timestamps,
    split_keys,
)
from funql.columns.decimals import Decimals, Floats
from funql.columns.deferred_view import DeferredTextView
from funql.columns.numbers import FEET_AND_INCHES, find_numbers, normalize_time_of_day
from funql.columns.view import Kind, View, build_view

_PART_SEPARATOR = re.compile(r",\s|\n|\s?[()]|\s[-–•/]\s")
_STARTS_WITH_NUMBER = re.compile(r"\W*+(?:[^\W\d]|ca|no|est|approx|about)?\W*+\d", re.IGNORECASE)
ITEM_SEPARATOR = re.compile(r"[,;]\s|\n|\s(?:and|&|/)\s")
_YEAR = re.compile(r"(?<![\d,.])(1\d{3}|20\d\d)(?![\d]|[,.]\d)")
_DAY_MONTH_YEAR = re.compile(r"\d\d?\W{1,2}\w+\W{1,2}\d{4}\b")
_CLOCK_TIME = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?(?:\.\d+)?\s?(?:([ap])\.?m\.?)?", re.IGNORECASE)


@dataclass(frozen=True)
class ViewDefinition:
    kind: Kind
    phrase: str
    """English, with {} for the header."""
    compute: Callable[[Column], Floats | list[float] | list[str]]
    """Returns one key or text for each of the column's distinct texts."""


def _extract_number(column: Column) -> Floats:
    values = column.quantities.values * (math.nan if column.quantities.is_feet_and_inches else 1)
    for index in (np.isnan(values) & ~column.is_blank).nonzero()[0].tolist():
        # Among numbers, "T-5" and "12/13" have one, but "see invoice 4471" is a remark.
        if column.kind is not Kind.NUMBER or _STARTS_WITH_NUMBER.match(column.stripped_texts[index]):
            values[index] = [*find_numbers(column.stripped_texts[index], column.uses_decimal_comma), math.nan][0]
    return values


def _combine_pair(combine: Callable[[float, float], float]) -> Callable[[Column], list[float]]:
    return lambda column: [
        round(combine(*numbers[:2]), 9) if len(numbers) > 1 else math.nan for numbers in column.embedded_numbers
    ]


def _extract_date_part(column: Column, part_index: int) -> Floats:
    parts = split_keys(column.date_keys)[part_index]
    return np.where(parts > 0, parts, np.nan)


def _extract_year(column: Column) -> Floats:
    years = _extract_date_part(column, 0)
    for index in (np.isnan(years) & ~column.is_blank).nonzero()[0].tolist():
        if match := _YEAR.search(column.stripped_texts[index]):
            years[index] = int(match[1])
    return years


def _blank_quarters(column: Column, parts: Floats) -> Floats:
    """A quarter has no month, day or time."""
    return parts * math.nan if column.date_encoding == "quarter" else parts


def _extract_month(column: Column) -> Floats:
    return _blank_quarters(column, _extract_date_part(column, 1))


def _extract_quarter(column: Column) -> Floats:
    return (_extract_date_part(column, 1) + 2) // 3


def _extract_year_span(column: Column) -> list[float]:
    year_lists = map(_YEAR.findall, column.stripped_texts)
    return [int(years[-1]) - int(years[0]) if len(years) > 1 else math.nan for years in year_lists]


def _count_items(column: Column) -> list[float]:
    return [
        sum(bool(item.strip()) for item in ITEM_SEPARATOR.split(text)) or math.nan for text in column.stripped_texts
    ]


def _extract_inches(column: Column) -> list[float]:
    matches = map(FEET_AND_INCHES.match, column.stripped_texts)
    return [12 * int(match["feet"]) + float(match["inches"]) if match else math.nan for match in matches]


def _extract_date(column: Column) -> Floats:
    """A cell that gives only a year is a date too, unless it seems to have a day and a month that were not read."""
    keys = np.where(np.isnan(column.date_keys), _extract_year(column) * 10000, column.date_keys)
    for index in (np.isnan(column.date_keys) & ~np.isnan(keys)).nonzero()[0].tolist():
        keys[index] = math.nan if _DAY_MONTH_YEAR.match(column.stripped_texts[index]) else keys[index]
    return keys


def _extract_time(column: Column) -> Floats:
    """Return the time of day of a timestamp, or of a cell that holds only a time."""
    times = _blank_quarters(column, split_keys(column.date_keys)[3] / 1e6)
    for index in (np.isnan(times) & ~column.is_blank).nonzero()[0].tolist():
        if match := _CLOCK_TIME.fullmatch(normalize_time_of_day(column.stripped_texts[index])):
            hour = int(match[1]) % 12 + 12 * (match[4] in "pP") if match[4] else int(match[1])
            times[index] = encode_seconds(np.array(hour * 3600 + int(match[2]) * 60 + int(match[3] or 0)))
    return times


def _extract_year_quarter(column: Column) -> Floats:
    first_months = 3 * _extract_quarter(column) - 2
    return _extract_date_part(column, 0) * 10000 + first_months * 100 + QUARTER_MARKER / 1e6


def _extract_weekday_index(column: Column) -> Floats:
    """Return 0 for Monday. 1970 began on a Thursday."""
    return (count_seconds(column.date_keys) // 86400 + 3) % 7


def _extract_week(column: Column) -> Floats:
    days_since_monday = np.nan_to_num(_extract_weekday_index(column)).astype("timedelta64[D]")
    return encode_timestamps(decode_timestamps(np.floor(column.date_keys)) - days_since_monday)


def _look_up_names(numbers: Floats, names: Sequence[str]) -> list[str]:
    """`numbers` count from 1."""
    return np.array(["", *map(str.title, names)], dtype=object)[np.nan_to_num(numbers).astype(np.intp)].tolist()


def _extract_text_part(part_index: int) -> Callable[[Column], list[str]]:
    def extract_part(text: str) -> str:
        return ([part.strip() for part in _PART_SEPARATOR.split(text) if part.strip()] or [""])[part_index]

    return lambda column: list(map(extract_part, column.stripped_texts))


VIEWS = {
    "text": ViewDefinition(Kind.TEXT, "{}", lambda column: column.stripped_texts),
    "head": ViewDefinition(Kind.TEXT, "first part of {}", _extract_text_part(0)),
    "tail": ViewDefinition(Kind.TEXT, "last part of {}", _extract_text_part(-1)),
    "number": ViewDefinition(Kind.NUMBER, "number in {}", _extract_number),
    "number2": ViewDefinition(Kind.NUMBER, "second number in {}", _combine_pair(lambda _, second: second)),
    "margin": ViewDefinition(Kind.NUMBER, "margin of {}", _combine_pair(lambda first, second: first - second)),
    "gap": ViewDefinition(Kind.NUMBER, "gap between the numbers in {}", _combine_pair(lambda a, b: abs(a - b))),
    "combined": ViewDefinition(Kind.NUMBER, "sum of the two numbers in {}", _combine_pair(lambda a, b: a + b)),
    "inches": ViewDefinition(Kind.NUMBER, "{} in inches", _extract_inches),
    "items": ViewDefinition(Kind.NUMBER, "number of items in {}", _count_items),
    "years": ViewDefinition(Kind.NUMBER, "years spanned by {}", _extract_year_span),
    "date": ViewDefinition(Kind.DATE, "date in {}", _extract_date),
    "year": ViewDefinition(Kind.NUMBER, "year of {}", _extract_year),
    "month": ViewDefinition(Kind.NUMBER, "month of {}", _extract_month),
    "month_name": ViewDefinition(
        Kind.TEXT, "month of {}", lambda column: _look_up_names(_extract_month(column), MONTH_NAMES)
    ),
    "day": ViewDefinition(Kind.NUMBER, "day of {}", lambda column: _extract_date_part(column, 2)),
    "hour": ViewDefinition(Kind.NUMBER, "hour of {}", lambda column: split_keys(_extract_time(column))[3] // 10000),
    "quarter": ViewDefinition(Kind.NUMBER, "quarter of {}", _extract_quarter),
    "weekday": ViewDefinition(
        Kind.TEXT, "weekday of {}", lambda column: _look_up_names(_extract_weekday_index(column) + 1, WEEKDAYS)
    ),
    "year_quarter": ViewDefinition(Kind.DATE, "quarter of {}", _extract_year_quarter),
    "year_month": ViewDefinition(
        Kind.DATE, "month of {}", lambda column: _extract_date_part(column, 0) * 10000 + _extract_month(column) * 100
    ),
    "week": ViewDefinition(Kind.DATE, "week of {}", _extract_week),
    "calendar_day": ViewDefinition(
        Kind.DATE, "day of {}", lambda column: _blank_quarters(column, np.floor(column.date_keys))
    ),
    "time": ViewDefinition(Kind.DATE, "time of day of {}", _extract_time),
}


def get_view_kind(column: Column, view_name: str = "") -> Kind:
    return VIEWS[view_name].kind if view_name else column.kind


def _compute_view(column: Column, view_name: str) -> View:
    if not view_name:
        if column.kind is not Kind.NUMBER:
            return get_view(column, column.kind.value)
        if column.row_numbers is not None:
            return build_view(Decimals.from_floats(column.row_numbers))
        quantities = column.quantities
        return View.from_decimals(Kind.NUMBER, Decimals.from_floats(quantities.values, quantities.exact), column.codes)
    if view_name == "text" and column.is_deferred:
        return DeferredTextView(column)
    kind, values = VIEWS[view_name].kind, VIEWS[view_name].compute(column)
    if kind is Kind.TEXT:
        return View.from_texts(values, column.codes)  # type: ignore[arg-type]
    keys = np.array(values, dtype=np.float64)
    if kind is Kind.NUMBER:
        return View.from_decimals(kind, Decimals.from_floats(keys), column.codes)
    exact = column.timestamps.exact if view_name == "date" else None
    if exact is not None:
        exact = np.where(np.isnan(column.date_keys), Decimals(keys).to_exact(), exact)
    return View.from_decimals(kind, Decimals(keys, None, exact), column.codes)


def get_view(column: Column, view_name: str = "") -> View:
    """Return the cached view `view_name`. The natural view, "", reads only the cells that are wholly of its type."""
    view = column.views.get(view_name)
    if view is None:
        view = column.views[view_name] = _compute_view(column, view_name)
        view.is_stored = True
    return view


def find_unparsed_cell(column: Column) -> str:
    """Return a filled cell that has no value in the natural view, such as "DNF" among numbers, or empty."""
    if column.kind is Kind.TEXT or np.count_nonzero((view := get_view(column)).filled) == column.filled_row_count:
        return ""
    return column[int((~view.filled & ~column.blank_rows).argmax())].strip()
