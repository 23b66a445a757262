"""Spider (Yu and others, 2018; CC BY-SA 4.0), with its SQL translated to forms."""

import json
import sqlite3
import zlib
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import funql
from funql.columns.text import fold_text
from funql.syntax import Binary, Call, Form, Name
from parser_model.evaluation.examples import Example

_DEV_DATABASE_INTERVAL = 16


def _simplify_form(form: Form) -> Form:
    """Remove what only imitates SQL: counting a related row repeatedly, dropping dangling keys, and showing blanks."""
    if isinstance(form, Binary):
        return Binary(form.symbol, _simplify_form(form.left), _simplify_form(form.right))
    if not isinstance(form, Call):
        return form
    arguments = tuple(map(_simplify_form, form.arguments))
    if form.head in (Name("each"), Name("filled")):
        return arguments[-1]
    return Call(Name("proj") if form.head == Name("select") and len(arguments) == 2 else form.head, arguments)


def _normalize_cell(cell: object) -> str:
    with suppress(ValueError):
        return f"{float(str(cell)):.8g}"
    return fold_text("" if cell is None else str(cell)).removesuffix(" 00:00:00")


def translate_example(example: Example) -> Example:
    """`example.form` is SQL. Return the example with the form that gives all of SQLite's rows, or else with none."""
    with closing(sqlite3.connect(f"{example.table.resolve().as_uri()}?mode=ro", uri=True)) as connection:
        connection.text_factory = lambda content: content.decode(errors="replace")
        with suppress(funql.FunqlError, sqlite3.Error):
            form = funql.from_sql(example.form, example.cached_table)
            given, expected = (
                {tuple(map(_normalize_cell, row)) for row in rows} - {("",)}
                for rows in (funql.run(form, example.cached_table).rows, connection.execute(example.form))
            )
            if given == expected or (expected < given and "limit" in example.form.lower()):  # a form keeps ties
                return replace(example, form=str(_simplify_form(funql.parse(form))))
    return replace(example, form="")


def read_spider(directory: Path, split: str) -> list[Example]:
    """Return each question with its SQL as its form, and its rewording too if it has one."""
    lines = (directory / f"{split}.jsonl").read_text(encoding="utf-8").splitlines()
    return [
        Example(f"spider-{number}-{index}", text, directory / "databases" / fields["database"], (), fields["sql"])
        for number, fields in enumerate(map(json.loads, lines), 1)
        for index, text in enumerate(dict.fromkeys([fields["question"], fields.get("reworded") or fields["question"]]))
    ]


def is_dev_database(path: Path) -> bool:
    return zlib.crc32(path.name.encode()) % _DEV_DATABASE_INTERVAL == 0
