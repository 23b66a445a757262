"""Operators that keep the rows that pass a test. A blank passes none but `blank`."""

import numpy as np

from funql.columns import Kind, View
from funql.columns.text import build_word_lines, find_phrase, split_words
from funql.execution.comparison import compare_views, compare_with_value, compile_comparison, compile_filter
from funql.execution.fields import Field, Stored, compare_field, compile_field_comparison
from funql.execution.relations import Rows, Values
from funql.operators.registry import OrderedField, TruthField, Value, Words, operator, translates
from funql.sql.plan import Plan, RowSet, ValueList
from funql.sql.terms import Facet


@operator("eq", "{those} whose {column} is {value}", symbol="=")
def filter_equal(column: Field, value: Value, rows: Rows, *, symbol: str) -> Rows:
    return rows.filter(compare_with_value(column.evaluate(rows), value, symbol), column.columns)


@operator("le", "{those} whose {column} is at most {value}", symbol="<=")
@operator("lt", "{those} whose {column} is below {value}", symbol="<")
@operator("atleast", "{those} whose {column} is at least {value}", symbol=">=")
@operator("ge", "{those} whose {column} is at least {value}", symbol=">=")
@operator("gt", "{those} whose {column} is above {value}", symbol=">")
def filter_ordered(column: OrderedField, value: Value, rows: Rows, *, symbol: str) -> Rows:
    return filter_equal(column, value, rows, symbol=symbol)


@translates(filter_equal)
@translates(filter_ordered)
def _compile_filter(plan: Plan, column: Field, value: ValueList, rows: RowSet, *, symbol: str) -> RowSet:
    return rows.filter(compile_filter(column.compile(rows), value.to_scalar(plan), symbol, value.period))


@operator("ne", "{those} whose {column} is not {value}")
def filter_unequal(column: Field, value: Value, rows: Rows) -> Rows:
    """A cell such as "DNF" among numbers is not equal to any of them."""
    return rows.filter(compare_field(column, value, "!=", rows)[0], column.columns)


@translates(filter_unequal)
def _compile_unequal(plan: Plan, column: Field, value: ValueList, rows: RowSet) -> RowSet:
    return rows.filter(compile_field_comparison(column, value.to_scalar(plan), value.period, "!=", rows))


def _build_phrase_facet(text: str) -> Facet:
    phrase = split_words(text)

    def match_levels(view: View) -> np.ndarray:
        levels = view.levels.tolist()
        return np.isin(np.arange(len(levels)), find_phrase(build_word_lines(levels), phrase))

    return Facet(f"has {' '.join(phrase)}", match_levels, is_test=True, substring=max(phrase, key=len, default=""))


@operator("has", "{those} whose {column} has the words '{text}'")
def filter_phrase(column: Field, text: Words, rows: Rows) -> Rows:
    if isinstance(column, Stored) and column.view_name in ("", "text"):  # its words are cached
        matches = np.zeros(len(column.column.texts), dtype=np.bool_)
        matches[column.column.find_phrase(split_words(text))] = True
        return rows.filter(matches.take(column.column.codes), column.columns)
    view = column.evaluate(rows)
    return rows.filter(_build_phrase_facet(text).compute(view)[view.ranks], column.columns)


@translates(filter_phrase)
def _compile_phrase(plan: Plan, column: Field, text: str, rows: RowSet) -> RowSet:
    return rows.filter(column.compile(rows).get_facet(_build_phrase_facet(text)))


@operator("unlike", "{those} whose {column} differs from its {other}", symbol="!=")
@operator("alike", "{those} whose {column} is the same as its {other}", symbol="=")
def filter_pairs(column: Field, other: Field, rows: Rows, *, symbol: str) -> Rows:
    return rows.filter(
        compare_views(column.evaluate(rows), other.evaluate(rows), symbol), column.columns + other.columns
    )


@translates(filter_pairs)
def _compile_pairs(plan: Plan, column: Field, other: Field, rows: RowSet, *, symbol: str) -> RowSet:
    return rows.filter(compile_comparison(column.compile(rows), other.compile(rows), symbol, is_single=False))


@operator("filled", "{those} whose {column} is filled", is_filled=True)
@operator("blank", "{those} whose {column} is blank", is_filled=False)
def filter_presence(column: Field, rows: Rows, *, is_filled: bool) -> Rows:
    filled = column.labels.evaluate(rows).filled
    return rows.filter(filled if is_filled else ~filled, column.columns)


@translates(filter_presence)
def _compile_presence(plan: Plan, column: Field, rows: RowSet, *, is_filled: bool) -> RowSet:
    return rows.filter(f"{column.labels.compile(rows).value} IS {'NOT ' * is_filled}NULL")


@operator("where", "{those} where {condition}")
def filter_condition(condition: TruthField, rows: Rows) -> Rows:
    return rows.filter(
        compare_with_value(condition.evaluate(rows), Values.from_item(Kind.TRUTH, 1), "="), condition.columns
    )


@translates(filter_condition)
def _compile_condition(plan: Plan, condition: Field, rows: RowSet) -> RowSet:
    return rows.filter(f"{condition.compile(rows).value} = 1")


@operator("is_in", "{those} whose {column} is among {values}")
def filter_members(column: Field, values: Values, rows: Rows) -> Rows:
    view, (allowed, allowed_rows) = column.evaluate(rows), values.to_view()
    is_allowed = np.zeros(len(allowed.levels), dtype=np.bool_)
    is_allowed[allowed.ranks[allowed_rows.mask]], is_allowed[0] = True, False
    return rows.filter(is_allowed[view.map_levels(allowed)].take(view.ranks), column.columns)


@translates(filter_members)
def _compile_members(plan: Plan, column: Field, values: ValueList, rows: RowSet) -> RowSet:
    allowed_rows, allowed = values.to_rows(plan)
    select = allowed_rows.select("allowed")
    select.is_distinct = True
    distinct_values = RowSet(plan, select)
    key = select.export(allowed.value)
    joined = rows.add_join("matches", distinct_values, column.compile(rows).value, key)
    return rows.filter(f"{joined.export(key)} IS NOT NULL")
