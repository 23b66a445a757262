"""Arbitrary input raises only the project's own errors."""

import io
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

import funql
import parser_model
from funql.columns import VIEWS, get_view
from funql.operators import FUNCTIONS, OPERATORS
from parser_model.linking.question import QuestionError


def join_pieces(pieces, max_count):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=max_count).map("".join)


FORM_PIECES = [
    *(f"{name}(" for name in OPERATORS | FUNCTIONS),
    *"( ) ) , , all all year city 1 -2 1e9 ' ` .sum .year + > 'x'".split(),
    " ",
]
CELL_PIECES = [*"0 1 9 12 31 000 2020 1e308 . , : / - ( ) $ % e m kg bn pm May Q1 T NA ² ٣ ½".split(), " ", "9" * 40]
FILE_PIECES = [
    *', ; " a 1 Total <table> <tr> <td> {"a": } [ ]'.split(),
    "\n",
    "\r\n",
    "\t",
    "<td colspan=2>",
    "<td rowspan=0>",
]
QUESTION_PIECES = [
    f"{piece} "
    for piece in (*CELL_PIECES, *"how many a b or and not over top by per between in half million q4".split())
]


@settings(max_examples=600)
@given(join_pieces(FORM_PIECES, 14))
def test_any_text_as_a_form(olympics, text):
    with suppress(funql.FormError):
        assert all(isinstance(item, str) for item in funql.run(text, olympics).texts)


@settings(max_examples=300)
@given(st.lists(join_pieces(CELL_PIECES, 7), min_size=1, max_size=3))
def test_any_text_as_cells(cells):
    table = funql.Table.from_rows(["a"], [[cell] for cell in cells])
    assert all(len(get_view(table.columns[0], view_name).ranks) == len(cells) for view_name in ("", *VIEWS))
    assert funql.describe(table).rows <= len(cells)


@settings(max_examples=300)
@given(join_pieces(FILE_PIECES, 25).map(str.encode) | st.binary(max_size=40))
def test_any_bytes_as_a_file(content):
    with suppress(funql.TableError):
        table = funql.Table.load(io.BytesIO(content))
        assert funql.run("card(all)", table).values[0] <= len(table)


@settings(max_examples=80)
@given(
    join_pieces(QUESTION_PIECES, 9),
    st.lists(st.tuples(join_pieces(CELL_PIECES, 3), join_pieces(CELL_PIECES, 3)), min_size=1, max_size=3),
)
def test_any_text_as_a_question(question, rows):
    table = funql.Table.from_rows(["a", "b kg"], rows, dates="day-first", decimal="point", totals="include")
    try:
        answer = parser_model.ask(table, question)
    except QuestionError:
        assert not any(character.isalnum() for character in question)
        return
    assert 0 <= answer.confidence <= 1
    assert bool(answer.texts) != bool(answer.reason)
    for reading in (answer, *answer.alternatives):
        assert not reading.texts or funql.run(reading.form, table).texts == reading.texts


def test_a_question_on_very_long_cells():
    rows = [[f"item{row}", " ".join(f"w{(row * index) % 977} total" for index in range(1200))] for row in range(50)]
    assert parser_model.ask(funql.Table.from_rows(["name", "text"], rows), "how many rows are there?").values == (50,)
