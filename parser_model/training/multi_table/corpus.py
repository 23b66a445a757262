"""The T5's training and held-out examples, by source."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import funql
from funql.api import create_scope
from funql.binding.literals import get_literal_text
from funql.columns import Kind
from funql.columns.text import fold_text
from parser_model.evaluation.examples import ABSENT_FORM, Example
from parser_model.evaluation.sqa import read_sqa
from parser_model.evaluation.wtq import split_dev_examples
from parser_model.neural.symbols import Literal, list_symbols
from parser_model.parallel import map_examples
from parser_model.training import labels
from parser_model.training.conversations import DATA_DIRECTORY, read_conversations, read_numbered_lines
from parser_model.training.multi_table.counterexamples import create_counterexamples
from parser_model.training.multi_table.records import add_unrelated_turns
from parser_model.training.multi_table.spider import is_dev_database, read_spider, translate_example

_UNRELATED_TURN_SHARES = {"conversations": 0.3, "analysts": 0.2, "spider": 0.05, "quiz": 0.1}


class Corpus(NamedTuple):
    train: dict[str, list[Example]]
    dev: dict[str, list[Example]]

    @property
    def calibration_examples(self) -> list[Example]:
        """Analyst questions on held-out tables."""
        conversations = [example for example in self.dev.get("conversations", ()) if example.kind == "question"]
        return [*conversations, *self.dev.get("analysts", [])[::2]]


def mark_absent(example: Example) -> Example:
    """Label an example with no answer as `ABSENT_FORM`, unless its form binds and the table has its text literals."""
    if example.answer:
        return example
    try:
        scope = create_scope(example.cached_table)
        symbols = list_symbols(funql.parse(example.form), scope)
    except funql.FormError:
        return replace(example, form=ABSENT_FORM)
    literals = (
        symbol
        for symbol in symbols
        if isinstance(symbol, Literal) and symbol.column and symbol.column.kind is Kind.TEXT
    )
    texts = {text for table in scope.tables for column in table.columns for text in column.folded_texts}
    is_absent = any(fold_text(get_literal_text(literal.form) or "") not in texts for literal in literals)
    return replace(example, form=ABSENT_FORM) if is_absent else example


def _filter_labelled(examples: Sequence[Example]) -> list[Example]:
    return [example for example in examples if example.is_labelled]


def read_corpus(train: Sequence[Example], dev: Sequence[Example], corpora_directory: Path, workers: int) -> Corpus:
    """`train` and `dev` are WikiTableQuestions splits. Datasets missing from `corpora_directory` are skipped."""
    trainable_dev, held_out = split_dev_examples(dev)
    analysts, dev_analysts = (list(map(mark_absent, part)) for part in labels.read_analyst_questions())
    corpus = Corpus(
        {
            "wtq": labels.attach_forms([*train, *trainable_dev]),
            "quiz": labels.read_quiz_questions(train),
            "analysts": analysts,
            "conversations": read_conversations("train", corpora_directory),
        },
        {"analysts": dev_analysts, "conversations": read_conversations("dev", corpora_directory)},
    )
    if (directory := corpora_directory / "spider").is_dir():
        examples = map_examples(translate_example, read_spider(directory, "train"), workers, "translating Spider")
        for part, is_dev in ((corpus.train, False), (corpus.dev, True)):
            part["spider"] = [example for example in examples if is_dev_database(example.table) == is_dev]
    if (directory := corpora_directory / "sqa").is_dir():
        paths = sorted((DATA_DIRECTORY / "forms" / "sqa").glob("*.txt"))
        examples = read_sqa(
            directory, "train", {key: form for path in paths for key, form in read_numbered_lines(path).items()}
        )
        held_out_names = {f"{example.table.parent.name[:3]}_{example.table.stem}" for example in held_out}
        for part, is_dev in ((corpus.train, False), (corpus.dev, True)):
            part["sqa"] = [example for example in examples if (example.table.stem in held_out_names) == is_dev]
    parts = {
        name: add_unrelated_turns(_filter_labelled(part), _UNRELATED_TURN_SHARES.get(name, 0))
        for name, part in corpus.train.items()
    }
    return Corpus(
        parts | {"counterexamples": create_counterexamples(parts["conversations"], workers)},
        {name: _filter_labelled(part) for name, part in corpus.dev.items()},
    )
