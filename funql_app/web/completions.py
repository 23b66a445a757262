"""The columns and values that the last words of a question may be the start of."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import TypedDict

from funql import Table
from funql.columns import Kind
from funql.columns.text import fold_text, split_header, split_words

MAX_COMPLETIONS = 8
_MAX_PREFIX_WORDS, _MIN_PREFIX_LENGTH, _MAX_VALUE_LENGTH = 3, 2, 80


class Completion(TypedDict):
    start: int
    """The offset in the question from which `text` replaces the rest."""
    text: str
    detail: str


def _iter_matches(tables: dict[str, Table], prefix: str) -> Iterator[tuple[str, str]]:
    """Yield each match with its kind: headers first, then cells, which may also match at a later word."""
    folded, words = fold_text(prefix), " ".join(split_words(prefix))
    for name, table in tables.items():
        for column in table.sample.columns:
            title = " ".join(split_header(column.title))
            if words and f" {words}" in f" {title}" and title != words:
                yield title, "column" if name == "all" else f"column of {name}"
    for table in tables.values():
        for column in (column for column in table.sample.columns if column.kind is Kind.TEXT):
            lines, offset, index = column.word_lines, 0, 0
            while words and (found := lines.find(f" {words}", offset)) >= 0:
                index += lines.count("\n", offset, found)
                offset = lines.find("\n", found) % (len(lines) + 1)
                text = " ".join(column.stripped_texts[index].split())
                if len(text) <= _MAX_VALUE_LENGTH and fold_text(text) != folded:
                    yield text, column.title


def list_completions(tables: dict[str, Table], question: str) -> list[Completion]:
    """The longest run of last words that matches anything decides."""
    for word in list(re.finditer(r"\w\S*", question))[-_MAX_PREFIX_WORDS:] if question[-1:].isalnum() else ():
        prefix = question[word.start() :]
        matches = (
            dict(islice(_iter_matches(tables, prefix), 4 * MAX_COMPLETIONS))
            if len(prefix) >= _MIN_PREFIX_LENGTH
            else {}
        )
        if matches:
            ranked = sorted(matches, key=lambda text: not fold_text(text).startswith(fold_text(prefix)))
            return [{"start": word.start(), "text": text, "detail": matches[text]} for text in ranked[:MAX_COMPLETIONS]]
    return []
