"""Fields that are read from another relation: through a key, or from the row that a row was expanded from."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from funql.columns import Column, Indices, Kind, View
from funql.columns.view import UnrankedView, choose_views
from funql.execution.fields import Field, Stored
from funql.execution.relations import Expansion, Groups, Relation, Rows
from funql.sql.plan import Grouping, RowSet, Select
from funql.sql.terms import COUNT_PRECISION, GROUP_ORDER, SORT_KEY, Term, choose_terms
from funql.table import Key
from funql.table.keys import find_target_rows, to_singular


class ExpansionSelect(Select):
    """`Expansion` in SQL. It exports the fields of `parent`, and has a layer that repeats each row."""

    def __init__(self, parent: RowSet) -> None:
        super().__init__(parent.plan, "expanded", parent)
        self.parent = parent
        self.position = ""
        self.items: Select | None = None
        self.item_rows: RowSet | None = None

    def get_parent_row(self) -> str:
        return self.export(f"ROW_NUMBER() OVER (ORDER BY {self.parent.relation.get_row_number() or 1})", "parent")

    def get_row_number(self) -> str | None:
        if self.parent.relation.get_row_number() is None:
            return None
        return f"({self.get_parent_row()} * 100000000 + {self.position})"


def get_key_field(key: Key, *, of_target: bool = False) -> Stored:
    table, column = (key.target_table, key.target_column) if of_target else (key.table, key.column)
    return Stored(table, column, key.view_name)


def compile_key_target(key: Key, rows: RowSet) -> tuple[RowSet, str]:
    """Return the rows that `key` refers to and their key's value, and make the query fail if it is not unique."""
    plan = rows.plan
    target = plan.scan(key.target_table)
    value = get_key_field(key, of_target=True).compile(target).value
    if key not in plan.joins:
        plan.joins[key] = None
        duplicate_count = target.select("duplicates").read_scalar(f"COUNT({value}) - COUNT(DISTINCT {value})")
        plan.add_check(f"{duplicate_count} > 0", key.build_duplicate_error("a value").message)
    return target, value


@dataclass(frozen=True)
class Lookup(Field):
    """A field of the row that `key` refers to."""

    key: Key
    field: Field

    @property
    def kind(self) -> Kind:
        return self.field.kind

    @property
    def title(self) -> str:
        entity = to_singular(self.key.target_name)
        is_role_clear = (
            entity in self.key.role
            or self.key.table is self.key.target_table
            or not entity.startswith(self.key.role[:4])
        )
        owner, title = (self.key.role if is_role_clear else entity).replace("_", " "), self.field.title
        # "The customer's country" needs no "order's" before it, but "the manager's site's city" needs each word.
        is_implied = isinstance(self.field, Lookup) and self.key.role == entity
        return title if is_implied or owner in title.lower().replace("_", " ") else f"{owner}'s {title}"

    @property
    def children(self) -> tuple[Field, ...]:
        return (self.field,)

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.key.column,)

    @property
    def grain(self) -> tuple[Any, ...]:
        return (self.key, *(self.field.grain or ()))

    @property
    def labels(self) -> Field:
        return replace(self, field=self.field.labels)

    def find_cells(self, relation: Relation, indices: Indices) -> tuple[Column, Indices] | None:
        if not len(self.key.target_table):
            return None
        return self.field.find_cells(self.key.target_table, np.where(indices < 0, -1, self.key.target_rows[indices]))

    def evaluate(self, rows: Rows) -> View:
        return self.field.evaluate(Rows.of_all(self.key.target_table)).take(self.key.target_rows)

    def compile(self, rows: RowSet) -> Term:
        target, target_value = compile_key_target(self.key, rows)
        # Stored fields share a join. An aggregate might read that same join, so it has its own.
        join_id = (rows.relation, self.key, isinstance(self.field, Stored) or object())
        if join_id not in rows.plan.joins:
            value = get_key_field(self.key).compile(rows).value
            rows.plan.joins[join_id] = rows.add_join("related", target, value, target_value)
        return rows.plan.joins[join_id].export_term(self.field.compile(target))


def follow_keys(path: tuple[Key, ...], field: Field) -> Field:
    for key in reversed(path):
        field = Lookup(key, field)
    return field


@dataclass(frozen=True)
class Inherited(Field):
    """A field of the row that an expanded row came from."""

    field: Field

    @property
    def kind(self) -> Kind:
        return self.field.kind

    @property
    def title(self) -> str:
        return self.field.title

    @property
    def children(self) -> tuple[Field, ...]:
        return (self.field,)

    @property
    def grain(self) -> tuple[Any, ...]:
        return (Inherited, *(self.field.grain or ()))

    @property
    def labels(self) -> Field:
        return Inherited(self.field.labels)

    def find_cells(self, relation: Relation, indices: Indices) -> tuple[Column, Indices] | None:
        expansion = cast("Expansion", relation)
        return self.field.find_cells(expansion.table, expansion.parent_rows[indices])

    def evaluate(self, rows: Rows) -> View:
        expansion = cast("Expansion", rows.relation)
        return self.field.evaluate(Rows.of_all(expansion.table)).take(expansion.parent_rows)

    def compile(self, rows: RowSet) -> Term:
        expansion = cast("ExpansionSelect", rows.relation)
        return expansion.export_term(self.field.compile(expansion.parent))


@dataclass(frozen=True)
class _ParentRow(Field):
    kind = Kind.NUMBER
    title = "row"

    def evaluate(self, rows: Rows) -> View:
        return UnrankedView(Kind.NUMBER, cast("Expansion", rows.relation).parent_rows.astype(np.float64), 0)

    def compile(self, rows: RowSet) -> Term:
        return Term.from_number(cast("ExpansionSelect", rows.relation).get_parent_row(), COUNT_PRECISION)


def build_identity_field(grain: tuple[Any, ...]) -> Field:
    """Return a field that is equal exactly for the rows that share one row at `grain`."""
    first, *rest = grain
    if not rest:
        return _ParentRow() if first is Inherited else get_key_field(first)
    inner = build_identity_field(tuple(rest))
    return Inherited(inner) if first is Inherited else Lookup(first, inner)


@dataclass(frozen=True)
class Unpivoted(Field):
    """On each row of `unpivot`, the field of that row's column. None stands for a column that the group lacks."""

    name: str
    choices: tuple[Field | None, ...]
    is_header: bool = False

    @property
    def kind(self) -> Kind:
        return self.children[0].kind

    @property
    def title(self) -> str:
        return self.name

    @property
    def children(self) -> tuple[Field, ...]:
        return tuple(filter(None, self.choices))

    def evaluate(self, rows: Rows) -> View:
        expansion = cast("Expansion", rows.relation)
        parents = Rows.of_all(expansion.table)
        if self.is_header and self.kind is Kind.TEXT:  # its levels stay in the order of the columns
            return View.from_texts([child.title for child in self.children], expansion.positions)
        views = [child.evaluate(parents).take(expansion.parent_rows) for child in self.children]
        is_present = np.array([choice is not None for choice in self.choices])
        return choose_views(views, np.where(is_present, is_present.cumsum() - 1, -1)[expansion.positions])

    def compile(self, rows: RowSet) -> Term:
        expansion = cast("ExpansionSelect", rows.relation)
        branches = [
            (f"{expansion.position} = {index}", term if term.literal else expansion.export_term(term))
            for index, choice in enumerate(self.choices)
            if choice and (term := choice.compile(expansion.parent))
        ]
        chosen = choose_terms(branches)
        is_calendar = (
            self.is_header and View.from_texts([child.title for child in self.children], np.arange(0)).is_calendar
        )
        ordered_facets = (GROUP_ORDER, SORT_KEY)[: self.is_header + is_calendar]
        return replace(
            chosen, get_facet=lambda facet: expansion.position if facet in ordered_facets else chosen.get_facet(facet)
        )


@dataclass(frozen=True)
class Item(Field):
    """On each row of `split`, a view of that row's item."""

    source: Column
    field: Stored
    """Over the table of items."""

    @property
    def kind(self) -> Kind:
        return self.field.kind

    @property
    def title(self) -> str:
        return self.field.title

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.source,)

    def evaluate(self, rows: Rows) -> View:
        return self.field.evaluate().take(cast("Expansion", rows.relation).positions)

    def compile(self, rows: RowSet) -> Term:
        expansion = cast("ExpansionSelect", rows.relation)
        assert expansion.items and expansion.item_rows
        return replace(expansion.items.export_term(self.field.compile(expansion.item_rows)), has_cells=False)


@dataclass(frozen=True)
class Rollup(Field):
    """An aggregate over the rows of another table that refer to this row through `path`.

    Where no row refers to it, a count or a sum is 0, and any other aggregate is blank.
    """

    path: tuple[Key, ...]
    aggregate: Any
    """A `GroupCount` or an `Aggregate`."""

    @property
    def kind(self) -> Kind:
        return self.aggregate.kind

    @property
    def title(self) -> str:
        related = self.path[0].table_name.replace("_", " ")
        return f"{self.aggregate.title} over its {related}" if self.aggregate.children else f"number of {related}"

    @property
    def children(self) -> tuple[Field, ...]:
        return (self.aggregate,)

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.path[-1].target_column,)

    def evaluate(self, rows: Rows) -> View:
        members, parents = Rows.of_all(self.path[0].table), find_target_rows(self.path)
        ids = parents + 1 if members.mask.all() else (parents + 1) * members.mask
        groups = Groups(members, ids, len(rows.mask) + 1)
        view = self.aggregate.evaluate(Rows.of_all(groups)).take(np.arange(1, groups.size))
        if not self.aggregate.is_zero_if_empty or view.is_complete:  # as a count always is
            return view
        zeros = UnrankedView(Kind.NUMBER, np.zeros(len(rows.mask)), 0)
        return choose_views([view, zeros], groups.counts[1:] == 0)

    def compile(self, rows: RowSet) -> Term:
        *path, key = self.path
        members = rows.plan.scan(self.path[0].table)
        reference = follow_keys(tuple(path), get_key_field(key)).compile(members)
        compile_key_target(key, rows)
        groups = Grouping(members, [reference])
        value = get_key_field(key, of_target=True).compile(rows).value
        joined = rows.add_join("totals", groups.group_rows, value, groups.read_shared(reference.value))
        term = joined.export_term(self.aggregate.compile(groups.group_rows))
        if not self.aggregate.is_zero_if_empty:
            return term
        member_count = joined.export_term(groups.count_members()).value
        return term.map_facets(lambda sql: f"CASE WHEN {member_count} IS NULL THEN 0 ELSE {sql} END")
