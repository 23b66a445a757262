"""A query under construction: common table expressions whose columns are added as they are requested.

A join or a window function is a *layer* over a relation. Its columns are named `name@id`, and a SELECT applies the
layers whose ids its expressions contain. A layer filters no rows, so conditions from different branches combine freely.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from funql.columns import Column
from funql.errors import EngineError, ExecutionError, Span
from funql.sql.terms import COUNT_PRECISION, GROUP_ORDER, Precision, Term, quote_name
from funql.table import Table

MAX_QUERY_CHARACTERS = 200_000
_LAYER_REFERENCE = re.compile(r'@(\d+)"')
_PLAIN_NAME = re.compile(r'"([\w.#]{1,40})(?:@\d+)?"')


class Relation(Protocol):
    name: str

    def get_row_number(self) -> str | None:
        """Return SQL that orders the rows, or None if they have no order."""


class BaseRelation(Relation, Protocol):
    """A stored table."""

    def get_term(self, column: Column, view_name: str) -> Term: ...

    def get_condition(self, *, totals: bool) -> str:
        """Return the condition for the total rows, or for the data rows."""


class _Layer(NamedTuple):
    relation: Relation
    sql: str
    """What it reads, which may refer to earlier layers."""
    apply: Callable[[str], str]


class ShippedColumn(NamedTuple):
    values: NDArray[Any]
    is_null: NDArray[Any] | None = None
    precision: Precision | None = None
    """Of numbers that the engine must hold as decimals."""


class Check(NamedTuple):
    """A condition under which the form has no value."""

    condition: str
    message: str
    span: Span | None


@dataclass
class Plan:
    create_base: Callable[[Plan, Table], BaseRelation]
    selects: dict[str, Select] = field(default_factory=dict)
    shipped: dict[str, dict[str, ShippedColumn]] = field(default_factory=dict)
    """The tables that are computed in Python and sent to the engine."""
    bases: dict[Table, BaseRelation] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    """In the order that the interpreter would meet them."""
    span: Span | None = None
    """Of the operator that is being compiled."""
    compiled: dict[Hashable, Any] = field(default_factory=dict)
    joins: dict[Hashable, Any] = field(default_factory=dict)
    _layers: list[_Layer] = field(default_factory=list)

    def get_base(self, table: Table) -> BaseRelation:
        if table not in self.bases:
            self.bases[table] = self.create_base(self, table)
        return self.bases[table]

    def scan(self, table: Table, *, totals: bool = False) -> RowSet:
        base = self.get_base(table)
        data = base.get_condition(totals=False)
        return RowSet(self, base, data=data).filter(base.get_condition(totals=True) if totals else data)

    @property
    def next_layer_id(self) -> int:
        return len(self._layers)

    def add_layer(self, relation: Relation, sql: str, apply: Callable[[str], str]) -> None:
        self._layers.append(_Layer(relation, sql, apply))

    def render_source(self, relation: Relation, expressions: Iterable[str]) -> str:
        """Return what follows FROM, with the layers that `expressions` need."""
        layer_ids: set[int] = set()
        pending = list(expressions)
        while pending:
            for layer_id in set(map(int, _LAYER_REFERENCE.findall(pending.pop()))) - layer_ids:
                if layer_id < len(self._layers) and self._layers[layer_id].relation is relation:
                    layer_ids.add(layer_id)
                    pending.append(self._layers[layer_id].sql)
        source = relation.name
        for layer_id in sorted(layer_ids):
            source = self._layers[layer_id].apply(source)
        return source

    def add_check(self, condition: str, message: str) -> None:
        self.checks.append(Check(condition, message, self.span))

    def check_size(self, sql: str) -> str:
        if len(sql) > MAX_QUERY_CHARACTERS:
            raise ExecutionError(
                f"the form's SQL exceeds the limit of {MAX_QUERY_CHARACTERS:,} characters", span=self.span
            )
        return sql


class Select:
    """A common table expression over `rows`, or over no table."""

    def __init__(
        self, plan: Plan, stem: str, rows: RowSet | None, *, suffix: str = "", layer_id: int | None = None
    ) -> None:
        self.plan, self.rows, self.suffix = plan, rows, suffix
        self.name = f"{stem}_{len(plan.selects) + 1}"
        self.is_distinct = self.is_materialized = False
        self.row_number: Callable[[], str | None] = lambda: None
        self._tag = "" if layer_id is None else f"@{layer_id}"
        self._aliases: dict[str, str] = {}
        plan.selects[self.name] = self

    def get_row_number(self) -> str | None:
        return self.row_number()

    def export(self, sql: str, stem: str = "value") -> str:
        """Add `sql` as a column, and return its quoted name."""
        if sql not in self._aliases:
            stem = match[1] if (match := _PLAIN_NAME.fullmatch(sql)) else stem
            used, number = set(self._aliases.values()), 1
            while (alias := quote_name(f"{stem}{f'_{number}' * (number > 1)}{self._tag}")) in used:
                number += 1
            self._aliases[self.plan.check_size(sql)] = alias
        return self._aliases[sql]

    def export_term(self, term: Term) -> Term:
        return term.map_facets(self.export)

    def read_scalar(self, sql: str) -> str:
        """Return a subquery for the value of `sql` in this SELECT's rows."""
        self.is_materialized = True
        return f"(SELECT {self.export(sql)} FROM {self.name})"

    def render(self) -> str:
        columns = [sql if sql == alias else f"{sql} AS {alias}" for sql, alias in self._aliases.items()]
        query = f"SELECT {'DISTINCT ' * self.is_distinct}{', '.join(columns) or '1 AS one'}"
        if self.rows is None:
            return query
        conditions = self.rows.conditions
        query += f" FROM {self.plan.render_source(self.rows.relation, [*self._aliases, *conditions, self.suffix])}"
        return self.plan.check_size(f"{query}{f' WHERE {self.rows.condition}' * bool(conditions)} {self.suffix}")


class Union(Select):
    """The rows of several `queries`, each of the one column `row_number`."""

    def __init__(self, plan: Plan, queries: Iterable[str], row_number: str) -> None:
        super().__init__(plan, "positions", None)
        self.row_number, self._query = lambda: row_number, " UNION ALL ".join(queries)

    def render(self) -> str:
        return self._query


class OrderKey(NamedTuple):
    sql: str
    is_descending: bool = False


@dataclass(frozen=True)
class RowSet:
    """The rows of `relation` that meet `conditions`: `funql.execution.Rows` in SQL."""

    plan: Plan
    relation: Relation
    conditions: tuple[str, ...] = ()
    order: tuple[OrderKey, ...] = ()
    """Applied before the relation's own order."""
    partition: tuple[Term, ...] = ()
    outputs: tuple[Term, ...] = ()
    data: str = "TRUE"
    """The condition for the relation's data rows."""

    def filter(self, condition: str) -> RowSet:
        return (
            self
            if condition == "TRUE"
            else replace(self, conditions=(*self.conditions, self.plan.check_size(condition)))
        )

    @property
    def condition(self) -> str:
        return f"({' AND '.join(self.conditions)})" if self.conditions else "TRUE"

    @property
    def is_member(self) -> str:
        """`condition`, never NULL."""
        return f"COALESCE({self.condition}, FALSE)"

    def require_row_number(self) -> str:
        if (row_number := self.relation.get_row_number()) is None:
            hint = "Sort them, or name their ordering column with --order-by (in Python, an argument of connect)."
            raise EngineError(
                "this needs the rows' order, and a database table has none", hint=hint, span=self.plan.span
            )
        return row_number

    def get_order_keys(self, *, is_required: bool = False) -> list[OrderKey]:
        row_number = self.require_row_number() if is_required and not self.order else self.relation.get_row_number()
        return [*self.order, *([OrderKey(row_number)] if row_number else [])]

    def format_order(self, *, is_reversed: bool = False) -> str:
        return format_order_keys(self.get_order_keys(is_required=True), is_reversed=is_reversed)

    def add_window(self, function: str, order: str = "", frame: str = "", *, keys: Sequence[str] | None = None) -> str:
        """Return the column of a window `function` over these rows, partitioned by `keys` or else by `partition`."""
        keys = [term.value for term in self.partition] if keys is None else keys
        return self.add_relation_window(function, [self.is_member] * bool(self.conditions) + list(keys), order, frame)

    def add_relation_window(self, function: str, keys: Sequence[str], order: str = "", frame: str = "") -> str:
        """As `add_window`, over every row of the relation."""
        clauses = f"PARTITION BY {', '.join(keys)} " * bool(keys) + f"ORDER BY {order} " * bool(order) + frame
        layer_id, sql = self.plan.next_layer_id, self.plan.check_size(f"{function} OVER ({clauses.strip()})")
        alias = quote_name(f"window@{layer_id}")
        self.plan.add_layer(
            self.relation, sql, lambda source: f"(SELECT *, {sql} AS {alias} FROM {source}) AS layer_{layer_id}"
        )
        return alias

    def add_join(self, stem: str, other: RowSet, key: str, other_key: str, join_type: str = "LEFT") -> Select:
        """Join `other` on equal keys. The columns that the result exports can be used on these rows."""
        joined = Select(self.plan, stem, other, layer_id=self.plan.next_layer_id)
        clause = f"{join_type} JOIN {joined.name} ON {key} = {joined.export(other_key, 'key')}"
        self.plan.add_layer(self.relation, key, lambda source: f"{source} {clause}")
        return joined

    def select(self, stem: str, suffix: str = "") -> Select:
        return Select(self.plan, stem, self, suffix=suffix)


def format_order_keys(keys: Iterable[OrderKey], *, is_reversed: bool = False) -> str:
    nulls = "NULLS FIRST" if is_reversed else "NULLS LAST"
    return ", ".join(
        f"{sql} {'DESC' if is_descending != is_reversed else 'ASC'} {nulls}" for sql, is_descending in keys
    )


class Grouping(Select):
    """The groups of `members` by `keys`. A blank key is in no group. With no key there is one group."""

    def __init__(self, members: RowSet, keys: Sequence[Term]) -> None:
        self.members, self.keys = members, keys
        self._input = members.select("members")
        key_columns = list(dict.fromkeys(self._input.export(key.value) for key in keys))
        known = tuple(f"{column} IS NOT NULL" for column in key_columns)
        suffix = f"GROUP BY {', '.join(key_columns)}" * bool(keys)
        super().__init__(members.plan, "groups", RowSet(members.plan, self._input, known), suffix=suffix)
        self._key_columns = key_columns
        if not keys:
            self.count_members()  # without an aggregate the SELECT would have a row for each member

    @cached_property
    def group_rows(self) -> RowSet:
        return RowSet(self.plan, self)

    def aggregate(self, template: str, *arguments: str) -> str:
        """Return the column of an aggregate. Each {} of `template` is one of `arguments`, over the members."""
        return self.export(template.format(*map(self._input.export, arguments)), template.partition("(")[0].lower())

    def read_shared(self, sql: str) -> str:
        """Return the column of a value that all the members of a group share."""
        column = self._input.export(sql)
        return self.export(column) if column in self._key_columns else self.aggregate("MIN({})", sql)

    def count_members(self) -> Term:
        return Term.from_number(self.aggregate("COUNT(*)"), COUNT_PRECISION)

    def add_member_window(self, function: str, order: str = "") -> str:
        return self.members.add_window(function, order, keys=[key.value for key in self.keys])

    def get_row_number(self) -> str:
        if not self.keys:
            return self.aggregate("COUNT(*)")  # any value orders one row
        order = ", ".join(f"MIN({self._input.export(key.get_order(GROUP_ORDER))})" for key in self.keys)
        return self.export(f"ROW_NUMBER() OVER (ORDER BY {order})", "#")


@dataclass(frozen=True)
class ValueList:
    """The values of `term` in `rows`: `funql.execution.Values` in SQL."""

    term: Term
    rows: RowSet | None = None
    """None for one value that needs no table."""
    is_at_most_one: bool = False
    identity: Term | None = None
    """The cells as text, where some have no value in `term`, as "DNF" among numbers has not."""
    origin: Any = None
    """The field that `term` compiles."""
    period: tuple[float, float] | None = None
    """Of a date literal, its first and last key."""

    def to_rows(self, plan: Plan) -> tuple[RowSet, Term]:
        if self.rows is not None:
            return self.rows, self.term
        select = Select(plan, "constant", None)
        select.row_number = lambda: select.export("1", "#")
        return RowSet(plan, select), select.export_term(self.term)

    def count(self, plan: Plan) -> str:
        return "1" if self.rows is None else self.rows.select("size").read_scalar("COUNT(*)")

    def to_scalar(self, plan: Plan, message: str = "the comparison needs one value") -> Term:
        """Return the one value, and make the query fail with `message` if there is not exactly one."""
        if self.rows is None:
            return self.term
        select = self.rows.select("scalar")
        plan.add_check(f"{select.read_scalar('COUNT(*)')} <> 1", message)
        return self.term.map_facets(lambda sql: select.read_scalar(f"MAX({sql})"))
