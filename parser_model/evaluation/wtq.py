"""WikiTableQuestions (Pasupat and Liang, 2015; CC BY-SA 4.0), as laid out in its release."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from funql import Table
from parser_model.evaluation.examples import DataError, Example
from parser_model.evaluation.scoring import Target

SPLITS = {
    "train": "data/random-split-1-train.tsv",
    "dev": "data/random-split-1-dev.tsv",
    "train+dev": "data/training.tsv",
    "test": "tagged/data/pristine-unseen-tables.tagged",
}

_HELD_OUT_COUNT = 500
_ESCAPES = {"n": "\n", "p": "|", "\\": "\\"}


def _unescape(text: str) -> str:
    return re.sub(r"\\([np\\])", lambda match: _ESCAPES[match[1]], text) if "\\" in text else text


def _read_tsv(path: Path) -> list[list[str]]:
    try:
        text = path.read_bytes().decode()
    except (OSError, UnicodeDecodeError) as error:
        hint = "Run `funql data` to download WikiTableQuestions, or name a copy with --data."
        raise DataError(f"cannot read {path}", hint=hint) from error
    return [line.split("\t") for line in text.removesuffix("\n").split("\n")]


def read_table(path: Path) -> Table:
    headers, *rows = ([_unescape(cell) for cell in line] for line in _read_tsv(path))
    # Every question has an answer, so a date that its column leaves open is read the way most of these tables write it.
    return Table.from_rows(headers, rows, dates="month-first", decimal="point", totals="exclude")


@dataclass(frozen=True)
class WikiExample(Example):
    canon: tuple[str, ...] = ()

    read_table = staticmethod(read_table)  # type: ignore[assignment]

    @property
    def target(self) -> Target:
        return Target(self.answer, self.canon)


def split_dev_examples(dev: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Return the dev questions that a model may train on, and the held-out ones, which are on other tables."""
    by_table = sorted(dev, key=lambda item: zlib.crc32(f"{item.table.parent.name}/{item.table.name}".encode()))
    tables = {item.table for item in by_table[: min(_HELD_OUT_COUNT, len(dev) // 2 + 1)]}
    return [item for item in dev if item.table not in tables], [item for item in dev if item.table in tables]


def read_split(data: Path, split: str) -> list[Example]:
    if split == "aside":
        return split_dev_examples(read_split(data, "dev"))[1]
    if split not in SPLITS:
        raise DataError(f"there is no split {split!r}", hint=f"The splits are: {', '.join(SPLITS)}, aside")
    header, *lines = _read_tsv(data / SPLITS[split])
    try:
        rows = [dict(zip(header, line, strict=True)) for line in lines]
        return [
            WikiExample(
                row["id"],
                _unescape(row["utterance"]),
                (data / row["context"]).with_suffix(".tsv"),  # the CSV copies escape quotes as no spreadsheet does
                tuple(map(_unescape, row["targetValue"].split("|"))),
                canon=tuple(map(_unescape, row["targetCanon"].split("|"))) if "targetCanon" in row else (),
            )
            for row in rows
        ]
    except (KeyError, ValueError) as error:
        raise DataError(f"{data / SPLITS[split]} is not a WikiTableQuestions split") from error
