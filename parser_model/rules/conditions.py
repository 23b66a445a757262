"""The grammar's rules for filters. Most ignore word order; a comparison must be adjacent to its bound."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from funql.columns import Column, Kind
from funql.syntax import Form, Number, build_call
from parser_model.linking.question import WordMask, build_span, get_span_start, merge_spans
from parser_model.proposals import Provenance
from parser_model.rules.annotator import Annotations, find_phrases
from parser_model.rules.intents import NEGATED_COMPARISONS, POSTFIX_COMPARISONS, PREFIX_COMPARISONS
from parser_model.steps.bounds import iter_bounds
from parser_model.steps.column_expressions import ColumnExpression, get_profile
from parser_model.steps.context import build_literal, get_window
from parser_model.steps.filters import find_equalities, iter_range_filters
from parser_model.steps.step import A

_MAX_BOUND_DISTANCE = 3


@dataclass(frozen=True)
class Filter:
    template: Form
    expression: ColumnExpression
    value: WordMask
    """The span of the filter's value."""
    span: WordMask
    """`value`, plus the words of the comparison and of an adjacent header mention."""
    strength: float
    provenance: Provenance = Provenance.EXACT
    is_equality: bool = False
    """Only an equality can be an anchor, as in "the one after Paris"."""
    cell: str = ""
    """The cell text that `value` was matched to, if the match is a guess."""

    @property
    def column(self) -> Column:
        return self.expression.columns[0]


def _find_adjacent_header(
    annotations: Annotations, expression: ColumnExpression, span: WordMask, max_words_before: int = 3
) -> WordMask:
    return annotations.context.links.headers[expression.columns[0]].span & get_window(span, max_words_before, 2)


def _iter_equality_filters(annotations: Annotations) -> Iterator[Filter]:
    for equality in find_equalities(annotations.context, list(iter_bounds(annotations.context))):
        header = _find_adjacent_header(annotations, equality.expression, equality.span, 2)
        is_exact = equality.cell_share == 1 and equality.match not in ("stem", "alias", "fuzzy")
        provenance = Provenance.EXACT if is_exact else Provenance.APPROXIMATE
        is_number = equality.expression.kind is Kind.NUMBER
        positive_filter = Filter(
            equality.form,
            equality.expression,
            equality.span,
            equality.span | header * is_number,
            equality.strength,
            provenance,
            True,
            equality.text if equality.guesses else "",
        )
        yield positive_filter
        if negation := annotations.intents["not"] & get_window(equality.span, 4, 0):
            yield replace(
                positive_filter, template=equality.negation, span=positive_filter.span | negation, is_equality=False
            )


def _iter_comparison_filters(annotations: Annotations) -> Iterator[Filter]:
    """Yield a filter for each comparison and bound, in that order or with the bound first, as in "10 or more"."""
    question = annotations.question
    prefix_spans, postfix_spans = (
        find_phrases(question, phrase_lists) for phrase_lists in (PREFIX_COMPARISONS, POSTFIX_COMPARISONS)
    )
    for expression, value, span, _, strength, _ in iter_bounds(annotations.context):
        leading = [
            (name, words)
            for name, spans in prefix_spans.items()
            for words in spans
            if words < span and words << _MAX_BOUND_DISTANCE >= span & -span
        ]
        trailing = [
            (name, words) for name, spans in postfix_spans.items() for words in spans if words & get_window(span, 0, 2)
        ]
        for name, words in (trailing or leading)[-1:] if trailing else sorted(leading, key=lambda pair: pair[1])[-1:]:
            negation = annotations.intents["not"] & build_span(max(0, get_span_start(words) - 4), get_span_start(words))
            template = build_call(
                NEGATED_COMPARISONS[name] if negation else name, expression.form, build_literal(value), A
            )
            header = _find_adjacent_header(annotations, expression, span | words)
            yield Filter(template, expression, span, span | words | negation | header, strength)
    for step in iter_range_filters(annotations.context):
        expression = ColumnExpression.from_column(step.columns[0], step.view)
        range_span = build_span(get_span_start(step.span), step.span.bit_length())
        yield Filter(
            step.template,
            expression,
            step.span,
            range_span | _find_adjacent_header(annotations, expression, step.span),
            step.strength,
        )


def _iter_absence_filters(annotations: Annotations) -> Iterator[Filter]:
    """Yield a filter for each negated header: "no gold medals" matches 0, and "no notes" matches blanks."""
    negations = annotations.intents["not"]
    for mention in annotations.find_mentions(0):
        if negation := negations & get_window(mention.span, 4, 0):
            expression = ColumnExpression.from_column(mention.column)
            if expression.kind is Kind.NUMBER and expression.has_value(0):
                yield Filter(
                    build_call("eq", expression.form, Number("0"), A),
                    expression,
                    negation,
                    negation | mention.span,
                    0.8,
                )
            elif get_profile(mention.column).has_blanks:
                yield Filter(
                    build_call("blank", expression.form, A), expression, negation, negation | mention.span, 0.7
                )


def list_filter_sets(annotations: Annotations, max_count: int) -> list[tuple[float, tuple[Filter, ...]]]:
    """Return the filter sets with disjoint spans, by descending score, each in question order."""
    filters = [
        *_iter_equality_filters(annotations),
        *_iter_comparison_filters(annotations),
        *_iter_absence_filters(annotations),
    ]
    scored_sets: list[tuple[float, tuple[Filter, ...]]] = [(0, ())]
    for filter_score, item in sorted(
        ((_score_filter(annotations, item), item) for item in filters), key=lambda pair: -pair[0]
    ):
        extended_sets = [
            (
                score + filter_score + _SAME_COLUMN_WEIGHT * any(other.column is item.column for other in filter_set),
                (*filter_set, item),
            )
            for score, filter_set in scored_sets
            if not any(
                other.span & item.value or other.value & item.span or other.template == item.template
                for other in filter_set
            )
        ]
        scored_sets = sorted(scored_sets + extended_sets, key=lambda pair: -pair[0])[:max_count]
    if all(filter_set for _, filter_set in scored_sets):
        scored_sets.append((0, ()))
    return [
        (score, tuple(sorted(filter_set, key=lambda item: get_span_start(item.value))))
        for score, filter_set in scored_sets
    ]


# Fixed weights of a linear model. The count of annotated words dominates; the other features break ties.
_WORD_WEIGHT, _STOPWORD_WEIGHT, _GRAMMAR_WORD_WEIGHT = 1.0, 0.1, 0.35
_EXACT_WEIGHT, _STRENGTH_WEIGHT, _HEADER_MATCH_WEIGHT, _SAME_COLUMN_WEIGHT = 0.1, 2.0, 0.3, 0.2
_FILTER_BIAS, _COMPARISON_WEIGHT = -2.2, 0.5
_HEADER_OVERLAP_WEIGHT, _INTENT_OVERLAP_WEIGHT, _HEADWORD_OVERLAP_WEIGHT = -0.9, -0.7, -0.3


def _score_filter(annotations: Annotations, item: Filter) -> float:
    headers, content = annotations.context.links.headers, annotations.question.content
    header_words = merge_spans(link.span for link in headers.values() if link.share >= 0.5)
    intents = merge_spans(
        annotations.intents[name] for name in ("highest", "lowest", "first", "last", "before", "after", "sum", "listed")
    )
    return (
        _FILTER_BIAS
        + _WORD_WEIGHT * (item.value & content).bit_count()
        + _STOPWORD_WEIGHT * (item.value & ~content).bit_count()
        + _WORD_WEIGHT * (not item.value & content and not item.is_equality)
        + _COMPARISON_WEIGHT * (item.expression.kind is not Kind.TEXT and not item.is_equality)
        + _GRAMMAR_WORD_WEIGHT * (item.span & ~item.value).bit_count()
        + _EXACT_WEIGHT * (item.provenance is Provenance.EXACT)
        + _STRENGTH_WEIGHT * item.strength
        + _HEADER_MATCH_WEIGHT * bool(headers[item.column].span & ~item.value)
        + _HEADER_OVERLAP_WEIGHT * (item.value & header_words).bit_count()
        + _INTENT_OVERLAP_WEIGHT * (not item.value & ~intents)
        + _HEADWORD_OVERLAP_WEIGHT * (item.value == annotations.find_headword(0))
    )
