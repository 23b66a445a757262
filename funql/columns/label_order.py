"""Texts whose order is not alphabetical: months, weekdays, quarters, and series such as Week 9 and Week 10."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funql.columns.dates import MONTHS, WEEKDAYS, is_year
from funql.columns.text import fold_text

_WEEKDAY_NUMBERS = {name[:size]: number for number, name in enumerate(WEEKDAYS, 1) for size in (3, 4, 5, 9)} | {
    "weds": 3
}
_QUARTER_LABEL = re.compile(
    r"(?=.*\d\d)(?:(?:fy ?)?(?P<first_year>(?:20)?\d\d)[ /-]?)?(?P<quarter>q[1-4]|^[1-4]q)"
    r"(?:(?:[ '/-]{1,2}|(?<=q))(?:fy ?)?(?P<year>(?:20)?\d\d))?"
)
_DIGITS = re.compile(r"([0-9]+)")
MAX_SERIES_LEVELS = 100_000


def find_calendar_numbers(folded: Sequence[str]) -> dict[str, int] | None:
    """Return the number of each name if all of `folded` are months, or weekdays, or quarters of stated years."""
    for numbers in (MONTHS, _WEEKDAY_NUMBERS):
        if all(not text or text in numbers for text in folded):
            return numbers
    quarters = {}
    for text in filter(None, folded):
        if not (match := _QUARTER_LABEL.fullmatch(text)):
            return None
        quarters[text] = 4 * (int(match["year"] or match["first_year"]) % 100) + int(match["quarter"].strip("q"))
    return quarters


def find_series_order(levels: NDArray[Any]) -> NDArray[np.intp] | None:
    """Return the position of each of `levels` if they differ only in their numbers, and are not in order as text.

    A year at the end, as in "W52 2023", counts first. `levels[0]` is empty, and stays first.
    """
    if len(levels) > MAX_SERIES_LEVELS:
        return None
    templates, widths, keys = set(), set(), [list[tuple[int, str, str]]()]
    ends_in_years = True
    for level in levels[1:].tolist():
        parts = _DIGITS.split(fold_text(level))
        templates.add(tuple(parts[::2]))
        if len(templates) > 1:
            return None
        widths.add(tuple(map(len, parts[1::2])))
        keys.append([(len(significant := digits.lstrip("0")), significant, digits) for digits in parts[1::2]])
        ends_in_years &= len(parts) == 5 and len(parts[1]) <= 2 and is_year(parts[3])
    if ends_in_years:
        keys = [key[-1:] + key for key in keys]
    return np.argsort(sorted(range(len(keys)), key=keys.__getitem__)) if len(widths) > 1 or ends_in_years else None
