"""Writes docs/operators.md from the registry."""

from collections import defaultdict
from pathlib import Path

from funql.binding import RESERVED_NAMES
from funql.execution.programs import Category
from funql.execution.relations import Rows
from funql.operators import FUNCTIONS, OPERATORS

PAGE = Path(__file__).parent.parent / "docs/operators.md"
INTRODUCTION = f"""# Operators

[The language](language.md) shows how these combine. `experiments/operator_table.py` writes this page.

These names are reserved, so a column that has one needs backticks at the head of a call:
{", ".join(f"`{name}`" for name in sorted(RESERVED_NAMES))}.
"""


def format_row(operator):
    placeholders = defaultdict(str, {name: f"*{name}*" for name in operator.parameters}, row="row", those="*rows*")
    usage = operator.usage if operator.name.isidentifier() else f"left {operator.name} right"
    description = operator.phrase.replace("{among}", " among {rows}").format_map(placeholders)
    docstring = " ".join((operator.kernel.func.__doc__ or "").split())
    return f"| `{usage}` | {description} | {docstring} |\n"


def get_section(operator):
    if operator.category is Category.PROGRAM:
        return (
            "Operators that give rows"
            if operator.returns is Rows or operator.type_rule
            else "Operators that give values"
        )
    return {Category.SCALAR: "Functions of fields", Category.WINDOW: "Windows", Category.AGGREGATE: "Aggregates"}[
        operator.category
    ]


def render_page():
    sections = defaultdict(list)
    operators = [
        operator for registry in (OPERATORS, FUNCTIONS) for overloads in registry.values() for operator in overloads
    ]
    for operator in sorted(
        operators,
        key=lambda item: (item.category is not Category.PROGRAM, item.returns is not Rows, item.kernel.func.__module__),
    ):
        sections[get_section(operator)].append(format_row(operator))
    tables = (
        f"\n## {title}\n\n| form | meaning | details |\n| --- | --- | --- |\n{''.join(rows)}"
        for title, rows in sections.items()
    )
    return INTRODUCTION + "".join(tables)


if __name__ == "__main__":
    PAGE.write_text(render_page(), encoding="utf-8")
