"""From the candidate forms of a single-table parser to an outcome: running them, confidence, and reasons."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import funql
from funql import FunqlError
from funql.binding import Scope, bind
from funql.execution.programs import RowsType
from funql.syntax import build_call
from parser_model import sampling
from parser_model.answers import (
    LOW_CONFIDENCE_REASON,
    MAX_ENGINE_READINGS,
    MAX_READINGS,
    MIN_ENGINE_PROBABILITY,
    Answer,
    Outcome,
    compute_alternative_scale,
)
from parser_model.confidence import compute_features, predict_confidence
from parser_model.linking import Links, link_question
from parser_model.omissions import OmissionDetector
from parser_model.preparation import PreparedQuestion, prepare_question
from parser_model.proposals import Candidate, Parser, Proposal
from parser_model.ties import run_without_excess_ties

if TYPE_CHECKING:
    from funql.engines.remote_table import SampleTable

MIN_CONFIDENCE = 0.5
"""The threshold of a single-table parser, chosen for the most right answers with few wrong ones."""
_MIN_SOLE_CONFIDENCE = 0.7
"""In an engine, a less confident reading is run with its alternatives, which the other parser may agree with."""


def _run_candidate(candidate: Candidate, question: PreparedQuestion, probability: float) -> Answer:
    form, guesses = question.derived.expand_form(candidate.form), (*question.guesses, *candidate.guesses)
    form, result = run_without_excess_ties(form, question.derived.scope)
    return Answer(
        Outcome.ANSWERED, result, str(form), probability, guesses=guesses, matches=candidate.matches, tree=form
    )


def _run_candidates(
    parser: Parser, detector: OmissionDetector, proposal: Proposal, question: PreparedQuestion, threshold: float
) -> list[Answer]:
    """Scale the alternatives' probabilities to sum to at most `1 - confidence`."""
    if not proposal.candidates:
        return []
    best, *others = proposal.candidates[:MAX_READINGS]
    weights = parser.meta.get("calibration")
    probability = (
        predict_confidence(weights, compute_features(detector, proposal)) if weights else min(1.0, best.probability)
    )
    if detector.links.table.is_sample:  # each costs the engine a scan, so they run only if they are needed
        others = (
            others[: MAX_ENGINE_READINGS - 1]
            if probability < max(threshold, _MIN_SOLE_CONFIDENCE) or detector.find_rejection_reason(best)
            else []
        )
        others = [other for other in others if other.probability > MIN_ENGINE_PROBABILITY]
    readings, scale = (
        [_run_candidate(best, question, probability)],
        compute_alternative_scale(probability, 1 - best.probability),
    )
    for other in others:
        with suppress(FunqlError):  # skip an alternative that depends on an ambiguous column
            readings.append(_run_candidate(other, question, min(probability, other.probability * scale)))
    return readings


def _explain_absence(empty_candidate: Candidate, links: Links) -> str:
    if empty_candidate.missing_span:
        return f"the table does not mention '{links.question.quote(empty_candidate.missing_span)}'"
    reading = funql.explain(empty_candidate.form, links.table)
    if isinstance(bind(empty_candidate.form, links.table).type, RowsType):
        return f"nothing matches {reading}"
    return f"the table has no value for {reading}"


def _has_rows(candidate: Candidate, question: PreparedQuestion) -> bool:
    with suppress(funql.FormError):
        count = build_call("card", question.derived.expand_form(candidate.form))
        return funql.run(count, question.derived.scope).values != (0,)
    return False


def _build_no_answer(empty_candidate: Candidate, links: Links, question: PreparedQuestion) -> Answer:
    refusal, form = (
        Answer(Outcome.NO_ANSWER, confidence=min(1.0, empty_candidate.probability)),
        str(empty_candidate.form),
    )
    if form != "all":
        form, guesses = (
            str(question.derived.expand_form(empty_candidate.form)),
            (*question.guesses, *empty_candidate.guesses),
        )
        return replace(refusal, form=form, reason=_explain_absence(empty_candidate, links), guesses=guesses)
    missing_words = links.question.quote(empty_candidate.missing_span)
    reason = (
        f"the table has no column for '{missing_words}'"
        if missing_words
        else "no column of the table matches the question"
    )
    return replace(refusal, reason=reason, guesses=question.guesses)


def _choose_answer(
    parser: Parser, proposal: Proposal, question: PreparedQuestion, min_confidence: float | None
) -> Answer:
    links = proposal.context.links
    if not links.table.body.any():
        return Answer(Outcome.NO_ANSWER, reason="the table has no rows")
    detector, threshold = (
        OmissionDetector(proposal.context),
        MIN_CONFIDENCE if min_confidence is None else min_confidence,
    )
    readings = _run_candidates(parser, detector, proposal, question, threshold)
    uncertain_answer = Answer(Outcome.NOT_SURE, guesses=question.guesses, alternatives=tuple(readings))
    empty_candidate = proposal.empty_candidate
    if links.table.is_sample:  # what a sample shows may not hold of the whole table
        if empty_candidate and str(empty_candidate.form) != "all" and _has_rows(empty_candidate, question):
            return replace(uncertain_answer, reason="no reading of the question fits the whole table")
        if not empty_candidate and readings and not readings[0].texts:
            empty_candidate = proposal.candidates[0]
    if threshold and empty_candidate:
        no_answer = replace(
            _build_no_answer(empty_candidate, links, question), alternatives=uncertain_answer.alternatives
        )
        return (
            no_answer
            if no_answer.confidence >= threshold
            else replace(uncertain_answer, reason=f"it may be that {no_answer.reason}")
        )
    if not readings:
        return replace(uncertain_answer, reason="no reading of the question has an answer in this table")
    best = readings[0]
    if threshold and (rejection_reason := detector.find_rejection_reason(proposal.candidates[0])):
        return replace(uncertain_answer, reason=rejection_reason)
    if best.confidence < threshold:
        return replace(uncertain_answer, confidence=best.confidence, reason=LOW_CONFIDENCE_REASON)
    return replace(best, alternatives=tuple(readings[1:]))


def answer_on_table(parser: Parser, text: str, scope: Scope, min_confidence: float | None) -> Answer:
    question = prepare_question(text, scope)
    table, glossary = question.derived.table, question.derived.scope.glossary
    if table.is_sample:
        proposal = sampling.propose(parser, cast("SampleTable", table), question.text, glossary)
    else:
        proposal = parser.propose(link_question(question.text, table, glossary))
    return _choose_answer(parser, proposal, question, min_confidence)
