"""Questions made unanswerable by program: a value that one names is replaced, or a column that it names is removed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from random import Random

import funql
from funql.api import create_scope
from funql.binding.literals import get_literal_text
from funql.columns import Column, Kind
from funql.columns.text import split_words
from funql.table import Table
from parser_model.evaluation.examples import ABSENT_FORM, Example
from parser_model.neural.choices import LinkedQuestion
from parser_model.neural.symbols import Literal, Symbol, list_symbols
from parser_model.parallel import map_examples

_SAMPLED_SHARE, _MIN_HEADER_SHARE, _MIN_VALUE_LENGTH, _MAX_REPLACEMENT_TRIES = 0.2, 0.5, 4, 10


@dataclass(frozen=True)
class ReducedExample(Example):
    """Its table lacks one column of the file."""

    removed_index: int = 0

    @cached_property
    def cached_table(self) -> Table:
        result = funql.run("all", super().cached_table)
        headers, *rows = (
            [cell for index, cell in enumerate(row) if index != self.removed_index]
            for row in (result.headers, *result.rows)
        )
        return Table.from_rows(headers, rows)


def _list_symbols(example: Example) -> list[Symbol]:
    return list_symbols(funql.parse(example.form), create_scope(example.cached_table, today=example.today))


def _find_named_values(example: Example) -> list[re.Match[str]]:
    """Return where the question spells out a text cell of its form."""
    texts = [
        get_literal_text(symbol.form) or ""
        for symbol in _list_symbols(example)
        if isinstance(symbol, Literal) and symbol.column and symbol.column.kind is Kind.TEXT
    ]
    patterns = (rf"(?i)\b{re.escape(text)}\b" for text in texts if len(text) >= _MIN_VALUE_LENGTH)
    return [match for pattern in patterns if (match := re.search(pattern, example.question))]


def _list_value_texts(example: Example) -> list[str]:
    return [match[0] for match in _find_named_values(example)]


def _replace_value(example: Example, replacements: Sequence[str], random: Random) -> Example | None:
    """The replacement shares no word with any header or cell."""
    if not (matches := _find_named_values(example)):
        return None
    columns = [column for table in create_scope(example.cached_table).tables for column in table.columns]
    for text in random.sample(replacements, min(len(replacements), _MAX_REPLACEMENT_TRIES)):
        words = set(split_words(text))
        if not any(column.may_have_word(words) or words & set(split_words(column.header)) for column in columns):
            match = random.choice(matches)
            question = f"{example.question[: match.start()]}{text}{example.question[match.end() :]}"
            return replace(example, id=f"{example.id}-replaced", question=question, form=ABSENT_FORM)
    return None


def _remove_column(example: Example, random: Random) -> Example | None:
    """The question's words for the column match no other header, and it is no id that a count of rows could replace."""
    if not isinstance(example.cached_table, Table):
        return None
    headers = LinkedQuestion(example.question, create_scope(example.cached_table)).headers
    columns = [
        column
        for column in dict.fromkeys(symbol for symbol in _list_symbols(example) if isinstance(symbol, Column))
        if column.index > 0 and headers[column].share >= _MIN_HEADER_SHARE
        if sum(bool(header.span & headers[column].span) for header in headers.values()) == 1
    ]
    if not columns or "distinct" in example.form:
        return None
    fields = {"options": example.options, "today": example.today, "removed_index": random.choice(columns).index}
    return ReducedExample(f"{example.id}-reduced", example.question, example.table, (), ABSENT_FORM, **fields)  # type: ignore[arg-type]


def create_counterexample(replacements: Sequence[str], example: Example) -> Example | None:
    random = Random(example.id)
    return _replace_value(example, replacements, random) if random.random() < 0.5 else _remove_column(example, random)


def create_counterexamples(examples: Sequence[Example], workers: int) -> list[Example]:
    """Return them for a sample of the `examples` that follow no question. Each replacement is from another question."""
    fresh = [example for example in examples if example.has_form and example.previous is None]
    sample = Random(0).sample(fresh, round(_SAMPLED_SHARE * len(fresh)))
    replacements = [text for texts in map_examples(_list_value_texts, sample, workers, "values") for text in texts]
    created = map_examples(partial(create_counterexample, replacements), sample, workers, "counterexamples")
    return list(filter(None, created))
