"""Operators that read values from rows, and that reduce values."""

from dataclasses import replace
from typing import Any

import numpy as np

from funql.columns import Kind, View
from funql.columns.text import build_text_key
from funql.execution.fields import Field, Projection
from funql.execution.group_fields import aggregate_groups, compile_aggregate
from funql.execution.grouping import combine_ranks, find_first_rows
from funql.execution.programs import Category
from funql.execution.relations import Groups, Rows, Values
from funql.operators.registry import (
    FUNCTIONS,
    Amount,
    FieldList,
    Numbers,
    OrderedValues,
    Truth,
    TruthField,
    operator,
    translates,
)
from funql.sql.plan import Grouping, OrderKey, Plan, RowSet, ValueList, format_order_keys
from funql.sql.terms import COUNT_PRECISION, Term


@operator("proj", "the {column} of {rows}")
def project_field(column: Field, rows: Rows) -> Values:
    return Projection(column, rows)


@translates(project_field)
def _compile_projection(plan: Plan, column: Field, rows: RowSet) -> ValueList:
    identity = None if column.labels == column else column.labels.compile(rows)
    return ValueList(column.compile(rows), rows, identity=identity, origin=column)


@operator("card", "the number of {rows}")
def count_rows(rows: Rows) -> Numbers:
    return Values(Kind.NUMBER, np.array([float(len(rows))]), ((rows, rows.filter_columns),))


@translates(count_rows)
def _compile_row_count(plan: Plan, rows: RowSet) -> ValueList:
    return ValueList(Term.from_number(rows.select("count").read_scalar("COUNT(*)"), COUNT_PRECISION))


@operator("card", "the number of values in {values}")
def count_present_values(values: Values) -> Numbers:
    return Values.from_item(Kind.NUMBER, int(np.count_nonzero(values.find_present())), values)


@translates(count_present_values)
def _compile_value_count(plan: Plan, values: ValueList) -> ValueList:
    rows, term = values.to_rows(plan)
    count = rows.select("count").read_scalar(f"COUNT({(values.identity or term).value})")
    return ValueList(Term.from_number(count, COUNT_PRECISION))


@operator("exists", "whether there are any {rows}")
def check_existence(rows: Rows) -> Truth:
    return Values(Kind.TRUTH, np.array([float(len(rows) > 0)]), ((rows, rows.filter_columns),))


@translates(check_existence)
def _compile_existence(plan: Plan, rows: RowSet) -> ValueList:
    return ValueList(Term.from_condition(f"{rows.select('count').read_scalar('COUNT(*)')} > 0"))


@operator("every", "whether {condition} throughout {rows}")
def check_every_row(condition: TruthField, rows: Rows) -> Truth:
    """A row for which the condition is blank is skipped."""
    has_exception = (rows.mask & (condition.evaluate(rows).keys == 0)).any()
    return Values(Kind.TRUTH, np.array([float(not has_exception)]), ((rows, condition.columns),))


@translates(check_every_row)
def _compile_every_row(plan: Plan, condition: Field, rows: RowSet) -> ValueList:
    exceptions = rows.filter(f"{condition.compile(rows).value} = 0")
    return ValueList(Term.from_condition(f"{exceptions.select('count').read_scalar('COUNT(*)')} = 0"))


@operator("distinct", "{values}, without repeats")
def remove_repeated_values(values: Values) -> Values:
    if isinstance(values, Projection) and values.field.labels == values.field and values.rows.order is None:
        firsts = find_first_rows(values.view.ranks, len(values.view.levels), values.rows)[1:]
        return values.gather(np.sort(firsts[firsts >= 0]))
    identities = (values.items if values.exact is None else values.exact).tolist()
    if values.kind is Kind.TEXT:
        identities = list(map(build_text_key, identities))
    elif values.stored is not None:
        texts = values.format_items()
        identities = [
            item if item == item else build_text_key(text) for item, text in zip(identities, texts, strict=True)
        ]
    first_indices: dict[object, int] = {}
    for index, identity in enumerate(identities):
        if identity == identity and identity != "":
            first_indices.setdefault(identity, index)
    return values.take(np.array(list(first_indices.values()), dtype=np.intp))


def _compile_first_occurrences(rows: RowSet, keys: list[str]) -> RowSet:
    order = format_order_keys(rows.get_order_keys()) or keys[0]
    return rows.filter(f"{rows.add_window('ROW_NUMBER()', order, keys=keys)} = 1")


@translates(remove_repeated_values)
def _compile_distinct_values(plan: Plan, values: ValueList) -> ValueList:
    rows, term = values.to_rows(plan)
    if values.identity or rows.order or not getattr(rows.relation, "is_remote", False):
        rows = rows.filter(f"{(values.identity or term).value} IS NOT NULL")
        unparsed = [f"CASE WHEN {term.value} IS NULL THEN {values.identity.value} END"] if values.identity else []
        return ValueList(term, _compile_first_occurrences(rows, [term.value, *unparsed]), identity=values.identity)
    groups = Grouping(rows, [term])  # there may be too many rows to number them all
    row_number = rows.relation.get_row_number()
    order = (OrderKey(groups.aggregate("MIN({})", row_number)),) if row_number else ()
    return ValueList(term.map_facets(groups.read_shared), replace(groups.group_rows, order=order))


@operator("distinct", "{rows}, without repeats", clause="without repeats")
def remove_repeated_rows(columns: FieldList, rows: Rows) -> Rows:
    """It keeps the first row for each combination of the columns, by default the shown ones. Blanks are equal."""
    ids, ranks_by_id = combine_ranks([column.labels.evaluate(rows) for column in columns])
    firsts = find_first_rows(ids.astype(np.intp) + 1, len(ranks_by_id[0]) + 1, rows)
    return rows.with_indices(firsts[firsts >= 0])


@translates(remove_repeated_rows)
def _compile_distinct_rows(plan: Plan, columns: tuple[Field, ...], rows: RowSet) -> RowSet:
    return _compile_first_occurrences(rows, [column.labels.compile(rows).value for column in columns])


def _find_aggregate(name: str) -> Any:
    return next(overload for overload in FUNCTIONS[name] if overload.category is Category.AGGREGATE)


def _reduce(name: str, values: Values, *literals: float) -> Values:
    """No values give no answer, and not 0."""
    view, rows = values.to_view()
    fields = (values.field,) if isinstance(values, Projection) else ()
    result: View = aggregate_groups(_find_aggregate(name), Groups.of_all(rows), fields, [view, *literals])
    return Values.from_view(result, result.filled.nonzero()[0], values.sources)


def _compile_reduction(plan: Plan, values: ValueList, *literals: float, name: str) -> ValueList:
    rows, term = values.to_rows(plan)
    groups = Grouping(rows, [])
    result = compile_aggregate(_find_aggregate(name), groups, (values.origin,) * bool(values.origin), [term, *literals])
    return ValueList(result, groups.group_rows.filter(f"{result.value} IS NOT NULL"), is_at_most_one=True)


@operator("stdev", "the standard deviation of {values}", name="stdev")
@operator("median", "the median of {values}", name="median")
@operator("avg", "the average of {values}", name="avg")
@operator("sum", "the sum of {values}", name="sum")
def reduce_numbers(values: Numbers, *, name: str) -> Numbers:
    return _reduce(name, values)


@operator("min", "the lowest of {values}", name="min")
@operator("max", "the highest of {values}", name="max")
def reduce_to_extreme(values: OrderedValues, *, name: str) -> Values:
    return _reduce(name, values)


@operator("percentile", "percentile {percent} of {values}", name="percentile")
def reduce_to_percentile(values: Numbers, percent: Amount, *, name: str) -> Numbers:
    return _reduce(name, values, percent)


for _kernel in (reduce_numbers, reduce_to_extreme, reduce_to_percentile):
    translates(_kernel)(_compile_reduction)
