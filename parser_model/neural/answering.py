"""From a question to its answer with the T5: decoding, confidence, and the reason where there is no answer."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import funql
from funql.binding import Scope, bind
from funql.columns import Column
from funql.errors import EngineError
from funql.execution.programs import RowsType
from funql.syntax import Call, Form, Text, build_call
from parser_model.answers import (
    LOW_CONFIDENCE_REASON,
    MAX_ENGINE_READINGS,
    MAX_READINGS,
    MIN_ENGINE_PROBABILITY,
    Answer,
    Outcome,
    Turn,
    apply_threshold,
    compute_alternative_scale,
    skip_turn,
)
from parser_model.linking.question import Question, QuestionError, WordMask, iter_runs, merge_spans
from parser_model.linking.vocabulary import FUNCTION_WORDS
from parser_model.neural.choices import Choices, LinkedQuestion
from parser_model.neural.derivation import Derivation
from parser_model.neural.large_tables import is_large, sample_large_tables
from parser_model.neural.readings import (
    Reading,
    find_open_choice,
    find_unused_values,
    list_choices,
    pool_hypotheses,
)
from parser_model.neural.relative_dates import resolve_relative_dates
from parser_model.neural.symbols import Symbol, list_symbols
from parser_model.neural.tensors import Category
from parser_model.neural.verifier import verify_readings
from parser_model.preparation import PreparedQuestion, prepare_terms
from parser_model.proposals import Decoder
from parser_model.sample_scope import build_sample_scope
from parser_model.ties import run_without_excess_ties

MIN_CONFIDENCE = 0.5
"""The threshold of this model alone, chosen for the most right answers with few wrong ones."""
_CHECKED_ROW_COUNT = 20


@dataclass(frozen=True)
class ParsedQuestion:
    prepared: PreparedQuestion
    readings: list[Reading]

    def expand_form(self, derivation: Derivation) -> Form:
        """Return the derived form as it runs without the glossary, on any day."""
        assert derivation.result
        relative = [choice.value for choice in list_choices(derivation) if "relative" in choice.marks]
        form = self.prepared.derived.expand_form(derivation.result.form)
        return resolve_relative_dates(form, [*relative, Text("today")], self.prepared.derived.scope)

    def run_reading(self, reading: Reading, probability: float) -> Answer:
        assert reading.form
        form = self.expand_form(reading.hypothesis.derivation)
        form, result = run_without_excess_ties(form, self.prepared.derived.scope)
        guesses = (*self.prepared.guesses, *reading.guesses)
        return Answer(
            Outcome.ANSWERED,
            result,
            str(form),
            probability,
            guesses=guesses,
            tree=form,
            turn=Turn(self.prepared.text, reading.form),
        )


def _join_questions(text: str, previous: Turn | None) -> str:
    """A sample also needs the cells that the previous question names, if both fit the limits of one question."""
    with suppress(QuestionError):
        Question.read(joined_text := f"{text} {previous.question if previous else ''}")
        return joined_text
    return text


def parse_question(model: Decoder, text: str, scope: Scope, previous: Turn | None = None) -> ParsedQuestion:
    prepared, parser_scope = prepare_terms(text, scope, previous and previous.form)
    searched_text = _join_questions(text, previous)
    parser_scope = sample_large_tables(searched_text, build_sample_scope(searched_text, parser_scope))
    symbols: list[Symbol] = []
    if previous and previous.form:
        with suppress(funql.FormError):  # it was about other data
            symbols = list_symbols(previous.form, parser_scope)
    linked = LinkedQuestion(text, parser_scope, previous.question if previous else "", symbols)
    return ParsedQuestion(prepared, pool_hypotheses(model.decode(linked)))


def _find_unlinked_words(choices: Choices) -> WordMask:
    question = choices.question
    linked = merge_spans(item.span for item in choices.items[len(question.words) :] if "fuzzy" not in item.marks)
    function_words = merge_spans(1 << index for index, word in enumerate(question.words) if word in FUNCTION_WORDS)
    return question.content & ~linked & ~function_words


def _explain_absence(choices: Choices) -> str:
    unlinked = _find_unlinked_words(choices)
    if names := list(iter_runs(unlinked & choices.question.names)):
        return f"the data does not mention '{choices.question.quote(names[0])}'"
    phrases = ", ".join(f"'{choices.question.quote(run)}'" for run in iter_runs(unlinked))
    detail = f"; nothing in it matches {phrases}" if phrases else ""
    return f"the data lacks a column or a value that the question needs{detail}"


def _explain_emptiness(form: Form, scope: Scope) -> str:
    """Name the innermost rows that are empty, if any are."""
    rows = form.arguments[-1] if isinstance(form, Call) else None
    with suppress(funql.FormError):
        if isinstance(rows, Call) and funql.run(build_call("card", rows), scope).values == (0,):
            return _explain_emptiness(rows, scope)
    is_rows = isinstance(bind(form, scope).type, RowsType)
    return f"{'nothing matches' if is_rows else 'the data has no value for'} {funql.explain(form, scope)}"


def _explain_uncertainty(readings: list[Reading]) -> str:
    if pair := len(readings) > 1 and find_open_choice(readings[0], readings[1]):
        first, second = (item.value.title if isinstance(item.value, Column) else item.text for item in pair)
        return f"it may mean {first} or {second}"
    if unused := readings[0].form and find_unused_values(derivation := readings[0].hypothesis.derivation):
        return f"the best reading makes no use of '{derivation.grammar.choices.question.quote(unused[0].span)}'"
    return LOW_CONFIDENCE_REASON


def _has_rows(answer: Answer) -> bool:
    """A long result is formatted only if its first rows are blank."""
    return bool(answer.result and (answer.result.format_head(_CHECKED_ROW_COUNT) or answer.texts))


def _run_readings(
    parsed: ParsedQuestion, readings: list[Reading], probability: float, threshold: float
) -> list[Answer]:
    """Scale the alternatives' probabilities to sum to at most `1 - probability`."""
    best, scope = readings[0], parsed.prepared.derived.scope
    alternatives = [reading for reading in readings[1:MAX_READINGS] if reading.form]
    if any(table.is_remote or is_large(table) for table in scope.tables):  # each costs a scan
        alternatives = alternatives[: MAX_ENGINE_READINGS - 1] if probability < threshold or not best.form else []
        alternatives = [item for item in alternatives if item.probability > MIN_ENGINE_PROBABILITY]
    answers = [parsed.run_reading(best, probability)] if best.form else []
    scale = compute_alternative_scale(probability, sum(reading.probability for reading in alternatives))
    for reading in alternatives:
        with suppress(funql.FunqlError):  # an alternative that rests on an ambiguous column is not worth an error
            if _has_rows(answer := parsed.run_reading(reading, min(probability, reading.probability * scale))):
                answers.append(answer)
    return answers


def _compute_context_probability(reading: Reading, previous: Turn | None, threshold: float) -> float:
    """Return the chance that what `reading` inherits is right. The user has seen an answered turn, and gone on."""
    choices = list_choices(reading.hypothesis.derivation)
    inherited = [item for item in choices if "previous" in item.marks and item.category is not Category.TABLE]
    if previous is None or all(item.span for item in inherited):
        return 1
    return previous.confidence if previous.confidence < threshold else math.sqrt(previous.confidence)


def is_empty(scope: Scope) -> bool:
    """A table in an engine is not queried, and counts as having rows."""
    return not any(table.is_remote or table.body.any() for table in scope.tables)


def find_best_answer(model: Decoder, text: str, scope: Scope, threshold: float, previous: Turn | None) -> Answer:
    """Return the likeliest outcome however unlikely it is. If that is answered, its `reason` is for "not sure"."""
    parsed = parse_question(model, text, scope, previous)
    declined = Answer(Outcome.NOT_SURE, guesses=parsed.prepared.guesses, turn=skip_turn(text, previous))
    if is_empty(scope):
        return replace(declined, outcome=Outcome.NO_ANSWER, confidence=1, reason="the table has no rows")
    readings = [reading for reading in parsed.readings if threshold or reading.hypothesis.derivation.has_answer]
    if not readings:
        return replace(declined, reason="no reading of the question has an answer in this data")
    readings = verify_readings(model.meta.get("verifier"), readings)
    best = readings[0]
    probability = best.probability * _compute_context_probability(best, previous, threshold)
    try:
        answers = _run_readings(parsed, readings, probability, threshold)
    except EngineError:
        raise
    except funql.FormError as error:  # what ran on a sample, or with a glossary's term, may not run on the data itself
        return replace(declined, reason=f"the best reading does not run: {error.message}")
    if best.form and _has_rows(answers[0]):
        return replace(answers[0], reason=_explain_uncertainty(readings), alternatives=tuple(answers[1:]))
    if best.form and (empty := answers.pop(0)).tree:
        declined = replace(empty, result=None, tree=None, reason=_explain_emptiness(empty.tree, scope))
    else:
        declined = replace(declined, reason=_explain_absence(best.hypothesis.derivation.grammar.choices))
    return replace(declined, outcome=Outcome.NO_ANSWER, confidence=probability, alternatives=tuple(answers))


def answer_question(
    model: Decoder, text: str, scope: Scope, min_confidence: float | None, previous: Turn | None = None
) -> Answer:
    threshold = MIN_CONFIDENCE if min_confidence is None else min_confidence
    return apply_threshold(find_best_answer(model, text, scope, threshold, previous), threshold)
