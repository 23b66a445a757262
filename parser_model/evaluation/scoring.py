"""Whether an answer is right: by the rules of the official WikiTableQuestions evaluator, or as a user would judge."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, product

from funql.columns.date_parsing import find_date
from funql.columns.decimals import format_number
from funql.columns.numbers import parse_quantity
from funql.columns.text import fold_text

_PUNCTUATION = str.maketrans(dict.fromkeys("‘’´`", "'") | dict.fromkeys("“”", '"') | dict.fromkeys("‐‑‒–—−", "-"))
_TRAILER = re.compile(r"(?:[•♦†‡*#+]|\[\d+\]|(?<=.)\[[^\]]*\]|(?<=.) \([^)]*\))\Z", re.DOTALL)
_QUOTED = re.compile(r'"([^"]*)"')
_DATE = re.compile(r"(\d+|xxxx|xx)-(\d+|xx)-(\d+|xx)")
_TOLERANCE, _FIVE_DIGITS = 1e-6, 5e-5
_PLAIN_NUMBER, _MAX_COLUMN_ASSIGNMENTS = re.compile(r"-?\d+(\.\d+)?"), 1000
_IDENTIFIER = re.compile(r"0\d+")

_Date = tuple[int | None, ...]


def normalize_text(text: str) -> str:
    text = "".join(c for c in unicodedata.normalize("NFKD", text) if unicodedata.category(c) != "Mn")
    text, before = text.translate(_PUNCTUATION), None
    while text != before:
        before = text
        text = _TRAILER.sub("", text.strip()).strip()
        if quoted := _QUOTED.fullmatch(text):
            text = quoted[1]
    return " ".join(text.removesuffix(".").lower().split())


def _parse_value(text: str) -> float | _Date | None:
    try:
        number = float(text)
    except ValueError:
        if not (match := _DATE.fullmatch(text.strip().lower())):
            return None
        year, month, day = (None if "x" in part else int(part) for part in match.groups())
        if month is None and day is None:
            return None if year is None else float(year)
        return (year, month, day) if (month is None or 1 <= month <= 12) and (day is None or 1 <= day <= 31) else None
    return number if math.isfinite(number) and "_" not in text else None


@dataclass(frozen=True)
class Item:
    text: str
    meaning: float | _Date | None

    def matches(self, other: Item) -> bool:
        if isinstance(self.meaning, float) and isinstance(other.meaning, float):
            return self.text == other.text or abs(self.meaning - other.meaning) < _TOLERANCE
        return self.text == other.text or (self.meaning is not None and self.meaning == other.meaning)


@lru_cache(maxsize=1 << 16)
def _parse_item(text: str, canon: str) -> Item:
    return Item(normalize_text(text), _parse_value(canon or text))


def _remove_duplicates(items: Iterable[Item]) -> list[Item]:
    firsts: dict[object, Item] = {}
    for item in items:
        firsts.setdefault(item.text if item.meaning is None else item.meaning, item)
    return list(firsts.values())


def derive_canon(text: str) -> str:
    """Return a target's number or date, for the splits that do not record one: "10 years" is 10."""
    found = find_date(text.lower())
    if found and (found.start, found.end) == (0, len(text)):
        year, month, day, _ = found.date
        return f"{year or 'xxxx'}-{month:02}-{f'{day:02}' if day else 'xx'}"
    quantity = None if "(" in text else parse_quantity(text)
    return format_number(quantity[0]) if quantity and " " not in quantity[1] else text


class Target:
    """The right answer to one question."""

    _read = staticmethod(lambda text: _parse_item(text, ""))

    def __init__(self, texts: Sequence[str], canons: Sequence[str] | None = None) -> None:
        self.items = _remove_duplicates(map(_parse_item, texts, canons or map(derive_canon, texts), strict=False))

    def is_among(self, texts: Iterable[str]) -> bool:
        items = [self._read(text) for text in texts]
        return all(any(target.matches(item) for item in items) for target in self.items)

    def accepts(self, texts: Sequence[str]) -> bool:
        items = _remove_duplicates(map(self._read, texts))
        return len(items) == len(self.items) and all(any(map(target.matches, items)) for target in self.items)


@dataclass(frozen=True)
class _LooseItem(Item):
    """`text` is a breakdown's group, or empty, where there is a number."""

    unit: str = ""

    def matches(self, other: Item) -> bool:
        if len({unit.rstrip("s") for unit in (self.unit, getattr(other, "unit", "")) if unit}) > 1:
            return False
        if isinstance(self.meaning, float) and isinstance(other.meaning, float):
            if self.meaning.is_integer() and other.meaning.is_integer():  # order 20001 is not order 20002
                return (self.text, self.meaning) == (other.text, other.meaning)
            return self.text == other.text and math.isclose(self.meaning, other.meaning, rel_tol=_FIVE_DIGITS)
        return (self.text, self.meaning) == (other.text, other.meaning)


def _parse_loose_item(text: str) -> Item:
    text = " ".join(fold_text(text).split())
    group, _, value = text.rpartition(": ")
    if (quantity := parse_quantity(value)) and not _IDENTIFIER.fullmatch(value):
        return _LooseItem(group, quantity.value, unit=quantity.unit)
    found = find_date(text)
    return (
        _LooseItem("", tuple(found.date))
        if found and (found.start, found.end) == (0, len(text))
        else _LooseItem(text, None)
    )


class LooseTarget(Target):
    """Order, repeats and case are ignored, and numbers match to five significant digits however they are written."""

    _read = staticmethod(_parse_loose_item)

    def __init__(self, texts: Sequence[str]) -> None:
        self.items = list(map(_parse_loose_item, texts))

    def accepts(self, texts: Sequence[str]) -> bool:
        items = set(map(_parse_loose_item, set(texts)))
        return all(any(target.matches(item) for target in self.items) for item in items) and self.is_among(set(texts))


def matches_rows(
    rows: Sequence[Sequence[str]],
    expected: Sequence[Sequence[str]],
    *,
    max_extra_columns: int = 2,
    is_ordered: bool = False,
) -> bool:
    """Return whether some columns of `rows` are `expected`. Text ignores case.

    Two columns of integers match exactly, and other numbers to five digits.
    """

    def have_other_integers(index: int, expected_index: int) -> bool:
        pair = [row[index] for row in rows], [row[expected_index] for row in expected]
        is_integer = all(text.removeprefix("-").isdecimal() for texts in pair for text in texts)
        return is_integer and sorted(map(float, pair[0])) != sorted(map(float, pair[1]))

    def normalize_cell(text: str) -> str:
        return f"{float(text):.5g}" if _PLAIN_NUMBER.fullmatch(text) else text.strip().casefold()

    def arrange_rows(table: Iterable[Iterable[str]]) -> list[tuple[str, ...]]:
        return (list if is_ordered else sorted)(map(tuple, table))  # type: ignore[operator]

    if len(rows) != len(expected) or not rows or not 0 <= len(rows[0]) - len(expected[0]) <= max_extra_columns:
        return not rows and not expected
    columns, expected_columns = (
        [tuple(map(normalize_cell, column)) for column in zip(*table, strict=True)] for table in (rows, expected)
    )
    candidates = (
        [
            index
            for index, column in enumerate(columns)
            if sorted(column) == sorted(other) and not have_other_integers(index, expected_index)
        ]
        for expected_index, other in enumerate(expected_columns)
    )
    expected_rows = arrange_rows(zip(*expected_columns, strict=True))
    return any(
        arrange_rows(zip(*(columns[index] for index in indices), strict=True)) == expected_rows
        for indices in islice(product(*candidates), _MAX_COLUMN_ASSIGNMENTS)
    )
