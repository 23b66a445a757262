"""SQA (Iyyer, Yih and Chang, 2017): sequences of follow-up questions on the tables of WikiTableQuestions."""

import ast
import csv
from dataclasses import dataclass
from pathlib import Path

from funql import Table
from parser_model.evaluation.examples import Example
from parser_model.evaluation.scoring import Target


def read_table(path: Path) -> Table:
    with path.open(encoding="utf-8", newline="") as file:
        headers, *rows = csv.reader(file)
    return Table.from_rows(headers, rows, dates="month-first", decimal="point", totals="exclude")


@dataclass(frozen=True)
class SequenceExample(Example):
    read_table = staticmethod(read_table)  # type: ignore[assignment]

    @property
    def target(self) -> Target:
        return Target(self.answer)


def read_sqa(directory: Path, split: str, forms: dict[str, str]) -> list[Example]:
    """`forms` are by id. The sequences from the reserved split of WikiTableQuestions are skipped."""
    examples: dict[str, Example] = {}
    with (directory / f"{split}.tsv").open(encoding="utf-8", newline="") as file:
        for turn in (turn for turn in csv.DictReader(file, delimiter="\t") if not turn["id"].startswith("ns-")):
            sequence_id, position = f"{turn['id']}-{turn['annotator']}", int(turn["position"])
            turn_id, answer = f"{sequence_id}-{position}", tuple(map(str, ast.literal_eval(turn["answer_text"])))
            previous = examples.get(f"{sequence_id}-{position - 1}")
            examples[turn_id] = SequenceExample(
                turn_id,
                turn["question"],
                directory / turn["table_file"],
                answer,
                forms.get(turn_id, ""),
                previous=previous,
            )
    return list(examples.values())
