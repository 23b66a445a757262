"""The shipped rules parser with no abduction, with the leftmost text column as its guess, and with the predictor."""

import argparse
from functools import cache, partial
from pathlib import Path

from parser_model.evaluation.report import Report, score_examples
from parser_model.evaluation.wtq import read_split
from parser_model.model_directory import get_shipped_directory
from parser_model.parallel import map_batches
from parser_model.rules.model import Model


@cache
def load_model(abduction):
    return Model(get_shipped_directory("rules"), abduction=abduction)


def score_batch(abduction, examples):
    return score_examples(load_model(abduction), examples, 0)


def main() -> None:
    argument_parser = argparse.ArgumentParser(description=__doc__)
    argument_parser.add_argument("--data", type=Path, required=True, help="the WikiTableQuestions directory")
    argument_parser.add_argument("--split", default="dev")
    arguments = argument_parser.parse_args()
    examples = read_split(arguments.data, arguments.split)
    for abduction in ("none", "leftmost", "predictor"):
        print(abduction, Report(map_batches(partial(score_batch, abduction), examples, 2, abduction)).compute_metrics())


if __name__ == "__main__":
    main()
