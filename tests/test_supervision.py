"""Learning from forms: the labels, perturbed tables, and the verifier."""

import pytest

import funql
from parser_model.evaluation.examples import UNLEARNABLE
from parser_model.evaluation.wtq import read_split, split_dev_examples
from parser_model.linking import link_question
from parser_model.perturbation import find_equivalent_forms
from parser_model.steps import Machine
from parser_model.steps.derivation import derive_paths
from parser_model.t5.verifier import LOG_PROBABILITY
from parser_model.training import labels
from parser_model.training.single_table import verifier_fitting

VOTES = funql.Table.from_rows(
    ["Ward", "Ames", "Bell", "Cruz", "Home", "Away", "Height", "Score"],
    [
        ["Bryan College", "5", "9", "1", "Oslo", "Oslo", "5-10", "2-1"],
        ["Montreat College", "7", "2", "3", "Oslo", "Lima", "6-2", "0-0"],
    ],
)


def test_perturbed_tables_reject_spurious_forms(olympics):
    forms = ["position(next(first(all)))", "card(has(city, athens, all))", "card(country(greece, all))"]
    assert {funql.run(form, olympics).texts for form in forms} == {("2",)}
    assert find_equivalent_forms(funql.parse("card(city(athens, all))"), list(map(funql.parse, forms)), olympics) == [1]


@pytest.mark.parametrize(
    ("question", "form", "expected_texts"),
    [
        ("how many have the same home and away?", "card(alike(home, away, all))", ("1",)),
        ("who is the tallest?", "ward(max(height.inches, all))", ("Montreat College",)),
        ("who is over 6 ft 1?", "ward(gt(height.inches, 73, all))", ("Montreat College",)),
        ("total goals scored at bryan", "proj(score.number + score.number2, has(ward, bryan, all))", ("3",)),
        (
            "where did ames get more, bryan college or montreat college?",
            "ward(max(ames, either(ward('Bryan College', all), ward('Montreat College', all))))",
            ("Montreat College",),
        ),
        ("did bell get more or less than 3 in lima?", "if(bell(away(lima, all)) > 3, 'more', 'less')", ("less",)),
    ],
)
def test_a_labelled_form_is_derivable_in_any_equivalent_syntax(question, form, expected_texts):
    machine = Machine(link_question(question, VOTES))
    assert {funql.run(machine.build_form(path), VOTES).texts for path in derive_paths(machine, funql.parse(form))} == {
        expected_texts
    }


def test_the_verifier_learns_a_feature_of_correct_forms():
    beam = [{LOG_PROBABILITY: -0.5}, {LOG_PROBABILITY: -1.0, "mark": 1}, {LOG_PROBABILITY: -4.0}], [False, True, False]
    weights = verifier_fitting.fit_weights([beam] * 40)
    assert weights["mark"] - weights[LOG_PROBABILITY] > -0.5 * weights[LOG_PROBABILITY]


def test_analyst_forms_give_their_answers_and_held_out_tables_are_not_trained_on():
    train, held_out = labels.read_analyst_questions()
    assert not {example.table for example in train} & {example.table for example in held_out}
    for example in (example for example in [*train, *held_out][::7] if example.answer):
        assert example.target.accepts(funql.run(example.form, example.cached_table).texts), example.id


def test_every_label_gives_its_answer_and_held_out_questions_have_none(shared):
    train, (trainable_dev, held_out) = (
        read_split(shared / "data/wtq", "train"),
        split_dev_examples(read_split(shared / "data/wtq", "dev")),
    )
    labelled = [
        example for example in labels.attach_forms([*train, *trainable_dev]) if example.form not in ("", UNLEARNABLE)
    ]
    assert len(labelled) > 1500
    for example in sorted([*labelled, *labels.read_quiz_questions(train)], key=lambda example: example.table):
        assert example.target.accepts(funql.run(example.form, example.cached_table).texts), example.id
    assert not any(example.form for example in labels.attach_forms(held_out))
