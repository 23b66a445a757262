import json

import pytest
from conftest import ROOT

import funql
import parser_model

ORDERS_PATH = ROOT / "examples/orders.csv"
ORDERS = funql.Table.load(ORDERS_PATH)


@pytest.fixture
def ask(tmp_path):
    def ask_with_examples(question, *examples, table=ORDERS, **options):
        lines = (json.dumps({"table": str(ORDERS_PATH), "answer": ["1"]} | example) for example in examples)
        (path := tmp_path / "examples.jsonl").write_text("\n".join(lines))
        return parser_model.ask(table, question, examples=path, **options)

    return ask_with_examples


def is_corrected(answer):
    return any("saved example" in guess for guess in answer.guesses)


@pytest.mark.parametrize("parser", ["t5", "rules"])
def test_a_saved_question_answers_itself_and_its_variants(ask, parser):
    example = {
        "question": "Big movers in Germany over 5, since February 2024?",
        "form": "sum(qty(gt(qty, 5, country(de, ge(order_date, '2024-02', all)))))",
    }
    assert ask("big movers in germany over 5 since february 2024", example, parser=parser).texts == ("20",)
    variant = ask("Big movers in France over 3, since March 2024?", example, parser=parser)
    assert variant.form == "sum(qty(gt(qty, 3, country('FR', ge(order_date, '2024-03', all)))))"


@pytest.mark.parametrize(
    "question", ["movers in Narnia", "movers not in Germany", "movers in Garden", "movers in Germany by category"]
)
def test_another_question_is_left_to_the_parser(ask, question):
    assert not is_corrected(ask(question, {"question": "movers in Germany", "form": "card(country(de, all))"}))


def test_an_example_about_other_data_or_another_day_is_skipped(ask, olympics):
    example = {"question": "movers last month", "form": "card(order_date('2024-02', all))", "today": "2024-03-05"}
    assert ask("movers last month", example, today="2024-03-30").texts == ("3",)
    assert not is_corrected(ask("movers last month", example, today="2024-04-01"))
    assert not is_corrected(ask("movers last month", example, table=olympics, today="2024-03-30"))


def test_a_later_example_wins_and_may_say_that_there_is_no_answer(ask):
    first, second = {"question": "total qty", "form": "card(all)"}, {"question": "Total qty?", "answer": []}
    assert (ask("total qty", first, second).outcome, ask("total qty", second, first).texts) == ("no answer", ("10",))


def test_an_example_with_only_an_answer_chooses_the_reading_that_gives_it(ask):
    other = parser_model.ask(ORDERS, "qty for Germany", min_confidence=0).alternatives[0]
    answer = ask("qty for Sweden", {"question": "qty for Germany", "answer": other.texts})
    assert answer.form.lower().replace("'", "") == other.form.lower().replace("'", "").replace("de,", "se,")


def test_a_sign_or_another_table_makes_it_another_question(ask, olympics):
    assert not is_corrected(ask("movers below -5", {"question": "movers below 5", "form": "card(lt(qty, 5, all))"}))
    assert not is_corrected(ask("movers", {"question": "movers", "form": "card(all)"}, table=olympics))


@pytest.mark.parametrize(
    ("question", "form", "expected"),
    [
        ("whale by unit price", "customer(max(unit_price, all))", True),
        ("only Germany", "sum(qty(country(de, all)))", False),
        ("per country", "by(qty.sum, group(country, all))", False),
    ],
)
def test_an_example_that_inherited_nothing_applies_without_its_previous_question(ask, question, form, expected):
    example = {"question": question, "form": form, "previous": {"question": "total qty", "form": "sum(qty(all))"}}
    assert is_corrected(ask(question, example)) == expected


def test_a_saved_follow_up_applies_after_a_relative_date(ask):
    first = parser_model.ask(ORDERS, "total qty last month", today="2024-03-10")
    previous = {"question": "total qty last month", "form": first.form}
    example = {"question": "the usual split", "form": "by(qty.sum, group(paid, all))", "previous": previous}
    assert is_corrected(ask("the usual split", example, previous_answer=first, today="2024-03-10"))


def test_a_form_that_had_no_rows_when_it_was_saved_still_runs(ask):
    example = {"question": "bulk orders", "form": "order_id(gt(qty, 9, all))", "answer": []}
    assert ask("bulk orders", example).texts == funql.run(example["form"], ORDERS).texts != ()
