"""A team's terms, and dates relative to today."""

import pytest
from conftest import ROOT

import funql
import parser_model

SALES = funql.Table.from_rows(
    ["Ordered", "Shipped", "Country", "Sales", "Profit"],
    [
        ["2024-03-31", "2024-04-09", "Germany", "100", "10"],
        ["2024-04-01", "2024-04-02", "Austria", "300", "90"],
        ["2024-06-30", "2024-07-01", "Spain", "100", "25"],
        ["2024-07-09", "2024-07-10", "Spain", "500", "0"],
    ],
)
GLOSSARY = {
    "measures": {"margin": "profit.sum / sales.sum * 100", "cost": "sales - profit"},
    "conditions": {"late": "shipped - ordered > 5", "DACH": "either(country(germany, all), country(austria, all))"},
    "dates": {"default": "Ordered", "fiscal_year_start": "April"},
}
TODAY = "2024-07-10"


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("margin(all)", ("12.5",)),
        ("by(margin, group(country, dach(all)))", ("Germany: 10", "Austria: 30")),
        ("by(cost.sum, group(date.fiscal_year, all))", ("2024: 90", "2025: 785")),
        ("country(late(all))", ("Germany",)),
        ("sum(sales(date('last quarter', all)))", ("400",)),
        ("sum(sales(date('this fiscal year', all)))", ("900",)),
        ("sum(sales(date('FY2024 Q4', all)))", ("100",)),
        ("sum(sales(date('last 11 days', all)))", ("600",)),
        ("sum(sales(date(yesterday, all)))", ("500",)),
        ("sum(sales(lt(date, 'last month', all)))", ("400",)),
    ],
)
@pytest.mark.parametrize("engine", [None, "duckdb"])
def test_terms_and_periods_in_forms(form, expected, engine):
    assert funql.run(form, SALES, glossary=GLOSSARY, today=TODAY, engine=engine).texts == expected


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("total cost for Spain", ("575",)),
        ("what is the margin for Spain?", ("4.16666666666667",)),
        ("total sales in DACH", ("400",)),
        ("how many orders were late?", ("1",)),
        ("total sales last quarter", ("400",)),
    ],
)
def test_an_answers_form_has_its_terms_and_dates_expanded(question, expected):
    answer = parser_model.ask(SALES, question, glossary=GLOSSARY, today=TODAY)
    assert answer.texts == funql.run(answer.form, SALES).texts == expected


def test_a_glossary_file_of_the_first_format_still_applies():
    answer = parser_model.ask(
        ROOT / "examples/orders.csv", "total heft of green goods", glossary=ROOT / "examples/glossary.toml"
    )
    assert answer.texts == funql.run("sum(weight_g(category(garden, all)))", ROOT / "examples/orders.csv").texts


@pytest.mark.parametrize(
    ("glossary", "message"),
    [
        ({"columns": {"margin": "Profit / Sales"}}, r"under \[measures\]"),
        ({"columns": {"margin": "Proffit"}}, "did you mean 'profit'"),
        ({"measures": {"margin": "proffit.sum"}}, "did you mean 'profit'"),
        ({"measures": {"margin": "margin * 2"}}, "margin"),
        ({"measures": {"margin": "profit.sum /"}}, "bad form for 'margin'"),
        ({"margin": "Profit"}, "no section 'margin'"),
        ({"dates": {"fiscal_year_start": 13}}, "fiscal_year_start"),
        (["margin"], "must be a path or a dict"),
    ],
)
def test_an_entry_that_cannot_apply_is_an_error(glossary, message):
    with pytest.raises(funql.GlossaryError, match=message):
        parser_model.ask(SALES, "total margin", glossary=glossary)


def test_today_must_be_a_date(cli):
    status, _, err = cli("run", ROOT / "examples/orders.csv", "card(all)", "--today", "soon")
    assert (status, "today must be a date" in err) == (2, True)
