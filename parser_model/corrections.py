"""Saved examples as corrections: a saved question answers itself, and its variants with other values."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import funql
from funql.api import create_scope
from funql.binding import Scope
from funql.binding.literals import get_literal_text
from funql.binding.periods import PERIOD_PATTERNS
from funql.columns import Column
from funql.syntax import Form, Name, Number, Text, iter_leaves, map_leaves
from parser_model.answers import Answer, Outcome, Turn, create_form_answer
from parser_model.evaluation.examples import Example, read_examples
from parser_model.linking.question import Question, QuestionError, WordMask, get_span_start, merge_spans
from parser_model.neural.choices import LinkedQuestion
from parser_model.neural.question_literals import iter_question_literals
from parser_model.neural.relative_dates import find_period
from parser_model.neural.symbols import list_symbols, normalize_literal
from parser_model.sample_scope import build_sample_scope

type ExampleFiles = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None

_MIN_COLUMN_SHARE = 0.7
_SIGN = re.compile(r"[+#%]|(?<!\w)[-−.](?=\d)|(?<=\w)-(?!\w)")  # no word has these, and they change its meaning
_FORMULA_CONSTANTS = frozenset(map(normalize_literal, ("0", "1", "100")))


def load_examples(files: ExampleFiles) -> list[Example]:
    is_list = isinstance(files, Iterable) and not isinstance(files, str)
    paths = list(files) if is_list else [files] * (files is not None)  # type: ignore[arg-type]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise funql.FunqlError("examples must be the path of an examples file, or a list of them")
    return [example for path in paths for example in read_examples(Path(path))]  # type: ignore[arg-type]


def _map_literals(form: Form, scope: Scope, convert: Callable[[str, Form], Form]) -> Form:
    """Return `form` with `convert` applied to each literal and its normalized text. A bare word may be one."""

    def convert_leaf(leaf: Form) -> Form:
        is_name = isinstance(leaf, Name) and (
            leaf.name == "all"
            or scope.find_table(leaf) is not None
            or any(table.find_column(leaf.name) for table in scope.tables)
        )
        text = None if is_name else get_literal_text(leaf)
        return leaf if text is None else convert(normalize_literal(text), leaf)

    return map_leaves(form, convert_leaf)


class _Literal(NamedTuple):
    form: Number | Text
    span: WordMask
    signature: Column | str
    """Two literals with one signature can replace each other."""
    guess: str

    @property
    def key(self) -> str:
        return normalize_literal(get_literal_text(self.form) or "")


def _list_literals(text: str, scope: Scope) -> list[_Literal]:
    """Return the whole cells, numbers and dates that `text` names, the best linked first."""
    linked = LinkedQuestion(text, scope)
    cells = [
        _Literal(Text(link.text), link.span, link.column, "".join(link.list_guesses(linked.question)))
        for link in linked.cells
        if link.equals
    ]
    return cells + [
        _Literal(item.form, item.span, item.marks, item.guess)
        for item in iter_question_literals(linked.question, linked.numbers, (), scope, ())
        if item.span and "relative" not in item.marks
    ]


def _align_words(
    saved: Question,
    asked: Question,
    slots: Sequence[_Literal],
    values: Sequence[_Literal],
    start: tuple[int, int] = (0, 0),
) -> Iterator[dict[_Literal, _Literal]]:
    """Yield each way to make `asked` of `saved` by putting one of `values` in place of each of `slots`."""
    saved_index, asked_index = start
    if saved_index == len(saved.words) or asked_index == len(asked.words):
        yield from [{}] * (start == (len(saved.words), len(asked.words)))
        return
    is_slot = any(slot.span >> saved_index & 1 for slot in slots)
    if not is_slot and saved.words[saved_index] == asked.words[asked_index]:
        yield from _align_words(saved, asked, slots, values, (saved_index + 1, asked_index + 1))

    def list_spans(literals: Sequence[_Literal], index: int) -> list[WordMask]:
        return list(dict.fromkeys(item.span for item in literals if get_span_start(item.span) == index))

    for old_span in list_spans(slots, saved_index):
        for new_span in list_spans(values, asked_index):
            pairs = {
                slot: value
                for slot in slots
                for value in reversed(values)
                if (slot.span, value.span) == (old_span, new_span) and slot.signature == value.signature
            }
            is_complete = {slot.key for slot in pairs} == {slot.key for slot in slots if slot.span == old_span}
            if is_complete:
                end = old_span.bit_length(), new_span.bit_length()
                yield from (pairs | rest for rest in _align_words(saved, asked, slots, values, end))


class _Matcher:
    def __init__(self, text: str, scope: Scope, ask: Callable[[Example], Answer]) -> None:
        self._text, self._scope, self._ask, self._question = text, scope, ask, Question.read(text)

    @cached_property
    def _fixed_words(self) -> set[str]:
        """The question's words that name no value, and that a matching example must therefore have."""
        variable = merge_spans(
            item.span for item in _list_literals(self._text, build_sample_scope(self._text, self._scope))
        )
        return {word for index, word in enumerate(self._question.words) if not variable >> index & 1}

    def _find_form(self, example: Example) -> Form | None:
        """An example with only an answer has the form of the parser's likeliest reading that gives it."""
        if example.has_form:
            return funql.parse(example.form)
        answer = self._ask(example)
        return next(
            (item.tree for item in (answer, *answer.alternatives) if item.result and example.accepts(item.result)), None
        )

    def _is_current(self, example: Example, saved: Question) -> bool:
        """A form has literal dates, which hold only while "last month" means what it meant when it was saved."""
        saved_scope = replace(self._scope, today=create_scope(self._scope.source, today=example.today).today)
        phrases = [Text(match[0]) for pattern in PERIOD_PATTERNS for match in pattern.finditer(saved.text)]
        return all(
            phrase.text in example.form
            or (example.today and find_period(phrase, saved_scope) == find_period(phrase, self._scope))
            for phrase in phrases
        )

    def _has_columns(self, example: Example) -> bool:
        """Return whether the data has most columns of each of the example's tables, as next month's would."""
        present = {name for table in self._scope.tables for name in table.columns_by_name}
        tables = create_scope(example.cached_table).tables
        return all(
            len(present & table.columns_by_name.keys()) >= _MIN_COLUMN_SHARE * len(table.columns) for table in tables
        )

    def _adapt_form(self, form: Form, example: Example, saved: Question) -> tuple[Form, list[str]] | None:
        """Return `form` with the question's values in place of the example's, and the guesses about them."""
        scope, keys = build_sample_scope(f"{self._text} {example.question}", self._scope), list[str]()
        _map_literals(form, scope, lambda key, literal: keys.append(key) or literal)  # type: ignore[func-returns-value]
        variable = {key for key in keys if key not in _FORMULA_CONSTANTS or keys.count(key) == 1}
        names = {segment for leaf in iter_leaves(form) if isinstance(leaf, Name) for segment in leaf.segments}
        slots = [
            item
            for item in _list_literals(example.question, scope)
            if item.key in variable and (isinstance(item.signature, str) or item.signature.name in names)
        ]
        for pairs in _align_words(saved, self._question, slots, _list_literals(self._text, scope)):
            values: dict[str, Number | Text] = {slot.key: value.form for slot, value in pairs.items()}
            if all(values[slot.key] == value.form for slot, value in pairs.items()):
                return _map_literals(form, scope, values.get), [value.guess for value in pairs.values() if value.guess]
        return None

    def _is_self_contained(self, example: Example, earlier: Example) -> bool:
        """Return whether the example's form surely takes nothing from `earlier`, which it was asked after."""
        if not (example.has_form and earlier.has_form):
            return False
        scope = create_scope(example.cached_table, today=example.today)
        symbols, earlier_symbols = (list_symbols(funql.parse(item.form), scope) for item in (example, earlier))
        linked = LinkedQuestion(example.question, scope)
        named = {column for column, header in linked.headers.items() if header.share} | {
            item.column for item in linked.cells
        }
        columns = {symbol for symbol in earlier_symbols if isinstance(symbol, Column)}
        return bool(columns) and symbols[-2] != earlier_symbols[-2] and named.issuperset(columns.intersection(symbols))

    def _fits_context(self, example: Example, previous: Turn | None) -> bool:
        """The saved form of the question before is expanded and that of `previous` is not, so results are compared."""
        if (earlier := example.previous) is None or earlier.form == str(previous and previous.form):
            return True
        if previous and previous.form and previous.question == earlier.question:
            return funql.run(earlier.form, self._scope).rows == funql.run(previous.form, self._scope).rows
        return self._is_self_contained(example, earlier)

    def apply_example(self, example: Example, previous: Turn | None) -> Answer | None:
        saved, guess = Question.read(example.question), f"followed the saved example '{example.question}'"
        is_same = saved.words == self._question.words
        if not (is_same or self._fixed_words <= set(saved.words)) or not self._is_current(example, saved):
            return None
        if _SIGN.findall(saved.text) != _SIGN.findall(self._question.text) or not self._has_columns(example):
            return None
        if not self._fits_context(example, previous):
            return None
        declined = Answer(Outcome.NO_ANSWER, guesses=(guess,), turn=Turn(self._text, None))
        if (form := self._find_form(example) if example.answer or example.has_form else None) is None:
            if not is_same:
                return None
            if example.answer:
                return replace(declined, outcome=Outcome.NOT_SURE, reason="no reading gives the saved example's answer")
            return replace(declined, confidence=1, reason="a saved example says that the data has none")
        if (adapted := (form, []) if is_same else self._adapt_form(form, example, saved)) is None:
            return None
        answer = create_form_answer(self._text, str(adapted[0]), funql.run(adapted[0], self._scope))
        if not answer.texts:
            return replace(
                declined, form=answer.form, confidence=1, reason=f"there is no value for {answer.explanation}"
            )
        return replace(answer, guesses=(guess, *adapted[1]))


def apply_corrections(
    examples: Sequence[Example], text: str, scope: Scope, previous: Turn | None, ask: Callable[[Example], Answer]
) -> Answer | None:
    """Return the answer by the last of `examples` that fits, if any does. `ask` gives the parser's own readings."""
    matcher = _Matcher(text, scope, ask)
    for example in reversed(examples):
        try:
            if answer := matcher.apply_example(example, previous):
                return answer
        except funql.FormError, QuestionError:  # the example is about other data
            continue
    return None
