"""The fields of groups: their keys, their size, and aggregates over their members."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from funql.columns import Column, Indices, Kind, View
from funql.execution.english import strip_brackets
from funql.execution.fields import Field, Output, Stored, format_function
from funql.execution.grouping import find_first_rows, keep_first_occurrences
from funql.execution.linked_fields import Inherited, Lookup, build_identity_field
from funql.execution.programs import Operator
from funql.execution.relations import Groups, Relation, Rows
from funql.sql.plan import Grouping, RowSet
from funql.sql.terms import Term

_TRUTH_PHRASES = {"avg": "fraction of rows where {}", "sum": "number of rows where {}"}
_DUPLICATE_INSENSITIVE = frozenset({"count", "distinct", "max", "min", "first", "last"})


@dataclass(frozen=True)
class GroupKey(Field):
    """A field that all the members of a group share: the key at `index`, or a field that the keys determine."""

    field: Field
    index: int | None

    @property
    def kind(self) -> Kind:
        return self.field.kind

    @property
    def title(self) -> str:
        return self.field.title

    @property
    def children(self) -> tuple[Field, ...]:
        return (self.field,)

    def find_cells(self, relation: Relation, indices: Indices) -> tuple[Column, Indices] | None:
        """Where a column spells one text in several ways, a group shows the spelling of its own first member."""
        stored = next((node for node in self.field.walk() if isinstance(node, Stored)), None)
        if self.kind is not Kind.TEXT or stored is None or not stored.has_variant_spellings:
            return None
        groups = cast("Groups", relation)
        return self.field.find_cells(
            groups.members.relation, find_first_rows(groups.ids, groups.size, groups.members)[indices]
        )

    def evaluate(self, rows: Rows) -> View:
        groups = cast("Groups", rows.relation)
        if self.index is not None:
            return groups.keys[self.index]
        return self.field.evaluate(groups.members).take(find_first_rows(groups.ids, groups.size, groups.members))

    def compile(self, rows: RowSet) -> Term:
        groups = cast("Grouping", rows.relation)
        term = self.field.compile(groups.members) if self.index is None else groups.keys[self.index]
        return term.map_facets(groups.read_shared, keeps_cells=False)


def unwrap_field(field: Field) -> Field:
    """Return the field whose values `field` passes on unchanged."""
    if isinstance(field, Output):
        return unwrap_field(field.selected)
    return unwrap_field(field.field) if isinstance(field, GroupKey | Inherited | Lookup) else field


def build_count_view(counts: Any) -> View:
    view = View(Kind.NUMBER, np.arange(-1.0, counts.max(initial=0) + 1), counts + 1)
    view.levels[0], view.scale = np.nan, 0
    return view


@dataclass(frozen=True)
class GroupCount(Field):
    kind = Kind.NUMBER
    title = "number of rows"
    is_zero_if_empty = True

    def evaluate(self, rows: Rows) -> View:
        return build_count_view(cast("Groups", rows.relation).counts)

    def compile(self, rows: RowSet) -> Term:
        return cast("Grouping", rows.relation).count_members()


def find_repeated_grain(operator: Operator, fields: tuple[Field, ...]) -> tuple[Any, ...]:
    """Return the grain of `fields` if several members can share it, so that `operator` would count a row twice."""
    grains = {field.grain for field in fields} - {None}
    is_sensitive = operator.name not in _DUPLICATE_INSENSITIVE and all(field.kind is Kind.NUMBER for field in fields)
    return grains.pop() or () if is_sensitive and len(grains) == 1 else ()


def aggregate_groups(operator: Operator, groups: Groups, fields: tuple[Field, ...], arguments: list[Any]) -> View:
    """Apply the aggregate `operator`. `arguments` hold the views of `fields`, and any literals."""
    if grain := find_repeated_grain(operator, fields):
        groups = keep_first_occurrences(groups, build_identity_field(grain).evaluate(groups.members))
    return operator.kernel(groups, *arguments)


def compile_aggregate(operator: Operator, groups: Grouping, fields: tuple[Field, ...], arguments: list[Any]) -> Term:
    if grain := find_repeated_grain(operator, fields):
        identity = build_identity_field(grain).compile(groups.members).value
        keys = [*(key.value for key in groups.keys), identity]
        is_first = f"{groups.members.add_window('ROW_NUMBER()', identity, keys=keys)} = 1"
        arguments = [
            item.map_facets(lambda sql: f"CASE WHEN {is_first} THEN {sql} END") if isinstance(item, Term) else item
            for item in arguments
        ]
    return operator.translate(groups, *arguments)


@dataclass(frozen=True)
class Aggregate(Field):
    operator: Operator
    arguments: tuple[Any, ...]
    """Fields of the members, and literals."""
    result_kind: Kind

    @property
    def kind(self) -> Kind:
        return self.result_kind

    @property
    def title(self) -> str:
        if self.operator.name in _TRUTH_PHRASES and self.arguments[0].kind is Kind.TRUTH:
            return _TRUTH_PHRASES[self.operator.name].format(strip_brackets(self.arguments[0].title))
        return format_function(self.operator, self.arguments)

    @property
    def children(self) -> tuple[Field, ...]:
        return tuple(argument for argument in self.arguments if isinstance(argument, Field))

    @property
    def is_zero_if_empty(self) -> bool:
        return self.operator.name in ("count", "distinct", "sum")

    def evaluate(self, rows: Rows) -> View:
        groups = cast("Groups", rows.relation)
        if self not in groups.aggregates:
            members = groups.members if groups.is_single else replace(groups.members, partition=groups)  # for windows
            arguments = [item.evaluate(members) if isinstance(item, Field) else item for item in self.arguments]
            groups.aggregates[self] = aggregate_groups(self.operator, groups, self.children, arguments)
        return groups.aggregates[self]

    def compile(self, rows: RowSet) -> Term:
        groups = cast("Grouping", rows.relation)
        members = replace(groups.members, partition=tuple(groups.keys) or groups.members.partition)
        arguments = [item.compile(members) if isinstance(item, Field) else item for item in self.arguments]
        return compile_aggregate(self.operator, groups, self.children, arguments)
