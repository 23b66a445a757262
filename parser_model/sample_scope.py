"""For tables in an engine, the parser reads samples that have the cells which the question may name."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

from funql.binding import Scope
from funql.columns import Kind
from funql.columns.text import fold_text
from parser_model.linking.glossary import find_terms
from parser_model.linking.literals import NumberLink, link_numbers
from parser_model.linking.question import Question, WordMask, iter_word_indices, merge_spans
from parser_model.linking.vocabulary import FUNCTION_WORDS
from parser_model.neural.choices import LinkedQuestion

if TYPE_CHECKING:
    from funql.engines.remote_table import SampleTable

_MAX_SEARCHED_WORDS, _MIN_IDENTIFIER = 8, 100
_TOKEN, _CODE = re.compile(r"\w[\w.@+/-]*\w"), re.compile(r"@|[a-z].*\d|\d.*[a-z]|\d{5}")


def _replace_remote_tables(scope: Scope, extend: Callable[[SampleTable], SampleTable]) -> Scope:
    for table in (table for table in scope.tables if table.is_remote):
        scope = scope.with_table(table, extend(cast("SampleTable", table.sample)))
    return scope


def _list_identifiers(numbers: Sequence[NumberLink]) -> dict[float, WordMask]:
    return {item.value: item.span for item in numbers if item.value >= _MIN_IDENTIFIER and not item.may_be_year}


def _find_missing_identifiers(linked: LinkedQuestion) -> WordMask:
    """Return the words of the identifiers that no column of numbers holds."""
    columns = [column for column in linked.headers if column.kind is Kind.NUMBER]
    return merge_spans(
        span
        for value, span in _list_identifiers(linked.numbers).items()
        if not any(f"{value:.0f}" in column.texts for column in columns)
    )


def _list_codes(text: str) -> list[str]:
    """Return the folded tokens of `text` that look like keys, such as ORD-1042 or an email address."""
    return list(filter(_CODE.search, _TOKEN.findall(fold_text(text))))[:_MAX_SEARCHED_WORDS]


def _is_key_lookup(linked: LinkedQuestion, codes: Sequence[str]) -> bool:
    """Return whether some of `codes` are cells, and every other content word is a header's."""
    keys = merge_spans(cell.span for cell in linked.cells if cell.equals and fold_text(cell.text) in codes)
    named = merge_spans(header.span for header in linked.headers.values())
    return bool(keys) and not linked.question.content & ~(keys | named)


def _may_name_text(linked: LinkedQuestion) -> bool:
    """Return False if every content word is a number, or names a column of numbers or dates and no other."""
    headers = linked.headers.items()
    explained = merge_spans(header.span for column, header in headers if column.kind is not Kind.TEXT)
    explained |= merge_spans(number.span for number in linked.numbers) & ~_find_missing_identifiers(linked)
    textual = merge_spans(header.span for column, header in headers if column.kind is Kind.TEXT)
    return bool(linked.question.content & ~explained | textual | merge_spans(cell.span for cell in linked.cells))


def _list_unlinked_words(linked: LinkedQuestion) -> list[str]:
    question = linked.question
    cells = merge_spans(cell.span for cell in linked.cells if cell.share == 1 and cell.match != "fuzzy")
    partial = merge_spans(cell.span for cell in linked.cells) & ~cells
    named = merge_spans(header.span for header in linked.headers.values())
    numbers = merge_spans(number.span for number in linked.numbers)
    unlinked = (question.content & ~numbers | partial | question.names) & ~(cells | named)
    words = (question.words[index] for index in iter_word_indices(unlinked | _find_missing_identifiers(linked)))
    return [word for word in words if word not in FUNCTION_WORDS][:_MAX_SEARCHED_WORDS]


def build_sample_scope(text: str, scope: Scope) -> Scope:
    """Each stage costs the engine more, and runs only if the one before it leaves words unlinked.

    Identifiers are looked up in columns of numbers and in indexed text. Then text columns with few values are fetched
    whole. Last, the other text columns are searched.
    """
    if not any(table.is_remote for table in scope.tables):
        return scope
    identifiers, codes = list(_list_identifiers(link_numbers(question := Question.read(text)))), _list_codes(text)
    sample_scope = _replace_remote_tables(scope, lambda sample: sample.with_identifiers(identifiers).with_codes(codes))
    if not any(find_terms(scope.glossary, question, scope.glossary.values)):
        linked = LinkedQuestion(text, sample_scope)
        if _is_key_lookup(linked, codes) or not _may_name_text(linked):
            return sample_scope
    samples = [table for table in sample_scope.tables if table.is_sample]

    def add_matches(words: list[str]) -> Scope:
        matches = {sample.source: cast("SampleTable", sample).with_matches(words) for sample in samples}
        return _replace_remote_tables(scope, lambda sample: matches[sample.source])

    words = _list_unlinked_words(LinkedQuestion(text, sample_scope := add_matches([])))
    return add_matches(words) if words else sample_scope
