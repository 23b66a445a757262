"""Rows that aggregate other rows. A label such as Total makes a candidate; its numbers or its layout decide."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from funql.columns import Column, Kind, Mask
from funql.columns.blanks import PLACEHOLDER_SPELLINGS
from funql.table.pivot_rows import find_pivot_subtotals
from funql.table.total_candidates import (
    MAX_CHECKED_ROWS,
    Candidates,
    compare_with_sums,
    find_total_candidates,
)
from funql.table.total_labels import FULL_MARKS_LABEL, WEAK_LABEL, Label, may_label_subtotal

_MIN_AGREEING_SHARE = 0.8


class TotalRows(NamedTuple):
    certain: Mask
    ambiguous: Mask
    """Labelled as totals, with neither proof nor disproof."""
    rejected: Mask
    """Labelled as totals, and kept as data."""


def _drop_categories(candidates: Candidates) -> Candidates:
    """Remove the labels that several rows share without being sums, and the unlabelled rows that are no sums."""
    matches, plural_matches, _ = compare_with_sums(candidates)
    _, groups, sizes = np.unique(candidates.texts, return_inverse=True, return_counts=True)
    is_unlabelled = candidates.labels == Label.NONE
    shares = np.bincount(groups, np.where(is_unlabelled, plural_matches, matches)) / sizes
    is_consistent = shares[groups] >= _MIN_AGREEING_SHARE
    has_layout = candidates.layout.is_empty | candidates.is_misplaced
    is_category = (sizes[groups] > 2) & ~is_consistent & ~has_layout
    is_closing_sum = plural_matches & candidates.is_at_end & (candidates.plain.sum() > 1)
    is_subtotal = is_consistent & (sizes[groups] > 1)
    return candidates.select(np.where(is_unlabelled, is_closing_sum | is_subtotal, ~is_category))


def _classify_candidates(candidates: Candidates) -> tuple[Mask, Mask]:
    """Return which candidates are certainly totals, and which are ambiguous."""
    matches, plural_matches, exceeds = compare_with_sums(candidates)
    (is_complete, is_empty), is_at_end = candidates.layout, candidates.is_at_end
    is_bare, is_qualified = candidates.labels == Label.BARE, candidates.labels == Label.QUALIFIED
    is_proven = plural_matches | (matches & (is_bare | is_empty | candidates.names_group | (plural_matches.any())))
    is_count = is_at_end & np.array([text.rstrip(":").endswith("count") for text in candidates.texts], np.bool_)
    for values in candidates.iter_numbers() if is_count.any() else ():
        is_proven |= is_count & (candidates.labels == Label.WEAK) & (values[candidates.rows] == candidates.plain.sum())
    has_layout = candidates.is_misplaced | (is_empty & (~is_qualified | candidates.names_group | is_proven.any()))
    is_closing = is_at_end & exceeds & (is_empty | (is_bare & ~is_complete))
    certain = is_proven | has_layout | is_closing | (is_bare & ~is_complete & is_proven.any())
    certain |= exceeds & np.array([bool(FULL_MARKS_LABEL.match(text)) for text in candidates.texts], np.bool_)
    is_weak = candidates.labels == Label.WEAK
    statistics = {text for text in np.array(candidates.texts)[is_weak] if not text.startswith("all ")}
    certain |= is_weak & ~is_complete & ((certain & is_at_end).any() or len(statistics) > 2)
    is_lone = np.count_nonzero(is_qualified & ~certain) == 1
    is_suspect = (is_bare & (exceeds | (is_at_end & ~is_complete))) | (
        is_qualified & exceeds & np.where(is_lone, is_at_end & ~is_complete, is_empty)
    )
    return certain, is_suspect & ~certain


def _mark_unlabelled_end_sums(columns: Sequence[Column], data: Mask, result: TotalRows) -> None:
    """Mark a first or last row that equals the sum of all the others, although its label is no known total."""
    rows = data.nonzero()[0]
    for row in rows[[-1, 0]].tolist() if 3 < len(rows) <= MAX_CHECKED_ROWS else ():
        candidate, sum_count, is_unlikely = Candidates(columns, data, {}, np.array([row])), 0, False
        for values in candidate.iter_numbers():
            addends = values[candidate.plain & (values != 0) & ~np.isnan(values)]
            if len(addends) > 2 and values[row] and np.isclose(addends.sum(), values[row], rtol=1e-9, atol=0):
                # Small or round numbers add up by chance.
                sum_count += 1
                is_unlikely |= bool(abs(values[row]) > 100 and (addends % 5).any())
        if sum_count and compare_with_sums(candidate).plural_matches[0]:
            unlabelled_rows = np.flatnonzero(columns[0].blank_rows & data).tolist()
            has_no_label = columns[0].kind is Kind.TEXT and unlabelled_rows == [row]
            is_certain = has_no_label or (
                sum_count > 1 and any(column.blank_rows[row] for column in columns if column.kind is not Kind.NUMBER)
            )
            if is_certain:
                result.certain[row] = True
            elif sum_count > 1 or is_unlikely:
                result.ambiguous[row] = True
            else:
                result.rejected[row] = True
            return


def _mark_partial_total(columns: Sequence[Column], data: Mask, result: TotalRows) -> None:
    """Mark as ambiguous a last row with no label that exceeds the sum of the others, as below a report's top rows."""
    *others, last = data.nonzero()[0].tolist() or [0]
    labels = (columns[0], *(column for column in columns if column.kind is not Kind.NUMBER))
    if len(others) > 2 and all(np.flatnonzero(column.blank_rows & data).tolist() == [last] for column in labels):
        for values in Candidates(columns, data, {}, np.array([last])).iter_numbers():
            result.ambiguous[last] |= bool(values[last] > np.nansum(np.abs(values[others])) > 0)


def _has_own_label(columns: Sequence[Column], row: int) -> bool:
    """Return whether a text or a date of `row` is neither that of the row above nor a subtotal's label."""
    cells = ((column[row], column[row - 1]) for column in columns if column.kind is not Kind.NUMBER)
    return any(
        cell != above and cell.strip() not in PLACEHOLDER_SPELLINGS and not may_label_subtotal(cell.strip())
        for cell, above in cells
    )


def _mark_weak_subtotals(columns: Sequence[Column], data: Mask, result: TotalRows) -> None:
    """Mark the rows whose cell in one column is blank, Result, Q1 or the like, if each sums the rows before it."""
    last_rows = data.nonzero()[0][-2:]
    for column in (column for column in columns if column.kind is not Kind.NUMBER):
        if not any(may_label_subtotal(cell.strip()) for cell in column.read_cells(last_rows)):
            continue
        is_marked = np.array(list(map(may_label_subtotal, column.stripped_texts)))[column.codes] & data
        candidates = Candidates(columns, data, {}, rows := (is_marked | result.certain).nonzero()[0])
        new_rows = (is_marked & ~result.certain).nonzero()[0].tolist()
        is_closed = new_rows and last_rows[-1] in rows and candidates.plain.sum() >= len(rows) - 1
        if not is_closed or any(_has_own_label(columns, row) for row in new_rows):
            continue
        sums = compare_with_sums(candidates)
        proven_count = sums.plural_matches[is_marked[rows]].sum()
        if (sums.matches | result.certain[rows]).all() and proven_count > 1:
            result.certain[is_marked], result.ambiguous[is_marked], result.rejected[is_marked] = True, False, False
            return
        if proven_count and 3 * proven_count >= is_marked.sum() > 1 and not column.blank_rows[new_rows].all():
            result.ambiguous[new_rows], result.rejected[new_rows] = True, False


def _mark_subtotal_statistics(columns: Sequence[Column], data: Mask, result: TotalRows) -> None:
    """Mark the rows such as Avg and Count that follow a subtotal, and leave the first column blank."""
    for row in result.certain.nonzero()[0].tolist() if len(columns) > 1 else ():
        while (row := row + 1) < len(data) and data[row] and not result.certain[row] and columns[0].blank_rows[row]:
            if not WEAK_LABEL.fullmatch(columns[1][row].strip()):
                break
            result.certain[row] = True


def _mark_summary_block(columns: Sequence[Column], data: Mask, result: TotalRows) -> None:
    """Mark the rows between closing totals that leave the first column blank, as an invoice's tax does."""
    first_blank = columns[0].blank_rows
    last_item = (data & ~first_blank & ~result.certain).nonzero()[0].max(initial=-1)
    closing = result.certain[last_item + 1 :].nonzero()[0] + last_item + 1
    if last_item >= 0 and len(closing) > 1 and not (first_blank & data & ~result.certain)[: closing[0]].any():
        result.certain[closing[0] : closing[-1]] |= data[closing[0] : closing[-1]]


def _reject_included_candidates(candidates: Candidates, result: TotalRows) -> Candidates:
    """Return the last candidate alone if it is a closing total that includes the others, which are then data."""
    if len(candidates.rows) > 1 and candidates.plain.any():
        last = candidates.select(candidates.rows == candidates.rows[-1])
        if (
            last.is_at_end[0]
            and compare_with_sums(last).plural_matches[0]
            and not compare_with_sums(candidates).matches[-1]
        ):
            result.rejected[candidates.rows[:-1]] = candidates.labels[:-1] == Label.BARE
            return last
    return candidates


def find_total_rows(columns: Sequence[Column], data: Mask) -> TotalRows:
    result = TotalRows(*np.zeros((3, len(data)), dtype=np.bool_))
    candidates = find_total_candidates(columns, data)
    may_have_totals = len(candidates.rows) > 0 or len(data) <= MAX_CHECKED_ROWS
    if len(candidates.rows) and candidates.plain.any():
        if candidates.labels[-1] == Label.NONE:  # it would be dropped next, as no sum of the plain rows
            candidates = _reject_included_candidates(candidates, result)
        candidates = _reject_included_candidates(_drop_categories(candidates), result)
    has_closing_total = False
    if len(candidates.rows) and candidates.plain.any():
        certain, ambiguous = _classify_candidates(candidates)
        result.certain[candidates.rows[certain]], result.ambiguous[candidates.rows[ambiguous]] = True, True
        is_similar = ((candidates.labels == Label.BARE) | candidates.layout.is_empty) & (candidates.labels > Label.WEAK)
        result.rejected[candidates.rows[is_similar & ~certain & ~ambiguous]] = True
        has_closing_total = (
            len(candidates.rows) == 1 and candidates.is_at_end[0] and not compare_with_sums(candidates).matches[0]
        )
        has_closing_total = has_closing_total and candidates.labels[0] == Label.BARE
    if has_closing_total or columns[0].header.strip().lower() == "row labels":
        total_row = int(candidates.rows[0]) if has_closing_total else None
        subtotals = find_pivot_subtotals(candidates.iter_numbers(), candidates.plain, total_row)
        if subtotals.any():
            result.certain[subtotals] = result.certain[candidates.rows] = True
            result.ambiguous[:] = result.rejected[:] = False
    if may_have_totals:
        _mark_weak_subtotals(columns, data, result)
    if result.certain.any():
        _mark_subtotal_statistics(columns, data, result)
        _mark_summary_block(columns, data, result)
        result.rejected[candidates.derived & data & ~result.certain & ~result.ambiguous] = True
    elif not result.ambiguous.any():
        _mark_unlabelled_end_sums(columns, data, result)
        if may_have_totals and not result.certain.any():
            _mark_partial_total(columns, data, result)
    return result
