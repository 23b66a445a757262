"""Column expressions, and profiles of which views of a column get steps. A profile depends only on the table.

It is estimated from a sample of the column's cells.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from funql.binding import build_column_name
from funql.columns import VIEWS, Column, Kind, View, find_unparsed_cell, get_view, get_view_kind
from funql.columns.date_parsing import find_date
from funql.columns.named_views import ITEM_SEPARATOR
from funql.columns.numbers import FEET_AND_INCHES
from funql.columns.text import fold_text
from funql.syntax import Form

_DIGIT = re.compile(r"\d")
_PLAIN_NUMBER = re.compile(r"-?[\d,]*\.?\d+")
_YEAR = re.compile(r"\b(?:1\d{3}|20\d\d)\b")
_STARTS_WITH_YEAR = re.compile(r"\D*\b(?:1\d{3}|20\d\d)\b")
_PAIR = re.compile(r"\d\s?[-–—−:/]\s?\d")
_BRACKETED_NUMBER = re.compile(r"\d.*\(\D?\d")
_PARTS = re.compile(r"^\W*+\w.*(?:,\s|\n|\(|\s[-–•/]\s).*\w", re.DOTALL)
_STARTS_WITH_NUMBER = re.compile(r"^\W*(?:\w )?\d")
_TWO_YEARS = re.compile(rf"{_YEAR.pattern}.+{_YEAR.pattern}", re.DOTALL)
_LIST = re.compile(rf"^\W*+\w.*(?:{ITEM_SEPARATOR.pattern}).*\w", re.DOTALL)
_HEIGHT = re.compile(r"height|\bht\b", re.IGNORECASE)
_BOOLEAN_PAIRS = (("1", "0"), ("1.0", "0.0"), ("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f"))
_MAX_NUMERIC_TEXT_LENGTH = 40
_MAX_SEARCHED_LENGTH = 500  # the patterns backtrack
_MAX_DISTINCT_TEXTS = 20_000  # a column with more holds identifiers or free text, whose digits are not parsed
_TREND_ROW_COUNT = 200


@dataclass(frozen=True)
class ColumnExpression:
    """A view of one column, or an arithmetic expression over two."""

    form: Form
    columns: tuple[Column, ...]
    view: str
    kind: Kind
    guesses: tuple[str, ...] = ()
    """User-facing notes on how it was chosen."""

    @classmethod
    def from_column(cls, column: Column, view: str = "") -> ColumnExpression:
        return cls(build_column_name(column, view), (column,), view, get_view_kind(column, view))

    @cached_property
    def values(self) -> View:
        """The view's values. Valid only for a single-column expression."""
        return get_view(self.columns[0], self.view)

    @cached_property
    def has_years(self) -> bool:
        if self.kind is not Kind.NUMBER or not len(levels := self.values.levels[1:]):
            return False
        return bool(1500 <= self.median <= 2100 and levels[-1] <= 2100 and self.median.is_integer())

    @property
    def median(self) -> float:
        """The median of the distinct values."""
        return float(self.values.levels[(len(self.values.levels) + 1) // 2])

    def has_value(self, value: float) -> bool:
        levels = self.values.levels[1:]
        return bool(levels[min(int(levels.searchsorted(value)), len(levels) - 1)] == value)


@dataclass(frozen=True)
class ColumnProfile:
    ordered_views: tuple[str, ...]
    """The numeric and date views, the primary one first."""
    substring_views: tuple[str, ...]
    """The views that extract part of the text."""
    optional_views: tuple[str, ...]
    """Numeric views that get steps only if the question has a cue for them."""
    label_view: str
    """The view used to compare cells for equality."""
    has_bare_numbers: bool
    """Whether the cells are bare numbers, so that the `number` view is redundant."""
    is_measure: bool
    """Whether its numbers are quantities, not the digits of an identifier such as WT12."""
    has_repeats: bool
    has_blanks: bool
    is_row_number: bool
    """Whether its values mostly increase by 1 per row, as in Game or Rank."""
    boolean_values: tuple[str, str] | None
    """The cell texts for true and false, if the column has no other values."""

    @property
    def coarser_views(self) -> list[str]:
        """The views that often map distinct cells to one value: a location's country, a date's year or month."""
        return [view for view in ("tail", "year", "month_name") if view in self.substring_views + self.ordered_views]


_profiles: WeakKeyDictionary[Column, ColumnProfile] = WeakKeyDictionary()


def get_profile(column: Column) -> ColumnProfile:
    if column not in _profiles:
        _profiles[column] = _compute_profile(column)
    return _profiles[column]


def _find_boolean_values(column: Column) -> tuple[str, str] | None:
    cells = {fold_text(text) for text in column.sample}
    return next((pair for pair in _BOOLEAN_PAIRS if cells and cells.issubset(pair) and cells != {"f"}), None)


def _compute_profile(column: Column) -> ColumnProfile:
    sample = column.sample
    short_texts = [text for text in sample if len(text) <= _MAX_NUMERIC_TEXT_LENGTH]

    def is_frequent(pattern: re.Pattern[str], texts: list[str], min_share: float = 0.4) -> bool:
        return sum(bool(pattern.search(text[:_MAX_SEARCHED_LENGTH])) for text in texts) > min_share * len(sample)

    ordered_views: list[str] = []
    is_measure = column.kind is Kind.NUMBER or is_frequent(_STARTS_WITH_NUMBER, sample, 0.5)
    if _HEIGHT.search(column.header) and 2 * sum(bool(FEET_AND_INCHES.match(text)) for text in short_texts) > len(
        sample
    ):
        ordered_views = ["inches"]
    elif column.kind is Kind.DATE:
        ordered_views = ["", "year", "month"]
    elif column.kind is Kind.NUMBER:
        ordered_views = ["", "number2"] if is_frequent(_BRACKETED_NUMBER, short_texts) else [""]
    elif is_frequent(_DIGIT, sample, 0.25) and (column.distinct_count <= _MAX_DISTINCT_TEXTS or is_measure):
        if sum(find_date(text.lower()) is not None for text in sample) > 0.5 * len(sample):
            ordered_views = ["date", "year", "month"]
        elif is_frequent(_YEAR, sample) and not all(
            _STARTS_WITH_YEAR.match(text) for text in sample if _YEAR.search(text)
        ):
            ordered_views = ["year"]
        elif is_frequent(_DIGIT, short_texts, 0.25) or is_frequent(_YEAR, sample):
            ordered_views = ["number"]
        if is_frequent(_PAIR, short_texts, 0.1 if is_frequent(_YEAR, short_texts) else 0.4) and ordered_views[:1] == [
            "number"
        ]:
            ordered_views += ["number2", "gap"] if is_frequent(_YEAR, short_texts) else ["number2", "gap", "margin"]
    has_few_texts = column.distinct_count <= _MAX_DISTINCT_TEXTS
    if has_few_texts and "gap" not in ordered_views and is_frequent(_TWO_YEARS, sample):
        ordered_views.append("years")
    optional_views = ["combined"] * ("margin" in ordered_views)
    optional_views += ["items"] * (
        has_few_texts and column.kind is Kind.TEXT and "date" not in ordered_views and is_frequent(_LIST, sample, 0.1)
    )
    ordered_views = [view for view in ordered_views if len(get_view(column, view).levels) > 1]
    return ColumnProfile(
        ordered_views=tuple(ordered_views),
        substring_views=("head", "tail") * (column.kind is Kind.TEXT and is_frequent(_PARTS, sample, 0.25))
        + ("month_name",) * ("month" in ordered_views),
        optional_views=tuple(view for view in optional_views if len(get_view(column, view).levels) > 1),
        label_view="text" * bool(find_unparsed_cell(column)),
        has_bare_numbers=all(_PLAIN_NUMBER.fullmatch(text) for text in sample if _DIGIT.search(text)),
        is_measure=is_measure,
        has_repeats=bool(column.distinct_count < column.filled_row_count),
        has_blanks=0 < column.filled_row_count < column.row_count,
        boolean_values=_find_boolean_values(column),
        is_row_number=column.kind is Kind.NUMBER
        and bool(
            np.mean(np.diff(get_view(column).get_items(np.arange(column.row_count)[:_TREND_ROW_COUNT]), prepend=0) == 1)
            > 0.6
        ),
    )


def detect_trend(columns: tuple[Column, ...], view_name: str) -> tuple[bool, bool]:
    """Return whether `view_name` mostly (increases, decreases) by row. This relates "first" to "lowest" or "highest".

    For two `columns`, return whether the first is mostly (greater, less) than the second.
    """
    view_name = view_name if view_name in VIEWS else ""
    if any(get_view_kind(column, view_name) is Kind.TEXT for column in columns):
        return False, False
    views = [get_view(column, view_name) for column in columns]
    first, *second = (view.levels[view.ranks[:_TREND_ROW_COUNT]] for view in views)
    changes = first - second[0] if second else np.diff(first[~np.isnan(first)])
    increase_count, decrease_count = np.count_nonzero(changes > 0), np.count_nonzero(changes < 0)
    return bool(increase_count > 6 * decrease_count), bool(decrease_count > 6 * increase_count)
