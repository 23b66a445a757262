"""What a workbook's number format adds to a number's meaning: a percentage, a currency, a unit or leading zeros."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from funql.columns.cells import NumberText, format_cell
from funql.columns.decimals import format_number
from funql.columns.numbers import parse_quantity
from funql.columns.units import UNITS

_LITERAL = re.compile(r'"([^"]*)"|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|\\(.)|([$€£¥₹₩₽₺₪])')


class NumberFormat(NamedTuple):
    is_percentage: bool = False
    suffix: str = ""
    """A currency, a unit, or Dr or Cr."""
    min_digits: int = 0

    def apply(self, value: float) -> str:
        """Return `value` with all its digits, and with the marks that the format shows."""
        if self.is_percentage:
            return NumberText(f"{format_number(Decimal(repr(value)).scaleb(2))}%")
        text = format_cell(value)
        if self.min_digits and text.isdecimal():
            return text.zfill(self.min_digits)
        if self.suffix in ("$", "£", "€", "¥"):
            return NumberText(f"{'-' * (value < 0)}{self.suffix}{text.lstrip('-')}")
        return NumberText(f"{text} {self.suffix}") if self.suffix else text


@cache
def parse_number_format(code: str) -> NumberFormat | None:
    """Parse an Excel format code. Return None if it affects only the appearance of a number."""
    section = code.partition(";")[0]
    placeholders = _LITERAL.sub("", section).strip()
    literal = "".join(part for match in _LITERAL.findall(section) for part in match).strip()
    if "%" in placeholders:
        return NumberFormat(is_percentage=True)
    if re.fullmatch("00+", placeholders) and not literal:
        return NumberFormat(min_digits=len(placeholders))
    quantity = parse_quantity(f"1 {literal}")
    is_scaled = placeholders.endswith(",")  # as in `#,##0,,"m"`, where the literal is a magnitude
    units = (*UNITS, "%") if ";" in code else (*UNITS, "%", "dr", "cr")  # with sections, the number has the sign
    if quantity and quantity.value == 1 and not is_scaled and (quantity.currency or quantity.unit in units):
        return NumberFormat(suffix=literal)
    return None


def extend_percentage_formats(
    rows: Sequence[Sequence[object]], formats: Mapping[tuple[int, int], NumberFormat]
) -> dict[tuple[int, int], NumberFormat]:
    """Return `formats`, with a fraction that has none formatted like the percentages that are most of its column."""
    extended = dict(formats)
    for column_index, count in Counter(j for (_, j), item in formats.items() if item.is_percentage).items():
        numbers = {(i, column_index): row[column_index] for i, row in enumerate(rows) if column_index < len(row)}
        plain = {cell: value for cell, value in numbers.items() if isinstance(value, float) and cell not in formats}
        if len(plain) < count:
            extended |= {cell: NumberFormat(is_percentage=True) for cell, value in plain.items() if abs(value) <= 1}
    return extended
