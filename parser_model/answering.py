"""`ask`: applies saved corrections to a question, or else gives it to the parser."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from funql import FunqlError
from funql.api import Today, create_scope
from funql.binding import Scope
from funql.binding.glossary import GlossarySource
from parser_model.answers import (
    Answer,
    Outcome,
)
from parser_model.corrections import ExampleFiles, apply_corrections, load_examples
from parser_model.ensemble import Ensemble
from parser_model.ensemble_answering import answer_by_ensemble
from parser_model.evaluation.examples import Example
from parser_model.linking.question import QuestionError
from parser_model.neural import answering as neural_answering
from parser_model.parsers import AnyParser, load_parser
from parser_model.proposals import Decoder
from parser_model.single_table_answering import answer_on_table

_MIN_PARALLEL_QUESTIONS, _THREAD_COUNT = 10, 4
"""A T5 runs outside the interpreter's lock, and questions divide among cores better than one pass of it does."""


def answer_question(
    parser: AnyParser,
    text: str,
    scope: Scope,
    min_confidence: float | None,
    previous: Answer | None = None,
    examples: Sequence[Example] = (),
) -> Answer:
    """As `ask`, for a parser and examples that are already loaded."""

    def ask_example(example: Example) -> Answer:
        return answer_question(parser, example.question, create_scope(example.cached_table, today=example.today), 0)

    turn = previous.turn if previous else None
    if examples and (answer := apply_corrections(examples, text, scope, turn, ask_example)):
        return answer
    if isinstance(parser, Ensemble):
        return answer_by_ensemble(parser, text, scope, min_confidence, turn)
    if isinstance(parser, Decoder):
        return neural_answering.answer_question(parser, text, scope, min_confidence, turn)
    if previous is not None:
        return Answer(Outcome.NOT_SURE, reason="this model takes no follow-up, so ask the whole question")
    return answer_on_table(parser, text, scope, min_confidence)


def _check_arguments(questions: list[str], min_confidence: float | None) -> None:
    for question in questions:
        if not isinstance(question, str):
            raise QuestionError(f"a question is text, not {type(question).__name__}", hint="The table comes first.")
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise FunqlError(f"min_confidence must be from 0 to 1, got {min_confidence}")


def ask_many(
    table: Any,
    questions: Iterable[str],
    *,
    parser: str = "t5",
    min_confidence: float | None = None,
    model: str | os.PathLike[str] | None = None,
    glossary: GlossarySource | None = None,
    today: Today = None,
    examples: ExampleFiles = None,
) -> list[Answer]:
    """Return what `ask` gives for each question. The table and the examples are read once."""
    if isinstance(questions, str):
        raise QuestionError("ask_many takes a list of questions", hint="For one, use ask.")
    questions = list(questions)
    _check_arguments(questions, min_confidence)
    scope = create_scope(table, glossary, today)
    is_remote = any(item.is_remote for item in scope.tables)
    is_parallel = parser == "t5" and len(questions) >= _MIN_PARALLEL_QUESTIONS and not is_remote
    loaded = load_parser(parser, Path(model).resolve() if model else None, int(is_parallel))
    answer = partial(
        answer_question, loaded, scope=scope, min_confidence=min_confidence, examples=load_examples(examples)
    )
    if not is_parallel:
        return list(map(answer, questions))
    first = answer(questions[0])  # fills the table's caches, which each thread would otherwise compute
    with ThreadPoolExecutor(_THREAD_COUNT) as executor:
        return [first, *executor.map(answer, questions[1:])]


def ask(
    table: Any,
    question: str,
    *,
    parser: str = "t5",
    min_confidence: float | None = None,
    model: str | os.PathLike[str] | None = None,
    glossary: GlossarySource | None = None,
    today: Today = None,
    examples: ExampleFiles = None,
    previous_answer: Answer | None = None,
) -> Answer:
    """Answer a question about a table, a database, a file or a DataFrame. Bad input raises a `FunqlError`.

    Below `min_confidence` the outcome is "not sure". With 0 the best reading is always given, even one that leaves
    out part of the question. `model` is a directory that `funql train` wrote, and `glossary` a TOML file or a dict
    of terms. `today` fixes the date that "last month" is relative to. `previous_answer` makes the question a
    follow-up to that one. `examples` names files of saved examples, each of which answers its own question and that
    question with other values.
    """
    _check_arguments([question], min_confidence)
    if not isinstance(previous_answer, Answer | None):
        raise FunqlError(f"previous_answer must be an Answer, got {type(previous_answer).__name__}")
    scope = create_scope(table, glossary, today)
    loaded = load_parser(parser, Path(model).resolve() if model else None, 0)
    return answer_question(loaded, question, scope, min_confidence, previous_answer, load_examples(examples))
