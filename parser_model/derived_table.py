"""The one table that a parser reads, with a derived column for each related field, measure or condition.

A form on it is expanded to one that runs on the user's own table or database, with no glossary.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import funql
from funql.binding import RESERVED_NAMES, Scope, bind
from funql.binding.names import AGGREGATES
from funql.binding.slots import match_arity
from funql.columns import Cells
from funql.execution.fields import Field
from funql.execution.programs import RowsType
from funql.execution.relations import Rows
from funql.operators import FUNCTIONS, OPERATORS
from funql.readers import Contents
from funql.syntax import Binary, Call, Form, Name, Text, build_call
from funql.table import Key, Schema, Table
from funql.table.keys import find_target_rows, to_singular

_ALL, _YES = Name("all"), "yes"
_MAX_KEY_DEPTH = 2


@dataclass(frozen=True)
class Definition:
    header: str
    form: Form
    """A field, or for a condition possibly rows."""
    is_condition: bool = False
    cells: Cells | None = field(default=None, compare=False)


def expand_terms(form: Form, scope: Scope) -> Form:
    """Return a definition with the glossary's other terms in it replaced by theirs."""
    if isinstance(form, Binary):
        return Binary(form.symbol, expand_terms(form.left, scope), expand_terms(form.right, scope))
    if isinstance(form, Call):
        is_filter = form.head.name not in OPERATORS and form.head.name not in FUNCTIONS
        values = form.arguments[:-1] if is_filter else tuple(expand_terms(item, scope) for item in form.arguments[:-1])
        rows = expand_terms(form.arguments[-1], scope)
        if definition := _find_term(form.head, scope):
            definition = expand_terms(definition, scope)
            if scope.glossary.find_measure(form.head.name):
                return build_call("eq" if values else "proj", _apply_view(definition, form.head.view), *values, rows)
            return _apply_condition(definition, rows, scope)
        return Call(form.head, (*values, rows))
    if isinstance(form, Name) and (definition := _find_term(form, scope)):
        return _apply_view(expand_terms(definition, scope), form.view)
    return form


def _find_term(name: Name, scope: Scope) -> Form | None:
    is_column = any(table.find_column(name.name) for table in scope.tables)
    return None if is_column else scope.glossary.find_measure(name.name) or scope.glossary.find_condition(name.name)


def _is_rows(form: Form, scope: Scope) -> bool:
    try:
        return isinstance(bind(form, scope).type, RowsType)
    except funql.FormError:
        return False


def _apply_condition(condition: Form, rows: Form, scope: Scope) -> Form:
    if not _is_rows(condition, scope):
        return build_call("where", condition, rows)
    return condition if rows == _ALL else build_call("intersect", rows, condition)


def _apply_view(definition: Form, view: str) -> Form:
    if isinstance(definition, Name):
        return replace(definition, view=".".join(filter(None, (definition.view, view))))
    return build_call(view, definition) if view else definition


def _is_affirmed(is_equality: bool, value: Form) -> bool:
    return is_equality == (value in (Name(_YES), Text(_YES)))


def _strip_aggregates(form: Form, scope: Scope) -> Form:
    """Return the value that a measure has for a group of one row. A whole program within it stays as it is."""
    with suppress(funql.FormError):
        if isinstance(form, Call) and bind(form, scope):
            return form
    if isinstance(form, Binary):
        return Binary(form.symbol, _strip_aggregates(form.left, scope), _strip_aggregates(form.right, scope))
    if isinstance(form, Call):
        arguments = tuple(_strip_aggregates(argument, scope) for argument in form.arguments)
        return arguments[0] if form.head.name in AGGREGATES and len(arguments) == 1 else Call(form.head, arguments)
    if isinstance(form, Name) and form.segments[-1] in ("count", "distinct"):
        return funql.parse("1")
    is_aggregate = isinstance(form, Name) and form.view and form.segments[-1] in AGGREGATES
    return replace(form, view=form.view.rpartition(".")[0]) if is_aggregate and isinstance(form, Name) else form


@dataclass(frozen=True)
class DerivedTable:
    table: Table
    scope: Scope
    """Of the user's source, with the glossary."""
    rows: Name = _ALL
    definitions: Mapping[str, Definition] = field(default_factory=dict)
    """By the name of the derived column."""

    def expand_form(self, form: Form) -> Form:
        return form if self.rows == _ALL and not self.definitions else self._expand_program(form)

    def _find_measure(self, name: Form) -> Form | None:
        """Return the definition of `name` if it is a measure that aggregates by itself."""
        definition = self.definitions.get(name.name) if isinstance(name, Name) else None
        if definition is None or definition.is_condition:
            return None
        return definition.form if _strip_aggregates(definition.form, self.scope) != definition.form else None

    def _is_program(self, form: Form) -> bool:
        return isinstance(form, Call) and form.head.name not in FUNCTIONS and not form.head.view

    def _expand_field(self, form: Form) -> Form:
        if isinstance(form, Binary):
            definition = self.definitions.get(form.left.name) if isinstance(form.left, Name) else None
            if definition and definition.is_condition:
                return (
                    definition.form
                    if _is_affirmed(form.symbol == "=", form.right)
                    else build_call("not", definition.form)
                )
            return Binary(form.symbol, self._expand_field(form.left), self._expand_field(form.right))
        if isinstance(form, Call) and (form.head.name not in FUNCTIONS or self._is_program(form.arguments[-1])):
            return self._expand_program(form)
        if isinstance(form, Call):
            return Call(form.head, tuple(map(self._expand_field, form.arguments)))
        if not isinstance(form, Name) or form.name not in self.definitions:
            return form
        if measure := self._find_measure(form):
            return (
                measure
                if form.view in ("sum", "avg")
                else _apply_view(_strip_aggregates(measure, self.scope), form.view)
            )
        return _apply_view(self.definitions[form.name].form, form.view)

    def _expand_program(self, form: Form) -> Form:
        if isinstance(form, Binary):
            return Binary(form.symbol, self._expand_program(form.left), self._expand_program(form.right))
        if not isinstance(form, Call):
            return self.rows if form == _ALL else form
        name, arguments = form.head.name, form.arguments
        is_column = name not in RESERVED_NAMES and self.table.find_column(name) is not None
        is_shorthand = bool(form.head.quoted or form.head.view or is_column or name not in OPERATORS | FUNCTIONS)
        if not is_shorthand and name not in OPERATORS:  # a function of single values
            return Call(form.head, tuple(map(self._expand_program, arguments)))
        if is_shorthand:
            name, arguments = ("proj", "eq")[len(arguments) > 1], (form.head, *arguments)
        values = arguments[0]
        is_total = name in ("sum", "avg") and isinstance(values, Call) and len(values.arguments) == 1
        if is_total and isinstance(values, Call) and (measure := self._find_measure(values.head)):
            return build_call("proj", measure, self._expand_program(values.arguments[0]))
        definition = self.definitions.get(arguments[0].name) if isinstance(arguments[0], Name) else None
        if definition and definition.is_condition and name in ("eq", "ne"):
            rows = self._expand_program(arguments[2])
            kept = _apply_condition(definition.form, rows, self.scope)
            return kept if _is_affirmed(name == "eq", arguments[1]) else build_call("except", rows, kept)
        slots = next(filter(None, (match_arity(overload, len(arguments)) for overload in OPERATORS[name])))
        expanded = [
            self._expand_field(argument) if slot is Field or "Field" in str(slot) else self._expand_program(argument)
            for slot, argument in zip(slots, arguments, strict=True)
        ]
        if is_shorthand and isinstance(head := expanded[0], Name):
            return Call(head, tuple(expanded[1:]))
        return build_call(name, *expanded)


def _iter_related_columns(schema: Schema, table: Table, path: tuple[Key, ...] = ()) -> Iterator[Definition]:
    for key in schema.keys if len(path) < _MAX_KEY_DEPTH else ():
        if key.table is table and key.target_table is not table and len(key.target_table):
            keys = (*path, key)
            try:
                rows = find_target_rows(keys)
            except funql.ExecutionError:  # the key is not unique
                continue
            owner = to_singular(key.target_name).replace("_", " ")
            for column in key.target_table.columns:
                if column is not key.target_column:
                    codes = column.codes[rows] * (rows >= 0) + len(column.texts) * (rows < 0)
                    header = (
                        column.title
                        if owner.replace(" ", "") in column.name.replace("_", "")
                        else f"{owner} {column.title}"
                    )
                    name = Name(keys[0].column.name, ".".join([*(step.column.name for step in keys[1:]), column.name]))
                    yield Definition(header, name, cells=Cells([*column.texts, ""], codes))
            yield from _iter_related_columns(schema, key.target_table, keys)


def _compute_cells(definition: Definition, scope: Scope, table: Table, rows: Name) -> Cells:
    if definition.is_condition:
        kept = bind(_apply_condition(definition.form, rows, scope), scope).evaluate()
        assert isinstance(kept, Rows)
        return Cells(["no", _YES], kept.mask.astype(int))
    texts = iter(funql.run(build_call("select", _strip_aggregates(definition.form, scope), rows), scope).texts)
    return Cells.encode(next(texts) if is_data else "" for is_data in table.body.tolist())


def derive_table(
    scope: Scope,
    table: Table,
    terms: list[str],
    hidden_columns: frozenset[int] = frozenset(),
    *,
    adds_related: bool = True,
) -> DerivedTable:
    """Add the columns of related tables, and one for each of the glossary's `terms`, to `table` of `scope`."""
    schema, glossary = scope.schema, scope.glossary
    rows = Name(schema.get_name(table)) if schema and len(schema.tables) > 1 else _ALL
    if table.is_remote:
        return DerivedTable(table.sample, scope, rows)
    definitions = list(_iter_related_columns(schema, table)) if schema and adds_related else []
    for term in terms:
        definition = Definition(term, expand_terms(Name(term), scope), term in glossary.conditions)
        definitions.append(replace(definition, cells=_compute_cells(definition, scope, table, rows)))
    if not definitions and not hidden_columns:
        return DerivedTable(table, scope, rows)
    own = [column for column in table.columns if column.index not in hidden_columns]
    headers = [*(column.header for column in own), *(definition.header for definition in definitions)]
    columns = [*(column.cells for column in own), *(definition.cells for definition in definitions if definition.cells)]
    derived = Table(Contents(headers, columns, separator=table.contents.separator), table.options, detect_layout=False)
    derived.body, derived.totals = table.body, table.totals
    renamed = [Definition(column.header, Name(column.name)) for column in own]
    pairs = zip(derived.columns, [*renamed, *definitions], strict=True)
    return DerivedTable(
        derived, scope, rows, {column.name: item for column, item in pairs if item.form != Name(column.name)}
    )
