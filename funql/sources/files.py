"""Loads files and directories as named tables."""

import io
from collections.abc import Container, Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from funql.errors import TableError
from funql.readers import ReadOptions, read_bytes
from funql.readers.files import open_sheets
from funql.table import Table

_TABLE_SUFFIXES = frozenset(
    ".csv .tsv .tab .txt .xlsx .xlsm .xls .xlsb .ods .parquet .json .jsonl .ndjson .html .htm".split()
)
_ACCOMPANYING_SUFFIXES = (".txt", ".json", ".html", ".htm")  # such files often describe a data set
_COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")


def load_file_tables(source: Any, options: ReadOptions) -> dict[str, Table]:
    """Return each table of a workbook or a page under its title, or another file's table under the file's name."""
    content, name = read_bytes(source)
    if sheets := open_sheets(content, name, options):
        titles, tables, errors = sheets.list_tables(), {}, {}
        for title in titles:
            try:
                tables[title] = Table(
                    sheets.read_sheet(replace(options, sheet=title if len(titles) > 1 else None)), options
                )
            except TableError as error:
                errors[title] = error
        if errors and not tables:
            raise errors[titles[0]]
        for table in tables.values():
            table.notes += tuple(f"skipped the sheet {title!r}: {error.message}" for title, error in errors.items())
        return tables
    file = io.BytesIO(content)
    file.name = name
    return {_get_stem(Path(name)): Table.load(file, **asdict(options))}


def _strip_compression(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSION_SUFFIXES else path


def _get_suffix(path: Path) -> str:
    return _strip_compression(path).suffix.lower()


def _get_stem(path: Path) -> str:
    return _strip_compression(path).stem


def load_files(
    paths: Iterable[Path], options: ReadOptions, optional_suffixes: Container[str] = ()
) -> tuple[dict[str, Table], list[str]]:
    """Return the tables, and a note on each file that has one of `optional_suffixes` and is no table."""
    tables: dict[str, Table] = {}
    notes = []
    for path in paths:
        try:
            loaded = load_file_tables(path, options)
        except TableError as error:
            if _get_suffix(path) not in optional_suffixes:
                raise
            notes.append(f"skipped {path.name}: {error.message}")
            continue
        for name, table in loaded.items():
            sheet_suffix = f" {name}" * (len(loaded) > 1)
            title = _get_stem(path) + sheet_suffix
            tables[path.name + sheet_suffix if title in tables else title] = table
    return tables, notes


def load_directory(directory: Path, options: ReadOptions) -> tuple[dict[str, Table], list[str]]:
    paths = [
        path
        for path in sorted(directory.iterdir())
        if not path.name.startswith((".", "~$")) and path.is_file() and _get_suffix(path) in _TABLE_SUFFIXES
    ]
    if not paths:
        raise TableError(f"the directory {directory} has no file that is a table")
    return load_files(paths, options, _ACCOMPANYING_SUFFIXES)
