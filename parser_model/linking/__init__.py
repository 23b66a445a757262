"""Question spans to cells, headers, numbers and dates."""

from dataclasses import dataclass
from functools import cached_property

from funql import Glossary
from funql.columns import Column
from funql.table import Table
from parser_model.linking.cells import CellLink, link_cells
from parser_model.linking.glossary import link_column_terms, link_value_terms
from parser_model.linking.headers import HeaderLink, link_header
from parser_model.linking.literals import DateLink, NumberLink, RangeLink, link_dates, link_numbers, link_ranges
from parser_model.linking.question import Question, WordMask, merge_spans

MAX_COLUMNS = 25
"""A wider table is cut down to the columns that the question speaks of, and then the leftmost."""

_MAX_CELL_LINKS = 24


@dataclass(frozen=True)
class Links:
    question: Question
    table: Table
    headers: dict[Column, HeaderLink]
    """For the shortlisted columns, in table order."""
    cells: list[CellLink]
    numbers: list[NumberLink]
    dates: list[DateLink]
    ranges: list[RangeLink]

    @cached_property
    def named(self) -> WordMask:
        """The words that name a column."""
        return merge_spans(header.span for header in self.headers.values())

    @property
    def literals(self) -> WordMask:
        """The words for numbers and dates."""
        return merge_spans([item.span for item in self.numbers] + [item.span for item in self.dates])


def link_question(text: str, table: Table, glossary: Glossary | None = None) -> Links:
    question = Question.read(text)
    headers = {column: link_header(question, column) for column in table.columns}
    # The 52 of "52 week high" is no literal.
    within_headers = merge_spans(
        header.span for header in headers.values() if len(header.matched) > 1 and header.share > 0.6
    )
    numbers = [number for number in link_numbers(question) if number.span & ~within_headers]
    dates = link_dates(question, any(column.uses_day_first for column in table.columns))
    named = merge_spans(header.span for header in headers.values())
    cells = link_cells(question, table, numbers, named)[:_MAX_CELL_LINKS]
    if glossary and (glossary.columns or glossary.values):
        columns, values = (
            link_column_terms(glossary, question, table),
            list(link_value_terms(glossary, question, table)),
        )
        terms = merge_spans([item.span for item in columns.values()] + [item.span for item in values])
        rest = question.mask_words(terms)
        headers = {column: columns.get(column) or link_header(rest, column) for column in table.columns}
        cells = values + [cell for cell in cells if not cell.span & terms]
        numbers = [number for number in numbers if not number.span & terms]
    if len(headers) > MAX_COLUMNS:
        relevance = {column: header.share + (column.index < 3) for column, header in headers.items()}
        for cell in cells:
            relevance[cell.column] = max(relevance[cell.column], cell.strength)
        kept = set(sorted(headers, key=lambda column: -relevance[column])[:MAX_COLUMNS])
        headers = {column: header for column, header in headers.items() if column in kept}
        cells = [cell for cell in cells if cell.column in kept]
    return Links(question, table, headers, cells, numbers, dates, link_ranges(question, numbers, dates))
