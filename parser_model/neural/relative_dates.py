"""Dates that are relative to today, replaced in a form by literal dates, so that it gives the same answer tomorrow."""

import datetime
from collections.abc import Collection

from funql.binding import Scope
from funql.binding.periods import Period, resolve_period
from funql.syntax import Binary, Call, Form, Name, Number, Text, build_call

_BOUND_INDICES = {"ge": 0, ">=": 0, "lt": 0, "<": 0, "le": 1, "<=": 1, "gt": 1, ">": 1}


def _build_period_literal(period: Period) -> Number | Text | None:
    """Return the literal of a day, or of a whole month, quarter or year."""
    first, last = period
    if first == last:
        return Text(str(first))
    month_count = last.month - first.month + 1
    if (
        first.day > 1
        or (last + datetime.timedelta(days=1)).day > 1
        or first.year != last.year
        or (first.month - 1) % month_count
    ):
        return None
    literals: dict[int, Number | Text] = {
        1: Text(f"{first:%Y-%m}"),
        3: Text(f"{first.year}-Q{last.month // 3}"),
        12: Number(str(first.year)),
    }
    return literals.get(month_count)


def find_period(form: Form, scope: Scope) -> Period | None:
    today = scope.today or datetime.date.today()
    return resolve_period(form.text, today, scope.glossary.fiscal_year_start) if isinstance(form, Text) else None


def resolve_relative_dates(form: Form, literals: Collection[Form], scope: Scope) -> Form:
    """Replace each of the relative `literals` in `form`."""
    if not isinstance(form, Call | Binary):
        period = find_period(form, scope) if form in literals else None
        return (period and _build_period_literal(period)) or form
    children = form.arguments if isinstance(form, Call) else (form.left, form.right)
    arguments = [resolve_relative_dates(child, literals, scope) for child in children]
    name = str(form.head) if isinstance(form, Call) else form.symbol
    index = len(arguments) - 1 - isinstance(form, Call)
    if arguments[index] in literals and (period := find_period(arguments[index], scope)):
        first, last = (Text(str(day)) for day in period)
        field = form.head if isinstance(form, Call) and not index else arguments[0]
        if name in _BOUND_INDICES:
            arguments[index] = (first, last)[_BOUND_INDICES[name]]
        elif name == "=":
            return build_call("and", Binary(">=", field, first), Binary("<=", field, last))
        elif isinstance(form, Call) and (not index or form.head == Name("eq")):
            return build_call("le", field, last, build_call("ge", field, first, arguments[-1]))
    return Call(form.head, tuple(arguments)) if isinstance(form, Call) else Binary(form.symbol, *arguments)
