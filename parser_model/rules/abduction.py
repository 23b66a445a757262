"""Missing operands: their options, and the terms that represent a question and a column to the predictor."""

from dataclasses import dataclass

from funql import FormError
from funql.binding import bind
from funql.columns import Column, Kind
from funql.columns.text import split_words
from funql.execution.relations import Values
from funql.syntax import Form
from funql.table import Table
from parser_model.linking.headers import format_header
from parser_model.linking.question import iter_word_indices, merge_spans, stem_words
from parser_model.rules.intents import QUESTION_WORDS
from parser_model.rules.semantics import ImplicitMetric, Operand, Parse, QuestionType, Role
from parser_model.steps.column_expressions import ColumnExpression, get_profile
from parser_model.steps.context import QuestionContext

_IMPLICIT_METRICS = {
    QuestionType.HOW_MANY: (ImplicitMetric.ROWS,),
    QuestionType.SORT_MET: (),
    QuestionType.BEF_AFTER: (ImplicitMetric.ORDER,),
}
_MAX_HEADER_TERMS = 6


@dataclass(frozen=True)
class MissingOperand:
    """The question's terms, the candidate operands, and the terms of each candidate."""

    terms: list[str]
    options: list[Operand]
    option_terms: list[list[str]]


def _list_column_terms(context: QuestionContext, parse: Parse, operand: Operand) -> list[str]:
    """Return the header's words, and a few terms in angle brackets that generalize to unseen headers."""
    if isinstance(operand, ImplicitMetric):
        dimension = parse.operands.get(Role.DIMENSION)
        repeats = isinstance(dimension, Column) and get_profile(dimension).has_repeats
        return [f"<{operand.name}>", f"<{operand.name} {repeats=} filters={min(len(parse.filters), 1)}>"]
    text_columns = [column for column in context.columns if column.kind is Kind.TEXT]
    mention = next((mention for mention in parse.mentions if mention.column is operand), None)
    features = {
        operand.kind.value: True,
        "leftmost text": text_columns[:1] == [operand],
        "years": operand.kind is Kind.NUMBER and ColumnExpression.from_column(operand).has_years,
        "counts rows": get_profile(operand).is_row_number,
        "repeats": get_profile(operand).has_repeats,
        "has digits": operand.kind is Kind.TEXT and bool(get_profile(operand).ordered_views),
        "filtered": any(item.column is operand for item in parse.filters),
        "anchor": any(item.column is operand for item in parse.anchors),
        "named": mention is not None,
        "headword": mention is not None and bool(mention.span & parse.headword),
        "operand": operand in parse.operands.values(),
    }
    return stem_words(split_words(format_header(operand))[:_MAX_HEADER_TERMS]) + [
        f"<{feature}>" for feature, is_active in features.items() if is_active
    ]


def build_missing_operand(context: QuestionContext, parse: Parse, role: Role) -> MissingOperand:
    question = context.links.question
    options: list[Operand] = list(context.columns)
    if role is Role.METRIC:
        is_count = parse.type is QuestionType.HOW_MANY
        options = [*_IMPLICIT_METRICS.get(parse.type, tuple(ImplicitMetric))]
        options += [
            c for c in context.columns if get_profile(c).ordered_views or (is_count and get_profile(c).has_repeats)
        ]
    cues = merge_spans(parse.intents[name] for name in ("highest", "lowest", "count", "sum", "difference"))
    span = parse.unmatched | parse.headword | cues * (role is Role.METRIC)
    terms = [question.stems[i] for i in iter_word_indices(span)] + [
        word for word in question.words[:2] if word in QUESTION_WORDS
    ]
    terms += [
        f"<{role.value}>",
        f"<{role.value} of {parse.type.name}>",
        f"<{role.value} for {stem_words([question.quote(parse.headword)])[0]}>",
    ]
    if row_filters := [item for item in parse.filters if item.is_equality]:
        terms.append(
            f"<{role.value} of {parse.type.name} "
            f"with {'many' if get_profile(row_filters[0].column).has_repeats else 'one'}>"
        )
    return MissingOperand(
        list(dict.fromkeys(terms)), options, [_list_column_terms(context, parse, option) for option in options]
    )


def evaluate_form(form: Form, table: Table) -> Values | None:
    """Return None if `form` raises `FormError` or has no non-blank value."""
    try:
        values = bind(form, table).evaluate()
    except FormError:
        return None
    assert isinstance(values, Values)
    return values if values.find_present().any() else None
