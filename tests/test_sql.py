"""Forms on loaded tables give the same results as SQL in DuckDB. `test_agreement` has the random forms."""

import pytest
from test_interpreter import GAMES, OLYMPICS_CASES

import funql
from funql.syntax import Name, Text, build_call


def run_form(form, table, engine):
    try:
        result = funql.run(form, table, engine=engine)
    except funql.FormError as error:
        return type(error), error.span
    return list(result.texts)


def check_agreement(form, table):
    """Return whether the form has an answer."""
    expected = run_form(form, table, None)
    assert run_form(form, table, "duckdb") == expected
    return isinstance(expected, list) and bool(expected)


@pytest.mark.parametrize("case", OLYMPICS_CASES, ids=lambda case: case["form"])
def test_the_olympics_forms(case, olympics):
    assert check_agreement(case["form"], olympics) == bool(case.get("answer"))


@pytest.mark.parametrize(
    "form",
    [
        "totals",
        "prev(totals)",
        "top(result.margin, 2, all)",
        "group(date.year, all)",
        "flip(last(all))",
        "cell(next(has(cell, porto, flip(all))))",
        "by(cell.distinct, group(header, flip(all)))",
        "date(first(all)) = 2021",
        "date(first(all)) < date(last(all))",
        "opponent(ne(date, '2021-03', all))",
        "proj(date.max - date.min, group(date.year, all))",
        "if(card(all) > 9, gate(first(all)), 7)",
        "by(count, group(count, group(date.year, all)))",
        "count(either(first(group(result, all)), last(group(result, all))))",
        "card(opponent('a\0b', all))",
    ],
)
def test_dates_totals_and_derived_tables(form):
    assert check_agreement(form, GAMES)


@pytest.mark.parametrize(
    "form", ["distinct(result(all))", "result(ne(result, 1, all))", "card(result(all))", "group(result, all)"]
)
def test_cells_that_are_not_of_their_columns_type(form):
    table = funql.Table.from_rows(["result"], [["1"], ["DNF"], ["2"], ["dnf"], [""], ["1"], ["3"]])
    assert check_agreement(form, table)


def test_a_cell_with_sql_in_it_stays_text():
    cell = "x'); DROP TABLE t; --\\"
    table = funql.Table.from_rows(['a" OR 1=1 --'], [[cell], ["y"]])
    form = build_call("card", build_call("eq", Name(table.columns[0].name), Text(cell), Name("all")))
    assert funql.run(form, table, engine="duckdb").texts == ("1",)


def test_deep_nesting_runs_up_to_the_limit_and_is_refused_past_it(olympics):
    def build_nested_form(depth):
        return "card(" + "top(nations, 3, " * depth + "all" + ")" * (depth + 1)

    assert funql.run(build_nested_form(20), olympics, engine="duckdb").values == (3,)
    with pytest.raises(funql.ExecutionError, match="30"):
        funql.run(build_nested_form(140), olympics, engine="duckdb")
