"""SQL queries as forms. Blanks, letter case, ties and types follow FunQL's rules, so a form may give other rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import sqlglot
from sqlglot import exp

from funql.binding import bind
from funql.binding.scope import build_column_name
from funql.columns import Kind
from funql.errors import TranslationError
from funql.syntax import Binary, Form, Number, build_call
from funql.table import Schema, Table
from funql.translation.expressions import ExpressionTranslator, build_projection, split_operands
from funql.translation.joins import Edge, JoinTree, Reference, find_reference, iter_directions, list_aliases

_REDUCTIONS = ("sum", "avg", "max", "min")


@dataclass(frozen=True)
class _Query:
    translator: ExpressionTranslator
    rows: Form
    outputs: tuple[Form, ...]
    """Fields of `rows`."""
    references: tuple[Reference | None, ...]
    """The column of each output that is one."""
    is_distinct: bool = False
    value: Form | None = None
    """The whole query, if it is one aggregate."""

    @property
    def is_grouped(self) -> bool:
        return self.translator.group_keys is not None

    def build_values(self) -> Form:
        return self.value or build_projection(self.outputs[0], self.rows)

    def build_form(self) -> Form:
        keys, reference = self.translator.group_keys, self.references[0]
        if self.value:
            return self.value
        if len(self.outputs) == 1 and not (reference and reference.column.is_blank.any()):  # a list drops blanks
            return build_call("distinct", self.build_values()) if self.is_distinct else self.build_values()
        if keys and self.outputs[:-1] == keys and self.references[-1] is None:
            return build_call("by", self.outputs[-1], self.rows)
        is_whole = self.outputs == tuple(
            map(build_column_name, self.translator.tree.tables[self.translator.tree.root].columns)
        )
        table = self.rows if is_whole and keys is None else build_call("select", *self.outputs, self.rows)
        return build_call("distinct", table) if self.is_distinct else table


def _list_used_aliases(nodes: Sequence[exp.Expr], tables: Mapping[str, Table]) -> set[str]:
    descendants = (item for node in nodes for item in node.walk(prune=lambda item: isinstance(item, exp.Subquery)))
    return {reference.alias for item in descendants if (reference := find_reference(item, tables))}


@dataclass(frozen=True)
class _Translator:
    schema: Schema

    def _translate_subquery(self, node: exp.Expr, is_scalar: bool) -> Form:
        query = self.translate_query(node)
        if is_scalar and len(bind(query.build_values(), self.schema).evaluate()) > 1:  # SQLite takes the first row
            query = replace(query, rows=build_call("first", query.rows))
        return query.build_values()

    def _join_tables(
        self,
        tables: Mapping[str, Table],
        edges: Sequence[Edge],
        conditions: Sequence[exp.Expr],
        needed: Collection[str],
    ) -> tuple[ExpressionTranslator, Form]:
        """Start from the table that reaches most others, among them the `needed` aliases. The rest only filter it."""
        trees = [JoinTree.build(self.schema, tables, edges, alias) for alias in tables]
        tree = max(trees, key=lambda tree: (tree.paths.keys() >= set(needed), len(tree.paths)))
        others = {alias: table for alias, table in tables.items() if alias not in tree.paths}
        own = [condition for condition in conditions if not _list_used_aliases([condition], tables) & others.keys()]
        other_conditions = [condition for condition in conditions if not any(condition is item for item in own)]
        links = [edge for edge in iter_directions(edges) if edge[0].alias in tree.paths and edge[1].alias in others]
        if (
            others.keys() & needed
            or _list_used_aliases(other_conditions, tables) - others.keys()
            or (others and not links)
        ):
            raise TranslationError("no key leads from one table to all the others", ", ".join(tables))
        translator = ExpressionTranslator(tree, self._translate_subquery)
        rows = translator.apply_conditions(own, tree.all_rows)
        followed = {(key.column, key.target_column) for path in tree.paths.values() for key in path}
        for first, second in edges:
            is_key = followed & {(first.column, second.column), (second.column, first.column)}
            if {first.alias, second.alias} <= tree.paths.keys() and not is_key:
                rows = build_call("where", Binary("=", tree.build_name(first), tree.build_name(second)), rows)
        for source, target in links:
            inner_edges = [edge for edge in edges if edge[0].alias in others and edge[1].alias in others]
            component = {target.alias}
            for _ in others:
                component |= {end.alias for start, end in iter_directions(inner_edges) if start.alias in component}
            inner, inner_rows = self._join_tables(
                {alias: others[alias] for alias in others if alias in component},
                [edge for edge in inner_edges if edge[0].alias in component],
                [item for item in other_conditions if _list_used_aliases([item], tables) <= component],
                [target.alias],
            )
            values = build_projection(inner.tree.build_name(target), inner_rows)
            rows = build_call("is_in", tree.build_name(source), values, rows)
        filtered = _list_used_aliases([item for item in own if not item.find(exp.Or, exp.Not)], tables)
        for reference in (item for item in tree.list_partial_joins() if item.alias not in filtered):
            rows = build_call("filled", tree.build_name(reference, follows_last_key=True), rows)
        return translator, rows

    def _translate_source(self, query: exp.Select) -> tuple[ExpressionTranslator, Form]:
        tables, edges, conditions = list_aliases(query, self.schema), [], []
        where = query.args.get("where")
        for clause in (*(join.args.get("on") for join in query.args.get("joins", ())), where and where.this):
            for condition in split_operands(clause, exp.And):
                first, second = (
                    find_reference(condition.args.get(name, condition), tables) for name in ("this", "expression")
                )
                if isinstance(condition, exp.EQ) and first and second and first.alias != second.alias:
                    edges.append((first, second))
                elif not isinstance(condition, exp.Boolean):  # sqlglot gives a join with no ON the condition TRUE
                    conditions.append(condition)
        clauses = [*query.expressions, *filter(None, map(query.args.get, ("group", "having", "order")))]
        has_star = any(node.is_star for node in query.expressions)
        return self._join_tables(tables, edges, conditions, tables if has_star else _list_used_aliases(clauses, tables))

    def _apply_order(self, query: exp.Expr, translator: ExpressionTranslator, rows: Form) -> Form:
        keys = query.args["order"].expressions if query.args.get("order") else []
        count = Number(query.args["limit"].expression.name) if query.args.get("limit") else None
        if query.args.get("offset"):
            raise TranslationError("unsupported clause", query.args["offset"])
        if count and len(keys) == 1 and translator.get_kind(keys[0].this) is not Kind.TEXT:
            field, is_descending = translator.translate_field(keys[0].this), keys[0].args.get("desc")
            if count.digits == "1":
                return build_call("max" if is_descending else "min", field, rows)
            return build_call("top" if is_descending else "bottom", field, count, rows)
        for key in reversed(keys):
            rows = build_call(
                "sort_desc" if key.args.get("desc") else "sort", translator.translate_field(key.this), rows
            )
        return rows if count is None else build_call("first", *[count] * (count.digits != "1"), rows)

    def _build_value(self, translator: ExpressionTranslator, node: exp.Expr, rows: Form) -> Form | None:
        if (
            isinstance(node, exp.Sub)
            and isinstance(node.this, exp.AggFunc)
            and isinstance(node.expression, exp.AggFunc)
        ):
            left, right = (self._build_value(translator, side, rows) for side in (node.this, node.expression))
            return left and right and Binary("-", left, right)
        if not isinstance(node, exp.AggFunc):
            return None
        name, field = translator.split_aggregate(node)
        values = build_projection(field, rows) if field else rows
        if name in _REDUCTIONS:
            return build_call(name, values)
        return build_call("card", build_call("distinct", values) if name == "distinct" else values)

    def _translate_select(self, query: exp.Select) -> _Query:
        source = query.args.get("from_")
        if source and isinstance(source.this, exp.Subquery) and query.expressions[0].sql().lower() == "count(*)":
            inner = self.translate_query(source.this.this)
            if len(query.expressions) == 1 and not any(map(query.args.get, ("where", "joins", "group"))):
                return replace(inner, value=build_call("card", inner.build_form() if inner.is_distinct else inner.rows))
        translator, rows = self._translate_source(query)
        nodes = [node.unalias() for node in query.expressions]
        group, having = query.args.get("group"), query.args.get("having")
        keys = tuple(dict.fromkeys(map(translator.translate_field, group.expressions if group else ())))
        aggregates = [node for node in nodes if node.find(exp.AggFunc)]
        bare_fields = {translator.translate_field(node) for node in nodes if translator.find_reference(node)} - {*keys}
        extremes = [node for node in aggregates if isinstance(node, exp.Max | exp.Min)]
        value = None
        if bare_fields and len(aggregates) == len(extremes) == 1 and not (having or query.args.get("order")):
            # SQLite takes the other columns from the row that has the extreme value.
            rows = build_call("partition", *keys, rows) if keys else rows
            rows = build_call(extremes[0].key, translator.translate_field(extremes[0].this), rows)
            nodes = [node.this if node is extremes[0] else node for node in nodes]
        elif keys:
            translator = replace(translator, group_keys=keys)
            rows = translator.apply_conditions(
                split_operands(having and having.this, exp.And), build_call("group", *keys, rows)
            )
            rows = self._apply_order(query, translator, rows)
        elif aggregates:
            value = self._build_value(translator, nodes[0], rows) if len(nodes) == 1 else None
            translator = replace(translator, group_keys=())
        else:
            rows = self._apply_order(query, translator, rows)
        columns: list[tuple[Form, Reference | None]] = []
        for node in nodes:
            if node.is_star:
                aliases = (alias for alias in translator.tree.tables if node.text("table").lower() in ("", alias))
                references = [
                    Reference(alias, column) for alias in aliases for column in translator.tree.tables[alias].columns
                ]
                columns += [(translator.translate_reference(reference), reference) for reference in references]
            else:
                columns.append((translator.translate_field(node), translator.find_reference(node)))
        outputs, output_references = zip(*columns, strict=True)
        is_distinct = bool(query.args.get("distinct")) and not (keys and set(keys) <= set(outputs))
        return _Query(translator, rows, outputs, output_references, is_distinct, value)

    def _unite_queries(self, first: _Query, second: _Query) -> _Query:
        """Both results have to be rows of one table: the one that holds their columns, or that those refer to."""
        if first.outputs == second.outputs and first.translator == second.translator and not first.is_grouped:
            return replace(first, rows=build_call("either", first.rows, second.rows))
        targets = {key.column: key.target_column for key in self.schema.keys}
        columns, other_columns = ([item and item.column for item in query.references] for query in (first, second))
        if columns != other_columns:
            columns, other_columns = (
                [item and targets.get(item, item) for item in listed] for listed in (columns, other_columns)
            )
        table = next((table for table in self.schema.tables.values() if {*columns} <= {*table.columns}), None)
        if table is None or columns != other_columns:
            raise TranslationError("union of different columns", ", ".join(map(str, first.outputs + second.outputs)))
        tree = JoinTree(self.schema, {"": table}, "", {"": ()})
        references = tuple(Reference("", column) for column in columns if column)
        outputs = tuple(map(tree.build_name, references))
        branches = (
            query.rows
            if query.outputs == outputs and query.translator.tree.all_rows == tree.all_rows and not query.is_grouped
            else build_call("is_in", outputs[0], query.build_values(), tree.all_rows)
            for query in (first, second)
        )
        return _Query(
            replace(first.translator, tree=tree, group_keys=None), build_call("either", *branches), outputs, references
        )

    def translate_query(self, query: exp.Expr) -> _Query:
        if isinstance(query, exp.Select):
            return self._translate_select(query)
        if not isinstance(query, exp.SetOperation) or not query.args.get("distinct"):
            raise TranslationError("unsupported query", query)
        first, second = self.translate_query(query.this), self.translate_query(query.expression)
        if first.value or second.value or len(first.outputs) != len(second.outputs):
            raise TranslationError("set operation on aggregates", query)
        if isinstance(query, exp.Union):
            first = self._unite_queries(first, second)
        else:
            is_negated = isinstance(query, exp.Except)
            rows = first.translator.tree.all_rows if is_negated and not first.is_grouped else first.rows
            for field, other in zip(first.outputs, second.outputs, strict=True):
                rows = build_call("is_in", field, build_projection(other, second.rows), rows)
            first = replace(first, rows=build_call("except", first.rows, rows) if is_negated else rows)
        return replace(first, rows=self._apply_order(query, first.translator, first.rows), is_distinct=True)


def translate_sql(sql: str, schema: Schema) -> Form:
    try:
        query = sqlglot.parse_one(sql, read="sqlite")
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        raise TranslationError("invalid SQL", str(error).splitlines()[0]) from error
    return _Translator(schema).translate_query(query).build_form()
