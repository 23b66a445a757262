"""Parsing of a whole column as numbers, in one unit and one currency."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from funql.columns.decimals import FLOAT_DIGITS, Floats
from funql.columns.durations import find_header_unit, parse_bare_time, parse_durations, parse_time_literal
from funql.columns.numbers import FEET_AND_INCHES, Quantity, find_distinct_currencies, parse_duration, parse_quantity
from funql.columns.text import split_header
from funql.columns.units import UNITS, convert_unit

PLAIN_AMOUNTS = re.compile(r"(?:\n(?:-?[$€£]?(?:[1-9]\d{0,2}(?:,\d{3})++|\d++)(?:\.\d++)?)?)*+", re.ASCII)
_AMOUNT_MARKS = str.maketrans("", "", "$€£,")
_ORDINAL_SUFFIXES = frozenset({"st", "nd", "rd", "th"})
_USUAL_UNITS = {"", "%", "cr", "dr", "b", *_ORDINAL_SUFFIXES, *UNITS}
_MILLIONS = re.compile(r"\dM$|\d ?[kKB]$")
_CURRENCY_WORDS = {"dollar": "$", "usd": "USD", "euro": "EUR", "eur": "EUR"}
_INDIAN_MAGNITUDE = re.compile(r"(?i)\d ?(?:lakhs?|lacs?|crores?)$")
_LETTERED_LABEL = re.compile(r"\d\d?[A-Z]")  # a class, a flat or a seat
_HEIGHT = re.compile(rf"""{FEET_AND_INCHES.pattern}\s?(?:"|″|'')?""")
_HEIGHT_WORDS, _MIN_HEIGHTS = frozenset({"height", "ht", "tall", "reach"}), 6
_SCALE_LABEL, _MAX_SCALE_POINT = re.compile(r"(\d\d?) ?[-–=:] ?[^\W\d_]{2}.*"), 10
_MAX_TYPED_SCALE, _MAX_FLOAT_REPR_DIGITS = 6, 17


@dataclass(frozen=True)
class Quantities:
    values: Floats
    """One for each text: NaN unless the whole text is a number in a unit that converts to `unit`."""
    unit: str = ""
    currencies: tuple[str, ...] = ()
    exact: NDArray[np.object_] | None = None
    notes: tuple[str, ...] = ()
    """Conversions that were inferred. `{}` stands for the column's title."""
    is_feet_and_inches: bool = False
    ends_in_minutes: bool = False
    """Whether a time such as 8:45 is hours and minutes here, and not minutes and seconds."""

    def convert_time(self, text: str) -> float | None:
        """Return a duration or a time of day on the scale of `values`, or None if `text` is neither."""
        max_seconds = float(np.nanmax(self.values, initial=0)) if self.unit == "s" else math.inf
        seconds = parse_time_literal(text, ends_in_minutes=self.ends_in_minutes, max_seconds=max_seconds)
        return seconds and (convert_unit(seconds, "s", self.unit) or seconds)


def find_exact_values(
    values: Floats, literals: dict[int, str], *, is_declared: bool = False
) -> NDArray[np.object_] | None:
    """Return `values` as `Decimal` objects if any of `literals`, by index, has more digits than a float holds.

    Unless the source `is_declared` to hold decimals, a literal that looks like a printed float counts as one.
    """
    long_values = {}
    for index, literal in literals.items():
        _, digits, exponent = (number := Decimal(literal)).as_tuple()
        digit_count = len("".join(map(str, digits)).rstrip("0")) if int(exponent) < 0 else len(digits)
        is_printed_float = digit_count <= _MAX_FLOAT_REPR_DIGITS and not -_MAX_TYPED_SCALE <= int(exponent) <= 0
        if digit_count > FLOAT_DIGITS and (is_declared or not is_printed_float):
            long_values[index] = number
    if not long_values:
        return None
    return np.array([long_values.get(index, Decimal(repr(value))) for index, value in enumerate(values.tolist())])


def parse_plain_amounts(texts: Sequence[str], lines: str) -> Quantities | None:
    """Parse all of `texts` at once if each is empty or digits with a decimal point. `lines` joins them."""
    if not PLAIN_AMOUNTS.fullmatch(lines) or lines.count("\n") != len(texts) + 1:
        return None
    signs = [sign for sign in "$€£" if sign in lines]
    literals = lines.translate(_AMOUNT_MARKS).split("\n")[1:-1] if signs or "," in lines else texts
    values = np.array([literal or "nan" for literal in literals], dtype=np.float64)
    values[np.isinf(values)] = np.nan
    long_literals = {
        index: literal
        for index, literal in enumerate(literals if max(map(len, literals), default=0) > FLOAT_DIGITS else ())
        if len(literal) > FLOAT_DIGITS and not math.isnan(values[index])
    }
    return Quantities(values, "", tuple(find_distinct_currencies(signs)), find_exact_values(values, long_literals))


def _has_indian_magnitudes(quantities: Collection[Quantity], texts: Sequence[str]) -> bool:
    """Return whether Cr and L are crores and lakhs, and not credits and litres."""
    marked, bare = (
        [item.value for item in quantities if item.value and bool(item.unit) is has] for has in (True, False)
    )
    is_smaller = bool(bare) and max(marked, default=0) < 1000 and min(bare) >= 100_000
    has_lakhs = any(item.unit == "l" for item in quantities)
    is_in_rupees = "INR" in find_distinct_currencies(item.currency for item in quantities)
    return (is_in_rupees and (has_lakhs or is_smaller)) or any(map(_INDIAN_MAGNITUDE.search, texts))


def _find_multipliers(
    quantities: Collection[Quantity], texts: Sequence[str], decimal_comma: bool
) -> tuple[dict[str, float], str]:
    """Return the factor of each suffix that is a sign or a magnitude and not a unit, and a note that says so."""
    names = {item.unit for item in quantities} - {""}
    if names and names <= {"cr", "l"} and _has_indian_magnitudes(quantities, texts):
        return {"cr": 1e7, "l": 1e5}, "read Cr in {} as crores, and L as lakhs"
    if names in ({"cr"}, {"dr"}) and all(item.unit or not item.value for item in quantities):
        return dict.fromkeys(names, 1.0), ""  # crores, or balances that are all on one side
    if names and names <= {"cr", "dr"}:
        negative = "dr" if "dr" in names else "cr"  # where only one side is marked, that side is the negative one
        return dict.fromkeys(names, 1.0) | {negative: -1}, f"read {negative.upper()} in {{}} as negative"
    if decimal_comma and names == {"h", "s"}:  # Haben and Soll
        return {"h": 1, "s": -1}, "read S in {} as negative"
    if decimal_comma and names == {"c", "d"}:  # crédito and débito
        return {"c": 1, "d": -1}, "read D in {} as negative"
    if names and names <= {"m", "b"} and any(map(_MILLIONS.search, texts)):
        return {"m": 1e6, "b": 1e9}, "read M in {} as millions" * ("m" in names)
    return {}, ""


def _choose_unit(units: Counter[str], header: str) -> str:
    """Return the unit of most cells. Where most cells have none, it is the unit that the header names, if any."""
    written = Counter({unit: count for unit, count in units.items() if unit and unit not in _ORDINAL_SUFFIXES})
    if not written:
        return ""
    commonest = written.most_common(1)[0][0]
    if units[""] <= written.total():
        return commonest
    return next((word for word in reversed(split_header(header)) if convert_unit(1, commonest, word)), "")


def _convert(quantity: Quantity, unit: str, bare_range: tuple[float, float]) -> float:
    """Return `quantity` in `unit`, or NaN. Among bare numbers, a unit is ignored if the value is in `bare_range`."""
    own_unit = quantity.unit
    if not own_unit or own_unit in _ORDINAL_SUFFIXES or own_unit.rstrip("s") == unit.rstrip("s") != "":
        return quantity.value
    if unit:
        converted = convert_unit(quantity.value, own_unit, unit)
        return math.nan if converted is None else converted
    is_plausible = own_unit in _USUAL_UNITS and bare_range[0] / 2 <= abs(quantity.value) <= bare_range[1] * 2
    return quantity.value if is_plausible else math.nan


def _parse_heights(texts: Sequence[str], header: str) -> Quantities | None:
    """Read 5'11" as inches, and not as minutes and seconds, if the header or the range of the values says so."""
    matches = {index: _HEIGHT.fullmatch(text) for index, text in enumerate(texts) if "'" in text or "′" in text}
    is_named = not _HEIGHT_WORDS.isdisjoint(split_header(header))
    heights = {index: match for index, match in matches.items() if match}
    is_likely = len(heights) >= _MIN_HEIGHTS and not any(re.match(r"0\d", item["inches"]) for item in heights.values())
    if 2 * len(heights) <= len(list(filter(None, texts))) or len(heights) < len(matches) or not (is_named or is_likely):
        return None
    quantities = map(parse_quantity, texts)
    values = np.array([(item and convert_unit(item.value, item.unit, "in")) or math.nan for item in quantities])
    values[list(heights)] = [12 * int(match["feet"]) + float(match["inches"]) for match in heights.values()]
    return Quantities(values, "in", notes=("read the feet and inches in {} as inches",), is_feet_and_inches=True)


def parse_quantities(
    texts: Sequence[str], decimal_commas: Sequence[bool], header: str, *, follows_start: bool = False
) -> Quantities:
    """Parse each of `texts` with its own decimal mark, into one unit. `follows_start` is for `parse_durations`."""
    if heights := _parse_heights(texts, header):
        return heights
    parsed = [parse_quantity(text, decimal_comma) for text, decimal_comma in zip(texts, decimal_commas, strict=True)]
    quantities = {index: quantity for index, quantity in enumerate(parsed) if quantity}
    if any(convert_unit(1, quantity.unit, "s") for quantity in quantities.values()):  # "45m" beside "2h"
        quantities = {
            index: item._replace(unit="min") if item.unit == "m" else item for index, item in quantities.items()
        }
    units = Counter(quantity.unit for quantity in quantities.values())
    multipliers, note = _find_multipliers(quantities.values(), texts, any(decimal_commas))
    unit = "" if multipliers else _choose_unit(units, header)
    bare_values = [abs(quantity.value) for quantity in quantities.values() if not quantity.unit]
    bare_range = min(bare_values, default=0), max(bare_values, default=math.inf)
    values, literals = np.full(len(texts), np.nan), {}
    for index, quantity in quantities.items():
        if quantity.unit in multipliers:
            values[index] = float(f"{quantity.value * multipliers[quantity.unit]:.15g}")
        else:
            values[index] = _convert(quantity, unit, bare_range)
            if len(quantity.digits) > FLOAT_DIGITS and values[index] == quantity.value:
                literals[index] = quantity.digits
    if not multipliers and units[""] and (marks := sorted(units.keys() & {"%", *UNITS})):
        note = f"read the numbers in {{}} with and without {marks[0]!r} alike"
    if len(units.keys() & UNITS.keys()) > 1 and unit in UNITS:
        note = f"converted the values of {{}} to {unit}"
    unparsed = [index for index, text in enumerate(texts) if text and index not in quantities]
    if bare_values and all(value.is_integer() and value <= _MAX_SCALE_POINT for value in bare_values):
        for index in unparsed:  # a survey's scale may label its ends, as in "5 - Very satisfied"
            values[index] = float(match[1]) if (match := _SCALE_LABEL.fullmatch(texts[index])) else math.nan
    durations, ends_in_minutes, is_time_of_day = parse_durations(
        texts, unparsed, header, has_hours=convert_unit(1, unit, "s") == 3600, follows_start=follows_start
    )
    if durations and (len(durations) > len(quantities) or unit in ("", "m")):
        written_unit, unit = "min" if unit == "m" else unit, find_header_unit(header)
        if written_unit in UNITS:  # "45 min" beside "1h 20m"
            values *= convert_unit(1, written_unit, unit) or math.nan
    if is_time_of_day and unit == "s":
        durations |= {index: parse_bare_time(texts[index]) for index, item in quantities.items() if not item.unit}
    for index, seconds in durations.items():
        converted = convert_unit(seconds, "s", unit)
        values[index] = math.nan if converted is None else converted
    signs = {item.currency or _CURRENCY_WORDS.get(item.unit.removesuffix("s"), "") for item in quantities.values()}
    currencies = tuple(find_distinct_currencies(signs))
    exact, notes = find_exact_values(values, literals), (note,) if note else ()
    return Quantities(values, unit, currencies, exact, notes, ends_in_minutes=ends_in_minutes)


def select_numeric_texts(texts: Sequence[str], decimal_comma: bool) -> list[str]:
    """Return the amounts and durations in `texts`. The words of "12 High Street" are a unit only if most share them."""
    units = {text: quantity.unit for text in texts if (quantity := parse_quantity(text, decimal_comma))}
    labels = {text for text in units if _LETTERED_LABEL.fullmatch(text)}
    if len(letters := {units[text] for text in labels}) > 1 and not letters <= {"k", "m", "b", ""}:
        units = {text: unit for text, unit in units.items() if text not in labels}
    counts = Counter(unit.rstrip("s") for unit in units.values())
    shared_units = {unit for unit, count in counts.items() if 2 * count > len(texts if " " in unit else units)}
    shared_units |= {"c", "d"} if decimal_comma and counts.keys() == {"c", "d"} else set()
    return [
        text
        for text in texts
        if (text in units and (units[text] in _USUAL_UNITS or units[text].rstrip("s") in shared_units))
        or parse_duration(text) is not None
    ]
