"""Variants of a form: a canonical one for comparison, and alternatives that a question's steps may build."""

from collections.abc import Iterator

from funql import FormError, Table
from funql.binding import RESERVED_NAMES, bind
from funql.columns.decimals import format_number
from funql.columns.text import fold_text
from funql.execution.relations import Rows
from funql.execution.traversal import iter_stored_fields
from funql.operators import OPERATORS
from funql.operators.registry import Value, Words
from funql.syntax import Binary, Call, Form, Name, Number, Text, build_call, build_union, fill_holes
from parser_model.steps.machine import Machine

_ALL, _ZERO = Name("all"), Text("0")
_MIRRORED = {"lt": "gt", "le": "ge"}
_MIRRORED_SYMBOLS = {">": "<", "<": ">", ">=": "<=", "<=": ">=", "=": "="}
_FILTER_OPERATORS = frozenset("eq ne has gt ge lt le blank filled".split())


def canonicalize_field(form: Form, table: Table) -> Form:
    if isinstance(form, Binary):
        left, right = canonicalize_field(form.left, table), canonicalize_field(form.right, table)
        if isinstance(left, Name) and (form.symbol, left.view, right) == ("+", "number", Name(left.name, "number2")):
            return Name(left.name, "combined")
        return Binary(form.symbol, *(sorted((left, right), key=str) if form.symbol in "+*" else (left, right)))
    if isinstance(form, Call):
        return Call(form.head, tuple(canonicalize_field(argument, table) for argument in form.arguments))
    if isinstance(form, Name):
        column = table.find_column(form.name)
        return Name(column.name if column else form.name, "" if form.view == "text" else form.view)
    return _canonicalize_literal(form) if isinstance(form, Number) else form


def _canonicalize_literal(form: Form) -> Form:
    if isinstance(form, Number):
        return Text(format_number(float(form.digits)))
    return (
        Text(fold_text(form.text if isinstance(form, Text) else form.name)) if isinstance(form, Text | Name) else form
    )


def _flatten_union(form: Form) -> list[Form]:
    is_union = isinstance(form, Call) and form.head.name == "either"
    return [each for part in form.arguments for each in _flatten_union(part)] if is_union else [form]  # type: ignore[union-attr]


def _get_filter_sort_key(form: Form) -> list[str]:
    return [str(part) for part in (form.head, *form.arguments[:-1])] if isinstance(form, Call) else []


def canonicalize_form(form: Form, table: Table) -> Form:
    """Normalize `form`'s shorthands, quoting, and order of commutative operands."""
    if isinstance(form, Binary):
        return Binary(form.symbol, canonicalize_form(form.left, table), canonicalize_form(form.right, table))
    if not isinstance(form, Call):
        return _canonicalize_literal(form) if isinstance(form, Number) else form
    name, arguments = form.head.name, form.arguments
    if form.head.quoted or form.head.view or name not in RESERVED_NAMES:
        name, arguments = ("proj", "eq")[len(arguments) > 1], (form.head, *arguments)
    overload = next(each for each in OPERATORS[name] if len(each.parameters) == len(arguments))
    parts = [
        canonicalize_field(argument, table)
        if "Field" in str(parameter_type)
        else canonicalize_form(
            argument if parameter_type not in (Value, Words) else _canonicalize_literal(argument), table
        )
        for parameter_type, argument in zip(overload.parameters.values(), arguments, strict=True)
    ]
    if isinstance(difference := parts[0], Binary) and difference.symbol == "-" and parts[1:2] == [_ZERO]:
        if name in _MIRRORED or (name in ("eq", "ne") and str(difference.left) > str(difference.right)):
            name, parts[0] = _MIRRORED.get(name, name), Binary("-", difference.right, difference.left)
    elif name == "abs" and isinstance(inner := parts[0], Call) and isinstance(difference := inner.arguments[0], Binary):
        parts[0] = Call(
            inner.head,
            (Binary(difference.symbol, *sorted((difference.left, difference.right), key=str)), *inner.arguments[1:]),
        )
    elif name == "if":
        parts[1:] = map(_canonicalize_literal, parts[1:])
    elif name in ("alike", "unlike"):
        parts[:2] = sorted(parts[:2], key=str)
    elif name == "either":
        return build_union(sorted(_flatten_union(build_call(name, *parts)), key=_get_filter_sort_key))
    return build_call(name, *parts)


def _substitute_available_filters(form: Form, machine: Machine) -> Form:
    """Replace each filter in `form` by a step of `machine` that selects the same rows by the same columns.

    For example, a `has` that matches one cell is interchangeable with `eq` on that cell.
    """
    if isinstance(form, Binary):
        return Binary(form.symbol, *(_substitute_available_filters(side, machine) for side in (form.left, form.right)))
    if not isinstance(form, Call):
        return form
    *arguments, rows = (_substitute_available_filters(argument, machine) for argument in form.arguments)
    table, unchanged = machine.links.table, Call(form.head, (*arguments, rows))
    try:
        program = bind(Call(form.head, (*arguments, _ALL)), table) if form.head.name in _FILTER_OPERATORS else None
        expected_rows = program and program.evaluate()
    except FormError:
        return unchanged
    if (
        not program
        or not isinstance(expected_rows, Rows)
        or not 0 < len(expected_rows) < machine.initial_state.stack[0].size
    ):
        return unchanged
    columns, templates = {field.column for field in iter_stored_fields(program)}, []
    for index, step in enumerate(machine.steps):
        if (
            step.move.is_filter
            and set(step.columns) == columns
            and (state := machine.apply_step(machine.initial_state, index))
        ):
            step_rows = state.stack[0].denotation
            if isinstance(step_rows, Rows) and (step_rows.mask == expected_rows.mask).all():
                templates.append(canonicalize_form(fill_holes(step.template, (rows,)), table))
    same_operator = [each for each in templates if isinstance(each, Call) and each.head == form.head]
    return unchanged if unchanged in templates else [*same_operator, *templates, unchanged][0]


def _iter_swapped_forms(form: Form) -> Iterator[Form]:
    """Yield forms that usually have `form`'s answer, with the two operands swapped or wrapped in `abs`."""
    if isinstance(form, Binary) and form.symbol in _MIRRORED_SYMBOLS:
        yield Binary(_MIRRORED_SYMBOLS[form.symbol], form.right, form.left)
    elif isinstance(form, Binary) and form.symbol == "-":
        yield from (build_call("abs", form), build_call("abs", Binary("-", form.right, form.left)))
    elif isinstance(form, Call) and isinstance(inner := form.arguments[0], Binary):
        if form.head.name == "abs":
            yield build_call("abs", Binary(inner.symbol, inner.right, inner.left))
        elif form.head.name == "if" and inner.symbol in ("<", ">"):
            mirrored, answers = _MIRRORED_SYMBOLS[inner.symbol], form.arguments[1:]
            yield build_call("if", Binary(mirrored, inner.right, inner.left), *answers)
            yield build_call("if", Binary(mirrored, inner.left, inner.right), *answers[::-1])
            yield build_call("if", Binary(inner.symbol, inner.right, inner.left), *answers[::-1])


def iter_variants(form: Form, machine: Machine) -> Iterator[Form]:
    """Yield canonical forms that may substitute for `form`, the most similar first."""
    canonical_form = canonicalize_form(form, machine.links.table)
    if isinstance(canonical_form, Call) and canonical_form.head.name == "distinct":
        canonical_form = canonical_form.arguments[0]
    yield canonical_form
    if (
        substituted := canonicalize_form(_substitute_available_filters(canonical_form, machine), machine.links.table)
    ) != canonical_form:
        yield substituted
    yield from _iter_swapped_forms(substituted)
