"""Steps that compute values from rows, and that combine two values into one."""

from collections.abc import Iterator

from funql.columns import Kind
from funql.syntax import Binary, Form, Name, Number, Text, build_call
from parser_model.linking.question import build_span
from parser_model.steps.column_expressions import ColumnExpression, get_profile
from parser_model.steps.column_pairs import combine_expressions
from parser_model.steps.context import QuestionContext, build_literal, get_window
from parser_model.steps.cues import OPPOSITES
from parser_model.steps.selections import build_value_projection
from parser_model.steps.step import A, B, Step


def build_percentage(part: Form, whole: Form) -> Form:
    return Binary("*", Binary("/", part, whole), Number("100"))


def build_growth_rate(before: Form, after: Form) -> Form:
    return build_percentage(Binary("-", after, before), before)


_BINARY_TEMPLATES: dict[str, Form] = {
    "difference": build_call("abs", Binary("-", A, B)),
    "change": Binary("-", B, A),
    "reversed_change": Binary("-", A, B),
    "growth": build_growth_rate(A, B),
    "reversed_growth": build_growth_rate(B, A),
    "ratio": Binary("/", A, B),
    "share": build_percentage(B, A),
    "fraction": Binary("/", B, A),
    "greater": Binary(">", A, B),
    "less": Binary("<", A, B),
    "equal": Binary("=", A, B),
    "over": Binary(">", B, A),
    "under": Binary("<", B, A),
    "at_least": Binary(">=", B, A),
}


def _iter_projection_steps(context: QuestionContext) -> Iterator[Step]:
    for column in context.columns:
        expression = ColumnExpression.from_column(column)
        yield from context.offer_step("project", build_value_projection(expression, A), expression)
        if (get_profile(column).has_repeats and context.cues["count"]) or (
            context.cues["distinct"] and context.is_named(column)
        ):
            yield from context.offer_step(
                "distinct",
                build_call("card", build_call("distinct", build_value_projection(expression, A))),
                expression,
            )
        is_weekday_requested = column.kind is Kind.DATE and not {"week", "weekday"}.isdisjoint(
            context.links.question.words
        )
        for part in (
            ColumnExpression.from_column(column, view)
            for view in get_profile(column).substring_views + ("weekday",) * is_weekday_requested
        ):
            yield from context.offer_step("part", build_value_projection(part, A), part)
        for view in get_profile(column).coarser_views if context.cues["distinct"] else ():
            part = ColumnExpression.from_column(column, view)
            yield from context.offer_step(
                "distinct", build_call("card", build_call("distinct", build_value_projection(part, A))), part
            )


def _iter_numeric_steps(context: QuestionContext) -> Iterator[Step]:
    for expression in [
        *map(context.convert_to_requested_unit, context.numeric_expressions),
        *context.column_pairs.arithmetic_expressions,
    ]:
        is_stored = isinstance(expression.form, Name)
        if expression.view:
            yield from context.offer_step("number", build_value_projection(expression, A), expression)
        elif not get_profile(expression.columns[0]).has_bare_numbers:
            number = ColumnExpression.from_column(expression.columns[0], "number")
            yield from context.offer_step("number", build_value_projection(number, A), number)
        if is_stored and expression.view not in ("gap", "margin", "combined", "items", "years"):
            highest, lowest = (
                build_value_projection(expression, build_call("first", build_call(operator, expression.form, A)))
                for operator in ("max", "min")
            )
            yield from context.offer_step("range", Binary("-", highest, lowest), expression)
        is_named = context.links.headers[expression.columns[0]].share == 1 and expression.view == ""
        if not is_stored or (expression.view != "margin" and (is_named or not expression.has_years)):
            for name in ("sum", "avg", "median")[expression.view in ("ratio", "inverse") :]:
                yield from context.offer_step(name, build_call(name, build_value_projection(expression, A)), expression)


def _iter_column_pair_steps(context: QuestionContext) -> Iterator[Step]:
    for a, b in context.column_pairs.named_pairs:
        expression, totals = (
            combine_expressions("minus", a, b),
            [build_call("sum", build_value_projection(each, A)) for each in (a, b)],
        )
        if context.cues["difference"]:
            yield from context.offer_step(
                "number", build_call("abs", build_value_projection(expression, A)), expression, match="number"
            )
        for comparison_move, choice_move, symbol in (
            ("column_exceeds", "greater_column", ">"),
            ("column_trails", "lesser_column", "<"),
        ):
            comparison, titles = Binary(symbol, *totals), (Text(each.columns[0].title) for each in (a, b))
            if "or" in context.links.question.words:
                yield from context.offer_step(choice_move, build_call("if", comparison, *titles), expression)
            else:
                yield from context.offer_step(comparison_move, comparison, expression)
    for a, b in context.column_pairs.ratio_pairs or context.column_pairs.named_pairs:
        for view, left, right in (("ratio", a, b), ("inverse", b, a)):
            expression, totals = (
                combine_expressions(view, left, right),
                [build_call("sum", build_value_projection(each, A)) for each in (left, right)],
            )
            yield from context.offer_step("quotient", Binary("/", *totals), expression)
            yield from context.offer_step("percentage", build_percentage(*totals), expression)
            if context.cues["change"]:
                yield from context.offer_step("column_growth", build_growth_rate(*totals), expression)


def _iter_choice_steps(context: QuestionContext) -> Iterator[Step]:
    """Yield steps for a question that offers two answers: antonyms ("more or less"), or two linked cells."""
    question = context.links.question
    words, slash_indices = (
        question.words,
        [i for i, (_, end) in enumerate(question.offsets) if question.text[end:][:1] == "/"],
    )
    or_indices = [i for i, word in enumerate(words) if word == "or"]
    for left, right in [(left, i + 1) for i in or_indices for left in range(max(0, i - 6), i)] + [
        (i, i + 1) for i in slash_indices
    ]:
        if pair := OPPOSITES.get(frozenset([words[left], *words[right : right + 1]])):
            for name, symbol in (("choice", ">"), ("reversed_choice", "<")):
                template = build_call("if", Binary(symbol, A, B), *map(Text, pair))
                yield from context.offer_step(
                    name, template, span=1 << left | build_span(right - 1, right + 1), strength=1.0
                )
    spans = [link.span for link in context.links.cells if not link.is_shadowed]
    for i in or_indices[-1:]:
        sides = [
            [span for span in spans if span & window] for window in (get_window(1 << i, 1, 0), get_window(1 << i, 0, 3))
        ]
        if all(sides):
            names = [Text(question.quote(max(side, key=int.bit_count))) for side in sides]
            for name, symbol in (("pick_greater", ">"), ("pick_less", "<")):
                yield from context.offer_step(name, build_call("if", Binary(symbol, A, B), *names))


def _iter_binary_steps(context: QuestionContext) -> Iterator[Step]:
    for name, template in _BINARY_TEMPLATES.items():
        yield from context.offer_step(name, template)
    yield from _iter_choice_steps(context)


def iter_value_steps(context: QuestionContext) -> Iterator[Step]:
    for builder in (_iter_projection_steps, _iter_numeric_steps, _iter_column_pair_steps):
        yield from builder(context)
    for name, operator in (("count", "card"), ("position", "position"), ("exists", "exists")):
        yield from context.offer_step(name, build_call(operator, A))
    if binary_steps := list(_iter_binary_steps(context)):
        yield from binary_steps
        for name in ("push", "dup", "swap"):
            yield from context.offer_step(name, Name("all"))
        for number in context.links.numbers:
            if context.cues["truth"] or number.may_be_year:
                yield from context.offer_step(
                    "bound", build_literal(number.value), span=number.span, match=number.style, strength=0.7
                )
