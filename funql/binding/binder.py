"""The type checker: it turns a form into a program, or says why it cannot."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from funql.binding.field_binder import (
    ARITHMETIC_SYMBOLS,
    LITERAL_BINDERS,
    FieldBinder,
    check_operand_kinds,
    check_time_units,
    has_aggregate,
)
from funql.binding.literals import bind_literal, bind_number, build_text_constant, get_literal_text
from funql.binding.scope import RESERVED_NAMES, Scope, build_column_name, relocate_form
from funql.binding.slots import (
    OPERAND_SLOTS,
    SLOT_KINDS,
    bind_field_arguments,
    build_mismatch_error,
    convert_flags,
    fits_slot,
    match_arity,
)
from funql.columns import Kind
from funql.errors import BindingError
from funql.execution.fields import Field, Scalar
from funql.execution.programs import Apply, Operand, Operator, Program, RowsType, Scan, Type
from funql.execution.relation_types import describe_type
from funql.execution.relations import Rows
from funql.operators import FUNCTIONS, OPERATORS
from funql.syntax import Binary, Call, Form, Hole, Name, Number, Text, build_call
from funql.table import Schema, Table

_SHORTHANDS = {1: "proj", 2: "eq"}


def bind(form: Form, scope: Scope | Table | Schema, hole_types: Sequence[Type] = ()) -> Program:
    """`hole_types` are the types of a template's operands."""
    return _Binder(scope if isinstance(scope, Scope) else Scope(scope), hole_types).bind(form)


@dataclass(frozen=True)
class _Binder:
    scope: Scope
    hole_types: Sequence[Type]

    def bind(self, form: Form) -> Program:
        if isinstance(form, Call):
            return self._bind_call(form)
        if isinstance(form, Hole):
            return Operand(form.index, self.hole_types[form.index])
        if isinstance(form, Binary):
            return self._bind_binary(form)
        if isinstance(form, Number):
            return bind_number(form)
        if isinstance(form, Text):
            return build_text_constant(form.text, repr(form.text))
        return self._bind_name(form)

    def _bind_scalar(self, form: Form, scope: Scope) -> Field:
        program = _Binder(scope, self.hole_types).bind(form)
        if isinstance(program.type, RowsType):
            raise BindingError(
                "a column belongs here, but this gives rows",
                hint="Rows are an operator's last argument.",
                span=form.span,
            )
        return Scalar(program)

    def _get_field_binder(self, rows: RowsType) -> FieldBinder:
        return FieldBinder(self.scope, rows, self._bind_scalar)

    def _bind_name(self, name: Name) -> Program:
        word, tables = get_literal_text(name), self.scope.tables
        if word in ("all", "totals") and len(tables) == 1:
            return Scan(RowsType(tables[0]), "all rows" if word == "all" else "the total rows", totals=word == "totals")
        if (table := self.scope.find_table(name)) is not None and self.scope.schema:
            return Scan(RowsType(table), self.scope.schema.get_name(table).replace("_", " "))
        if word and self.scope.glossary.find_condition(word):
            return self._bind_condition(name, Name("all", span=name.span), is_implicit=True)
        if schema := self.scope.schema:
            close = get_close_matches(name.name.lower(), schema.tables, n=1)
            hint = f"did you mean {close[0]!r}? " if close else ""
            message = (
                f"'{name}' names no table"
                if word != "all"
                else "the database has several tables, so `all` is ambiguous"
            )
            raise BindingError(
                message, hint=f"{hint}A table's name is its rows: {', '.join(schema.tables)}", span=name.span
            )
        is_column = tables[0].find_column(name.name)
        hint = f"{name}(all) is the column's values." if is_column else "`all` is every row. Text goes in 'quotes'."
        raise BindingError(f"'{name}' is neither rows nor a value", hint=hint, span=name.span)

    def _bind_condition(self, name: Name, rows: Form, *, is_implicit: bool = False) -> Program:
        """Bind the glossary's condition `name` on `rows`. It is defined as rows, or as a field of yes and no."""
        definition = self.scope.glossary.find_condition(name.name)
        assert definition
        definition, binder = relocate_form(definition, name.span), replace(self, scope=self.scope.enter_term(name))
        try:
            if not self._get_field_binder(RowsType(self.scope.tables[0])).is_program(definition):
                condition = replace(build_call("where", definition, rows), span=name.span)
                return binder._apply(condition, OPERATORS["where"], condition.arguments, {1: self.bind(rows)})
            if is_implicit:
                return binder.bind(definition)
            condition = replace(build_call("intersect", rows, definition), span=name.span)
            return binder._apply(condition, OPERATORS["intersect"], condition.arguments, {0: self.bind(rows)})
        except BindingError as error:
            error.hint = (
                f"The glossary defines {name} as {definition}. {error.hint}" if error.span == name.span else error.hint
            )
            raise

    def _bind_binary(self, form: Binary) -> Program:
        if form.symbol in ARITHMETIC_SYMBOLS and not any(isinstance(side, Text) for side in (form.left, form.right)):
            left, right = self.bind(form.left), self.bind(form.right)
        elif get_literal_text(form.left) is None or (
            get_literal_text(form.right) is not None and not isinstance(form.right, Number)
        ):
            left = self.bind(form.left)
            right = self._bind_like(left, form.right)
        else:
            right = self.bind(form.right)
            left = self._bind_like(right, form.left)
        for side in (left.type, right.type):
            if isinstance(side, RowsType):
                hint = (
                    "Use proj, not by."
                    if side.is_breakdown
                    else "Read a column of the rows first, or count them with card."
                )
                raise BindingError(
                    f"{form.symbol} takes values, but got {describe_type(side)}", hint=hint, span=form.span
                )
        assert isinstance(left.type, Kind) and isinstance(right.type, Kind)
        check_operand_kinds(form, left.type, right.type)
        check_time_units(form, left, right)
        (operator,) = OPERATORS[form.symbol]
        return Apply(operator, (left, right), SLOT_KINDS[operator.returns], form.span)

    def _bind_like(self, other: Program, form: Form) -> Program:
        constant = bind_literal(other.type, form, self.scope) if isinstance(other.type, Kind) else None
        return constant or self.bind(form)

    def _is_shorthand(self, form: Call, rows: Program) -> bool:
        """Return whether the head names a column, although an operator that is not reserved has its name."""
        if not isinstance(rows.type, RowsType) or len(form.arguments) not in _SHORTHANDS:
            return False
        fields, first = self._get_field_binder(rows.type), form.arguments[0]
        if not fields.names_field(form.head):
            return False
        is_value = (get_literal_text(first) is not None and not fields.names_field(first)) or fields.is_program(first)
        return len(form.arguments) == 1 or (
            is_value and (form.head.name != "intersect" or get_literal_text(first) != "all")
        )

    def _bind_call(self, form: Call) -> Program:
        head, arguments = form.head, form.arguments
        is_plain = not (head.quoted or head.view)
        if is_plain and head.name in RESERVED_NAMES:
            return self._apply(form, OPERATORS[head.name], arguments, {})
        try:
            last = self.bind(arguments[-1])
        except BindingError as error:
            if isinstance(arguments[-1], Name) and is_plain and head.name in FUNCTIONS and head.name not in OPERATORS:
                error.hint = f"{head} makes a field, so it goes where a column does: select({form}, all)"
            raise
        is_operator = is_plain and (head.name in OPERATORS or head.name in FUNCTIONS)
        if is_operator and not self._is_shorthand(form, last):
            if head.name in OPERATORS:
                return self._apply(form, OPERATORS[head.name], arguments, {len(arguments) - 1: last})
            if isinstance(last.type, Kind):  # a function of single values, such as round(avg(...), 2)
                return self._apply_to_one_row(form)
        is_condition = is_plain and len(arguments) == 1 and self.scope.glossary.find_condition(head.name)
        if is_condition and not any(table.find_column(head.name) for table in self.scope.tables):
            return self._bind_condition(head, arguments[0])
        if not isinstance(last.type, RowsType) or len(arguments) not in _SHORTHANDS:  # the head may be the fault
            rows_type = last.type if isinstance(last.type, RowsType) else RowsType(self.scope.tables[0])
            self._get_field_binder(rows_type).bind(head)
        if len(arguments) not in _SHORTHANDS:
            hint = f"{head}(rows) reads the column, and {head}(value, rows) filters on it."
            raise BindingError(f"a column takes 1 or 2 arguments, not {len(arguments)}", hint=hint, span=form.span)
        return self._apply(form, OPERATORS[_SHORTHANDS[len(arguments)]], (head, *arguments), {len(arguments): last})

    def _apply_to_one_row(self, form: Call) -> Program:
        groups = self._group_all(Scan(RowsType(self.scope.tables[0]), "all rows"))
        assert isinstance(groups.type, RowsType)
        field = self._get_field_binder(groups.type).bind_function(form)
        return Apply(OPERATORS["proj"][0], (field, groups), field.kind, form.span)

    def _group_all(self, rows: Program) -> Program:
        (operator,) = OPERATORS["group"]
        assert operator.type_rule
        return Apply(operator, ((), rows), operator.type_rule((), rows))

    def _format_usage(self, head: Name) -> str:
        if head.quoted or head.name not in OPERATORS:
            return f"Write {head}(rows) or {head}(value, rows)."
        usage = f"Write {' or '.join(overload.usage for overload in OPERATORS[head.name])}."
        column = self.scope.tables[0].find_column(head.name)
        return usage + (f" The column of this name is {build_column_name(column)}." if column else "")

    def _choose_overload(
        self, form: Call, overloads: Sequence[Operator], forms: Sequence[Form], programs: dict[int, Program]
    ) -> tuple[Operator, tuple[Any, ...]]:
        """Overloads of one arity differ only in their operands' types, so those are bound into `programs` first."""
        mismatch = None
        for overload in overloads:
            if (slots := match_arity(overload, len(forms))) is None:
                continue
            for index, slot in enumerate(slots):
                if slot in OPERAND_SLOTS:
                    program = programs.get(index) or programs.setdefault(index, self.bind(forms[index]))
                    program = programs[index] = convert_flags(slot, program)
                    if not fits_slot(slot, program.type):
                        mismatch = mismatch or (slot, program, forms[index])
                        break
            else:
                return overload, slots
        if mismatch:
            raise build_mismatch_error(form.head, *mismatch, self._format_usage(form.head))
        message = f"{form.head} does not take {len(forms)} argument{'s' * (len(forms) > 1)}"
        raise BindingError(message, hint=self._format_usage(form.head), span=form.span)

    def _apply(
        self, form: Call, overloads: Sequence[Operator], forms: Sequence[Form], programs: dict[int, Program]
    ) -> Program:
        operator, slots = self._choose_overload(form, overloads, forms, programs)
        operands = [programs[index] for index, slot in enumerate(slots) if slot in OPERAND_SLOTS]
        first, last = (operand.type for operand in (operands[operator.name == "if"], operands[-1]))
        is_mixable = operator.name == "is_in" or getattr(first, "relation", first) == getattr(last, "relation", last)
        if not is_mixable:
            message = f"{form.head} cannot mix {describe_type(first)} with {describe_type(last)}"
            raise BindingError(
                message, hint="Give both the same type. is_in compares values across tables.", span=form.span
            )
        arguments: dict[int, Any] = dict(programs)
        for index, (slot, parameter) in enumerate(zip(slots, operator.parameters, strict=False)):
            if slot in LITERAL_BINDERS:
                arguments[index] = LITERAL_BINDERS[slot](forms[index], parameter)
        if isinstance(last, RowsType):
            ordered = self._bind_fields(operator, slots, forms, arguments)
        else:
            ordered = tuple(arguments[index] for index in range(len(slots)))
        if operator.type_rule:
            result = operator.type_rule(*ordered)
        elif operator.returns is Rows:
            result = last if operator.name == "is_in" else first
        else:
            result = SLOT_KINDS.get(operator.returns) or (ordered[0].kind if isinstance(ordered[0], Field) else first)
        return Apply(operator, ordered, result, form.span)

    def _bind_fields(
        self, operator: Operator, slots: tuple[Any, ...], forms: Sequence[Form], arguments: dict[int, Any]
    ) -> tuple[Any, ...]:
        """Aggregates in `select` or `proj` over rows that are not groups make one group of all the rows."""
        rows = arguments[len(slots) - 1]
        try:
            return bind_field_arguments(self._get_field_binder(rows.type), self.bind, operator, slots, forms, arguments)
        except BindingError as error:
            if operator.name not in ("select", "proj") or not any(
                has_aggregate(form, self.scope) for form in forms[:-1]
            ):
                raise
            groups = self._group_all(rows)
            assert isinstance(groups.type, RowsType)
            with suppress(*[BindingError] * (not isinstance(rows.type.relation, Table))):
                arguments = arguments | {len(slots) - 1: groups}
                return bind_field_arguments(
                    self._get_field_binder(groups.type), self.bind, operator, slots, forms, arguments
                )
            raise error from None
