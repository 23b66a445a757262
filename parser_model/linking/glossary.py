"""The glossary's terms for columns and values, in a question."""

from collections.abc import Collection, Iterator

from funql import Glossary, GlossaryError
from funql.columns import Column
from funql.columns.text import fold_text, split_words
from funql.table import Table
from parser_model.linking.cells import CellLink
from parser_model.linking.headers import HeaderLink
from parser_model.linking.question import Question, WordMask, build_span, is_inside, stem_words


def find_terms(glossary: Glossary, question: Question, terms: Collection[str]) -> Iterator[tuple[str, WordMask]]:
    """Yield those of `terms` that `question` uses. A term within a longer one of `glossary` does not count."""
    matches = [
        (term, build_span(start, start + len(phrase)))
        for term in (*glossary.columns, *glossary.values, *glossary.measures, *glossary.conditions)
        for phrase in [tuple(stem_words(split_words(term)))]
        for start in range(len(question.stems))
        if question.stems[start : start + len(phrase)] == phrase
    ]
    for term, span in matches:
        if term in terms and not is_inside(span, (wider for _, wider in matches)):
            yield term, span


def link_column_terms(glossary: Glossary, question: Question, table: Table) -> dict[Column, HeaderLink]:
    """The parser is shown the term in place of the header."""
    return {
        column: HeaderLink(term, span, 1, frozenset(split_words(term)))
        for term, span in find_terms(glossary, question, glossary.columns)
        if (column := table.find_column(glossary.columns[term]))
    }


def link_value_terms(glossary: Glossary, question: Question, table: Table) -> Iterator[CellLink]:
    """One glossary may serve several tables, so a term for a column that this one lacks is skipped."""
    for term, span in find_terms(glossary, question, glossary.values):
        header, text = glossary.values[term]
        if column := table.find_column(header):
            if fold_text(text) not in column.folded_texts:
                message = f"the glossary gives {term!r} as {text!r}, which column {column.title!r} does not hold"
                raise GlossaryError(message)
            cell = column.stripped_texts[column.folded_texts.index(fold_text(text))]
            yield CellLink(column, span, "exact", cell, True, 1, cell, term=term)
