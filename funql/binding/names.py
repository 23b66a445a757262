"""The field that a dotted name refers to on a relation: a column, a view, a related table's field or an aggregate."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from funql.binding.literals import build_text_constant
from funql.binding.scope import Scope, build_column_name
from funql.columns import VIEWS, Kind
from funql.columns.flags import MAX_FLAG_TEXTS, find_spelling_pair, is_flag_word, respell_flag
from funql.columns.text import to_identifier
from funql.errors import BindingError, Span
from funql.execution.fields import Computed, Field, Scalar, Stored
from funql.execution.group_fields import Aggregate, GroupCount, GroupKey
from funql.execution.linked_fields import Inherited, Rollup, follow_keys
from funql.execution.programs import Category, Operator, RowsType
from funql.execution.relation_types import GroupsType, SplitType, UnpivotType, describe_type
from funql.operators import FUNCTIONS, OPERATORS
from funql.operators.registry import DateView, LabelView, NumberView, OrderedView, TextView, TruthView
from funql.syntax import Name
from funql.table import Key, Table
from funql.table.keys import to_singular

_MAX_LISTED_COLUMNS = 30
_ALLOWED_KINDS = {
    NumberView: (Kind.NUMBER, Kind.TRUTH),
    OrderedView: (Kind.NUMBER, Kind.DATE, Kind.TRUTH),
    TextView: (Kind.TEXT,),
    DateView: (Kind.DATE,),
    TruthView: (Kind.TRUTH,),
}
_RESULT_KINDS = {NumberView: Kind.NUMBER, TruthView: Kind.TRUTH}
_FISCAL_VIEWS = ("fiscal_year", "fiscal_quarter")
_OUTER_AGGREGATES = {"count": "sum", "sum": "sum", "max": "max", "min": "min"}
AGGREGATES = {
    name: overload
    for name, overloads in FUNCTIONS.items()
    for overload in overloads
    if overload.category is Category.AGGREGATE and len(overload.slots) == 1
}
"""Those that can follow a dot."""

type Segments = tuple[str, ...]


def explain_text_kind(field: Field) -> str:
    """Return a hint for a field that holds text where a number is needed."""
    stored = [node for node in field.walk() if isinstance(node, Stored)]
    if stored and not stored[0].column.filled_row_count:
        return f"{stored[0].column.name} has no values: no row fills it."
    if stored and (reason := stored[0].column.text_reason):
        return f"{stored[0].column.name} is text, since {reason}. Its view .number reads each cell's number."
    if stored and stored[0].column.sample and stored[0].column.kind is Kind.TEXT:
        name, cell = build_column_name(stored[0].column), stored[0].column.sample[0][:40]
        return f"{name} has cells such as {cell!r}. A view reads a part of each, as in {name}.number or {name}.date."
    return "A view reads a value out of other cells, as in result.number or date.year."


def find_flag_spellings(field: Field) -> tuple[str, str] | None:
    """Return how a text column writes no and yes, if it holds nothing else."""
    stored = next((node for node in field.walk() if isinstance(node, Stored)), None)
    if (
        field.kind is not Kind.TEXT
        or stored is None
        or isinstance(field, Computed)
        or len(stored.column.texts) > MAX_FLAG_TEXTS
    ):
        return None
    return find_spelling_pair(stored.column.folded_texts)


def spell_flag(field: Field, text: str) -> str:
    """Return `text` as `field` writes it, if it is yes or no and the column has True and False or the like."""
    spellings = find_flag_spellings(field) if is_flag_word(text) else None  # which may cost an engine a scan
    return respell_flag(text, spellings) if spellings else text


def convert_flag(field: Field) -> Field:
    """Return a column of yes and no as truths, and any other field as it is."""
    if spellings := find_flag_spellings(field):
        return apply_function(FUNCTIONS["="][0], (field, Scalar(build_text_constant(spellings[1], spellings[1]))))
    return field


def check_argument(operator: Operator, slot: Any, field: Field, span: Span | None) -> Field:
    """Return `field` as `slot` takes it."""
    field = convert_flag(field) if slot in (NumberView, TruthView) else field
    if slot is LabelView:
        return field.labels
    if slot is TextView and isinstance(field, Stored) and not field.view_name:
        return Stored(field.table, field.column, "text")
    if slot in _ALLOWED_KINDS and field.kind not in _ALLOWED_KINDS[slot]:
        expected = "numbers or dates" if slot is OrderedView else describe_type(_ALLOWED_KINDS[slot][0])
        message = f"{operator.name} takes {expected}, but {field.title} holds {describe_type(field.kind)}"
        raise BindingError(message, hint=explain_text_kind(field), span=span)
    return field


def apply_function(operator: Operator, arguments: tuple[Any, ...]) -> Field:
    fields = [argument for argument in arguments if isinstance(argument, Field)]
    kind = _RESULT_KINDS.get(operator.returns, fields[-1].kind)
    return (Aggregate if operator.category is Category.AGGREGATE else Computed)(operator, arguments, kind)


def find_group_key(groups: GroupsType, field: Field) -> Field | None:
    """Return `field` of the members as a field of `groups`, if it is a key or a key determines it."""
    for index, key in enumerate(groups.keys):
        if key in (field, field.labels):
            return GroupKey(key, index)
    link = (field.grain or (None,))[0]
    if isinstance(link, Key) and any(
        isinstance(key, Stored) and key.column is link.column and key.view_name in ("", "text") for key in groups.keys
    ):
        return GroupKey(field, None)
    return None


@dataclass(frozen=True)
class NameResolver:
    scope: Scope
    span: Span | None

    def resolve(self, relation: Any, segments: Segments) -> Field:
        if len(segments) > 1 and segments[-1] in _FISCAL_VIEWS and not self._is_key(relation, segments):
            (operator,) = FUNCTIONS[segments[-1]]
            date = check_argument(operator, DateView, self.resolve(relation, segments[:-1]), self.span)
            return apply_function(operator, (date, self.scope.glossary.fiscal_year_start))
        if isinstance(relation, GroupsType):
            return self._resolve_on_groups(relation, segments)
        if isinstance(relation, UnpivotType):
            return self._resolve_on_unpivoted(relation, segments)
        if isinstance(relation, SplitType) and relation.table.find_column(segments[0]) is relation.column:
            return relation.build_item_field(self._check_view(segments))
        if isinstance(relation, SplitType):
            return Inherited(self.resolve(relation.table, segments))
        return self._resolve_on_table(relation, segments)

    def try_resolve(self, relation: Any, segments: Segments) -> Field | None:
        try:
            return self.resolve(relation, segments)
        except BindingError:
            return None

    def _is_key(self, relation: Any, segments: Segments) -> bool:
        keys = relation.keys if isinstance(relation, GroupsType) else ()
        return any(key == self.try_resolve(relation.members.relation, segments) for key in keys)

    def _check_view(self, segments: Segments) -> str:
        view_name = ".".join(segments[1:])
        if view_name and view_name not in VIEWS:
            is_aggregate = segments[-1] in AGGREGATES
            hint = (
                f"{segments[-1]} is an aggregate, which needs groups or select."
                if is_aggregate
                else f"The views are: {', '.join(VIEWS)}"
            )
            close = [] if is_aggregate else get_close_matches(view_name, [*VIEWS, *AGGREGATES], n=1)
            raise BindingError(
                f"there is no view {view_name!r}",
                hint=f"did you mean {close[0]!r}? {hint}" if close else hint,
                span=self.span,
            )
        return view_name

    def _resolve_on_unpivoted(self, relation: UnpivotType, segments: Segments) -> Field:
        for group in relation.groups:
            if segments[0] == group.name or (segments[0] == "cell" and len(relation.groups) == 1):
                return relation.build_cell_field(group, self._check_view(segments))
        header = relation.build_header_field(segments[0], self._check_view(segments) if segments[0] == "header" else "")
        header = header if segments[0] == "header" or len(segments) == 1 else None
        if segments[0] == "header" and header is None:
            message = f"not every header has a {segments[-1]}: {', '.join(relation.labels[:5])}"
            raise BindingError(message, span=self.span)
        return header or Inherited(self.resolve(relation.table, segments))

    def _resolve_on_groups(self, groups: GroupsType, segments: Segments) -> Field:
        members, name = groups.members.relation, segments[-1]
        if segments == ("count",):
            return GroupCount()
        if segments == ("key",) and len(groups.keys) == 1:
            return GroupKey(groups.keys[0], 0)
        if len(segments) > 1 and name in AGGREGATES:
            # On groups of customers, `orders.count` is the sum of each customer's `orders.count`.
            rollup = self.try_resolve(members, segments)
            if rollup and (key := find_group_key(groups, rollup)):
                return key
            if rollup and name in _OUTER_AGGREGATES and not self.try_resolve(members, segments[:-1]):
                return apply_function(AGGREGATES[_OUTER_AGGREGATES[name]], (rollup,))
            operator = AGGREGATES[name]
            return apply_function(
                operator,
                (check_argument(operator, operator.slots[0], self.resolve(members, segments[:-1]), self.span),),
            )
        field = self.resolve(members, segments)
        if key := find_group_key(groups, field):
            return key
        for index, key in enumerate(groups.keys):  # `date` names the key `date.year`
            if (
                isinstance(key, Stored)
                and isinstance(field, Stored)
                and key.column is field.column
                and not field.view_name
            ):
                return GroupKey(key, index)
        written = ".".join(segments)
        example = f"{written}.{'sum' if field.kind is Kind.NUMBER else 'first'}"
        hint = f"They have their keys, count, and aggregates such as {example}. Or add it as a key of group."
        raise BindingError(f"groups have no column {written!r}", hint=hint, span=self.span)

    def _resolve_on_table(self, table: Table, segments: Segments) -> Field:
        column = table.find_column(segments[0])
        if column is None or len(segments) > 1:
            if self.scope.schema and (related := self._resolve_related(table, segments)):
                return related
            default_date = self.scope.glossary.default_date
            if column is None and segments[0] == "date" and default_date:
                column = table.find_column(default_date)
        return Stored(table, column, self._check_view(segments)) if column else self._raise_missing(table, segments[0])

    def _find_named_table(self, name: str) -> Table | None:
        assert self.scope.schema
        tables = self.scope.schema.tables
        return next(
            (table for title, table in tables.items() if to_identifier(name) in (title, to_singular(title))), None
        )

    def _resolve_related(self, table: Table, segments: Segments) -> Field | None:
        assert self.scope.schema
        head, rest, column = segments[0], segments[1:], table.find_column(segments[0])
        keys = [
            key
            for key in self.scope.schema.keys
            if key.table is table and (key.column is column or (not column and key.role == head))
        ]
        if keys and not rest:
            return Stored(table, keys[0].column)
        if keys:
            is_view = len(rest) == 1 and rest[0] in VIEWS and not keys[0].target_table.find_column(rest[0])
            return None if is_view else follow_keys((keys[0],), self.resolve(keys[0].target_table, rest))
        target = self._find_named_table(head)
        if target is None or not rest or (column and len(rest) == 1 and rest[0] in VIEWS):
            return None
        if rest[-1] in AGGREGATES and (rollup := self.find_rollup_path(table, segments[:-1])):
            path, inner = rollup
            return Rollup(path, self.resolve(GroupsType((), RowsType(target)), (*inner, rest[-1])))
        paths = self.scope.schema.find_paths(table, target)
        if paths:
            return follow_keys(self._choose_path(paths, head), self.resolve(target, rest))
        if self.scope.schema.find_paths(target, table):
            hint = f"Aggregate them, as in {head}.count or {'.'.join(segments)}.sum, or start from {head}."
            raise BindingError(f"each of these rows has many {head}", hint=hint, span=self.span)
        hint = "`funql describe` shows the keys, and a glossary's [keys] adds one."
        raise BindingError(
            f"no key leads from {self.scope.schema.get_name(table)} to {head}", hint=hint, span=self.span
        )

    def find_rollup_path(self, table: Table, segments: Segments) -> tuple[tuple[Key, ...], Segments] | None:
        """Return the keys by which the table that `segments` start with refers to `table`, and the other segments."""
        target = self._find_named_table(segments[0]) if self.scope.schema else None
        if target is None or not self.scope.schema or not (paths := self.scope.schema.find_paths(target, table)):
            return None
        named = [
            path for path in paths if len(paths) > 1 and segments[1:2] in ((path[0].column.name,), (path[0].role,))
        ]
        if len(named) == 1:
            return named[0], segments[2:]
        return self._choose_path(paths, segments[0], prefix=f"{segments[0]}."), segments[1:]

    def _choose_path(self, paths: list[tuple[Key, ...]], name: str, prefix: str = "") -> tuple[Key, ...]:
        if len(paths) == 1:
            return paths[0]
        spelled = [prefix + ".".join(key.column.name for key in (path[:1] if prefix else path)) for path in paths]
        message = f"{len(paths)} paths lead to {name}: {', '.join(' then '.join(map(str, path)) for path in paths[:4])}"
        raise BindingError(message, hint=f"Name the key in its place: {' or '.join(spelled[:4])}", span=self.span)

    def _raise_missing(self, table: Table, name: str) -> Field:
        names = [column.name for column in table.columns]
        related = {}
        if schema := self.scope.schema:
            keys = (key for key in schema.keys if key.table is table)
            related = {column.name: f"{key.role}.{column.name}" for key in keys for column in key.target_table.columns}
        terms = [*map(to_identifier, (*self.scope.glossary.measures, *self.scope.glossary.conditions))]
        close = get_close_matches(name.lower(), [*names, *related, *terms, *OPERATORS, *FUNCTIONS], n=1)
        suggestion = close and (close[0] if close[0] in names else related.get(close[0], close[0]))
        listed = ", ".join(str(Name(name)) for name in names[:_MAX_LISTED_COLUMNS]) + ", ..." * (
            len(names) > _MAX_LISTED_COLUMNS
        )
        owner = schema.get_name(table) if schema and table in schema.titles else "this table"
        hint = f"did you mean {suggestion!r}? " * bool(suggestion and suggestion != name) + f"The columns are: {listed}"
        raise BindingError(f"{owner} has no column {name!r}", hint=hint, span=self.span)
