"""Follow-up questions with the shipped models, in Python and in the command. The page and `mcp` test their own."""

import io

import pytest
from conftest import ROOT

import funql
import parser_model

ORDERS = ROOT / "examples/orders.csv"


def ask_in_sequence(data, *questions):
    answer = None
    for question in questions:
        answer = parser_model.ask(data, question, previous_answer=answer)
    return answer


@pytest.mark.parametrize(
    ("questions", "expected_form"),
    [
        (["total qty", "only Kitchen"], "sum(qty(category(kitchen, all)))"),
        (["total qty of Kitchen orders", "and Garden?"], "sum(qty(category(garden, all)))"),
        (["total qty by country", "by category instead"], "by(qty.sum, group(category, all))"),
        (["total qty of Kitchen orders", "how many different customers are there?"], "card(distinct(customer(all)))"),
    ],
)
def test_a_follow_up_gives_the_result_of_the_whole_question_and_a_form_that_stands_alone(questions, expected_form):
    answer = ask_in_sequence(ORDERS, *questions)
    assert answer.texts == funql.run(expected_form, ORDERS).texts == funql.run(answer.form, ORDERS).texts


@pytest.mark.parametrize("parser", ["rules", "grammar"])
def test_a_parser_without_follow_ups_declines_one(parser):
    previous = parser_model.ask(ORDERS, "total qty", parser=parser)
    answer = parser_model.ask(ORDERS, "only Kitchen", parser=parser, previous_answer=previous)
    assert (answer.outcome, "no follow-up" in answer.reason) == ("not sure", True)


def test_a_marked_line_of_a_questions_file_follows_the_line_before_it(cli, tmp_path):
    (path := tmp_path / "questions.txt").write_text("total qty of Kitchen orders\n> and Garden?\ntotal qty\n")
    assert cli("ask", ORDERS, "--questions", path)[:2] == (0, "31\n24\n63\n")


def test_the_shell_follows_the_last_answer_until_new(cli, monkeypatch):
    lines = "total qty of Kitchen orders\nand Garden?\n:new\ntotal qty\n"
    monkeypatch.setattr("sys.stdin", io.StringIO(lines))
    assert [line for line in cli("shell", ORDERS)[1].splitlines() if line.isdigit()] == ["31", "24", "63"]
