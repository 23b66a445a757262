"""The productions of a derivation, derived from the registry's signatures.

A form is derived as a pipeline: rows or a literal, then each operator that is applied to the result so far, which is
its subject. An operator's other arguments follow it in prefix order, and one that is a program is a nested pipeline.
"""

import enum
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from funql.binding.slots import OPERAND_SLOTS
from funql.columns import VIEWS
from funql.columns.dates import WEEKDAYS
from funql.execution.programs import Operator
from funql.operators import FUNCTIONS, OPERATORS, registry
from funql.syntax import Form, Name, Number, Text


class Slot(enum.IntEnum):
    """What the next step has to be. A model stores these numbers, so new ones go at the end."""

    START = 0
    NEXT = 1
    """An operator on the subject, or the end of the pipeline."""
    OPERAND = 2
    FIELD = 3
    ORDERED_FIELD = 4
    FIELD_LIST = 5
    COLUMN = 6
    GROUP_LIST = 7
    VALUE = 8
    NUMBER = 9
    WORDS = 10
    FIRST_WORD = 11
    LAST_WORD = 12
    RELATED_TABLE = 13
    KEY = 14


class Role(enum.Enum):
    CONTROL = enum.auto()
    OPERATOR = enum.auto()
    FUNCTION = enum.auto()
    VIEW = enum.auto()
    NAME = enum.auto()
    """A field that no table stores."""
    CONSTANT = enum.auto()


@dataclass(frozen=True, eq=False)
class Production:
    name: str
    """A model knows it by this."""
    role: Role
    slots: tuple[Slot, ...] = ()
    operator: Operator | None = None
    form: Form | None = None


_SLOTS: dict[Any, Slot] = {
    registry.OrderedField: Slot.ORDERED_FIELD,
    registry.NumberView: Slot.ORDERED_FIELD,
    registry.OrderedView: Slot.ORDERED_FIELD,
    registry.FieldList: Slot.FIELD_LIST,
    registry.ColumnGroupList: Slot.GROUP_LIST,
    registry.ListColumn: Slot.COLUMN,
    registry.Value: Slot.VALUE,
    registry.Count: Slot.NUMBER,
    registry.Amount: Slot.NUMBER,
    registry.Words: Slot.WORDS,
} | dict.fromkeys(OPERAND_SLOTS, Slot.OPERAND)
_NUMBERS = "-1 0 0.5 1 2 3 4 5 6 7 8 9 10 12 17 18 20 24 25 30 50 52 60 75 90 100 365 1000 3600 1000000".split()
_TEXTS = ("yes", "no", "today", *(name.title() for name in WEEKDAYS))

END = Production("end", Role.CONTROL)
"""Of a pipeline, or of a list of fields."""
ABSENT = Production("absent", Role.CONTROL)
"""The data lacks what the question needs."""
TOTALS = Production("totals", Role.CONTROL)
NESTED = Production("nested", Role.CONTROL, (Slot.OPERAND,))
PHRASE = Production("phrase", Role.CONTROL, (Slot.FIRST_WORD, Slot.LAST_WORD))
RELATED = Production("related", Role.CONTROL, (Slot.RELATED_TABLE, Slot.FIELD))
"""An aggregate over the rows of another table that refer to this row."""
THROUGH = Production("through", Role.CONTROL, (Slot.KEY, Slot.COLUMN))
"""It names the key to follow, where a column's table alone does not determine the path."""


def get_subject_index(operator: Operator) -> int:
    return list(operator.parameters).index("rows") if "rows" in operator.parameters else 0


def _iter_productions() -> Iterator[Production]:
    yield from (END, ABSENT, TOTALS, NESTED, PHRASE, RELATED, THROUGH)
    for role, overloads_by_name in ((Role.OPERATOR, OPERATORS), (Role.FUNCTION, FUNCTIONS)):
        for operator in (operator for overloads in overloads_by_name.values() for operator in overloads):
            slots = [_SLOTS.get(slot, Slot.FIELD) for slot in operator.slots]
            if role is Role.OPERATOR:
                del slots[get_subject_index(operator)]
            yield Production(f"{role.name.lower()} {operator.usage}", role, tuple(slots), operator)
    for name in (*VIEWS, "fiscal_year", "fiscal_quarter"):
        yield Production(f"view {name}", Role.VIEW, (Slot.COLUMN,), form=Name(name))
    for name in ("count", "key", "header", "cell", "year"):
        yield Production(f"name {name}", Role.NAME, form=Name(name))
    constants: list[Form] = [*map(Number, _NUMBERS), *map(Text, _TEXTS)]
    for form in constants:
        yield Production(f"constant {form}", Role.CONSTANT, form=form)


PRODUCTIONS = tuple(_iter_productions())
PRODUCTION_INDICES = {production: index for index, production in enumerate(PRODUCTIONS)}
PRODUCTIONS_BY_NAME = {production.name: production for production in PRODUCTIONS}


def find_production(operator: Operator) -> Production:
    """Return the production of `operator`, or of the first operator that it is a synonym of."""
    kernel = operator.kernel
    return next(
        production
        for production in PRODUCTIONS
        if (other := production.operator)
        and (other.kernel.func, other.kernel.keywords, other.category)
        == (kernel.func, kernel.keywords, operator.category)
    )
