"""The grammar parser fitted to one explanation graph by FAM, by plain EM and by Viterbi training."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from parser_model.evaluation.report import evaluate_parser
from parser_model.evaluation.wtq import read_split
from parser_model.grammar.training import ITERATIONS, build_graph, fit_switches


def main() -> None:
    argument_parser = argparse.ArgumentParser(description=__doc__)
    argument_parser.add_argument("--data", type=Path, required=True, help="the WikiTableQuestions directory")
    argument_parser.add_argument("--split", default="dev")
    argument_parser.add_argument("--methods", nargs="+", choices=list(ITERATIONS), default=list(ITERATIONS))
    arguments = argument_parser.parse_args()
    graph, examples = build_graph(read_split(arguments.data, "train"), 2), read_split(arguments.data, arguments.split)
    for method in arguments.methods:
        with TemporaryDirectory() as directory:
            fit_switches(graph, method, Path(directory))
            print(
                method, evaluate_parser(examples, "grammar", Path(directory), workers=2).compute_metrics(), flush=True
            )


if __name__ == "__main__":
    main()
