from itertools import islice

import pytest
from conftest import ROOT

import funql
from parser_model.linking import link_question
from parser_model.steps import Machine
from parser_model.steps.derivation import derive_paths
from parser_model.synthesis import QUESTION_KIND_WEIGHTS, generate_questions

ORDERS = funql.Table.load(ROOT / "examples/orders.csv")


def generate_cases(seed, count):
    table, questions = generate_questions(str(seed))
    return [(table, generated) for generated in islice(questions, count)]


def test_generation_is_deterministic_per_seed():
    first, repeated, other = ([generated for _, generated in generate_cases(seed, 10)] for seed in (1, 1, 2))
    assert first == repeated != other


def test_every_kind_is_generated_and_most_forms_are_derivable():
    cases = [case for seed in range(60) for case in generate_cases(seed, 5)]
    kinds = {generated.kind for seed in range(300) for _, generated in generate_cases(seed, 25)}
    assert kinds == {kind.__name__ for kind in QUESTION_KIND_WEIGHTS}
    assert all(funql.parse(str(generated.form)) == generated.form for _, generated in cases)
    derived_count = sum(
        bool(derive_paths(Machine(link_question(generated.question, table)), generated.form))
        for table, generated in cases
    )
    assert derived_count > 0.85 * len(cases)


@pytest.mark.parametrize(
    ("question", "form", "expected_moves"),
    [
        ("paid orders over 5 kg?", "order_id(eq(paid, yes, gt(weight_g, 5000, all)))", "yes gt project"),
        ("average weight in kg", "avg(proj(weight_g / 1000, all))", "avg"),
        ("top 2 customers by qty", "customer(top(qty.sum, 2, group(customer, all)))", "group each_sum top_groups key"),
        (
            "share of Tools that are unpaid",
            "card(paid(no, category(tools, all))) / card(category(tools, all)) * 100",
            "eq dup no count share",
        ),
        (
            "change in qty for Sweden from January to March",
            "sum(qty(order_date.month(3, country(se, all)))) - sum(qty(order_date.month(1, country(se, all))))",
            "eq dup eq swap eq sum change",
        ),
        ("is the total qty over 50?", "sum(qty(all)) > 50", "bound sum over"),
        ("orders shipped over 5 days after the order date", "card(gt(ship_date - order_date, 5, all))", "gt count"),
        ("total qty in Q1 2024", "sum(qty(le(order_date, '2024-03', ge(order_date, '2024-01', all))))", "between sum"),
        ("total qty for Narnia", "sum(qty(country(narnia, all)))", "missing nothing"),
        ("total salary", "sum(`salary`(all))", "absent"),
    ],
)
def test_derivation_has_expected_moves(question, form, expected_moves):
    machine = Machine(link_question(question, ORDERS))
    paths = derive_paths(machine, funql.parse(form))
    assert expected_moves in [" ".join(machine.steps[index].move.name for index in path) for path in paths]


def test_form_with_unmentioned_value_has_no_derivation():
    assert derive_paths(Machine(link_question("total qty", ORDERS)), funql.parse("sum(qty(country(se, all)))")) == []
