import datetime
import gzip
import io
import json
import uuid
import zipfile
from decimal import Decimal
from unittest import mock

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import funql
from funql.readers import contents, delimited_stream, files, workbooks


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, (rows, merges) in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for merge in merges:
            sheet.merge_cells(merge)
    book.save(path)
    return path


def load_grid(source, **options):
    result = funql.run("all", funql.Table.load(source, **options))
    return [list(row) for row in (result.headers, *result.rows)]


def open_text(text):
    return io.BytesIO(text.encode())


def test_a_workbook_with_a_title_two_header_rows_and_merged_cells(tmp_path):
    rows = [
        ["Sales report"],
        ["Region", "Opened", "Sales", None],
        [None, None, "Q1", "Q2"],
        ["North", datetime.date(2020, 1, 2), 0.1 + 0.2, 4],
        [None, datetime.datetime(2021, 3, 4, 5, 6), 7, None],
    ]
    path = write_workbook(tmp_path / "book.xlsx", Data=(rows, ["A1:D1", "A2:A3", "B2:B3", "C2:D2", "A4:A5"]))
    assert load_grid(path) == [
        ["Region", "Opened", "Sales Q1", "Sales Q2"],
        ["North", "2020-01-02", "0.3", "4"],
        ["North", "2021-03-04 05:06:00", "7", ""],
    ]


def test_a_sheet_must_be_named_only_where_several_hold_tables(tmp_path):
    cover, first, second = ([["Read me"]], []), ([["a", "b"], [1, 2]], []), ([["a", "b"], [3, 4]], [])
    assert load_grid(write_workbook(tmp_path / "one.xlsx", Cover=cover, Jan=first))[1] == ["1", "2"]
    path = write_workbook(tmp_path / "two.xlsx", Jan=first, Feb=second)
    with pytest.raises(funql.TableError, match=r"(?s)several sheets.*--sheet.*2 'Feb'"):
        load_grid(path)
    assert load_grid(path, sheet="feb")[1] == load_grid(path, sheet=2)[1] == ["3", "4"]
    with pytest.raises(funql.TableError, match="no sheet 'Mar'"):
        load_grid(path, sheet="Mar")


def test_a_workbook_past_a_limit_is_refused(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(funql.TableError, match="1,048,576 rows and 16,384 columns"):
        load_grid(tmp_path / "far.xlsx")
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(funql.TableError, match="unpacks to"):
        load_grid(tmp_path / "far.xlsx")


def test_a_page_has_its_spans_spread_and_its_footnotes_dropped():
    markup = """<html><table><tr><td><table>
        <tfoot><tr><td colspan=3>Source: a survey</tfoot>
        <tr><th rowspan=2>Farm<th colspan=2>Area
        <tr><th>2020<th>2021
        <tr><td rowspan=2>Elm&nbsp;Row<sup>[a]</sup><td>960<sup><a href=#n>2</a></sup><td>5 km<sup>2</sup>
        <tr><td><span style="display: none">007</span>7<td>one<br>two<script>x</script>
        </table></table>"""
    assert load_grid(open_text(markup)) == [
        ["Farm", "Area 2020", "Area 2021"],
        ["Elm Row", "960", "5 km²"],
        ["Elm Row", "7", "one\ntwo"],
    ]


def test_a_page_with_two_tables_asks_which():
    markup = "<table><tr><th>a<tr><td>1</table><table><caption>Later</caption><tr><th>b<tr><td>2</table>"
    with pytest.raises(funql.TableError, match="several tables"):
        load_grid(open_text(markup))
    assert load_grid(open_text(markup), sheet="later") == [["b"], ["2"]]


def test_parquet_reads_as_its_dataframe_does(tmp_path):
    frame = pd.DataFrame(
        {
            "when": pd.to_datetime(["2020-01-02", None]),
            "size": pd.array([0.1, None], dtype="Float32"),
            "kind": pd.Categorical(["x", None]),
            "ok": [True, False],
        },
        index=["a", "b"],
    )
    frame.to_parquet(tmp_path / "frame")
    assert (
        load_grid(tmp_path / "frame")
        == load_grid(frame)
        == [["", "when", "size", "kind", "ok"], ["a", "2020-01-02", "0.1", "x", "True"], ["b", "", "", "", "False"]]
    )


@pytest.mark.parametrize("join_lines", [lambda lines: "\n\n".join(lines), lambda lines: f"[{','.join(lines)}]"])
def test_json_records_may_differ_in_their_keys(join_lines):
    lines = ['{"id": 12345678901234567890, "at": {"x": 1.50}}', '{"tags": ["a", "b"], "id": null}']
    assert load_grid(open_text(join_lines(lines))) == [
        ["id", "at.x", "tags"],
        ["12345678901234567890", "1.50", ""],
        ["", "", "a, b"],
    ]


@pytest.mark.parametrize("document", ['{"count": 2, "data": [{"a": 1}, {"a": 2}]}', '{"a": {"0": 1, "1": 2}}'])
def test_records_within_one_json_object(document):
    assert load_grid(open_text(document)) == [["a"], ["1"], ["2"]]


@pytest.mark.parametrize("opening", ["```json", "# exported on Monday"])
def test_json_lines_under_a_fence_or_a_comment_are_not_taken_for_csv(opening):
    with pytest.raises(funql.TableError, match=r"not valid JSON or JSON Lines.*line 1"):
        load_grid(open_text(opening + '\n{"a": 1, "b": "x"}\n{"a": 2, "b": "y"}'))


@pytest.mark.parametrize("form", ["card(gt(qty, 2, all))", "sum(qty(all))"])
def test_a_header_with_no_rows_is_named_as_the_cause(form):
    with pytest.raises(funql.FunqlError, match="no row fills it"):
        funql.run(form, open_text("item,qty\n"))


def test_parquet_keeps_periods_and_a_named_range_index(tmp_path):
    for frame in (
        pd.DataFrame({"m": pd.period_range("2024-01", periods=2, freq="M")}),
        pd.DataFrame({"a": [1, 2]}, index=pd.RangeIndex(2020, 2022, name="year")),
    ):
        frame.to_parquet(tmp_path / "frame")
        assert load_grid(tmp_path / "frame") == load_grid(frame)


def test_a_formula_with_no_saved_value_is_no_blank(tmp_path):
    with pytest.raises(funql.TableError, match="formula in cell B2"):
        load_grid(write_workbook(tmp_path / "book.xlsx", Data=([["a", "b"], [1, "=A2*2"]], [])))


def build_archive():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as members:
        members.writestr("notes.txt", "hello")
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (build_archive(), "not a workbook"),
        (build_archive()[:30], "not a workbook"),
        (gzip.compress(b"a,b\n1,2" * 99)[:20], "damaged gzip"),
        (b"PAR1\0\0\0\0", "not a Parquet file"),
        (b'{"a": 1}\n{"a": ', "line 2"),
        (b'{"a": 1}\n7', "record 2"),
        (b'{"a": ' * 9999, "not valid JSON"),
        (b"<html><p>nothing</p>", "no <table>"),
        (json.dumps({"a": "x" * (contents.MAX_CELL_CHARACTERS + 1)}).encode(), "131,072 characters"),
        (b"a," * contents.MAX_COLUMNS + b"a\n", "5,000 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(content, message):
    with pytest.raises(funql.TableError, match=message):
        funql.Table.load(io.BytesIO(content))


def test_a_description_tells_what_was_set_aside_and_what_was_not_read():
    content = "Stock list\n\nItem;Price;Bought\npen;1,50;03/04/2023\nink;ask;05/01/2023\nnib;2,50;\nTotal;4,00;\n"
    description = funql.describe(open_text(content))
    assert (description.rows, description.remarks[1:]) == (
        3,
        ("skipped the title in rows 1 to 2", "set aside as totals: row 4"),
    )
    _, price, bought = description.columns
    assert (price.kind, price.values, price.remarks) == (
        "number",
        "1.5 to 2.5",
        ("decimal comma", "1 not read as numbers, such as 'ask'"),
    )
    assert bought.blanks == 1
    assert "--dates day-first" in bought.remarks[0]


CELLS = ["a", "b c", " padded", "", "12", '"x, y"', '"two\nlines"', '"say ""hi"""', '5" nail', "Zoë", '"open']


@settings(max_examples=150)
@given(
    st.lists(
        st.lists(st.sampled_from(CELLS), min_size=3, max_size=3) | st.sampled_from([[], ["Note: all"]]), max_size=5
    ),
    st.sampled_from(["", "Title\n\n"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([0, 300]),
)
def test_a_long_file_reads_through_arrow_as_a_short_one_does(rows, title, ending, tail_count):
    lines = ["name,kind,size", *["a,b,1"] * 500, *map(",".join, rows), *["a,b,2"] * tail_count, ""]
    content = (title + ending.join(lines)).encode()

    def load_table(min_streamed_bytes):
        with (
            mock.patch.object(files, "MIN_STREAMED_BYTES", min_streamed_bytes),
            mock.patch.multiple(delimited_stream, CHUNK_CHARACTERS=1100, SAMPLE_CHARACTERS=1300),
        ):
            try:
                result = funql.run("either(all, totals)", funql.Table.load(io.BytesIO(content)))
            except funql.TableError as error:
                return str(error)
        return result.headers, result.rows, result.table.notes

    assert load_table(0) == load_table(10**9)


def test_a_stray_cell_far_from_the_table_is_refused_before_the_grid_is_built(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"], book.active["Z1048576"] = "a", 1, "x"
    book.save(tmp_path / "stray.xlsx")
    with pytest.raises(funql.TableError, match=r"(?s)1,048,576 rows.*stray cell"):
        load_grid(tmp_path / "stray.xlsx")


def test_a_damaged_worksheet_is_an_error(tmp_path):
    path = write_workbook(tmp_path / "book.xlsx", Data=([["a", "b"], [1, 2]], []))
    with zipfile.ZipFile(path) as original, zipfile.ZipFile(content := io.BytesIO(), "w") as damaged:
        for name in original.namelist():
            member = original.read(name)
            damaged.writestr(name, member[: len(member) // 2] if "sheet1" in name else member)
    with pytest.raises(funql.TableError, match="damaged"):
        load_grid(io.BytesIO(content.getvalue()))


def test_a_lone_surrogate_and_a_control_character_are_read(cli, tmp_path):
    (path := tmp_path / "a.json").write_text('[{"name": "x\\ud800y"}]')
    assert cli("run", path, "name(all)") == (0, "x\ufffdy\n", "")
    (path := tmp_path / "a.html").write_text("<table><tr><th>name<th>qty<tr><td>a\x01b<td>2</table>")
    assert cli("run", path, "sum(qty(all))") == (0, "2\n", "")


@pytest.mark.parametrize(
    ("cells", "form", "expected"),
    [
        ([(0.12, "0%"), (0.3, "0.0%")], "sum(amount(all))", ("42",)),
        ([(0.12, "0%"), (0.3, "0%"), (0.5, "General")], "item(max(amount, all))", ("c",)),
        ([(501, "00000"), (2134, "00000")], "amount(all)", ("00501", "02134")),
        (
            [(datetime.timedelta(hours=30), "[h]:mm"), (datetime.timedelta(hours=2), "[h]:mm")],
            "sum(amount(all))",
            ("115200",),
        ),
        ([(10, '"$"#,##0.00'), (-2.5, '"$"#,##0.00')], "sum(amount(all))", ("7.5",)),
        ([(10, '"$"#,##0.00'), (20, "#,##0.00 [$€-407]")], "sum(amount(all))", "several currencies"),
    ],
)
def test_a_workbooks_number_formats_are_read(tmp_path, cells, form, expected):
    book = openpyxl.Workbook()
    book.active.append(["item", "amount"])
    for item, (value, number_format) in zip("abc", cells, strict=False):
        book.active.append([item, value])
        book.active.cell(book.active.max_row, 2).number_format = number_format
    book.save(path := tmp_path / "book.xlsx")
    if isinstance(expected, str):
        with pytest.raises(funql.BindingError, match=expected):
            funql.run(form, path)
    else:
        assert funql.run(form, path).texts == expected


def test_a_merged_number_counts_once_and_a_merged_id_labels_each_row(tmp_path):
    rows = [["order", "item", "freight"], [1, "a", 5], [None, "b", None], [2, "c", 7]]
    path = write_workbook(tmp_path / "book.xlsx", Data=(rows, ["A2:A3", "C2:C3"]))
    assert funql.run("select(order, count, freight.sum, group(order, all))", path).values == ((1, 2, 5), (2, 1, 7))


@pytest.mark.parametrize("method", ["to_csv", "to_excel", "to_html", "to_parquet"])
def test_a_pandas_pivot_table_reads_alike_in_each_format(tmp_path, method):
    frame = pd.DataFrame({"region": list("EEWW"), "item": list("abab"), "qty": [1, 2, 4, 8]})
    path = tmp_path / f"pivot.{method[3:].replace('excel', 'xlsx')}"
    getattr(frame.pivot_table("qty", ["region", "item"], aggfunc="sum", margins=True), method)(path)
    assert funql.run("by(qty.sum, group(region, all))", path).texts == ("E: 3", "W: 12")


@pytest.mark.parametrize(
    ("values", "form", "expected"),
    [
        (pa.array([0.1, 0.2], pa.float32()), "sum(a(all))", "0.3"),
        (pa.array([2**63 + 1, 2**63 + 2], pa.uint64()), "sum(a(all))", str(2**64 + 3)),
        ([Decimal("1.123456789012345678"), Decimal(2)], "sum(a(all))", "3.123456789012345678"),
        ([datetime.timedelta(hours=30), datetime.timedelta(seconds=1.5)], "sum(a(all))", "108001.5"),
        (pa.array([1704078000 * 10**9], pa.timestamp("ns", "America/New_York")), "a.year(all)", "2023"),
        (["1.9", "1.10", "1.1"], "card(distinct(a(all)))", "3"),
        (["007", "7"], "card(distinct(a(all)))", "2"),
        (pa.array([uuid.UUID(int=1).bytes], pa.uuid()), "a(all)", str(uuid.UUID(int=1))),
        ([["u", "v"]], "a(all)", "u, v"),
    ],
)
@pytest.mark.parametrize("open_table", [funql.Table.load, funql.connect])
def test_typed_cells_keep_their_values(tmp_path, open_table, values, form, expected):
    pyarrow.parquet.write_table(pa.table({"a": values}), path := tmp_path / "a.parquet")
    with open_table(path) as table:
        assert funql.run(form, table).texts == (expected,)


def test_an_xml_spreadsheet_is_refused_by_name(tmp_path):
    (path := tmp_path / "a.xls").write_text(
        '<?xml version="1.0"?><Workbook xmlns="urn:a"><Table><Row/></Table></Workbook>'
    )
    with pytest.raises(funql.TableError, match="Excel 2003"):
        funql.Table.load(path)
