"""Steps that select rows by rank, by position or relative to another row."""

from collections.abc import Iterator

from funql.syntax import Call, Form, Name, build_call
from parser_model.linking.literals import NumberLink
from parser_model.steps.column_expressions import ColumnExpression, get_profile
from parser_model.steps.context import QuestionContext, build_literal, get_window
from parser_model.steps.step import A, Step

_ALL = Name("all")
_MAX_COUNT = 100


def build_value_projection(expression: ColumnExpression, rows: Form) -> Form:
    """Return the form that projects `expression` from `rows`."""
    return (
        Call(expression.form, (rows,))
        if isinstance(expression.form, Name)
        else build_call("proj", expression.form, rows)
    )


def _iter_superlative_steps(context: QuestionContext) -> Iterator[Step]:
    for expression in context.ordered_expressions + context.column_pairs.arithmetic_expressions:
        if expression.view not in ("year", "month") or expression in context.primary_expressions:
            for name in ("max", "min"):
                yield from context.offer_step(name, build_call(name, expression.form, A), expression)


def find_count_numbers(context: QuestionContext) -> list[NumberLink]:
    """Return the question's numbers that may be a row count or a rank."""
    return [
        each
        for each in context.links.numbers
        if each.value.is_integer() and 1 <= each.value <= _MAX_COUNT and each.style != "duration"
    ]


def _iter_top_k_steps(context: QuestionContext) -> Iterator[Step]:
    """Yield steps with an integer argument from the question: the second highest, the top 3, the fifth row."""
    for number in (number for number in find_count_numbers(context) if number.value > 1):
        k, span = build_literal(number.value), number.span
        sort_keys = context.primary_expressions + context.column_pairs.arithmetic_expressions
        templates: list[tuple[str, Form, ColumnExpression | None, int]] = []
        if number.style == "ordinal":
            templates.append(("nth", build_call("last", build_call("first", k, A)), None, -1))
            templates += [
                (f"nth_{name}", build_call(name, each.form, k, A), each, get_window(span, 0))
                for each in sort_keys
                for name in ("max", "min")
            ]
        else:
            templates += [
                (f"{name}_k", build_call(name, k, A), None, get_window(span, 2, 1)) for name in ("first", "last")
            ]
            templates += [
                (name, build_call(name, each.form, k, A), each, get_window(span, 2, 7))
                for each in sort_keys
                for name in ("top", "bottom")
            ]
        for name, template, expression, cue_window in templates:
            yield from context.offer_step(
                name, template, expression, span=span, match=number.style, strength=0.8, cue_window=cue_window
            )


def _iter_relative_steps(context: QuestionContext) -> Iterator[Step]:
    for column in context.columns:
        coarser = [ColumnExpression.from_column(column, view) for view in get_profile(column).coarser_views]
        for expression in [context.get_label_expression(column)] * get_profile(column).has_repeats + coarser * bool(
            context.cues["members"]
        ):
            yield from context.offer_step(
                "same",
                build_call("except", Call(expression.form, (build_value_projection(expression, A), _ALL)), A),  # type: ignore[arg-type]
                expression,
            )
    for expression in context.primary_expressions:
        for name, operator in (("above", "gt"), ("below", "lt")):
            yield from context.offer_step(
                name, build_call(operator, expression.form, build_value_projection(expression, A), _ALL), expression
            )


def iter_selection_steps(context: QuestionContext) -> Iterator[Step]:
    for name in ("first", "last", "prev", "next", "before", "after", "streak"):
        yield from context.offer_step(name, build_call(name, A))
    if context.links.table.totals.any():
        yield from context.offer_step("totals", Name("totals"))
    for builder in (_iter_superlative_steps, _iter_top_k_steps, _iter_relative_steps):
        yield from builder(context)
