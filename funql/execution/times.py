"""Numbers that stand for times: cells such as 8:45 or 1h 30m, and what is computed from them."""

from collections.abc import Iterable

from funql.columns import Kind
from funql.columns.numbers import parse_duration
from funql.execution.fields import Computed, Field, Stored
from funql.execution.group_fields import Aggregate, unwrap_field
from funql.execution.programs import Apply, Program, is_call

TIME_UNIT_NAMES = {"s": "seconds", "min": "minutes", "h": "hours"}
_UNIT_PRESERVING = frozenset("sum avg median percentile min max abs + -".split())


def has_times(field: Stored) -> bool:
    """Return whether its cells are written as 8:45 or 1h 30m, and so do not show the unit of its numbers."""
    column = field.column
    if field.view_name or field.kind is not Kind.NUMBER or column.is_native:
        return False
    return any(parse_duration(text) is not None for text in column.sample[:20]) and column.unit in TIME_UNIT_NAMES


def _find_shared_unit(sources: Iterable[Field | Program]) -> str:
    units = set(map(find_time_unit, sources))
    return units.pop() if len(units) == 1 else ""


def find_time_unit(source: Field | Program) -> str:
    """Return the unit of the numbers of `source` if they come from cells that are written as times, or else empty."""
    if is_call(source, "proj"):
        return find_time_unit(source.arguments[0])
    if isinstance(source, Apply):
        return _find_shared_unit(source.operands) if source.operator.name in _UNIT_PRESERVING else ""
    field = unwrap_field(source) if isinstance(source, Field) else None
    if isinstance(field, Aggregate | Computed):
        return _find_shared_unit(field.children) if field.operator.name in _UNIT_PRESERVING else ""
    return field.column.unit if isinstance(field, Stored) and has_times(field) else ""
