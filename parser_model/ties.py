"""Ties in a ranking. `top` and `bottom` keep them all, which is wrong only where the answer is the ranked values."""

import funql
from funql.binding import Scope
from funql.syntax import Call, Form, Name, Number, build_call


def _limit_ranked_values(form: Form) -> tuple[Call, float] | None:
    """Return `form` limited to the ranking's count, and that count, if it projects the field that it ranks by."""
    match form:
        case Call(head, (*fields, Call(Name("top" | "bottom"), (field, Number() as count, _)) as ranking)):
            if (head, fields) in ((field, []), (Name("proj"), [field])):
                return Call(head, (*fields, build_call("first", count, ranking))), float(count.digits)
    return None


def run_without_excess_ties(form: Form, scope: Scope) -> tuple[Form, funql.Result]:
    """Return a form and its result. "The 3 highest prices" are three numbers, however many rows share the third."""
    result = funql.run(form, scope)
    if (limited := _limit_ranked_values(form)) and result.row_count > limited[1]:
        return limited[0], funql.run(limited[0], scope)
    return form, result
