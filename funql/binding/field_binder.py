"""The field that a form writes in a column's slot."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from funql.binding.equality import resolve_equality
from funql.binding.literals import (
    bind_amount,
    bind_count,
    bind_literal,
    bind_number,
    bind_words,
    build_text_constant,
    get_literal_text,
)
from funql.binding.names import (
    AGGREGATES,
    NameResolver,
    apply_function,
    check_argument,
    explain_text_kind,
    find_group_key,
    spell_flag,
)
from funql.binding.scope import Scope, relocate_form
from funql.columns import Kind
from funql.errors import BindingError
from funql.execution.comparison import MIRRORED_SYMBOLS
from funql.execution.fields import Computed, Field, Output, Scalar, Stored, ValueComparison
from funql.execution.linked_fields import Rollup
from funql.execution.programs import Category, Constant, Operator, Program, RowsType
from funql.execution.relation_types import GroupsType, describe_type
from funql.execution.times import TIME_UNIT_NAMES, find_time_unit
from funql.operators import FUNCTIONS, OPERATORS
from funql.operators.registry import Amount, Count, Words
from funql.syntax import Binary, Call, Form, Hole, Name, Number, Text, get_children
from funql.table import Table

ARITHMETIC_SYMBOLS = ("+", "-", "*", "/")
LITERAL_BINDERS: dict[Any, Callable[[Form, str], Any]] = {Count: bind_count, Amount: bind_amount, Words: bind_words}


def check_operand_kinds(form: Binary, left: Kind, right: Kind, hint: str = "") -> None:
    if form.symbol not in ARITHMETIC_SYMBOLS:
        if left is not right or (left is Kind.TEXT and form.symbol not in ("=", "!=")):
            message = f"{form.symbol} cannot compare {describe_type(left)} with {describe_type(right)}"
            raise BindingError(message, hint="Both sides need one type, and text has no order.", span=form.span)
    elif not ({left, right} <= {Kind.NUMBER, Kind.TRUTH} or (left is right is Kind.DATE and form.symbol == "-")):
        message = f"{form.symbol} takes numbers, but got {describe_type(left)} and {describe_type(right)}"
        hint = hint or "A view reads a number out of other cells, as in result.number or date.year."
        raise BindingError(message, hint=hint, span=form.span)


def check_time_units(form: Binary, left: Field | Program, right: Field | Program) -> None:
    """Cells such as 8:30 do not show their unit, so a sum or a comparison of two units would be wrong unnoticed."""
    if form.symbol != "*" and (unit := find_time_unit(left)) and (other := find_time_unit(right)) not in ("", unit):
        message = f"{form.left} is in {TIME_UNIT_NAMES[unit]}, but {form.right} is in {TIME_UNIT_NAMES[other]}"
        hint = "Convert one of them, as in hours - break / 3600."
        raise BindingError(message, hint=hint, span=form.span)


def has_aggregate(form: Form, scope: Scope) -> bool:
    """Return whether `form` could be meant as a field of groups."""
    if isinstance(form, Name):
        return form.segments[-1] in AGGREGATES or scope.glossary.find_measure(form.name) is not None
    is_call = isinstance(form, Call) and any(
        item.category is Category.AGGREGATE for item in FUNCTIONS.get(form.head.name, ())
    )
    return is_call or any(has_aggregate(child, scope) for child in get_children(form))


def _wrap_constant(constant: Constant) -> Field:
    return Scalar(constant)


@dataclass(frozen=True)
class FieldBinder:
    scope: Scope
    rows: RowsType
    bind_scalar: Callable[[Form, Scope], Field]
    """Binds a program that gives one value."""

    def bind(self, form: Form) -> Field:
        field = self._bind(form)
        if isinstance(field, Computed) and field.has_window and field in self.rows.outputs:
            return Output(self.rows.outputs.index(field), field)
        return field

    def names_field(self, form: Form) -> bool:
        if not isinstance(form, Name):
            return False
        resolved = NameResolver(self.scope, None).try_resolve(self.rows.relation, form.segments)
        glossary = self.scope.glossary
        return bool(resolved or glossary.find_measure(form.name) or glossary.find_condition(form.name))

    def is_program(self, form: Form) -> bool:
        """Return whether `form` reads rows of its own, as `avg(price(all))` does, and not the current row."""
        if isinstance(form, Name):
            is_rows = form in (Name("all"), Name("totals")) or self.scope.find_table(form) is not None
            members = relation.members if isinstance(relation := self.rows.relation, GroupsType) else self.rows
            return is_rows and not replace(self, rows=members).names_field(form)
        if isinstance(form, Call) and form.head.view and form.head.segments[-1] in FUNCTIONS:
            table = self.scope.find_table(Name(form.head.name))
            related = None if table is None else replace(self, rows=RowsType(table))
            if related and len(form.head.segments) == 2 and not related.is_program(form.arguments[-1]):
                return False  # `degrees.sum(degrees)`, where that table has a column of its own name
        if isinstance(form, Call) and (form.head.view or form.head.quoted or form.head.name not in FUNCTIONS):
            return form.head.name in OPERATORS or self.is_program(form.arguments[-1]) or not form.head.view
        operands = form.arguments if isinstance(form, Call) else get_children(form)
        operands = tuple(operand for operand in operands if not isinstance(operand, Number | Text))
        return isinstance(form, Hole) or (bool(operands) and all(map(self.is_program, operands)))

    def _bind(self, form: Form) -> Field:
        if isinstance(form, Name):
            return self._bind_name(form)
        if isinstance(form, Number):
            return _wrap_constant(bind_number(form))
        if isinstance(form, Text):
            return _wrap_constant(build_text_constant(form.text, form.text))
        if self.is_program(form):
            return self.bind_scalar(form, self.scope)
        if isinstance(relation := self.rows.relation, GroupsType) and (key := self._match_key(form, relation)):
            return key
        assert isinstance(form, Binary | Call)
        return self._bind_binary(form) if isinstance(form, Binary) else self.bind_function(form)

    def _match_key(self, form: Form, groups: GroupsType) -> Field | None:
        if all(isinstance(key, Stored) for key in groups.keys):
            return None
        try:
            return find_group_key(groups, replace(self, rows=groups.members).bind(form))
        except BindingError:
            return None

    def _bind_name(self, name: Name) -> Field:
        resolver, glossary = NameResolver(self.scope, name.span), self.scope.glossary
        definition = None if name.quoted else glossary.find_measure(name.name) or glossary.find_condition(name.name)
        if definition is None or resolver.try_resolve(self.rows.relation, name.segments):
            return resolver.resolve(self.rows.relation, name.segments)
        definition = relocate_form(definition, name.span)
        for aggregate in name.segments[1:]:  # `revenue.sum`, where revenue is `qty * price`
            definition = Call(Name(aggregate, span=name.span), (definition,), span=name.span)
        try:
            return replace(self, scope=self.scope.enter_term(name)).bind(definition)
        except BindingError as error:
            error.hint = f"The glossary defines {name.name} as {definition}. {error.hint}"
            raise

    def _bind_pair(self, first: Form, second: Form, *, is_equality: bool = False) -> tuple[Field, Field]:
        """A literal takes the type of the other field. A bare word is text unless it names a field."""
        is_literal = [get_literal_text(form) is not None and not self.names_field(form) for form in (first, second)]
        if is_literal == [True, False]:
            return self._bind_pair(second, first, is_equality=is_equality)[::-1]
        field = self.bind(first)
        if is_equality and is_literal[1]:
            field, second = resolve_equality(field, second, self.scope)
        constant = bind_literal(field.kind, second, self.scope, field.columns) if is_literal[1] else None
        if constant and field.kind is Kind.TEXT:
            constant = build_text_constant(spell_flag(field, constant.phrase), constant.phrase)
        return field, _wrap_constant(constant) if constant else self.bind(second)

    def _bind_binary(self, form: Binary) -> Field:
        symbol = form.symbol
        is_arithmetic, is_equality = symbol in ARITHMETIC_SYMBOLS, symbol in ("=", "!=")
        left, right = self._bind_pair(form.left, form.right, is_equality=is_equality)
        if is_arithmetic and Kind.TEXT in (left.kind, right.kind):  # report a mistyped column, not a type
            left, right = self.bind(form.left), self.bind(form.right)
        text_field = left if left.kind is Kind.TEXT else right
        check_operand_kinds(form, left.kind, right.kind, explain_text_kind(text_field))
        check_time_units(form, left, right)
        if not is_arithmetic and isinstance(left, Scalar):
            left, right, symbol = right, left, MIRRORED_SYMBOLS[symbol]
        is_period = not is_arithmetic and isinstance(right, Scalar) and right.kind is Kind.DATE
        (operator,) = FUNCTIONS[symbol]
        is_literal = isinstance(right, Scalar) and isinstance(right.program, Constant)
        if is_period or (is_equality and is_literal and left.labels != left):
            return ValueComparison(operator, (left, right), Kind.TRUTH)
        return apply_function(operator, (left, right))

    def _find_overload(self, form: Call) -> Operator:
        name = form.head.segments[-1]
        for overload in FUNCTIONS.get(name, ()):
            if len(overload.slots) == len(form.arguments):
                return overload
        if name not in FUNCTIONS:
            raise BindingError(
                f"there is no function {name!r}",
                hint=f"The functions are: {', '.join(filter(str.isidentifier, FUNCTIONS))}",
                span=form.head.span,
            )
        usage = " or ".join(overload.usage for overload in FUNCTIONS[name])
        raise BindingError(
            f"{name} does not take {len(form.arguments)} argument{'s' * (len(form.arguments) > 1)}",
            hint=f"Write {usage}.",
            span=form.span,
        )

    def bind_function(self, form: Call) -> Field:
        operator, relation = self._find_overload(form), self.rows.relation
        if form.head.view:  # orders.sum(freight * 2)
            rollup = isinstance(relation, Table) and NameResolver(self.scope, form.head.span).find_rollup_path(
                relation, form.head.segments[:-1]
            )
            if not rollup or operator.category is not Category.AGGREGATE:
                raise BindingError(
                    f"{form.head} is not an aggregate of a table that refers to these rows", span=form.head.span
                )
            groups = RowsType(GroupsType((), RowsType(rollup[0][0].table)))
            return Rollup(rollup[0], replace(self, rows=groups).bind(replace(form, head=Name(operator.name))))
        binder = self
        if operator.category is Category.AGGREGATE:
            if not isinstance(relation, GroupsType):
                hint = f"Over all rows, write {operator.name}(proj(..., all)), or use it in select."
                raise BindingError(
                    f"{operator.name} is an aggregate, which needs groups", hint=hint, span=form.head.span
                )
            binder = replace(self, rows=relation.members)
        if operator.name == "if":
            return self._bind_choice(form, operator)
        arguments = tuple(
            LITERAL_BINDERS[slot](argument, parameter)
            if slot in LITERAL_BINDERS
            else check_argument(operator, slot, binder.bind(argument), argument.span)
            for (parameter, slot), argument in zip(operator.parameters.items(), form.arguments, strict=True)
        )
        return apply_function(operator, arguments)

    def _bind_choice(self, form: Call, operator: Operator) -> Field:
        condition, then, otherwise = form.arguments
        branches = self._bind_pair(then, otherwise)
        if branches[0].kind is not branches[1].kind:
            message = f"if cannot mix {describe_type(branches[0].kind)} with {describe_type(branches[1].kind)}"
            raise BindingError(message, hint="Give both the same type.", span=form.span)
        return apply_function(
            operator, (check_argument(operator, operator.slots[0], self.bind(condition), condition.span), *branches)
        )
