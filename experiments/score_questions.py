"""Scores a model on question sets. A follow-up's context is the predicted answer.

Spider and SQA are scored with abstention off, and the others with default settings.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

from language_coverage.check_forms import matches_databench_answer
from language_coverage.translate_spider import normalize_rows, open_database

from parser_model.evaluation.examples import Example
from parser_model.evaluation.report import Report, evaluate_parser
from parser_model.evaluation.scoring import matches_rows
from parser_model.evaluation.sqa import read_sqa
from parser_model.training.conversations import read_conversations
from parser_model.training.multi_table.spider import read_spider

CASE_SETS, SPLITS, BENCHMARKS = ("review", "reported", "databench"), ("dev", "sealed"), ("spider", "sqa")


@dataclass(frozen=True)
class Case(Example):
    line: str = ""

    @property
    def has_answer(self):
        return json.loads(self.line).get("rows") != []

    def accepts(self, result):
        if "rows" not in (case := json.loads(self.line)):
            return matches_databench_answer(result, case)
        return matches_rows(result.rows, case["rows"], is_ordered=case["ordered"])


@dataclass(frozen=True)
class SpiderCase(Example):
    """Its `form` is SQL. A result needs SQLite's columns in any order, and its rows, in order under ORDER BY."""

    has_answer = True

    def accepts(self, result):
        expected_rows = normalize_rows(open_database(self.table)[1].execute(self.form))
        is_ordered = "order by" in self.form.lower()
        return matches_rows(normalize_rows(result.rows), expected_rows, max_extra_columns=0, is_ordered=is_ordered)


def read_set(name, corpora_directory):
    if name in CASE_SETS:
        return read_cases(corpora_directory / name)
    if name == "spider":
        originals = (item for item in read_spider(corpora_directory / name, "dev") if item.id.endswith("-0"))
        return [SpiderCase(item.id, item.question, item.table, (), item.form) for item in originals]
    if name == "sqa":
        return read_sqa(corpora_directory / name, "test", {})
    if name == "variants":  # minimal pairs and rewordings that stand alone
        examples = read_conversations("dev", corpora_directory)
        return [item for item in examples if item.kind != "question" and not item.previous]
    return [item for item in read_conversations(name, corpora_directory) if item.kind == "question"]


def read_cases(directory):
    cases = {}
    for line_number, line in enumerate((directory / "cases.jsonl").read_text(encoding="utf-8").splitlines(), 1):
        fields = json.loads(line)
        case_id, table = fields.get("id", str(line_number)), directory / "tables" / fields["table"]
        cases[case_id] = Case(
            case_id, fields["question"], table, (), previous=cases.get(fields.get("after")), line=line
        )
    return list(cases.values())


def print_metrics(name, report):
    metrics = report.compute_metrics()
    rates = ", ".join(f"{key} {metrics[key]:.1%}" for key in ("accuracy", "wrong", "not_sure", "no_answer"))
    print(f"{name}: {metrics['questions']} questions, {rates}, calibration error {metrics['calibration_error']:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    choices = (*CASE_SETS, *SPLITS, *BENCHMARKS, "variants")
    parser.add_argument("sets", nargs="+", choices=choices, help="score sealed, spider and sqa once for each model")
    parser.add_argument("--corpora", type=Path, required=True, help="the directory of those sets and the public tables")
    parser.add_argument("--model", type=Path, help="by default the two shipped T5s together")
    arguments = parser.parse_args()
    for name in arguments.sets:
        examples, min_confidence = read_set(name, arguments.corpora), 0 if name in BENCHMARKS else None
        report = evaluate_parser(examples, model=arguments.model, min_confidence=min_confidence, workers=2)
        print_metrics(name, report)
        if follow_ups := [verdict for verdict, item in zip(report.verdicts, examples, strict=True) if item.previous]:
            print_metrics("  its follow-ups", Report(follow_ups))


if __name__ == "__main__":
    main()
