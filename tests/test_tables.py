import bz2
import csv
import datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import funql
from funql.columns import Kind, date_parsing
from funql.columns.text import build_word_lines, split_words

CLEAN = "Town,Sales\nMálaga,1200.5\nKöln,30\n"


def load_content(tmp_path, content, **options):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return funql.Table.load(path, **options)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        "Sales report\n\n" + CLEAN,
        CLEAN.replace("\nK", "\n\n,\nK") + "\nSource: our books\n",
        "Where,\n" + CLEAN,
        CLEAN + "Total,1230.5\n",
        CLEAN.replace("1200.5", '"$1,200.50"').replace("30", "$30.00"),
        CLEAN.replace("\nK", "\nTown,Sales\nK"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    table = load_content(tmp_path, content)
    assert funql.run("town(all)", table).texts == ("Málaga", "Köln")
    assert funql.run("sum(sales(all))", table).texts == ("1230.5",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n1,2,3\n4,5\n", "row 3 .* has 3 cells"),
        ('a,b\n1,"2\n', "quote"),
        (bytes(range(256)) * 9, "not a text"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(funql.TableError, match=message):
        load_content(tmp_path, content)


def test_an_ambiguous_date_is_refused_only_where_the_answer_depends_on_it(tmp_path):
    content = "item,sold\npen,03/04/2023\nink,05/01/2023\n"
    assert funql.run("card(sold.year(2023, all))", load_content(tmp_path, content)).texts == ("2",)
    with pytest.raises(funql.TableError, match="--dates day-first"):
        funql.run("item(max(sold, all))", load_content(tmp_path, content))
    assert funql.run("item(max(sold, all))", load_content(tmp_path, content, dates="day-first")).texts == ("pen",)
    assert funql.run("item(max(sold, all))", load_content(tmp_path, content, dates="month-first")).texts == ("ink",)


@pytest.mark.parametrize(
    ("header", "cells", "years"),
    [
        ("Order date", ["45301", "45700.5"], ("2024", "2025")),
        ("shipDate", ["20240110", "20250101"], ("2024", "2025")),
        ("Period", ["2024-01", "2025-12"], ("2024", "2025")),
        ("Month", ["Jan-24", "Nov-25"], ("2024", "2025")),
        ("When", ["15JAN2024", "03FEB2025"], ("2024", "2025")),
        ("date", ["1705276800000", "1738540800000"], ("2024", "2025")),
        ("Season", ["2003-04", "2004-05"], None),
        ("Sales to date", ["45301", "45700"], None),
        ("Updates", ["45301", "45700"], None),
    ],
)
def test_dates_that_only_their_column_shows_to_be_dates(header, cells, years):
    table = funql.Table.from_rows([header], [[cell] for cell in cells])
    is_date = table.columns[0].kind is Kind.DATE
    assert (funql.run(f"`{header}`.year(all)", table).texts if is_date else None) == years


@pytest.mark.parametrize(
    ("lines", "names"),
    [
        ("Who,,Figures,\nid,town,cost,size", ["id", "town", "cost", "size"]),
        ("Id,Home,,Away,\n,shots,goals,shots,goals", ["id", "home_shots", "home_goals", "away_shots", "away_goals"]),
    ],
)
def test_two_header_rows(tmp_path, lines, names):
    table = load_content(tmp_path, lines + "\n" + ",".join("7" * len(names)))
    assert ([column.name for column in table.columns], len(table)) == (names, 1)


@pytest.mark.parametrize("template", ["01/{month:02}/{year}", "{month}/1/{year}"])
def test_the_first_days_of_months_show_the_date_order(template):
    rows = [[template.format(month=month, year=year)] for year in (2023, 2024) for month in (1, 4, 7, 10)]
    assert funql.run("card(day('2024-04', all))", funql.Table.from_rows(["day"], rows)).values == (1,)


def test_repeated_and_empty_headers_get_names():
    table = funql.Table.from_rows(["Score", "Score", "", "Unit Price ($)"], [["1", "2", "3", "4"]])
    assert [column.name for column in table.columns] == ["score", "score_2", "column_3", "unit_price"]


def test_na_is_blank_unless_it_is_shaped_like_its_column():
    table = funql.Table.from_rows(["code", "size"], [["NA", "NA"], ["ZA", "2"], ["BW", "3"]])
    assert funql.run("card(code(all))", table).texts == ("3",)
    assert funql.run("card(size(all))", table).texts == ("2",)


def test_a_company_called_total_is_data():
    rows = [["Shell", "UK", "10"], ["Total", "France", "7"], ["Eni", "Italy", "5"]]
    assert funql.run("sum(wells(all))", funql.Table.from_rows(["firm", "home", "wells"], rows)).texts == ("22",)


def test_a_dataframe_keeps_its_index_types_and_blanks():
    frame = pd.DataFrame(
        {
            "when": pd.to_datetime(["2020-01-02", None]),
            "size": [0.1, None],
            "count": pd.array([None, 3], dtype="Int64"),
        },
        index=pd.Index(["x", "y"], name="key"),
    )
    table = funql.Table.load(frame)
    assert [column.kind for column in table.columns] == [Kind.TEXT, Kind.DATE, Kind.NUMBER, Kind.NUMBER]
    assert funql.run("all", table).rows == (("x", "2020-01-02", "0.1", ""), ("y", "", "", "3"))


cells = st.text(st.sampled_from('abé1.,;"\n '), min_size=1, max_size=6).map(lambda text: f"q{text}z")


@given(st.lists(st.lists(cells, min_size=3, max_size=3), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_is_read_back(tmp_path_factory, rows, separator):
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([["one", "two", "three"], *rows])
    table = funql.Table.load(path)
    assert [[column[row] for column in table.columns] for row in range(len(table))] == rows


@pytest.mark.parametrize(
    ("lines", "total"),
    [
        ("n,amount / a,10 / b,see invoice 4471 / c,20", "30"),
        (
            "n,amount / A,10 / B,20 / Total for Northwestern Industrial Supply Co,30 / C,12 / Total C,12 / TOTAL,42",
            "42",
        ),
        ("n,amount / Rent,100 / Total Housing,100 / Food,20 / Drink,30 / Total Living,50", "150"),
        ("n,kind,amount / Tesco,Food,20 / Total Wine,,45 / Shell,Fuel,30", "95"),
        ("n,amount,,, / a,10,,Total,60 / b,20,,Average,20 / c,30,,,", "60"),
        ("n;amount / A;10,50 / B;20,00 / C;5,00 / Summe;35,50", "35.5"),
        ("n,qty,amount / A,1,10 / B,2,20 / C,4,5 / ,7,35", "35"),
        ("n,amount / East,30 / A,10 / B,20 / West,12 / A,5 / B,7 / Grand Total,42", "42"),
        ("n,amount / a,$300.00 / b,-$   50.00 / c,$   (200.00)", "50"),
        ("n,amount / a,100.00 CR / b,30.00 DR", "70"),
        ("n;amount / a;200,50- EUR / b;2.000,00 EUR", "1799.5"),
        ("n,amount / a,1.2M / b,900K", "2100000"),
        ("| n | amount | / |---|---:| / | a | 1 | / | b | 2 |", "3"),
        (
            "Konto:;DE1; /  / Von:;1; / Bis:;2; /  / Tag;n;x;amount; / 0;a;b;0; / 1;a;b;4; / 2;a;b;5; / 3;a;b;13;",
            "22",
        ),
        (
            "day,n,amount / 2024-01-01,Rent,-500 / 2024-01-02,Pay,900 / 2024-01-03,Food,-20 / ,Closing balance,1380",
            "380",
        ),
        (
            "n,qty,price,amount / Hat,1,10,10 / Cap,2,20,40 / Pin,3,5,15 / ,,Subtotal,65 / ,,VAT 20%,13 / ,,Total,78",
            "65",
        ),
        ("n,amount / Ann,10 / Bob,20 / Cy,60 / Mean,30 / Median,20 / Std Dev,26.5", "90"),
        ("n,amount / a,1 / b,2 / c,4 / Result,7", "7"),
        ("n,qty,amount / A,1,10 / B,2,20 / C,4,45 / 合計,7,75", "75"),
        ("order,n,amount / 1001,Ann,10 / 1002,Bob,20 / 1003,,30", "60"),
        ("n,amount / Rent,100 / Travel,50 / Printed materials,30", "180"),
        ("Sales report,Q1 2024 / n,amount / a,10 / b,20", "30"),
        ("Report:,Sales,Date:,2024-01-31 / n,rep,qty,amount / East,Ann,1,10 / West,Bob,2,20", "30"),
        ("n,amount / Fruit, / Apple,10 / Pear,20 / Subtotal,30 / Veg, / Kale,5 / Subtotal,5 / Total,35", "35"),
        (" id | amount  / ----+------- /   1 |     10 /   2 |     20 / (2 rows)", "30"),
        ("amount / 1,50 / 2,25 / 3,10", "6.85"),
        ('n,amount / 12" pizza,1 / "Big" box,2', "3"),
        ("n,amount / a,２５．５ / b,1", "26.5"),
        ("n,amount / a,2.5k / b,800", "3300"),
        ("n,amount / a,10-20 / b,5 / c,6", "11"),
        ("n,amount / a,1h 30m / b,45m", "8100"),
        ("n,amount / a,12345678901234.56 / b,0.01", "12345678901234.57"),
        ("n,amount / a,1032.1178 / b,-1035", "-2.8822"),
    ],
)
def test_a_sum_counts_the_data_rows_only_both_loaded_and_in_place(tmp_path, lines, total):
    assert funql.run("sum(amount(all))", load_content(tmp_path, lines.replace(" / ", "\n"))).texts == (total,)
    with funql.connect(tmp_path / "table.csv") as table:
        assert funql.run("sum(amount(all))", table).texts == (total,)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('amount,choices / "1,200","1,2" / 950,"3,4"', "--decimal"),
        ("n\tamount / a\t1.200 / b\t950", "--decimal"),
        ("n,amount / a,$100 / b,€100", "sum takes numbers"),
        ("n,amount / a,10 / b,20 /  / region,target / East,500", "second table starts in row 5"),
        ("n,amount / Shell,380 / BP,240 / Total,200", "--totals"),
        ("n,qty,amount / A,1,10 / B,2,20 / C,4,45 / So far,7,75", "--totals"),
        (
            "Dear team, / We sold more than ever this year, thanks to you. / Please keep it up, and enjoy the summer.",
            "prose",
        ),
    ],
)
@pytest.mark.parametrize("open_table", [funql.Table.load, funql.connect])
def test_a_sum_that_would_be_a_guess_is_refused(tmp_path, open_table, lines, message):
    (path := tmp_path / "table.csv").write_text(lines.replace(" / ", "\n"))
    with pytest.raises(funql.FunqlError, match=message), open_table(path) as table:
        funql.run("sum(amount(all))", table)


@pytest.mark.parametrize(
    ("lines", "options", "total"),
    [
        ("n,amount / Shell,380 / BP,240 / Total,200", {"totals": "include"}, "820"),
        ("n,amount / Shell,380 / BP,240 / Total,200", {"totals": "exclude"}, "620"),
        ("one,two / n,amount / a,1 / b,2", {"header_row": 2}, "3"),
    ],
)
def test_an_option_settles_the_layout(tmp_path, lines, options, total):
    table = load_content(tmp_path, lines.replace(" / ", "\n"), **options)
    assert funql.run("sum(amount(all))", table).texts == (total,)


def test_the_encoding_option_overrides_a_guess_that_the_notes_report(tmp_path):
    content = "city,n\nŁódź,1\n".encode("cp1250")
    assert "--encoding" in funql.run("city(all)", load_content(tmp_path, content)).notes[0]
    result = funql.run("city(all)", load_content(tmp_path, content, encoding="cp1250"))
    assert (result.texts, result.notes) == (("Łódź",), ())


@pytest.mark.parametrize(("last_item", "default_total", "other_mode"), [("Pears", 30, "keep"), ("Figs", 10, "fill")])
def test_blank_labels_are_noted_and_the_option_overrides_them(tmp_path, last_item, default_total, other_mode):
    content = f"region,item,amount\nEast,Apples,10\n,Pears,20\nWest,Plums,30\n,{last_item},40\n"
    result = funql.run(form := "sum(amount(region(east, all)))", load_content(tmp_path, content))
    assert result.values == (default_total,)
    assert f"--blanks {other_mode}" in result.notes[0]
    assert funql.run(form, load_content(tmp_path, content, blanks=other_mode)).values == (40 - default_total,)


def test_a_row_of_dashes_as_long_as_a_cell_may_be_is_skipped(tmp_path):
    assert funql.run("sum(b(all))", load_content(tmp_path, f"a,b\n{'-' * 130_000}\nx,1\ny,2\n")).values == (3,)


@pytest.mark.parametrize(
    "lines",
    [
        "a,b,c / Agree,Neutral,Agree / Fully agree,Fully agree,Fully agree / Neutral,Agree,Neutral",
        "01/15/2024,-45.20,SHOP / 01/16/2024,3.00,CAFE / 01/17/2024,9.10,BUS",
        ",x,y / name,, / a,1,2 / b,3,4 / c,5,6",
    ],
)
def test_no_row_is_lost_or_invented(tmp_path, lines):
    assert funql.run("card(all)", load_content(tmp_path, lines.replace(" / ", "\n"))).texts == ("3",)


def test_typed_numbers_never_take_another_columns_decimal_comma():
    frame = pd.DataFrame({"amount": [1.125, 2.375], "size": ["1,5", "2,5"]})
    assert funql.run("sum(amount(all)) + sum(size(all))", frame).texts == ("7.5",)


def test_a_last_row_is_no_total_for_repeating_the_only_number_above_it():
    rows = [["1", "0", "red"], ["2", "0", "red"], ["1", "3", "blue"], ["2", "3", ""]]
    assert funql.Table.from_rows(["a", "b", "c"], rows).body.all()


def test_a_padded_number_keeps_its_thousands_mark():
    assert funql.run("sum(gate(all))", funql.Table.from_rows(["gate"], [["09,380"], ["17,204"]])).values == (26584,)


@given(st.lists(st.text(st.sampled_from("aÉ1.,:_- \n"), max_size=8), min_size=1, max_size=4))
def test_the_words_of_many_texts_are_those_of_each(texts):
    assert [line.split() for line in build_word_lines(texts).split("\n")[:-1]] == list(map(split_words, texts))


@given(st.lists(st.datetimes(datetime.datetime(1000, 1, 1), datetime.datetime(2999, 1, 1)), min_size=1, max_size=3))
def test_iso_timestamps_parse_in_bulk_as_they_do_one_by_one(timestamps):
    texts = [str(timestamp.replace(microsecond=0)) for timestamp in timestamps]
    keys = funql.Table.from_rows(["at"], [[text] for text in dict.fromkeys(texts)]).columns[0].date_keys
    assert keys.tolist() == [date_parsing.find_date(text).date.key for text in dict.fromkeys(texts)]


@pytest.mark.parametrize(
    ("header", "first_cell", "expected"),
    [
        ("Firmware", "2.5", "text"),
        ("Section No", "2.5", "text"),
        ("Build cost", "2.5", "number"),
        ("Reserve release", "-2.25", "number"),
    ],
)
def test_a_header_makes_versions_only_of_what_it_names(header, first_cell, expected):
    table = funql.Table.from_rows([header], [[first_cell], ["3.1"], ["4.25"]])
    assert table.columns[0].kind.value == expected


@pytest.mark.parametrize(
    "content",
    [
        b"n,amount\na,10\nb,20\n\nSource: Consumer survey, 2024\n",
        bz2.compress(b"n,amount\na,10\nb,20\n", 1),
        b"<style>.h{visibility:hidden}</style><table><tr><th>n<th>amount<tr><td>a<td>10<tr><td class=h>b<td>20</table>",
    ],
)
def test_a_footer_a_compression_level_or_an_invisible_cell_changes_no_sum(tmp_path, content):
    (path := tmp_path / "table").write_bytes(content)
    assert funql.run("sum(amount(all))", path).texts == ("30",)


def test_dollars_and_euros_in_words_are_not_added():
    with pytest.raises(funql.FormError, match="several currencies"):
        funql.run("sum(n(all))", funql.Table.from_rows(["n"], [["5 dollars"], ["6 euros"]]))


def test_the_end_of_a_shift_is_no_time_zone():
    shifts = [["2024-01-05 09:00-17:00"], ["2024-01-06 09:00-17:00"], ["2024-01-07 20:00-22:00"]]
    assert funql.run("card(shift('2024-01-07', all))", funql.Table.from_rows(["shift"], shifts)).texts == ("1",)
