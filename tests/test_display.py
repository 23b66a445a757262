from decimal import Decimal

import pytest
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st

import funql
from funql.results.charts import ChartKind, choose_chart
from funql.results.display import round_number

ORDERS = funql.Table.load(ROOT / "examples/orders.csv")


def list_readable_rows(form, table=ORDERS):
    display = funql.run(form, table).display
    return [display.headers, *display.get_readable_rows(display.indices)]


def test_a_ranking_shows_its_measure_which_rows_does_not_hold():
    form = "customer(top(qty.sum, 2, group(customer, all)))"
    assert list_readable_rows(form) == [("customer", "total qty"), ("Heron Foods", "20"), ("Otter Supply", "18")]
    assert funql.run(form, ORDERS).rows == (("Heron Foods",), ("Otter Supply",))


def test_a_window_that_ranked_rows_is_not_computed_again_on_them():
    assert list_readable_rows("country(max(share(qty.sum), group(country, all)))") == [("country",), ("DE",)]


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("max(start(all))", "19:30:00"),
        ("avg(start(all))", "13:45:00"),
        ("sum(proj(end - start, all))", "11:30:00"),
        ("min(start(all)) - max(end(all))", "-15:00:00"),
        ("select(lap.avg, all)", "0:03:35.95"),
        ("start(max(start, all))", "19:30"),
        ("sum(proj((end - start) / 3600, all))", "11.5"),
        ("select(start.count, all)", "2"),
    ],
)
def test_a_time_that_is_computed_from_times_is_shown_as_one(form, expected):
    rows = [["08:00", "16:00", "3:35.9"], ["19:30", "23:00", "3:36.0"]]
    assert list_readable_rows(form, funql.Table.from_rows(["Start", "End", "Lap"], rows))[1] == (expected,)


def test_amounts_are_rounded_and_labels_are_not():
    table = funql.Table.from_rows(
        ["order id", "year", "price"], [["20001", "2024", "12345.678"], ["20002", "2024", "1"]]
    )
    assert list_readable_rows("first(all)", table)[1] == ("20001", "2024", "12,345.68")
    assert list_readable_rows("by(price.avg, group(year, all))", table)[1] == ("2024", "6,173.34")


@given(st.decimals(-(10**18), 10**18, places=12))
def test_a_rounded_number_is_close_and_never_a_false_zero(number):
    shown = Decimal(round_number(f"{number:f}").replace(",", ""))
    assert abs(shown - number) <= min(abs(number) / 100, Decimal("0.005")) or float(shown) == float(number)
    assert bool(shown) == bool(number)


@pytest.mark.parametrize(
    ("form", "kind", "categories", "series"),
    [
        ("by(qty.sum, group(country, all))", ChartKind.BARS, "DE FR SE", ["total qty"]),
        ("by(count, group(order_date.month_name, all))", ChartKind.LINES, "January February March April", ["count"]),
        (
            "by(qty.sum, group(paid, order_date.year_month, all))",
            ChartKind.LINES,
            "2024-01 2024-02 2024-03 2024-04",
            ["yes", "no"],
        ),
        (
            "by(qty.sum, top(qty.sum, 3, group(order_date.year_month, all)))",
            ChartKind.BARS,
            "2024-02 2024-03 2024-01",
            ["total qty"],
        ),
        ("country(bottom(qty, 3, all))", ChartKind.BARS, "DE SE SE", ["qty"]),
        ("select(qty, unit_price, first(2, all))", ChartKind.POINTS, "4 10", ["unit_price"]),
    ],
)
def test_the_chart_suits_the_result(form, kind, categories, series):
    chart = choose_chart(funql.run(form, ORDERS).display)
    assert (chart.kind, chart.categories, [item.name for item in chart.series]) == (kind, categories.split(), series)


@pytest.mark.parametrize("form", ["card(all)", "customer(all)", "all", "select(order_id, customer, all)"])
def test_other_results_have_no_chart(form):
    assert funql.run(form, ORDERS).to_plotly() is None


def test_describe_gives_the_figures_that_forms_do():
    statistics = {column.name: column.statistics for column in funql.describe(ORDERS).columns}
    assert (statistics["qty"]["median"], statistics["weight_g"]["sum"]) == ("5.5", "44600")
    assert (statistics["paid"], list(statistics["order_id"])) == (
        {"commonest": "yes", "frequency": "7"},
        ["min", "max"],
    )


def test_a_decimal_comma_is_shown_as_a_point():
    table = funql.Table.from_rows(["sales"], [["20,992"], ["1.234,5"]])
    assert list_readable_rows("sales(all)", table)[1:] == [("20.992",), ("1,234.5",)]


def test_a_date_whose_order_is_unknown_stays_text():
    assert funql.run("day(all)", funql.Table.from_rows(["day"], [["03/04/2023"]])).values == ("03/04/2023",)


def test_a_line_has_a_gap_at_a_month_with_no_rows():
    result = funql.run("by(count, group(order_date.year_month, ne(order_date, '2024-03', all)))", ORDERS)
    assert result.figure["data"][0]["x"] == ["2024-01", "2024-02", None, "2024-04"]


def test_behind_an_unpivoted_figure_is_only_its_own_column():
    result = funql.run("by(mm.sum, group(year, unpivot(mm, all)))", ROOT / "examples/rainfall.csv")
    (index,) = result.find_cell_masks(1)
    assert result.rows[1][0] in result.table.columns[index].header


@pytest.mark.parametrize(("header", "expected"), [("How tall are you?", 68), ("lap", 332)])
def test_feet_and_inches_are_no_duration(header, expected):
    table = funql.Table.from_rows([header], [["5'1\""], ["6'3\""]])
    assert funql.run(f"avg(`{header}`(all))", table).values == (expected,)


def test_a_measure_that_depends_on_an_open_decimal_mark_is_not_shown(tmp_path):
    (path := tmp_path / "a.csv").write_text("region;amount\nN;1.200\nN;2.500\nS;1.100\n")
    assert list_readable_rows("region(top(amount.sum, 1, group(region, all)))", path) == [("region",), ("N",)]


def test_a_line_leaves_out_a_blank_date():
    table = funql.Table.from_rows(
        ["day", "n"], [["2024-03-01", "1"], ["", "2"], ["2024-01-01", "3"], ["2024-02-01", "4"]]
    )
    assert funql.run("select(day, n, all)", table).figure["data"][0]["y"] == [3, 4, 1]
