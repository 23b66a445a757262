"""Examples with forms as the records that the network trains on."""

import gzip
import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from random import Random

import funql
from funql.api import create_scope
from funql.binding import Scope, bind
from funql.columns import Column
from funql.execution.relation_types import find_column_groups
from funql.results.runner import Runner
from parser_model.evaluation.examples import ABSENT_FORM, Example
from parser_model.neural.beam import MAX_STEPS
from parser_model.neural.choices import Choices, LinkedQuestion
from parser_model.neural.oracle import derive_symbols
from parser_model.neural.productions import ABSENT
from parser_model.neural.symbols import GroupName, Symbol, UnderivableError, list_symbols
from parser_model.neural.tensors import Record
from parser_model.parallel import map_examples

log = logging.getLogger(__name__)


def _link_example(example: Example, scope: Scope) -> LinkedQuestion:
    symbols: list[Symbol] = []
    if example.previous and example.previous.has_form:
        with suppress(funql.FormError):
            symbols = list_symbols(funql.parse(example.previous.form), scope)
    return LinkedQuestion(example.question, scope, example.previous.question if example.previous else "", symbols)


def _choose_columns(linked: LinkedQuestion, symbols: list[Symbol], random: Random) -> list[Column]:
    """Of a wide schema, take the form's own columns, then mostly those that the question resembles."""
    needed = {symbol for symbol in symbols if isinstance(symbol, Column)}
    needed |= {find_column_groups(item.table)[item.name].columns[0] for item in symbols if isinstance(item, GroupName)}
    scores = {
        column: 9 * (column in needed) + header.share + 0.6 * random.random()
        for column, header in linked.headers.items()
    }
    for link in linked.cells:
        scores[link.column] += link.strength
    return list(linked.fit_columns(sorted(scores, key=scores.__getitem__, reverse=True)))


def build_record(example: Example) -> Record:
    """Raise a `FunqlError` unless the question's steps derive a form with the result of `example.form`."""
    scope = create_scope(example.cached_table, today=example.today)
    linked = _link_example(example, scope)
    symbols: list[Symbol] = (
        [ABSENT] if example.form == ABSENT_FORM else list_symbols(form := funql.parse(example.form), scope)
    )
    if len(symbols) > MAX_STEPS:
        raise UnderivableError(f"the form has over {MAX_STEPS} steps")
    choices = Choices(linked, _choose_columns(linked, symbols, Random(example.id)), symbols)
    derivation, record = derive_symbols(symbols, choices)
    if derivation.result and derivation.result.form != form:
        given, expected = (
            funql.Result(scope, bind(item, scope), Runner(uses_sql=False)).rows
            for item in (derivation.result.form, form)
        )
        if given != expected:
            raise UnderivableError(f"its steps derive {derivation.result.form}, which has another result")
    return record


def try_build_record(example: Example) -> Record | str:
    """Return the record, or the cause of there being none."""
    try:
        return build_record(example)
    except funql.FunqlError as error:
        return error.message


def load_records(examples: Sequence[Example], source: str, cache_path: Path, workers: int) -> list[Record]:
    """Return the records of those `examples` that have one, and keep them at `cache_path`."""
    if not cache_path.exists():
        results = map_examples(try_build_record, examples, workers, source)
        with gzip.open(temporary_path := cache_path.with_suffix(".new"), "wt", 3) as file:
            file.writelines(json.dumps(item | {"source": source}) + "\n" for item in results if isinstance(item, dict))
        temporary_path.replace(cache_path)
    with gzip.open(cache_path, "rt") as file:
        records = list(map(json.loads, file))
    log.info("%s: %d of %d forms can be derived", source, len(records), len(examples))
    return records


def add_unrelated_turns(examples: list[Example], share: float) -> list[Example]:
    """Make a `share` of the fresh questions follow the example before them, so that they learn to inherit nothing."""
    random = Random(0)
    return [
        replace(example, previous=before)
        if example.previous is None
        and before.table == example.table
        and before.form != example.form
        and random.random() < share
        else example
        for before, example in zip(examples[-1:] + examples, examples, strict=False)
    ]
