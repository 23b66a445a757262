"""Distinguish an equivalent form from a spurious one that gives the same answer.

Both run on copies of the table whose cells are permuted. A spurious match rarely holds there.
"""

import copy
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

import funql
from funql.syntax import Form
from funql.table import Table
from parser_model.evaluation.scoring import Target
from parser_model.steps.column_expressions import get_profile

_COPY_COUNT, _KEPT_ROW_SHARE = 10, 0.85
_MIN_TRIALS, _MIN_AGREEMENT = 3, 0.7


def _shuffle_table(table: Table, random: np.random.Generator) -> Table:
    """Permute unique values, resample repeated ones and drop some rows, so that counts change too."""
    other, rows = copy.copy(table), table.body.nonzero()[0]
    other.__dict__ = {
        name: value
        for name, value in vars(table).items()
        if name not in ("columns_by_name", "flipped", "_unparsed_cells")
    }
    other.body, other.may_be_ambiguous = table.body & (random.random(len(table)) < _KEPT_ROW_SHARE), False
    other.columns = tuple(map(copy.copy, table.columns))
    for column, original in zip(other.columns, table.columns, strict=True):
        column.codes, column.views = original.codes.copy(), {}
        for name in ("filled_row_count", "blank_rows"):
            vars(column).pop(name, None)
        column.codes[rows] = random.choice(original.codes[rows], len(rows), replace=get_profile(original).has_repeats)
    return other


@lru_cache(maxsize=4)
def _build_copies(table: Table) -> list[Table]:
    random = np.random.default_rng(0)
    return [_shuffle_table(table, random) for _ in range(_COPY_COUNT)]


def _run_form(form: Form, table: Table) -> tuple[str, ...]:
    try:
        return funql.run(form, table).texts
    except funql.FormError:
        return ()


def find_equivalent_forms(expected: Form, forms: Sequence[Form], table: Table) -> list[int]:
    """Return the indices of the forms that agree with `expected` on the most copies, or none if those are too few."""
    trials = [(other, Target(texts)) for other in _build_copies(table) if (texts := _run_form(expected, other))]
    allowed, best = int(len(trials) * (1 - _MIN_AGREEMENT)), list[int]()
    for index, form in enumerate(forms if len(trials) >= _MIN_TRIALS else ()):
        misses = 0
        for other, target in trials:
            if (misses := misses + (not target.accepts(_run_form(form, other)))) > allowed:
                break
        else:
            allowed, best = misses, [*best * (misses == allowed), index]
    return best
