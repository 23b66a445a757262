"""The rows that may be totals, and what their layout and their numbers show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from funql.columns import Column, Indices, Kind, Mask
from funql.columns.decimals import Floats
from funql.table.total_labels import AVERAGE, DERIVED_LABEL, QUALIFIED_LABEL, Label, classify_column

MAX_CHECKED_ROWS = 1000
"""In a table up to this size, a first or last row is checked for being a sum whatever its label."""
_RELATIVE_TOLERANCE = 0.005  # a total of rounded figures may be off by this share
_MIN_KEY_SHARE = 0.9
_MAX_BLANK_SHARE, _MAX_NESTING = 0.2, 4


class _Layout(NamedTuple):
    """Whether each candidate fills all, or none, of the other text and date columns that data rows fill."""

    is_complete: Mask
    is_empty: Mask


class _Sums(NamedTuple):
    """Which candidates equal the sum of some rows; which of several rows; and which exceed every data row."""

    matches: Mask
    plural_matches: Mask
    exceeds: Mask


@dataclass
class Candidates:
    """The arrays run parallel to `rows`."""

    columns: Sequence[Column]
    data: Mask
    labels_by_column: dict[Column, np.ndarray]
    rows: Indices

    @cached_property
    def plain(self) -> Mask:
        """The data rows that are no candidate."""
        plain = self.data.copy()
        plain[self.rows] = False
        return plain

    @cached_property
    def label_columns(self) -> Indices:
        """The index of the first column that has a label, or -1."""
        indices = np.full(len(self.rows), -1)
        for column, labels in reversed(self.labels_by_column.items()):
            indices[labels[self.rows] > 0] = column.index
        return indices

    @cached_property
    def texts(self) -> list[str]:
        pairs = zip(self.rows.tolist(), self.label_columns.tolist(), strict=True)
        return [self.columns[index][row].strip().lower() if index >= 0 else "" for row, index in pairs]

    @cached_property
    def labels(self) -> np.ndarray:
        no_labels = np.zeros(len(self.rows), np.uint8)
        return np.maximum.reduce([no_labels, *(labels[self.rows] for labels in self.labels_by_column.values())])

    @cached_property
    def names_group(self) -> Mask:
        """Whether the label is "X Total" or "Total for X", with X a value of its column."""
        values = {column.index: set(column.lines.lower().split("\n")) - {""} for column in self.labels_by_column}
        matches = map(QUALIFIED_LABEL.fullmatch, self.texts)
        groups = (f"{match['before'] or ''}{match['after'] or ''}".strip(" :-") if match else "" for match in matches)
        pairs = zip(groups, self.label_columns.tolist(), strict=True)
        return np.array([group in values.get(index, ()) for group, index in pairs], dtype=np.bool_)

    @cached_property
    def layout(self) -> _Layout:
        filled_counts, blank_counts, later_filled_counts, later_blank_counts = np.zeros((4, len(self.rows)), np.intp)
        for column in self.columns:
            if column.kind is Kind.NUMBER or not self.plain.any():
                continue
            is_blank = column.blank_rows
            if is_blank[self.plain].mean() < _MAX_BLANK_SHARE:
                is_other = self.labels_by_column[column][self.rows] == 0 if column in self.labels_by_column else True
                is_later = is_other & (self.label_columns < column.index)
                filled_counts += is_other & ~is_blank[self.rows]
                blank_counts += is_other & is_blank[self.rows]
                later_filled_counts += is_later & ~is_blank[self.rows]
                later_blank_counts += is_later & is_blank[self.rows]
        is_empty = ((blank_counts > 0) & (filled_counts == 0)) | ((later_blank_counts > 0) & (later_filled_counts == 0))
        return _Layout((filled_counts > 0) & (blank_counts == 0), is_empty)

    @cached_property
    def is_misplaced(self) -> Mask:
        """Whether the label is in a column of numbers or dates, or spans several cells."""
        is_misplaced = np.zeros(len(self.rows), dtype=np.bool_)
        for column, labels in self.labels_by_column.items():
            for index in labels[self.rows].nonzero()[0].tolist():
                is_first = self.label_columns[index] == column.index
                is_repeat = not is_first and column[self.rows[index]].strip().lower() == self.texts[index]
                is_misplaced[index] |= is_repeat or (is_first and column.kind is not Kind.TEXT)
        return is_misplaced

    @cached_property
    def is_at_end(self) -> Mask:
        plain_rows = self.plain.nonzero()[0]
        return (self.rows < plain_rows.min(initial=len(self.data))) | (self.rows > plain_rows.max(initial=-1))

    @cached_property
    def derived(self) -> Mask:
        """The rows of the table with a label such as Net Income."""
        first = self.columns[0]
        if first.kind is not Kind.TEXT or len(self.data) > MAX_CHECKED_ROWS:
            return np.zeros_like(self.data)
        return np.array([bool(DERIVED_LABEL.fullmatch(text)) for text in first.stripped_texts])[first.codes]

    def select(self, mask: Mask) -> Candidates:
        return Candidates(self.columns, self.data, self.labels_by_column, self.rows[mask])

    def iter_numbers(self) -> Iterator[Floats]:
        for column in self.columns:
            if column.kind is Kind.NUMBER:
                yield column.quantities.values[column.codes]

    def iter_ranges(self) -> Iterator[tuple[Indices, Indices]]:
        """Yield the hypotheses of which rows each candidate aggregates, as starts and stops."""
        rows, row_count = self.rows, len(self.data)
        yield np.zeros_like(rows), np.full_like(rows, row_count)
        yield np.zeros_like(rows), rows
        yield rows, np.append(rows[1:], row_count)
        if self.derived.any():  # Total Expenses starts below Gross Profit
            yield np.maximum.accumulate(np.where(self.derived, np.arange(row_count) + 1, 0))[rows], rows
        # Among consecutive candidates, each closes a wider group than the one before it.
        plain_counts = self.plain.cumsum()[rows]
        depths = np.arange(len(rows)) - plain_counts.searchsorted(plain_counts)
        for depth in range(min(_MAX_NESTING, int(depths.max()) + 1)):
            closings = np.maximum.accumulate(np.where(depths >= depth, rows, 0))
            yield np.append(0, closings[:-1])[np.arange(len(rows)) - np.minimum(depth, depths)], rows


def compare_with_sums(candidates: Candidates) -> _Sums:
    rows, ranges = candidates.rows, list(candidates.iter_ranges())
    is_average = np.array([bool(AVERAGE.search(text)) for text in candidates.texts], dtype=np.bool_)
    may_be_name = (candidates.labels == Label.QUALIFIED) & candidates.layout.is_complete
    tolerance = np.where((candidates.labels > Label.NONE) & ~may_be_name, _RELATIVE_TOLERANCE, 1e-9)
    agreeing, decisive, plural = np.zeros((3, len(ranges), len(rows)), dtype=np.intp)
    exceeding, filled = np.zeros((2, len(rows)), dtype=np.intp)
    for values in candidates.iter_numbers():
        is_addend = candidates.plain & ~np.isnan(values)
        if not is_addend.any():
            continue
        totals, addends = values[rows], np.where(is_addend, values, 0)
        sums, counts, nonzero_counts = (np.append(0, array.cumsum()) for array in (addends, is_addend, addends != 0))
        has_total = ~np.isnan(totals) & (totals != 0)
        is_in_range = (values[is_addend].min() <= totals) & (totals <= values[is_addend].max())
        exceeding += np.abs(totals) > np.abs(addends).max()
        filled += has_total
        for index, (starts, stops) in enumerate(ranges):
            addend_counts = counts[stops] - counts[starts]
            expected = (sums[stops] - sums[starts]) / np.where(is_average, np.maximum(addend_counts, 1), 1)
            agrees = has_total & (addend_counts > 0) & (np.abs(totals - expected) <= tolerance * np.abs(expected))
            agreeing[index] += agrees
            # A rate or a year within the range of its column is evidence neither way.
            decisive[index] += agrees | (has_total & (addend_counts > 0) & (is_average | ~is_in_range))
            plural[index] += agrees & (nonzero_counts[stops] - nonzero_counts[starts] > 1)
    matches = (agreeing > 0) & (2 * agreeing >= decisive)
    return _Sums(matches.any(axis=0), (matches & (plural > 0)).any(axis=0), (exceeding > 0) & (2 * exceeding >= filled))


def find_total_candidates(columns: Sequence[Column], data: Mask) -> Candidates:
    """Return the rows that have a total's label, or no label at all, and that do not look like ordinary data."""
    labels_by_column = {column: labels for column in columns if (labels := classify_column(column)) is not None}
    is_unlabelled = data.copy()
    if columns[0].kind is Kind.NUMBER and columns[0].distinct_count > _MIN_KEY_SHARE * len(data):  # it is an id
        is_unlabelled &= columns[0].blank_rows
    text_columns = [column for column in columns if column.declared_kind is not Kind.NUMBER]
    is_unlabelled &= any(column.kind is not Kind.NUMBER and not column.blank_rows.all() for column in text_columns)
    for column in text_columns:
        if is_unlabelled.any() and column.kind is not Kind.NUMBER:
            is_unlabelled &= column.blank_rows
    if is_unlabelled.any():
        is_unlabelled &= any(column.kind is Kind.NUMBER for column in columns)
    is_candidate = np.logical_or.reduce([is_unlabelled, *(labels > 0 for labels in labels_by_column.values())]) & data
    candidates = Candidates(columns, data, labels_by_column, is_candidate.nonzero()[0])
    if not len(candidates.rows):
        return candidates
    labels, is_complete = candidates.labels, candidates.layout.is_complete & ~candidates.is_misplaced
    is_last = candidates.rows == data.nonzero()[0][-1]
    is_name = (labels == Label.QUALIFIED) & is_complete & ~candidates.names_group & ~is_last
    is_statistic = candidates.is_at_end & ~(is_complete & np.isin(candidates.texts, ("min", "max")))
    return candidates.select(~is_name & ((labels != Label.WEAK) | is_statistic))
