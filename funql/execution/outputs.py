"""The columns of a program's result."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from funql.execution.fields import Projection
from funql.execution.programs import Program, RowsType
from funql.execution.relation_types import list_output_fields
from funql.execution.relations import Denotation, Values


@dataclass
class OutputColumn:
    values: Values
    cells: list[str] | None = None
    """The stored texts, where an engine returned them."""

    @cached_property
    def texts(self) -> list[str]:
        """One for each value, empty for a blank."""
        return self.values.format_items() if self.cells is None else self.cells


def list_output_columns(program: Program, denotation: Denotation) -> list[OutputColumn]:
    if isinstance(denotation, Values):
        return [OutputColumn(denotation)]
    assert isinstance(program.type, RowsType)
    fields, indices = list_output_fields(program.type), denotation.get_indices()
    views = denotation.outputs if program.type.outputs else [None] * len(fields)
    return [
        OutputColumn(Projection(field, denotation, view).gather(indices))
        for field, view in zip(fields, views, strict=True)
    ]


def count_items(denotation: Denotation) -> int:
    """A projection's values are not gathered for it."""
    return len(denotation.rows if isinstance(denotation, Projection) else denotation)


def take_head(denotation: Denotation, count: int) -> Denotation:
    if isinstance(denotation, Projection):
        return denotation.gather(denotation.rows.get_indices()[:count])
    if isinstance(denotation, Values):
        return denotation.take(np.arange(min(count, len(denotation))))
    return denotation.with_indices(denotation.get_indices()[:count])
