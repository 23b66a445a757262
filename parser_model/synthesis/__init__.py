"""Generate seeded analytical questions, with their logical forms, over synthetic tables."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

from funql import Table
from funql.syntax import Form
from parser_model.evaluation.wtq import read_table
from parser_model.synthesis import comparisons, groupings, questions, table_schemas
from parser_model.synthesis.phrases import QuestionAndForm
from parser_model.synthesis.question_generator import NotApplicableError, QuestionGenerator
from parser_model.synthesis.text_patterns import add_typing_noise

QUESTION_KIND_WEIGHTS: dict[Callable[[QuestionGenerator], QuestionAndForm], float] = {
    questions.generate_lookup: 8,
    questions.generate_keyed_lookup: 3,
    questions.generate_row_listing: 5,
    questions.generate_value_listing: 2,
    questions.generate_row_count: 13,
    questions.generate_distinct_count: 5,
    questions.generate_aggregate: 15,
    questions.generate_extreme_value: 3,
    questions.generate_extreme_row: 10,
    questions.generate_top_rows: 3.5,
    questions.generate_value_range: 0.5,
    questions.generate_row_comparison: 1.5,
    questions.generate_existence_check: 4.5,
    questions.generate_year_columns_question: 12,
    groupings.generate_extreme_group: 8,
    groupings.generate_top_groups: 2.5,
    groupings.generate_group_breakdown: 6,
    groupings.generate_group_filter: 1.5,
    groupings.generate_average_group_size: 0.4,
    comparisons.generate_share: 8,
    comparisons.generate_difference: 2.5,
    comparisons.generate_ratio: 1.8,
    comparisons.generate_period_change: 6,
    comparisons.generate_pair_comparison: 3.5,
    comparisons.generate_threshold_comparison: 1,
    comparisons.generate_two_column_arithmetic: 4,
}
"""Sampling weight per attempt. A kind that applies to few tables is rarer in the output than its weight implies."""

_MISMATCH_WEIGHTS = {"": 76, "value": 11, "column": 10, "rows": 3}
_REAL_TABLE_PROBABILITY, _YEAR_COLUMNS_PROBABILITY = 0.08, 0.025
_MAX_ATTEMPTS = 200


class GeneratedQuestion(NamedTuple):
    kind: str
    question: str
    form: Form
    """References a missing column or value if `question` does."""


def _iterate_questions(random: Random, schema: table_schemas.TableSchema) -> Iterator[GeneratedQuestion]:
    for kind in random.choices(list(QUESTION_KIND_WEIGHTS), list(QUESTION_KIND_WEIGHTS.values()), k=_MAX_ATTEMPTS):
        mismatch = random.choices(list(_MISMATCH_WEIGHTS), list(_MISMATCH_WEIGHTS.values()))[0]
        try:
            sentence, form = kind(
                QuestionGenerator(random, schema, int(random.choice(schema.table.body.nonzero()[0])), mismatch)
            )
        except NotApplicableError:
            continue
        yield GeneratedQuestion(kind.__name__, add_typing_noise(random, sentence), form)


def generate_questions(seed: str, real_tables: Sequence[Path] = ()) -> tuple[Table, Iterator[GeneratedQuestion]]:
    """Return a table and questions about it. The table is occasionally one of WikiTableQuestions' `real_tables`."""
    random = Random(seed)
    random_value = random.random()
    if random_value < _REAL_TABLE_PROBABILITY and real_tables:
        schema = table_schemas.infer_schema(read_table(random.choice(real_tables)), random)
    else:
        schema = (
            table_schemas.generate_year_columns_schema(random)
            if random_value > 1 - _YEAR_COLUMNS_PROBABILITY
            else table_schemas.generate_schema(random)
        )
    if not schema.table.body.any():
        return schema.table, iter(())
    return schema.table, _iterate_questions(random, schema)
