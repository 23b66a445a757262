"""The model-labelled questions in a clone's `data/`, whose README gives the formats."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import funql
from parser_model.evaluation.examples import ABSENT_FORM, DataError, Example
from parser_model.evaluation.scoring import matches_rows

DATA_DIRECTORY = Path(__file__).parents[2] / "data"
TODAY = "2026-03-16"
PAIR_SEPARATOR = "|||"


@dataclass(frozen=True)
class LabelledExample(Example):
    """Its answer is whatever its form gives."""

    @cached_property
    def rows(self) -> tuple[tuple[str, ...], ...]:
        return () if self.form == ABSENT_FORM else funql.run(self.form, self.cached_table, today=self.today).rows

    @property
    def has_answer(self) -> bool:
        return bool(self.rows)

    def accepts(self, result: funql.Result) -> bool:
        return matches_rows(result.rows, self.rows)


def get_data_directory() -> Path:
    if not (DATA_DIRECTORY / "questions").is_dir():
        raise DataError("the training data is not in the wheel", hint='In a clone, run pip install -e ".[train]"')
    return DATA_DIRECTORY


def read_numbered_lines(path: Path) -> dict[str, str]:
    """Return lines by question id. A line `@ PREFIX` gives the prefix of the numbers below it. A later line wins."""
    lines, prefix = {}, ""
    for line in filter(str.strip, path.read_text(encoding="utf-8").splitlines() if path.exists() else ()):
        number, _, text = line.strip().replace("\t", " ", 1).partition(" ")
        if number == "@":
            prefix = text.strip()
        else:
            lines[f"{prefix}-{number}"] = text.strip()
    return lines


def locate_table(name: str, corpora_directory: Path) -> Path:
    """`corpora_directory` holds the public data sets, each in a directory of its own."""
    collection, _, file_name = name.partition("/")
    directories = {
        "business": DATA_DIRECTORY / "tables",
        "public": corpora_directory / "tables",
        "spider": corpora_directory / "spider" / "databases",
    }
    return directories[collection] / file_name


def _iter_file_examples(path: Path, corpora_directory: Path) -> Iterator[Example]:
    name = f"{path.parent.name}/{path.stem}.txt"
    forms, rewordings, pairs = (
        read_numbered_lines(DATA_DIRECTORY / kind / name) for kind in ("forms", "rewordings", "minimal-pairs")
    )
    examples: dict[str, Example] = {}
    for fields in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        example_id, table = fields["id"], locate_table(fields["table"], corpora_directory)
        form, previous = forms.get(example_id, "!"), examples.get(fields.get("after"))
        form = ABSENT_FORM if form.startswith(ABSENT_FORM) else form
        example = examples[example_id] = LabelledExample(
            example_id, fields["question"], table, (), form, "question", (), previous, TODAY
        )
        yield example
        if text := rewordings.get(example_id):
            is_restated = text.startswith("=")
            yield replace(
                example,
                id=f"{example_id}-reworded",
                question=text.lstrip("= "),
                kind="rewording",
                previous=None if is_restated else previous,
            )
        if example_id in pairs:
            text, _, form = map(str.strip, pairs[example_id].partition(PAIR_SEPARATOR))
            form = ABSENT_FORM if form.startswith(ABSENT_FORM) else form
            yield replace(example, id=f"{example_id}-pair", question=text, form=form, kind="minimal pair")


def read_conversations(split: str, corpora_directory: Path) -> list[Example]:
    """Return the questions of `split` that have a form or are `ABSENT_FORM`, and whose table is present."""
    paths = sorted((get_data_directory() / "questions" / split).glob("*.jsonl"))
    examples = (example for path in paths for example in _iter_file_examples(path, corpora_directory))
    return [example for example in examples if example.is_labelled and example.table.exists()]
