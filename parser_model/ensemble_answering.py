"""Asks both parsers of an ensemble, and returns the outcome that `ensemble` scores highest."""

from dataclasses import replace

from funql import FunqlError
from funql.binding import Scope
from parser_model import ensemble
from parser_model.answers import (
    LOW_CONFIDENCE_REASON,
    Answer,
    Outcome,
    Turn,
    apply_threshold,
    skip_turn,
)
from parser_model.ensemble import Ensemble
from parser_model.neural import answering as neural_answering
from parser_model.single_table_answering import answer_on_table

_MIN_TUNED_CONFIDENCE = 0.8
"""A fine-tuned decoder answers alone from here, since the table parser cannot learn words that enable no step."""
_MIN_DECISIVE_CONFIDENCE = 0.85
"""From here the table parser is not asked: on held-out questions, as many were right without it."""


def run_decoder(parsers: Ensemble, text: str, scope: Scope, previous: Turn | None) -> Answer | FunqlError:
    try:
        return neural_answering.find_best_answer(
            parsers.decoder, text, scope, neural_answering.MIN_CONFIDENCE, previous
        )
    except FunqlError as error:
        return error


def list_ensemble_candidates(
    parsers: Ensemble, text: str, scope: Scope, previous: Turn | None, decoded: Answer | FunqlError
) -> tuple[list[ensemble.ResultCandidate], list[Answer]]:
    """Also return each parser's own answer. An error is raised unless the other parser's answer can replace it."""
    undecided, table_error = Answer(Outcome.NOT_SURE, reason=LOW_CONFIDENCE_REASON), None
    try:
        table_answer = answer_on_table(parsers.load_table_parser(), text, scope, None)
    except FunqlError as error:
        if previous is None:
            raise
        table_answer, table_error = undecided, error
    if isinstance(decoded, FunqlError):
        if previous or table_answer.outcome is not Outcome.ANSWERED:
            raise decoded
        decoded = undecided
    if table_error and (decoded.result is None or decoded.confidence < neural_answering.MIN_CONFIDENCE):
        raise table_error
    return ensemble.list_candidates(table_answer, decoded, previous, len(scope.tables)), [table_answer, decoded]


def answer_by_ensemble(
    parsers: Ensemble, text: str, scope: Scope, min_confidence: float | None, previous: Turn | None
) -> Answer:
    def add_turn(answer: Answer) -> Answer:
        turn = answer.turn or (Turn(text, answer.tree) if answer.tree else skip_turn(text, previous))
        return replace(answer, turn=turn, alternatives=tuple(map(add_turn, answer.alternatives)))

    threshold = ensemble.MIN_CONFIDENCE if min_confidence is None else min_confidence
    own = run_decoder(parsers, text, scope, previous)
    if isinstance(own, Answer) and own.result and own.confidence >= max(_MIN_DECISIVE_CONFIDENCE, threshold):
        return apply_threshold(own, threshold)
    candidates, answers = list_ensemble_candidates(parsers, text, scope, previous, own)
    if neural_answering.is_empty(scope):
        return add_turn(answers[0])
    best = ensemble.choose_answer(parsers.decoder.meta["ensemble"], candidates, answers, may_decline=threshold > 0)
    table_answer, decoded = answers
    is_tuned = "base" in parsers.decoder.meta
    if is_tuned and not table_answer.result and decoded.confidence >= max(_MIN_TUNED_CONFIDENCE, best.confidence):
        best = decoded
    if not (threshold or best.result):  # on a table in an engine, the other readings have not been run
        return add_turn(answer_on_table(parsers.load_table_parser(), text, scope, 0))
    return apply_threshold(add_turn(best), threshold)
