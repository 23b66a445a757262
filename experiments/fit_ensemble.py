"""Adds to a `neural` model its verifier, and the weights by which the default parser combines it with the shipped `t5`.

Both are fitted to questions on tables that neither network trained on.
"""

import argparse
import logging
from functools import partial
from itertools import chain
from pathlib import Path

import funql
from funql.api import create_scope
from parser_model.confidence import fit_calibration
from parser_model.ensemble import Ensemble
from parser_model.ensemble_answering import list_ensemble_candidates, run_decoder
from parser_model.evaluation.wtq import read_split
from parser_model.model_directory import NEURAL_IDENTITY, get_shipped_directory, read_meta, write_meta
from parser_model.parallel import map_examples
from parser_model.parsers import load_parser
from parser_model.training.conversations import LabelledExample, read_conversations
from parser_model.training.labels import read_analyst_questions
from parser_model.training.multi_table.records import add_unrelated_turns
from parser_model.training.multi_table.verifier_fitting import create_labelled_turn, fit_verifier

_UNRELATED_TURN_SHARE = 0.2
_CONVERSATION_WEIGHT = 3
"""Conversations are most like users' own questions, so each counts this many times."""


def label_candidates(directory, example):
    ensemble = Ensemble(partial(load_parser, "t5", get_shipped_directory("t5"), 1), load_parser("t5", directory, 1))
    scope = create_scope(example.cached_table, today=example.today)
    arguments = ensemble, example.question, scope, create_labelled_turn(example)
    try:
        candidates, _ = list_ensemble_candidates(*arguments, run_decoder(*arguments))
    except funql.FunqlError:
        return []
    return [
        (features, example.accepts(answer.result) if answer.result else not example.has_answer)
        for answer, features in candidates
    ]


def read_examples(wtq_directory, corpora_directory):
    conversations = [example for example in read_conversations("dev", corpora_directory) if example.kind == "question"]
    analyst_examples = add_unrelated_turns(conversations + read_analyst_questions()[1], _UNRELATED_TURN_SHARE)
    return analyst_examples, read_split(wtq_directory, "aside")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--data", type=Path, required=True, help="the WikiTableQuestions directory")
    parser.add_argument("--corpora", type=Path, required=True, help="the directory of Spider, SQA and the tables")
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("parser_model").setLevel(logging.INFO)
    directory, (analyst_examples, wtq_examples) = (
        arguments.model.resolve(),
        read_examples(arguments.data, arguments.corpora),
    )
    fit_verifier(directory, analyst_examples[::2], arguments.workers)
    examples = analyst_examples + wtq_examples
    labelled = map_examples(partial(label_candidates, directory), examples, arguments.workers, "combining")
    weighted = (
        candidates * (_CONVERSATION_WEIGHT if isinstance(example, LabelledExample) else 1)
        for example, candidates in zip(examples, labelled, strict=True)
    )
    weights = fit_calibration(*zip(*chain(*weighted), strict=True))
    write_meta(directory, **read_meta(directory, **NEURAL_IDENTITY) | {"ensemble": weights})


if __name__ == "__main__":
    main()
