"""How often two independent labels of a question agree: both have no form, or their forms give the same rows."""

from collections import Counter

from label_questions import load_source, read_pages

import funql
from parser_model.evaluation.scoring import matches_rows
from parser_model.training.conversations import DATA_DIRECTORY, TODAY, read_numbered_lines


def compare_labels(forms, table_name):
    if any(form.startswith("!") for form in forms):
        return "agree" if all(form.startswith("!") for form in forms) else "only one has a form"
    try:
        first, second = (funql.run(form, load_source(table_name), today=TODAY).rows for form in forms)
    except funql.FunqlError:
        return "one does not run"
    if matches_rows(first, second, max_extra_columns=0):
        return "agree"
    return "one has extra columns" if matches_rows(first, second) or matches_rows(second, first) else "other rows"


def main():
    counts = Counter()
    for path in sorted((DATA_DIRECTORY / "second-forms" / "train").glob("*.txt")):
        first_forms, second_forms = map(read_numbered_lines, (DATA_DIRECTORY / "forms" / "train" / path.name, path))
        for question in (question for page in read_pages(f"train/{path.stem}") for question in page):
            if question["id"] in second_forms:
                counts[
                    compare_labels((first_forms[question["id"]], second_forms[question["id"]]), question["table"])
                ] += 1
    for outcome, count in counts.most_common():
        print(f"{outcome}: {count:,} of {counts.total():,} ({count / counts.total():.1%})")


if __name__ == "__main__":
    main()
