"""Excel and OpenDocument workbooks. A formula gives the value that was saved with it."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from funql.columns.cells import format_cell, format_duration
from funql.errors import FunqlError, TableError
from funql.readers.contents import MAX_UNPACKED_BYTES, Contents, ReadOptions, choose_sheet
from funql.readers.grid import read_grid
from funql.readers.number_formats import NumberFormat, extend_percentage_formats
from funql.readers.rows import Merge, Row, count_filled
from funql.readers.sheet_markup import SheetMarkup, read_ods_markups, read_xls_markup, read_xlsx_markup

_MAX_COVER_ROWS = 3
_ISO_DURATION = re.compile(r"(-?)PT(\d{1,9})H(\d\d)M(\d\d(?:\.\d+)?)S")

type _Grid = tuple[list[Row], list[Merge]]


def _format_value(value: object, number_format: NumberFormat | None) -> str:
    if isinstance(value, str) and (match := _ISO_DURATION.fullmatch(value)):  # as OpenDocument stores over 24 hours
        return format_duration((int(match[2]) * 3600 + int(match[3]) * 60 + float(match[4])) * (-1 if match[1] else 1))
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, float) and not value.is_integer() and round(value, 4) != value:
        value = float(f"{value:.15g}")  # a workbook shows 15 digits, and keeps a formula's binary noise beyond them
    return number_format.apply(value) if number_format and type(value) in (int, float) else format_cell(value)  # type: ignore[arg-type]


def _is_table(rows: list[Row]) -> bool:
    """Return False for an empty sheet, or a cover of a few lines."""
    filled_counts = [count for row in rows if (count := count_filled(row))]
    return sum(count > 1 for count in filled_counts) > 1 or len(filled_counts) > _MAX_COVER_ROWS


class Workbook:
    def __init__(self, content: bytes, name: str) -> None:
        self._content, self._name = content, name
        self._grids: dict[str, _Grid] = {}
        self._notes: dict[str, str] = {}
        with self._wrap_read_errors():
            self._archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
            members = self._archive.infolist() if self._archive else []
            if (size := sum(member.file_size for member in members)) > MAX_UNPACKED_BYTES:
                message = f"{name} unpacks to {size:,} bytes, and the limit is {MAX_UNPACKED_BYTES:,}"
                raise TableError(message, hint="Save the table as CSV.")
            self._member_names = {member.filename for member in members}
            is_ods = self._archive and "content.xml" in self._member_names
            self._ods_markups = read_ods_markups(self._archive, name) if self._archive and is_ods else None
            self._workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        self._sheets = [sheet for sheet in self._workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if not self._sheets:
            raise TableError(f"{name} has no worksheet")

    @contextmanager
    def _wrap_read_errors(self) -> Iterator[None]:
        try:
            yield
        except FunqlError, KeyboardInterrupt, MemoryError:
            raise
        except (
            BaseException
        ) as error:  # the parsers of four formats share no base class, and Rust panics are outside it
            hint = "It may be damaged, locked with a password, or of another kind. Save it as .xlsx or CSV."
            raise TableError(f"{self._name} is not a workbook that can be read: {error}", hint=hint) from error

    def _read_markup(self, sheet_name: str) -> SheetMarkup:
        if self._ods_markups is not None:
            return self._ods_markups[sheet_name]
        if self._archive is None:
            return read_xls_markup(self._content, sheet_name)
        if "xl/workbook.bin" in self._member_names:
            return SheetMarkup()
        return read_xlsx_markup(self._archive, sheet_name, self._name)

    def _read_grid(self, sheet_name: str) -> _Grid:
        if sheet_name in self._grids:
            return self._grids[sheet_name]
        with self._wrap_read_errors():
            markup = self._read_markup(sheet_name)
            sheet = self._workbook.get_sheet_by_name(sheet_name, load_merged_cells=markup.merges is None)
            values: list[Any] = sheet.to_python(skip_empty_area=False, preserve_errors=True) if sheet.height else []
            merges = markup.merges
            if merges is None:
                corners = sheet.merged_cell_ranges
                merges = [
                    Merge(range(top, bottom + 1), range(left, right + 1)) for (top, left), (bottom, right) in corners
                ]
        if markup.uncalculated_total_row is not None:
            values = values[: markup.uncalculated_total_row]
            self._notes[sheet_name] = f"skipped the uncalculated totals in row {markup.uncalculated_total_row + 1}"
        formats = extend_percentage_formats(values, markup.formats)
        rows = [
            [
                value
                if type(value) is str and value[:1] not in ("P", "-")
                else _format_value(value, formats.get((i, j)))
                for j, value in enumerate(row)
            ]
            for i, row in enumerate(values)
        ]
        height, width = len(rows), len(rows[0]) if rows else 0
        merges = [
            Merge(
                range(merge.rows.start, min(merge.rows.stop, height)),
                range(merge.columns.start, min(merge.columns.stop, width)),
            )
            for merge in merges
        ]
        self._grids[sheet_name] = rows, [merge for merge in merges if merge.rows and merge.columns]
        return self._grids[sheet_name]

    def _holds_table(self, sheet_name: str) -> bool:
        try:
            return _is_table(self._read_grid(sheet_name)[0])
        except TableError:  # reading it by name gives the cause
            return True

    def list_tables(self) -> list[str]:
        """Return the names of the visible sheets that hold a table, or else of those that hold anything."""
        visible = [sheet.name for sheet in self._sheets if sheet.visible == SheetVisibleEnum.Visible]
        if len(self._sheets) == 1:
            return [self._sheets[0].name]
        names = list(filter(self._holds_table, visible))
        return names or [sheet.name for sheet in self._sheets if self._read_grid(sheet.name)[0]]

    def read_sheet(self, options: ReadOptions) -> Contents:
        names = [sheet.name for sheet in self._sheets]
        candidates = [] if options.sheet is not None else list(map(names.index, self.list_tables()))
        sheet_name = names[choose_sheet(names, candidates, options.sheet, self._name, "sheet")]
        rows, merges = self._read_grid(sheet_name)
        del self._grids[sheet_name]  # `read_grid` modifies it
        is_guess = options.sheet is None and any(
            sheet.name != sheet_name and (sheet.name not in self._grids or self._grids[sheet.name][0])
            for sheet in self._sheets
        )
        notes = [f"read the sheet {sheet_name!r}, which --sheet overrides"] * is_guess
        notes += filter(None, [self._notes.get(sheet_name)])
        notes += ["the number formats of an .xlsb file are not read"] * ("xl/workbook.bin" in self._member_names)
        return read_grid(
            rows, self._name, f"sheet {sheet_name!r} of a workbook", options.header_row, merges, notes=notes
        )
