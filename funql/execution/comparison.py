"""Comparison of a field with one value or with another field, in memory and in SQL."""

from typing import Any

import numpy as np

from funql.columns import Kind, Mask, UnrankedView, View
from funql.columns.dates import Date, find_period_days
from funql.columns.decimals import COMPARISON_TOLERANCE, Decimals, find_scale
from funql.columns.text import build_text_key, build_text_keys, fold_text
from funql.execution.relations import Values
from funql.sql.terms import CELL, Facet, Term, compare_to_bounds, get_number_bounds, get_period_bounds, quote_value

MIRRORED_SYMBOLS = {"=": "=", "!=": "!=", ">": "<", ">=": "<=", "<": ">", "<=": ">="}
_INDEX_MARGIN = 1e-6  # above the relative error of a 32-bit float


def compare_with_bounds(symbol: str, keys: Any, low: Any, high: Any) -> Any:
    """Compare `keys` with a value that stands for every number from `low` to `high`. NaN passes no comparison."""
    match symbol:
        case "=":
            return (keys >= low) & (keys <= high)
        case "!=":
            return (keys < low) | (keys > high)
        case ">":
            return keys > high
        case ">=":
            return keys >= low
        case "<":
            return keys < low
        case _:
            return keys <= high


def get_bounds(value: Values, *, is_other_exact: bool) -> tuple[Any, Any]:
    """Return the first and last key that equal the one known item of `value`."""
    item = value.items[0]
    if value.kind is Kind.DATE:
        low, high = value.period or Date.from_key(item).period
        return (value.exact[0],) * 2 if value.exact is not None and (low == high or low != item) else (low, high)
    if value.exact is not None:
        return value.exact[0], value.exact[0]
    is_exact = value.kind is Kind.TRUTH or (is_other_exact and find_scale(value.items) is not None)
    margin = 0 if is_exact else abs(item) * COMPARISON_TOLERANCE
    return item - margin, item + margin


def compare_with_value(view: View, value: Values, symbol: str) -> Mask:
    """Return the rows whose value passes. A blank on either side passes no comparison."""
    item = value.get_single()
    if item != item or item == "":
        return np.zeros(len(view.filled), dtype=np.bool_)
    if view.kind is Kind.TEXT:
        is_equal = view.find_equal_rows(item)
        return is_equal if symbol == "=" else view.filled & ~is_equal
    low, high = get_bounds(value, is_other_exact=view.scale is not None)
    if isinstance(view, UnrankedView) and value.exact is None:
        return compare_with_bounds(symbol, view.keys, low, high)
    levels, ranks = view.levels[1:], view.ranks
    if view.exact is not None or value.exact is not None:
        levels = view.level_decimals.to_exact()[1:]
        low, high = (
            Decimals(np.array([bound])).to_exact()[0] if isinstance(bound, float | int) else bound
            for bound in (low, high)
        )
    below, through = int(levels.searchsorted(low)), int(levels.searchsorted(high, "right"))
    if symbol in ("=", "!="):
        is_equal = ranks == through if through == below + 1 else (ranks > below) & (ranks <= through)
        return is_equal if symbol == "=" else view.filled & ~is_equal
    if symbol in (">", ">="):
        return ranks > (through if symbol == ">" else below)
    return (ranks <= (below if symbol == "<" else through)) & view.filled


def compare_views(left: View, right: View, symbol: str) -> Mask:
    """Compare row by row."""
    is_known = left.filled & right.filled
    if left.kind is Kind.TEXT:
        is_equal = is_known if left is right else left.map_levels(right)[left.ranks] == right.ranks
        return is_known & (is_equal if symbol == "=" else ~is_equal)
    if left.exact is not None or right.exact is not None:
        keys, others = (np.where(is_known, view.decimals.to_exact(), 0) for view in (left, right))
        return is_known & compare_with_bounds(symbol, keys, others, others)
    is_exact = left.kind is not Kind.NUMBER or (left.scale is not None and right.scale is not None)
    margin = 0 if is_exact else np.abs(right.keys) * COMPARISON_TOLERANCE
    return compare_with_bounds(symbol, left.keys, right.keys - margin, right.keys + margin)


def _build_equality_facet(text: str) -> Facet:
    key = build_text_key(text)
    return Facet(
        f"= {key}",
        lambda view: np.array(build_text_keys(view.levels.tolist()), dtype=object) == key,
        is_test=True,
        substring=fold_text(text),
        equal_text=key,
    )


def compile_comparison(
    term: Term, value: Term, symbol: str, *, period: tuple[float, float] | None = None, is_single: bool = True
) -> str:
    """Compile `compare_with_value` if `value` `is_single`, and otherwise `compare_views`."""
    if term.kind is Kind.TEXT and value.literal is not None and value.literal.ranks[0]:
        is_equal = term.get_facet(_build_equality_facet(value.literal.levels[1]))
        return is_equal if symbol == "=" else f"({term.value} IS NOT NULL AND NOT {is_equal})"
    if period:
        low, high = map(quote_value, period)
    elif term.kind is Kind.DATE and is_single:
        low, high = get_period_bounds(value.value)
    else:
        low, high = get_number_bounds(value, term)
    return compare_to_bounds(symbol, term.value, low, high)


def _build_range_conditions(sql: str, symbol: str, start: str, stop: str) -> list[str]:
    return [f"{sql} >= {start}"] * (symbol in ("=", ">", ">=")) + [f"{sql} < {stop}"] * (symbol in ("=", "<", "<="))


def compile_filter(term: Term, value: Term, symbol: str, period: tuple[float, float] | None) -> str:
    """As `compile_comparison`, but it may be FALSE for a blank. It tests the bare column, which an index can serve."""
    if term.get_indexed is None or value.literal is None or not value.literal.ranks[0]:
        return compile_comparison(term, value, symbol, period=period)
    if term.kind is Kind.NUMBER:
        number = float(value.literal.keys[0])
        margin = _INDEX_MARGIN * max(abs(number), 1)
        bounds = _build_range_conditions(
            term.get_indexed(), symbol, *map(quote_value, (number - margin, number + margin))
        )
        return f"({' AND '.join([*bounds, compile_comparison(term, value, symbol)])})"
    if not period or (days := find_period_days(period)) is None:
        return compile_comparison(term, value, symbol, period=period)
    start, stop = (f"TIMESTAMP '{day} 00:00:00'" for day in days)
    start, stop = {">": (stop, stop), "<": (start, start)}.get(symbol, (start, stop))
    bounds = _build_range_conditions(term.get_indexed(), symbol, start, stop)
    return f"({' AND '.join([*bounds, f'{term.get_facet(CELL)} IS NOT NULL'])})"
