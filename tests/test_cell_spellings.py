"""Cells as exports write them: times, signs, periods and summary rows. In a file's text, ` / ` is a line break."""

import pytest

import funql

CLOCK, SHEET = "Name,Clock In / Ann,{} / Bob,{}", "Name,Hours,Rate / A,37:30,20 / B,41:00,10"
SCORES = "Name,Score / Ann,85 / Bob,90 / Cy,65 / "
TIMESHEET = "Start,Finish,Break,Worked,Rate / 09:00,17:30,0:30,8:00,12.50 / 08:00,12:45,0:45,4:00,11"
FINISHES = "Race,Finish / A,1 / B,DNF / C,3 / D, / E,2"
LEDGER = (
    "Day,Text,Debit,Credit / 2024-01-01,{},,100 / 2024-01-02,a,10, / 2024-01-03,b,,20 / ,Balance c/f,110, / ,,120,120"
)
MIXED_DATES = "Date,N / 2024-01-02,1 / 2024-03-02,2 / {},4 / 13/02/2024,8 / 25/02/2024,16"


@pytest.fixture(params=[funql.Table.load, funql.connect])
def run_form(request, tmp_path):
    def run_on_text(text, form):
        (path := tmp_path / "a.csv").write_text(text.replace(" / ", "\n") + "\n", encoding="utf-8")
        with request.param(path) as table:
            result = funql.run(form, table)
            return result.texts, " ".join(result.notes)

    return run_on_text


@pytest.mark.parametrize("literal", ["9:00", "09:00", "9:00 AM", "09:00:00", "9am"])
@pytest.mark.parametrize(
    "cells",
    [("8:45 AM", "9:20 AM"), ("08:45", "09:20"), ("08:45:00", "09:20:00"), ("8am", "2pm"), ("8.45 a.m.", "1.20 pm")],
)
def test_a_time_of_day_compares_alike_in_every_spelling(run_form, cells, literal):
    for form in (f"name(gt(clock_in, '{literal}', all))", f"name(where(clock_in > '{literal}', all))"):
        assert run_form(CLOCK.format(*cells), form)[0] == ("Bob",)


@pytest.mark.parametrize(
    ("text", "form", "expected"),
    [
        (SHEET, "sum(hours(all))", ["78.5"]),
        (TIMESHEET, "proj((finish - start - break) / 3600, all)", ["8", "4"]),
        (TIMESHEET, "sum(proj(worked * rate, all))", ["144"]),
        ("Runner,Finish / A,17:30 / B,18:00", "max(finish(all)) - min(finish(all))", ["30"]),
        ("Start,N / 12 noon,1 / 9am,2 / 10.30,3 / 2pm,4 / 11,5", "n(sort(start, all))", ["2", "3", "5", "1", "4"]),
        ("Start,N / 9,1 / 9:30,2 / 10,3 / 8:30,4 / 14:00,5", "n(sort(start, all))", ["4", "1", "2", "3", "5"]),
        ("Duration,N / 1 hr,1 / 1:30,2 / 45 mins,3 / 2 hrs,4", "sum(duration(all))", ["5.25"]),
        ("Day,N / 26-Feb,1 / 2-Mar,2 / 1-Apr,4", "sum(n(lt(day, '2026-03-01', all)))", ["1"]),
        ("Day,N / 26-Feb,1 / 2-Mar,2 / 1-Apr,4", "sum(n(where(day = '2026-03', all)))", ["2"]),
        ("Day,N / 26-Feb,1 / 2-Mar,2 / 1-Apr,4", "card(day(2026, all))", ["0"]),
        ("Day,N / 15/01/2026,1 / 5 Feb,2 / 12/02/2026,4 / 14/03/2026,8", "sum(n(day('2026-02', all)))", ["6"]),
        ("Pupil,Maths,Art / A,70,60 / B,50,80 / C,63,55 / Class average,61,65", "card(all)", ["3"]),
        ("Pupil,Maths / A,70 / B,50 / C,63 / Average,61 / Highest,70 / Lowest,50", "card(all)", ["3"]),
        ("Pupil,Quiz,Exam / Max mark,20,50 / A,17,50 / B,15,31 / C,12,40", "pupil(max(quiz, all))", ["A"]),
        ("Step,N / Low,7 / High,5 / Highest,3", "card(all)", ["3"]),
        ("Week,N / Week 10,1 / Week 2,2 / week 9,3 / ,4", "n(sort(week, all))", ["2", "3", "1", "4"]),
        (
            "Item,N / INV-9,1 / INV-100,2 / INV-11,3",
            "item(sort_desc(item, group(item, all)))",
            ["INV-100", "INV-11", "INV-9"],
        ),
        ("Day,N / Fri,1 / Weds,2 / Mon,3", "day(sort(day, all))", ["Mon", "Weds", "Fri"]),
        ("Paid,N / Y,1 / N,2 / Yes,4 / y,8", "sum(n(paid(yes, all)))", ["13"]),
        ("Paid,N / Y,1 / N,2 / Yes,4 / y,8", "select(sum(paid), sum(paid = y), all)", ["3 | 3"]),
        ("Class,N / 7B,1 / 8A,2 / 7A,3 / 10A,4 / 9A,5", "n(sort(class, all))", ["4", "3", "1", "2", "5"]),
        (FINISHES, "avg(proj(finish = 1, all))", ["0.25"]),
        (FINISHES, "race(where(finish != 1, all))", ["B", "C", "E"]),
        ("Time,N / 09:05,1 / 12:00,2 / 17:05,3", "max(time(all)) - min(time(all))", ["28800"]),
        ("Time,N / 03:05,1 / 04:00,2 / 13:05,3", "max(time(all)) - min(time(all))", ["600"]),
        ("Start,N / 9am,1 / 2pm,2 / 7:30pm,3 / 12am,4", "start.hour(sort(start, all))", ["0", "9", "14", "19"]),
        ("Radius,N / 152 pm,1 / 31 pm,2", "sum(radius(all))", ["183"]),
        (SHEET, "sum(proj(hours * rate, all))", ["1160"]),
        (SHEET, "name(gt(hours, 40, all))", ["B"]),
        ("Name,Worked / A,37:30:00 / B,41:00:00", "name(gt(worked, '40:00', all))", ["B"]),
        ("Song,Length / A,3:30 / B,4:10", "song(gt(length, '4:00', all))", ["B"]),
        ("Song,Length / A,3:30 / B,4:10", "sum(length(all))", ["460"]),
        ("Part,Start / A,0:00 / B,4:10", "sum(start(all))", ["250"]),
        ("Show,Time / A,08:30 / B,19:10", "show(gt(time, '1:00 pm', all))", ["B"]),
        ("Key,Spent / A,2h / B,45m / C,30m", "sum(spent(all))", ["195"]),
        ("Account,Debit / A,$1200.00 / B, $-  / C, $-  ", "avg(debit(all))", ["400"]),
        ("Item;Valor / A;2.000,00 C / B;50,00 C / C;800,00 D", "sum(valor(all))", ["1250"]),
        ("Id,Score / a,5 - Very good / b,4 / c,3 / d,2 / e,1 - Poor", "avg(score(all))", ["3"]),
        ("Account,Amount / 4000.1,10 / 4000.10,20", "sum(amount(account('4000.10', all)))", ["20"]),
        ("Quarter,Sales / Q1 2024,3 / Q3 2023,1 / Q4 2023,2", "sales(sort(quarter, all))", ["1", "2", "3"]),
        ("Quarter,Sales / Q1 2024,3 / Q3 2023,1 / Q4 2023,2", "sales(max(quarter, all))", ["3"]),
        ("Period,Sales / 2024Q1,4 / 2023Q3,1 / 2023Q4,2", "sum(sales(period(2023, all)))", ["3"]),
        ("Period,Sales / Q1-2024,4 / Q3-2023,1 / Q4-2023,2", "sum(sales(ge(period, '2023-Q4', all)))", ["6"]),
        ("Period,Sales / Q1 2024,4 / Q4 2023,2", "sales(period('q4 2023', all))", ["2"]),
        ("Period,Sales / 2024-Q2,4", "period.quarter(all)", ["2"]),
        ("Month,Sales / Jan,1 / Feb,2 / Mar,4", "sales(month('February', all))", ["2"]),
        ("Day,Sales / 2023-03-01,1 / 2024-02-01,2 / 2024-03-09,4", "sum(sales(day(mar, all)))", ["5"]),
        ("Quarter,Sales / Q1 FY24,3 / Q3 FY23,1", "sales(sort(quarter, all))", ["1", "3"]),
        ("Tag;N / 13. Jan 2024;1 / 3. Okt 2024;4 / 15. Dez 2024;8", "sum(n(tag('2024-Q4', all)))", ["12"]),
        ("Dia,N / 15-ene-24,1 / 3-abr-24,2 / 9-dic-23,4", "n(max(dia, all))", ["2"]),
        ("created_at,N / 1704103200,1 / 1709290000,2", "n(created_at('2024-03', all))", ["2"]),
        ("Month,N / 23-Nov,1 / 23-Dec,2 / 24-Jan,3", "n(max(month, all))", ["3"]),
        ("Period,N / 11.2023,1 / 12.2023,2 / 01.2024,3", "n(max(period, all))", ["3"]),
        ("Date,N / Jan-28,1 / Jan-30,2 / Feb-02,3 / Feb-14,4", "n(max(date, all))", ["4"]),
        ("Date,N / Nov-23,1 / Dec-23,2 / Jan-24,3", "n(max(date, all))", ["3"]),
        (SCORES + "Average,80 / Count,3", "sum(score(all))", ["240"]),
        (SCORES + "Total,240 / Count,3", "avg(score(all))", ["80"]),
        ("Item,Qty,Amount / a,2,10 / b,1,20 / ,,0 / ,,0 / ,,0", "avg(amount(all))", ["15"]),
        ("Item,Amount / a,$10.00 / b,$20.00 / ,$0.00 / ,$0.00 / Total,$30.00", "avg(amount(all))", ["15"]),
        ("Task,Done,Cost / a,TRUE,10 / b,FALSE,20 / ,FALSE, / ,FALSE,", "card(task(b, all))", ["1"]),
        ("Comment,Score / ,0 / good,5 / ,0 / ,0", "card(all)", ["4"]),
        ("Name,Ok / a,TRUE / b,FALSE / c,TRUE", "sum(ok(all))", ["2"]),
        ("Name,Ok / a,t / b,f / c,t", "card(ok(true, all))", ["2"]),
        ("Item,Harga / A,Rp15.000 / B,Rp250.000 / C,Rp7.500", "sum(harga(all))", ["272500"]),
        ("Item,Price / A,R 1 200.50 / B,R99.50", "sum(price(all))", ["1300"]),
        ("Item,Price / A,500/- / B,Rs. 250/-", "sum(price(all))", ["750"]),
        ("Room,N / RM101,1 / RM102,2", "n(room(rm102, all))", ["2"]),
        ("Item,Margin / a,#DIV/0! / b,#DIV/0! / c,0.5", "sum(margin(all))", ["0.5"]),
        ("Id,Shipped / 1,0000-00-00 / 2,2024-01-15 / 3,0000-00-00", "id(max(shipped, all))", ["2"]),
        ("Month,N / 2023M11,1 / 2023M12,2 / 2024M01,4", "sum(n(month(2023, all)))", ["3"]),
        ('Tag,N / "Freitag, 2. Februar 2024",1 / "Montag, 4. März 2024",2', "n(max(tag, all))", ["2"]),
        ("Jour,N / jeudi 1er février 2024,1 / lundi 15 janvier 2024,2", "n(max(jour, all))", ["1"]),
        (MIXED_DATES.format("2024-12-02"), "sum(n(date('2024-02', all)))", ["31"]),
        (MIXED_DATES.format("2024-02-20"), "sum(n(date('2024-02', all)))", ["28"]),
        ("ID,NAME,B01 / Geography,Area,Estimate!!Total / 04US01,Alabama,5000 / 04US02,Alaska,700", "card(all)", ["2"]),
        (
            "Account,N / Sales,1000 / Interest,50 / Total Income,1050 / Gross Profit,750 / Rent,200 / Wages,100"
            " / Total Expenses,300 / Net Profit,450",
            "account(totals)",
            ["Total Income", "Total Expenses"],
        ),
        (LEDGER.format("c"), "sum(debit(all))", ["10"]),
        (SCORES + "Record count,3", "sum(score(all))", ["240"]),
        (SCORES + "Count,70", "sum(score(all))", ["310"]),
    ],
)
def test_a_spelling_gives_the_result_of_a_clean_file(run_form, text, form, expected):
    assert list(run_form(text, form)[0]) == expected


@pytest.mark.parametrize(
    ("text", "form", "note"),
    [
        (CLOCK.format("08:45", "09:20"), "avg(clock_in(all))", "in seconds"),
        (LEDGER.format("Balance b/f"), "sum(debit(all))", "resembles a total: rows 1, 4 set aside as totals: row 5"),
        ("Sales,Cut / 1000,5% / 2000,10%", "sum(proj(sales * cut, all))", "divide by 100"),
        ("Day,N / 5 Jan 2024,1 / 6 Jan 2024,2 / 15 Mrach 2024,4", "sum(n(day(2024, all)))", "15 Mrach 2024"),
        ("Line,N / A,10 / B,5 / Total In,15 / C,3 / D,4 / Total Out,7 / Net Income,8", "sum(n(all))", "total: row 7"),
        (
            "Day,Text,N / 2024-01-01,Opening balance,100 / 2024-01-05,Tea,-5 / 2024-01-06,Pay,20"
            " / 2024-01-31,Closing balance,115",
            "sum(n(all))",
            "total: row 1",
        ),
    ],
)
def test_a_result_that_may_mislead_has_a_note(run_form, text, form, note):
    assert note in run_form(text, form)[1]


def test_a_product_that_divides_its_percentage_has_no_note(run_form):
    assert run_form("Sales,Cut / 1000,5% / 2000,10%", "sum(proj(sales * cut / 100, all))") == (("250",), "")


def test_dollar_amounts_with_three_decimals_beside_hundreds_are_ambiguous(run_form):
    with pytest.raises(funql.TableError, match="two ways"):
        run_form("City,Sales / A,$12.500 / B,$980 / C,$3.200", "sum(sales(all))")


@pytest.mark.parametrize(
    ("text", "form", "message"),
    [
        (TIMESHEET, "proj(worked - break, all)", "worked is in hours, but break is in seconds"),
        (TIMESHEET, "sum(worked(all)) > sum(break(all))", "is in hours, but"),
        ("Item,Amount (£) / a,12.50 / b,€20 / c,3", "sum(amount(all))", "several currencies"),
    ],
)
def test_values_in_two_units_are_not_combined(run_form, text, form, message):
    with pytest.raises(funql.FormError, match=message):
        run_form(text, form)


def test_a_quarter_is_not_taken_for_its_first_month():
    table = funql.Table.from_rows(["period", "sales"], [["Q1 2024", "3"], ["Q2 2024", "4"]])
    assert [funql.run(f"period.{view}(all)", table).texts for view in ("month", "hour", "calendar_day")] == [()] * 3
    for rows in ("period('2024-01', all)", "where(period = '2024-01', all)", "where(january != period, all)"):
        with pytest.raises(funql.FormError, match="holds quarters"):
            funql.run(f"sales({rows})", table)


@pytest.mark.parametrize("engine", [None, "duckdb"])
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("due(2024, all)", (1, 2)),
        ("where(due = '2024-01', all)", (1,)),
        ("due('last year', all)", (1, 2)),
        ("due('next week', all)", (4,)),
        ("due(tbd, all)", (3,)),
    ],
)
def test_a_period_finds_the_dates_in_a_column_that_is_mostly_text(rows, expected, engine):
    cells = ["2024-01-05", "7 Feb 2024", "TBD", "next week", "2023-03-01", "asap", "on hold"]
    table = funql.Table.from_rows(["task", "due"], [[str(index), cell] for index, cell in enumerate(cells, 1)])
    assert funql.run(f"task({rows})", table, today="2025-06-01", engine=engine).values == expected


def test_a_comparison_takes_a_months_name_as_a_filter_does():
    table = funql.Table.from_rows(["day", "sales"], [["2023-03-05", "3"], ["2024-03-01", "4"], ["2024-04-01", "5"]])
    assert funql.run("sales(where(day = mar, all))", table).values == (3, 4)


@pytest.mark.parametrize("cells", [("2023-10", "2024-01", "2024-04"), ("Q4 2023", "Q1 2024", "Q2 2024")])
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("period('this year', all)", 6),
        ("period('last quarter', all)", 2),
        ("ge(period, '2024-01-01', all)", 6),
        ("lt(period, 'this year', all)", 1),
        ("where(period >= 'Q1 2024', all)", 6),
        ("ne(period, 'Q3 2024', all)", 7),
    ],
)
def test_a_range_of_days_includes_the_month_or_quarter_that_starts_it(cells, rows, expected):
    table = funql.Table.from_rows(["period", "sales"], list(zip(cells, "124", strict=True)))
    assert funql.run(f"sum(sales({rows}))", table, today="2024-05-10").values == (expected,)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-15 3:04:05 p.m.",
        "15/01/2024 3:04 p. m.",
        "1/15/2024 3 PM",
        "15.01.2024 15.04",
        "15/01/2024 15h04",
        "15/01/2024 à 15:04",
        "2024/01/15 下午 3:04:05",
        "2024. 1. 15 오후 3:04:05",
        "15-JAN-24 03.04.05.000000000 PM",
        "Mon Jan 15 2024 15:00:00 GMT+0100 (Central European Standard Time)",
        "2024-01-15 15:04:05 Europe/Paris",
        "20240115T150405Z",
        "15JAN2024:15:04:05",
        "15/Jan/2024:15:04:05 +0000",
        "2024-01-15-15.04.05.000000",
    ],
)
def test_a_timestamp_keeps_its_time_of_day(cell):
    table = funql.Table.from_rows(["at"], [[cell]])
    assert funql.run("at.hour(at('2024-01-15', all))", table).values == (15,)


@pytest.mark.parametrize(
    "document",
    [
        '{"range": "A1:B3", "values": [["name", "n"], ["a", "1"], ["b", "2"]]}',
        '[["name", "n"], ["a", "1"], ["b", "2"]]',
        '{"latitude": 52.5, "daily": {"time": ["2024-01-01", "2024-01-02"], "n": [1, 2]}}',
        '{"base": "USD", "rates": {"2024-01-01": {"n": 1}, "2024-01-02": {"n": 2}}}',
        '[{"page": 1}, [{"n": 1}, {"n": 2}]]',
    ],
)
def test_the_table_within_a_json_document_is_found(document, tmp_path):
    (path := tmp_path / "a.json").write_text(document)
    assert funql.run("n(all)", path).values == (1, 2)


def test_a_key_such_as_2b_is_shown_as_it_is_written():
    table = funql.Table.from_rows(["flat", "rent"], [["1B", "500"], ["2B", "600"], ["10B", "700"], ["2B", "100"]])
    assert funql.run("by(rent.sum, group(flat, all))", table).texts == ("1B: 500", "2B: 700", "10B: 700")
    assert funql.run("sum(rent(flat('2b', all)))", table).texts == ("700",)


SAP_ROWS = (
    "Region,Product,N / North,A,100 / North,B,200 / North,{0},300 / South,A,50 / South,B,70 / South,{0},120 / {1},,420"
)
QUARTERS = "Month,N / Jan,10 / Feb,20 / Mar,30 / Q1,60 / Apr,10 / May,25 / Jun,30 / Q2,65"
SUMMARY_REPORT = (
    "Stage,,Deal,N / Won,,A,100 / ,,B,200 / Subtotal,Sum,,300 / ,Avg,,150 / ,Count,2, / Lost,,C,50 / ,,D,70"
    " / Subtotal,Sum,,120 / ,Avg,,60 / ,Count,2, / Total,Sum,,420 / ,Avg,,105 / ,Count,4,"
)


@pytest.mark.parametrize(
    ("text", "form", "expected"),
    [
        ("Name,Sex,Age / Ann,F,Prefer not to say / Bob,M,31 / Cy,M,42 / Di,F,53", "card(all)", ["4"]),
        ("Task,Days / Paint,in progress / Wire,3 / Tile,4 / Roof,5", "card(all)", ["4"]),
        ("Q1,Q2 / What is your name?,How old are you? / Ann,31 / Bob,42 / Cy,53", "card(all)", ["3"]),
        ("Area,People / #adm1+name,#affected / North,5 / South,6 / East,7", "card(all)", ["3"]),
        ("Price,Close,Volume / Ticker,X,X / Date,, / 2024-01-02,5,1 / 2024-01-03,6,2", "close(min(date, all))", ["5"]),
        ("Price,Close,Close / Ticker,X,Y / Date,, / 2024-01-02,5,1 / 2024-01-03,6,2", "sum(close_y(all))", ["3"]),
        ("Firm,N / A,₹1.5 Cr / B,₹2 Cr / C,₹3.25 Cr", "firm(max(n, all))", ["C"]),
        ("Firm,N / A,₹1.5 Cr / B,₹80 Lakh / C,₹2 crore", "sum(n(all))", ["43000000"]),
        ('Flat,N / A,₹1.2 Cr / B,"₹85,00,000"', "sum(n(all))", ["20500000"]),
        ("Flat,N / A,₹85 L / B,₹90 L / C,₹1.2 Crore", "sum(n(all))", ["29500000"]),
        ("Course,N / A,3 cr / B,0 / C,4 cr", "sum(n(all))", ["7"]),
        ("Day,N / 15/01/12,1 / 15/07/18,2 / 15/01/24,4", "sum(n(day(2018, all)))", ["2"]),
        ("Day,N / 24-01-01,1 / 24-02-01,2 / 24-03-01,4 / 24-04-01,8", "sum(n(day(2024, all)))", ["15"]),
        ("Po,N / P-2024-1950,2 / P-2023-1999,1", "n(sort(po, all))", ["1", "2"]),
        ("Item,N / A,R$ 1.200 / B,R$ 350 / C,R$ 12.000", "sum(n(all))", ["13550"]),
        ("Item,N / A,15.000 ₫ / B,500 ₫", "sum(n(all))", ["15500"]),
        (SAP_ROWS.format("Result", "Overall Result"), "sum(n(all))", ["420"]),
        (SAP_ROWS.format("NULL", "NULL"), "sum(n(all))", ["420"]),
        (f"```csv / {QUARTERS} / ```", "sum(n(all))", ["125"]),
        (QUARTERS, "sum(n(all))", ["125"]),
        (f"{QUARTERS} / Total,125", "sum(n(all))", ["125"]),
        (f"{QUARTERS} / YTD,125", "sum(n(all))", ["125"]),
        (SUMMARY_REPORT, "sum(n(all)) + card(all)", ["424"]),
        ("Sample,N / S1,10 / S2,12 / S3,14 / S4,20 / Mean,14 / SD,4.32", "card(all)", ["4"]),
        ("State,N / NY,10 / TX,12 / SD,3 / Total,25", "card(all)", ["3"]),
        ("Day,N / 24-03-15,1 / 24-03-16,2 / 24-04-01,4 / 24-04-30,8", "sum(n(day('2024-03', all)))", ["3"]),
        ("Day,N / 25-12-05,1 / 25-12-10,2 / 25-12-20,4", "sum(n(day(2010, all)))", ["2"]),
        ("Day,N / Mar  5 2024  2:15PM,1 / Jan 12 2024  9:00AM,2", "sum(n(day('2024-03-05', all)))", ["1"]),
        ("Period,N / 011.2023,1 / 012.2023,2 / 001.2024,3", "n(max(period, all))", ["3"]),
        *[
            (f"When,N / {later},2 / {earlier},1", "n(sort(when, all))", ["1", "2"])
            for earlier, later in (
                ("4Q23", "1Q24"),
                ("W52 2023", "W01 2024"),
                ("H2 2023", "H1 2024"),
                ("Nov '23", "Jan '24"),
            )
        ],
    ],
)
def test_an_export_gives_the_result_of_a_clean_table(run_form, text, form, expected):
    assert list(run_form(text, form)[0]) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SAP_ROWS.format("Result", "Overall Result").replace(",100", ",n/a"), "may be a total or data"),
        ("Page,N / a,500 / b,300 / c,150 / ,1400", "may be a total or data"),
        ("Item,N / A,1.200 kr / B,350 kr", "can be read in two ways"),
        ("Day,N,M / 2024-01-15,1,0 / 2024-01-16,2,0 / Day,M,N / 2024-02-15,5,0", "header in another order"),
    ],
)
def test_an_ambiguous_export_is_refused_with_the_cause(run_form, text, message):
    with pytest.raises(funql.TableError, match=message):
        run_form(text, "sum(n(all))")


@pytest.mark.parametrize(
    "text",
    [
        "Item,Price,Stock / Coffee,TBD,TBD / Tea,, / Juice,4,10 / Soda,3,12",
        "Pupil,Grade,N / Ann,Good,10 / Bob,Poor,7 / Cy,Average,9 / Di,Above average,20 / Ed,Below average,4",
        "Team,N / All Blacks,1 / All Whites,2 / All Stars,4 / Lions,9",
        "Name,Shipped,N / Ann,2024-01-05,1 / Bob,2024-01-06,2 / Cy,,3 / Di,2024-01-08,1 / Ed,2024-01-09,1 / Flo,,2",
        "Item,Price / Custom oak dining table,Call for a quote / Chair,40 / Stool,25 / Desk,120",
        "Name,Age,City / Ann,(unknown),Oslo / Bob,31,Rome / Cy,42,Bern / Di,28,Riga",
        "Name,Mon,Tue / Ann,L,L / Bob,8,7 / Cy,8,8 / Di,6,8",
        "Id,Coupon,N / 1,A,10 / 2,B,20 / 3,A,15 / 4,,120",
    ],
)
def test_a_row_that_only_resembles_a_header_or_a_total_is_data(run_form, text):
    assert run_form(text, "card(all)")[0] == (str(text.count(" / ")),)
