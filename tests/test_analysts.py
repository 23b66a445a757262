"""The shipped T5, with default settings, on questions as analysts type them."""

import pytest
from conftest import ROOT

import funql
import parser_model
from parser_model import Glossary, GlossaryError, Outcome

ORDERS = funql.Table.load(ROOT / "examples/orders.csv")


def ask(question, **options):
    return parser_model.ask(ORDERS, question, **options)


@pytest.mark.parametrize(
    ("question", "texts"),
    [
        ("total qty for Germany", ["31"]),
        ("median unit price of Kitchen orders", ["11.625"]),
        ("how many different customers are there?", ["5"]),
        ("Which category has the highest total qty?", ["Kitchen"]),
        ("total qty by country", ["SE: 14", "DE: 31", "FR: 18"]),
        ("top 2 orders by unit price", ["1006", "1003"]),
        ("which order has the second highest weight?", ["1003"]),
        ("what percentage of orders are from Sweden?", ["40"]),
        ("how many paid Kitchen orders have a qty over 5?", ["2"]),
        ("how many orders have a unit price between 10 and 30?", ["4"]),
        ("how many orders are not from Germany?", ["6"]),
        ("how many orders have no ship date?", ["2"]),
        ("how many orders were placed in February 2024?", ["3"]),
        ("how many orders weigh more than 5 kg?", ["3"]),
        ("which customer placed the heaviest order?", ["Cedar Mill"]),
        ("are there any Tools orders from France?", ["no"]),
    ],
)
def test_kinds_of_question(question, texts):
    assert list(ask(question).texts) == texts


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("average qty for Narnia", "does not mention 'narnia'"),
        ("what is the average rating?", "no column for 'rating'"),
        ("which customer ordered Tools from France?", "nothing matches"),
        ("what is the ship date of order 1006?", "no value for"),
    ],
)
def test_no_answer_comes_with_its_reason(question, reason):
    answer = ask(question)
    assert (answer.outcome, answer.texts) == (Outcome.NO_ANSWER, ())
    assert reason in answer.reason


def test_a_column_that_does_not_exist_is_never_replaced_by_another():
    answer = ask("what is the average salary?")
    assert (answer.texts, "'salary'" in answer.reason) == ((), True)


def test_a_count_of_nothing_is_0_and_says_why():
    answer = ask("how many orders are from Japan?")
    assert answer.texts == ("0",)
    assert "japan" in answer.notes[0]


def test_guesses_ties_and_skipped_blanks_are_disclosed():
    assert ask("total qty for Kitchn").guesses == ("read 'kitchn' as Kitchen",)
    assert ask("which order has the highest qty?").notes == ("2 rows tie on qty",)
    assert ask("average weight of Garden orders").notes == ("skipped 1 row with no value for weight_g",)


MEMBERS = funql.Table.from_rows(
    ["member", "age", "joined", "status", "lap_seconds", "chess", "hobby"],
    [
        ["Ines", "34", "2019-03-01", "settled", "71", "1", "Speed Chess"],
        ["Omar", "19", "2023-06-12", "pending", "64", "0", "Rowing"],
        ["Tove", "52", "2011-01-20", "settled", "88", "1", "Baking"],
        ["Yuki", "27", "2021-09-05", "failed", "69", "1", "Rowing"],
    ],
)


@pytest.mark.parametrize(
    ("question", "texts"),
    [
        ("Which members are older than 30?", ("Ines", "Tove")),
        ("Who is the youngest member?", ("Omar",)),
        ("Which member had the fastest lap?", ("Omar",)),
        ("How many members are unsettled?", ("2",)),
        ("How many members play chess?", ("3",)),
    ],
)
def test_words_are_read_by_their_column(question, texts):
    assert parser_model.ask(MEMBERS, question).texts == texts


@pytest.mark.parametrize("question", ["Which member has an age over 90?", "What is the average age of Zephyr members?"])
def test_a_condition_that_finds_nothing_is_not_dropped(question):
    assert parser_model.ask(MEMBERS, question).outcome == Outcome.NO_ANSWER


def test_a_wide_table():
    headers = [f"sensor_{i}" for i in range(198)] + ["site", "peak_voltage"]
    table = funql.Table.from_rows(
        headers,
        [[str(i * row) for i in range(198)] + [site, str(row)] for row, site in enumerate(["Oslo", "Lima", "Oslo"])],
    )
    assert parser_model.ask(table, "average peak voltage for Oslo").texts == ("1",)


def test_a_glossary_gives_terms_a_meaning():
    answer = ask("total heft of green goods", glossary=ROOT / "examples/glossary.toml")
    assert answer.form == "sum(weight_g(category('Garden', all)))"
    with pytest.raises(GlossaryError, match="does not hold"):
        ask("how many blue goods?", glossary=Glossary(values={"blue goods": ("category", "Sky")}))


@pytest.mark.parametrize("content", ["heft = 'weight_g'", "[columns]\nheft = 3", "[values]\nx = 'y'", "[columns"])
def test_a_bad_glossary_is_refused_with_an_example(tmp_path, content):
    (tmp_path / "terms.toml").write_text(content)
    with pytest.raises(GlossaryError, match=r"Under \[\w+\], write"):
        Glossary.load(tmp_path / "terms.toml")


def test_an_unknown_code_in_lower_case_is_not_dropped():
    table = funql.Table.from_rows(["account", "amount"], [["AC1001", "5"], ["AC1002", "6"], ["AC1001", "9"]])
    answer = parser_model.ask(table, "total amount of account zx77q")
    assert (answer.texts, "zx77q" in answer.reason) == ((), True)
