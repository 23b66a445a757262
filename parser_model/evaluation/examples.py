"""Questions with known answers, and the JSON Lines file in which users keep their own."""

import dataclasses
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from funql import Database, FunqlError, Result, Table
from funql.readers import ReadOptions
from funql.sources.kinds import is_database
from parser_model.evaluation.scoring import LooseTarget, Target

_FORMAT = 'Each line is one object, such as {"table": "sales.csv", "question": "total revenue?", "answer": ["1200"]}.'

_READ_OPTIONS = tuple(field.name for field in dataclasses.fields(ReadOptions))

UNLEARNABLE = "!"
"""In place of a form: the answer is wrong, or no form means what the question does."""
ABSENT_FORM = "! absent"
"""In place of a form: the data lacks what the question needs."""


class DataError(FunqlError):
    """A data set that is missing or damaged."""


class NoFormsError(DataError):
    def __init__(self) -> None:
        super().__init__("no example has a form that gives its answer", hint="Check the answers with `funql run`.")


@dataclass(frozen=True)
class Example:
    id: str
    question: str
    table: Path
    answer: tuple[str, ...]
    """Empty where the table holds none."""
    form: str = ""
    kind: str = ""
    options: tuple[tuple[str, Any], ...] = ()
    """The arguments of `Table.load` that its table needs."""
    previous: Example | None = None
    """The question that it follows."""
    today: str | None = None

    @property
    def target(self) -> Target:
        return LooseTarget(self.answer)

    @property
    def has_answer(self) -> bool:
        return bool(self.answer)

    @property
    def has_form(self) -> bool:
        return self.form[:1] not in ("", UNLEARNABLE)

    @property
    def is_labelled(self) -> bool:
        return self.has_form or self.form == ABSENT_FORM

    def accepts(self, result: Result) -> bool:
        return self.target.accepts(result.texts)

    @staticmethod
    def read_table(path: Path, **options: Any) -> Any:
        return Database.load(path, **options) if is_database(path) else Table.load(path, **options)

    @property
    def cached_table(self) -> Any:
        """For training, which takes the questions table by table."""
        return _read_cached_table(self.read_table, self.table, self.options)


@lru_cache(maxsize=16)
def _read_cached_table(read: Callable[..., Table], path: Path, options: tuple[tuple[str, Any], ...]) -> Any:
    return read(path, **dict(options))


def _format_item(item: object) -> str:
    if not isinstance(item, str | int | float):
        raise TypeError("an answer's items are text or numbers")
    return ("no", "yes")[item] if isinstance(item, bool) else str(item)


def _parse_example(fields: dict[str, Any], directory: Path, default_id: str) -> Example:
    texts = {name: fields[name] for name in ("table", "question")} | {
        name: fields.get(name) or "" for name in ("form", "kind", "today")
    }
    if not all(isinstance(text, str) for text in texts.values()):
        raise TypeError("table, question, form, kind and today are text")
    candidate_paths = [directory / texts["table"], directory / "tables" / texts["table"]]
    table = next(filter(Path.exists, candidate_paths), None)
    if table is None:
        raise ValueError(f"there is no table {candidate_paths[0]}")
    answer = fields["answer"] if isinstance(fields["answer"], list) else [fields["answer"]]
    example = Example(
        str(fields.get("id", default_id)),
        texts["question"],
        table,
        tuple(map(_format_item, answer)),
        texts["form"],
        texts["kind"],
        tuple(
            (name, fields[name] if name == "header_row" else str(fields[name]))
            for name in _READ_OPTIONS
            if fields.get(name) not in (None, "")
        ),
        today=texts["today"] or None,
    )
    if previous := fields.get("previous"):
        turn = replace(example, question=str(previous["question"]), form=str(previous["form"]))
        return replace(example, previous=turn)
    return example


def read_examples(path: Path) -> list[Example]:
    """A table's path is relative to the file's directory, or to `tables` in it."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise DataError(f"cannot read {path}: {error}", hint="An examples file is JSON Lines, in UTF-8.") from error
    examples = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                examples.append(_parse_example(dict(json.loads(line)), path.parent, f"{path.stem}-{number}"))
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise DataError(f"line {number} of {path} is not an example: {cause}", hint=_FORMAT) from error
    if not examples:
        raise DataError(f"{path} has no examples", hint=_FORMAT)
    return examples
