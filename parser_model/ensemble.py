"""The default parser is two T5s. A logistic model scores each result from both parsers' confidences.

`t5` reads one table and gives one column. `neural` also gives tables, joins and follow-ups.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from funql import Result
from funql.columns.text import fold_text
from funql.syntax import Form, Name, iter_leaves
from parser_model.answers import LOW_CONFIDENCE_REASON, MAX_READINGS, Answer, Outcome, Turn, compute_alternative_scale
from parser_model.confidence import Features, predict_confidence
from parser_model.proposals import Decoder, Parser

MIN_CONFIDENCE = 0.6
"""The default threshold, chosen for the most right answers with few wrong ones on analysts' questions."""
_DECODER_CONTEXTS = ("context", "tables", "columns", "grouping")
_MIN_OPPOSING_CONFIDENCE = 0.5
"""If no reading of `neural` reaches it, an answer of `t5` keeps at least its own confidence."""
_RANKING_NAMES = frozenset(map(Name, ("top", "bottom", "max", "min")))
_SORTING_NAMES = frozenset(map(Name, ("sort", "sort_desc")))
_GROUPING_NAMES = frozenset(map(Name, ("group", "partition", "distinct")))
_MAX_COMPARED_ROWS, _MIN_PROBABILITY = 300, 0.01


@dataclass(frozen=True)
class Ensemble:
    load_table_parser: Callable[[], Parser]
    """It is called for each question that needs that parser."""
    decoder: Decoder


class Vote(NamedTuple):
    """One parser's reading. `rows` and `first_column` identify its result, and are None for "no answer"."""

    answer: Answer
    rows: Hashable
    first_column: Hashable


class ResultCandidate(NamedTuple):
    answer: Answer
    features: Features


def _summarize_result(result: Result | None) -> tuple[Hashable, Hashable]:
    """Return what equal results share, whatever their order and repeats; and the same of the first column alone."""
    if result is None:
        return None, None
    rows = [tuple(map(fold_text, row)) for row in result.format_head(_MAX_COMPARED_ROWS)]
    # Two columns may have the same values in other rows.
    shape = max(result.row_count, _MAX_COMPARED_ROWS), result.headers[0] if len(set(rows)) != 1 else ""
    return (shape, frozenset(map(frozenset, rows))), (shape, frozenset(row[0] for row in rows))


def _list_votes(answer: Answer) -> list[Vote]:
    """The first is the parser's best reading."""
    readings = [answer] * (answer.outcome is not Outcome.NOT_SURE) + list(answer.alternatives)
    return [Vote(reading, *_summarize_result(reading.result)) for reading in readings]


def _find_leaves(form: Form | None) -> set[Form]:
    return set(iter_leaves(form) if form else ())


def _compare_forms(table_form: Form | None, decoder_form: Form | None, previous: Turn | None) -> dict[str, bool]:
    """Return how the decoder's best form differs from the table parser's."""
    table_leaves, decoder_leaves = _find_leaves(table_form), _find_leaves(decoder_form)
    inherited = decoder_leaves.intersection(_find_leaves(previous and previous.form))
    return {
        "context": bool(inherited - table_leaves - {Name("all")}),
        # The table parser tends to rank or count rows where the question is about groups of them.
        "grouping": bool(table_leaves and decoder_leaves & _GROUPING_NAMES and not table_leaves & _GROUPING_NAMES),
        "shorter": 0 < len(decoder_leaves) < len(table_leaves),
    }


def _is_same_ranking(votes: Sequence[Vote]) -> bool:
    """Return whether the second of `votes` is clearly less sure, and only adds a measure to the first's ranking."""
    return (
        [len(vote.answer.headers) for vote in votes] == [1, 2]
        and votes[0].first_column == votes[1].first_column
        and votes[0].answer.confidence > votes[1].answer.confidence + 0.1
        and all(_RANKING_NAMES.intersection(_find_leaves(vote.answer.tree)) for vote in votes)
    )


def _measure_support(votes: Sequence[Vote], vote: Vote, is_answered: bool) -> dict[str, float]:
    probability = max((item.answer.confidence for item in votes if item.rows == vote.rows), default=0)
    similar = max((item.answer.confidence for item in votes if item.first_column == vote.first_column), default=0)
    bounded, is_best = (
        min(max(probability, _MIN_PROBABILITY), 1 - _MIN_PROBABILITY),
        votes[:1] and votes[0].rows == vote.rows,
    )
    return {
        "probability": probability,
        "log_odds": math.log(bounded / (1 - bounded)),
        "similar": similar - probability,
        "is_answer": bool(is_best and is_answered),
        "max_other": max((item.answer.confidence for item in votes if item.rows != vote.rows), default=0),
    }


def _select_representative(votes: Sequence[Vote], decoded: Answer, *, uses_context: bool) -> Answer:
    """Of equal results return the table parser's, unless the decoder's best has context, another order or repeats."""
    first, last = votes[0].answer, next((vote.answer for vote in votes if vote.answer is decoded), None)
    if last is None:
        return first
    heads = {answer.result and answer.result.format_head(_MAX_COMPARED_ROWS) for answer in (first, last)}
    is_reordered = len(heads) > 1 and (
        last.confidence > first.confidence or bool(_SORTING_NAMES & _find_leaves(last.tree))
    )
    return last if uses_context or is_reordered else replace(first, turn=last.turn)


def list_candidates(
    table_answer: Answer, decoded: Answer, previous: Turn | None, table_count: int
) -> list[ResultCandidate]:
    """Return each result that either parser found. `table_answer` was made without `previous`."""
    table_votes, decoder_votes = _list_votes(table_answer), _list_votes(decoded)
    pools: dict[Hashable, list[Vote]] = {}
    for vote in (*table_votes, *decoder_votes):
        pools.setdefault(vote.rows, []).append(vote)
    best_result = decoder_votes[0].answer.result if decoder_votes else None
    table_form, decoder_form = (votes[0].answer.tree if votes else None for votes in (table_votes, decoder_votes))
    contexts = {
        "follow_up": previous is not None,
        **_compare_forms(table_form, decoder_form, previous),
        "tables": table_count > 1,
        "columns": bool(best_result and len(best_result.headers) > 1),
    }
    is_opposed = any(contexts[name] for name in _DECODER_CONTEXTS) or any(
        vote.answer.confidence >= _MIN_OPPOSING_CONFIDENCE for vote in decoder_votes
    )
    is_opposed &= contexts["context"] or not _is_same_ranking([*table_votes[:1], *decoder_votes[:1]])
    candidates = []
    for votes in pools.values():
        features = {"base": 1.0} | {name: float(holds) for name, holds in contexts.items()}
        for name, answer, parser_votes in (("table", table_answer, table_votes), ("decoder", decoded, decoder_votes)):
            support = _measure_support(parser_votes, votes[0], answer.outcome is not Outcome.NOT_SURE)
            features |= {f"{name} {key}": value for key, value in support.items()}
            features[f"{name} is_answer, absent"] = support["is_answer"] * (votes[0].rows is None)
            for context, holds in (contexts | {"absent": votes[0].rows is None}).items():
                features[f"{name} probability, {context}"] = support["probability"] * holds
        features["agreement"] = math.sqrt(features["table probability"] * features["decoder probability"])
        features["unopposed"] = features["table probability"] * features["table is_answer"] * (not is_opposed)
        candidates.append(
            ResultCandidate(_select_representative(votes, decoded, uses_context=contexts["context"]), features)
        )
    return candidates


def choose_answer(
    weights: Features, candidates: Sequence[ResultCandidate], own_answers: Sequence[Answer], *, may_decline: bool
) -> Answer:
    """Return the likeliest outcome, for `apply_threshold`. `own_answers` may give a reason for "not sure"."""
    scored = [
        replace(answer, confidence=max(predict_confidence(weights, features), features["unopposed"]), alternatives=())
        for answer, features in candidates
    ]
    scored.sort(key=lambda answer: (may_decline or bool(answer.result), answer.confidence), reverse=True)
    reasons = [answer.reason for answer in own_answers if answer.outcome is not Outcome.NO_ANSWER]
    reason = next((text for text in reasons if text not in ("", LOW_CONFIDENCE_REASON)), LOW_CONFIDENCE_REASON)
    if not scored:
        return Answer(Outcome.NOT_SURE, reason=reason, guesses=own_answers[0].guesses)
    best, others = scored[0], [answer for answer in scored[1:] if answer.result][: MAX_READINGS - 1]
    scale = compute_alternative_scale(best.confidence, sum(answer.confidence for answer in others))
    alternatives = tuple(replace(answer, confidence=answer.confidence * scale, reason="") for answer in others)
    return replace(best, reason=reason if best.result else best.reason, alternatives=alternatives)
