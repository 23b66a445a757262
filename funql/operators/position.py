"""Operators on the positions of rows. Neighbours are data rows, so a total or a section title is skipped."""

from dataclasses import replace

import numpy as np

from funql.columns import Indices, Kind
from funql.execution.relations import Rows, Values
from funql.operators.registry import Count, Numbers, operator, translates
from funql.sql.plan import Plan, RowSet, ValueList
from funql.sql.terms import COUNT_PRECISION, Term

_PRECEDING_ROWS = "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING"


def _list_relation_rows(rows: Rows) -> tuple[Indices, Indices]:
    """Return `Rows.split_partitions` of the data rows and `rows` together, in the relation's own order."""
    mask = rows.relation.body | rows.mask
    return Rows(rows.relation, mask, partition=rows.partition).split_partitions()


def _add_relation_window(rows: RowSet, function: str, order: str = "", frame: str = "") -> str:
    return rows.add_relation_window(function, [key.value for key in rows.partition], order, frame)


@operator("last", "the last {k} of {rows}", clause="keeping the last {k}", from_start=False)
@operator("first", "the first {k} of {rows}", clause="keeping the first {k}", from_start=True)
def keep_end_rows(k: Count, rows: Rows, *, from_start: bool) -> Rows:
    if rows.partition is None:
        indices = rows.get_indices()
        return rows.with_indices(indices[:k] if from_start else indices[-k:])
    indices, starts = rows.split_partitions()
    positions = np.arange(len(indices))
    distances = positions - starts if from_start else starts.searchsorted(starts, "right") - 1 - positions
    return rows.with_indices(indices[distances < k])


@translates(keep_end_rows)
def _compile_end_rows(plan: Plan, k: int, rows: RowSet, *, from_start: bool) -> RowSet:
    return rows.filter(f"{rows.add_window('ROW_NUMBER()', rows.format_order(is_reversed=not from_start))} <= {k}")


@operator("last", "the last of {rows}", clause="keeping the last", from_start=False)
@operator("first", "the first of {rows}", clause="keeping the first", from_start=True)
def keep_end_row(rows: Rows, *, from_start: bool) -> Rows:
    return keep_end_rows(1, rows, from_start=from_start)


@translates(keep_end_row)
def _compile_end_row(plan: Plan, rows: RowSet, *, from_start: bool) -> RowSet:
    return _compile_end_rows(plan, 1, rows, from_start=from_start)


@operator("next", "the {row} after {rows}", forward=True)
@operator("prev", "the {row} before {rows}", forward=False)
def find_neighbours(rows: Rows, *, forward: bool) -> Rows:
    if rows.partition is None and rows.relation.body.all():
        mask = np.zeros(len(rows.mask), dtype=np.bool_)
        later, earlier = slice(1, None), slice(-1)
        mask[later if forward else earlier] = rows.mask[earlier if forward else later]
        return rows.with_mask(mask).with_order(None)
    indices, starts = _list_relation_rows(rows)
    data, selected = rows.relation.body[indices].nonzero()[0], rows.mask[indices].nonzero()[0]
    found = data.searchsorted(selected, "right") if forward else data.searchsorted(selected) - 1
    is_inside = (found >= 0) & (found < len(data))
    neighbours = data[found[is_inside]]
    return rows.with_indices(indices[neighbours[starts[neighbours] == starts[selected[is_inside]]]]).with_order(None)


@translates(find_neighbours)
def _compile_neighbours(plan: Plan, rows: RowSet, *, forward: bool) -> RowSet:
    """A data row is a neighbour if one of `rows` is at least as near to it as any other data row is."""
    row, (nearest, order, symbol) = (
        rows.require_row_number(),
        ("MAX", "ASC", ">=") if forward else ("MIN", "DESC", "<="),
    )
    selected, data = (
        _add_relation_window(
            rows, f"{nearest}(CASE WHEN {condition} THEN {row} END)", f"{row} {order}", _PRECEDING_ROWS
        )
        for condition in (rows.condition, rows.data)
    )
    return (
        replace(rows, conditions=(), order=())
        .filter(rows.data)
        .filter(f"{selected} {symbol} COALESCE({data}, {selected})")
    )


@operator("after", "every {row} after {rows}", forward=True)
@operator("before", "every {row} before {rows}", forward=False)
def find_rows_beyond(rows: Rows, *, forward: bool) -> Rows:
    positions, ids = np.arange(len(rows.mask)) * (1 if forward else -1), np.zeros(len(rows.mask), np.intp)
    ids = ids if rows.partition is None else rows.partition.ids
    edges = np.full(int(ids.max(initial=0)) + 1, -len(ids) - 1)
    np.maximum.at(edges, ids[rows.mask], positions[rows.mask])
    is_beyond = (positions > edges[ids]) & (edges[ids] >= -len(ids))
    return rows.with_mask(is_beyond & rows.relation.body).with_order(None)


@translates(find_rows_beyond)
def _compile_rows_beyond(plan: Plan, rows: RowSet, *, forward: bool) -> RowSet:
    row = rows.require_row_number()
    edge = _add_relation_window(rows, f"{'MAX' if forward else 'MIN'}(CASE WHEN {rows.condition} THEN {row} END)")
    return replace(rows, conditions=(), order=()).filter(rows.data).filter(f"{row} {'>' if forward else '<'} {edge}")


@operator("streak", "the longest unbroken run of {rows}")
def keep_longest_run(rows: Rows) -> Rows:
    """The earliest run wins a tie."""
    indices, starts = Rows(rows.relation, rows.relation.body, partition=rows.partition).split_partitions()
    is_inside = rows.mask[indices]
    runs, starts = ((~is_inside).cumsum() + starts)[is_inside], starts[is_inside]
    scores = np.bincount(runs, minlength=1)[runs] * (2 * len(indices) + 1) - runs
    best_scores = np.zeros(len(indices), dtype=scores.dtype)
    np.maximum.at(best_scores, starts, scores)
    return rows.with_indices(indices[is_inside][scores == best_scores[starts]])


@translates(keep_longest_run)
def _compile_longest_run(plan: Plan, rows: RowSet) -> RowSet:
    """The rows of one run have the same number of other data rows before them."""
    row, rows = rows.require_row_number(), rows.filter(rows.data)
    run = _add_relation_window(rows, f"SUM(CASE WHEN {rows.data} AND NOT {rows.is_member} THEN 1 ELSE 0 END)", row)
    length = rows.add_window("COUNT(*)", keys=[*(key.value for key in rows.partition), run])
    return rows.filter(f"{rows.add_window('RANK()', f'{length} DESC, {run}')} = 1")


@operator("position", "the position of {rows}")
def get_positions(rows: Rows) -> Numbers:
    indices, starts = _list_relation_rows(rows)
    data_counts = np.append(0, rows.relation.body[indices].cumsum())
    positions = np.zeros(len(rows.mask))
    positions[indices] = data_counts[1:] - data_counts[starts]
    return Values(Kind.NUMBER, positions[rows.get_indices()], ((rows, rows.filter_columns),))


@translates(get_positions)
def _compile_positions(plan: Plan, rows: RowSet) -> ValueList:
    position = _add_relation_window(rows, f"SUM(CASE WHEN {rows.data} THEN 1 ELSE 0 END)", rows.require_row_number())
    return ValueList(Term.from_number(position, COUNT_PRECISION), rows)
