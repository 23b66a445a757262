"""What a form's names can refer to."""

import datetime
from dataclasses import dataclass, field, replace
from functools import cached_property

from funql.binding.glossary import Glossary
from funql.columns import Column
from funql.errors import BindingError, Span
from funql.syntax import Binary, Call, Form, Name
from funql.table import Schema, Table

RESERVED_NAMES = frozenset(
    """eq ne gt ge atleast lt le has alike unlike blank filled first last prev next before after streak max min top
    bottom either except group flip proj card exists distinct sum avg median abs if position by""".split()
)
"""At the head of a call these are always operators. Any other operator yields to a column of its name."""

_EMPTY_GLOSSARY = Glossary()


def build_column_name(column: Column, view_name: str = "") -> Name:
    """Return how a form writes `column`, which is valid at the head of a call too."""
    return Name(column.name, view_name, quoted=column.name in RESERVED_NAMES and not view_name)


def relocate_form(form: Form, span: Span | None) -> Form:
    """Return `form` with every node at `span`, so that an error in a term's definition points to the term."""
    if isinstance(form, Call):
        arguments = tuple(relocate_form(argument, span) for argument in form.arguments)
        return Call(replace(form.head, span=span), arguments, span=span)
    if isinstance(form, Binary):
        return Binary(form.symbol, relocate_form(form.left, span), relocate_form(form.right, span), span=span)
    return replace(form, span=span)


@dataclass(frozen=True)
class Scope:
    source: Table | Schema
    glossary: Glossary = _EMPTY_GLOSSARY
    today: datetime.date | None = None
    """None for the system's date."""
    open_terms: tuple[str, ...] = field(default=(), compare=False)
    """The glossary's terms whose definitions are being bound."""

    @cached_property
    def schema(self) -> Schema | None:
        return self.glossary.apply_keys(self.source) if isinstance(self.source, Schema) else None

    @property
    def tables(self) -> list[Table]:
        return list(self.source.tables.values()) if isinstance(self.source, Schema) else [self.source]

    def find_table(self, name: Name) -> Table | None:
        return self.source.find_table(name.name) if isinstance(self.source, Schema) and not name.view else None

    def with_table(self, table: Table, replacement: Table) -> Scope:
        return replace(self, source=self.schema.with_table(table, replacement) if self.schema else replacement)

    def enter_term(self, name: Name) -> Scope:
        """Return the scope in which the definition of the glossary's term `name` is bound."""
        if name.name in self.open_terms:
            raise BindingError(f"the glossary defines {name.name!r} in terms of itself", span=name.span)
        return replace(self, source=self.schema or self.source, open_terms=(*self.open_terms, name.name))
