"""Combining two parsers' answers, with scripted answers and weights."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import funql
from funql.api import create_scope
from parser_model import Answer, Outcome, ensemble_answering
from parser_model.answers import Turn, apply_threshold, create_form_answer
from parser_model.ensemble import Ensemble, choose_answer, list_candidates

TABLE = funql.Table.from_rows(["city", "qty"], [["Oslo", "5"], ["Rome", "3"], ["Oslo", "4"], ["Lima", "1"]])
FORMS = ["sum(qty(all))", "card(all)", "city(all)", "distinct(city(all))", "city(max(qty, all))"]
WEIGHTS = {"base": -3, "table probability": 3.5, "decoder probability": 3.5}


def create_answer(form, confidence, *alternatives):
    if form is None:
        return Answer(Outcome.NO_ANSWER, confidence=confidence, reason="it lacks that", alternatives=alternatives)
    answer = create_form_answer("", form, funql.run(form, TABLE))
    return replace(answer, confidence=confidence, alternatives=alternatives)


def combine_answers(*answers, threshold=0.5):
    best = choose_answer(WEIGHTS, list_candidates(*answers, None, 1), answers, may_decline=threshold > 0)
    return apply_threshold(best, threshold)


def test_two_weak_readings_with_one_result_make_an_answer():
    answer = combine_answers(create_answer("city(max(qty, all))", 0.6), create_answer("city(first(all))", 0.7))
    assert (answer.texts, answer.form, answer.reason) == (("Oslo",), "city(max(qty, all))", "")


def test_two_weak_readings_that_differ_are_both_offered():
    uncertain_answer = replace(create_answer("card(all)", 0.6), reason="it may mean qty or city")
    answer = combine_answers(create_answer("sum(qty(all))", 0.7), uncertain_answer)
    assert (answer.outcome, answer.reason) == ("not sure", "it may mean qty or city")
    assert [(item.texts, item.reason) for item in answer.alternatives] == [(("13",), ""), (("4",), "")]


@pytest.mark.parametrize(("decoder_confidence", "expected"), [(0.2, "answered"), (0.6, "not sure")])
def test_only_a_confident_decoder_lowers_the_table_parsers_confidence(decoder_confidence, expected):
    answers = create_answer("sum(qty(all))", 0.7), create_answer("card(all)", decoder_confidence)
    assert combine_answers(*answers).outcome == expected


def test_a_ranking_with_its_measure_does_not_oppose_the_same_ranking_without():
    ranking = "top(qty.sum, 2, group(city, all))"
    answer = combine_answers(create_answer(f"city({ranking})", 0.8), create_answer(f"by(qty.sum, {ranking})", 0.6))
    assert (answer.texts, answer.confidence) == (("Oslo", "Rome"), 0.8)


def test_a_sort_decides_the_order_of_equal_rows():
    answer = combine_answers(create_answer("qty(all)", 0.5), create_answer("qty(sort(qty, all))", 0.9))
    assert answer.texts == ("1", "3", "4", "5")


def test_without_a_threshold_a_result_is_preferred_to_no_answer():
    answers = create_answer(None, 0.9, create_answer("card(all)", 0.05)), create_answer(None, 0.9)
    assert combine_answers(*answers).outcome == "no answer"
    assert combine_answers(*answers, threshold=0).texts == ("4",)


@pytest.mark.parametrize(("decoder_confidence", "expected"), [(0.4, "13"), (0.6, "4")])
def test_without_a_threshold_the_more_confident_parser_answers(decoder_confidence, expected):
    answers = create_answer("sum(qty(all))", 0.5), create_answer("card(all)", decoder_confidence)
    assert combine_answers(*answers, threshold=0).texts == (expected,)


@pytest.mark.parametrize(("form", "expected"), [("sum(qty(city(rome, all)))", 1), ("card(city(rome, all))", 0)])
def test_a_reading_uses_the_context_if_it_takes_a_name_that_the_bare_question_lacks(form, expected):
    previous = Turn("total qty", funql.parse("sum(qty(all))"))
    candidates = list_candidates(create_answer("card(city(rome, all))", 0.9), create_answer(form, 0.9), previous, 1)
    assert {candidate.features["context"] for candidate in candidates} == {expected}


@given(st.lists(st.tuples(st.sampled_from([*FORMS, None]), st.floats(0, 1)), min_size=2, max_size=2), st.floats(0, 1))
def test_an_answer_reaches_the_threshold_and_no_result_is_offered_twice(readings, threshold):
    answer = combine_answers(*(create_answer(*reading) for reading in readings), threshold=threshold)
    offered = [answer] * bool(answer.result) + list(answer.alternatives)
    assert (answer.outcome == "not sure") == (answer.confidence < threshold)
    assert len({frozenset(item.rows) for item in offered}) == len(offered)
    assert sum(item.confidence for item in offered) <= 1 + 1e-9


def test_two_columns_with_the_same_values_are_different_results():
    table = funql.Table.from_rows(["home", "away"], [["Oslo", "Rome"], ["Rome", "Oslo"]])
    answers = [create_form_answer("", form, funql.run(form, table)) for form in ("home(all)", "away(all)")]
    assert len(list_candidates(*answers, None, 1)) == 2


@pytest.mark.parametrize(("tuning_meta", "expected"), [({}, ()), ({"base": {}}, ("13",))])
def test_a_confident_tuned_decoder_answers_what_the_table_parser_declines(monkeypatch, tuning_meta, expected):
    answers = [Answer(Outcome.NOT_SURE), create_answer("sum(qty(all))", 0.82)]
    candidates = list_candidates(*answers, None, 1)
    monkeypatch.setattr(ensemble_answering, "run_decoder", lambda *_: answers[1])
    monkeypatch.setattr(ensemble_answering, "list_ensemble_candidates", lambda *_: (candidates, answers))
    parsers = Ensemble(None, SimpleNamespace(meta={"ensemble": WEIGHTS} | tuning_meta))
    assert ensemble_answering.answer_by_ensemble(parsers, "run rate", create_scope(TABLE), None, None).texts == expected


@pytest.mark.parametrize(("decoder_confidence", "expected_count"), [(0.7, 1), (0.9, 0)])
def test_the_table_parser_is_asked_only_if_the_decoder_is_unsure(monkeypatch, decoder_confidence, expected_count):
    calls, answer = [], create_answer("sum(qty(all))", decoder_confidence)
    monkeypatch.setattr(ensemble_answering, "run_decoder", lambda *_: answer)
    monkeypatch.setattr(ensemble_answering, "answer_on_table", lambda *arguments: calls.append(arguments) or answer)
    parsers = Ensemble(object, SimpleNamespace(meta={"ensemble": WEIGHTS}))
    assert ensemble_answering.answer_by_ensemble(parsers, "total", create_scope(TABLE), None, None).texts == ("13",)
    assert len(calls) == expected_count
