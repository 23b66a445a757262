"""The model-labelled data in `labelled/`: forms for WikiTableQuestions, and more questions with their forms."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from parser_model.evaluation.examples import UNLEARNABLE, Example, read_examples
from parser_model.evaluation.wtq import WikiExample

_DIRECTORY = Path(__file__).parent / "labelled"
_HELD_OUT_INTERVAL = 6


def _read_labels(kind: str) -> list[list[str]]:
    files = sorted((_DIRECTORY / kind).glob("*.tsv"))
    return [line.split("\t") for path in files for line in path.read_text(encoding="utf-8").split("\n") if line]


def attach_forms(examples: Sequence[Example], max_count: int | None = None) -> list[Example]:
    """Return `examples` with their labelled forms, if any. A label that excludes an example becomes `UNLEARNABLE`.

    `max_count` limits the labels to a deterministic subset, and `UNLEARNABLE` labels count towards it.
    """
    example_ids = {item.id for item in examples}
    labels = sorted(
        (line for line in _read_labels("wtq") if line[0] in example_ids), key=lambda line: zlib.crc32(line[0].encode())
    )
    forms = {name: UNLEARNABLE if form.startswith(UNLEARNABLE) else form for name, form in labels[:max_count]}
    return [replace(item, form=forms.get(item.id, "")) for item in examples]


def read_quiz_questions(examples: Sequence[Example]) -> list[Example]:
    """Return the additional labelled questions on the tables of `examples`."""
    tables = {f"{item.table.parent.name}/{item.table.stem}": item.table for item in examples}
    return [
        WikiExample(f"quiz-{number}", question, tables[table], tuple(answer), form)
        for number, (table, question, form, *answer) in enumerate(_read_labels("quiz"), 1)
        if table in tables
    ]


def read_analyst_questions() -> tuple[list[Example], list[Example]]:
    """Return the training examples, and those on other tables that are held out for the verifier and calibration."""
    examples = [item for path in sorted((_DIRECTORY / "analysts").glob("*.jsonl")) for item in read_examples(path)]
    held_out = {item.table for item in examples if zlib.crc32(item.table.name.encode()) % _HELD_OUT_INTERVAL == 0}
    return [item for item in examples if item.table not in held_out], [
        item for item in examples if item.table in held_out
    ]
