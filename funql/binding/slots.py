"""The arguments that each type in an operator's signature accepts."""

from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import cache
from typing import Any

from funql.binding.equality import resolve_equality
from funql.binding.field_binder import FieldBinder
from funql.binding.literals import bind_literal, build_text_constant, get_literal_text
from funql.binding.names import convert_flag, explain_text_kind, spell_flag
from funql.columns import Kind
from funql.columns.text import to_identifier
from funql.errors import BindingError
from funql.execution.fields import Field, Stored
from funql.execution.programs import Apply, Operator, Program, RowsType, Type, is_call
from funql.execution.relation_types import (
    ColumnGroup,
    GroupsType,
    SplitType,
    describe_type,
    find_column_groups,
    list_output_fields,
)
from funql.execution.relations import Rows, Values
from funql.operators.registry import (
    ColumnGroupList,
    FieldList,
    GroupedRows,
    ListColumn,
    Numbers,
    OrderedField,
    OrderedValues,
    StoredRows,
    Truth,
    TruthField,
    Value,
    Words,
)
from funql.syntax import Binary, Form, Name, Number, Text
from funql.table import Table

SLOT_KINDS: dict[Any, Kind] = {Numbers: Kind.NUMBER, Truth: Kind.TRUTH}
_SLOT_NAMES = {
    Rows: "rows",
    GroupedRows: "groups",
    StoredRows: "rows of the table",
    Values: "values",
    Numbers: "numbers",
    OrderedValues: "numbers or dates",
    Truth: "yes or no",
}
OPERAND_SLOTS = frozenset(_SLOT_NAMES)
_FIELD_SLOTS = (Field, OrderedField, TruthField)
_LIST_SLOTS = (FieldList, ColumnGroupList)


@cache
def match_arity(operator: Operator, argument_count: int) -> tuple[Any, ...] | None:
    """Return the slot of each of `argument_count` arguments, or None if `operator` does not take that many."""
    first, *others = operator.slots
    if first in _LIST_SLOTS and argument_count >= len(others) + (operator.name in ("select", "unpivot")):
        return (*[first] * (argument_count - len(others)), *others)
    return operator.slots if len(operator.slots) == argument_count else None


def fits_slot(slot: Any, type_: Type) -> bool:
    if isinstance(type_, RowsType):
        if type_.is_breakdown:
            return False
        return slot is Rows or (
            isinstance(type_.relation, GroupsType) if slot is GroupedRows else slot is StoredRows and type_.is_table
        )
    if slot is OrderedValues:
        return type_ is not Kind.TEXT
    return slot is Values or SLOT_KINDS.get(slot) is type_ or (slot is Numbers and type_ is Kind.TRUTH)


def convert_flags(slot: Any, program: Program) -> Program:
    """Return the values of a column of yes and no as truths if `slot` takes numbers, and otherwise `program`."""
    if slot is Numbers and is_call(program, "proj") and program.type is Kind.TEXT:
        field, *others = program.arguments
        if (flag := convert_flag(field)) is not field:
            return Apply(program.operator, (flag, *others), Kind.TRUTH)
    return program


def build_mismatch_error(head: Name, slot: Any, program: Program, form: Form, usage: str) -> BindingError:
    is_text_column = (
        program.type is Kind.TEXT and isinstance(program, Apply) and isinstance(program.arguments[0], Field)
    )
    hint = explain_text_kind(program.arguments[0]) if is_text_column and slot in (Numbers, OrderedValues) else usage  # type: ignore[union-attr]
    return BindingError(
        f"{head} takes {_SLOT_NAMES[slot]}, but got {describe_type(program.type)}", hint=hint, span=form.span
    )


def _bind_field(binder: FieldBinder, form: Form) -> Field:
    if isinstance(form, Number | Text) and isinstance(table := binder.rows.relation, Table):
        header = form.digits if isinstance(form, Number) else form.text
        names = ", ".join(str(Name(column.name)) for column in table.columns[:30])
        hint = (
            f"A header goes in backticks: {Name(header, quoted=True)}"
            if table.find_column(header)
            else f"The columns are: {names}"
        )
        raise BindingError("a column belongs here", hint=hint, span=form.span)
    return binder.bind(form)


def _check_field(field: Field, form: Form, slot: Any) -> None:
    if slot is OrderedField and field.kind is Kind.TEXT:
        if isinstance(field, Stored) and not field.column.filled_row_count:
            raise BindingError(f"{form} has no values to compare: no row fills it", span=form.span)
        raise BindingError(f"{form} holds text, which has no order", hint=explain_text_kind(field), span=form.span)
    if slot is TruthField and field.kind is not Kind.TRUTH:
        hint = f"Write a comparison, such as {form} = yes."
        raise BindingError(f"{form} holds {describe_type(field.kind)}, not yes or no", hint=hint, span=form.span)


def _as_text(field: Field) -> Field:
    return (
        Stored(field.table, field.column, "text")
        if isinstance(field, Stored) and not field.view_name and field.kind is not Kind.TEXT
        else field
    )


def _bind_value(
    binder: FieldBinder,
    bind_program: Callable[[Form], Program],
    field: Field,
    forms: Sequence[Form],
    *,
    is_ordered: bool,
) -> tuple[Field, Program]:
    """Return the field that a filter compares, and its value. A cell's own text always finds it."""
    column, form = forms[:2]
    if not is_ordered:
        field, form = resolve_equality(field, form, binder.scope)
    text = get_literal_text(form)
    pair_hint = f"To compare two columns, write where({column} > {form}, all)."
    if text is None:
        if isinstance(form, Name):
            raise BindingError("a value belongs here, not a column", hint=pair_hint, span=form.span)
        value = bind_program(form)
        field = _as_text(field) if value.type is Kind.TEXT and not is_ordered else field
        if value.type is not field.kind:
            is_date_typo = isinstance(form, Binary) and field.kind is Kind.DATE
            message = f"{column} holds {describe_type(field.kind)}, but this gives {describe_type(value.type)}"
            raise BindingError(
                message, hint="Arithmetic is not a date: quote it, as in '2023-04-03'." * is_date_typo, span=form.span
            )
        return field, value
    text = spell_flag(field, text)
    constant = (
        build_text_constant(text, text)
        if field.kind is Kind.TEXT
        else bind_literal(field.kind, form, binder.scope, field.columns)
    )
    if not is_ordered and (constant is None or field.kind is Kind.TEXT):
        texts = _as_text(field) if isinstance(field, Stored) else field.labels
        if isinstance(texts, Stored) and texts.kind is Kind.TEXT and (cell := texts.find_spelling(text)):
            return texts, build_text_constant(text, " ".join(cell.split()))
        if constant is None and texts.kind is Kind.TEXT and not isinstance(texts, Stored):
            return texts, build_text_constant(text, text)
    if constant is None:
        is_date = field.kind is Kind.DATE and not binder.names_field(form)
        hint = "Write a date as '2023-04-03', '2023-04', '2023-Q2', 2023 or 'last month'." if is_date else pair_hint
        raise BindingError(
            f"{column} holds {describe_type(field.kind)}, but {text!r} is text", hint=hint, span=form.span
        )
    return field, constant


def _bind_column_groups(table: Table, forms: Sequence[Form]) -> tuple[ColumnGroup, ...]:
    """`forms` name groups of columns, or else the columns of one group."""
    known = find_column_groups(table)
    for form in forms:
        if (
            not isinstance(form, Name)
            or form.view
            or not (to_identifier(form.name) in known or table.find_column(form.name))
        ):
            close = get_close_matches(str(form), [*known, *table.columns_by_name], n=1)
            hint = f"did you mean {close[0]!r}? " if close else ""
            hint += (
                f"The groups of columns are: {', '.join(known)}"
                if known
                else "List the columns, as in unpivot(q1, q2, all)."
            )
            raise BindingError(f"{form} is neither a column nor a group of columns", hint=hint, span=form.span)
    names = [form.name for form in forms if isinstance(form, Name)]
    if all(to_identifier(name) in known for name in names):
        return tuple(known[to_identifier(name)] for name in dict.fromkeys(names))
    found = [table.find_column(name) for name in names]
    lists = (
        [column] if column else known[to_identifier(name)].columns for name, column in zip(names, found, strict=True)
    )
    columns = tuple(dict.fromkeys(column for listed in lists for column in listed))
    titles = [column.title for column in columns]
    labels = tuple(
        title if titles.count(title) == 1 else column.name for title, column in zip(titles, columns, strict=True)
    )
    return (ColumnGroup("cell", labels, columns),)


def _check_comparable(operator: Operator, field: Field, other: Field | Program, form: Form) -> None:
    other_kind = other.kind if isinstance(other, Field) else other.type
    if other_kind is not field.kind:
        message = f"{operator.name} cannot compare {describe_type(field.kind)} with {describe_type(other_kind)}"
        raise BindingError(message, hint="The view .text reads any column as text.", span=form.span)


def bind_field_arguments(
    binder: FieldBinder,
    bind_program: Callable[[Form], Program],
    operator: Operator,
    slots: tuple[Any, ...],
    forms: Sequence[Form],
    bound: dict[int, Any],
) -> tuple[Any, ...]:
    """Return all the arguments of an operator on rows, given those that are already `bound`, by index."""
    first_slot, rows = operator.slots[0], bound[len(slots) - 1]
    if first_slot is ColumnGroupList:
        return _bind_column_groups(rows.type.relation, forms[:-1]), rows
    if first_slot is FieldList:
        if operator.name == "group" and len(forms) == 1 and binder.names_field(Name("group")):
            raise BindingError(
                "group takes a column to group by", hint="The column of this name is `group`.", span=forms[0].span
            )
        fields = tuple(_bind_field(binder, form) for form in forms[:-1])
        return (fields or list_output_fields(rows.type)) if operator.name == "distinct" else fields, rows
    if first_slot is ListColumn:
        if not isinstance(field := _bind_field(binder, forms[0]), Stored) or field.view_name:
            raise BindingError("split takes a column of the table", span=forms[0].span)
        return SplitType(field.table, field.column), rows
    arguments = dict(bound)
    if first_slot in _FIELD_SLOTS:
        field = _bind_field(binder, forms[0])
        field = convert_flag(field) if first_slot is TruthField else field
        if slots[1] is Value:
            field, arguments[1] = _bind_value(binder, bind_program, field, forms, is_ordered=first_slot is OrderedField)
        elif slots[1] is Field:
            arguments[1] = _bind_field(binder, forms[1])
            _check_comparable(operator, field, arguments[1], forms[1])
        elif slots[1] is Values:
            field = _as_text(field) if arguments[1].type is Kind.TEXT else field
            _check_comparable(operator, field, arguments[1], forms[1])
        elif slots[1] is Words and (field := _as_text(field)).kind is not Kind.TEXT:
            raise BindingError(
                f"{forms[0]} holds {describe_type(field.kind)}, not words", hint="Use eq.", span=forms[0].span
            )
        _check_field(field, forms[0], first_slot)
        arguments[0] = field
    return tuple(arguments[index] for index in range(len(slots)))
