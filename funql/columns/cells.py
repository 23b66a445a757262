"""The cells of one column as a reader produces them: dictionary-coded, and typed where the source is."""

import datetime
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from funql.columns.decimals import MAX_EXACT_INTEGER, Floats, format_number
from funql.columns.view import Indices, Kind, Mask


class NumberText(str):
    """A cell that the source stored as a number. Its decimal mark is a point, whatever the locale of other cells."""

    __slots__ = ()


@dataclass(frozen=True)
class Cells:
    texts: list[str]
    """The distinct cells, as they are displayed."""
    codes: Indices
    """For each row, the index of its cell in `texts`."""
    kind: Kind | None = None
    """The type that the source declares, if any."""
    numbers: Floats | None = None
    """For a declared `Kind.NUMBER`, the value of each text."""
    unit: str = ""
    is_decimal: bool = False
    """Whether `numbers` approximate declared integers or decimals, whose every digit is in `texts`."""
    is_stored_number: Mask | None = None
    """Which of `texts` are a `NumberText`."""
    counts: Indices | None = None
    """For the distinct values of a column in an engine, the number of rows that hold each."""

    @classmethod
    def encode(cls, cells: Iterable[str]) -> Cells:
        """Number the distinct `cells` in order of appearance."""
        indices: dict[str, int] = {}
        codes = np.array([indices.setdefault(cell, len(indices)) for cell in cells], dtype=np.intp)
        return cls(list(indices), codes)

    @classmethod
    def encode_typed(cls, cells: Sequence[str]) -> Cells:
        """As `encode`, but a `NumberText` is distinct from equal text."""
        indices: dict[tuple[str, bool], int] = {}
        codes = [indices.setdefault((cell, type(cell) is NumberText), len(indices)) for cell in cells]
        is_stored_number = np.array([is_number for _, is_number in indices], dtype=np.bool_)
        texts = [str(text) for text, _ in indices]
        return cls(texts, np.array(codes, dtype=np.intp), is_stored_number=is_stored_number)


def format_duration(seconds: float) -> str:
    total_minutes, remainder = divmod(abs(Decimal(repr(seconds))), 60)
    hours, minutes = divmod(int(total_minutes), 60)
    return f"{'-' * (seconds < 0)}{hours}:{minutes:02}:{'0' * (remainder < 10)}{format_number(remainder)}"


def format_cell(value: object) -> str:
    """Return a typed value as text that loses nothing of it."""
    match value:
        case None:
            return ""
        case str() | bool() | np.bool_():
            return str(value)
        case int() | np.integer():
            return NumberText(value)
        case float() | np.floating():
            if not math.isfinite(value):
                return "" if math.isnan(value) else str(value)
            magnitude = abs(float(value))
            if value == int(value) and magnitude <= MAX_EXACT_INTEGER:
                return NumberText(int(value))
            has_exponent = "e" in (text := str(value)) and 1e-20 < magnitude < 1e16
            return NumberText(np.format_float_positional(value, trim="-") if has_exponent else text)
        case Decimal():
            return NumberText(format(value, "f")) if value.is_finite() else ""
        case datetime.datetime():
            return str(value.date() if value.time() == datetime.time() and not value.utcoffset() else value)
        case datetime.timedelta():
            return format_duration(value.total_seconds())
        case bytes():
            return value.decode(errors="backslashreplace")
        case list() | tuple() | np.ndarray():
            return ", ".join(map(format_cell, value))
        case _:
            return str(value)
