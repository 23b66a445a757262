"""Arithmetic, comparison and choice, both on values and on fields."""

import numpy as np

from funql.columns import Kind, View
from funql.columns.dates import count_seconds
from funql.columns.decimals import Decimals, calculate, find_scale
from funql.columns.text import build_text_key
from funql.columns.view import build_truth_view, build_view, choose_views
from funql.errors import ExecutionError
from funql.execution.comparison import compare_views, compile_comparison, get_bounds
from funql.execution.relations import Values
from funql.operators.registry import Numbers, NumberView, Truth, TruthView, function, operator, translates
from funql.sql.plan import Plan, RowSet, Union, ValueList, format_order_keys
from funql.sql.terms import Term, calculate_terms, choose_terms, get_number_bounds, get_period_bounds

_SIGNS_BY_SYMBOL = {">": (1,), ">=": (0, 1), "<": (-1,), "<=": (-1, 0), "=": (0,), "!=": (-1, 1)}
_SECONDS_PER_DAY = 86400
_COMPARISON_PHRASES = {
    ">": "is above",
    ">=": "is at least",
    "<": "is below",
    "<=": "is at most",
    "=": "equals",
    "!=": "differs from",
}


def _subtract_dates(later_seconds: np.ndarray, earlier_seconds: np.ndarray) -> Decimals:
    days = (later_seconds - earlier_seconds) / _SECONDS_PER_DAY
    return Decimals(days, 0 if find_scale(days) == 0 else None)


@operator("/", "{left} divided by {right}", symbol="/")
@operator("*", "{left} times {right}", symbol="*")
@operator("-", "{left} minus {right}", symbol="-")
@operator("+", "{left} plus {right}", symbol="+")
def calculate_values(left: Values, right: Values, *, symbol: str) -> Numbers:
    """Value by value. One date minus another is a number of days."""
    if len(left) != len(right) or not len(left):
        hint = (
            "Each side needs as many values as the other. To compute on every row, write proj(a * 2, all)."
            if len(left) and len(right)
            else "The conditions of an empty side match no row."
        )
        raise ExecutionError(f"the operands have {len(left)} and {len(right)} values", hint=hint)
    if symbol == "/" and (right.items == 0).any():
        raise ExecutionError("division by zero", hint="The right side is 0.")
    if left.kind is Kind.DATE:
        result = _subtract_dates(count_seconds(left.items), count_seconds(right.items))
    else:
        result = calculate(symbol, left.to_decimals(), right.to_decimals())
    return Values(Kind.NUMBER, result.floats, left.sources + right.sources, exact=result.exact)


def _number_values(plan: Plan, values: ValueList, *, needs_order: bool = True) -> tuple[RowSet, Term, str]:
    """Return the values as a relation of their own, and the position of each."""
    rows, term = values.to_rows(plan)
    order = format_order_keys(rows.get_order_keys())
    if needs_order and not order:
        plan.add_check(f"{values.count(plan)} > 1", "to pair several values, the rows need an order")
    select = rows.select("operand")
    position = select.export(f"ROW_NUMBER() OVER (ORDER BY {order or term.value})", "#")
    select.row_number = lambda: position
    return RowSet(plan, select), select.export_term(term), position


@translates(calculate_values)
def _compile_calculation(plan: Plan, left: ValueList, right: ValueList, *, symbol: str) -> ValueList:
    message = "the operands have no values, or not as many as each other"
    if any(side.rows is None or side.is_at_most_one for side in (left, right)):
        a, b = left.to_scalar(plan, message), right.to_scalar(plan, message)
        if symbol == "/":
            plan.add_check(f"{b.value} = 0", "division by zero")
        return ValueList(calculate_terms(symbol, a, b))
    left_count = left.count(plan)
    plan.add_check(f"{left_count} <> {right.count(plan)} OR {left_count} = 0", message)
    (rows, a, position), (others, b, other_position) = _number_values(plan, left), _number_values(plan, right)
    if symbol == "/":
        plan.add_check(
            f"{others.filter(f'{b.value} = 0').select('zeros').read_scalar('COUNT(*)')} > 0", "division by zero"
        )
    return ValueList(
        calculate_terms(symbol, a, rows.add_join("pairs", others, position, other_position).export_term(b)), rows
    )


@function("/", "({left} / {right})", symbol="/")
@function("*", "({left} * {right})", symbol="*")
@function("-", "({left} - {right})", symbol="-")
@function("+", "({left} + {right})", symbol="+")
def calculate_views(left: View, right: View, *, symbol: str) -> NumberView:
    if left.kind is Kind.DATE:
        return build_view(_subtract_dates(*(count_seconds(view.levels)[view.ranks] for view in (left, right))))
    return build_view(calculate(symbol, left.decimals, right.decimals))


@translates(calculate_views)
def _compile_field_calculation(left: Term, right: Term, *, symbol: str) -> Term:
    return calculate_terms(symbol, left, right)


def _take_absolute(numbers: Decimals) -> Decimals:
    exact = (
        numbers.exact
        if numbers.exact is None
        else np.array([item.copy_abs() for item in numbers.exact.tolist()], object)
    )
    return Decimals(np.abs(numbers.floats), numbers.scale, exact)


@operator("abs", "the size of {values}")
def compute_absolute_values(values: Numbers) -> Numbers:
    result = _take_absolute(Decimals(values.items, None, values.exact))
    return Values(Kind.NUMBER, result.floats, values.sources, exact=result.exact)


@function("abs", "size of {field}")
def compute_absolute_view(field: NumberView) -> NumberView:
    return build_view(_take_absolute(field.decimals))


@translates(compute_absolute_view)
def _compile_absolute_term(field: Term) -> Term:
    return Term.from_number(f"ABS({field.value})", field.precision)


@translates(compute_absolute_values)
def _compile_absolute_values(plan: Plan, values: ValueList) -> ValueList:
    return ValueList(_compile_absolute_term(values.term), values.rows, values.is_at_most_one)


def compare_values(left: Values, right: Values, *, symbol: str) -> Truth:
    """A blank on either side gives no answer. A date equals a month or a year that it falls in."""
    a, b = left.get_single(), right.get_single()
    if not (left.find_known()[0] and right.find_known()[0]):
        return Values.from_item(Kind.TRUTH, np.nan, left, right)
    if left.kind is Kind.TEXT:
        sign = int(build_text_key(a) != build_text_key(b))
    elif left.kind is Kind.NUMBER and (left.exact is not None or right.exact is not None):
        a, b = (side.to_decimals().to_exact()[0] for side in (left, right))
        sign = (a > b) - (a < b)
    else:
        first, second = (get_bounds(side, is_other_exact=True) for side in (left, right))
        sign = int(first[0] > second[1]) - int(first[1] < second[0])
    return Values.from_item(Kind.TRUTH, sign in _SIGNS_BY_SYMBOL[symbol], left, right)


def compare_fields(left: View, right: View, *, symbol: str) -> TruthView:
    return build_truth_view(compare_views(left, right, symbol), left.filled & right.filled)


for _symbol, _phrase in _COMPARISON_PHRASES.items():
    operator(_symbol, f"whether {{left}} {_phrase} {{right}}", symbol=_symbol)(compare_values)
    function(_symbol, f"{{left}} {'is' if _symbol == '=' else _phrase} {{right}}", symbol=_symbol)(compare_fields)


@translates(compare_values)
def _compile_value_comparison(plan: Plan, left: ValueList, right: ValueList, *, symbol: str) -> ValueList:
    a, b = left.to_scalar(plan), right.to_scalar(plan)
    if a.kind is Kind.DATE:
        (a_low, a_high), (b_low, b_high) = (
            tuple(map(str, side.period)) if side.period else get_period_bounds(term.value)
            for side, term in ((left, a), (right, b))
        )
    else:
        a_low = a_high = a.value
        b_low, b_high = get_number_bounds(b, a)
    sign = f"(CAST({a_low} > {b_high} AS INT) - CAST({a_high} < {b_low} AS INT))"
    return ValueList(Term.from_condition(f"{sign} IN ({', '.join(map(str, _SIGNS_BY_SYMBOL[symbol]))})"))


@translates(compare_fields)
def _compile_field_comparison(left: Term, right: Term, *, symbol: str) -> Term:
    condition = compile_comparison(left, right, symbol, is_single=False)
    return Term.from_condition(
        f"CASE WHEN {left.value} IS NOT NULL THEN {condition} END" if left.kind is Kind.TEXT else condition
    )


@operator("if", "{then} or {otherwise}, depending on {condition}")
def choose_values(condition: Truth, then: Values, otherwise: Values) -> Values:
    truth = condition.get_single()
    chosen = then if truth else otherwise
    if truth != truth:
        chosen = chosen.take(np.zeros(0, dtype=np.intp))
    return Values(chosen.kind, chosen.items, condition.sources + chosen.sources, chosen.stored, chosen.exact)


@translates(choose_values)
def _compile_value_choice(plan: Plan, condition: ValueList, then: ValueList, otherwise: ValueList) -> ValueList:
    """The result has a row for each position of the chosen side, and joins both sides to it."""
    truth = condition.to_scalar(plan).value
    sides = [_number_values(plan, side, needs_order=False) for side in (then, otherwise)]
    queries = (
        f"SELECT {position} FROM {rows.relation.name} WHERE {truth} = {flag}"
        for (rows, _, position), flag in zip(sides, (1, 0), strict=True)
    )
    position = sides[0][2]
    rows = RowSet(plan, Union(plan, queries, position))
    terms = [rows.add_join("branch", others, position, key).export_term(term) for others, term, key in sides]
    return ValueList(choose_terms([(f"{truth} = 1", terms[0]), ("TRUE", terms[1])]), rows)


@function("if", "({then} if {condition}, else {otherwise})")
def choose_fields(condition: TruthView, then: View, otherwise: View) -> View:
    return choose_views([otherwise, then], np.nan_to_num(condition.keys, nan=-1).astype(np.int8))


@translates(choose_fields)
def _compile_field_choice(condition: Term, then: Term, otherwise: Term) -> Term:
    return choose_terms([(f"{condition.value} = 1", then), (f"{condition.value} = 0", otherwise)])
