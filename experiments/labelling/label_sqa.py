"""Shows SQA's train sequences to a labeller, and checks the forms in `data/forms/sqa` against their answers."""

import argparse
import ast
import csv
from itertools import batched, groupby

from label_questions import SHARED_DIRECTORY

import funql
from parser_model.evaluation.scoring import Target
from parser_model.evaluation.sqa import read_table
from parser_model.training.conversations import DATA_DIRECTORY, read_numbered_lines

TABLES_PER_PAGE, SEQUENCES_PER_TABLE, SHOWN_ROW_COUNT = 25, 2, 3


def list_tables():
    """Return each table's path with its sequences, of which each is a list of turns."""
    with (SHARED_DIRECTORY / "sqa" / "train.tsv").open(encoding="utf-8", newline="") as file:
        turns = sorted(csv.DictReader(file, delimiter="\t"), key=lambda turn: (turn["table_file"], turn["annotator"]))
    return [
        (SHARED_DIRECTORY / "sqa" / name, [list(group) for _, group in groupby(table_turns, key=get_sequence_id)])
        for name, table_turns in groupby(turns, key=lambda turn: turn["table_file"])
    ]


def get_sequence_id(turn):
    return f"{turn['id']}-{turn['annotator']}"


def check_form(form, table, answer):
    """Return an error message, or "" if `form` gives `answer`."""
    try:
        texts = funql.run(form, table).texts
    except funql.FunqlError as error:
        return f"ERROR {error.message}. {error.hint[:150]}"
    return "" if Target(answer).accepts(texts) else f"gives {str(texts)[:120]}, expected {str(answer)[:120]}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["show", "check"])
    parser.add_argument("page", type=int, help="counted from 1")
    arguments = parser.parse_args()
    pages = list(batched(list_tables(), TABLES_PER_PAGE, strict=False))
    print(f"page {arguments.page} of {len(pages)}")
    forms = {
        key: form
        for path in (DATA_DIRECTORY / "forms" / "sqa").glob("*.txt")
        for key, form in read_numbered_lines(path).items()
    }
    for path, sequences in pages[arguments.page - 1]:
        table = read_table(path)
        if arguments.action == "show":
            print("\n" + " | ".join(f"{column.name} ({column.kind.value})" for column in table.columns))
            for row in range(min(SHOWN_ROW_COUNT, len(table))):
                print(" ", " | ".join(" ".join(column[row].split())[:28] for column in table.columns))
        for turn in (turn for turns in sequences[:: -(-len(sequences) // SEQUENCES_PER_TABLE)] for turn in turns):
            answer, turn_id = ast.literal_eval(turn["answer_text"]), f"{get_sequence_id(turn)}-{turn['position']}"
            if arguments.action == "show":
                print(f"@ {get_sequence_id(turn)}\n" * (turn["position"] == "0"), end="")
                print(turn["position"], turn["question"], f"=> [{len(answer)}]", "; ".join(answer[:2])[:50])
            elif not (form := forms.get(turn_id, "")).startswith("!") and (
                error_message := check_form(form, table, answer)
            ):
                print(turn_id, error_message if form else "MISSING")


if __name__ == "__main__":
    main()
