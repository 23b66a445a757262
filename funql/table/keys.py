"""Keys between tables: many rows of one table refer to one row of another."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from funql.columns import Column, Indices, Kind, get_view
from funql.columns.decimals import FLOAT_DIGITS
from funql.columns.text import split_header
from funql.errors import ExecutionError
from funql.table.table import Table

ID_WORDS = frozenset({"id", "key", "code", "no", "nr", "num", "number", "ref", "sku", "uuid", "fk"})


def to_singular(name: str) -> str:
    if name.endswith("ies"):
        return f"{name[:-3]}y"
    if name.endswith(("sses", "shes", "ches", "xes", "uses")) and not name.endswith(("ouses", "auses")):
        return name[:-2]
    return name if name.endswith(("ss", "us")) else name.removesuffix("s")


def choose_view_name(column: Column, target: Column) -> str:
    """Return the view in which two columns of ids are compared. An id may have lost its leading zeros in one."""
    if column.kind is target.kind:
        return ""
    texts = [text for item in (column, target) if item.kind is Kind.TEXT for text in item.sample]
    is_padded = all(text.isdecimal() and len(text) <= FLOAT_DIGITS for text in texts) and any(
        text[0] == "0" for text in texts
    )
    return "number" if is_padded and Kind.NUMBER in (column.kind, target.kind) else "text"


@dataclass(frozen=True, eq=False)
class Key:
    table: Table
    column: Column
    target_table: Table
    target_column: Column
    table_name: str
    target_name: str
    origin: str
    """ "declared", "inferred" or "glossary"."""

    def __str__(self) -> str:
        return f"{self.table_name}.{self.column.name} -> {self.target_name}.{self.target_column.name}"

    @cached_property
    def role(self) -> str:
        """The column's name without a suffix such as `_id`."""
        *words, last = split_header(self.column.header or self.column.name)
        return "_".join(words if words and last in ID_WORDS else [*words, last])

    @cached_property
    def view_name(self) -> str:
        """The view in which both columns are compared."""
        has_codes = self.table.find_unparsed_cell(self.column) and self.target_table.find_unparsed_cell(
            self.target_column
        )
        return "text" if has_codes else choose_view_name(self.column, self.target_column)

    def build_duplicate_error(self, value: str) -> ExecutionError:
        return ExecutionError(
            f"the key {self} is not unique: {value} is in several rows of {self.target_name}",
            hint="Remove the duplicates, or correct the key under [keys] in a glossary.",
        )

    @cached_property
    def target_rows(self) -> Indices:
        """For each row of `table`, the index of the row that it refers to, or -1."""
        view, target = get_view(self.column, self.view_name), get_view(self.target_column, self.view_name)
        rows = (self.target_table.body & target.filled).nonzero()[0]
        row_by_rank = np.full(len(target.levels), -1)
        row_by_rank[target.ranks[rows]] = rows
        if len(duplicates := rows[row_by_rank[target.ranks[rows]] != rows]):
            raise self.build_duplicate_error(repr(self.target_column[duplicates[0]]))
        return row_by_rank[view.map_levels(target)][view.ranks]


def find_target_rows(path: Sequence[Key]) -> Indices:
    """Return, for each row of the first key's table, the index of the row that `path` leads to, or -1."""
    rows = path[0].target_rows
    for key in path[1:]:
        rows = np.append(key.target_rows, -1).take(rows)
    return rows
