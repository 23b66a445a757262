"""A form as the sequence of symbols that derives it: productions, tables, columns and literals."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from funql import FunqlError
from funql.binding import Scope, bind
from funql.binding.field_binder import FieldBinder
from funql.binding.literals import get_literal_text
from funql.binding.names import AGGREGATES, NameResolver
from funql.binding.slots import match_arity
from funql.columns import Column
from funql.columns.dates import parse_date_literal
from funql.columns.text import build_text_key
from funql.execution.fields import Computed, Field, Stored
from funql.execution.group_fields import Aggregate
from funql.execution.linked_fields import Lookup, Rollup
from funql.execution.programs import Apply, Operator, RowsType, Scan
from funql.execution.relation_types import GroupsType, UnpivotType, find_column_groups
from funql.operators import FUNCTIONS
from funql.syntax import Binary, Call, Form, Name, Number, Text, get_children
from funql.table import Key, Table
from parser_model.neural.productions import (
    END,
    NESTED,
    PRODUCTIONS_BY_NAME,
    RELATED,
    THROUGH,
    TOTALS,
    Production,
    Slot,
    find_production,
    get_subject_index,
)


class UnderivableError(FunqlError):
    """A form that no sequence of steps builds for its question."""


class GroupName(NamedTuple):
    """A group of columns, for `unpivot`."""

    table: Table
    name: str


class Literal(NamedTuple):
    form: Number | Text
    column: Column | None
    """The last column before it, whose cell it may be."""


type Symbol = Production | Table | Column | GroupName | Literal


def normalize_literal(text: str) -> str:
    """Return a key that is equal for two spellings of one number, date or text."""
    with suppress(ValueError):
        if text[-1:].isdigit() and len(text) < 16 and not (text[0] == "0" and text[1:2].isdigit()):
            return repr(float(text))
    return str(parse_date_literal(text) or build_text_key(text))


def find_base_table(rows_type: RowsType) -> Table:
    """Return the table whose columns the fields of these rows, or of their members, read."""
    relation = rows_type.relation
    if isinstance(relation, GroupsType):
        return find_base_table(relation.members)
    return relation if isinstance(relation, Table) else relation.table


def find_default_path(scope: Scope, table: Table, target: Table) -> tuple[Key, ...] | None:
    """Return the only chain of keys from `table` to `target`, which is empty if they are one table."""
    if table is target:
        return ()
    paths = scope.schema.find_paths(table, target) if scope.schema else []
    return paths[0] if len(paths) == 1 else None


def _to_literal(form: Form) -> Literal:
    return Literal(form if isinstance(form, Number) else Text(get_literal_text(form) or ""), None)


def _find_function(name: str, argument_count: int) -> Production:
    return find_production(next(item for item in FUNCTIONS[name] if len(item.slots) == argument_count))


@dataclass(frozen=True)
class _Linearizer:
    scope: Scope

    def iter_pipeline(self, form: Form) -> Iterator[Symbol]:
        """Yield the symbols of a program, without its `END`."""
        is_rows = isinstance(form, Name) and (form.name in ("all", "totals") or self.scope.find_table(form) is not None)
        if not is_rows and get_literal_text(form) is not None:
            yield _to_literal(form)
            return
        program = bind(form, self.scope)
        if isinstance(program, Scan):
            yield TOTALS if program.totals else program.type.relation
            return
        assert isinstance(program, Apply) and isinstance(form, Call | Binary)
        arguments = form.arguments if isinstance(form, Call) else get_children(form)
        if isinstance(form, Call) and form.head != Name(program.operator.name):
            if not isinstance(bind(arguments[-1], self.scope).type, RowsType):  # a function of single values
                yield from self.iter_pipeline(arguments[0])
                yield _find_function(form.head.name, len(arguments))
                yield from (symbol for argument in arguments[1:] for symbol in self._iter_value(argument))
                return
            arguments = (form.head, *arguments)
        yield from self._iter_application(program.operator, list(arguments))

    def _iter_application(self, operator: Operator, arguments: list[Form]) -> Iterator[Symbol]:
        production = find_production(operator)
        is_list = production.slots[:1] in ((Slot.FIELD_LIST,), (Slot.GROUP_LIST,))
        assert match_arity(operator, len(arguments))
        subject = arguments.pop(-1 if is_list else get_subject_index(operator))
        yield from self.iter_pipeline(subject)
        yield production
        for slot, argument in zip(production.slots * len(arguments), arguments, strict=False):
            if slot is Slot.OPERAND:
                yield from (*self.iter_pipeline(argument), END)
            elif slot in (Slot.VALUE, Slot.NUMBER, Slot.WORDS):
                yield from self._iter_value(argument)
            else:
                rows_type = bind(subject, self.scope).type
                assert isinstance(rows_type, RowsType)
                table = find_base_table(rows_type)
                if (
                    slot is Slot.GROUP_LIST
                    and isinstance(argument, Name)
                    and argument.name in find_column_groups(table)
                ):
                    yield GroupName(table, argument.name)
                else:
                    yield from self._iter_field(argument, rows_type)
        yield from [END] * is_list

    def _iter_value(self, form: Form) -> Iterator[Symbol]:
        yield from (
            [_to_literal(form)] if get_literal_text(form) is not None else (NESTED, *self.iter_pipeline(form), END)
        )

    def _iter_field(self, form: Form, rows_type: RowsType) -> Iterator[Symbol]:
        table = find_base_table(rows_type)
        if isinstance(form, Name):
            yield from self._iter_name(form, rows_type)
        elif not isinstance(form, Call | Binary) or FieldBinder(self.scope, rows_type, NotImplemented).is_program(form):
            yield from self._iter_value(form)
        else:
            name, arguments = (
                (form.symbol, get_children(form))
                if isinstance(form, Binary)
                else (form.head.segments[-1], form.arguments)
            )
            if isinstance(form, Call) and form.head.view:
                rollup = NameResolver(self.scope, None).find_rollup_path(table, form.head.segments[:-1])
                assert rollup
                rows_type = RowsType(rollup[0][0].table)
                yield from (RELATED, rows_type.relation)
            yield (production := _find_function(name, len(arguments)))
            for slot, argument in zip(production.slots, arguments, strict=True):
                yield from (
                    self._iter_value(argument)
                    if slot in (Slot.NUMBER, Slot.WORDS)
                    else self._iter_field(argument, rows_type)
                )

    def _iter_name(self, name: Name, rows_type: RowsType) -> Iterator[Symbol]:
        table, relation, (head, *rest) = find_base_table(rows_type), rows_type.relation, name.segments
        while isinstance(relation, GroupsType):
            relation = relation.members.relation
        is_count = name == Name("count") and isinstance(rows_type.relation, GroupsType)
        field = (
            None if is_count or table.flipped_from else NameResolver(self.scope, None).try_resolve(table, name.segments)
        )
        is_group = isinstance(relation, UnpivotType) and head in {group.name for group in relation.groups} - {"cell"}
        if field and not is_group:
            yield from self._iter_resolved(field, table, name)
        elif rest and rest[-1] in AGGREGATES:
            yield find_production(AGGREGATES[rest[-1]])
            yield from self._iter_name(replace(name, view=".".join(rest[:-1])), RowsType(relation))
        elif is_group or f"name {head}" in PRODUCTIONS_BY_NAME:
            yield from (PRODUCTIONS_BY_NAME[f"view {view}"] for view in rest)
            yield GroupName(table, head) if is_group else PRODUCTIONS_BY_NAME[f"name {head}"]
        else:
            yield _to_literal(name)

    def _iter_resolved(self, field: Field, table: Table, name: Name) -> Iterator[Symbol]:
        """`name` is how the form writes `field`. The binder adds views and comparisons that are not in it."""
        path: tuple[Key, ...] = ()
        while isinstance(field, Lookup):
            path, field = (*path, field.key), field.field
        view = (
            field.view_name if isinstance(field, Stored) else field.operator.name if isinstance(field, Computed) else ""
        )
        if view in name.segments[1:]:
            yield PRODUCTIONS_BY_NAME[f"view {view}"]
        target = path[-1].target_table if path else table
        while path and (isinstance(field, Rollup) or find_default_path(self.scope, path[0].table, target) != path):
            yield from (THROUGH, path[0].column)
            path = path[1:]
        if isinstance(field, Stored):
            yield field.column
        elif isinstance(field, Rollup):
            yield from (RELATED, field.path[0].table)
            if isinstance(field.aggregate, Aggregate):
                yield find_production(field.aggregate.operator)
                yield from self._iter_resolved(field.aggregate.children[0], field.path[0].table, name)
            else:
                yield PRODUCTIONS_BY_NAME["name count"]
        else:
            yield from self._iter_resolved(field.children[0], target, name)


def list_symbols(form: Form, scope: Scope) -> list[Symbol]:
    """Raise a `FormError` if `form` does not bind."""
    symbols: list[Symbol] = []
    column = None
    for symbol in (*_Linearizer(scope).iter_pipeline(form), END):
        column = symbol if isinstance(symbol, Column) else column
        symbols.append(Literal(symbol.form, column) if isinstance(symbol, Literal) else symbol)
    return symbols
