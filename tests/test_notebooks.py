import datetime
from types import SimpleNamespace

import lxml.html
from conftest import ROOT

import funql
import parser_model

ORDERS = funql.Table.load(ROOT / "examples/orders.csv")


def list_highlighted_cells(result):
    return [cell.text_content() for cell in lxml.html.fromstring(result._repr_html_()).xpath("//td[@style]")]


def test_a_result_and_an_answer_show_their_cells(olympics):
    assert list_highlighted_cells(funql.run("sum(nations(country(greece, all)))", olympics)) == ["14", "201"]
    assert list_highlighted_cells(parser_model.ask(olympics, "Which city hosted in 1900?")) == ["Paris"]
    assert "brazil" in parser_model.ask(olympics, "When did Brazil host?")._repr_html_()


def test_cells_stay_text():
    cell = "<script>alert(1)</script> $5 & $6"
    result = funql.run("a(all)", funql.Table.from_rows(["a"], [[cell]]))
    assert (list_highlighted_cells(result), "<script" in result._repr_html_()) == ([cell], False)


def test_results_convert_to_pandas():
    assert funql.run("by(qty.sum, group(country, all))", ORDERS).to_pandas().values.tolist() == [
        ["SE", 14],
        ["DE", 31],
        ["FR", 18],
    ]
    assert funql.run("card(all)", ORDERS).to_pandas().to_dict("list") == {"answer": [10]}
    rows = funql.run("all", ORDERS).to_pandas()
    assert (rows.qty.sum(), rows.weight_g.isna().sum(), type(rows.order_date[0])) == (63, 1, datetime.date)


def test_a_notebook_shows_the_chart_and_then_the_table(monkeypatch):
    shown, result = [], funql.run("by(qty.sum, group(country, all))", ORDERS)
    monkeypatch.setattr("IPython.get_ipython", lambda: SimpleNamespace(kernel=None))
    monkeypatch.setattr("IPython.display.display", lambda item, **_: shown.append(item))
    result._ipython_display_()
    assert (shown[0].data[0].x, "<td>31</td>" in shown[1]["text/html"]) == ((31, 18, 14), True)
