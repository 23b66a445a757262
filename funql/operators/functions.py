"""Functions on fields, row by row. A blank argument gives a blank, except where the logic does not depend on it."""

import decimal

import numpy as np

from funql.columns import Kind, UnrankedView, View
from funql.columns.dates import split_keys
from funql.columns.decimals import EXACT_CONTEXT, Decimals, calculate
from funql.columns.view import build_truth_view, build_view
from funql.errors import ExecutionError
from funql.operators.registry import Amount, Count, DateView, LabelView, NumberView, TruthView, function, translates
from funql.sql.terms import COUNT_PRECISION, Precision, Term, calculate_terms, cast_number

_MAX_ROUNDING_DIGITS = 12
_ROUNDING_SLACK = 1 + 1e-14  # so that 2.675, which a float holds as 2.67499..., rounds up


@function("or", "({left} or {right})", decisive=1)
@function("and", "({left} and {right})", decisive=0)
def combine_truths(left: TruthView, right: TruthView, *, decisive: int) -> TruthView:
    is_decided = (left.keys == decisive) | (right.keys == decisive)
    return build_truth_view(is_decided == bool(decisive), is_decided | (left.filled & right.filled))


@translates(combine_truths)
def _compile_truths(left: Term, right: Term, *, decisive: int) -> Term:
    return Term.from_condition(f"({left.value} = 1 {'OR' if decisive else 'AND'} {right.value} = 1)")


@function("not", "not ({condition})")
def negate_truth(condition: TruthView) -> TruthView:
    return build_truth_view(condition.keys == 0, condition.filled)


@translates(negate_truth)
def _compile_negation(condition: Term) -> Term:
    return Term.from_condition(f"{condition.value} = 0")


@function("is_blank", "{field} is blank")
def check_blank(field: LabelView) -> TruthView:
    return build_truth_view(~field.filled, np.ones(len(field.filled), dtype=np.bool_))


@translates(check_blank)
def _compile_blank_check(field: Term) -> Term:
    return Term.from_condition(f"{field.value} IS NULL")


@function("each", "{field}")
def repeat_for_each_row(field: View) -> View:
    """An aggregate counts a related row's value once. Within `each`, it counts once for each row that refers to it."""
    return field


@translates(repeat_for_each_row)
def _compile_repetition(field: Term) -> Term:
    return field


def _check_digits(digits: float) -> int:
    if not (digits.is_integer() and 0 <= digits <= _MAX_ROUNDING_DIGITS):
        raise ExecutionError(f"digits must be an integer from 0 to {_MAX_ROUNDING_DIGITS}, got {digits:g}")
    return int(digits)


@function("round", "{field} rounded to {digits} decimals")
def round_numbers(field: NumberView, digits: Amount) -> NumberView:
    """A half rounds away from zero."""
    scale = _check_digits(digits)
    if field.exact is not None:
        step = decimal.Decimal(1).scaleb(-scale)
        levels = [level.quantize(step, decimal.ROUND_HALF_UP, EXACT_CONTEXT) for level in field.exact.tolist()]
        return build_view(Decimals.from_exact(np.array(levels, dtype=object)[field.ranks]))
    units = np.abs(field.keys) * 10.0**scale
    units = np.floor(np.where(units < 1e12, units * _ROUNDING_SLACK, units) + 0.5)
    return build_view(Decimals.from_floats(np.copysign(units, field.keys) / 10.0**scale + 0))


@translates(round_numbers)
def _compile_rounding(field: Term, digits: float) -> Term:
    scale = _check_digits(digits)
    value = field.value if field.precision else cast_number(f"{field.value} * {_ROUNDING_SLACK!r}e0", Precision(22, 16))
    return Term.from_number(f"ROUND({value}, {scale})", Precision.create((field.precision or [22])[0] + 1, scale))


def _build_width(width: float) -> Decimals:
    if width <= 0:
        raise ExecutionError(f"width must be positive, got {width:g}")
    return Decimals.from_floats(np.array([width]))


@function("bin", "{field} in steps of {width}")
def bin_numbers(field: NumberView, width: Amount) -> NumberView:
    """Return the lower bound of each number's bin."""
    step = _build_width(width)
    bins = Decimals(np.floor(calculate("/", field.level_decimals, step).floats), 0)
    return View.from_decimals(Kind.NUMBER, calculate("*", bins, step), field.ranks)


@translates(bin_numbers)
def _compile_bins(field: Term, width: float) -> Term:
    step = Term.from_literal(View.from_decimals(Kind.NUMBER, _build_width(width)))
    return calculate_terms(
        "*", Term.from_number(f"FLOOR({calculate_terms('/', field, step).value})", Precision(18, 0)), step
    )


@function("power", "{base} to the power of {exponent}")
def raise_to_power(base: NumberView, exponent: NumberView) -> NumberView:
    with np.errstate(all="ignore"):
        powers = base.keys**exponent.keys
    return UnrankedView(
        Kind.NUMBER, np.where(np.isfinite(powers) & base.filled & exponent.filled, powers, np.nan), None
    )


@translates(raise_to_power)
def _compile_power(base: Term, exponent: Term) -> Term:
    x, n = (f"CAST({term.value} AS DOUBLE)" for term in (base, exponent))
    is_defined = f"{x} > 0 OR ({x} = 0 AND {n} >= 0) OR ({x} < 0 AND {n} = FLOOR({n}))"
    return Term.from_number(f"CASE WHEN {is_defined} THEN POWER({x}, {n}) END", None)


def _check_month(first_month: int) -> int:
    if first_month > 12:
        raise ExecutionError(f"first_month must be from 1 to 12, got {first_month}")
    return first_month


@function("fiscal_quarter", "fiscal quarter of {field}", is_quarter=True)
@function("fiscal_year", "fiscal year of {field}", is_quarter=False)
def compute_fiscal_period(field: DateView, first_month: Count, *, is_quarter: bool) -> NumberView:
    """A fiscal year has the number of the calendar year in which it ends."""
    years, months = (np.where(part > 0, part, np.nan) for part in split_keys(field.levels)[:2])
    shifted = months + (13 - _check_month(first_month)) % 12 - 1
    periods = shifted % 12 // 3 + 1 if is_quarter else years + shifted // 12
    return View.from_decimals(Kind.NUMBER, Decimals(periods, 0), field.ranks)


@translates(compute_fiscal_period)
def _compile_fiscal_period(field: Term, first_month: int, *, is_quarter: bool) -> Term:
    year, month = f"NULLIF(FLOOR({field.value} * 0.0001), 0)", f"NULLIF(FLOOR({field.value} * 0.01) % 100, 0)"
    shifted = f"({month} + {(13 - _check_month(first_month)) % 12} - 1)"
    return Term.from_number(
        f"(FLOOR({shifted} % 12 / 3) + 1)" if is_quarter else f"({year} + FLOOR({shifted} / 12))", COUNT_PRECISION
    )
