"""Steps that group rows, aggregate each group, filter the groups, and compute an answer from them."""

from collections.abc import Iterator
from dataclasses import replace

from funql.columns import Kind
from funql.syntax import Form, Name, Number, build_call
from parser_model.steps.column_expressions import ColumnExpression, get_profile
from parser_model.steps.context import QuestionContext, build_literal, get_window
from parser_model.steps.selections import find_count_numbers
from parser_model.steps.step import AGGREGATE, KEY, A, Step

_DATE_PARTS = {"quarter": "quarter", "weekday": "weekday", "week": "weekday", "hour": "hour"}
"""Words that request grouping by a date view other than year and month."""
_MAX_UNNAMED_AGGREGATES = 8


def _iter_group_keys(context: QuestionContext) -> Iterator[ColumnExpression]:
    requested_views = sorted({_DATE_PARTS[stem] for stem in context.links.question.stems if stem in _DATE_PARTS})
    for column in context.columns:
        if get_profile(column).has_repeats or (context.cues["each"] and context.is_named(column)):
            yield ColumnExpression.from_column(column)
        views = [
            *get_profile(column).substring_views,
            *(view for view in get_profile(column).ordered_views if view == "year"),
        ]
        yield from (
            ColumnExpression.from_column(column, view) for view in views + requested_views * (column.kind is Kind.DATE)
        )


def build_aggregate_field(function_name: str, form: Form) -> Form:
    return (
        replace(form, view=f"{form.view}.{function_name}".lstrip("."))
        if isinstance(form, Name)
        else build_call(function_name, form)
    )


def _iter_aggregate_steps(context: QuestionContext) -> Iterator[Step]:
    measures = [each for each in context.primary_expressions if each.kind is Kind.NUMBER and not each.has_years]
    excluded = [each for each in measures if not context.is_named(each.columns[0])][_MAX_UNNAMED_AGGREGATES:]
    for expression in [
        context.convert_to_requested_unit(each) for each in measures if each not in excluded
    ] + context.column_pairs.arithmetic_expressions:
        extremes = ("max", "min") if context.cues["each"] and len(expression.columns) == 1 else ()
        for function_name in ("sum", "avg", "median", *extremes):
            if context.cues["avg"] or function_name != "avg" or context.is_named(expression.columns[0]):
                yield from context.offer_step(
                    f"each_{function_name}",
                    A,
                    expression,
                    group_fields=(build_aggregate_field(function_name, expression.form),),
                )
    for column in filter(context.is_named, context.columns):
        expression = ColumnExpression.from_column(column)
        yield from context.offer_step(
            "each_distinct", A, expression, group_fields=(build_aggregate_field("distinct", expression.form),)
        )


def _iter_group_selections(context: QuestionContext) -> Iterator[Step]:
    yield from context.offer_step("most", build_call("max", AGGREGATE, A))
    yield from context.offer_step("least", build_call("min", AGGREGATE, A))
    yield from context.offer_step("repeated", build_call("gt", Name("count"), Number("1"), A))
    for number in context.links.numbers:
        k, span = build_literal(number.value), number.span
        templates = []
        if number.style not in ("ordinal", "duration"):
            templates += [
                (f"having_{name}", build_call(name, AGGREGATE, k, A), get_window(span))
                for name in ("gt", "ge", "lt", "le")
            ]
        if number in find_count_numbers(context) and number.style == "ordinal":
            templates += [
                (name, build_call(operator, AGGREGATE, k, A), get_window(span, 0))
                for name, operator in (("nth_most", "max"), ("nth_least", "min"))
            ]
        elif number in find_count_numbers(context):
            templates.append(("having_eq", build_call("eq", AGGREGATE, k, A), -1))
            templates += [
                (f"{operator}_groups", build_call(operator, AGGREGATE, k, A), get_window(span, 2, 7))
                for operator in ("top", "bottom")
            ]
        for name, template, cue_window in templates:
            yield from context.offer_step(
                name, template, span=span, match=number.style, strength=0.8, cue_window=cue_window
            )


def iter_group_steps(context: QuestionContext) -> Iterator[Step]:
    grouping_steps = [
        step
        for expression in _iter_group_keys(context)
        for step in context.offer_step(
            "group", build_call("group", expression.form, A), expression, group_fields=(expression.form,)
        )
    ]
    if grouping_steps:
        yield from grouping_steps
        yield from _iter_aggregate_steps(context)
        yield from _iter_group_selections(context)
        yield from context.offer_step("key", build_call("proj", KEY, A))
        yield from context.offer_step("figure", build_call("proj", AGGREGATE, A))
        yield from context.offer_step("count_groups", build_call("card", A))
        yield from context.offer_step("members", build_call("sum", build_call("proj", Name("count"), A)))
        yield from context.offer_step("any_groups", build_call("exists", A))
        yield from context.offer_step("avg_of_groups", build_call("avg", build_call("proj", AGGREGATE, A)))
        yield from context.offer_step("breakdown", build_call("by", AGGREGATE, A))
