"""Shows the questions of `data/questions` to a labeller, and runs the forms that the labeller wrote in `data/forms`.

`guide.md` has the conventions. A question file is shown in pages that never divide a table.
"""

import argparse
import json
import os
from functools import cache
from itertools import groupby
from pathlib import Path

import funql
from parser_model.training.conversations import DATA_DIRECTORY, PAIR_SEPARATOR, TODAY, locate_table, read_numbered_lines

SHARED_DIRECTORY = Path(os.environ.get("FUNQL_SHARED", DATA_DIRECTORY.parents[1] / "shared")) / "data"
ACTIONS = {
    "tables": "print the tables alone",
    "show": "print the tables and their questions",
    "forms": "print those, and each question's form",
    "check": "run each form",
    "errors": "run each form, and print only errors and empty results",
}
MIN_PAGE_QUESTIONS = 110
MAX_LISTED_VALUES = 16
MAX_SHOWN_CHARACTERS = 110


@cache
def load_source(table_name):
    path = locate_table(table_name, SHARED_DIRECTORY)
    return funql.Database.load(path) if path.is_dir() or path.suffix == ".sqlite" else funql.Table.load(path)


def read_pages(question_file):
    """Return lists of questions."""
    lines = (DATA_DIRECTORY / "questions" / f"{question_file}.jsonl").read_text(encoding="utf-8").splitlines()
    pages = [[]]
    for _, questions in groupby(map(json.loads, lines), key=lambda question: question["table"]):
        if len(pages[-1]) >= MIN_PAGE_QUESTIONS:
            pages.append([])
        pages[-1] += questions
    return pages


def print_table(name, table):
    description = funql.describe(table)
    print(f"  {name}: {description.rows} rows. {'; '.join(description.remarks[1:])}")
    for column, summary in zip(table.columns, description.columns, strict=True):
        is_listed = summary.kind == "text" and summary.distinct <= MAX_LISTED_VALUES
        values = " | ".join(text[:40] for text in column.texts if text) if is_listed else summary.values[:90]
        blanks = f", {summary.blanks} blank" * bool(summary.blanks)
        print(f"    {summary.name} ({summary.kind}, {summary.distinct}{blanks}): {values} {'; '.join(summary.remarks)}")


def show_page(questions, forms, *, hides_questions):
    for table_name, table_questions in groupby(questions, key=lambda question: question["table"]):
        table_questions = list(table_questions)
        print(f"@ {table_questions[0]['id'].rpartition('-')[0]}" if not hides_questions else f"@ {table_name}")
        source = load_source(table_name)
        for name, table in getattr(source, "tables", {"all": source}).items():
            print_table(name, table)
        print(*(f"  key {key}" for key in getattr(source, "keys", ())), sep="\n")
        for question in () if hides_questions else table_questions:
            previous = f" [after {question['after'].rpartition('-')[2]}]" if question.get("after") else ""
            print(
                f"{question['id'].rpartition('-')[2]}{previous} {question['question']}",
                *([PAIR_SEPARATOR, forms[question["id"]]] if forms else []),
            )


def format_result(form, table_name):
    try:
        result = funql.run(form, load_source(table_name), today=TODAY)
    except funql.FunqlError as error:
        return f"ERROR {error.message}. {error.hint[:150]}"
    summary = f"[{len(result.texts)}] " * (len(result.texts) > 3) + "; ".join(result.texts[:3])
    return summary[:MAX_SHOWN_CHARACTERS] if result.texts else f"EMPTY {' '.join(result.notes)[:MAX_SHOWN_CHARACTERS]}"


def check_page(questions, forms, *, only_errors):
    for table_name, table_questions in groupby(questions, key=lambda question: question["table"]):
        print(f"@ {table_name}")
        for question in table_questions:
            form = forms.get(question["id"], "").rpartition(PAIR_SEPARATOR)[2].strip()
            outcome = "MISSING" if not form else "" if form.startswith("!") else format_result(form, table_name)
            if outcome and (not only_errors or outcome.startswith(("ERROR", "EMPTY"))):
                print(question["id"].rpartition("-")[2], outcome)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=ACTIONS, help="; ".join(map(": ".join, ACTIONS.items())))
    parser.add_argument("question_file", help="such as train/operations")
    parser.add_argument("page", type=int, help="counted from 1")
    parser.add_argument("--forms", type=Path, help="default: data/forms/QUESTION_FILE.txt")
    arguments = parser.parse_args()
    pages = read_pages(arguments.question_file)
    if not 1 <= arguments.page <= len(pages):
        parser.error(f"page must be from 1 to {len(pages)}")
    print(f"page {arguments.page} of {len(pages)}")
    questions = pages[arguments.page - 1]
    path = arguments.forms or DATA_DIRECTORY / "forms" / f"{arguments.question_file}.txt"
    forms = {} if arguments.action in ("tables", "show") else read_numbered_lines(path)
    if arguments.action in ("check", "errors"):
        check_page(questions, forms, only_errors=arguments.action == "errors")
    else:
        show_page(questions, forms, hides_questions=arguments.action == "tables")


if __name__ == "__main__":
    main()
