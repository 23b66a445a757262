import pytest

import funql
from parser_model import QuestionError
from parser_model.linking import MAX_COLUMNS, link_question
from parser_model.linking.literals import link_numbers
from parser_model.linking.question import Question

RACES = funql.Table.from_rows(
    ["Driver", "Nat", "Result", "PrizeMoney"],
    [["Smith, John A.", "ITA", "W", "5"], ["José Pérez", "Sweden", "L", "6"], ["Ann Lee", "Sweden", "Semifinals", "7"]],
)


@pytest.mark.parametrize(
    ("question", "text", "match"),
    [
        ("how did jose perez do?", "José Pérez", "exact"),
        ("how did john smith do?", "Smith, John A.", "stem"),
        ("who reached the semifinal?", "Semifinals", "stem"),
        ("how many italians?", "ITA", "alias"),
        ("who won?", "W", "alias"),
        ("who is from sweeden?", "Sweden", "fuzzy"),
    ],
)
def test_words_link_to_cells(question, text, match):
    assert (text, match) in [(cell.text, cell.match) for cell in link_question(question, RACES).cells]


@pytest.mark.parametrize(
    ("words", "value"),
    [("1,200", 1200), ("twenty five", 25), ("third", 3), ("$2.5 million", 2_500_000), ("1:30", 90), ("-4", -4)],
)
def test_numbers_are_read_however_they_are_written(words, value):
    assert value in [number.value for number in link_question(f"who had {words} then?", RACES).numbers]


def test_dates_and_ranges():
    assert [str(link.date) for link in link_question("who raced on 3 May 2001?", RACES).dates] == ["2001-05-03"]
    assert [(link.low, link.high) for link in link_question("who raced in the 1980s?", RACES).ranges] == [(1980, 1989)]


def test_a_wide_table_is_truncated_to_its_relevant_columns():
    table = funql.Table.from_rows([f"c{i}" for i in range(199)] + ["PrizeMoney"], [["1"] * 200])
    kept = link_question("what is the prize money?", table).headers
    assert len(kept) == MAX_COLUMNS
    assert kept[table.columns[-1]].share == 1


@pytest.mark.parametrize("question", ["", "?!", "word " * 101, "a" * 1001])
def test_an_empty_or_long_question_is_refused(question):
    with pytest.raises(QuestionError):
        link_question(question, RACES)


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ("shipCountry", "ship country"),
        ("unitprice", "unit price"),
        ("dept_amt", "department amount"),
        ("MRR", "monthly recurring revenue"),
        ("Price/Earnings", "p e"),
        ("body_mass_g", "heaviest"),
        ("sales_85_99", "sales 1985 1999"),
    ],
)
def test_words_link_to_headers_however_those_are_written(header, words):
    links = link_question(f"show {words} now", funql.Table.from_rows([header], [["1"]]))
    assert [links.question.quote(link.span) for link in links.headers.values()] == [words]
    assert not links.numbers


def test_a_place_links_to_its_code_and_never_to_a_place_spelt_like_it():
    table = funql.Table.from_rows(["where"], [["DE"], ["Australia"], ["TX"], ["born in May"]])
    linked = {
        word: [cell.text for cell in link_question(f"rows for {word}", table).cells]
        for word in ("Germany", "Texas", "Austria", "India")
    }
    assert linked == {"Germany": ["DE"], "Texas": ["TX"], "Austria": [], "India": []}


@pytest.mark.parametrize(("text", "expected"), [("£30m", 30), ("$2.5bn", 2.5), ("40k", 40), ("30m", None)])
def test_a_number_with_a_magnitude_also_has_its_unscaled_value(text, expected):
    assert link_numbers(Question.read(f"sales over {text}"))[0].unscaled_value == expected
