"""The productions, the oracle and the beam of `parser_model.neural`, with no trained network."""

import random

import numpy as np
import pytest
from conftest import ROOT
from random_forms import FormGenerator
from random_tables import GLOSSARY, generate_tables

import funql
from funql.api import create_scope
from funql.operators import FUNCTIONS, OPERATORS
from funql.syntax import Text
from parser_model.answers import Outcome, Turn
from parser_model.neural.answering import answer_question
from parser_model.neural.beam import search_beam
from parser_model.neural.choices import Choices, LinkedQuestion
from parser_model.neural.derivation import Derivation, Grammar
from parser_model.neural.oracle import derive_symbols
from parser_model.neural.productions import ABSENT, PRODUCTIONS
from parser_model.neural.relative_dates import resolve_relative_dates
from parser_model.neural.symbols import Literal, list_symbols

SHOP, TODAY = funql.Database.load(ROOT / "examples/shop"), "2024-07-10"


def derive_form(question, form, scope, previous=()):
    linked = LinkedQuestion(question, scope, "", previous)
    return derive_symbols(list_symbols(funql.parse(form), scope), Choices(linked, linked.headers))[0].result.form


def test_every_overload_in_the_registry_is_a_production():
    overloads = [overload for registry in (OPERATORS, FUNCTIONS) for listed in registry.values() for overload in listed]
    assert [production.operator for production in PRODUCTIONS if production.operator] == overloads
    assert len({production.name for production in PRODUCTIONS}) == len(PRODUCTIONS)


@pytest.mark.parametrize(
    ("question", "form"),
    [
        ("revenue by country", "by(sum(qty * product.price), group(order.customer.country, order_lines))"),
        ("who never ordered", "name(orders.count(0, customers))"),
        ("late orders of each", "select(name, orders.sum(shipped > due), customers)"),
        ("freight in Q2 2024 over 10", "sum(freight(gt(freight, 10, ordered('2024-Q2', orders))))"),
        ("Heron or Amber", "card(either(customer.name('Heron Foods', orders), customer.name('Amber Forge', orders)))"),
        ("dearer than average", "product(gt(price, avg(price(products)), products))"),
        ("mean to 1 decimal", "round(avg(price(products)), 1)"),
        ("names with 'ott'", "name(where(contains(name, 'ott'), customers))"),
        ("tags", "by(count, group(tags, split(tags, products)))"),
    ],
)
def test_the_oracles_steps_derive_the_same_form(question, form):
    assert str(derive_form(question, form, create_scope(SHOP))) == form


def test_a_follow_up_can_use_the_last_forms_literals_and_shift_its_dates():
    scope = create_scope(SHOP)
    previous = list_symbols(funql.parse("card(gt(freight, 11, ordered('2024-03', orders)))"), scope)
    for question, period in (("and in May?", "2024-05"), ("the month before", "2024-02"), ("in 2023", "2023-03")):
        form = f"card(gt(freight, 11, ordered('{period}', orders)))"
        assert str(derive_form(question, form, scope, previous)) == form


@pytest.mark.parametrize("seed", range(4))
def test_any_random_form_is_derived_with_its_result(seed):
    generator, derived_count = random.Random(seed), 0
    for _ in range(5):
        scope = create_scope(funql.Database.load(generate_tables(generator), totals="include"), GLOSSARY)
        for form in (FormGenerator(generator).generate_form() for _ in range(25)):
            try:
                expected = funql.run(form, scope).rows
            except funql.FormError:
                continue
            literals = [symbol for symbol in list_symbols(form, scope) if isinstance(symbol, Literal)]
            previous = [Literal(literal.form, None) for literal in literals]
            assert funql.run(derive_form("anything", str(form), scope, previous), scope).rows == expected, str(form)
            derived_count += 1
    assert derived_count > 60


@pytest.mark.parametrize("seed", range(4))
def test_random_legal_steps_give_a_form_that_runs_or_a_form_error(seed):
    generator, finished_count = random.Random(seed), 0
    linked = LinkedQuestion("top 2 Kitchen products over 5% in March 2024", scope := create_scope(SHOP))
    grammar = Grammar(Choices(linked, linked.headers))
    for _ in range(300):
        state = Derivation(grammar)
        try:
            while state.frame and len(legal := grammar.find_legal_steps(state).nonzero()[0]):
                pointers = legal[(legal >= len(PRODUCTIONS)) | (legal == 0)]
                state = state.advance(
                    int(generator.choice(pointers if len(pointers) and generator.random() < 0.6 else legal))
                )
        except funql.FormError:
            continue
        if state.result:
            assert len(funql.run(str(state.result.form), scope).rows) <= len(state.result.denotation)
            finished_count += 1
    assert finished_count > 50


class ScriptedDecoder:
    """Gives each of its forms its probability. None stands for `ABSENT`."""

    def __init__(self, probabilities, relevant_texts=()):
        self.meta, self.probabilities, self.relevant_texts = {}, probabilities, relevant_texts

    def decode(self, linked):
        choices = Choices(linked, linked.headers)
        for item in choices.items:
            item.relevance = 3 if item.text in self.relevant_texts else item.relevance
        paths = {
            derive_symbols(list_symbols(funql.parse(form), linked.scope) if form else [ABSENT], choices)[0].steps: share
            for form, share in self.probabilities.items()
        }

        def sum_paths(prefix):
            return sum(share for path, share in paths.items() if path[: len(prefix)] == prefix) + 1e-12

        def score_steps(derivations, parents, legal):
            shares = [
                [sum_paths((*item.steps, step)) / sum_paths(item.steps) for step in range(legal.shape[1])]
                for item in derivations
            ]
            return np.log(shares) - 50 * (np.array(shares) < 1e-6), np.zeros((len(derivations), 8))

        return [item for item in search_beam(Grammar(choices), score_steps) if item.score > -20]


def answer_scripted(question, probabilities, source=SHOP, glossary=None, previous=None):
    return answer_question(
        ScriptedDecoder(probabilities), question, create_scope(source, glossary, TODAY), None, previous
    )


def test_forms_with_one_result_pool_their_probability():
    answer = answer_scripted(
        "dearest", {"min(price(products))": 0.4, "max(price(products))": 0.35, "price(max(price, products))": 0.25}
    )
    assert (answer.form, answer.confidence) == ("max(price(products))", pytest.approx(0.6))
    assert [other.texts for other in answer.alternatives] == [("6.5",)]


@pytest.mark.parametrize(
    "form",
    [
        "sum(price(products)) / sum(price(products))",
        "select(price, price, products)",
        "max(proj(price - price, products))",
        "card(where(or(price > 7, price > 7), products))",
        "card(either(gt(price, 7, products), gt(price, 7, products)))",
    ],
)
def test_a_form_that_repeats_an_argument_is_no_reading(form):
    square = "sum(proj(price * price, products))"
    answer = answer_scripted("anything", {form: 0.9, square: 0.1})
    assert (answer.form, answer.alternatives) == (square, ())


@pytest.mark.parametrize(("relevant_texts", "expected_index"), [((), 0), (("kitchen",), 1)])
def test_a_form_gains_from_using_what_the_encoder_finds_relevant(relevant_texts, expected_index):
    forms = "card(products)", "card(category('Kitchen', products))"
    decoder = ScriptedDecoder(dict(zip(forms, (0.7, 0.3), strict=True)), relevant_texts)
    assert answer_question(decoder, "kitchen count", create_scope(SHOP), 0).form == forms[expected_index]


def test_on_a_sample_forms_pool_only_if_they_have_the_same_choices(monkeypatch):
    monkeypatch.setattr("parser_model.neural.large_tables.MIN_SAMPLED_ROWS", 0)
    script = {
        "max(price(products))": 0.4,
        "price(max(price, products))": 0.25,
        "max(price(gt(price, 1, products)))": 0.35,
    }
    assert answer_scripted("dearest", script).confidence == pytest.approx(0.65)


def test_an_ambiguous_column_is_reported_and_an_unnamed_date_has_a_default():
    answer = answer_scripted(
        "the biggest", {"max(price(products))": 0.45, "max(product_id(products))": 0.4, "card(customers) * 2": 0.15}
    )
    assert (answer.outcome, answer.reason) == (Outcome.NOT_SURE, "it may mean price or product_id")
    answer = answer_scripted("latest", {"max(ordered(orders))": 0.45, "max(due(orders))": 0.4, "card(orders)": 0.15})
    assert (answer.texts, answer.guesses) == (("2024-05-09",), ("took the date from ordered, and not from due",))
    for due_probability, expected in ((0.55, "max(ordered(orders))"), (0.9, "max(due(orders))")):
        script = {"max(due(orders))": due_probability, "max(ordered(orders))": 1 - due_probability}
        assert answer_scripted("latest", script).form == expected


@pytest.mark.parametrize(
    ("question", "form", "reason"),
    [
        ("freight for Narnia", None, "the data does not mention 'narnia'"),
        (
            "freight over 99",
            "sum(freight(gt(freight, 99, orders)))",
            "nothing matches orders whose freight is above 99",
        ),
        ("when did 104 ship", "shipped(order_id(104, orders))", "the data has no value for the shipped of orders"),
    ],
)
def test_no_answer_has_its_reason(question, form, reason):
    answer = answer_scripted(question, {form: 0.9, "card(orders)": 0.1})
    assert (answer.outcome, answer.texts, answer.reason.startswith(reason)) == (Outcome.NO_ANSWER, (), True)


@pytest.mark.parametrize(
    ("question", "form", "expected"),
    [
        (
            "revenue by category",
            "by(revenue.sum, group(product.category, order_lines))",
            ("Kitchen: 198", "Garden: 135"),
        ),
        ("total revenue", "sum(revenue(order_lines))", ("333",)),
        ("late orders last 6 months", "card(ordered('last 6 months', late('yes', orders)))", ("1",)),
        ("share late", "proj(avg(late = 'yes') * 100, lt(freight, 15, orders))", ("0",)),
    ],
)
def test_an_answers_form_needs_neither_the_glossary_nor_today(question, form, expected):
    question += " 15"
    answer = answer_scripted(question, {form: 1}, glossary=ROOT / "examples/shop-glossary.toml")
    assert answer.texts == funql.run(answer.form, SHOP).texts == expected
    follow_up = answer_scripted("again", {form: 1}, glossary=ROOT / "examples/shop-glossary.toml", previous=answer.turn)
    assert (follow_up.texts, follow_up.turn) == (expected, Turn("again", answer.turn.form))


@pytest.mark.parametrize("period", ["yesterday", "last month", "last quarter", "this year", "last 70 days", "ytd"])
@pytest.mark.parametrize(
    "template",
    ["ordered({}, orders)", "gt(ordered, {}, orders)", "le(ordered, {}, orders)", "where(ordered = {}, orders)"],
)
def test_a_relative_date_becomes_literal_dates_with_the_same_rows(period, template):
    scope, form = create_scope(SHOP, today="2024-05-10"), funql.parse(template.format(Text(period)))
    resolved = resolve_relative_dates(form, [Text(period)], scope)
    assert funql.run(resolved, SHOP, today="1990-01-01").rows == funql.run(form, scope).rows


def test_a_question_on_a_table_in_an_engine_finds_a_cell_beyond_the_sample(tmp_path):
    (path := tmp_path / "a.csv").write_text("city,qty\n" + "Oslo,1\n" * 3000 + "Lagos,7\n")
    with funql.connect(path) as table:
        assert answer_scripted("qty in lagoss", {"sum(qty(city('Lagos', all)))": 1}, table).texts == ("7",)


@pytest.mark.parametrize(
    ("confidence", "question", "expected"),
    [(0.4, "only the first 2", 0.4), (0.81, "only the first 2", 0.9), (0.4, "freight of the first 2 orders", 1)],
)
def test_a_follow_up_inherits_the_uncertainty_of_what_it_inherits(confidence, question, expected):
    others = dict.fromkeys(["card(orders)", "card(customers) * 7"], (1 - confidence) / 2)
    first = answer_scripted("total", {"sum(freight(orders))": confidence} | others)
    follow_up = answer_scripted(question, {"sum(freight(first(2, orders)))": 1}, previous=first.turn)
    assert follow_up.confidence == pytest.approx(expected)
    assert (follow_up.outcome is Outcome.ANSWERED) == (expected > 0.5)


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("price(top(price, 2, all))", ("9", "5")),
        ("proj(price * 2, bottom(price * 2, 2, all))", ("2", "10")),
        ("item(top(price, 2, all))", ("d", "a", "b")),
    ],
)
def test_a_tie_is_cut_only_where_the_tied_rows_give_equal_values(form, expected):
    table = funql.Table.from_rows(["item", "price"], [["a", "5"], ["b", "5"], ["c", "1"], ["d", "9"]])
    answer = answer_scripted("the 2 extremes", {form: 1}, table)
    assert answer.texts == funql.run(answer.form, table).texts == expected


@pytest.mark.parametrize(
    ("phrase", "literal"), [("1pm", "13:00"), ("noon", "12:00"), ("6 in the morning", "06:00"), ("7.30 p.m.", "19:30")]
)
def test_a_time_of_day_in_words_is_a_literal(phrase, literal):
    table = funql.Table.from_rows(["start"], [["05:10"], ["12:30"], ["19:25"], ["23:00"]])
    form = f"card(lt(start, '{literal}', all))"
    assert answer_scripted(f"how many start before {phrase}", {form: 1}, table).form == form


@pytest.mark.parametrize(
    ("phrase", "literal"),
    [
        ("second-quarter 2024", "2024-Q2"),
        ("the first six months of 2024", "2024-06"),
        ("the second semester of 2023", "2023-07"),
        ("the prior year", "prior year"),
    ],
)
def test_a_part_of_a_year_in_words_is_a_literal(phrase, literal):
    choices = Choices(LinkedQuestion(f"orders in {phrase}", create_scope(SHOP, today=TODAY)), ())
    assert Text(literal) in [item.value for item in choices.items]


@pytest.mark.parametrize(
    ("phrase", "literal"),
    [
        ("over 1.5m", "1500000"),
        ("under 40 grand", "40000"),
        ("in the eighties", "1989"),
        ("over six months ago", "'last 6 months'"),
        ("in febuary 2024", "'2024-02'"),
        ("in H2 2024", "'2024-Q4'"),
        ("that grew in 2024", "2023"),
    ],
)
def test_a_number_or_a_date_that_the_words_imply_is_a_literal(phrase, literal):
    choices = Choices(LinkedQuestion(f"orders {phrase}", create_scope(SHOP, today=TODAY)), ())
    assert funql.parse(literal) in [item.value for item in choices.items]


def test_a_relative_year_is_also_a_number_beside_a_column_of_years():
    table = funql.Table.from_rows(["year", "sales"], [["2023", "1"], ["2024", "2"]])
    choices = Choices(LinkedQuestion("sales last year", create_scope(table, today="2024-05-01")), ())
    assert "2023" in [str(item.value) for item in choices.items if item.span]


def test_a_measure_that_projects_another_is_expanded():
    glossary = {"measures": {"doubled": "price * 2", "portion": "doubled / sum(doubled(products))"}}
    answer = answer_scripted("total portion", {"sum(portion(products))": 1}, glossary=glossary)
    assert funql.run(answer.form, SHOP).values == (pytest.approx(1),)


def test_a_fiscal_year_gives_no_calendar_year_as_a_literal():
    scope = create_scope(SHOP, {"dates": {"fiscal_year_start": "April"}}, TODAY)
    choices = Choices(LinkedQuestion("orders in FY2024", scope), ())
    assert not [item for item in choices.items if "year_earlier" in item.marks]
