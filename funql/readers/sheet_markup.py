"""What calamine does not report of a workbook's sheet: number formats, formulas with no value, and its extent."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree

from funql.columns.numbers import parse_any_quantity
from funql.columns.units import UNITS
from funql.errors import TableError
from funql.readers.contents import MAX_GRID_CELLS, check_grid_size
from funql.readers.number_formats import NumberFormat, parse_number_format
from funql.readers.rows import Merge

_BUILTIN_FORMATS = {"5": "$0", "6": "$0", "7": "$0", "8": "$0", "9": "0%", "10": "0%"}
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>(?!</)')
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_TOTAL_FORMULA = re.compile(r"=?(?:SUBTOTAL\(|(?:SUM|AVERAGE)\(\$?([A-Z]+)\$?\d+:\$?\1\$?\d+\)$)")
_MIN_CELL_LIMIT, _MAX_CELLS_PER_FILLED_CELL = 2_000_000, 100
_ODF = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}%s"


@dataclass
class SheetMarkup:
    formats: dict[tuple[int, int], NumberFormat] = field(default_factory=dict)
    """By row index and column index."""
    merges: list[Merge] | None = None
    """None where calamine reports them."""
    uncalculated_total_row: int | None = None
    """The index of a closing row of sums that were saved without their values."""


def _parse_column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _check_extent(row_count: int, column_count: int, filled_count: int, name: str) -> None:
    """calamine allocates the full rectangle, so one stray cell in a far corner could take all the memory."""
    limit = min(MAX_GRID_CELLS, max(_MIN_CELL_LIMIT, _MAX_CELLS_PER_FILLED_CELL * filled_count))
    check_grid_size(row_count, column_count, name, limit)


def _find_sheet_path(archive: zipfile.ZipFile, workbook: ElementTree.Element, sheet_name: str) -> str:
    sheet = next(sheet for sheet in workbook.iterfind(".//{*}sheet") if sheet.get("name") == sheet_name)
    relationship_id = next(value for key, value in sheet.items() if key.endswith("}id"))
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(item.attrib["Target"] for item in relationships if item.get("Id") == relationship_id)
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _read_cell_styles(archive: zipfile.ZipFile) -> dict[str, NumberFormat]:
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    custom = {item.get("numFmtId"): item.get("formatCode", "") for item in styles.iterfind("{*}numFmts/{*}numFmt")}
    ids = (style.get("numFmtId", "0") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    formats = (parse_number_format(custom.get(id_) or _BUILTIN_FORMATS.get(id_, "")) for id_ in ids)
    return {str(index): number_format for index, number_format in enumerate(formats) if number_format}


def _iter_xlsx_cells(sheet: bytes) -> Iterator[tuple[int, int, ElementTree.Element]]:
    row_number = 0
    for _, row in ElementTree.iterparse(io.BytesIO(sheet)):
        if row.tag.endswith("}row"):
            row_number, column_number = int(row.get("r") or row_number + 1), 0
            for cell in row:
                column_number = _parse_column_number(cell.get("r", "").rstrip("0123456789")) or column_number + 1
                yield row_number - 1, column_number - 1, cell
            row.clear()


def read_xlsx_markup(archive: zipfile.ZipFile, sheet_name: str, name: str) -> SheetMarkup:
    workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    sheet = archive.read(_find_sheet_path(archive, workbook, sheet_name))
    references = _FILLED_CELL.findall(sheet)
    row_count = max((int(number) for _, number in references), default=0)
    if references:
        column_count = max(_parse_column_number(letters.decode()) for letters in {letters for letters, _ in references})
        _check_extent(row_count, column_count, len(references), name)
    styles, markup = _read_cell_styles(archive), SheetMarkup()
    formula_values: dict[str, str | None] = {}
    total_rows: dict[str, int] = {}
    for row_index, column_index, cell in _iter_xlsx_cells(sheet) if styles or _FORMULA.search(sheet) else ():
        if number_format := styles.get(cell.get("s", "0")):
            markup.formats[row_index, column_index] = number_format
        if cell.find("{*}f") is not None:
            if _TOTAL_FORMULA.match(cell.findtext("{*}f") or "") and row_index + 1 == row_count:
                total_rows[cell.get("r", "")] = row_index
            formula_values[cell.get("r", "")] = cell.findtext("{*}v") or ("" if cell.get("t") == "str" else None)
    # A library that writes formulas saves 0 or nothing for each, and asks the spreadsheet program to calculate.
    is_uncalculated = workbook.find("{*}calcPr[@fullCalcOnLoad='1']") is not None and set(formula_values.values()) == {
        "0"
    }
    for reference, value in formula_values.items():
        if (value is None or is_uncalculated) and reference in total_rows:
            markup.uncalculated_total_row = total_rows[reference]
        elif value is None or is_uncalculated:
            message = f"the formula in cell {reference} of {name} was saved without its value"
            raise TableError(message, hint="Open the workbook in a spreadsheet program, recalculate it, and save it.")
    return markup


def _infer_ods_format(cell: ElementTree.Element, value_type: str) -> NumberFormat | None:
    """A cell holds the text that it displays, which shows what its style adds."""
    if value_type not in ("float", "currency", "percentage"):
        return None
    shown = (cell.findtext(_ODF % ("text", "p")) or "").strip()
    quantity = parse_any_quantity(shown)
    suffix = quantity.currency or quantity.unit * (quantity.unit in UNITS and quantity.unit != "m") if quantity else ""
    min_digits = len(shown) * (shown.isdecimal() and shown.startswith("0") and len(shown) > 1)
    number_format = NumberFormat(
        value_type == "percentage", suffix or cell.get(_ODF % ("office", "currency"), ""), min_digits
    )
    return number_format if any(number_format) else None


def read_ods_markups(archive: zipfile.ZipFile, name: str) -> dict[str, SheetMarkup]:
    """Return the markup of every sheet, since calamine loads them all at once."""
    markups = {}
    for table in ElementTree.fromstring(archive.read("content.xml")).iter(_ODF % ("table", "table")):
        merges: list[Merge] = []
        markup = markups[table.get(_ODF % ("table", "name"), "")] = SheetMarkup(merges=merges)
        row_index = column_count = filled_count = 0
        for row in table.iter(_ODF % ("table", "table-row")):
            height, column_index = int(row.get(_ODF % ("table", "number-rows-repeated"), 1)), 0
            for cell in row:
                width = int(cell.get(_ODF % ("table", "number-columns-repeated"), 1))
                if value_type := cell.get(_ODF % ("office", "value-type")):
                    column_count, filled_count = max(column_count, column_index + width), filled_count + 1
                    _check_extent(row_index + height, column_count, filled_count, name)
                    if number_format := _infer_ods_format(cell, value_type):
                        rows, columns = range(row_index, row_index + height), range(column_index, column_index + width)
                        markup.formats.update(((i, j), number_format) for i in rows for j in columns)
                    spans = [
                        int(cell.get(_ODF % ("table", f"number-{axis}-spanned"), 1)) for axis in ("rows", "columns")
                    ]
                    if spans != [1, 1]:
                        merges.append(
                            Merge(range(row_index, row_index + spans[0]), range(column_index, column_index + spans[1]))
                        )
                column_index += width
            row_index += height
    return markups


def read_xls_markup(content: bytes, sheet_name: str) -> SheetMarkup:
    import xlrd

    with xlrd.open_workbook(
        file_contents=content, formatting_info=True, on_demand=True, ragged_rows=True, logfile=io.StringIO()
    ) as workbook:
        formats = [
            parse_number_format(workbook.format_map[style.format_key].format_str or "") for style in workbook.xf_list
        ]
        rows = workbook.sheet_by_name(sheet_name).get_rows()
        cells = (((i, j), formats[cell.xf_index]) for i, row in enumerate(rows) for j, cell in enumerate(row))
        return SheetMarkup({position: number_format for position, number_format in cells if number_format})
