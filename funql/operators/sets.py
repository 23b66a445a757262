"""Operators that combine two sets of rows of one relation."""

from dataclasses import replace

import numpy as np

from funql.errors import ExecutionError
from funql.execution.relations import Groups, Rows
from funql.operators.registry import operator, translates
from funql.sql.plan import Grouping, Plan, RowSet

_DIFFERENT_GROUPS = "both operands must group the same rows by the same keys"


def _get_aligned_mask(rows: Rows, others: Rows) -> np.ndarray:
    first, second = rows.relation, others.relation
    if isinstance(first, Groups) and isinstance(second, Groups) and not np.array_equal(first.ids, second.ids):
        raise ExecutionError(_DIFFERENT_GROUPS)
    return others.mask


def _compile_aligned_condition(rows: RowSet, others: RowSet) -> str:
    """Return the condition of `others` on the relation of `rows`."""
    if others.relation is rows.relation:
        return others.condition
    if isinstance(rows.relation, Grouping):
        hint = "Write the same group under both, and filter it afterwards."
        raise ExecutionError(_DIFFERENT_GROUPS, hint=hint, span=rows.plan.span)
    key = others.require_row_number()
    return f"{rows.add_join('others', others, rows.require_row_number(), key).export(key)} IS NOT NULL"


@operator("either", "{rows} together with {others}")
def unite_rows(rows: Rows, others: Rows) -> Rows:
    return replace(rows, mask=rows.mask | _get_aligned_mask(rows, others), order=None, partition=None)


@translates(unite_rows)
def _compile_union(plan: Plan, rows: RowSet, others: RowSet) -> RowSet:
    condition = _compile_aligned_condition(rows, others)
    return replace(rows, conditions=(), order=(), partition=()).filter(f"({rows.condition} OR {condition})")


@operator("intersect", "{rows} that are also {others}", is_kept=True)
@operator("except", "{rows}, leaving out {others}", is_kept=False)
def restrict_rows(rows: Rows, others: Rows, *, is_kept: bool) -> Rows:
    mask = _get_aligned_mask(rows, others)
    return rows.filter(mask if is_kept else ~mask, others.filter_columns)


@translates(restrict_rows)
def _compile_restriction(plan: Plan, rows: RowSet, others: RowSet, *, is_kept: bool) -> RowSet:
    return rows.filter(f"{'NOT ' * (not is_kept)}COALESCE({_compile_aligned_condition(rows, others)}, FALSE)")
