import io

import lxml.html
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from funql_app.reports.definition import Query, Report, read_report

TEXT = st.text(st.characters(codec="utf-8"))


@pytest.fixture
def report_path(tmp_path):
    queries = [
        Query("Sales: by <b>region</b>?", "by(sales.sum, group(region, all))"),
        Query("April", "card(day('2024-04', all))"),
    ]
    (path := tmp_path / "review.toml").write_text(Report("Review", queries, {"dates": "day-first"}).to_toml())
    (tmp_path / "data.csv").write_text(
        "region,sales,day\n</script>=x,0.1,01/04/2024\n</script>=x,0.2,02/04/2024\n=A1,5,04/01/2024\n"
    )
    return path


@given(TEXT, st.lists(st.builds(Query, TEXT, TEXT), min_size=1))
def test_a_report_reads_back(tmp_path_factory, title, queries):
    (path := tmp_path_factory.getbasetemp() / "report.toml").write_bytes(Report(title, queries).to_toml().encode())
    assert read_report(path) == Report(title, queries)


def test_a_page_and_a_workbook_have_the_figures_and_keep_text_as_text(cli, report_path, tmp_path):
    assert cli("report", report_path, tmp_path / "data.csv")[0] == 0
    page = lxml.html.parse(tmp_path / "review.html")
    assert [node.text for node in page.xpath("//h2 | //td | //p")] == [
        *("Sales: by <b>region</b>?", "</script>=x", "0.3", "=A1", "5.0", "April", "2")
    ]
    assert (len(page.xpath("//script")), page.xpath("//@src | //@href")) == (2, [])
    cli("report", report_path, tmp_path / "data.csv", "--out", tmp_path / "review.xlsx", "--dates", "month-first")
    _, sales, april = openpyxl.load_workbook(tmp_path / "review.xlsx")
    assert (list(sales.values)[1:], sales["A3"].data_type, april["A2"].value) == (
        [("</script>=x", 0.3), ("=A1", 5)],
        "s",
        1,
    )


def test_a_column_that_has_gone_is_named_with_its_question(cli, report_path, tmp_path):
    (tmp_path / "data.csv").write_text("region,revenue,day\nEast,1,2024-04-01\n")
    status, _, error = cli("report", report_path, tmp_path / "data.csv")
    assert (status, "question 1 (Sales: by" in error, "no column 'sales'" in error) == (2, True, True)
    assert not (tmp_path / "review.html").exists()


def test_a_report_overwrites_neither_its_data_nor_an_earlier_one(cli, report_path, tmp_path):
    (tmp_path / "review.html").write_text("earlier")
    assert "already exists" in cli("report", report_path, tmp_path / "data.csv")[2]
    assert cli("report", report_path, tmp_path / "review.html", "--overwrite")[0] == 2
    assert (tmp_path / "review.html").read_text() == "earlier"


@pytest.mark.parametrize("text", ["", "a,b", "answers = [1]", "format_version = 2", '[read]\nwhere = "x"\n[[answers]]'])
def test_another_file_is_refused(cli, tmp_path, olympics_path, text):
    (tmp_path / "a.toml").write_text(text)
    status, _, error = cli("report", tmp_path / "a.toml", olympics_path)
    assert (status, "a.toml" in error) == (2, True)


def test_the_shell_saves_a_report(cli, olympics_path, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "sys.stdin", io.StringIO(f"Which city hosted in 1900?\ncard(all)\n:save {tmp_path / 'a.toml'}\n")
    )
    cli("shell", olympics_path)
    assert [query.question for query in read_report(tmp_path / "a.toml").queries] == [
        *("Which city hosted in 1900?", "the number of rows")
    ]
