"""The view of a column that an equality tests, which depends on the literal that it is compared with."""

from dataclasses import replace

from funql.binding.literals import bind_literal, get_literal_text
from funql.binding.scope import Scope
from funql.columns import Kind
from funql.columns.date_parsing import is_date_cell
from funql.columns.dates import MONTH_NAMES, MONTHS, QUARTER_MARKER, parse_date_literal
from funql.errors import BindingError
from funql.execution.fields import Field, Stored
from funql.syntax import Form, Text

_MAX_CHECKED_CELLS = 200


def _is_month_or_day(text: str) -> bool:
    date = parse_date_literal(text)
    return text.lower() in MONTHS or bool(date and date.month and date.hhmmss != QUARTER_MARKER)


def _is_period_of_text_dates(field: Stored, literal: Form, text: str, scope: Scope) -> bool:
    """Return whether `literal` is a period that no cell spells, in a text column that has dates among its cells."""
    return (
        not field.view_name
        and bind_literal(Kind.DATE, literal, scope) is not None
        and any(is_date_cell(cell) and cell.lower() not in MONTHS for cell in field.column.sample[:_MAX_CHECKED_CELLS])
        and not field.find_spelling(text)
    )


def resolve_equality(field: Field, literal: Form, scope: Scope) -> tuple[Field, Form]:
    """Return the field and the literal to compare: a month's name with the months, and a period with the dates."""
    text = get_literal_text(literal)
    if text is None or not isinstance(field, Stored):
        return field, literal
    if field.kind is Kind.TEXT and _is_period_of_text_dates(field, literal, text, scope):
        return replace(field, view_name="date"), literal
    if field.kind is Kind.DATE:
        if field.column.date_encoding == "quarter" and _is_month_or_day(text):
            message = f"{field.column.name} holds quarters, and {text!r} is only a part of one"
            raise BindingError(message, span=literal.span)
        if month := MONTHS.get(text.lower()):
            return replace(field, view_name="month_name"), Text(MONTH_NAMES[month - 1].title(), span=literal.span)
    return field, literal
