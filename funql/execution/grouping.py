"""Array algorithms on groups: numbering combinations of keys, and summing exactly."""

import decimal
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funql.columns import Column, Indices, Kind, Mask, View
from funql.columns.decimals import EXACT_CONTEXT, MAX_EXACT_INTEGER, Decimals, check_overflow, round_to_float_precision
from funql.execution.relations import Groups, Rows

_MAX_SPARSE_GROUPS, _MAX_COUNTED_GROUPS = 1 << 16, 1 << 23
_LOW_BITS = 26
_FIRST_CHUNK_SIZE = 4096


def _compact_ids(ids: NDArray[Any], size: int) -> tuple[Indices, Indices]:
    """Renumber `ids` without gaps, keeping 0. Return the new ids, and the old id of each."""
    if size <= _MAX_COUNTED_GROUPS:
        is_used = np.zeros(size, dtype=np.bool_)
        is_used[ids] = is_used[0] = True
        return (is_used.cumsum() - 1).take(ids), is_used.nonzero()[0]
    old_ids, new_ids = np.unique(np.append(ids.dtype.type(0), ids), return_inverse=True)
    return new_ids[1:], old_ids


def combine_ranks(views: Sequence[View]) -> tuple[NDArray[Any], list[NDArray[Any]]]:
    """Number each row's combination of ranks, in lexicographic order. Also return each view's rank for each number."""
    ids, ranks_by_id = views[0].ranks, [np.arange(len(views[0].levels))]
    for view in views[1:]:
        level_count = len(view.levels)
        size = len(ranks_by_id[0]) * level_count
        dtype = np.min_scalar_type(size) if size < 2**32 else np.dtype(np.int64)
        ids = ids.astype(dtype, copy=False) * dtype.type(level_count) + view.ranks
        ids, old_ids = _compact_ids(ids, size) if size > _MAX_SPARSE_GROUPS else (ids, np.arange(size))
        ranks_by_id = [*(ranks[old_ids // level_count] for ranks in ranks_by_id), old_ids % level_count]
    return ids, ranks_by_id


def build_groups(rows: Rows, keys: Sequence[View], columns: tuple[Column, ...]) -> Groups:
    """A row with a blank key is in no group."""
    if not keys:
        return Groups.of_all(rows)
    ids, ranks_by_id = combine_ranks(keys)
    mask = rows.mask
    for key in keys if len(keys) > 1 else ():
        mask = mask if key.is_complete else mask & key.filled
    key_views = tuple(key.with_ranks(ranks) for key, ranks in zip(keys, ranks_by_id, strict=True))
    return Groups(rows, ids * mask, len(ranks_by_id[0]), key_views, columns)


def find_first_rows(ids: NDArray[Any], size: int, rows: Rows) -> Indices:
    """Return the first of `rows` that has each id, or -1. Rows are read in growing chunks until every id is found."""
    firsts = np.full(size, -1)
    if rows.order is not None:
        indices = rows.get_indices()[::-1]
        firsts[ids[indices]] = indices
        return firsts
    start = 0
    while start < len(rows.mask) and (start == 0 or (firsts[1:] < 0).any()):
        stop = 8 * start + _FIRST_CHUNK_SIZE
        indices = rows.mask[start:stop].nonzero()[0] + start
        indices = indices[firsts[ids[indices]] < 0][::-1]
        firsts[ids[indices]], start = indices, stop
    return firsts


def keep_first_occurrences(groups: Groups, identity: View) -> Groups:
    """Return `groups` with only the first member that has each `identity` in each group."""
    ids, ranks_by_id = combine_ranks([View(Kind.NUMBER, np.empty(groups.size), groups.ids), identity])
    firsts = find_first_rows(ids, len(ranks_by_id[0]), groups.members)
    members = groups.members.with_indices(firsts[firsts >= 0])
    return Groups(members, groups.ids * members.mask, groups.size, is_single=groups.is_single)


def count_values(view: View, groups: Groups) -> Indices:
    return groups.counts if view.is_complete else groups.count_where(view.filled)


def _sum_by_group(weights: NDArray[Any], groups: Groups) -> NDArray[Any]:
    if not groups.is_single:
        return np.bincount(groups.ids, weights, groups.size)
    return np.array([0, (weights if groups.counts[1] == len(weights) else weights * groups.members.mask).sum()])


def sum_groups(view: View, groups: Groups) -> Decimals:
    """Return each group's sum, exact if `view` has a scale. A group with no value has none."""
    is_known: Mask = (count_values(view, groups) > 0) & groups.body
    if view.exact is not None:
        totals, is_counted = np.full(groups.size, Decimal(0)), view.filled & groups.members.mask
        with decimal.localcontext(EXACT_CONTEXT):
            np.add.at(totals, groups.ids[is_counted], view.exact[view.ranks[is_counted]])
        return Decimals.from_exact(np.where(is_known, totals, np.array(Decimal("nan"))))
    if view.scale is None:
        values = np.nan_to_num(view.keys)
        with np.errstate(over="ignore", invalid="ignore"):
            totals, magnitudes = (
                np.where(is_known, _sum_by_group(terms, groups), np.nan) for terms in (values, np.abs(values))
            )
        return Decimals(round_to_float_precision(check_overflow(totals), magnitudes))
    if view.magnitude * 10.0**view.scale * len(view.filled) < MAX_EXACT_INTEGER:
        return Decimals.from_units(_sum_by_group(view.units, groups) * is_known, view.scale, is_known)
    # The halves of each integer are summed apart, so that neither sum loses a digit.
    high, low = (_sum_by_group(half, groups) for half in np.divmod(view.units.astype(np.int64), 1 << _LOW_BITS))
    if (np.abs(high) * is_known).max() < 2**35:
        return Decimals.from_units(
            ((high.astype(np.int64) << _LOW_BITS) + low.astype(np.int64)) * is_known, view.scale, is_known
        )
    totals = (high.astype(np.int64).astype(object) << _LOW_BITS) + low.astype(np.int64).astype(object)
    return Decimals.from_units(totals, view.scale, is_known)
