import datetime
import json
import random
from pathlib import Path

import pytest
from conftest import ROOT

import funql

OLYMPICS_CASES = [
    json.loads(line) for line in (Path(__file__).parent / "fixtures/olympics-forms.jsonl").read_text().splitlines()
]
ERRORS = {
    "no column 'years'; suggests 'year'": (funql.BindingError, "did you mean 'year'"),
    "type: first takes rows": (funql.BindingError, "first takes rows"),
    "syntax: a closing bracket is missing": (funql.FormSyntaxError, "a closing bracket is missing"),
}

GAMES = funql.Table.from_rows(
    ["Date", "Opponent", "Result", "Gate", "Median", "Id"],
    [
        ["March 3, 2021", "Zürich (away)", "W 21-14", "$1,200.10", "1", "007"],
        ["April 9, 2021", "Lyon, France", "L 3-10", "$100", "2", "010"],
        ["January 5, 2022", "Porto", "W 7-6", "n/a", "3", "12345678901234567890"],
        ["Total", "", "", "$1,300.10", "6", ""],
    ],
)


@pytest.mark.parametrize("case", OLYMPICS_CASES, ids=lambda case: case["form"])
def test_the_olympics_forms(case, olympics):
    if "answer" in case:
        assert list(funql.run(case["form"], olympics).texts) == case["answer"]
        return
    error_type, message = ERRORS.get(case["error"], (funql.ExecutionError, case["error"]))
    with pytest.raises(error_type, match=message) as error_info:
        funql.run(case["form"], olympics)
    assert "^" in str(error_info.value)
    assert error_info.value.hint


@pytest.mark.parametrize("engine", [None, "duckdb"])
@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("sum(gate(all))", ["1300.1"]),
        ("gate(totals)", ["$1,300.10"]),
        ("gate(first(all)) - gate(next(first(all)))", ["1100.1"]),
        ("card(blank(gate, all))", ["1"]),
        ("sum(gate(opponent(porto, all)))", []),
        ("opponent(max(result.margin, all))", ["Zürich (away)"]),
        ("opponent.head(opponent('ZURICH (AWAY)', all))", ["Zürich"]),
        ("opponent.tail(has(opponent, lyon, all))", ["France"]),
        ("card(date(2021, all))", ["2"]),
        ("card(gt(date, '2021-03', all))", ["2"]),
        ("date(last(all)) - date(first(all))", ["308"]),
        ("date.month_name(min(result.number, all))", ["April"]),
        ("date.year(max(count, group(date.year, all)))", ["2021"]),
        ("by(gate.sum, group(date.year, all))", ["2021: 1300.1"]),
        ("by(date.max, top(result.margin.avg, 2, group(date.quarter, all)))", ["1: 2022-01-05", "2: 2021-04-09"]),
        ("date.weekday(first(all))", ["Wednesday"]),
        ("header(has(cell, france, flip(all)))", ["Opponent"]),
        ("header(max(cell.number, cell.text('2', flip(all))))", ["Median"]),
        ("median(proj(median, all))", ["2"]),
        ("card(where(contains(opponent, ' '), all))", ["2"]),
        ("proj(gate - gate(id('010', all)), all)", ["1100.1", "0"]),
        ("id(where(opponent = opponent(last(all)), all))", ["12345678901234567890"]),
        ("proj(date - date(first(all)), all)", ["0", "37", "308"]),
        ("`Median`(id('007', all))", ["1"]),
        ("id(last(all))", ["12345678901234567890"]),
    ],
)
def test_views_blanks_and_totals(form, expected, engine):
    assert list(funql.run(form, GAMES, engine=engine).texts) == expected


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("gt(gate, median, all)", r"where\(gate > median, all\)"),
        ("max(opponent, all)", "has no order"),
        ("sum(opponent(all))", "takes numbers"),
        ("date.century(all)", "no view 'century'"),
        ("first(0, all)", "k must be a positive integer, got 0"),
        ("by(gate, all)", "by takes groups"),
        ("by(opponent.sum, group(date, all))", "sum takes numbers"),
        ("card(by(count, group(date, all)))", "got a breakdown"),
        ("flip(flip(all))", "takes rows of the table"),
        ("either(all, group(opponent, all))", "cannot mix"),
        ("select(gate, group(opponent, all))", r"(?s)groups have no column 'gate'.*gate\.sum"),
        ("sort(sum(gate), all)", "aggregate, which needs groups"),
        ("where(gate, all)", "not yes or no"),
        ("select(rnak(gate), all)", "rnak"),
        ("select(moving(gate), all)", r"moving\(field, k\)"),
        ("unpivot(gte, all)", "did you mean 'gate'"),
    ],
)
def test_type_errors_say_what_is_wrong(form, message):
    with pytest.raises(funql.BindingError, match=message) as error_info:
        funql.run(form, GAMES)
    assert "^" in str(error_info.value)


def test_a_result_is_typed_and_knows_its_cells():
    assert funql.run("date(first(all))", GAMES).values == (datetime.date(2021, 3, 3),)
    total = funql.run("sum(gate(first(2, all)))", GAMES)
    assert (total.values, total.cells) == ((1300.1,), ((0, 3), (1, 3)))
    assert funql.run("card(has(result, w, all))", GAMES).cells == ((0, 2), (2, 2))
    assert funql.run("header(has(cell, france, flip(all)))", GAMES).cells == ((1, 1),)


def test_a_breakdown_and_a_table_are_typed():
    breakdown = funql.run("by(gate.sum, group(date.year, all))", GAMES)
    assert (breakdown.values, breakdown.rows) == (((2021, 1300.1),), (("2021", "1300.1"),))
    table = funql.run("select(date, gate, gate > 500, last(2, all))", GAMES)
    assert table.headers[:2] == ("Date", "Gate")
    assert table.values == ((datetime.date(2021, 4, 9), 100, False), (datetime.date(2022, 1, 5), None, None))


def test_months_and_weekdays_group_in_calendar_order():
    table = funql.Table.from_rows(["month", "day"], [["Oct", "Friday"], ["Apr", "Monday"], ["Aug", "Tuesday"]])
    assert funql.run("month(group(month, all))", table).texts == ("April", "August", "October")
    assert funql.run("day(group(day, all))", table).texts == ("Monday", "Tuesday", "Friday")


@pytest.mark.parametrize("engine", [None, "duckdb"])
@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("by(count, group(slot, all))", ("19:00: 2", "09:30: 1")),
        ("by(periods.sum, group(header.year_quarter, unpivot(periods, all)))", ("2024-Q4: 7", "2025-Q1: 77")),
        ("by(periods.sum, group(year, unpivot(periods, all)))", ("2024: 7", "2025: 77")),
        ("proj(sum(change(dec_2024)), partition(slot, all))", ("3",)),
        ("product(max(dec_2024, all))", ("VA",)),
    ],
)
def test_clock_times_dated_headers_and_windows_within_aggregates(form, expected, engine):
    rows = [
        ["19:00", "30Y Fixed", "1", "10", "1"],
        ["09:30", "30Y Fixed", "2", "20", "2"],
        ["19:00", "VA", "4", "40", "4"],
    ]
    table = funql.Table.from_rows(["Slot", "Product", "Dec 2024", "Jan 2025", "Feb 2025"], rows)
    assert funql.run(form, table, engine=engine).texts == expected


def test_a_group_shows_the_spelling_of_its_own_rows():
    table = funql.Table.from_rows(["name", "town"], [["Luís", "Porto"], ["Luis", "Lima"], ["LUIS", "Lima"]])
    result = funql.run("name(group(name, town(lima, all)))", table)
    assert (result.texts, result.cells) == (("Luis",), ((1, 0), (2, 0)))


def test_a_new_operator_yields_to_a_column_of_its_name():
    table = funql.Table.from_rows(["rank", "share", "sort"], [["1", "5", "x"], ["2", "7", "y"]])
    assert funql.run("share(rank(2, sort(y, all)))", table).values == (7,)
    assert funql.run("select(rank(share), sort(rank, all))", table).values == (2, 1)


def test_a_form_reads_as_english(olympics):
    assert funql.explain("year(max(year, country(greece, all)))", olympics) == (
        "the Year of the row with the highest Year, among rows whose Country is Greece"
    )


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        (
            "card(ordered('2024-Q1', either(customer.country(DE, orders), customer.country(SE, orders))))",
            "the number of orders whose customer's country is DE or SE and whose ordered is in 2024-Q1",
        ),
        (
            "by(avg(shipped > due) * 100, group(customer.country, orders))",
            "the percentage of rows where shipped is after due by customer's country, in orders",
        ),
        (
            "sum(freight(gt(freight, 10, orders))) / sum(freight(orders)) * 100",
            "the total freight of orders whose freight is above 10 as a percentage of the total freight of orders",
        ),
        (
            "by(qty.sum, top(qty.sum, 2, group(order.customer.name, order_lines)))",
            "the total qty by customer's name, in order lines, keeping the top 2 by total qty",
        ),
    ],
)
def test_a_long_form_reads_as_an_analyst_would_say_it(form, expected):
    assert funql.explain(form, ROOT / "examples/shop") == expected


def test_long_tables_give_the_same_values_through_the_fast_paths():
    generator = random.Random(0)
    numbers = [generator.randrange(9000) for _ in range(40_000)] + [9500]
    table = funql.Table.from_rows(["a"], [[f"{number / 100}"] for number in numbers])
    assert funql.run("sum(a(all))", table).values == (sum(numbers) / 100,)
    assert funql.run("distinct(a(all))", table).values == tuple(number / 100 for number in dict.fromkeys(numbers))
    ranked = sorted(numbers, reverse=True)
    assert funql.run("a(top(a, 3, all))", table).values == tuple(
        number / 100 for number in ranked if number >= ranked[2]
    )
