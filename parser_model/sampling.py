"""Parsing a question about a table in an SQL engine. The parser sees a sample that is built to suit the question."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from funql import FormError, Glossary
from funql.binding import Scope, bind
from funql.execution.programs import Apply, RowsType
from funql.syntax import Call, Form, get_children
from parser_model.answers import MAX_ENGINE_READINGS, MIN_ENGINE_PROBABILITY
from parser_model.linking import link_question
from parser_model.proposals import Parser, Proposal
from parser_model.sample_scope import build_sample_scope

if TYPE_CHECKING:
    from funql.engines.remote_table import SampleTable

_SATURATED_ROW_COUNT = 11  # the parser cannot tell this many rows from more
_MAX_ROUNDS = 4


def _iter_sparse_selections(form: Form, sample: SampleTable) -> Iterator[Form]:
    """Yield where the sample may mislead: a filter that leaves few of its rows, or any step that leaves none."""
    with suppress(FormError):
        program = bind(form, sample) if isinstance(form, Call) else None
        if isinstance(program, Apply) and isinstance(program.type, RowsType) and program.type.is_table:
            is_filter = program.operator.is_filter or program.operator.name in ("either", "except")
            if len(program.evaluate()) < (_SATURATED_ROW_COUNT if is_filter else 1):
                yield form
    for child in get_children(form):
        yield from _iter_sparse_selections(child, sample)


def _fetch_rows(form: Form, sample: SampleTable) -> list[tuple[str, ...]]:
    from funql.engines.running import run_in_engine

    with suppress(FormError):  # running the reading itself reports it
        columns = run_in_engine(bind(form, sample.source), row_limit=_SATURATED_ROW_COUNT)
        return list(zip(*(column.texts for column in columns), strict=True))
    return []


def propose(parser: Parser, sample: SampleTable, question: str, glossary: Glossary) -> Proposal:
    """Add the rows that the likely readings select to the sample, until it looks to them as the whole table would."""
    (sample,) = cast("list[SampleTable]", build_sample_scope(question, Scope(sample.source, glossary)).tables)
    fetched = set[Form]()
    for _ in range(_MAX_ROUNDS):
        proposal = parser.propose(link_question(question, sample, glossary))
        likely = [*filter(None, [proposal.empty_candidate]), *proposal.candidates[:MAX_ENGINE_READINGS]]
        forms = [
            item.form for index, item in enumerate(likely) if not index or item.probability > MIN_ENGINE_PROBABILITY
        ]
        selections = dict.fromkeys(part for form in forms for part in _iter_sparse_selections(form, sample))
        extended = sample
        for selection in (selection for selection in selections if sample.is_partial and selection not in fetched):
            extended = extended.with_rows(_fetch_rows(selection, sample))
        if extended is sample:
            break
        sample, fetched = extended, fetched | selections.keys()
    return proposal
