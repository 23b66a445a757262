"""Fails if the default parser's accuracy regressed, on the held-out dev questions or on the given example files."""

import argparse
import sys
from pathlib import Path

from parser_model.evaluation.examples import read_examples
from parser_model.evaluation.report import evaluate_parser
from parser_model.evaluation.wtq import read_split
from parser_model.model_directory import NEURAL_IDENTITY, get_shipped_directory, read_meta, write_meta

MIN_SCORE, TOLERANCE = 0.65, 0.02


def main() -> None:
    argument_parser = argparse.ArgumentParser(description=__doc__)
    argument_parser.add_argument("--data", type=Path, required=True, help="the WikiTableQuestions directory")
    argument_parser.add_argument("examples", type=Path, nargs="*", help="example files, grouped by directory name")
    argument_parser.add_argument("--record", action="store_true", help="write the scores into the model's meta.json")
    arguments = argument_parser.parse_args()

    scores = {"aside": evaluate_parser(read_split(arguments.data, "aside"), workers=2).accuracy}
    for name in sorted({path.parent.name for path in arguments.examples}):
        examples = [
            example for path in arguments.examples if path.parent.name == name for example in read_examples(path)
        ]
        scores[name] = evaluate_parser(examples, min_confidence=None, workers=2).accuracy
    meta = read_meta(get_shipped_directory("neural"), **NEURAL_IDENTITY)
    if arguments.record:
        meta["scores"] = meta.get("scores", {}) | {name: round(score, 4) for name, score in scores.items()}
        write_meta(get_shipped_directory("neural"), **meta)
    recorded = meta["scores"]
    minimums = {name: max(MIN_SCORE, recorded[name] - TOLERANCE) for name in scores}
    for name, score in scores.items():
        print(f"{name}: {score:.1%} (recorded {recorded[name]:.1%}, minimum {minimums[name]:.1%})")
    if any(score < minimums[name] - 1e-9 for name, score in scores.items()):
        sys.exit("the shipped model's accuracy is below the minimum")


if __name__ == "__main__":
    main()
