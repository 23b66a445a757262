"""A result as it is shown on a screen: with a ranking's measure beside it, and with numbers rounded for reading."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import cached_property

import numpy as np

from funql.columns import Indices, Kind
from funql.columns.cells import format_duration
from funql.columns.decimals import Floats, format_number
from funql.execution.fields import Computed, Field, Stored
from funql.execution.group_fields import unwrap_field
from funql.execution.outputs import OutputColumn
from funql.execution.programs import Apply, Program, RowsType, is_call
from funql.execution.times import find_time_unit
from funql.operators import OPERATORS
from funql.results.output_fields import is_measure, is_period, list_headers, list_result_fields

_RANKINGS = ("top", "bottom", "max", "min", "sort", "sort_desc")
_ORDER_PRESERVING = ("first", "last", "partition", "select", "proj", "by", "distinct")
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?")
_COMMA_NUMBER = re.compile(r"-?[\d., ]{1,16}")
_DECIMAL_COUNT, _SIGNIFICANT_DIGITS, _MAX_STORED_DIGITS = 2, 3, 6
_MIN_GROUPED_INTEGER = 10_000  # a smaller one may be a year


def _find_ranking(program: Program) -> Apply | None:
    """Return the ranking or the sort that selected or ordered the rows of `program` last."""
    while isinstance(program, Apply):
        if program.operator.name in _RANKINGS and isinstance(program.type, RowsType):
            return program
        if program.operator.name not in _ORDER_PRESERVING and not program.operator.is_filter:
            break
        program = program.operands[-1]
    return None


def add_ranking_measure(program: Program) -> Program:
    """Return a program that also shows the field by which the rows were ranked, or else `program`."""
    shown = program
    if is_call(shown, "distinct") and not isinstance(shown.type, RowsType):
        shown = shown.operands[-1]
    if not isinstance(shown, Apply) or shown.operator.name not in ("proj", "select"):
        return program
    ranking, rows, fields = _find_ranking(shown), shown.operands[-1], list_result_fields(shown)
    if ranking is None or not is_measure(measure := ranking.arguments[0]):
        return program
    # A window over the ranked rows alone would have other values than the one that ranked them.
    has_window = isinstance(measure, Computed) and measure.has_window
    if has_window or any(field and field.title == measure.title for field in fields):
        return program
    outputs = (*fields, measure)
    assert isinstance(rows.type, RowsType)
    return Apply(OPERATORS["select"][0], (outputs, rows), RowsType(rows.type.relation, outputs))


def _choose_number_style(numbers: Floats) -> tuple[int, bool]:
    """Return the number of decimals, and whether thousands are separated."""
    sizes = np.abs(numbers[np.isfinite(numbers)])
    largest = float(sizes.max(initial=0))
    limit = _SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(largest)) if 0 < largest < 1 else _DECIMAL_COUNT
    decimal_count = next((count for count in range(min(limit, 15)) if (sizes.round(count) == sizes).all()), limit)
    return decimal_count, decimal_count > 0 or largest >= _MIN_GROUPED_INTEGER


def _format_number(text: str, decimal_count: int, is_grouped: bool) -> str:
    """A number that is not 0 is never shown as 0. Other text stays as it is."""
    if not _PLAIN_NUMBER.fullmatch(text):
        return text
    if (number := Decimal(text)) and number.adjusted() < -decimal_count:
        decimal_count = 1 - number.adjusted()
    with localcontext(rounding=ROUND_HALF_UP):
        return f"{number:{',' * is_grouped}.{decimal_count}f}"


def round_number(text: str) -> str:
    """Return one exact number as it is shown on a screen."""
    return (
        _format_number(text, *_choose_number_style(np.array([float(text)]))) if _PLAIN_NUMBER.fullmatch(text) else text
    )


@dataclass(frozen=True)
class DisplayColumn:
    header: str
    field: Field | None
    output: OutputColumn
    program: Program

    @property
    def kind(self) -> Kind:
        return self.output.values.kind

    @property
    def is_measure(self) -> bool:
        return is_measure(self.field) if self.field else self.kind is Kind.NUMBER

    @property
    def stored(self) -> Stored | None:
        """The stored column whose cells it shows."""
        field = self.field and unwrap_field(self.field)
        return field if isinstance(field, Stored) and field.view_name in ("", "text") else None

    @property
    def is_period(self) -> bool:
        return bool(self.field and is_period(self.field))

    @cached_property
    def numbers(self) -> Floats:
        """Of a column of numbers or dates. A blank is NaN."""
        return np.asarray(self.output.values.items, dtype=np.float64)

    @cached_property
    def _number_style(self) -> tuple[int, bool]:
        return _choose_number_style(self.numbers)

    def _round_text(self, text: str) -> str:
        decimal_count, is_grouped = self._number_style
        if self.stored:  # a cell keeps its own decimals, within reason
            whole, _, fraction = text.lstrip("-0").partition(".")
            decimal_count = min(len(fraction), max(decimal_count, _MAX_STORED_DIGITS - len(whole)))
        return _format_number(text, decimal_count, is_grouped)

    def get_exact_texts(self, indices: Indices) -> list[str]:
        """A cell is as it is stored, but for a decimal comma, which would be read as separating thousands."""
        cells = self.output.cells
        texts = (
            self.output.values.take(indices).format_items() if cells is None else [cells[i] for i in indices.tolist()]
        )
        if not (
            self.is_measure
            and self.stored
            and self.stored.column.untyped_sample
            and self.stored.column.uses_decimal_comma
        ):
            return texts
        pairs = zip(texts, self.numbers[indices].tolist(), strict=True)
        return [
            format_number(number) if number == number and _COMMA_NUMBER.fullmatch(text) else text
            for text, number in pairs
        ]

    def get_readable_texts(self, indices: Indices) -> list[str]:
        if self.is_measure and not self.stored and find_time_unit(self.field or self.program) == "s":
            return [
                format_duration(round(number, 3)) if number == number else ""
                for number in self.numbers[indices].tolist()
            ]
        texts = self.get_exact_texts(indices)
        return list(map(self._round_text, texts)) if self.is_measure else texts

    def sort_indices(self, indices: Indices, *, is_descending: bool) -> Indices:
        """The sort is stable, and blanks come last."""
        if self.kind is Kind.TEXT:
            view = self.output.values.to_view()[0]
            keys = np.where(view.filled, view.sort_ranks, np.nan)[indices]
        else:
            keys = self.numbers[indices]
        return indices[np.argsort(-keys if is_descending else keys, kind="stable")]


class Display:
    """`indices` are the positions, in `columns`, of the rows that it shows: a list of values has no blanks."""

    def __init__(self, program: Program, outputs: Sequence[OutputColumn]) -> None:
        self.program = program
        parts = zip(list_headers(program), list_result_fields(program), outputs, strict=False)
        self.columns = [DisplayColumn(*part, program) for part in parts]
        self.is_ranked = _find_ranking(program) is not None
        first = outputs[0]
        if isinstance(program.type, RowsType):
            self.indices: Indices = np.arange(len(first.values))
        else:
            self.indices = np.flatnonzero(
                first.values.find_present() if first.cells is None else list(map(bool, first.cells))
            )

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def headers(self) -> tuple[str, ...]:
        return tuple(column.header for column in self.columns)

    def get_readable_rows(self, indices: Indices) -> list[tuple[str, ...]]:
        return list(zip(*(column.get_readable_texts(indices) for column in self.columns), strict=True))

    def get_exact_rows(self, indices: Indices) -> list[tuple[str, ...]]:
        return list(zip(*(column.get_exact_texts(indices) for column in self.columns), strict=True))
