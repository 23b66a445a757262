"""Steps that filter rows by a condition stated in the question."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations, product

from funql.columns import Kind
from funql.columns.dates import WEEKDAYS, Date
from funql.columns.text import split_words
from funql.columns.units import convert_unit
from funql.syntax import Call, Form, Name, Text, build_call, build_union
from parser_model.linking.literals import PART_OF_YEAR, get_month_range
from parser_model.linking.question import WordMask, build_span, get_span_start, iter_word_indices, merge_spans
from parser_model.linking.vocabulary import NEGATING_PREFIX
from parser_model.steps.bounds import Bound, iter_bounds, iter_ranges
from parser_model.steps.column_expressions import ColumnExpression, get_profile
from parser_model.steps.context import QuestionContext, build_literal, get_window
from parser_model.steps.cues import NEGATIONS
from parser_model.steps.prior import get_mention_span
from parser_model.steps.step import A, Step

_COMPARISONS: tuple[str, ...] = ("gt", "ge", "lt", "le")
_MAX_ALTERNATIVES = 4


@dataclass(frozen=True)
class Equality:
    """A value of `expression` that the question names. It may be required, negated, or part of a disjunction."""

    expression: ColumnExpression
    value: Form
    span: WordMask
    match: str
    strength: float
    cell_share: float = 1.0
    operator: str = "eq"
    guesses: tuple[str, ...] = ()
    is_negated: bool = False
    """Whether exactly one of cell and question is negated: "Did not qualify" for "qualified", Paid for "unpaid"."""

    @property
    def form(self) -> Form:
        if self.operator == "eq" and isinstance(self.expression.form, Name):
            return Call(self.expression.form, (self.value, A))
        return build_call(self.operator, self.expression.form, self.value, A)

    @property
    def text(self) -> str:
        return self.value.text if isinstance(self.value, Text) else str(self.value)

    @property
    def negation(self) -> Form:
        return (
            build_call("ne", self.expression.form, self.value, A)
            if self.operator == "eq"
            else build_call("except", A, self.form)
        )


def find_equalities(context: QuestionContext, bounds: Sequence[Bound]) -> list[Equality]:
    equalities, headers = [], context.links.headers
    boolean_header_span = merge_spans(
        header.span for column, header in headers.items() if header.share == 1 and get_profile(column).boolean_values
    )
    for link in context.links.cells:
        if link.share < 1 and not link.span & ~boolean_header_span:
            continue  # "chocolate" refers to the boolean column of that name, not to the cell "Milk Chocolate"
        expression = ColumnExpression.from_column(
            link.column, "" if link.column.kind is Kind.TEXT or not link.equals else "text"
        )
        operator = "eq" if link.equals else "has"
        guesses = link.list_guesses(context.links.question)
        is_negated = link.share < 1 and not NEGATIONS.isdisjoint(split_words(link.example)[:2])
        is_negated |= link.match == "alias" and bool(NEGATING_PREFIX.match(context.links.question.quote(link.span)))
        cell = build_literal(link.text)
        equalities.append(
            Equality(expression, cell, link.span, link.match, link.strength, link.share, operator, guesses, is_negated)
        )
    for expression, value, span, match, strength, guesses in bounds:
        if isinstance(value, Date) or expression.view == "month" or expression.has_value(value) or strength >= 0.8:
            equalities.append(Equality(expression, build_literal(value), span, match, strength, guesses=guesses))
    return equalities + list(_iter_date_part_equalities(context))


def _iter_date_part_equalities(context: QuestionContext) -> Iterator[Equality]:
    """Yield equalities for weekdays, and for quarters with no year."""
    question = context.links.question
    for column in (column for column in context.columns if column.kind is Kind.DATE):
        for i, word in enumerate(question.words):
            if word.removesuffix("s") in WEEKDAYS:
                yield Equality(
                    ColumnExpression.from_column(column, "weekday"),
                    build_literal(word.removesuffix("s")),
                    1 << i,
                    "date",
                    1.0,
                )
        for match in PART_OF_YEAR.finditer(question.text):
            first, last = get_month_range(match)
            if last - first == 2 and not (match["year"] or match["before"]):
                yield Equality(
                    ColumnExpression.from_column(column, "quarter"),
                    build_literal(last / 3),
                    question.find_span(*match.span()),
                    "date",
                    1.0,
                )


def _iter_disjunctions(context: QuestionContext, equalities: list[Equality]) -> Iterator[Step]:
    """Yield "A or B" filters over values of one column."""
    by_column = defaultdict(list)
    for equality in sorted(equalities, key=lambda equality: -equality.strength):
        by_column[equality.expression.columns].append(equality)
    for candidates in by_column.values():
        disjoint: list[Equality] = []
        for candidate in candidates:
            if not any(candidate.span & other.span or candidate.form == other.form for other in disjoint):
                disjoint.append(candidate)
        choices = [
            list(pair) for pair in combinations(candidates[:_MAX_ALTERNATIVES], 2) if not pair[0].span & pair[1].span
        ]
        for disjuncts in choices + ([disjoint] if len(disjoint) > 2 else []):
            disjuncts.sort(key=lambda equality: get_span_start(equality.span))
            weakest = min(disjuncts, key=lambda equality: equality.strength)
            yield from context.offer_step(
                "or",
                build_union(equality.form for equality in disjuncts),
                weakest.expression,
                span=sum(equality.span for equality in disjuncts),
                match=weakest.match,
                strength=sum(equality.strength for equality in disjuncts) / len(disjuncts),
                cell_share=weakest.cell_share,
                cue_window=build_span(get_span_start(disjuncts[0].span), get_span_start(disjuncts[-1].span)),
                guesses=tuple(guess for equality in disjuncts for guess in equality.guesses),
            )


def iter_range_filters(context: QuestionContext) -> Iterator[Step]:
    for low, high in iter_ranges(context):
        template = build_call(
            "le",
            low.expression.form,
            build_literal(high.value),
            build_call("ge", low.expression.form, build_literal(low.value), A),
        )
        yield from context.offer_step(
            "between",
            template,
            low.expression,
            span=low.span,
            match=low.match,
            strength=low.strength,
            guesses=low.guesses,
        )


def _iter_comparisons(context: QuestionContext, bounds: Sequence[Bound]) -> Iterator[Step]:
    comparison_cues = merge_spans(context.cues[name] for name in _COMPARISONS)
    comparisons = [(bound, _COMPARISONS) for bound in bounds if comparison_cues & get_window(bound.span, 7)]
    for expression in context.column_pairs.arithmetic_expressions:
        for number in context.links.numbers:
            if (
                number.style != "ordinal"
                and not number.may_be_year
                and (number.value < 100 or expression.view != "span")
            ):
                names = ("eq",) * (expression.view == "span") + _COMPARISONS * bool(
                    comparison_cues & get_window(number.span)
                )
                in_days = expression.columns[0].kind is Kind.DATE and convert_unit(number.value, number.unit, "day")
                comparisons.append((Bound(expression, in_days or number.value, number.span, number.style, 0.6), names))
    for (expression, value, span, match, strength, guesses), names in comparisons:
        for name in names:
            template = build_call(name, expression.form, build_literal(value), A)
            yield from context.offer_step(
                name,
                template,
                expression,
                span=span,
                match=match,
                strength=strength,
                cue_window=get_window(span, 5),
                guesses=guesses,
            )


def _iter_weekend_filters(context: QuestionContext) -> Iterator[Step]:
    for expression in (
        ColumnExpression.from_column(column, "weekday") for column in context.columns if column.kind is Kind.DATE
    ):
        weekend = build_call(
            "either", *(build_call("eq", expression.form, build_literal(day), A) for day in WEEKDAYS[-2:])
        )
        weekdays = reduce(
            lambda rows, day: build_call("ne", expression.form, build_literal(day), rows), WEEKDAYS[-2:], A
        )
        for i, stem in enumerate(context.links.question.stems):
            if stem in ("weekend", "weekday"):
                template = weekend if stem == "weekend" else weekdays
                yield from context.offer_step("eq", template, expression, span=1 << i, match="date", strength=1.0)


def iter_explicit_filters(context: QuestionContext) -> Iterator[Step]:
    """Yield filters on a cell, number or date that the question names."""
    bounds = list(iter_bounds(context))
    equalities = find_equalities(context, bounds)
    for equality in equalities:
        for name, template, cue_window in (
            (equality.operator, equality.form, -1),
            ("ne", equality.negation, get_window(equality.span, 7, 3)),
        ):
            yield from context.offer_step(
                name,
                template,
                equality.expression,
                span=equality.span,
                match=equality.match,
                strength=equality.strength,
                cell_share=equality.cell_share,
                cue_window=cue_window,
                guesses=equality.guesses,
                waive_cue=equality.is_negated,
            )
    yield from _iter_disjunctions(context, equalities)
    for a, b in combinations(
        [equality for equality in equalities if equality.cell_share == 1 and equality.expression.kind is Kind.TEXT][
            : 2 * _MAX_ALTERNATIVES
        ],
        2,
    ):
        if (a.span, a.value) == (b.span, b.value):
            column_pair = ColumnExpression(A, a.expression.columns + b.expression.columns, "", Kind.TEXT)
            yield from context.offer_step(
                "any_column",
                build_call("either", a.form, b.form),
                column_pair,
                span=a.span,
                match=a.match,
                strength=a.strength,
                cell_share=1,
                guesses=a.guesses,
            )
    yield from (*iter_range_filters(context), *_iter_comparisons(context, bounds), *_iter_weekend_filters(context))


def iter_cross_column_disjunctions(context: QuestionContext, filters: Sequence[Step]) -> Iterator[Step]:
    """Yield "A or B" filters from the `filters` mentioned closest to each "or", mainly on different columns."""
    likely_filters = [
        (get_mention_span(step, context.links), step)
        for step in filters
        if (step.cue or not step.move.cue_list) and step.is_explicit
    ]
    for i in (i for i, word in enumerate(context.links.question.words) if word == "or"):
        sides = []
        for window in (get_window(1 << i, 4, 0), get_window(1 << i, 0, 6)):
            nearby_filters = [
                (words & window, step) for words, step in likely_filters if words & window and step.move.name != "or"
            ]
            nearby_filters.sort(
                key=lambda pair: (
                    0.1 * min(abs(word_index - i) for word_index in iter_word_indices(pair[0]))
                    - (pair[1].strength or 0.9)
                )
            )
            sides.append([step for _, step in nearby_filters[:_MAX_ALTERNATIVES]])
        for a, b in product(*sides):
            if not a.span & b.span and (a.columns != b.columns or {a.move.name, b.move.name} <= set(_COMPARISONS)):
                column_pair = ColumnExpression(A, a.columns[:1] + b.columns[:1], "", Kind.TEXT)
                strength, template = (
                    ((a.strength or 0.9) + (b.strength or 0.9)) / 2,
                    build_call("either", a.template, b.template),
                )
                for step in context.offer_step(
                    "or_else",
                    template,
                    column_pair,
                    span=a.span | b.span,
                    strength=strength,
                    cue_window=1 << i,
                    guesses=a.guesses + b.guesses,
                ):
                    yield replace(step, cue=step.cue | a.cue | b.cue)
