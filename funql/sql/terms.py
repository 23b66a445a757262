"""SQL expressions. A term is a field in SQL, and offers one expression for each facet of its value."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from funql.columns import Kind, View
from funql.columns.dates import count_seconds
from funql.columns.decimals import COMPARISON_TOLERANCE, format_number, get_result_scale
from funql.columns.text import build_text_keys

_MAX_DECIMAL_DIGITS, _MAX_DECIMAL_SCALE, _INT64_DIGITS = 38, 24, 18


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_text(text: str) -> str:
    """No engine reads a raw NUL, and Spark substitutes ${...} even within quotes, so both are concatenated."""
    parts = [part for part in re.split(r"(\0)|(?<=\$)(?=\{)", text) if part] or [""]
    literals = ["CHR(0)" if part == "\0" else "'" + part.replace("'", "''") + "'" for part in parts]
    return literals[0] if len(literals) == 1 else f"({' || '.join(literals)})"


def quote_value(value: Any) -> str:
    if value is None or value != value:
        return "NULL"
    if isinstance(value, str):
        return quote_text(value)
    if isinstance(value, bool):
        return str(value).upper()
    number = format_number(Decimal(repr(value)) if isinstance(value, float) else Decimal(value))
    if len(number) > _MAX_DECIMAL_DIGITS:
        number = f"{float(value):.17e}"
    return f"({number})" if value < 0 else number


class Precision(NamedTuple):
    """The type of an exact number. A term with none is a double."""

    digits: int
    """Before the decimal point."""
    scale: int

    @classmethod
    def create(cls, digits: int, scale: int | None) -> Precision | None:
        if scale is None or scale > _MAX_DECIMAL_SCALE:
            return None
        return cls(max(1, min(digits, _MAX_DECIMAL_DIGITS - scale)), scale)

    @classmethod
    def of_view(cls, view: View) -> Precision | None:
        if view.kind is Kind.DATE:
            return cls(8, 6 if view.exact is None else 15)
        digits = len(f"{view.magnitude:.0f}") + 1
        return cls.create(digits, view.scale) if digits + (view.scale or 0) <= _MAX_DECIMAL_DIGITS else None


COUNT_PRECISION = Precision(12, 0)


def cast_number(sql: str, precision: Precision | None) -> str:
    return f"CAST({sql} AS {f'DECIMAL({sum(precision)}, {precision.scale})' if precision else 'DOUBLE'})"


@dataclass(frozen=True)
class Facet:
    """One way to read a value. A blank is NULL in every facet but a test, where it may be FALSE."""

    name: str
    compute: Callable[[View], NDArray[Any]] = field(compare=False)
    """Returns the facet of each level of a view."""
    is_test: bool = False
    """Whether it is a boolean."""
    substring: str = ""
    """Of a test, a text that the folded form of every match contains."""
    equal_text: str | None = None
    """Of a test for equality, the key of the text."""


def _compute_values(view: View) -> NDArray[Any]:
    if view.kind is Kind.TEXT:
        return np.array(build_text_keys(view.levels.tolist()), dtype=object)
    return view.levels if view.exact is None else view.exact


VALUE = Facet("", _compute_values)
"""What it is compared by: a number, a date's key, 1 or 0 for a truth, or the key of a text."""
LABEL = Facet("label", lambda view: view.levels)
"""Of text, its spelling."""
SORT_KEY = Facet("sort", lambda view: np.asarray(view.level_order))
"""Of text, its position in `View.level_order` or else its `VALUE`."""
GROUP_ORDER = Facet("order", lambda view: np.arange(len(view.levels)))
"""Of text, its rank by first appearance where the table has an order, or else its `SORT_KEY`."""
SECONDS = Facet("seconds", lambda view: count_seconds(view.levels))
"""Of a date, the seconds since 1970."""
CELL = Facet("cell", lambda view: view.levels)
"""Of a whole cell, its stored value."""


@dataclass(frozen=True)
class Term:
    kind: Kind
    get_facet: Callable[[Facet], str]
    """A relation computes a facet only once it is requested."""
    precision: Precision | None = None
    has_cells: bool = False
    """Whether it has the facet `CELL`."""
    literal: View | None = None
    """Its one row, if it is a constant."""
    get_indexed: Callable[[], str] | None = None
    """Returns the bare column of a table in an engine, which its indexes and statistics serve."""
    find_blanks: Callable[[list[str]], NDArray[np.bool_]] | None = None
    """Marks the blanks among stripped cells, where `CELL` leaves placeholders such as "N/A" as they are stored."""

    @classmethod
    def from_number(cls, sql: str, precision: Precision | None, kind: Kind = Kind.NUMBER) -> Term:
        return cls(kind, lambda _: sql, precision)

    @classmethod
    def from_condition(cls, condition: str) -> Term:
        return cls.from_number(f"CAST({condition} AS INT)", Precision(1, 0), Kind.TRUTH)

    @classmethod
    def from_literal(cls, view: View) -> Term:
        def get_facet(facet: Facet) -> str:
            facet = VALUE if facet in (SORT_KEY, GROUP_ORDER) else facet
            return quote_value(facet.compute(view)[view.ranks].tolist()[0]) if view.ranks[0] else "NULL"

        return cls(view.kind, get_facet, None if view.kind is Kind.TEXT else Precision.of_view(view), literal=view)

    @property
    def value(self) -> str:
        return self.get_facet(VALUE)

    def get_order(self, facet: Facet = SORT_KEY) -> str:
        return self.get_facet(facet if self.kind is Kind.TEXT else VALUE)

    def map_facets(self, transform: Callable[[str], str], *, keeps_cells: bool = True) -> Term:
        """Return the term whose every facet is `transform` of this one's. A test passes through it as 1 or 0."""

        def get_facet(facet: Facet) -> str:
            sql = self.get_facet(facet)
            return f"({transform(f'CAST({sql} AS INT)')} = 1)" if facet.is_test else transform(sql)

        return Term(self.kind, get_facet, self.precision, self.has_cells and keeps_cells, find_blanks=self.find_blanks)


def calculate_terms(symbol: str, left: Term, right: Term) -> Term:
    """Apply + - * or / as `funql.columns.decimals.calculate` does. One date minus another is a number of days."""
    if left.kind is Kind.DATE:
        return Term.from_number(
            f"(CAST({left.get_facet(SECONDS)} - {right.get_facet(SECONDS)} AS DOUBLE) / 86400)", None
        )
    first, second, a, b = left.precision, right.precision, left.value, right.value
    if symbol == "/":
        if first and second and (scale := max(first.scale, second.scale)):
            factor = Term.from_number(f"1{'0' * scale}", Precision(scale + 1, 0))
            a, b = (calculate_terms("*", side, factor).value for side in (left, right))
        return Term.from_number(f"(CAST({a} AS DOUBLE) / NULLIF(CAST({b} AS DOUBLE), 0))", None)
    precision = None
    if first and second:
        digits = first.digits + second.digits if symbol == "*" else max(first.digits, second.digits) + 1
        precision = Precision.create(digits, get_result_scale(symbol, first.scale, second.scale))
    if not (first and second and precision):
        return Term.from_number(f"(CAST({a} AS DOUBLE) {symbol} CAST({b} AS DOUBLE))", None)
    if sum(precision) > _INT64_DIGITS:  # DuckDB keeps a result in 64 bits if both operands are
        first = Precision(max(first.digits, _INT64_DIGITS + 1 - first.scale), first.scale)
    return Term.from_number(f"({cast_number(a, first)} {symbol} {cast_number(b, second)})", precision)


def get_sum_precision(term: Term) -> Precision | None:
    return term.precision and Precision.create(term.precision.digits + COUNT_PRECISION.digits, term.precision.scale)


def get_period_bounds(key: str) -> tuple[str, str]:
    """Return the first and last key that the date `key` covers, as `Date.period` does."""
    is_quarter = f"{key} - FLOOR({key}) = 0.5"
    length = (
        f"CASE WHEN {is_quarter} THEN 298.5 WHEN {key} > FLOOR({key}) OR {key} = 0 THEN 0 "
        f"WHEN {key} % 100 > 0 THEN 0.9 WHEN {key} % 10000 > 0 THEN 99 ELSE 9999 END"
    )
    return f"({key} - CASE WHEN {is_quarter} THEN 0.5 ELSE 0 END)", f"({key} + {length})"


def compare_to_bounds(symbol: str, sql: str, low: str, high: str) -> str:
    """Compare `sql` with a value that stands for every number from `low` to `high`."""
    if low == high or symbol not in ("=", "!="):
        return f"({sql} {symbol} {high if symbol in ('>', '<=') else low})"
    return f"({'NOT ' * (symbol == '!=')}({sql} BETWEEN {low} AND {high}))"


def get_number_bounds(term: Term, other: Term) -> tuple[str, str]:
    """Return the range of numbers that count as equal to `term` when it is compared with `other`."""
    if term.kind is not Kind.NUMBER or (term.precision and other.precision):
        return term.value, term.value
    value = f"CAST({term.value} AS DOUBLE)"
    return f"({value} - ABS({value}) * {COMPARISON_TOLERANCE})", f"({value} + ABS({value}) * {COMPARISON_TOLERANCE})"


def choose_terms(branches: list[tuple[str, Term]]) -> Term:
    """Return the term of the first branch whose condition holds."""
    terms = [term for _, term in branches]
    precisions = [term.precision for term in terms if term.precision]
    precision = Precision.create(*map(max, zip(*precisions, strict=True))) if len(precisions) == len(terms) else None

    def get_facet(facet: Facet) -> str:
        facet = VALUE if facet in (SORT_KEY, GROUP_ORDER) else facet
        return f"CASE {' '.join(f'WHEN {condition} THEN {term.get_facet(facet)}' for condition, term in branches)} END"

    return Term(terms[0].kind, get_facet, precision)
