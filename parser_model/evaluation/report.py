"""Scoring a parser on questions with known answers."""

import logging
import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from funql import Glossary, TableError
from funql.api import create_scope
from parser_model.answering import answer_question
from parser_model.answers import Answer, Outcome
from parser_model.evaluation.examples import Example
from parser_model.parallel import map_batches
from parser_model.parsers import AnyParser, load_parser

log = logging.getLogger(__name__)

TOP_KS = (3, 10)
_BIN_COUNT = 10


@dataclass(frozen=True)
class Verdict:
    id: str
    texts: tuple[str, ...]
    form: str
    outcome: Outcome
    confidence: float
    rank: int | None
    """The rank of the first right reading, from 1."""
    seconds: float
    """Its share of its batch's time."""
    kind: str = ""
    has_answer: bool = True
    """Whether the table holds one."""

    @property
    def is_right(self) -> bool:
        if not self.has_answer:
            return self.outcome is Outcome.NO_ANSWER
        return self.outcome is Outcome.ANSWERED and self.rank == 1

    @property
    def is_wrong(self) -> bool:
        return self.outcome is Outcome.ANSWERED and self.rank != 1


@dataclass(frozen=True)
class Report:
    verdicts: Sequence[Verdict]

    def _measure_share(self, holds: Callable[[Verdict], bool]) -> float:
        return sum(map(holds, self.verdicts)) / len(self.verdicts)

    @property
    def accuracy(self) -> float:
        return self._measure_share(lambda verdict: verdict.is_right)

    @property
    def wrong(self) -> float:
        return self._measure_share(lambda verdict: verdict.is_wrong)

    def get_top_k_accuracy(self, k: int) -> float:
        return self._measure_share(lambda verdict: verdict.is_right or (verdict.rank is not None and verdict.rank <= k))

    @property
    def calibration_error(self) -> float:
        """The expected gap between confidence and accuracy, over ten bands of confidence, among the answers given."""
        given, gaps = [item for item in self.verdicts if item.outcome is Outcome.ANSWERED], [0.0] * _BIN_COUNT
        for verdict in given:
            gaps[min(_BIN_COUNT - 1, int(verdict.confidence * _BIN_COUNT))] += verdict.confidence - verdict.is_right
        return sum(map(abs, gaps)) / max(1, len(given))

    def get_selective_accuracy(self, share: float) -> float:
        """Return the accuracy on this share of the questions, those with the highest confidence."""
        ranked = sorted(self.verdicts, key=lambda verdict: -verdict.confidence)
        return Report(ranked[: math.ceil(share * len(ranked))]).accuracy

    def group_by_kind(self) -> dict[str, Report]:
        kinds = sorted({verdict.kind for verdict in self.verdicts} - {""})
        return {kind: Report([verdict for verdict in self.verdicts if verdict.kind == kind]) for kind in kinds}

    def compute_metrics(self) -> dict[str, float]:
        """Shares run from 0 to 1. The penalised score gives 1 for a right answer, -1 for a wrong one, 0 for none."""
        count, accuracy = len(self.verdicts), self.accuracy
        shares = {
            "accuracy": accuracy,
            "margin_95": 1.96 * math.sqrt(accuracy * (1 - accuracy) / count),
            **{f"top_{k}": self.get_top_k_accuracy(k) for k in TOP_KS},
            "surest_half": self.get_selective_accuracy(0.5),
            "wrong": self.wrong,
            "not_sure": self._measure_share(lambda verdict: verdict.outcome is Outcome.NOT_SURE),
            "no_answer": self._measure_share(
                lambda verdict: verdict.outcome is Outcome.NO_ANSWER and verdict.has_answer
            ),
            "penalised": accuracy - self.wrong,
            "calibration_error": self.calibration_error,
        }
        milliseconds = round(1000 * statistics.mean(verdict.seconds for verdict in self.verdicts), 1)
        return {
            "questions": count,
            **{name: round(share, 4) for name, share in shares.items()},
            "mean_ms": milliseconds,
        }

    def format_predictions(self) -> str:
        """Return the official evaluator's format: an id, then the items, tab-separated."""
        lines = ([verdict.id, *(" ".join(text.split()) for text in verdict.texts)] for verdict in self.verdicts)
        return "".join("\t".join(line) + "\n" for line in lines)


def _create_verdict(example: Example, given: Answer, seconds: float) -> Verdict:
    readings = [given] * (given.outcome is Outcome.ANSWERED) + list(given.alternatives)
    rank = next(
        (n for n, reading in enumerate(readings, 1) if reading.result and example.accepts(reading.result)), None
    )
    fields = example.id, given.texts, given.form, given.outcome, given.confidence
    return Verdict(*fields, rank, seconds, example.kind, example.has_answer)


def score_examples(
    parser: AnyParser,
    examples: Sequence[Example],
    min_confidence: float | None,
    glossary: Glossary | None = None,
) -> list[Verdict]:
    """A follow-up follows the parser's own last answer."""

    @cache
    def answer_example(example: Example) -> Answer:
        previous = answer_example(example.previous) if example.previous else None
        scope = create_scope(example.cached_table, glossary, example.today)
        try:
            return answer_question(parser, example.question, scope, min_confidence, previous)
        except TableError as error:  # the question needs an ambiguous column
            log.warning('%s counts as "not sure": %s', example.id, error.message)
            return Answer(Outcome.NOT_SURE, reason=error.message)

    start = time.perf_counter()
    answers = list(map(answer_example, examples))
    seconds = (time.perf_counter() - start) / len(examples)
    return [_create_verdict(example, given, seconds) for example, given in zip(examples, answers, strict=True)]


def _load_and_score(
    parser: str,
    model: Path | None,
    min_confidence: float | None,
    glossary: Glossary | None,
    examples: Sequence[Example],
) -> list[Verdict]:
    return score_examples(load_parser(parser, model, 1), examples, min_confidence, glossary)


def evaluate_parser(
    examples: Sequence[Example],
    parser: str = "t5",
    model: Path | None = None,
    *,
    min_confidence: float | None = 0,
    glossary: Glossary | None = None,
    workers: int = 1,
) -> Report:
    return Report(
        map_batches(partial(_load_and_score, parser, model, min_confidence, glossary), examples, workers, "scoring")
    )
