"""Forms for questions that have only an answer: found by search, and then chosen by a model."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import funql
from funql.api import create_scope
from funql.syntax import Form
from parser_model.evaluation.examples import ABSENT_FORM, Example
from parser_model.linking import link_question
from parser_model.neural.choices import LinkedQuestion
from parser_model.neural.model import Model
from parser_model.neural.readings import list_choices
from parser_model.neural.symbols import normalize_literal
from parser_model.neural.tensors import Category
from parser_model.parsers import load_parser
from parser_model.search import find_consistent_paths
from parser_model.steps import Machine

MAX_FOUND_FORMS = 64


def search_forms(example: Example) -> list[str]:
    """Return forms that give the example's answer, the best under the prior first."""
    if not example.answer or not isinstance(example.cached_table, funql.Table):
        return []
    machine = Machine(link_question(example.question, example.cached_table))
    return [
        str(machine.build_form(found.path)) for found in find_consistent_paths(machine, example.target, MAX_FOUND_FORMS)
    ]


def _iter_decoded_forms(example: Example, model_directory: Path) -> Iterator[Form]:
    """Skip a form that filters by the answer's own cell, which the question does not name. It is right by accident."""
    answer_keys = set(map(normalize_literal, example.answer))
    model = load_parser("t5", model_directory, 1)
    assert isinstance(model, Model)
    for hypothesis in model.decode(
        LinkedQuestion(example.question, create_scope(example.cached_table, today=example.today))
    ):
        unnamed_keys = {
            choice.literal_key
            for choice in list_choices(hypothesis.derivation)
            if choice.category is Category.CELL and not choice.span
        }
        if hypothesis.derivation.result and answer_keys.isdisjoint(unnamed_keys):
            yield hypothesis.derivation.result.form


def assign_form(model_directory: Path | None, example: Example) -> Example:
    """Give `example` the model's likeliest form that has its answer, or else its own, or else a found one."""
    if not example.answer:
        return replace(example, form=ABSENT_FORM)
    for form in _iter_decoded_forms(example, model_directory) if model_directory else ():
        with suppress(funql.FunqlError):
            if example.accepts(funql.run(form, example.cached_table, today=example.today)):
                return replace(example, form=str(form))
    return example if example.form else replace(example, form=[*search_forms(example), ""][0])
