"""Semantic parsing of annotations: the question type, and the operands that the question mentions."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from funql.columns import Column, Kind
from parser_model.linking.question import WordMask, build_span, get_span_start, merge_spans
from parser_model.rules.annotator import Annotations, Mention
from parser_model.rules.conditions import Filter, list_filter_sets
from parser_model.rules.semantics import ImplicitMetric, Operand, Parse, QuestionType, Role
from parser_model.steps.column_expressions import get_profile
from parser_model.steps.context import get_window

_MAX_FILTER_SETS = 8
_ANCHOR_WEIGHT = 0.5  # added to a parse's score for each anchor that its question type requires and has
_SINGULAR_SUFFIXES = ("ss", "us", "is", "series")


def _is_metric(column: Column) -> bool:
    return bool(get_profile(column).ordered_views)


def _find_pair(filters: Sequence[Filter], connectives: WordMask = -1) -> tuple[Filter, ...]:
    """Return two adjacent equality filters with one of `connectives` between them, on one column if possible."""
    pairs = [
        (a, b)
        for a, b in pairwise(item for item in filters if item.is_equality)
        if connectives & build_span(get_span_start(a.value), get_span_start(b.value))
    ]
    return next(
        (pair for pair in pairs if pair[0].column is pair[1].column), pairs[0] if pairs and connectives == -1 else ()
    )


def _find_anchor(filters: Sequence[Filter], words: WordMask) -> tuple[Filter, ...]:
    """Return the first equality filter after the start of `words`, or else the last equality filter."""
    equality_filters = [item for item in filters if item.is_equality]
    return (
        tuple([item for item in equality_filters if item.value > words & -words][:1] or equality_filters[-1:])
        if words
        else ()
    )


def _classify_question(
    intents: Mapping[str, WordMask], filters: Sequence[Filter], is_metric_answer: bool
) -> tuple[QuestionType, tuple[Filter, ...]]:
    """Return the type, and the filters that are its anchors."""
    sort_words, first_last_words = intents["highest"] | intents["lowest"], intents["first"] | intents["last"]
    if intents["difference"]:
        return QuestionType.DIFFERENCE, _find_pair(filters)
    if not intents["count"] and (pair := _find_pair(filters, intents["or"])):
        return QuestionType.A_OR_B, pair
    if intents["truth"]:
        return QuestionType.OTHER_TYPE, _find_pair(filters) if sort_words or intents["before"] or intents[
            "after"
        ] else ()
    if anchor := _find_anchor(
        filters, intents["same"] or (intents["other"] and len(filters) == 1 and not sort_words and intents["other"])
    ):
        return QuestionType.SAME_VALUE, anchor
    if anchor := _find_anchor(filters, intents["before"] | intents["after"] or sort_words * bool(intents["than"])):
        return QuestionType.BEF_AFTER, anchor
    if intents["count"]:
        return QuestionType.HOW_MANY, ()
    if intents["both"] and (pair := _find_pair(filters)):
        return QuestionType.POS_BOTH, pair
    if sort_words & ~first_last_words:
        return QuestionType.SORT_MET if is_metric_answer else QuestionType.SORT_DIM, ()
    if first_last_words:
        return QuestionType.FIRST_LAST, ()
    if (intents["sum"] or intents["average"]) and (is_metric_answer or not filters):
        return QuestionType.HOW_MANY, ()
    return QuestionType.LOOKUP if filters else QuestionType.OTHER_TYPE, ()


def _find_nearest_column(
    mentions: Sequence[Mention], words: WordMask, predicate: Callable[[Column], bool]
) -> Column | None:
    """Return the column that satisfies `predicate` and is mentioned nearest after `words`, or else before them."""

    def measure_distance(mention: Mention) -> float:
        following_span = mention.span >> max(0, get_span_start(words))
        return (
            get_span_start(following_span)
            if following_span
            else 4 + get_span_start(words) - get_span_start(mention.span)
        ) - 2 * mention.share

    return (
        min((m for m in mentions if predicate(m.column)), key=measure_distance).column
        if any(predicate(m.column) for m in mentions)
        else None
    )


def _assign_operands(
    question_type: QuestionType,
    intents: Mapping[str, WordMask],
    mentions: Sequence[Mention],
    headword: WordMask,
    anchors: Sequence[Filter],
) -> dict[Role, Operand | None]:
    """Return each role's operand, or None for a required operand that the question does not mention."""
    answer_column = next((mention.column for mention in mentions if mention.span & headword), None)
    other_mentions = [mention for mention in mentions if mention.column is not answer_column]
    sort_words = intents["highest"] | intents["lowest"]
    unfiltered = [mention for mention in mentions if all(mention.column is not item.column for item in anchors)]
    operands: dict[Role, Operand | None] = dict.fromkeys(question_type.roles)
    if Role.DIMENSION in operands:
        operands[Role.DIMENSION] = answer_column
    if question_type is QuestionType.SORT_DIM:
        operands[Role.METRIC] = (
            ImplicitMetric.ROWS
            if intents["frequent"] & get_window(sort_words, 0, 4)
            else _find_nearest_column(other_mentions, sort_words, _is_metric)
        )
    elif question_type is QuestionType.SORT_MET:
        operands[Role.METRIC] = answer_column or _find_nearest_column(mentions, sort_words, _is_metric)
    elif question_type is QuestionType.HOW_MANY and intents["distinct"]:
        operands[Role.METRIC] = answer_column or ImplicitMetric.ROWS
    elif question_type is QuestionType.A_OR_B and not sort_words:
        operands[Role.METRIC] = ImplicitMetric.ORDER
    elif question_type in (QuestionType.A_OR_B, QuestionType.DIFFERENCE):
        operands[Role.METRIC] = _find_nearest_column(unfiltered, intents["difference"] or sort_words, _is_metric)
    elif question_type is QuestionType.SAME_VALUE:
        shared = _find_nearest_column(
            [m for m in unfiltered if m.column is not answer_column or m.span > intents["same"]], intents["same"], bool
        )
        operands = {Role.DIMENSION: answer_column if answer_column is not shared else None, Role.SHARED: shared}
    elif question_type is QuestionType.BEF_AFTER and sort_words:
        operands[Role.METRIC] = _find_nearest_column(
            [m for m in unfiltered if m.column is not answer_column], sort_words, _is_metric
        )
    elif question_type is QuestionType.OTHER_TYPE and intents["truth"]:
        operands = (
            {
                Role.METRIC: _find_nearest_column(unfiltered, sort_words, _is_metric)
                if sort_words
                else ImplicitMetric.ORDER
            }
            if anchors
            else {}
        )
    if (
        question_type is QuestionType.HOW_MANY
        and not intents["distinct"]
        and answer_column
        and answer_column.kind is Kind.NUMBER
    ):
        answer_mention = next(mention for mention in mentions if mention.column is answer_column)
        operands[Role.METRIC] = (
            answer_column if answer_mention.share == 1 and not get_profile(answer_column).is_row_number else None
        )
    if question_type in (QuestionType.SAME_VALUE, QuestionType.BEF_AFTER):
        if intents["count"]:
            del operands[Role.DIMENSION]
        elif not headword or (anchors[0].expression.kind is Kind.TEXT and not operands[Role.DIMENSION]):
            operands[Role.DIMENSION] = anchors[0].column
    return operands


def _build_parse(annotations: Annotations, score: float, filters: tuple[Filter, ...]) -> Parse:
    question, consumed = annotations.question, merge_spans(item.span for item in filters)
    mentions = annotations.find_mentions(consumed)
    whole_headers = merge_spans(
        mention.span for mention in mentions if mention.share == 1 and mention.span.bit_count() > 1
    )
    intents = {name: span & ~consumed & ~whole_headers for name, span in annotations.intents.items()}
    if sort_words := intents["highest"] | intents["lowest"]:
        intents["count"] &= (sort_words & -sort_words) - 1  # "the most number of laps" is not a count
    headword = annotations.find_headword(consumed)
    answer_column = next((mention.column for mention in mentions if mention.span & headword), None)
    aggregate_words = merge_spans(intents[name] for name in ("highest", "lowest", "sum", "average"))
    is_metric_answer = (
        bool(aggregate_words & build_span(0, headword.bit_length()))
        and answer_column is not None
        and answer_column.kind is Kind.NUMBER
    )
    question_type, anchors = _classify_question(intents, filters, is_metric_answer)
    operands = _assign_operands(question_type, intents, mentions, headword, anchors)
    noun = question.quote(headword)
    return Parse(
        question_type,
        score + _ANCHOR_WEIGHT * len(anchors),
        tuple(item for item in filters if item not in anchors),
        anchors,
        intents,
        tuple(mentions),
        headword,
        {role: operand for role, operand in operands.items() if operand},
        tuple(role for role, operand in operands.items() if not operand),
        question.content
        & ~consumed
        & ~merge_spans(intents.values())
        & ~merge_spans(mention.span for mention in mentions),
        expects_list=(noun.endswith("s") and not noun.endswith(_SINGULAR_SUFFIXES))
        or question.words[0] == "list"
        or "are" in question.words[:2]
        or "were" in question.words[:2],
    )


def list_parses(annotations: Annotations) -> list[Parse]:
    """Return the parses by descending score."""
    parses = (_build_parse(annotations, *scored) for scored in list_filter_sets(annotations, _MAX_FILTER_SETS))
    return sorted(parses, key=lambda parse: -parse.score)
