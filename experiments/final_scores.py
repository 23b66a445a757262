"""Scores the shipped parsers on the test split, and plots accuracy against coverage. Run it once per model."""

import argparse
from pathlib import Path

import plots

from parser_model.evaluation.report import evaluate_parser
from parser_model.evaluation.wtq import read_split
from parser_model.parsers import PARSERS


def main() -> None:
    argument_parser = argparse.ArgumentParser(description=__doc__)
    argument_parser.add_argument("--data", type=Path, required=True, help="the WikiTableQuestions directory")
    argument_parser.add_argument("--plot", type=Path, default=Path("docs/coverage.png"))
    arguments = argument_parser.parse_args()
    examples, coverages, curves = read_split(arguments.data, "test"), [n / 50 for n in range(2, 51)], {}
    for parser in PARSERS:
        report = evaluate_parser(examples, parser, workers=2)
        print(parser, report.compute_metrics(), flush=True)
        curves[parser] = list(map(report.get_selective_accuracy, coverages))
    plots.plot_curves(
        coverages, curves, "share answered, the surest first", "test accuracy", arguments.plot, is_percent_x=True
    )


if __name__ == "__main__":
    main()
