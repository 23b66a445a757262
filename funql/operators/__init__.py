"""Each operator once: its signature, its kernel, its English and its SQL."""

from funql.operators import (
    aggregates,
    arithmetic,
    filters,
    functions,
    position,
    ranking,
    reshaping,
    sets,
    text_functions,
    values,
    windows,
)
from funql.operators.registry import FUNCTIONS, OPERATORS

__all__ = [
    "FUNCTIONS",
    "OPERATORS",
    "aggregates",
    "arithmetic",
    "filters",
    "functions",
    "position",
    "ranking",
    "reshaping",
    "sets",
    "text_functions",
    "values",
    "windows",
]
