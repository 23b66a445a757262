"""What a derivation can point to for one question: tables, columns, cells, literals and words."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from funql.binding import Scope
from funql.binding.literals import get_literal_text
from funql.columns import Column, Kind, get_view
from funql.columns.decimals import format_number
from funql.columns.text import fold_text
from funql.columns.units import convert_unit
from funql.execution.relation_types import find_column_groups
from funql.syntax import Number, Text
from funql.table import Table
from parser_model.linking.cells import CellLink, link_cells
from parser_model.linking.glossary import link_column_terms, link_value_terms
from parser_model.linking.headers import HeaderLink, find_unit, link_header
from parser_model.linking.literals import link_numbers
from parser_model.linking.question import Question, WordMask, merge_spans, stem_words
from parser_model.neural.question_literals import iter_question_literals
from parser_model.neural.symbols import GroupName, Literal, Symbol, normalize_literal
from parser_model.neural.tensors import MARK_BITS, Category

MAX_HEADER_CHARACTERS = 1150
"""Of all the columns that one pass of the encoder reads."""
_MAX_CHARACTERS = 800  # values are shown while the input is shorter than this
_MAX_TEXT_CHARACTERS = {Category.TABLE: 60, Category.COLUMN: 130, Category.GROUP: 60, Category.CELL: 48}
_MAX_EXAMPLE_CHARACTERS, _MAX_LISTED_VALUES, _MAX_LINKED_CELLS, _MAX_PROFILED_VALUES = 24, 20, 14, 100_000

_column_marks: WeakKeyDictionary[Column, frozenset[str]] = WeakKeyDictionary()


@dataclass(eq=False)
class Choice:
    category: Category
    value: Any
    """A `Table`, a `Column`, a `GroupName`, or the form of a literal."""
    text: str = ""
    """What the encoder reads of it, beside the question."""
    parent: Choice | None = None
    marks: set[str] = field(default_factory=set)
    span: WordMask = 0
    guess: str = ""
    relevance: float = -math.inf
    """The encoder's log odds that the form has it, once a model has read it."""

    @cached_property
    def literal_key(self) -> str | None:
        text = self.value.header if isinstance(self.value, Column) else get_literal_text(self.value)
        return None if text is None else normalize_literal(text)


def _profile_column(column: Column, table: Table) -> frozenset[str]:
    """Return the marks that tell a column's type and granularity."""
    if column not in _column_marks:
        distinct_count, row_count = column.distinct_count, column.filled_row_count
        is_small = column.distinct_count <= _MAX_PROFILED_VALUES
        flags = {
            column.kind.value: True,
            "first": column.index == 0,
            "first_text": column is next((other for other in table.columns if other.kind is Kind.TEXT), None),
            "first_date": column is next((other for other in table.columns if other.kind is Kind.DATE), None),
            "unique": distinct_count >= min(row_count, int(table.body.sum())),
            "mostly_unique": 2 * distinct_count > row_count,
            "constant": distinct_count < 2,
            "binary": distinct_count == 2,
            "few_values": distinct_count <= min(_MAX_LISTED_VALUES, max(6, row_count // 2)),
            "has_blanks": bool(column.blank_rows.any()),
            "mixed": is_small and bool(table.find_unparsed_cell(column)),
            "has_digits": column.kind is Kind.TEXT and all(any(map(str.isdigit, text)) for text in column.sample[:5]),
            "has_lists": column.kind is Kind.TEXT and any("," in text or ";" in text for text in column.sample[:20]),
        }
        if column.kind is not Kind.TEXT and is_small:
            values = column.quantities.values if column.kind is Kind.NUMBER else column.date_keys
            known = (first_values := values[column.codes[:1000]])[~np.isnan(first_values)]
            is_number, steps = column.kind is Kind.NUMBER and len(known) > 0, np.diff(known)
            flags |= {
                "ascending": bool((steps >= 0).all()),
                "descending": bool((steps <= 0).all()),
                "fraction": is_number and bool(np.abs(known).max() <= 1),
                "percent": is_number and column.unit == "%",
                "year": is_number and bool(known.min() > 1000 and known.max() < 2100 and not (known % 1).any()),
                "integer": is_number and not (known % 1).any(),
                "negative": is_number and bool(known.min() < 0),
            }
        _column_marks[column] = frozenset(name for name, holds in flags.items() if holds)
    return _column_marks[column]


def _mark_share(share: float) -> set[str]:
    return {
        name
        for name, minimum in (("named_slightly", 0.01), ("named_mostly", 0.5), ("named_wholly", 1))
        if share >= minimum
    }


class LinkedQuestion:
    """A question's links to every table of `scope`, whose tables are in memory."""

    def __init__(self, text: str, scope: Scope, previous_text: str = "", previous: Sequence[Symbol] = ()) -> None:
        self.question, self.scope = Question.read(text), scope
        self.previous_text, self.previous = previous_text, previous
        self.numbers = link_numbers(self.question)
        self.tables = {column: table for table in scope.tables for column in table.columns}
        self.headers: dict[Column, HeaderLink] = {column: link_header(self.question, column) for column in self.tables}
        named = merge_spans(header.span for header in self.headers.values())
        cells = [link for table in scope.tables for link in link_cells(self.question, table, self.numbers, named)]
        cells.sort(key=lambda link: -link.strength * (1 + 0.2 * link.span.bit_count()))
        terms: list[CellLink] = []
        for table in scope.tables if scope.glossary.columns or scope.glossary.values else ():
            self.headers |= link_column_terms(scope.glossary, self.question, table)
            terms += link_value_terms(scope.glossary, self.question, table)
        self.cells = (
            terms
            + [link for link in cells if not link.span & merge_spans(term.span for term in terms)][:_MAX_LINKED_CELLS]
        )

    def measure_header(self, column: Column) -> int:
        return min(len(self.headers[column].text), _MAX_TEXT_CHARACTERS[Category.COLUMN]) + 4

    def fit_columns(self, columns: Sequence[Column], max_characters: int = MAX_HEADER_CHARACTERS) -> Sequence[Column]:
        """Return as many of the first `columns` as one pass holds."""
        total_sizes = np.cumsum(list(map(self.measure_header, columns)))
        return columns[: int(total_sizes.searchsorted(max_characters, "right"))]


class Choices:
    """`items` starts with the question's words, and lists a table, column or cell after its parent."""

    def __init__(self, linked: LinkedQuestion, columns: Collection[Column], required: Sequence[Symbol] = ()) -> None:
        """In training, the cells among the `required` symbols are shown even if nothing links to them."""
        self.linked, self.question, self.scope = linked, linked.question, linked.scope
        self.items = [Choice(Category.WORD, index, span=1 << index) for index in range(len(self.question.words))]
        self.by_value: dict[Any, Choice] = {}
        self._literals: dict[tuple[Choice | None, str], Choice] = {}
        shown = set(columns) | {symbol for symbol in linked.previous if isinstance(symbol, Column)}
        for table in self.scope.tables:
            if len(self.scope.tables) <= _MAX_LISTED_VALUES or not shown.isdisjoint(table.columns):
                self._add_table(table, shown)
        self._add_linked_cells()
        for symbols, mark in ((linked.previous, "previous"), (required, "")):
            for symbol in symbols:
                choice = (
                    self._add_symbol_literal(symbol, mark) if isinstance(symbol, Literal) else self.by_value.get(symbol)
                )
                if choice and mark:
                    choice.marks.add(mark)
        self._add_question_literals()
        self._add_examples()
        self._mark_words()

    def _add(self, choice: Choice) -> Choice:
        choice.text = " ".join(fold_text(choice.text).split())[: _MAX_TEXT_CHARACTERS.get(choice.category)]
        self.items.append(choice)
        return choice

    def _add_table(self, table: Table, shown: set[Column]) -> None:
        schema = self.scope.schema
        name = schema.get_name(table).replace("_", " ") if schema and len(schema.tables) > 1 else ""
        name_stems = set(stem_words(name.split()))
        span = merge_spans(1 << index for index, stem in enumerate(self.question.stems) if stem in name_stems)
        marks = _mark_share(len(name_stems.intersection(self.question.stems)) / max(1, len(name_stems)))
        marks |= {"has_totals"} if table.totals.any() else set()
        parent = self.by_value[table] = self._add(Choice(Category.TABLE, table, name or "table", None, marks, span))
        keys = schema.keys if schema else []
        for column in filter(shown.__contains__, table.columns):
            header = self.linked.headers[column]
            marks = {*_profile_column(column, table), *_mark_share(header.share), *self._iter_number_marks(column)}
            marks |= {
                "key" if key.column is column else "key_target"
                for key in keys
                if column in (key.column, key.target_column)
            }
            self.by_value[column] = self._add(Choice(Category.COLUMN, column, header.text, parent, marks, header.span))
        for group in find_column_groups(table).values():
            value, text = GroupName(table, group.name), group.name.replace("_", " ")
            if not shown.isdisjoint(group.columns):
                self.by_value[value] = self._add(
                    Choice(Category.GROUP, value, text, parent, {group.columns[0].kind.value})
                )

    def _iter_number_marks(self, column: Column) -> Iterator[str]:
        if column.kind is Kind.NUMBER and self.linked.numbers and column.distinct_count <= _MAX_PROFILED_VALUES:
            values = column.quantities.values
            for number in self.linked.numbers:
                yield from ["has_number"] * bool((values == number.value).any())
                yield from ["spans_number"] * bool((values <= number.value).any() and (values >= number.value).any())

    def _add_literal(self, form: Number | Text, parent: Choice | None = None, text: str = "") -> Choice:
        """With `parent` it is a cell of that column. An equal one is not added again."""
        choice = Choice(Category.CELL if parent else Category.LITERAL, form, text, parent)
        key = parent, choice.literal_key or ""
        if key not in self._literals:
            self._literals[key] = self._add(choice)
        return self._literals[key]

    def _add_linked_cells(self) -> None:
        for link in self.linked.cells:
            if parent := self.by_value.get(link.column):
                cell = self._add_literal(Text(link.text), parent, link.term or link.text)
                if not cell.span:
                    cell.span, cell.guess = link.span, "".join(link.list_guesses(self.question))
                    cell.marks |= {link.match, *_mark_share(link.share), "whole" if link.equals else "part"}
                    cell.marks |= {"overshadowed"} if link.is_shadowed else set()
                parent.marks.add("has_linked_cell" if link.is_shadowed or link.share < 1 else "has_named_cell")

    def _add_symbol_literal(self, literal: Literal, mark: str) -> Choice | None:
        column, text = literal.column, get_literal_text(literal.form) or ""
        parent = self.by_value.get(column)
        if parent and column and (column.kind is Kind.TEXT or isinstance(literal.form, Text)):
            has_cell = fold_text(text) in column.folded_texts
            if has_cell and (column.kind is Kind.TEXT or not normalize_literal(text)[:1].isdigit()):
                stored = get_view(column, "text").find_spelling(text) or text
                return self._add_literal(Text(stored), parent, stored)
        return self._add_literal(literal.form, text=text) if mark else None

    def _add_question_literals(self) -> None:
        previous = [symbol.form for symbol in self.linked.previous if isinstance(symbol, Literal)]
        has_units = any(number.unit for number in self.linked.numbers)
        units = {find_unit(column) for column in self.by_value if has_units and isinstance(column, Column)}
        for literal in iter_question_literals(self.question, self.linked.numbers, previous, self.scope, sorted(units)):
            choice = self._add_literal(literal.form)
            if not choice.span:
                choice.span, choice.guess = literal.span, literal.guess * (not choice.marks)
            choice.marks.update(literal.marks.split())

    def list_unconverted_literals(self, column: Column) -> list[Choice]:
        """Return the numbers that the question states only in another unit than that of `column`, as 5 kg for grams."""
        numbers = self.linked.numbers
        unit = find_unit(column) if any(number.unit for number in numbers) else ""
        converted = {number: convert_unit(number.value, number.unit, unit) for number in numbers}
        valid_values = {number.value if value is None else value for number, value in converted.items()}
        keys = {
            normalize_literal(format_number(number.value)) for number in numbers if number.value not in valid_values
        }
        return [choice for (_, key), choice in self._literals.items() if key in keys]

    def _add_examples(self) -> None:
        """Show one value of each text column, then all the values of those that have few, then one of the others."""
        columns = [choice for choice in self.items if choice.category is Category.COLUMN]
        texts = [choice for choice in columns if choice.value.kind is Kind.TEXT]
        few = sorted(
            (choice for choice in texts if "few_values" in choice.marks), key=lambda choice: len(choice.value.lines)
        )
        numbers = [
            choice
            for choice in columns
            if choice.value.kind is Kind.NUMBER and not {"key", "key_target"} & choice.marks
        ]
        budget = _MAX_CHARACTERS - sum(len(choice.text) + 4 for choice in self.items if choice.text)
        for parents, count in ((texts, 1), (few, _MAX_LISTED_VALUES), (numbers, 1)):
            for parent in parents:
                values = parent.value.sample[:count]
                cost = sum(
                    min(len(value), _MAX_EXAMPLE_CHARACTERS) + 4 + 2 * sum(map(str.isdigit, value[:12]))
                    for value in values[count > 1 :]
                )
                if cost <= budget:
                    budget -= cost
                    for value in values:
                        self._add_literal(Text(value), parent, value[:_MAX_EXAMPLE_CHARACTERS])

    def _mark_words(self) -> None:
        for index, word in enumerate(self.items[: len(self.question.words)]):
            word.marks |= {"capitalized"} if self.question.names >> index & 1 else set()
            for choice in self.items[len(self.question.words) :]:
                if choice.span >> index & 1:
                    strength = "named" if {"named_wholly", "number", "date"} & choice.marks else "linked"
                    word.marks.add(f"{strength}_{choice.category.name.lower()}")

    def to_record(self) -> dict[str, Any]:
        """Return what `tensors.build_encoder_arrays` needs, as JSON."""
        starts = [0, *(start for start, _ in self.question.offsets[1:]), len(self.question.text)]
        indices = {choice: index for index, choice in enumerate(self.items)}
        return {
            "previous_text": self.linked.previous_text,
            "choices": [
                [
                    int(choice.category),
                    self.question.text[starts[index] : starts[index + 1]].strip()
                    if choice.category is Category.WORD
                    else choice.text,
                    indices[choice.parent] if choice.parent else -1,
                    sum(MARK_BITS[mark] for mark in choice.marks),
                    choice.span,
                ]
                for index, choice in enumerate(self.items)
            ],
        }
