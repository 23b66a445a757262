"""Aggregates, computed for all groups at once. They skip blanks, and a group of blanks has no value but a count."""

from decimal import Decimal

import numpy as np

from funql.columns import Kind, UnrankedView, View
from funql.columns.decimals import Decimals, Floats, calculate, check_overflow
from funql.columns.view import build_view
from funql.errors import ExecutionError
from funql.execution.group_fields import build_count_view
from funql.execution.grouping import combine_ranks, count_values, find_first_rows, sum_groups
from funql.execution.relations import Groups, Rows
from funql.operators.registry import Amount, LabelView, NumberView, OrderedView, aggregate, translates
from funql.sql.plan import Grouping, OrderKey, format_order_keys
from funql.sql.terms import COUNT_PRECISION, Precision, Term, calculate_terms, get_sum_precision, quote_value

_MAX_HISTOGRAM_CELLS = 1 << 22


@aggregate("sum", "total {field}")
def compute_sums(groups: Groups, field: NumberView) -> NumberView:
    return build_view(sum_groups(field, groups))


@translates(compute_sums)
def _compile_sums(groups: Grouping, field: Term) -> Term:
    return Term.from_number(groups.aggregate("SUM({})", field.value), get_sum_precision(field))


@aggregate("avg", "average {field}")
def compute_averages(groups: Groups, field: NumberView) -> NumberView:
    counts = Decimals(count_values(field, groups).astype(np.float64), 0)
    return build_view(calculate("/", sum_groups(field, groups), counts))


@translates(compute_averages)
def _compile_averages(groups: Grouping, field: Term) -> Term:
    return calculate_terms("/", _compile_sums(groups, field), _compile_counts(groups, field))


@aggregate("count", "number of values of {field}")
def compute_counts(groups: Groups, field: LabelView) -> NumberView:
    return build_count_view(count_values(field, groups) * groups.body)


@translates(compute_counts)
def _compile_counts(groups: Grouping, field: Term) -> Term:
    return Term.from_number(groups.aggregate("COUNT({})", field.value), COUNT_PRECISION)


@aggregate("distinct", "number of different values of {field}")
def count_distinct_values(groups: Groups, field: LabelView) -> NumberView:
    ids, (group_ids, ranks) = combine_ranks([View(Kind.NUMBER, np.empty(groups.size), groups.ids), field])
    is_present = np.zeros(len(group_ids), dtype=np.bool_)
    is_present[ids] = True
    return build_count_view(np.bincount(group_ids[is_present & (ranks > 0)], minlength=groups.size) * groups.body)


@translates(count_distinct_values)
def _compile_distinct_counts(groups: Grouping, field: Term) -> Term:
    return Term.from_number(groups.aggregate("COUNT(DISTINCT {})", field.value), COUNT_PRECISION)


@aggregate("min", "lowest {field}", highest=False)
@aggregate("max", "highest {field}", highest=True)
def compute_extremes(groups: Groups, field: OrderedView, *, highest: bool) -> View:
    if isinstance(field, UnrankedView) and groups.is_single:  # ranking it would take a sort
        keys = field.keys if groups.counts[1] == len(field.keys) else field.keys.compress(groups.members.mask)
        best = (np.fmax if highest else np.fmin).reduce(keys, initial=np.nan)
        return UnrankedView(field.kind, np.array([np.nan, best]), field.scale)
    ranks = field.ranks if highest else field.reversed_ranks
    bests = np.zeros(groups.size, dtype=ranks.dtype)
    if groups.is_single:
        bests[1] = (ranks * groups.members.mask).max(initial=0)
    else:
        np.maximum.at(bests, groups.ids, ranks)
    return field.with_ranks((bests if highest else (len(field.levels) - bests) * (bests > 0)) * groups.body)


@translates(compute_extremes)
def _compile_extremes(groups: Grouping, field: Term, *, highest: bool) -> Term:
    return field.map_facets(lambda sql: groups.aggregate("MAX({})" if highest else "MIN({})", sql), keeps_cells=False)


@aggregate("last", "last {field}", from_start=False)
@aggregate("first", "first {field}", from_start=True)
def compute_end_values(groups: Groups, field: View, *, from_start: bool) -> View:
    indices = groups.members.filter(field.filled).get_indices()
    indices = indices[::-1] if from_start else indices
    end_rows = np.full(groups.size, -1)
    end_rows[groups.ids[indices]] = indices
    return field.take(end_rows)


@translates(compute_end_values)
def _compile_end_values(groups: Grouping, field: Term, *, from_start: bool) -> Term:
    is_blank = f"CASE WHEN {field.value} IS NULL THEN 1 ELSE 0 END"
    position = groups.add_member_window(
        "ROW_NUMBER()", f"{is_blank}, {groups.members.format_order(is_reversed=not from_start)}"
    )
    return field.map_facets(
        lambda sql: groups.aggregate("MIN({})", f"CASE WHEN {position} = 1 THEN {sql} END"), keeps_cells=False
    )


def _find_order_statistics(groups: Groups, field: View, counts: np.ndarray, *positions: np.ndarray) -> list[Decimals]:
    """Return each group's value at each of `positions`, counted from 0 in ascending order."""
    level_count = len(field.levels)
    targets = [np.maximum(counts.cumsum() - counts + position, 0) for position in positions]
    cells = (groups.ids * field.filled).astype(np.int64) * level_count + field.ranks
    if groups.size * level_count <= _MAX_HISTOGRAM_CELLS:
        histogram = np.bincount(cells, minlength=groups.size * level_count)
        histogram[:level_count] = 0
        found = [histogram.cumsum().searchsorted(target, "right") for target in targets]
    else:
        ordered = np.append(np.sort(cells[cells >= level_count]), 0)
        found = [ordered[np.minimum(target, len(ordered) - 1)] for target in targets]
    return [field.level_decimals.take(cell % level_count * (counts > 0)) for cell in found]


def _check_percent(percent: float) -> Decimal:
    if not 0 <= percent <= 100:
        raise ExecutionError(f"percent must be from 0 to 100, got {percent:g}")
    return Decimal(repr(round(percent, 4))).scaleb(-2).normalize()


@aggregate("percentile", "percentile {percent} of {field}")
def compute_percentiles(groups: Groups, field: NumberView, percent: Amount) -> NumberView:
    """It interpolates linearly between the two nearest values, as a spreadsheet's PERCENTILE does."""
    share, counts = _check_percent(percent), count_values(field, groups) * groups.body
    lower, remainders = np.divmod((counts - 1) * int(share.scaleb(6)), 10**6)
    low, high = _find_order_statistics(groups, field, counts, lower, lower + (remainders > 0))
    weights = Decimals(remainders / 1e6, max(0, -int(share.as_tuple().exponent)))
    return build_view(calculate("+", low, calculate("*", calculate("-", high, low), weights)))


@translates(compute_percentiles)
def _compile_percentiles(groups: Grouping, field: Term, percent: float) -> Term:
    """Row numbers can spill to disk, which an engine's own MEDIAN cannot."""
    share = _check_percent(percent)
    position = f"({groups.add_member_window('ROW_NUMBER()', format_order_keys([OrderKey(field.value)]))} - 1)"
    target = f"(({groups.add_member_window(f'COUNT({field.value})')} - 1) * {quote_value(share)})"
    low, high = (
        Term.from_number(
            groups.aggregate("MIN({})", f"CASE WHEN {position} = {rounding}({target}) THEN {field.value} END"),
            field.precision,
        )
        for rounding in ("FLOOR", "CEIL")
    )
    weight_precision = Precision(1, max(0, -int(share.as_tuple().exponent)))
    weight = Term.from_number(groups.aggregate("MIN({})", f"{target} - FLOOR({target})"), weight_precision)
    return calculate_terms("+", low, calculate_terms("*", calculate_terms("-", high, low), weight))


@aggregate("median", "median {field}")
def compute_medians(groups: Groups, field: NumberView) -> NumberView:
    return compute_percentiles(groups, field, 50)


@translates(compute_medians)
def _compile_medians(groups: Grouping, field: Term) -> Term:
    return _compile_percentiles(groups, field, 50)


def _subtract_group_means(groups: Groups, field: View, is_counted: np.ndarray) -> Floats:
    """Return each counted value less its group's mean, and 0 for the other rows."""
    ids, values = groups.ids * is_counted, np.where(is_counted, field.keys, 0)
    # Subtracting one of the group's own values first makes a constant group exactly 0.
    values -= np.append(values, 0)[find_first_rows(ids, groups.size, Rows(groups.members.relation, is_counted))][ids]
    means = np.bincount(ids, values, groups.size) / np.maximum(np.bincount(ids, minlength=groups.size), 1)
    return (values - means[ids]) * is_counted


@aggregate("stdev", "standard deviation of {field}")
def compute_deviations(groups: Groups, field: NumberView) -> NumberView:
    """Of a sample, so it needs two values."""
    counts = count_values(field, groups) * groups.body
    with np.errstate(over="ignore"):
        squares = check_overflow(
            np.bincount(groups.ids, _subtract_group_means(groups, field, field.filled) ** 2, groups.size)
        )
    return UnrankedView(Kind.NUMBER, np.sqrt(squares / np.where(counts > 1, counts - 1, np.nan)), None)


@translates(compute_deviations)
def _compile_deviations(groups: Grouping, field: Term) -> Term:
    return Term.from_number(groups.aggregate("STDDEV_SAMP({})", f"CAST({field.value} AS DOUBLE)"), None)


@aggregate("correlation", "correlation of {field} and {other}")
def compute_correlations(groups: Groups, field: NumberView, other: NumberView) -> NumberView:
    """Pearson's, over the rows that have both values."""
    x, y = (_subtract_group_means(groups, view, field.filled & other.filled) for view in (field, other))
    xy, xx, yy = (np.bincount(groups.ids, products, groups.size) for products in (x * y, x * x, y * y))
    return UnrankedView(Kind.NUMBER, xy / np.sqrt(np.where(xx * yy > 0, xx * yy, np.nan)), None)


@translates(compute_correlations)
def _compile_correlations(groups: Grouping, field: Term, other: Term) -> Term:
    x, y = (
        f"CASE WHEN {b.value} IS NOT NULL THEN CAST({a.value} AS DOUBLE) END"
        for a, b in ((field, other), (other, field))
    )
    covariance = groups.aggregate("COVAR_POP({}, {})", x, y)
    spread = " * ".join(groups.aggregate("STDDEV_POP({})", values) for values in (x, y))
    return Term.from_number(f"({covariance} / NULLIF({spread}, 0))", None)
