"""A field has a value for each row of a relation. It stands wherever an operator takes a column."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np

from funql.columns import VIEWS, Column, Indices, Kind, Mask, View, get_view, get_view_kind
from funql.columns.text import build_text_key
from funql.columns.view import build_truth_view
from funql.execution.comparison import compare_with_value, compile_comparison
from funql.execution.english import adapt_phrase, describe_argument, describe_program, strip_brackets
from funql.execution.programs import Category, Constant, Operator, Program
from funql.execution.relations import Lineage, Relation, Rows, Values
from funql.sql.plan import BaseRelation, RowSet, ValueList
from funql.sql.terms import Term
from funql.table import Table

_CODE = re.compile(r"\d\d?[BKM]")


class Field(ABC):
    @property
    @abstractmethod
    def kind(self) -> Kind: ...

    @property
    @abstractmethod
    def title(self) -> str:
        """Its name in English."""

    @abstractmethod
    def evaluate(self, rows: Rows) -> View:
        """Return a view over the whole relation of `rows`. Only a window depends on which rows they are."""

    @abstractmethod
    def compile(self, rows: RowSet) -> Term: ...

    @property
    def children(self) -> tuple[Field, ...]:
        return ()

    @property
    def columns(self) -> tuple[Column, ...]:
        """The stored columns that it reads in its own table."""
        return tuple(column for child in self.children for column in child.columns)

    @property
    def grain(self) -> tuple[Any, ...] | None:
        """The links to the coarsest row that determines its value: empty for the row itself, None for a constant."""
        return ()

    @property
    def labels(self) -> Field:
        """The field that tells cells apart: this one, or its text if some cells are not of their column's type."""
        return self

    def find_cells(self, relation: Relation, indices: Indices) -> tuple[Column, Indices] | None:
        """Return the column and rows that hold its values at `indices`, if they are whole cells."""
        return None

    def walk(self) -> Iterator[Field]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True)
class Stored(Field):
    """A view of a stored column."""

    table: Table = field(compare=False)
    column: Column
    view_name: str = ""

    @property
    def kind(self) -> Kind:
        return get_view_kind(self.column, self.view_name)

    @property
    def title(self) -> str:
        return VIEWS[self.view_name].phrase.format(self.column.title) if self.view_name else self.column.title

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,)

    @property
    def labels(self) -> Stored:
        """A duration or a clock time is shown as it is written, and not in seconds. So are 2B and 5K."""
        sample = self.column.sample if self.kind is Kind.NUMBER else []
        is_verbatim = any(":" in text for text in sample[:2]) or (sample and all(map(_CODE.fullmatch, sample)))
        if self.view_name or not (is_verbatim or self.table.find_unparsed_cell(self.column)):
            return self
        return Stored(self.table, self.column, "text")

    @property
    def has_variant_spellings(self) -> bool:
        return len(self.evaluate().levels) <= int(np.count_nonzero(~self.column.is_blank))

    def find_cells(self, relation: Relation, indices: Indices) -> tuple[Column, Indices] | None:
        return (self.column, indices) if self.view_name in ("", "text") else None

    def find_spelling(self, text: str) -> str:
        """Return a value that equals `text`, or empty."""
        spellings = self.column.find_spellings(build_text_key(text)) if self.view_name in ("", "text") else None
        return self.evaluate().find_spelling(text) if spellings is None else min(spellings, default="")

    def evaluate(self, rows: Rows | None = None) -> View:
        return get_view(self.column, self.view_name)

    def compile(self, rows: RowSet) -> Term:
        return cast("BaseRelation", rows.relation).get_term(self.column, self.view_name)


@dataclass(frozen=True)
class Scalar(Field):
    """One value for every row: a literal, or the result of a program."""

    program: Program

    @property
    def kind(self) -> Kind:
        return cast("Kind", self.program.type)

    @property
    def title(self) -> str:
        return (
            describe_program(self.program)
            if isinstance(self.program, Constant)
            else f"({describe_program(self.program)})"
        )

    @property
    def grain(self) -> None:
        return None

    def get_values(self) -> Values:
        values = cast("Values", self.program.evaluate())
        values.get_single()
        return values

    def evaluate(self, rows: Rows) -> View:
        view = Values.to_view(self.get_values())[0]  # a projection's own view covers every row of its table
        broadcast = view.with_ranks(np.broadcast_to(view.ranks, len(rows.mask)))
        broadcast.keys = np.broadcast_to(view.keys, len(rows.mask))
        return broadcast

    def compile(self, rows: RowSet) -> Term:
        plan = rows.plan
        if isinstance(self.program, Constant):
            return self.program.compile(plan).term
        # A relation that is shared with the enclosing program could come to depend on itself.
        compiled, span, plan.compiled = plan.compiled, plan.span, {}
        values = cast("ValueList", self.program.compile(plan))
        plan.compiled, plan.span = compiled, span
        return values.to_scalar(plan)


@dataclass(frozen=True)
class Computed(Field):
    """A function or a window, applied to fields and to literal counts or texts."""

    operator: Operator
    arguments: tuple[Any, ...]
    result_kind: Kind

    @property
    def kind(self) -> Kind:
        return self.result_kind

    @property
    def title(self) -> str:
        return format_function(self.operator, self.arguments)

    @property
    def children(self) -> tuple[Field, ...]:
        return tuple(argument for argument in self.arguments if isinstance(argument, Field))

    @property
    def grain(self) -> tuple[Any, ...] | None:
        if self.operator.category is Category.WINDOW or self.operator.name == "each":
            return ()
        grains = [grain for child in self.children if (grain := child.grain) is not None]
        if not grains:
            return None
        depth = min(map(len, grains))
        shared_depth = next((index for index in range(depth) if len({grain[index] for grain in grains}) > 1), depth)
        return grains[0][:shared_depth]

    @cached_property
    def has_window(self) -> bool:
        return any(isinstance(node, Computed) and node.operator.category is Category.WINDOW for node in self.walk())

    @cached_property
    def _views(self) -> dict[Relation, View]:
        return {}

    def evaluate(self, rows: Rows) -> View:
        if view := self._views.get(rows.relation):
            return view
        arguments = [item.evaluate(rows) if isinstance(item, Field) else item for item in self.arguments]
        view = (
            self.operator.kernel(rows, *arguments)
            if self.operator.category is Category.WINDOW
            else self.operator.kernel(*arguments)
        )
        if isinstance(rows.relation, Table) and not self.has_window:
            self._views[rows.relation] = view
        return view

    def compile(self, rows: RowSet) -> Term:
        arguments = [item.compile(rows) if isinstance(item, Field) else item for item in self.arguments]
        return self.operator.translate(*([rows] * (self.operator.category is Category.WINDOW)), *arguments)


def compare_field(field: Field, value: Values, symbol: str, rows: Rows) -> tuple[Mask, Mask]:
    """Return where the comparison holds, and where it is known. A cell such as "DNF" equals no number or date."""
    is_equality, view = symbol in ("=", "!="), field.evaluate(rows)
    is_known = (field.labels.evaluate(rows) if is_equality else view).filled & value.find_known()[0]
    is_true = compare_with_value(view, value, "=" if is_equality else symbol)
    return is_known & ~is_true if symbol == "!=" else is_true, is_known


def compile_field_comparison(
    field: Field, value: Term, period: tuple[float, float] | None, symbol: str, rows: RowSet
) -> str:
    """Compile `compare_field`. The condition is NULL where it is not known."""
    if symbol not in ("=", "!=") or field.labels == field:
        return compile_comparison(field.compile(rows), value, symbol, period=period)
    is_equal = compile_comparison(field.compile(rows), value, "=", period=period)
    is_known = f"{field.labels.compile(rows).value} IS NOT NULL AND {value.value} IS NOT NULL"
    return f"CASE WHEN {is_known} THEN {'NOT ' * (symbol == '!=')}COALESCE({is_equal}, FALSE) END"


@dataclass(frozen=True)
class ValueComparison(Computed):
    """A comparison of a field with a `Scalar`, as a filter makes it. A date stands for its whole period."""

    def evaluate(self, rows: Rows) -> View:
        column, scalar = self.arguments
        return build_truth_view(*compare_field(column, scalar.get_values(), self.operator.name, rows))

    def compile(self, rows: RowSet) -> Term:
        column, scalar = self.arguments
        value, period = scalar.compile(rows), scalar.get_values().period
        return Term.from_condition(compile_field_comparison(column, value, period, self.operator.name, rows))


@dataclass(frozen=True)
class Output(Field):
    """A window that `select` computed, which later filters do not change."""

    index: int
    selected: Field

    @property
    def kind(self) -> Kind:
        return self.selected.kind

    @property
    def title(self) -> str:
        return self.selected.title

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.selected.columns

    def evaluate(self, rows: Rows) -> View:
        return rows.outputs[self.index]

    def compile(self, rows: RowSet) -> Term:
        return rows.outputs[self.index]


def format_function(operator: Operator, arguments: tuple[Any, ...]) -> str:
    first, titles = arguments[0], [describe_argument(argument) for argument in arguments]
    inner_name = first.operator.name if isinstance(first, Computed) else ""
    if operator.name == "*" and titles[1] == "100" and titles[0].startswith("fraction of"):
        return titles[0].replace("fraction", "percentage", 1)
    if operator.name == "*" and titles[1] == "100" and inner_name == "/":
        return f"({first.arguments[0].title} as a percentage of {first.arguments[1].title})"
    if inner_name == operator.name in ("and", "or", "+", "*") or operator.name == "not":
        titles[0] = strip_brackets(titles[0])
    phrase = adapt_phrase(operator.phrase, first, getattr(arguments[-1], "program", None))
    return phrase.format(**dict(zip(operator.parameters, titles, strict=True)))


class Projection(Values):
    """A field's values in some rows. They are gathered only on demand, which a sum or a count never makes."""

    __slots__ = ("field", "rows", "view")

    def __init__(self, field: Field, rows: Rows, view: View | None = None) -> None:
        self.field, self.rows, self.view = field, rows, view or field.evaluate(rows)
        self.kind, self.period = self.view.kind, None
        self.sources: tuple[Lineage, ...] = ((rows, field.columns),)

    def __getattr__(self, name: str) -> Any:
        if name not in ("items", "stored", "exact"):
            raise AttributeError(name)
        gathered = self.gather(self.rows.get_indices())
        self.items, self.stored, self.exact = gathered.items, gathered.stored, gathered.exact
        return getattr(gathered, name)

    def gather(self, indices: Indices) -> Values:
        return Values.from_view(self.view, indices, self.sources, self.field.find_cells(self.rows.relation, indices))

    def to_view(self) -> tuple[View, Rows]:
        return self.view, self.rows
