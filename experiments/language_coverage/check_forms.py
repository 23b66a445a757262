"""Runs the model-labelled forms for the review and DataBench cases, and compares each result with its gold answer.

The forms measure the language's coverage and are not training data. A line of a TSV file holds a case id and either a
form or `! cause: detail`. Such a case counts as a failure, unless its cause is a fault of the gold answer.
"""

import argparse
import ast
import json
import re
import sys
from collections import defaultdict
from decimal import ROUND_DOWN, Decimal
from functools import cache
from pathlib import Path

import funql
from parser_model.evaluation.scoring import matches_rows

MINIMUM_PASS_RATE = 0.95
GOLD_FAULTS = ("wrong gold answer", "arbitrary tie-break in gold answer")
NUMBER_PATTERN = re.compile(r"-?\d+(\.\d+)?")
BOOLEAN_TEXTS = {"yes": "true", "no": "false"}


@cache
def load_source(path):
    return funql.Database.load(path) if path.is_dir() else funql.Table.load(path)


def matches_review_answer(result, case):
    return matches_rows(result.rows, case["rows"], is_ordered=case["ordered"])


def normalize_databench_cell(text):
    """Return a number truncated to two decimals, or text without outer brackets and quotes or a midnight time."""
    text = text.strip("[]'\" ").removesuffix(" 00:00:00")
    if NUMBER_PATTERN.fullmatch(text):
        return Decimal(text).quantize(Decimal("0.01"), ROUND_DOWN)
    return "" if text == "nan" else text


def parse_list_answer(answer):
    """Parse a Python list literal, or a bracketed list of unquoted items."""
    try:
        return [str(item) for item in ast.literal_eval(answer)]
    except SyntaxError, ValueError:
        return answer.strip("[]").split(", ")


def matches_databench_answer(result, case):
    """Return whether `result` is one column with the length and the members of the case's `answer`."""
    if len(result.headers) != 1:
        return False
    actual_cells = [cell for (cell,) in result.rows]
    if case["type"] == "boolean":
        return [BOOLEAN_TEXTS.get(cell, cell.lower()) for cell in actual_cells] == [case["answer"].lower()]
    expected_cells = parse_list_answer(case["answer"]) if case["type"].startswith("list") else [case["answer"]]
    return len(actual_cells) == len(expected_cells) and (
        set(map(normalize_databench_cell, actual_cells)) == set(map(normalize_databench_cell, expected_cells))
    )


def read_cases(path):
    """Return the answerable cases by `id`, or by line number where a case has no `id`."""
    cases = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return {case.get("id", str(number)): case for number, case in enumerate(cases, 1) if case.get("rows") != []}


def read_forms(path):
    return dict(line.split("\t") for line in path.read_text(encoding="utf-8").splitlines())


def check_data_set(directory, matches_answer):
    """Print the pass rate and the failures by cause. Return whether every form passes and the rate is sufficient."""
    cases = read_cases(directory / "cases.jsonl")
    forms = read_forms(Path(__file__).with_name(f"{directory.name}.tsv"))
    if unmatched_ids := cases.keys() ^ forms.keys():
        sys.exit(f"{directory.name}.tsv and cases.jsonl differ in these case ids: {', '.join(sorted(unmatched_ids))}")

    failures = defaultdict(list)
    for case_id, case in cases.items():
        form = forms[case_id]
        if form.startswith("!"):
            cause, _, detail = form.removeprefix("!").strip().partition(": ")
            failures[cause].append(f"{case_id}: {detail}")
            continue
        try:
            result = funql.run(form, load_source(directory / "tables" / case["table"]))
        except funql.FunqlError as error:
            failures["form failed"].append(f"{case_id}: {error}")
            continue
        if not matches_answer(result, case):
            failures["form failed"].append(f"{case_id}: returned {len(result.rows)} rows: {result.rows[:8]}")

    pass_count = len(cases) - sum(map(len, failures.values()))
    answerable_count = len(cases) - sum(len(failures.get(cause, ())) for cause in GOLD_FAULTS)
    print(f"{directory.name}: {pass_count} of {len(cases)} pass ({pass_count / len(cases):.1%})")
    print(f"  without faulty gold answers: {pass_count} of {answerable_count} ({pass_count / answerable_count:.1%})")
    for cause, details in sorted(failures.items()):
        print(f"  {cause}: {len(details)}", *details, sep="\n    ")
    return "form failed" not in failures and pass_count / answerable_count >= MINIMUM_PASS_RATE


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the shared data directory")
    data_directory = parser.parse_args().data
    review_passed = check_data_set(data_directory / "review", matches_review_answer)
    databench_passed = check_data_set(data_directory / "databench", matches_databench_answer)
    return 0 if review_passed and databench_passed else 1


if __name__ == "__main__":
    sys.exit(main())
