"""A program is a form whose names and types are resolved. It can be evaluated in memory, or compiled to SQL."""

import enum
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, TypeGuard

from funql.columns import Kind
from funql.errors import FormError, Span
from funql.execution.relations import Denotation, Rows, Values
from funql.sql.plan import Plan, RowSet, ValueList
from funql.sql.terms import Term
from funql.table import Table


class Category(enum.Enum):
    """What an operator's kernel takes first, and so where the operator may stand."""

    PROGRAM = "program"
    """Rows, values and fields."""
    SCALAR = "function"
    """Views, row by row."""
    WINDOW = "window"
    """Ordered rows, then views."""
    AGGREGATE = "aggregate"
    """Groups, then views of their members."""


@dataclass(frozen=True, eq=False)
class Operator:
    name: str
    category: Category
    parameters: dict[str, Any]
    """The annotation of each parameter."""
    returns: Any
    kernel: partial[Any]
    phrase: str
    """English, with the parameters' names in braces. See `funql.execution.english`."""
    clause: str = ""
    """The same as a clause that follows a description of the rows."""
    type_rule: Callable[..., Any] | None = None
    """Returns the result's type from the bound arguments, where `returns` does not determine it."""
    translations: list[Callable[..., Any]] = field(default_factory=list)

    @cached_property
    def slots(self) -> tuple[Any, ...]:
        return tuple(self.parameters.values())

    @property
    def is_filter(self) -> bool:
        return self.phrase.startswith("{those}")

    @property
    def usage(self) -> str:
        names = (
            f"{name[:-1]}, ..." if name.endswith("s") and "List" in str(slot) else name
            for name, slot in self.parameters.items()
        )
        return f"{self.name}({', '.join(names)})"

    def translate(self, *arguments: Any) -> Any:
        return self.translations[0](*arguments, **self.kernel.keywords)


@dataclass(frozen=True)
class RowsType:
    relation: Any
    """A `Table`, or one of the descriptions in `funql.execution.relation_types`."""
    outputs: tuple[Any, ...] = ()
    """The fields that were selected."""
    is_breakdown: bool = False
    """Whether they are keys and one measure, written `group: value`."""

    @property
    def is_table(self) -> bool:
        """Whether these are rows of a stored table."""
        return isinstance(self.relation, Table) and self.relation.flipped_from is None


type Type = RowsType | Kind


@dataclass(frozen=True)
class Scan:
    """The data rows, or the total rows, of a table."""

    type: RowsType
    phrase: str
    totals: bool = False

    def evaluate(self, operands: Sequence[Denotation] = ()) -> Rows:
        table = self.type.relation
        return Rows(table, table.totals if self.totals else table.body)

    def compile(self, plan: Plan) -> RowSet:
        return plan.scan(self.type.relation, totals=self.totals)


@dataclass(frozen=True)
class Constant:
    values: Values = field(compare=False)
    type: Kind
    phrase: str

    def evaluate(self, operands: Sequence[Denotation] = ()) -> Values:
        return self.values

    def compile(self, plan: Plan) -> ValueList:
        return ValueList(Term.from_literal(self.values.to_view()[0]), period=self.values.period)


@dataclass(frozen=True)
class Operand:
    """A template's hole."""

    index: int
    type: Type

    def evaluate(self, operands: Sequence[Denotation] = ()) -> Denotation:
        return operands[self.index]

    def compile(self, plan: Plan) -> Any:
        raise TypeError("a template cannot be compiled")


@dataclass(frozen=True)
class Apply:
    operator: Operator
    arguments: tuple[Any, ...]
    """Programs, fields, tuples of fields, counts and texts."""
    type: Type
    span: Span | None = field(default=None, compare=False)

    @property
    def operands(self) -> list[Program]:
        return [argument for argument in self.arguments if isinstance(argument, PROGRAM_CLASSES)]

    def evaluate(self, operands: Sequence[Denotation] = ()) -> Denotation:
        """`operands` fill a template's holes."""
        arguments = [item.evaluate(operands) if isinstance(item, PROGRAM_CLASSES) else item for item in self.arguments]
        try:
            return self.operator.kernel(*arguments)
        except FormError as error:
            error.span = error.span or self.span
            raise

    def compile(self, plan: Plan) -> Any:
        """Equal programs compile to one relation, so that their rows can be combined."""
        if self not in plan.compiled:
            arguments = [item.compile(plan) if isinstance(item, PROGRAM_CLASSES) else item for item in self.arguments]
            plan.span = self.span
            plan.compiled[self] = self.operator.translate(plan, *arguments)
        return plan.compiled[self]


type Program = Scan | Constant | Operand | Apply
PROGRAM_CLASSES = (Apply, Scan, Constant, Operand)


def is_call(program: object, *names: str) -> TypeGuard[Apply]:
    """Return whether `program` applies an operator with one of `names`."""
    return isinstance(program, Apply) and program.operator.name in names


def iter_subprograms(program: Program) -> Iterator[Program]:
    """Yield the operands from the inside out, and then `program`."""
    for operand in program.operands if isinstance(program, Apply) else ():
        yield from iter_subprograms(operand)
    yield program
