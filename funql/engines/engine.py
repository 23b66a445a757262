"""What funql needs of an SQL engine."""

import enum
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event, RLock, Thread
from typing import Any

from sqlglot import exp

from funql.columns import Cells
from funql.errors import EngineError, ExecutionError
from funql.sql.plan import ShippedColumn
from funql.sql.terms import Precision

MAX_FETCHED_VALUES = 2_000_000
"""Of one column, where an engine cannot stream them."""

type Row = Sequence[Any]
type ShippedTables = Mapping[str, Mapping[str, ShippedColumn]]


class Storage(enum.Enum):
    TEXT = enum.auto()
    DECIMAL = enum.auto()
    """Integers too."""
    FLOAT = enum.auto()
    TIMESTAMP = enum.auto()
    """Dates too."""
    ENCODED = enum.auto()
    """Values that only Python can interpret."""


@dataclass(frozen=True)
class NativeColumn:
    header: str
    storage: Storage
    sql: str
    """In the engine's dialect. It is NULL for a value that is not finite."""
    precision: Precision | None = None
    """Of a decimal whose type declares one."""
    decode: Callable[[list[Any]], Cells] | None = None
    """Returns the cells of `Storage.ENCODED` values."""
    bare_sql: str = ""
    """Of a number or a timestamp whose `sql` has guards or casts, the column without them."""
    build_spelling_query: Callable[[str], str] | None = None
    """Of text with a suitable index. Returns a query for at least the values that fold to an ASCII text."""


@dataclass(frozen=True)
class NativeTable:
    source: str
    """What follows FROM, in the engine's dialect."""
    columns: list[NativeColumn]
    description: str
    """What and where it is. It never holds a password."""
    row_number: str | None = None
    """SQL for the rows' own order, where they have one."""
    is_file: bool = False
    """Whether its text may be numbers or dates, as a loaded file's may."""
    separator: str = ""
    notes: tuple[str, ...] = ()


class Engine(ABC):
    dialect: str
    # Templates in the engine's dialect, with {} for the argument.
    lower_template = "LOWER({})"
    non_ascii_template = "OCTET_LENGTH({0}) <> LENGTH({0})"
    matches_template: str
    """Whether the first argument matches the regular expression that is the second."""
    seconds_template: str
    """A timestamp's seconds since 1970, as an integer."""
    fractional_seconds_template = "EXTRACT(SECOND FROM {})"
    can_register_tables = False
    """Whether `fetch` takes shipped tables. Otherwise they are written into the query."""

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.cache_lock = RLock()
        """Held while a query is compiled from the columns' cached values, and while those are discarded."""

    @abstractmethod
    def fetch(self, query: str, shipped: ShippedTables | None = None) -> list[Row]:
        """Raise an `ExecutionError` if the query fails or exceeds the timeout."""

    @abstractmethod
    def close(self) -> None: ...

    def fetch_data_version(self) -> object:
        """Return a value that differs once any table may have changed."""
        return None

    def iter_batches(self, query: str) -> Iterator[list[Row]]:
        rows = self.fetch(f"{query} LIMIT {MAX_FETCHED_VALUES + 1}")
        if len(rows) > MAX_FETCHED_VALUES:
            raise ExecutionError(f"this needs over {MAX_FETCHED_VALUES:,} different values of one column to be fetched")
        yield rows

    def quote_text(self, text: str) -> str:
        return exp.Literal.string(text).sql(self.dialect)

    def quote_name(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self.dialect)

    def build_timeout_error(self) -> EngineError:
        hint = "Allow more with --timeout (in Python, an argument of funql.connect)."
        return EngineError(f"the query took longer than its timeout of {self.timeout:g} seconds", hint=hint)

    @contextmanager
    def enforce_timeout(self, cancel: Callable[[], object]) -> Iterator[None]:
        """After the timeout, call `cancel` each second, since a query that is still being planned ignores it."""
        is_finished, is_late = Event(), Event()

        def watch_query() -> None:
            while not is_finished.wait(1 if is_late.is_set() else self.timeout):
                is_late.set()
                cancel()

        (watcher := Thread(target=watch_query)).start()
        try:
            yield
        except Exception as error:
            if is_late.is_set():
                raise self.build_timeout_error() from error
            raise
        except KeyboardInterrupt:
            cancel()
            raise
        finally:
            is_finished.set()
            watcher.join()
