"""Exact decimal arithmetic on arrays: 100.1 - 100 is 0.1.

A float represents any decimal of up to 15 significant digits, so floats rounded to a known scale are exact up to there.
Longer numbers are held as `Decimal` objects. Quotients have no scale, and are floats.
"""

import decimal
import operator
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from funql.errors import ExecutionError

type Floats = NDArray[np.float64]

MAX_EXACT_INTEGER = 2**53
FLOAT_DIGITS = 15
MAX_SCALE = 12
"""A float with more decimals than this is a computed value, and not a typed one."""
NOISE_TOLERANCE, MAX_NOISE_IN_LAST_DIGIT = 1e-13, 1e-3
"""A float counts as a decimal within this relative error, if the error is at most this share of the last digit."""

COMPARISON_TOLERANCE = 1e-14
"""Numbers with no scale are equal within this relative error, so that 29 / 100 * 100 is 29."""

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
EXACT_CONTEXT = decimal.Context(prec=120, traps=[])


class Decimals(NamedTuple):
    floats: Floats
    """NaN for a blank."""
    scale: int | None = None
    """The number of decimals that writes every value exactly, if there is one."""
    exact: NDArray[np.object_] | None = None
    """The same values as `Decimal` objects, if some have too many digits for a float."""

    @classmethod
    def from_floats(cls, floats: Floats, exact: NDArray[np.object_] | None = None) -> Decimals:
        """Infer the scale, and remove binary noise such as that of 4.2672000000000008."""
        if exact is not None:
            return cls.from_exact(exact)
        scale = find_scale(floats)
        return cls(floats if scale is None else _round_to_scale(floats, scale), scale)

    @classmethod
    def from_exact(cls, exact: NDArray[np.object_]) -> Decimals:
        exponents = (number.as_tuple().exponent for number in exact.tolist() if number.is_finite())
        return cls(check_overflow(exact.astype(np.float64)), max(0, -min(exponents, default=0)), exact)

    @classmethod
    def from_units(cls, units: NDArray[Any], scale: int, is_known: NDArray[np.bool_]) -> Decimals:
        """`units` are integers, of any size, that count the last decimal."""
        if units.dtype != object and np.abs(units).max(initial=0) < 10**FLOAT_DIGITS:
            return cls(np.where(is_known, units / 10.0**scale, np.nan), scale)
        pairs = zip(units.tolist(), is_known.tolist(), strict=True)
        exact = np.array(
            [Decimal(f"{int(count)}e-{scale}" if known else "nan") for count, known in pairs], dtype=object
        )
        return cls(exact.astype(np.float64), scale, exact)

    def to_exact(self) -> NDArray[np.object_]:
        if self.exact is not None:
            return self.exact
        return np.array([Decimal(repr(number)) for number in self.floats.tolist()], dtype=object)

    def take(self, indices: NDArray[Any]) -> Decimals:
        return Decimals(self.floats[indices], self.scale, None if self.exact is None else self.exact[indices])


def get_magnitude(floats: Floats) -> float:
    """Return the largest absolute value, ignoring NaN."""
    return float(max(np.fmax.reduce(floats, initial=0), -np.fmin.reduce(floats, initial=0)))


def check_overflow(floats: Floats) -> Floats:
    if np.isinf(floats).any():
        raise ExecutionError("the result is too large to compute")
    return floats


def _round_to_scale(floats: Floats, scale: int) -> Floats:
    with np.errstate(over="ignore"):
        return np.where(np.abs(floats) < 10.0 ** (FLOAT_DIGITS - scale), floats.round(scale), floats)


def _has_scale(floats: Floats, scale: int) -> bool:
    errors = np.abs(floats.round(scale) - floats)
    if not (is_inexact := errors > 0).any():
        return True
    magnitudes = np.abs(floats[is_inexact])
    tolerances = NOISE_TOLERANCE * np.where(magnitudes < 10.0**-MAX_SCALE, 0, np.maximum(magnitudes, 1))
    return bool((errors[is_inexact] <= np.minimum(tolerances, MAX_NOISE_IN_LAST_DIGIT * 10.0**-scale)).all())


def find_scale(floats: Floats) -> int | None:
    """Return the fewest decimals that write every value, or None if that exceeds `MAX_SCALE`."""
    if len(floats) == 1 and floats[0].is_integer():
        return 0 if abs(floats[0]) <= MAX_EXACT_INTEGER else None
    with np.errstate(over="ignore", invalid="ignore"):
        # The first values rule out most scales at little cost.
        scales = (scale for scale in range(MAX_SCALE + 1) if _has_scale(floats[:64], scale))
        scale = next((scale for scale in scales if len(floats) <= 64 or _has_scale(floats, scale)), None)
    return scale if scale is not None and get_magnitude(floats) * 10.0**scale <= MAX_EXACT_INTEGER else None


def round_to_float_precision(floats: Floats, magnitudes: Floats) -> Floats:
    """Keep the digits of a sum that are significant, given the `magnitudes` of its terms."""
    with np.errstate(all="ignore"):
        factors = 10.0 ** (FLOAT_DIGITS - 1 - np.floor(np.log10(magnitudes)))
        rounded = (floats * factors).round() / factors
    return np.where(np.isfinite(rounded), rounded, floats)


def get_result_scale(symbol: str, left: int | None, right: int | None) -> int | None:
    if left is None or right is None or symbol == "/":
        return None
    return left + right if symbol == "*" else max(left, right)


def _divide(left: Decimals, right: Decimals) -> Floats:
    dividends, divisors = left.floats, np.where(right.floats == 0, np.nan, right.floats)
    if left.scale is None or right.scale is None or not (scale := max(left.scale, right.scale)):
        return dividends / divisors
    # Integers divide with one rounding, so that 0.3 / 0.1 is 3.
    return (dividends * 10.0**scale).round() / (divisors * 10.0**scale).round()


def calculate(symbol: str, left: Decimals, right: Decimals) -> Decimals:
    """Apply + - * or / elementwise. A blank operand, or a zero divisor, gives a blank."""
    scale = get_result_scale(symbol, left.scale, right.scale)
    with np.errstate(over="ignore", invalid="ignore"):
        floats = _divide(left, right) if symbol == "/" else _OPERATORS[symbol](left.floats, right.floats)
    if scale is None:
        if symbol in "+-":
            floats = round_to_float_precision(floats, np.fmax(np.abs(left.floats), np.abs(right.floats)))
        return Decimals(check_overflow(floats))
    # Cancellation in a sum exposes the rounding of its operands, which is that of the result's scale.
    operands = (left.floats, right.floats) if symbol != "*" else ()
    is_short = max(map(get_magnitude, (floats, *operands))) * 10.0 ** min(scale, 300) < 10.0**FLOAT_DIGITS
    if is_short and left.exact is None and right.exact is None and scale <= 22:  # 1e22 is the last exact power of 10
        return Decimals(floats.round(scale) if scale else floats, scale)
    with decimal.localcontext(EXACT_CONTEXT):
        return Decimals.from_exact(_OPERATORS[symbol](left.to_exact(), right.to_exact()))


def format_number(value: float | Decimal) -> str:
    """Return plain digits, with no exponent or thousands separator. A float is given to 15 significant digits."""
    if isinstance(value, Decimal):
        return format(value.normalize(EXACT_CONTEXT), "f") if value else "0"
    if value == int(value) and abs(value) <= MAX_EXACT_INTEGER:
        return str(int(value))
    return format(Decimal(f"{value:.{FLOAT_DIGITS}g}"), "f")
