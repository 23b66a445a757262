"""Operators that order rows, or keep those with the highest or lowest values, ties included."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funql.columns import UnrankedView
from funql.execution.fields import Field
from funql.execution.grouping import build_groups
from funql.execution.relations import Rows
from funql.operators.registry import Count, FieldList, OrderedField, operator, translates
from funql.sql.plan import OrderKey, Plan, RowSet, format_order_keys
from funql.sql.terms import GROUP_ORDER

_CHUNK_SIZE = 4096


def compute_rank_scores(view: Any, rows: Rows, highest: bool) -> NDArray[Any]:
    """Return ranks in which larger is better, and 0 for a blank or a row outside `rows`."""
    return (view.ranks if highest else view.reversed_ranks) * rows.mask


def rank_in_partitions(scores: NDArray[Any], rows: Rows, *, is_dense: bool = False) -> NDArray[Any]:
    """Return each row's rank from 1 in its partition, ties sharing the better rank; 0 where its score is 0."""
    ids = np.zeros(len(scores), np.uint8) if rows.partition is None else rows.partition.ids
    level_count = int(scores.max(initial=0)) + 1
    cells = (ids * (scores > 0)).astype(np.int64) * level_count + (level_count - 1 - scores)
    size = (int(ids.max(initial=0)) + 1) * level_count
    if size <= 4 * len(cells):
        occupied, inverse, counts = np.arange(size), cells, np.bincount(cells, minlength=size)
    else:
        occupied, inverse, counts = np.unique(cells, return_inverse=True, return_counts=True)
    counts = np.minimum(counts, 1) if is_dense else counts
    better_counts = counts.cumsum() - counts
    ranks = better_counts - better_counts[occupied.searchsorted(occupied // level_count * level_count)] + 1
    return ranks[inverse] * (scores > 0)


def _filter_by_score(scores: NDArray[Any], score: int, column: Field, rows: Rows) -> Rows:
    return rows.with_mask(scores == score if score else np.zeros(len(scores), np.bool_), column.columns)


@operator(
    "min",
    "the {row} with the lowest {column}{among}",
    clause="keeping the {row} with the lowest {column}",
    highest=False,
)
@operator(
    "max",
    "the {row} with the highest {column}{among}",
    clause="keeping the {row} with the highest {column}",
    highest=True,
)
def keep_extreme(column: OrderedField, rows: Rows, *, highest: bool) -> Rows:
    view = column.evaluate(rows)
    if isinstance(view, UnrankedView) and rows.partition is None:
        best = (np.fmax if highest else np.fmin).reduce(view.keys.compress(rows.mask), initial=np.nan)
        return rows.filter(view.keys == best, column.columns)
    scores = compute_rank_scores(view, rows, highest)
    if rows.partition is None:
        return _filter_by_score(scores, scores.max(initial=0), column, rows)
    bests = np.ones(rows.partition.size, dtype=scores.dtype)
    np.maximum.at(bests, rows.partition.ids, scores)
    return rows.with_mask(scores == bests.take(rows.partition.ids), column.columns)


def _compile_cutoff(rows: RowSet, value: str, count: int, *, highest: bool, is_dense: bool) -> RowSet:
    """Keep the rows whose rank is at most `count`, or whose dense rank is `count`."""
    known, order = rows.filter(f"{value} IS NOT NULL"), format_order_keys([OrderKey(value, highest)])
    if rows.partition:
        rank = known.add_window("DENSE_RANK()" if is_dense else "RANK()", order)
        return known.filter(f"{rank} {'=' if is_dense else '<='} {count}")
    leaders = known.select("leaders")
    column = leaders.export(value)
    leaders.is_distinct, leaders.suffix = is_dense, f"ORDER BY 1 {'DESC' if highest else 'ASC'} LIMIT {count}"
    cutoff = RowSet(rows.plan, leaders).select("cutoff", f"HAVING COUNT(*) = {count}" * is_dense)
    worst = cutoff.read_scalar(f"{'MIN' if highest else 'MAX'}({column})")
    return rows.filter(f"{value} {'=' if is_dense else '>=' if highest else '<='} {worst}")


@translates(keep_extreme)
def _compile_extreme(plan: Plan, column: Field, rows: RowSet, *, highest: bool) -> RowSet:
    value = column.compile(rows).value
    extreme = f"{'MAX' if highest else 'MIN'}({value})"
    best = rows.add_window(extreme) if rows.partition else rows.select("best").read_scalar(extreme)
    if not (rows.order or rows.partition or rows.relation.get_row_number()):  # so that `first` can pick a tied row
        rows = replace(rows, order=(OrderKey(value, highest),))
    return rows.filter(f"{value} = {best}")


@operator(
    "min",
    "the {row} with the {nth} lowest {column}{among}",
    clause="keeping the {row} with the {nth} lowest {column}",
    highest=False,
)
@operator(
    "max",
    "the {row} with the {nth} highest {column}{among}",
    clause="keeping the {row} with the {nth} highest {column}",
    highest=True,
)
def keep_nth_extreme(column: OrderedField, nth: Count, rows: Rows, *, highest: bool) -> Rows:
    """`nth` counts distinct values."""
    scores = compute_rank_scores(column.evaluate(rows), rows, highest)
    if rows.partition is not None:
        return rows.with_mask(rank_in_partitions(scores, rows, is_dense=True) == nth, column.columns)
    distinct = np.bincount(scores).nonzero()[0]
    return _filter_by_score(scores, int(distinct[-nth]) if nth <= len(distinct) else 0, column, rows)


@translates(keep_nth_extreme)
def _compile_nth_extreme(plan: Plan, column: Field, nth: int, rows: RowSet, *, highest: bool) -> RowSet:
    return _compile_cutoff(rows, column.compile(rows).value, nth, highest=highest, is_dense=True)


@operator(
    "bottom",
    "the {k} {row}s with the lowest {column}{among}",
    clause="keeping the bottom {k} by {column}",
    highest=False,
)
@operator(
    "top", "the {k} {row}s with the highest {column}{among}", clause="keeping the top {k} by {column}", highest=True
)
def keep_top_k(column: OrderedField, k: Count, rows: Rows, *, highest: bool) -> Rows:
    """The rows are in rank order."""
    scores = compute_rank_scores(column.evaluate(rows), rows, highest)
    if rows.partition is not None:
        ids, level_count = rows.partition.ids, int(scores.max(initial=0)) + 1
        cells = ids.astype(np.int64) * level_count + (level_count - 1 - scores)  # by partition, the best first
        stops = (sizes := np.bincount(ids)).cumsum()
        cutoffs = np.sort(cells)[np.minimum(stops - sizes + k, stops) - 1]
        return rows.with_mask((cells <= cutoffs.take(ids)) & (scores > 0) & (ids > 0), column.columns).with_order(cells)
    candidates = scores
    if k * _CHUNK_SIZE <= len(scores):  # the best k of the chunks' best are a lower bound, which few rows reach
        lower_bound = np.sort(np.maximum.reduceat(scores, np.arange(0, len(scores), _CHUNK_SIZE)))[-k]
        candidates = scores.compress(scores >= lower_bound)
    cutoff = np.partition(candidates, -k)[-k] if k <= len(candidates) else 0
    return rows.with_mask(scores >= max(cutoff, 1), column.columns).with_order(~scores)


@translates(keep_top_k)
def _compile_leaders(plan: Plan, column: Field, k: int, rows: RowSet, *, highest: bool) -> RowSet:
    value = column.compile(rows).value
    order = (*(OrderKey(key.get_order(GROUP_ORDER)) for key in rows.partition), OrderKey(value, highest))
    return replace(_compile_cutoff(rows, value, k, highest=highest, is_dense=False), order=order)


@operator(
    "sort_desc", "{rows}, from the highest {column} down", clause="from the highest {column} down", is_descending=True
)
@operator("sort", "{rows}, in order of {column}", clause="in order of {column}", is_descending=False)
def sort_rows(column: Field, rows: Rows, *, is_descending: bool) -> Rows:
    """The sort is stable, and blanks come last."""
    view = column.evaluate(rows)
    ranks = view.reversed_ranks if is_descending else view.sort_ranks
    order = ranks - ranks.dtype.type(1)  # unsigned, so a blank's 0 becomes the largest
    if rows.order is not None:
        indices = rows.get_indices()
        sorted_indices = indices[order[indices].argsort(kind="stable")]
        order = np.zeros(len(order), dtype=np.intp)
        order[sorted_indices] = np.arange(len(indices))
    return rows.with_order(order)


@translates(sort_rows)
def _compile_sort(plan: Plan, column: Field, rows: RowSet, *, is_descending: bool) -> RowSet:
    term = column.compile(rows)
    return rows if term.literal else replace(rows, order=(OrderKey(term.get_order(), is_descending), *rows.order))


@operator("partition", "{rows} within each {columns}", clause="within each {columns}")
def partition_rows(columns: FieldList, rows: Rows) -> Rows:
    """With no column it ends a partition. A row with a blank key is dropped."""
    if not columns:
        return replace(rows, partition=None)
    keys = [column.labels.evaluate(rows) for column in columns]
    # Rows outside `rows` get their partition too, since `next` and `after` reach them.
    groups = build_groups(Rows(rows.relation, np.ones(len(rows.mask), dtype=np.bool_)), keys, ())
    return replace(rows.filter(groups.ids > 0), partition=groups)


@translates(partition_rows)
def _compile_partition(plan: Plan, columns: tuple[Field, ...], rows: RowSet) -> RowSet:
    keys = tuple(column.labels.compile(rows) for column in columns)
    for key in keys:
        rows = rows.filter(f"{key.value} IS NOT NULL")
    return replace(rows, partition=keys)
