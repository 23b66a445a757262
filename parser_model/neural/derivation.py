"""An immutable partial form. It offers its legal steps, and runs each operator as soon as its arguments are complete.

A step is the index of a production, or `len(PRODUCTIONS)` plus the index of a choice.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from funql import BindingError
from funql.binding import bind
from funql.binding.literals import get_literal_text
from funql.binding.names import AGGREGATES
from funql.binding.scope import build_column_name
from funql.binding.slots import fits_slot
from funql.columns import Column, Kind, Mask
from funql.execution.fields import Projection
from funql.execution.outputs import count_items
from funql.execution.programs import Category as OperatorCategory
from funql.execution.programs import RowsType, Type
from funql.execution.relation_types import GroupsType
from funql.execution.relations import Denotation, Rows
from funql.operators import OPERATORS
from funql.syntax import Binary, Call, Form, Hole, Name, Number, Text, build_call
from funql.table import Key, Table
from parser_model.neural.choices import Choice, Choices
from parser_model.neural.productions import (
    ABSENT,
    END,
    NESTED,
    PHRASE,
    PRODUCTION_INDICES,
    PRODUCTIONS,
    RELATED,
    THROUGH,
    TOTALS,
    Production,
    Role,
    Slot,
    get_subject_index,
)
from parser_model.neural.symbols import GroupName, find_base_table, find_default_path
from parser_model.neural.tensors import Category

_FIELD_SLOTS = (Slot.FIELD, Slot.ORDERED_FIELD, Slot.FIELD_LIST)
_LIST_SLOTS = (Slot.FIELD_LIST, Slot.GROUP_LIST)
_MAX_FLAG_SPELLINGS, _MAX_PHRASE_WORDS, _MAX_COMPARED_VALUES = 4, 8, 1000
_SIZE_BOUNDS = (0, 1, 2, 5)
MANY_ITEMS_CLASS = len(_SIZE_BOUNDS) + 1


class EvaluatedForm(NamedTuple):
    """A program that has run."""

    form: Form
    type: Type
    denotation: Denotation


@dataclass(frozen=True, slots=True)
class _Frame:
    """A production whose arguments are incomplete, or with no production a pipeline."""

    parent: _Frame | None
    production: Production | None = None
    slots: tuple[Slot, ...] = ()
    """Those that are still empty."""
    arguments: tuple[Any, ...] = ()
    table: Table | None = None
    """The table whose fields it takes."""
    subject: EvaluatedForm | None = None


def _is_repeated(frame: _Frame, argument: Any) -> bool:
    """Return whether the operator already has `argument`, as in `x - x` or `select(x, x, all)`. A square may."""
    operator = frame.production and frame.production.operator
    if not operator or operator.name in ("*", "if") or isinstance(argument, Number | Text):
        return False
    subject = frame.parent and frame.parent.subject
    is_operand = frame.slots[0] in (Slot.OPERAND, Slot.VALUE)
    return argument in frame.arguments or bool(is_operand and subject and subject.form == argument)


def _classify_type(type_: Type) -> int:
    if isinstance(type_, Kind):
        return 1 + [Kind.TEXT, Kind.NUMBER, Kind.DATE, Kind.TRUTH].index(type_)
    return 5 + isinstance(type_.relation, GroupsType) + 2 * bool(type_.outputs)


def _classify_size(denotation: Denotation, subject: EvaluatedForm | None) -> int:
    """Return 1 to 5 for 0, 1, 2, up to 5 or more items; 6 for rows that an operator all kept; 7 for repeated values."""
    size = count_items(denotation)
    if isinstance(denotation, Rows):
        is_unchanged = (
            subject
            and isinstance(subject.denotation, Rows)
            and subject.denotation.relation is denotation.relation
            and len(subject.denotation) == size
        )
        if size > 1 and is_unchanged:
            return 6
    elif size <= _MAX_COMPARED_VALUES:
        texts = denotation.format_present()
        if (size := len(texts)) > len(set(texts)):
            return 7
    elif (
        isinstance(denotation, Projection)
        and len(denotation.field.columns) == 1
        and denotation.field.columns[0].distinct_count < size
    ):
        return 7
    return 1 + sum(size > bound for bound in _SIZE_BOUNDS)


def _select_productions(is_selected: Callable[[Production], object]) -> Mask:
    return np.array([bool(is_selected(production)) for production in PRODUCTIONS])


@cache
def _find_slot_productions(slot: Slot, has_keys: bool) -> Mask:
    roles, controls = {
        Slot.START: ({Role.CONSTANT}, {PHRASE}),
        Slot.COLUMN: ({Role.NAME}, {THROUGH, RELATED}),
        Slot.VALUE: ({Role.CONSTANT}, {PHRASE, NESTED}),
        Slot.NUMBER: ({Role.CONSTANT}, set()),
        Slot.WORDS: (set(), {PHRASE}),
    }.get(slot, (set[Role](), set[Production]()))
    if slot in _FIELD_SLOTS:
        roles, controls = {Role.FUNCTION, Role.VIEW, Role.NAME, Role.CONSTANT}, {PHRASE, NESTED, THROUGH, RELATED}
    controls = (controls if has_keys else controls - {THROUGH, RELATED}) | ({END} if slot in _LIST_SLOTS else set())
    return _select_productions(lambda production: production.role in roles or production in controls)


def _find_next_productions(type_: Type) -> Mask:
    def is_applicable(production: Production) -> bool:
        operator = production.operator
        if operator is None or production.role is Role.OPERATOR:
            return production is END or bool(operator and fits_slot(operator.slots[get_subject_index(operator)], type_))
        # A function also applies to single values, unless an operator has its name.
        return (
            isinstance(type_, Kind) and operator.category is OperatorCategory.SCALAR and operator.name not in OPERATORS
        )

    return _select_productions(is_applicable)


def _prefix_name(segments: tuple[str, ...], field: Form) -> Form:
    """Return `field` of another table as it is written after the keys or the table in `segments`."""
    if isinstance(field, Call):
        return replace(field, head=_prefix_name(segments, field.head))  # type: ignore[arg-type]
    if not isinstance(field, Name):
        raise BindingError(f"a column or an aggregate must follow {segments[-1]}, got {field}")
    return Name(segments[0], ".".join((*segments[1:], *field.segments))) if segments else field


def _build_application(name: str, arguments: list[Form]) -> Form:
    """Use the shortest spelling."""
    if not name.isidentifier():
        return Binary(name, *arguments)
    if name in ("eq", "proj") and isinstance(head := arguments[0], Name) and head != Name("count"):
        return Call(head, tuple(arguments[1:]))
    return build_call(name, *arguments)


def _append_segment(name: Name, segment: str) -> Name:
    return Name(name.name, ".".join((*name.segments[1:], segment)))


class Grammar:
    """The legal steps for one question."""

    def __init__(self, choices: Choices) -> None:
        self.choices, self.scope, self.items = choices, choices.scope, choices.items
        categories = np.array([item.category for item in self.items])
        self._masks = {category: categories == category for category in Category}
        self._is_number = np.array([isinstance(item.value, Number) for item in self.items])
        self._is_unordered = np.array(
            [
                isinstance(item.value, Column)
                and item.value.kind is Kind.TEXT
                and (item.value.is_deferred or len(item.value.texts) > _MAX_FLAG_SPELLINGS)
                for item in self.items
            ]
        )
        self._parent_values = [item.parent and item.parent.value for item in self.items]
        self._child_masks: dict[Any, Mask] = {}
        self._next_masks: dict[Any, Mask] = {}
        self._list_unconverted_literals = cache(choices.list_unconverted_literals)
        self.is_sampled = any(getattr(table, "is_partial", False) for table in self.scope.tables)
        """Whether rows are missing, so that an empty result proves nothing."""
        self.keys = self.scope.schema.keys if self.scope.schema else []

    def _find_children(self, parent: Table | Column | None) -> Mask:
        """Return the cells of a column, or the columns of a table and of those that its keys lead to."""
        if parent not in self._child_masks:
            tables = [
                table
                for table in self.scope.tables
                if isinstance(parent, Table) and find_default_path(self.scope, parent, table) is not None
            ]
            self._child_masks[parent] = np.array(
                [value is not None and (value is parent or value in tables) for value in self._parent_values]
            )
        return self._child_masks[parent]

    def _find_choices(self, slot: Slot, frame: _Frame, focus: Column | None) -> Mask:
        masks, table = self._masks, frame.table
        cells = self._find_children(focus) if focus else masks[Category.CELL]
        literals = masks[Category.LITERAL] | cells
        match slot:
            case Slot.START:
                return masks[Category.TABLE] | masks[Category.LITERAL] | masks[Category.CELL]
            case Slot.VALUE if focus and (unconverted := self._list_unconverted_literals(focus)):
                return literals & np.array([item not in unconverted for item in self.items])
            case Slot.VALUE | Slot.WORDS:
                return literals if focus else literals | masks[Category.COLUMN]  # a header is a value after `flip`
            case Slot.NUMBER:
                return self._is_number
            case Slot.FIRST_WORD:
                return masks[Category.WORD]
            case Slot.LAST_WORD:
                offsets = np.arange(len(self.items)) - frame.arguments[0]
                return masks[Category.WORD] & (offsets >= 0) & (offsets < _MAX_PHRASE_WORDS)
            case Slot.RELATED_TABLE:
                return np.array(
                    [
                        isinstance(item.value, Table)
                        and bool(
                            table is not None and self.scope.schema and self.scope.schema.find_paths(item.value, table)
                        )
                        for item in self.items
                    ]
                )
            case Slot.KEY:
                return np.array(
                    [any(key.table is table and key.column is item.value for key in self.keys) for item in self.items]
                )
            case Slot.COLUMN | Slot.GROUP_LIST:
                return self._find_children(table)
            case Slot.NEXT:
                return np.zeros(len(self.items), np.bool_)
        return literals | self._find_children(table) & ~(self._is_unordered & (slot is Slot.ORDERED_FIELD))

    def find_legal_steps(self, state: Derivation) -> Mask:
        frame, slot = state.frame, state.slot
        assert frame
        if frame.production is None and frame.subject:
            type_ = frame.subject.type
            key = type_ if isinstance(type_, Kind) else (type(type_.relation), type_.is_table, type_.is_breakdown)
            if key not in self._next_masks:
                self._next_masks[key] = _find_next_productions(type_)
            productions = self._next_masks[key]
        else:
            productions = _find_slot_productions(slot, bool(self.keys))
        legal = np.concatenate([productions, self._find_choices(slot, frame, state.focus)])
        if slot is Slot.START:
            legal[PRODUCTION_INDICES[ABSENT]] = not state.steps
            legal[PRODUCTION_INDICES[TOTALS]] = len(self.scope.tables) == 1 and self.scope.tables[0].totals.any()
        return legal

    def spell_key(self, key: Key) -> str:
        assert self.scope.schema
        return self.scope.schema.spell_key(key)

    def build_field(self, choice: Choice, table: Table) -> Form:
        assert choice.parent
        name = Name(choice.value.name) if isinstance(choice.value, GroupName) else build_column_name(choice.value)
        path = find_default_path(self.scope, table, choice.parent.value) or ()
        return _prefix_name(tuple(map(self.spell_key, path)), name)

    def run_form(self, form: Form) -> EvaluatedForm:
        program = bind(form, self.scope)
        return EvaluatedForm(form, program.type, program.evaluate())

    def apply_operator(
        self, production: Production, subject: EvaluatedForm, arguments: tuple[Form, ...]
    ) -> EvaluatedForm:
        """The subject is not run again, unless it is a literal or becomes part of a field."""
        operator = production.operator
        assert operator
        index = (
            len(arguments) if production.slots[:1] in [(slot,) for slot in _LIST_SLOTS] else get_subject_index(operator)
        )

        def build_form(operand: Form) -> Form:
            return _build_application(operator.name, [*arguments[:index], operand, *arguments[index:]])

        if production.role is Role.FUNCTION or isinstance(subject.form, Number | Text):
            return self.run_form(build_form(subject.form))
        program = bind(build_form(Hole(0)), self.scope, [subject.type])
        return EvaluatedForm(build_form(subject.form), program.type, program.evaluate([subject.denotation]))


@dataclass(frozen=True, slots=True)
class Derivation:
    grammar: Grammar
    frame: _Frame | None = _Frame(None)
    """None once it is finished."""
    steps: tuple[int, ...] = ()
    focus: Column | None = None
    """The last column that was chosen, whose cells may follow."""
    size_class: int = 0
    """Of the result of the operator that the last step completed, or 0."""
    result: EvaluatedForm | None = None
    """Of a finished derivation, unless it is `ABSENT`."""
    has_repeated_argument: bool = False

    @property
    def slot(self) -> Slot:
        assert self.frame
        return self.frame.slots[0] if self.frame.production else Slot.NEXT if self.frame.subject else Slot.START

    @property
    def has_answer(self) -> bool:
        return self.result is not None and (self.grammar.is_sampled or _classify_size(self.result.denotation, None) > 1)

    @property
    def features(self) -> tuple[int, int, int, int]:
        """The slot, the production that owns it, the subject's type and `size_class`."""
        frame = owner = self.frame
        while frame and frame.subject is None:
            frame = frame.parent
        while owner and owner.production is None:
            owner = owner.parent
        type_class = _classify_type(frame.subject.type) if frame and frame.subject else 0
        return (
            self.slot,
            PRODUCTION_INDICES[owner.production if owner and owner.production else END],
            type_class,
            self.size_class,
        )

    def advance(self, step: int) -> Derivation:
        """`step` must be legal. Raise a `FormError` if it completes an operator that does not bind or run."""
        state, frame, slot = replace(self, steps=(*self.steps, step), size_class=0), self.frame, self.slot
        assert frame
        if step >= len(PRODUCTIONS):
            return state._choose(self.grammar.items[step - len(PRODUCTIONS)], frame, slot)
        production = PRODUCTIONS[step]
        if production is ABSENT or (production is END and frame.parent is None):
            return replace(state, frame=None, result=frame.subject)
        if production is END and frame.subject and frame.parent:
            return state._push_argument(frame.parent, frame.subject.form)
        if production is END:
            return state._reduce_frame(replace(frame, slots=()))
        if production is TOTALS or (not production.slots and production.form):
            state = replace(state, focus=None) if production.role is Role.NAME else state
            return state._push_argument(frame, production.form or Name("totals"))
        if frame.subject is None:
            return state._reduce_frame(_Frame(frame, production, production.slots, table=frame.table))
        table = find_base_table(frame.subject.type) if isinstance(frame.subject.type, RowsType) else None
        slots = production.slots if production.role is Role.OPERATOR else (Slot.VALUE,) * (len(production.slots) - 1)
        return state._reduce_frame(_Frame(frame, production, slots, table=table))

    def _choose(self, choice: Choice, frame: _Frame, slot: Slot) -> Derivation:
        grammar, value = self.grammar, choice.value
        if slot is Slot.KEY:
            key = next(key for key in grammar.keys if key.column is value)
            return self._push_argument(replace(frame, table=key.target_table), grammar.spell_key(key))
        if choice.category is Category.TABLE:
            schema = grammar.scope.schema
            name = schema.get_name(value) if schema and (len(schema.tables) > 1 or slot is not Slot.START) else "all"
            return (
                self._push_argument(frame, Name(name))
                if slot is Slot.START
                else self._push_argument(replace(frame, table=value), name)
            )
        if choice.category not in (Category.COLUMN, Category.GROUP):
            return self._push_argument(frame, value)
        if slot in (Slot.VALUE, Slot.WORDS):
            return self._push_argument(frame, Text(value.title))
        assert frame.table is not None
        state = replace(self, focus=value if choice.category is Category.COLUMN else None)
        return state._push_argument(frame, grammar.build_field(choice, frame.table))

    def _push_argument(self, frame: _Frame, argument: Any) -> Derivation:
        if frame.production is None:
            return replace(self, frame=replace(frame, subject=self.grammar.run_form(argument)))
        state = replace(self, has_repeated_argument=True) if _is_repeated(frame, argument) else self
        slots = frame.slots if frame.slots[0] in _LIST_SLOTS else frame.slots[1:]
        return state._reduce_frame(replace(frame, slots=slots, arguments=(*frame.arguments, argument)))

    def _reduce_frame(self, frame: _Frame) -> Derivation:
        if frame.slots:
            return replace(self, frame=_Frame(frame) if frame.slots[0] is Slot.OPERAND else frame)
        parent = frame.parent
        assert parent and frame.production
        if parent.subject is None:
            return self._push_argument(parent, self._build_argument(frame.production, frame.arguments))
        evaluated = self.grammar.apply_operator(frame.production, parent.subject, frame.arguments)
        size_class = max(_classify_size(evaluated.denotation, parent.subject), 2 * self.grammar.is_sampled)
        return replace(self, frame=replace(parent, subject=evaluated), size_class=size_class)

    def _build_argument(self, production: Production, arguments: tuple[Any, ...]) -> Form:
        first = arguments[0]
        if production is PHRASE:
            question = self.grammar.choices.question
            return Text(question.text[question.offsets[first][0] : question.offsets[arguments[1]][1]])
        if production in (RELATED, THROUGH):
            return _prefix_name((first,), arguments[1])
        if production.role is Role.VIEW and isinstance(first, Name):
            return _append_segment(first, get_literal_text(production.form or first) or "")
        if production.operator is None:
            return first
        name = production.operator.name
        is_dotted = (
            AGGREGATES.get(name) is production.operator
            and isinstance(first, Name)
            and first.segments[-1] not in AGGREGATES
        )
        return _append_segment(first, name) if is_dotted else _build_application(name, list(arguments))
