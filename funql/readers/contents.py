"""What every reader takes and returns, and the limits on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

from funql.columns import Cells
from funql.errors import TableError

if TYPE_CHECKING:
    import pyarrow

DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal["point", "comma"]
TotalsMode = Literal["exclude", "include"]
BlanksMode = Literal["fill", "keep"]

MAX_COLUMNS = 5000
MAX_CELL_CHARACTERS = 131_072
MAX_GRID_CELLS = 50_000_000
"""In a sheet or an HTML table, empty and merged cells included."""
MAX_UNPACKED_BYTES = 1_000_000_000
_MAX_LISTED_NAMES = 20


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `Table.load`, which documents them."""

    sheet: str | int | None = None
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    header_row: int | None = None
    encoding: str | None = None
    totals: TotalsMode | None = None
    blanks: BlanksMode | None = None

    def __post_init__(self) -> None:
        modes = {"dates": DateOrder, "decimal": DecimalMark, "totals": TotalsMode, "blanks": BlanksMode}
        for name, choices in modes.items():
            if (value := getattr(self, name)) not in (None, *get_args(choices)):
                raise TableError(f"{name} must be {' or '.join(map(repr, get_args(choices)))}, got {value!r}")
        if self.header_row is not None and not (isinstance(self.header_row, int) and self.header_row >= 0):
            raise TableError(f"header_row must be a row number from 1, or 0 for no header, got {self.header_row!r}")
        try:
            b"    ".decode(self.encoding or "utf-8", "ignore")
        except (LookupError, TypeError, ValueError) as error:
            raise TableError(f"encoding must name a text encoding such as cp1252, got {self.encoding!r}") from error


@dataclass(frozen=True)
class Contents:
    headers: list[str]
    columns: Sequence[Cells | pyarrow.ChunkedArray]
    """A long column may still be in Arrow."""
    format_name: str = ""
    """How the source was read, for `funql describe`."""
    notes: tuple[str, ...] = ()
    """What the reader skipped or guessed."""
    separator: str = ""

    def __post_init__(self) -> None:
        check_column_count(len(self.headers))
        for header, cells in zip(self.headers, self.columns, strict=True):
            texts = cells.texts if isinstance(cells, Cells) and not cells.kind else ()
            if max(len(header), *map(len, texts), 0) > MAX_CELL_CHARACTERS:
                raise TableError(f"column {header[:80]!r} has a cell of over {MAX_CELL_CHARACTERS:,} characters")


def format_option_hint(flags: str) -> str:
    return f"Say which with {flags} (in Python, an argument of Table.load)."


def check_column_count(column_count: int) -> None:
    if not 0 < column_count <= MAX_COLUMNS:
        raise TableError(f"a table has from 1 to {MAX_COLUMNS:,} columns, and this one has {column_count:,}")


def check_grid_size(row_count: int, column_count: int, name: str, limit: int = MAX_GRID_CELLS) -> None:
    if row_count * column_count > limit:
        message = f"{name} spans {row_count:,} rows and {column_count:,} columns, and its limit is {limit:,} cells"
        raise TableError(message, hint="Clear any stray cell far from the table, or save the table as CSV.")


def choose_sheet(
    names: Sequence[str], candidates: Sequence[int], sheet: str | int | None, file_name: str, noun: str
) -> int:
    """Return the index in `names` of `sheet`, a name or a number from 1; by default, that of the only candidate."""
    if sheet is None and len(candidates) <= 1:
        return candidates[0] if candidates else 0
    if sheet is not None:
        requested = str(sheet).strip().casefold()
        for index, name in enumerate(names):
            if name.strip().casefold() == requested:
                return index
        if requested.isdecimal() and len(requested) < 9 and 1 <= int(requested) <= len(names):
            return int(requested) - 1
    listed = ", ".join(f"{number} {name!r}" for number, name in enumerate(names[:_MAX_LISTED_NAMES], 1))
    message = f"{file_name} has several {noun}s" if sheet is None else f"{file_name} has no {noun} {str(sheet)!r}"
    raise TableError(
        message,
        hint=f"Choose one with --sheet (in Python, an argument of Table.load): {listed}"
        + "\n--all-sheets reads them all, as a database." * (sheet is None),
    )
