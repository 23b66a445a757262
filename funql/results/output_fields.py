"""What each column of a result is: its header, and whether it is a measure or a label."""

from funql.columns import Column, Kind
from funql.columns.text import split_header
from funql.execution.english import strip_brackets
from funql.execution.fields import Computed, Field, Stored
from funql.execution.group_fields import GroupCount, GroupKey, unwrap_field
from funql.execution.linked_fields import Inherited, Lookup, Unpivoted
from funql.execution.programs import Program, RowsType, is_call
from funql.execution.relation_types import list_output_fields

_CALENDAR_VIEWS = frozenset({"year", "quarter", "month", "day", "hour"})
_CALENDAR_WORDS = _CALENDAR_VIEWS | {"yr", "week", "season"}
_IDENTIFIER_WORDS = frozenset(
    "id no nr num number code zip zipcode postcode key sku ref phone extension ean isbn index".split()
)


def list_result_fields(program: Program) -> list[Field | None]:
    """Return the field of each column, or None for values that are not those of one field."""
    if isinstance(program.type, RowsType):
        return list(list_output_fields(program.type))
    if is_call(program, "proj", "distinct"):
        first = program.arguments[0]
        return [first] if isinstance(first, Field) else list_result_fields(first)
    return [None]


def _get_header(field: Field | None) -> str:
    if field is None:
        return "answer"
    if isinstance(field, GroupKey | Inherited | Lookup) and field.columns and isinstance(field.field, Stored | Lookup):
        return _get_header(field.field)
    if isinstance(field, Stored) and field.view_name in ("", "text"):
        return field.column.header.strip()
    return "count" if isinstance(field, GroupCount) else strip_brackets(field.title)


def list_headers(program: Program) -> tuple[str, ...]:
    fields = list_result_fields(program)
    headers = list(map(_get_header, fields))
    return tuple(
        field.title if field and headers.count(header) > 1 and not isinstance(field, Stored) else header
        for header, field in zip(headers, fields, strict=True)
    )


def is_identifier(column: Column) -> bool:
    return not _IDENTIFIER_WORDS.isdisjoint(split_header(column.header)[-1:])


def is_period(field: Field) -> bool:
    """Return whether `field` is a date, or a numbered or named part of the calendar."""
    match field := unwrap_field(field):
        case Stored(view_name=""):
            is_named = not _CALENDAR_WORDS.isdisjoint(split_header(field.column.header)[-1:])
            is_rate = "per" in split_header(field.column.header)
            return field.kind is Kind.DATE or (is_named and not is_rate and field.kind is Kind.NUMBER)
        case Stored():
            return field.kind is Kind.DATE or field.view_name in (*_CALENDAR_VIEWS, "month_name")
        case Unpivoted():
            return field.is_header and field.kind is not Kind.TEXT
    return field.kind is Kind.DATE or (isinstance(field, Computed) and field.operator.name.startswith("fiscal_"))


def is_measure(field: Field) -> bool:
    """Return whether `field` is an amount, and not a key, an identifier or a period."""
    inner = unwrap_field(field)
    is_key = isinstance(field, GroupKey) and field.index is not None
    is_label = is_key or is_period(field) or (isinstance(inner, Stored) and is_identifier(inner.column))
    return field.kind is Kind.NUMBER and not is_label
