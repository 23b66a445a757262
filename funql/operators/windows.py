"""Fields whose value depends on the other rows, in their order and within each partition."""

import decimal
from collections.abc import Callable

import numpy as np

from funql.columns import Indices, Kind, UnrankedView, View
from funql.columns.decimals import EXACT_CONTEXT, Decimals, calculate, round_to_float_precision
from funql.columns.view import build_view
from funql.execution.grouping import sum_groups
from funql.execution.relations import Groups, Rows
from funql.operators.arithmetic import calculate_views
from funql.operators.ranking import compute_rank_scores, rank_in_partitions
from funql.operators.registry import Count, NumberView, OrderedView, translates, window
from funql.sql.plan import OrderKey, RowSet, format_order_keys
from funql.sql.terms import COUNT_PRECISION, Precision, Term, calculate_terms, get_sum_precision

_HUNDRED, _HUNDRED_TERM = Decimals(np.array([100.0]), 0), Term.from_number("100", Precision(3, 0))


def _restrict(rows: RowSet, sql: str) -> str:
    return f"CASE WHEN {rows.condition} THEN {sql} END" if rows.conditions else sql


def _scatter(values: Decimals, indices: Indices, row_count: int) -> View:
    """Return the view that has `values` at `indices`, and no value elsewhere."""
    if values.exact is None and len(indices) == row_count and (indices[1:] > indices[:-1]).all():
        return build_view(values)
    if values.exact is None:
        keys = np.full(row_count, np.nan)
        keys[indices] = values.floats
        return UnrankedView(Kind.NUMBER, keys, values.scale)
    positions = np.full(row_count, -1)
    positions[indices] = np.arange(len(indices))
    return build_view(values).take(positions)


def _sum_ranges(field: View, indices: Indices, starts: Indices) -> tuple[Decimals, Indices]:
    """Return the sum and the count of the values at `indices[start : position + 1]`, for each position."""

    def sum_from_starts(addends: np.ndarray) -> np.ndarray:
        totals = addends.cumsum(dtype=np.int64 if addends.dtype.kind in "biu" else None)
        return totals - np.append(0, totals)[starts] if starts.any() else totals

    counts = np.arange(1, len(indices) + 1) - starts if field.is_complete else sum_from_starts(field.filled[indices])
    if field.scale is None:
        values = np.nan_to_num(field.keys[indices]).astype(np.longdouble)
        totals, magnitudes = (sum_from_starts(terms).astype(np.float64) for terms in (values, np.abs(values)))
        return Decimals(np.where(counts > 0, round_to_float_precision(totals, magnitudes), np.nan)), counts
    if field.exact is None and field.magnitude * 10.0**field.scale * len(indices) < 2**62:
        return Decimals.from_units(sum_from_starts(field.units[indices]), field.scale, counts > 0), counts
    with decimal.localcontext(EXACT_CONTEXT):
        units = [int(level.scaleb(field.scale)) if level == level else 0 for level in field.level_decimals.to_exact()]
    return Decimals.from_units(
        sum_from_starts(np.array(units, object)[field.ranks[indices]]), field.scale, counts > 0
    ), counts


@window("running", "running {field}")
def compute_running_sums(rows: Rows, field: NumberView) -> NumberView:
    indices, starts = rows.split_partitions()
    return _scatter(_sum_ranges(field, indices, starts)[0], indices, len(rows.mask))


@translates(compute_running_sums)
def _compile_running_sums(rows: RowSet, field: Term) -> Term:
    total = rows.add_window(
        f"SUM({field.value})", rows.format_order(), "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"
    )
    return Term.from_number(_restrict(rows, total), get_sum_precision(field))


@window("moving", "moving average of {field} over {k} rows")
def compute_moving_averages(rows: Rows, field: NumberView, k: Count) -> NumberView:
    """It averages this row and the k - 1 before it, and is blank until there are that many."""
    indices, starts = rows.split_partitions()
    window_starts = np.arange(len(indices)) - (k - 1)
    totals, counts = _sum_ranges(field, indices, np.maximum(window_starts, starts))
    divisors = Decimals(np.where(window_starts >= starts, counts, np.nan), 0)
    return _scatter(calculate("/", totals, divisors), indices, len(rows.mask))


@translates(compute_moving_averages)
def _compile_moving_averages(rows: RowSet, field: Term, k: int) -> Term:
    total, count, size = (
        rows.add_window(function, rows.format_order(), f"ROWS BETWEEN {min(k, 2**31) - 1} PRECEDING AND CURRENT ROW")
        for function in (f"SUM({field.value})", f"COUNT({field.value})", "COUNT(*)")
    )
    divisor = Term.from_number(_restrict(rows, f"CASE WHEN {size} = {k} THEN {count} END"), COUNT_PRECISION)
    return calculate_terms("/", Term.from_number(total, get_sum_precision(field)), divisor)


@window("previous", "{field} {k} rows before")
def compute_lag(rows: Rows, field: View, k: Count) -> View:
    if rows.order is None and rows.partition is None and rows.mask.all():
        return field.take(np.maximum(np.arange(-k, len(rows.mask) - k), -1))
    indices, starts = rows.split_partitions()
    sources = np.full(len(rows.mask), -1)
    sources[indices[k:]] = np.where(np.arange(len(indices))[:-k] >= starts[k:], indices[:-k], -1)
    return field.take(sources)


@translates(compute_lag)
def _compile_look_back(rows: RowSet, field: Term, k: int) -> Term:
    windows: dict[str, str] = {}

    def look_back_facet(sql: str) -> str:
        if sql not in windows:
            windows[sql] = _restrict(rows, rows.add_window(f"LAG({sql}, {min(k, 2**31 - 1)})", rows.format_order()))
        return windows[sql]

    return field.map_facets(look_back_facet, keeps_cells=False)


@window("change", "change in {field} on {k} rows before")
def compute_changes(rows: Rows, field: OrderedView, k: Count) -> NumberView:
    return calculate_views(field, compute_lag(rows, field, k), symbol="-")


@translates(compute_changes)
def _compile_changes(rows: RowSet, field: Term, k: int) -> Term:
    return calculate_terms("-", field, _compile_look_back(rows, field, k))


@window("growth", "percent growth in {field} on {k} rows before")
def compute_growth(rows: Rows, field: NumberView, k: Count) -> NumberView:
    """It is relative to the size of the earlier value, so a smaller loss is growth."""
    earlier = compute_lag(rows, field, k).decimals
    change = calculate("*", calculate("-", field.decimals, earlier), _HUNDRED)
    return build_view(calculate("/", change, Decimals(np.abs(earlier.floats), earlier.scale)))


@translates(compute_growth)
def _compile_growth(rows: RowSet, field: Term, k: int) -> Term:
    earlier = _compile_look_back(rows, field, k)
    change = calculate_terms("*", calculate_terms("-", field, earlier), _HUNDRED_TERM)
    return calculate_terms("/", change, Term.from_number(f"ABS({earlier.value})", earlier.precision))


def _register_one_row_back(
    name: str, phrase: str, kernel: Callable[..., View], translation: Callable[..., Term]
) -> None:
    """Register the overload of `kernel` in which k is 1."""

    def apply(rows: Rows, field: View, *, k: int) -> View:
        return kernel(rows, field, k)

    apply.__annotations__, apply.__doc__ = dict(kernel.__annotations__), kernel.__doc__
    translates(window(name, phrase, k=1)(apply))(translation)


_register_one_row_back("previous", "previous {field}", compute_lag, _compile_look_back)
_register_one_row_back("change", "change in {field} on the row before", compute_changes, _compile_changes)
_register_one_row_back("growth", "percent growth in {field} on the row before", compute_growth, _compile_growth)


@window("share", "percent share of {field}")
def compute_shares(rows: Rows, field: NumberView) -> NumberView:
    groups = (
        Groups.of_all(rows)
        if rows.partition is None
        else Groups(rows, rows.partition.ids * rows.mask, rows.partition.size)
    )
    totals = sum_groups(field, groups)
    return build_view(
        calculate("/", calculate("*", field.decimals, _HUNDRED), Decimals(totals.floats.take(groups.ids), totals.scale))
    )


@translates(compute_shares)
def _compile_shares(rows: RowSet, field: Term) -> Term:
    total = Term.from_number(_restrict(rows, rows.add_window(f"SUM({field.value})")), get_sum_precision(field))
    return calculate_terms("/", calculate_terms("*", field, _HUNDRED_TERM), total)


@window("rank", "rank by {field}")
def compute_ranks(rows: Rows, field: OrderedView) -> NumberView:
    """The highest value has rank 1, and ties share the better rank."""
    ranks = rank_in_partitions(compute_rank_scores(field, rows, highest=True), rows)
    view = View(Kind.NUMBER, np.arange(ranks.max(initial=0) + 1.0), ranks)
    view.levels[0], view.scale = np.nan, 0
    return view


@translates(compute_ranks)
def _compile_ranks(rows: RowSet, field: Term) -> Term:
    rank = rows.add_window("RANK()", format_order_keys([OrderKey(field.value, is_descending=True)]))
    return Term.from_number(_restrict(rows, f"CASE WHEN {field.value} IS NOT NULL THEN {rank} END"), COUNT_PRECISION)
