"""What a new glossary term could stand for in a form."""

from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel

import funql
from funql.columns.text import fold_text
from funql.execution.fields import Field, Stored
from funql.execution.group_fields import unwrap_field
from funql.execution.programs import Apply, Constant, iter_subprograms
from funql.execution.traversal import iter_stored_fields
from funql.syntax import Binary, Call, Form, get_children


class Meaning(BaseModel):
    section: Literal["columns", "values", "measures"]
    definition: str | dict[str, str]
    label: str = ""


def _iter_formulas(form: Form) -> Iterator[Form]:
    """Yield the outermost arithmetic that is an argument of an operator."""
    for child in get_children(form):
        is_formula = isinstance(form, Call) and isinstance(child, Binary) and child.symbol in "+-*/"
        yield from [child] if is_formula else _iter_formulas(child)


def list_meanings(form: str, result: funql.Result) -> list[Meaning]:
    """Return what a new term could stand for: a value, a formula or a column of the form."""
    meanings = []
    for program in iter_subprograms(result.program):
        match program:
            case Apply(arguments=(Field() as field, Constant() as value, _)) if program.operator.name == "eq":
                if isinstance(stored := unwrap_field(field), Stored):
                    header, text = stored.column.title, value.values.format_items()[0]
                    if not stored.view_name and fold_text(text) in stored.column.folded_texts:
                        label = f"{header} is {value.phrase}"
                        meanings.append(Meaning(section="values", definition={header: text}, label=label))
    for formula in dict.fromkeys(map(str, _iter_formulas(funql.parse(form)))):
        meanings.append(Meaning(section="measures", definition=formula, label=formula))
    for header in dict.fromkeys(field.column.title for field in iter_stored_fields(result.program)):
        meanings.append(Meaning(section="columns", definition=header, label=f"the column {header}"))
    return meanings
