"""Inference: the top parses, with missing operands predicted by abduction and the provenance of every match."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Literal

from funql.columns import Column, Kind
from funql.execution.relations import Values
from parser_model.linking import Links
from parser_model.linking.question import Question, WordMask, get_span_start, merge_spans
from parser_model.model_directory import read_meta, wrap_read_errors
from parser_model.pooling import pool_candidates
from parser_model.proposals import Candidate, Match, Parser, Proposal, Provenance
from parser_model.rules.abduction import MissingOperand, build_missing_operand, evaluate_form
from parser_model.rules.annotator import Annotations
from parser_model.rules.forms import build_form
from parser_model.rules.parsing import list_parses
from parser_model.rules.predictor import Predictor
from parser_model.rules.semantics import ImplicitMetric, Operand, Parse, QuestionType, Role
from parser_model.steps.context import QuestionContext

Abduction = Literal["predictor", "leftmost", "none"]

_MAX_PARSES, _MAX_OPTIONS = 3, 3
_INVERSE_TEMPERATURE = 4.0  # of the softmax over the parses' scores
_UNMATCHED_WORD_FACTOR = 0.9
_OTHER_TYPE_FACTOR = 0.5


def _get_title(operand: Operand) -> str:
    return operand.title if isinstance(operand, Column) else operand.value


def _find_explained_word(parse: Parse, role: Role) -> WordMask:
    """Return the span of the word that the predicted operand for `role` explains, or 0."""
    if role is Role.DIMENSION or parse.type in (QuestionType.HOW_MANY, QuestionType.SORT_MET):
        return parse.headword
    words = parse.unmatched & ~parse.headword
    return 1 << words.bit_length() - 1 if words else 0


def _rephrase_question(question: Question, replacements: list[tuple[WordMask, str]]) -> str:
    text = question.text
    for span, title in sorted(replacements, key=lambda pair: pair[0] or math.inf, reverse=True):
        start, end = question.offsets[-1][1], question.offsets[-1][1]
        if span:
            start, end = question.offsets[get_span_start(span)][0], question.offsets[span.bit_length() - 1][1]
        text = f"{text[:start]}{'' if span else ' by '}[{' '.join(title.lower().split())}]{text[end:]}"
    return f"We think you meant: {text}"


class Model(Parser):
    def __init__(
        self, directory: Path, thread_count: int = 0, is_single_use: bool = False, abduction: Abduction = "predictor"
    ) -> None:
        self.meta, self.abduction = read_meta(directory, parser="rules"), abduction
        with wrap_read_errors(directory):
            self.predictor = Predictor.load(directory)

    def _predict_operands(self, missing_operand: MissingOperand, role: Role) -> list[tuple[Operand, float]]:
        if self.abduction == "predictor":
            ranked = sorted(
                zip(missing_operand.options, self.predictor.predict_probabilities(missing_operand), strict=True),
                key=lambda pair: -pair[1],
            )
            return ranked[:_MAX_OPTIONS]
        # `ROWS` is the default metric by rule, so it applies without abduction too.
        defaults: list[Operand] = [option for option in missing_operand.options if option is ImplicitMetric.ROWS]
        if self.abduction == "leftmost" and role is not Role.METRIC:
            defaults = [
                option for option in missing_operand.options if isinstance(option, Column) and option.kind is Kind.TEXT
            ]
        return [(option, 1.0) for option in defaults[:1]]

    def _build_candidate(
        self, annotations: Annotations, parse: Parse, predicted_operands: Mapping[Role, Operand], probability: float
    ) -> Candidate:
        question, filters = annotations.question, (*parse.filters, *parse.anchors)
        provenance = Provenance.LEARNT_GUESS if self.abduction == "predictor" else Provenance.RULE_GUESS
        matches = [
            Match(question.quote(item.value), f"a value of {item.column.title}", item.provenance) for item in filters
        ]
        matches += [annotations.create_match(mention) for mention in parse.mentions]
        matches += [
            Match(question.quote(span), f"intent {name}", Provenance.EXACT)
            for name, span in parse.intents.items()
            if span
        ]
        replacements = [(item.value, item.cell) for item in filters if item.cell]
        mentioned_columns = [mention.column for mention in parse.mentions]
        for role, operand in {**parse.operands, **predicted_operands}.items():
            if role in predicted_operands or (isinstance(operand, Column) and operand not in mentioned_columns):
                span = _find_explained_word(parse, role) & ~merge_spans(span for span, _ in replacements)
                matches.append(
                    Match(
                        question.quote(span),
                        f"{role.value} {_get_title(operand)}",
                        provenance if role in predicted_operands else Provenance.RULE_GUESS,
                    )
                )
                if operand not in mentioned_columns and not (
                    operand is ImplicitMetric.ROWS and parse.type is QuestionType.HOW_MANY
                ):
                    replacements.append((span, _get_title(operand)))
        guesses = (_rephrase_question(question, replacements),) if replacements else ()
        penalty = _UNMATCHED_WORD_FACTOR ** (parse.unmatched & ~parse.headword).bit_count()
        penalty *= _OTHER_TYPE_FACTOR if parse.type is QuestionType.OTHER_TYPE else 1
        form = build_form(annotations.context, parse, predicted_operands)
        return Candidate(
            form, probability * penalty, merge_spans(item.span for item in filters), guesses, tuple(matches)
        )

    def _iter_candidates(
        self, annotations: Annotations, parse: Parse, probability: float
    ) -> Iterator[tuple[Candidate, Values | None]]:
        options = [
            self._predict_operands(build_missing_operand(annotations.context, parse, role), role)
            for role in parse.missing
        ]
        for choice in product(*options):
            predicted_operands = {role: operand for role, (operand, _) in zip(parse.missing, choice, strict=True)}
            candidate = self._build_candidate(
                annotations, parse, predicted_operands, probability * math.prod(p for _, p in choice)
            )
            yield candidate, evaluate_form(candidate.form, annotations.context.links.table)

    def propose(self, links: Links) -> Proposal:
        annotations = Annotations(QuestionContext(links))
        parses = list_parses(annotations)
        weights = [math.exp(_INVERSE_TEMPERATURE * (parse.score - parses[0].score)) for parse in parses]
        scored: list[tuple[Candidate, Values]] = []
        empty_candidate, answered_count = None, 0
        for parse, weight in zip(parses, weights, strict=True):
            evaluated = list(self._iter_candidates(annotations, parse, weight / sum(weights)))
            non_empty = [(candidate, values) for candidate, values in evaluated if values is not None]
            if parse is parses[0] and evaluated and not non_empty and parse.filters:
                empty_candidate = replace(evaluated[0][0], probability=weight / sum(weights))
            scored += non_empty
            if (answered_count := answered_count + bool(non_empty)) == _MAX_PARSES:
                break
        candidates = pool_candidates(sorted(scored, key=lambda pair: -pair[0].probability))
        drops_condition = empty_candidate and candidates and empty_candidate.used & ~candidates[0].used
        return Proposal(annotations.context, candidates, empty_candidate if drops_condition else None)
