"""The contract of every parser."""

import json

import pandas as pd
import pytest

import funql
import parser_model
from parser_model import Outcome
from parser_model.model_directory import get_shipped_directory
from parser_model.parsers import PARSERS

pytestmark = pytest.mark.parametrize("parser", PARSERS)


@pytest.mark.parametrize(
    ("question", "texts"),
    [
        ("Which city hosted in 1900?", ("Paris",)),
        ("how many times was athens the city?", ("2",)),
        ("Which year had the least nations?", ("1904",)),
    ],
)
def test_every_reading_is_what_its_printed_form_gives(parser, olympics, question, texts):
    answer = parser_model.ask(olympics, question, parser=parser, min_confidence=0)
    assert answer.texts == texts
    readings = [answer, *answer.alternatives]
    for reading in readings:
        result = funql.run(reading.form, olympics)
        assert (result.texts, result.cells) == (reading.texts, reading.cells)
        assert reading.explanation
    confidences = [reading.confidence for reading in readings]
    assert confidences == sorted(confidences, reverse=True)
    assert 0 < sum(confidences) <= 1.001


def test_a_path_and_a_dataframe_give_one_answer(parser, olympics_path):
    for table in (olympics_path, str(olympics_path), pd.read_csv(olympics_path)):
        answer = parser_model.ask(table, "Which city hosted in 1900?", parser=parser, min_confidence=0)
        assert (answer.texts, answer.cells) == (("Paris",), ((1, 1),))


@pytest.mark.parametrize(
    "question", ["In which year did Brazil host?", "Which city hosted in 1950?", "Which city in China hosted in 1900?"]
)
def test_a_condition_that_no_row_meets_is_never_dropped(parser, olympics, question):
    answer = parser_model.ask(olympics, question, parser=parser)
    assert answer.outcome is not Outcome.ANSWERED
    assert (answer.texts, bool(answer.reason)) == ((), True)


def test_below_the_threshold_it_is_not_sure_and_offers_its_readings(parser, olympics):
    answer = parser_model.ask(olympics, "Which city hosted in 1900?", parser=parser, min_confidence=1)
    assert (answer.outcome, answer.texts, answer.alternatives[0].texts) == (Outcome.NOT_SURE, (), ("Paris",))


def test_a_table_with_no_rows_has_no_answer(parser):
    assert parser_model.ask(funql.Table.from_rows(["a"], []), "what is a?", parser=parser).outcome is Outcome.NO_ANSWER


def test_a_model_that_does_not_fit_is_refused_by_name(parser, olympics, tmp_path):
    meta = json.loads((get_shipped_directory(parser) / "meta.json").read_text())
    for name, content, message in (
        ("newer", meta | {"format_version": 99}, "format_version 99"),
        ("bare", meta, "damaged"),
    ):
        (tmp_path / name).mkdir()
        (tmp_path / name / "meta.json").write_text(json.dumps(content))
        with pytest.raises(parser_model.ModelError, match=message):
            parser_model.ask(olympics, "which city?", parser=parser, model=tmp_path / name)


def test_the_shipped_files_are_within_their_size_limits(parser):
    sizes = [path.stat().st_size for path in get_shipped_directory(parser).iterdir()]
    assert (sum(sizes) < 95e6, max(sizes) < 50e6) == (True, True)


def test_ask_many_gives_what_ask_does(parser, olympics):
    questions = ["Which city hosted in 1900?", "total nations", "When did Brazil host?", "which was last?", "how many?"]
    questions += [f"Which country hosted in {year}?" for year in range(1896, 1916, 4)]
    together = parser_model.ask_many(olympics, questions, parser=parser)
    for question, answer in zip(questions, together, strict=True):
        alone = parser_model.ask(olympics, question, parser=parser)
        assert (answer.outcome, answer.form, answer.confidence) == (
            alone.outcome,
            alone.form,
            pytest.approx(alone.confidence, abs=1e-4),
        )


def test_an_hour_after_noon_is_not_compared_as_a_plain_number(parser):
    table = funql.Table.from_rows(["name", "start time"], [["x", "19:25"], ["y", "08:05"], ["z", "13:30"]])
    assert parser_model.ask(table, "how many start before 1pm", parser=parser).texts in (("1",), ())
