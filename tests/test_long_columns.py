"""A long column stays in Arrow until it is needed. It must read exactly as a short one does."""

import random

import pandas
import pytest

import funql
import parser_model
from funql.readers import arrow, files
from parser_model.neural.large_tables import MIN_SAMPLED_ROWS

ROW_COUNT = 1500
FORMS = [
    "sum(x(all))",
    "card(blank(x, all))",
    "x(top(x, 3, all))",
    "card(distinct(x(all)))",
    "x(last(all))",
    "card(all)",
]
GENERATORS = {
    "amounts": lambda generator: f"{generator.uniform(-900, 900):.2f}",
    "integers": lambda generator: str(generator.randrange(10**7)),
    "identifiers": lambda generator: f"R{generator.randrange(10**7)}",
    "dates": lambda generator: (
        f"{generator.randint(1990, 2030)}-{generator.randint(1, 12):02}-{generator.randint(1, 28):02}"
    ),
    "categories": lambda generator: generator.choice(["north", "South", "é"]),
}
RARE_CELLS = ["", " ", "N/A", "-", "007", "1,200", "$5", "12345678901234567.5", "1-2", "5.", "Total", "ask", "–", "0.5"]


def list_outcomes(source):
    table, outcomes = funql.Table.load(source), []
    for form in FORMS:
        try:
            outcomes.append(((result := funql.run(form, table)).texts, result.notes))
        except funql.FunqlError as error:
            outcomes.append(error.message)
    return outcomes


@pytest.mark.parametrize("kind", GENERATORS)
@pytest.mark.parametrize("rare_cell", RARE_CELLS)
def test_a_long_text_column_reads_as_a_short_one(kind, rare_cell, tmp_path, monkeypatch):
    generator = random.Random(f"{kind} {rare_cell}")
    cells = [GENERATORS[kind](generator) for _ in range(ROW_COUNT)]
    cells[generator.choice([0, 700, ROW_COUNT - 1])] = rare_cell
    pandas.DataFrame({"name": [f"n{i % 7}" for i in range(ROW_COUNT)], "x": cells}).to_csv(
        path := tmp_path / "a.csv", index=False
    )
    expected = list_outcomes(path)
    monkeypatch.setattr(arrow, "MIN_DEFERRED_ROWS", 1000)
    monkeypatch.setattr(files, "MIN_STREAMED_BYTES", 0)
    assert list_outcomes(path) == expected


@pytest.mark.parametrize("dtype", ["float64", "float32", "Int64", "datetime64[s]", "timedelta64[s]", "boolean"])
def test_a_long_typed_column_reads_as_a_short_one(dtype, monkeypatch):
    numbers = [None if i % 97 == 0 else i % 2 if dtype == "boolean" else i * 7919 % 10007 for i in range(ROW_COUNT)]
    frame = pandas.DataFrame({"x": pandas.Series(numbers, dtype=dtype), "name": "a"})
    expected = list_outcomes(frame)
    monkeypatch.setattr(arrow, "MIN_DEFERRED_ROWS", 1000)
    assert list_outcomes(frame) == expected


@pytest.mark.parametrize("text", ["R700", "r700", "R7", "X700", "R70000", "00R7", "N/A", "Ŕ700"])
def test_a_look_up_in_a_long_column_finds_what_a_short_one_does(text, monkeypatch):
    cells = [f"R{index}" for index in range(ROW_COUNT)]
    cells[3], cells[900], cells[901] = " r700 ", "N/A", ""
    frame = pandas.DataFrame({"x": pandas.Series(cells, dtype="str"), "n": range(ROW_COUNT)})
    forms = [f"n(x('{text}', all))", f"x(x('{text}', all))", f"card(ne(x, '{text}', all))", "x(top(n, 600, all))"]

    def list_answers(table):
        return [((result := funql.run(form, table)).texts, result.explanation) for form in forms]

    expected = list_answers(frame)
    monkeypatch.setattr(arrow, "MIN_DEFERRED_ROWS", 1000)
    table = funql.Table.load(frame)
    assert list_answers(table) == expected
    assert "cells" not in vars(table.columns[0])


def test_no_question_about_one_identifier_codes_them_all():
    count = MIN_SAMPLED_ROWS
    frame = pandas.DataFrame({"ref": [f"R{i}" for i in range(count)], "amount": range(count)})
    table = funql.Table.load(frame)
    frame.loc[0, "amount"] = 7
    assert parser_model.ask(table, "total amount").values == (count * (count - 1) // 2,)
    assert parser_model.ask(table, "what is the amount of R12345?").values == (12345,)
    assert parser_model.ask(table, "which ref has the highest amount?").texts == (f"R{count - 1}",)
    assert "cells" not in vars(table.columns[0])
