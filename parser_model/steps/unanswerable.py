"""Steps for values and columns that the table lacks. Without them a parser could only ignore unlinked words."""

from collections.abc import Iterator

from funql.columns import Kind
from funql.syntax import build_call
from parser_model.linking.question import WordMask, get_span_start, iter_runs, merge_spans
from parser_model.steps.column_expressions import ColumnExpression, get_profile
from parser_model.steps.context import QuestionContext, build_literal, get_window
from parser_model.steps.step import A, Step

_MAX_RUNS, _MAX_SPANS, _MAX_COLUMNS = 4, 5, 5


def _find_candidate_value_spans(context: QuestionContext) -> list[WordMask]:
    """Return each unlinked run, its union with an adjacent partial cell match, and its prefix and suffix.

    For example, "Leeds City" partially matches the cell Leeds United.
    """
    names = context.links.question.names
    partial_match_span = merge_spans(cell.span for cell in context.links.cells if cell.share < 1)
    spans: list[WordMask] = []
    for run in context.unlinked_spans[:_MAX_RUNS]:
        extended_run = next(merged_run for merged_run in iter_runs(run | partial_match_span) if merged_run & run)
        spans += iter_runs(extended_run & names) if run & names else (extended_run, run)
    for run in context.unlinked_spans[:_MAX_RUNS]:
        if run.bit_count() > 1 and not run & names:
            spans += [run & run >> 1, run & run << 1]
    return list(dict.fromkeys(spans))[:_MAX_SPANS]


def iter_unanswerable_steps(context: QuestionContext) -> Iterator[Step]:
    question, headers = context.links.question, context.links.headers
    text_columns = [
        column for column in context.columns if column.kind is Kind.TEXT and not get_profile(column).boolean_values
    ]
    for span in _find_candidate_value_spans(context):
        span_text = question.text[
            question.offsets[get_span_start(span)][0] : question.offsets[span.bit_length() - 1][1]
        ]
        ranked_columns = sorted(text_columns, key=lambda column: not headers[column].span & get_window(span, 2, 1))
        for expression in map(ColumnExpression.from_column, ranked_columns[:_MAX_COLUMNS]):
            strength = 0.6 if span & question.names else 0.3
            yield from context.offer_step(
                "missing",
                build_call("eq", expression.form, build_literal(span_text), A),
                expression,
                span=span,
                strength=strength,
            )
    for span in [*context.unlinked_spans[:_MAX_RUNS], 0]:
        yield from context.offer_step("absent", A, span=span, strength=0.3)
    yield from context.offer_step("nothing", A)
