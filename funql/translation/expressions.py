"""SQL's expressions as fields, and its conditions as filters."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from sqlglot import exp

from funql.binding.names import AGGREGATES
from funql.columns import Kind
from funql.errors import TranslationError
from funql.syntax import Binary, Call, Form, Name, Number, Text, build_call, build_union
from funql.translation.joins import JoinTree, Reference, find_reference

_ARITHMETIC = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/"}
_COMPARISONS = {exp.EQ: "=", exp.NEQ: "!=", exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<="}
_FILTERS = {"=": "eq", "!=": "ne", ">": "gt", ">=": "ge", "<": "lt", "<=": "le"}
_PATTERN_FUNCTIONS = {(True, True): "contains", (False, True): "starts_with", (True, False): "ends_with"}


def build_projection(field: Form, rows: Form) -> Form:
    return Call(field, (rows,)) if isinstance(field, Name) else build_call("proj", field, rows)


def apply_aggregate(name: str, field: Form) -> Form:
    if isinstance(field, Name) and field.segments[-1] not in AGGREGATES:
        return replace(field, view=".".join((*field.segments[1:], name)))
    return build_call(name, field)


def split_operands(node: exp.Expr | None, connector: type[exp.Connector]) -> list[exp.Expr]:
    if node is None:
        return []
    node = node.unnest() if isinstance(node, exp.Paren) else node
    is_split = isinstance(node, connector)
    return [*split_operands(node.this, connector), *split_operands(node.expression, connector)] if is_split else [node]


@dataclass(frozen=True)
class ExpressionTranslator:
    tree: JoinTree
    translate_subquery: Callable[[exp.Expr, bool], Form]
    """Returns a query's values; with True, one value."""
    group_keys: tuple[Form, ...] | None = None
    """None where the rows are not groups."""

    def find_reference(self, node: exp.Expr) -> Reference | None:
        return find_reference(node, self.tree.tables)

    def get_kind(self, node: exp.Expr) -> Kind:
        reference = self.find_reference(node.this if isinstance(node, exp.Max | exp.Min) else node)
        return reference.column.kind if reference else Kind.NUMBER

    def translate_literal(self, node: exp.Expr) -> Form | None:
        if isinstance(node, exp.Neg) and isinstance(node.this, exp.Literal):
            return Number(f"-{node.this.name}")
        if isinstance(node, exp.Literal):
            return Text(node.name) if node.is_string else Number(node.name)
        if isinstance(node, exp.Boolean):
            return Number(str(int(node.this)))
        is_quoted = isinstance(node, exp.Column) and node.this.args.get("quoted")
        return Text(node.name) if is_quoted and not self.find_reference(node) else None  # SQLite's "text"

    def translate_field(self, node: exp.Expr) -> Form:
        node = node.unalias()
        if isinstance(node, exp.Paren):
            return self.translate_field(node.this)
        if isinstance(node, exp.Subquery):
            return self.translate_subquery(node.this, True)
        if reference := self.find_reference(node):
            return self.translate_reference(reference)
        if isinstance(node, exp.AggFunc):
            name, argument = self.split_aggregate(node)
            return Name("count") if argument is None else apply_aggregate(name, argument)
        if symbol := _ARITHMETIC.get(type(node)):  # type: ignore[arg-type]
            return Binary(symbol, self.translate_field(node.this), self.translate_field(node.expression))
        if literal := self.translate_literal(node):
            return literal
        raise TranslationError("unknown column" if isinstance(node, exp.Column) else "unsupported expression", node)

    def translate_reference(self, reference: Reference) -> Form:
        """On groups, SQLite takes a column that is no key from one of the rows."""
        name, path = self.tree.build_name(reference), self.tree.paths[reference.alias]
        if self.group_keys is None or name in self.group_keys:
            return name
        is_determined = path and self.tree.build_name(Reference(self.tree.root, path[0].column)) in self.group_keys
        return name if is_determined else apply_aggregate("first", name)

    def split_aggregate(self, node: exp.AggFunc) -> tuple[str, Form | None]:
        """Return the aggregate's name and its field of the members, which is None for `count(*)`."""
        name, argument = node.key, node.this
        if isinstance(argument, exp.Distinct) and len(argument.expressions) == 1 and name in ("count", "max", "min"):
            name, argument = name.replace("count", "distinct"), argument.expressions[0]
        if name not in AGGREGATES:
            raise TranslationError("unsupported expression", node)
        if name == "count" and (argument is None or argument.is_star):
            return name, None
        field, reference = replace(self, group_keys=None).translate_field(argument), self.find_reference(argument)
        path = self.tree.paths[reference.alias] if reference else ()
        is_repeated = name in ("sum", "avg") and any(key.column.row_counts.max(initial=0) > 1 for key in path)
        return name, build_call("each", field) if is_repeated else field

    def apply_conditions(self, conditions: list[exp.Expr], rows: Form) -> Form:
        """A disjunction is applied first, since each of its branches repeats `rows`."""
        for condition in sorted(conditions, key=lambda condition: not isinstance(condition, exp.Or)):
            rows = self._apply_condition(condition, rows)
        return rows

    def _apply_condition(self, node: exp.Expr, rows: Form) -> Form:
        if isinstance(node, exp.Or):
            branches = split_operands(node, exp.Or)
            return build_union(self.apply_conditions(split_operands(branch, exp.And), rows) for branch in branches)
        if isinstance(node, exp.Not):
            base = self.tree.all_rows if self.group_keys is None else rows
            return build_call("except", rows, self.apply_conditions(split_operands(node.this, exp.And), base))
        if isinstance(node, exp.Between):
            return self._compare(
                "<=", node.this, node.args["high"], self._compare(">=", node.this, node.args["low"], rows)
            )
        if isinstance(node, exp.In) and (query := node.args.get("query")):
            return build_call(
                "is_in", self.translate_field(node.this), self.translate_subquery(query.this, False), rows
            )
        if isinstance(node, exp.In):
            return build_union(self._compare("=", node.this, value, rows) for value in node.expressions)
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
            return build_call("blank", self.translate_field(node.this), rows)
        if isinstance(node, exp.Like):
            return self._match_pattern(node, rows)
        if symbol := _COMPARISONS.get(type(node)):  # type: ignore[arg-type]
            return self._compare(symbol, node.this, node.expression, rows)
        raise TranslationError("unsupported condition", node)

    def _compare(self, symbol: str, left: exp.Expr, right: exp.Expr, rows: Form) -> Form:
        field, value = self.translate_field(left), self.translate_field(right)
        if not (isinstance(right, exp.Subquery) or self.translate_literal(right)):
            return build_call("where", Binary(symbol, field, value), rows)
        if symbol == "=" and isinstance(field, Name) and self.group_keys is None:
            return Call(field, (value, rows))
        return build_call(_FILTERS[symbol], field, value, rows)

    def _match_pattern(self, node: exp.Like, rows: Form) -> Form:
        pattern, field = self.translate_literal(node.expression), self.translate_field(node.this)
        if not isinstance(pattern, Text) or "%" in (text := pattern.text.strip("%")):
            raise TranslationError("unsupported pattern", node)
        function = _PATTERN_FUNCTIONS.get((pattern.text.startswith("%"), pattern.text.endswith("%")))
        test = build_call(function, field, Text(text)) if function else Binary("=", field, pattern)
        return build_call("where", build_call("not", test) if node.args.get("negate") else test, rows)
