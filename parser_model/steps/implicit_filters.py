"""Filters with an implicit value: "no medals" is 0, "paid" is a boolean column, "late" compares two dates."""

from collections.abc import Iterator

from funql.columns import Kind
from funql.syntax import Number, build_call
from parser_model.steps.column_expressions import ColumnExpression, get_profile
from parser_model.steps.column_pairs import combine_expressions
from parser_model.steps.context import QuestionContext, build_literal
from parser_model.steps.selections import build_value_projection
from parser_model.steps.step import A, Step

_ZERO = Number("0")
_MAX_UNNAMED_BOOLEANS = 4
_DIFFERENCE_OPERATORS = {
    "exceeds": "gt",
    "trails": "lt",
    "level": "eq",
    "unlike": "ne",
    "reaches": "ge",
    "within": "le",
}


def _iter_blank_and_boolean_filters(context: QuestionContext) -> Iterator[Step]:
    boolean_columns = [column for column in context.columns if get_profile(column).boolean_values]
    for column in context.columns:
        expression, boolean_values = ColumnExpression.from_column(column), get_profile(column).boolean_values
        if get_profile(column).has_blanks or (context.cues["none"] and context.links.headers[column].share >= 0.5):
            yield from context.offer_step("blank", build_call("blank", expression.form, A), expression)
            yield from context.offer_step("filled", build_call("filled", expression.form, A), expression)
        if boolean_values and (context.is_named(column) or len(boolean_columns) <= _MAX_UNNAMED_BOOLEANS):
            for name, cell in zip(("yes", "no"), boolean_values, strict=True):
                value = build_literal(float(cell) if column.kind is Kind.NUMBER else cell)
                yield from context.offer_step(name, build_call("eq", expression.form, value, A), expression)


def _iter_numeric_filters(context: QuestionContext, expression: ColumnExpression) -> Iterator[Step]:
    is_named = context.is_named(expression.columns[0])
    has_negatives = expression.values.levels[1] < 0
    if expression.has_value(0):
        yield from context.offer_step("zero", build_call("eq", expression.form, _ZERO, A), expression)
    elif expression.has_value(1) and expression.view != "number2":
        yield from context.offer_step("one", build_call("eq", expression.form, Number("1"), A), expression)
    if (is_named and expression.has_value(0)) or has_negatives:
        yield from context.offer_step("nonzero", build_call("gt", expression.form, _ZERO, A), expression)
    if is_named or has_negatives:
        yield from context.offer_step("negative", build_call("lt", expression.form, _ZERO, A), expression)
    for name, operator in (("above_average", "gt"), ("below_average", "lt")):
        if is_named and context.cues[operator]:
            yield from context.offer_step(
                name,
                build_call(operator, expression.form, build_call("avg", build_value_projection(expression, A)), A),
                expression,
            )


def iter_implicit_filters(context: QuestionContext) -> Iterator[Step]:
    yield from _iter_blank_and_boolean_filters(context)
    for expression in context.numeric_expressions:
        if expression.view == "margin":
            for name, operator in (("ahead", "gt"), ("behind", "lt"), ("level", "eq")):
                yield from context.offer_step(name, build_call(operator, expression.form, _ZERO, A), expression)
        elif expression.view in ("", "number", "number2") and not get_profile(expression.columns[0]).boolean_values:
            yield from _iter_numeric_filters(context, expression)
    for left, right in context.column_pairs.comparison_pairs:
        expression = combine_expressions("minus", left, right)
        for name, operator in _DIFFERENCE_OPERATORS.items():
            yield from context.offer_step(
                name,
                build_call(operator, expression.form, _ZERO, A),
                expression,
                waive_cue=context.is_expression_named(expression),
            )
    for left, right in context.column_pairs.text_pairs if context.cues["draw"] or context.cues["unlike"] else ():
        column_pair = ColumnExpression(A, left.columns + right.columns, "", Kind.TEXT)
        for name, operator in (("level", "alike"), ("unlike", "unlike")):
            yield from context.offer_step(
                name, build_call(operator, left.form, right.form, A), column_pair, waive_cue=True
            )
    for column in context.columns if context.cues["home"] else ():
        if 5 * sum(text.startswith("at ") for text in column.sample) > len(column.sample):
            expression = ColumnExpression.from_column(column)
            yield from context.offer_step(
                "home", build_call("except", A, build_call("has", expression.form, build_literal("at"), A)), expression
            )
