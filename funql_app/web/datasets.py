"""The data that the server holds in memory."""

import datetime
import secrets
import threading
from collections.abc import Callable, Hashable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from importlib.resources import files
from typing import Any

from cachetools import LRUCache

import funql
from funql.binding import Scope
from funql.columns import Kind
from funql.results.description import Description, describe_table
from funql_app.sources import Data, list_named_tables
from funql_app.web.errors import NotFoundError

MAX_DATASETS, MAX_CACHED_BYTES, MAX_UPLOAD_BYTES = 64, 400_000_000, 200_000_000
"""Past either of the first two, the least recently used data is dropped. A table counts by its text, unpacked."""
EXAMPLES = {path.name: path for path in sorted(files(__package__).joinpath("examples").iterdir(), key=str)}

_MAX_CACHED_RESULTS = 16


def read_example(name: str) -> bytes:
    if name not in EXAMPLES:
        raise NotFoundError(f"the examples are: {', '.join(EXAMPLES)}")
    return EXAMPLES[name].read_bytes()


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    data: Data
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    _results: LRUCache[str, tuple[Scope, funql.Result]] = field(default_factory=lambda: LRUCache(_MAX_CACHED_RESULTS))
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def tables(self) -> dict[str, funql.Table]:
        return list_named_tables(self.data)

    @property
    def is_remote(self) -> bool:
        return any(table.is_remote for table in self.tables.values())

    @cached_property
    def size(self) -> int:
        columns = (column for table in self.tables.values() if not table.is_remote for column in table.columns)
        return sum(
            8 * column.row_count + column.distinct_count * max(map(len, column.sample), default=0) for column in columns
        )

    @cached_property
    def descriptions(self) -> dict[str, Description]:
        return {name: describe_table(table) for name, table in self.tables.items()}

    def get_table(self, name: str) -> funql.Table:
        if name not in self.tables:
            raise funql.FunqlError(f"there is no table {name!r}", hint=f"The tables are: {', '.join(self.tables)}")
        return self.tables[name]

    def get_table_name(self, table: funql.Table) -> str:
        return next((name for name, item in self.tables.items() if item is table.source), "")

    def run_form(self, form: str, scope: Scope) -> funql.Result:
        """Paging and sorting reuse a result, unless its data is in an engine and so may have changed."""
        scope = replace(scope, today=scope.today or datetime.date.today())
        with self._lock:
            cached_scope, result = self._results.get(form, (None, None))
        if result is None or cached_scope != scope or self.is_remote:
            result = funql.run(form, scope)
            with self._lock:
                self._results[form] = scope, result
        return result

    def describe(self, scope: Scope) -> dict[str, Any]:
        """One table's `rows`, `columns` and `remarks` also stand at the top."""
        schema, tables = scope.schema, {name: asdict(item) for name, item in self.descriptions.items()}
        ambiguities = {
            ambiguity.error.option: ambiguity.description
            for table in self.tables.values()
            for ambiguity in table.sample.iter_ambiguities(
                item for item in table.sample.columns if item.kind is not Kind.TEXT
            )
        }
        return {
            "id": self.id,
            "name": self.name,
            "tables": tables,
            "keys": [f"{key} ({key.origin})" for key in schema.keys] if schema else [],
            "remarks": schema.notes if schema else (),
            "ambiguities": ambiguities,
            "is_remote": self.is_remote,
        } | (next(iter(tables.values())) if len(tables) == 1 else {})


def _measure_dataset(dataset: Dataset) -> int:
    return min(max(dataset.size, MAX_CACHED_BYTES // MAX_DATASETS), MAX_CACHED_BYTES)


class DatasetCache:
    def __init__(self) -> None:
        self._datasets: LRUCache[Hashable, Dataset] = LRUCache(MAX_CACHED_BYTES, _measure_dataset)
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Dataset | None:
        with self._lock:
            return self._datasets.get(key)

    def get_or_load(self, key: Hashable, load: Callable[[], Dataset]) -> Dataset:
        if (dataset := self.get(key)) is None:
            dataset = load()
            with self._lock:
                self._datasets[key] = dataset
        return dataset

    def discard(self, key: Hashable) -> None:
        with self._lock:
            self._datasets.pop(key, None)
