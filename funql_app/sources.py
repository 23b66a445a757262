"""The data that an interface works on, and the options that say how to read it."""

import sys
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, TextIO

import funql
from funql.engines import DEFAULT_TIMEOUT_SECONDS
from funql.readers import BlanksMode, DateOrder, DecimalMark, ReadOptions, TotalsMode
from funql.readers.files import detect_file_format
from funql.sources.connecting import sort_rows
from funql.sources.kinds import POSTGRES_PREFIXES, is_database, is_queried_in_place

type Data = funql.Table | funql.Database


def get_standard_input() -> TextIO:
    if sys.stdin is None:
        raise funql.FunqlError("standard input is closed")
    return sys.stdin


def list_named_tables(data: Data) -> dict[str, funql.Table]:
    """Return each table under the name that a form has for its rows."""
    return data.tables if isinstance(data, funql.Database) else {"all": data}


@dataclass(frozen=True)
class Source:
    location: str
    sheet: str | None = None
    all_sheets: bool = False
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    header_row: int | None = None
    encoding: str | None = None
    totals: TotalsMode | None = None
    blanks: BlanksMode | None = None
    in_place: bool = False
    table: str | None = None
    schema: str | None = None
    order_by: str | None = None
    timeout: float = DEFAULT_TIMEOUT_SECONDS

    @property
    def name(self) -> str:
        """It has no directory, and nothing of a URL, which may hold a password."""
        if self.location.startswith(POSTGRES_PREFIXES):
            return self.table or self.schema or "PostgreSQL"
        return "standard input" if self.location == "-" else Path(self.location).resolve().name

    @property
    def given_options(self) -> dict[str, Any]:
        options = {field.name: (getattr(self, field.name), field.default) for field in fields(self)[1:]}
        return {name: value for name, (value, default) in options.items() if value != default}

    @property
    def read_options(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(ReadOptions) if field.name != "sheet"}

    def with_all_sheets(self) -> Source:
        """For an interface in which the user chooses among the sheets later."""
        has_sheets = self.sheet is None and detect_file_format(self.location) in ("workbook", "html")
        return replace(self, all_sheets=True) if has_sheets else self

    def load(self) -> Data:
        file = get_standard_input().buffer if self.location == "-" else self.location
        has_tables = (self.all_sheets and self.sheet is None) or is_database(self.location)
        if has_tables and not (self.table or self.order_by):
            return funql.Database.load(file, schema=self.schema, timeout=self.timeout, **self.read_options)
        if self.sheet is not None and self.table:
            raise funql.FunqlError("--table and --sheet are mutually exclusive")
        is_sorted_in_place = self.order_by and self.location != "-"
        is_in_place = self.in_place or self.table or is_sorted_in_place or is_queried_in_place(self.location)
        if is_in_place and self.sheet is None:
            table = f"{self.schema}.{self.table}" if self.schema and self.table else self.table
            return funql.connect(
                self.location, table=table, order_by=self.order_by, timeout=self.timeout, **self.read_options
            )
        loaded = funql.Table.load(file, sheet=self.sheet, **self.read_options)
        return sort_rows(loaded, self.order_by) if self.order_by else loaded
