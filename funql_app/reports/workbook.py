"""Results as an Excel workbook. Numbers and dates are typed, and text is never a formula."""

import datetime
import io
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import xlsxwriter

from funql import FunqlError, Result
from funql.columns.decimals import FLOAT_DIGITS
from funql.results.result import CellValue
from funql_app.reports.definition import Section

XLSX_MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_MAX_ROWS, _MAX_CELL_CHARACTERS, _MAX_SHEET_NAME_LENGTH, _MAX_COLUMN_WIDTH = 1_048_575, 32_767, 31, 50
_MIN_DATE = datetime.date(1900, 3, 1)  # Excel has no earlier year, and counts a 29 February in this one
_HAS_UNIT = re.compile(r"[:'\"]|[^\W\d]\W*$")  # such as 20:30:00 or 5 kg
_FORBIDDEN_IN_NAME = re.compile(r"[\[\]:*?/\\'\x00-\x1f]")


class _Writer:
    def __init__(self) -> None:
        self._file = io.BytesIO()
        self._workbook = xlsxwriter.Workbook(self._file, {"in_memory": True})
        self._bold = self._workbook.add_format({"bold": True})
        self._percentage = self._workbook.add_format({"num_format": "0.0#########%"})
        self._date_formats = {
            datetime.date: self._workbook.add_format({"num_format": "yyyy-mm-dd"}),
            datetime.datetime: self._workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }

    def _write_cell(self, sheet: Any, row: int, column: int, value: CellValue | None, text: str) -> None:
        """A value that Excel would round or cannot hold, or that would lose its unit, is written as its text."""
        if isinstance(value, int | float) and text.rstrip().endswith("%"):
            sheet.write_number(row, column, float(Decimal(repr(value)) / 100), self._percentage)
        elif isinstance(value, int | float) and _HAS_UNIT.search(text):
            sheet.write_string(row, column, text)
        elif type(value) in (int, float) and float(f"{value:.{FLOAT_DIGITS}g}") == value:
            sheet.write_number(row, column, value)
        elif type(value) is float and float(f"{value:.{FLOAT_DIGITS}g}") == _parse_float(text):
            sheet.write_number(row, column, float(text))
        elif isinstance(value, datetime.date) and value.toordinal() >= _MIN_DATE.toordinal():
            sheet.write_datetime(row, column, value, self._date_formats[type(value)])
        elif len(text) > _MAX_CELL_CHARACTERS:
            raise FunqlError(f"a cell has over Excel's limit of {_MAX_CELL_CHARACTERS:,} characters", hint="Use CSV.")
        elif text:
            sheet.write_string(row, column, text)

    def add_sheet(
        self, name: str, headers: Sequence[str], rows: Sequence[Sequence[str]], typed_rows: Sequence[Sequence[Any]]
    ) -> None:
        if len(rows) > _MAX_ROWS:
            raise FunqlError(f"{len(rows):,} rows are over Excel's limit of {_MAX_ROWS:,}", hint="Use CSV.")
        sheet = self._workbook.add_worksheet(_FORBIDDEN_IN_NAME.sub(" ", name)[:_MAX_SHEET_NAME_LENGTH].strip())
        sheet.freeze_panes(1, 0)
        for column, header in enumerate(headers):
            sheet.write_string(0, column, header, self._bold)
            width = max(len(header), *(len(row[column]) for row in rows[:100]), 8)
            sheet.set_column(column, column, min(width + 2, _MAX_COLUMN_WIDTH))
        for row, (texts, values) in enumerate(zip(rows, typed_rows, strict=True), 1):
            for column, (text, value) in enumerate(zip(texts, values, strict=True)):
                self._write_cell(sheet, row, column, value, text)

    def add_result(self, name: str, result: Result) -> None:
        self.add_sheet(name, result.shown.headers, result.shown.rows, result.shown.typed_rows)

    def finish(self) -> bytes:
        self._workbook.close()
        return self._file.getvalue()


def _parse_float(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def render_result_workbook(result: Result) -> bytes:
    (writer := _Writer()).add_result("Answer", result)
    return writer.finish()


def render_workbook(sections: Sequence[Section]) -> bytes:
    """The first sheet lists the questions, and each has a sheet of its own."""
    writer = _Writer()
    contents = [
        (str(number), item.question, item.result.explanation, "; ".join(item.result.notes), item.form)
        for number, item in enumerate(sections, 1)
    ]
    writer.add_sheet("Questions", ("sheet", "question", "reading", "notes", "form"), contents, contents)
    for number, section in enumerate(sections, 1):
        writer.add_result(f"{number} {section.question}", section.result)
    return writer.finish()
