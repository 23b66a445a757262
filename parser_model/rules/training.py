"""Training of the operand predictor on counterfactual parses, with reports of unmatched terms and learnt pairs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from funql.columns import Column
from parser_model.calibration import calibrate_parser
from parser_model.evaluation.examples import DataError, Example
from parser_model.linking import link_question
from parser_model.linking.question import iter_word_indices
from parser_model.model_directory import check_is_new, create_model_directory, write_meta
from parser_model.parallel import map_examples
from parser_model.rules.abduction import MissingOperand, build_missing_operand, evaluate_form
from parser_model.rules.annotator import Annotations
from parser_model.rules.forms import build_form
from parser_model.rules.parsing import list_parses
from parser_model.rules.predictor import Predictor
from parser_model.rules.semantics import Role
from parser_model.steps.context import QuestionContext

UNMATCHED_FILE, PAIRS_FILE = "unmatched-terms.tsv", "learnt-pairs.tsv"
_MAX_REPORT_LINES = 50


@dataclass(frozen=True)
class Supervision:
    """The training examples and report entries derived from one question."""

    examples: list[tuple[MissingOperand, int]]
    pairs: list[tuple[str, str] | None]
    """For each example that explains the headword: the headword and the correct column's name."""
    unmatched: list[str]


def collect_supervision(example: Example) -> Supervision:
    """Try every option for the top parse's missing operands. An operand with one correct option is an example."""
    table, target = example.cached_table, example.target
    context = QuestionContext(link_question(example.question, table))
    parse, question = list_parses(Annotations(context))[0], context.links.question
    missing_operands = [build_missing_operand(context, parse, role) for role in parse.missing]
    correct_choices = [
        choice
        for choice in product(*(item.options for item in missing_operands))
        if (values := evaluate_form(build_form(context, parse, dict(zip(parse.missing, choice, strict=True))), table))
        and target.accepts(values.format_present())
    ]
    supervision = Supervision([], [], [question.words[i] for i in iter_word_indices(parse.unmatched & ~parse.headword)])
    for role, item, operands in zip(parse.missing, missing_operands, zip(*correct_choices, strict=True), strict=False):
        if len(set(operands)) == 1 and len(item.options) > 1:
            # Omit `options`, since they reference the table.
            supervision.examples.append(
                (MissingOperand(item.terms, [], item.option_terms), item.options.index(operands[0]))
            )
            explains_headword = role is Role.DIMENSION and parse.headword and isinstance(operands[0], Column)
            supervision.pairs.append((question.quote(parse.headword), operands[0].name) if explains_headword else None)
    return supervision


def _write_counts(path: Path, header: str, counts: Counter[str]) -> None:
    lines = (f"{key}\t{count}\n" for key, count in counts.most_common(_MAX_REPORT_LINES))
    path.write_text(f"{header}\tquestions\n{''.join(lines)}", encoding="utf-8")


def train(
    examples: Sequence[Example],
    dev_examples: Sequence[Example],
    output_directory: Path,
    seed: int,
    worker_count: int,
    **metadata: Any,
) -> None:
    """Write a new model to `output_directory`, with `metadata` in its `meta.json`."""
    check_is_new(output_directory)
    supervision = map_examples(collect_supervision, examples, worker_count, "trying operands")
    operand_examples = [example for item in supervision for example in item.examples]
    if not operand_examples:
        raise DataError("no training question has a missing operand that exactly one column fills")
    predictor = Predictor.fit(operand_examples, seed)
    is_predicted = [np.argmax(predictor.predict_probabilities(item)) == label for item, label in operand_examples]
    pairs = (pair for item in supervision for pair in item.pairs)
    with create_model_directory(output_directory) as staging_directory:
        predictor.save(staging_directory)
        _write_counts(
            staging_directory / UNMATCHED_FILE, "term", Counter(term for item in supervision for term in item.unmatched)
        )
        pair_counts = Counter(
            "\t".join(pair) for pair, is_correct in zip(pairs, is_predicted, strict=True) if pair and is_correct
        )
        _write_counts(staging_directory / PAIRS_FILE, "term\tcolumn", pair_counts)
        write_meta(staging_directory, parser="rules")
        calibrate_parser(
            staging_directory,
            dev_examples,
            worker_count,
            **metadata,
            questions=len(examples),
            examples=len(operand_examples),
        )
