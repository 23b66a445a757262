"""Steps that unpivot rows into cells, for a table whose headers are data such as years or candidates."""

from collections.abc import Iterator

from funql.columns import Kind
from funql.columns.dates import is_year
from funql.syntax import Form, Name, Text, build_call, build_union
from parser_model.linking.question import merge_spans
from parser_model.steps.context import QuestionContext, build_literal, get_window
from parser_model.steps.step import A, Step

_HEADER, _CELL, _NUMBER = Name("header"), Name("cell"), Name("cell", "number")
_MIN_SIMILAR_COLUMNS, _MIN_NUMERIC_SHARE = 3, 0.7
_MAX_CELLS, _MAX_VALUES = 100_000, 3


def _iter_unpivot_templates(context: QuestionContext) -> Iterator[Form]:
    """Yield a template for the cells under year headers, or else for all but the first column, the row label."""
    first_column, *other_columns = context.links.table.columns
    cells, numeric_count = build_call("flip", A), sum(column.kind is Kind.NUMBER for column in other_columns)
    linked_values = [(link.span, link.text) for link in context.links.cells if link.share > 0.5]
    if sum(is_year(column.title) for column in (first_column, *other_columns)) >= _MIN_SIMILAR_COLUMNS:
        yield build_call("filled", Name("header", "year"), cells)
    elif len(other_columns) >= _MIN_SIMILAR_COLUMNS and (
        numeric_count >= _MIN_NUMERIC_SHARE * len(other_columns) or len(set(linked_values)) < len(linked_values)
    ):
        yield build_call("ne", _HEADER, Text(first_column.title), cells)


def _iter_cell_filters(context: QuestionContext) -> Iterator[Step]:
    links = context.links
    for link in list({(link.span, link.text): link for link in links.cells if link.share > 0.5}.values())[:_MAX_VALUES]:
        yield from context.offer_step(
            "cell_has",
            build_call("has", _CELL, build_literal(link.text), A),
            span=link.span,
            match=link.match,
            strength=link.strength,
            guesses=link.list_guesses(links.question),
        )
    for number in (number for number in links.numbers if not number.may_be_year):
        for name in ("eq", "gt", "ge", "lt", "le"):
            template, span = build_call(name, _NUMBER, build_literal(number.value), A), number.span
            yield from context.offer_step(
                f"cell_{name}", template, span=span, match=number.style, strength=0.6, cue_window=get_window(span, 5)
            )
    named_columns = [
        (column, header.span) for column, header in links.headers.items() if header.is_plain and column.index
    ]
    if 1 < len(named_columns) <= _MAX_VALUES and context.cues["or"]:
        header_union = build_union(build_call("header", Text(each.title), A) for each, _ in named_columns)
        yield from context.offer_step(
            "under_named", header_union, span=merge_spans(span for _, span in named_columns), strength=0.8
        )


def iter_unpivot_steps(context: QuestionContext) -> Iterator[Step]:
    table = context.links.table
    for cells in (
        _iter_unpivot_templates(context)
        if len(table) * len(table.columns) <= _MAX_CELLS and not table.is_sample
        else ()
    ):
        yield from context.offer_step("across", cells)
        yield from _iter_cell_filters(context)
        yield from context.offer_step("cell_filled", build_call("filled", _CELL, A))
        for name in ("max", "min"):
            yield from context.offer_step(f"cell_{name}", build_call(name, _NUMBER, A))
        for name in ("first", "last", "prev", "next"):
            yield from context.offer_step(f"cell_{name}", build_call(name, A))
        for name in ("sum", "avg"):
            yield from context.offer_step(f"cell_{name}", build_call(name, build_call("proj", _NUMBER, A)))
        for name, operator in (("headers", "header"), ("cells", "cell"), ("cell_count", "card")):
            yield from context.offer_step(name, build_call(operator, A))
