"""What a program denotes: rows of a relation, or values. Neither is modified once it is built."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funql.columns import Column, Indices, Kind, Mask, View
from funql.columns.dates import MONTH_NAMES, Date
from funql.columns.decimals import Decimals, format_number
from funql.errors import ExecutionError
from funql.table import Table


@dataclass(eq=False)
class Groups:
    """A relation with one row for each group of `members`. Row 0 is no group, and is never in `body`."""

    members: Rows
    ids: NDArray[Any]
    """The group of each row of the members' relation: 0 outside `members`, or where a key is blank."""
    size: int
    keys: tuple[View, ...] = ()
    columns: tuple[Column, ...] = ()
    """The stored columns that the keys are read from."""
    is_single: bool = False
    """Whether there is no key, and so one group, even of no rows."""
    aggregates: dict[object, View] = field(default_factory=dict)

    @classmethod
    def of_all(cls, members: Rows) -> Groups:
        return cls(members, members.mask.view(np.uint8), 2, is_single=True)

    def count_where(self, mask: Mask) -> Indices:
        if self.is_single:
            return np.array([0, np.count_nonzero(self.members.mask & mask)])
        return np.bincount(self.ids * mask, minlength=self.size)

    @cached_property
    def counts(self) -> Indices:
        counts = np.array([0, len(self.members)]) if self.is_single else np.bincount(self.ids, minlength=self.size)
        counts[0] = 0
        return counts

    @cached_property
    def body(self) -> Mask:
        return np.array([False, True]) if self.is_single else self.counts > 0


@dataclass(eq=False)
class Expansion:
    """A relation with several rows for each row of a table: one for each column of a group, or item of a list."""

    table: Table
    parent_rows: Indices
    positions: Indices
    """The index of each row's column in its group, or of its item in the table of items."""

    @cached_property
    def body(self) -> Mask:
        return self.table.body[self.parent_rows]


@dataclass(eq=False)
class _Sequence:
    """The relation of values that belong to no table."""

    body: Mask


type Relation = Table | Groups | Expansion | _Sequence


@dataclass(slots=True, eq=False)
class Rows:
    """The rows where `mask` is set, by ascending `order` if there is one and otherwise in the relation's order."""

    relation: Relation
    mask: Mask
    order: NDArray[Any] | None = None
    filter_columns: tuple[Column, ...] = ()
    """The columns that last selected these rows, which are the source cells when the rows are only counted."""
    partition: Groups | None = None
    outputs: tuple[View, ...] = ()
    """The fields that `select` computed."""

    @classmethod
    def of_all(cls, relation: Relation) -> Rows:
        return cls(relation, relation.body)

    def with_mask(self, mask: Mask, columns: tuple[Column, ...] = ()) -> Rows:
        return Rows(self.relation, mask, self.order, columns or self.filter_columns, self.partition, self.outputs)

    def with_order(self, order: NDArray[Any] | None) -> Rows:
        return Rows(self.relation, self.mask, order, self.filter_columns, self.partition, self.outputs)

    def filter(self, mask: Mask, columns: tuple[Column, ...] = ()) -> Rows:
        return self.with_mask(self.mask & mask, columns)

    def with_indices(self, indices: Indices) -> Rows:
        mask = np.zeros(len(self.mask), dtype=np.bool_)
        mask[indices] = True
        return self.with_mask(mask)

    def get_indices(self) -> Indices:
        indices = self.mask.nonzero()[0]
        return indices if self.order is None else indices[self.order[indices].argsort(kind="stable")]

    def split_partitions(self) -> tuple[Indices, Indices]:
        """Return the indices, in order within each partition, and the position at which each one's partition starts."""
        indices = self.get_indices()
        if self.partition is None:
            return indices, np.zeros(len(indices), dtype=np.intp)
        ids = self.partition.ids.astype(np.min_scalar_type(self.partition.size), copy=False)[indices]
        sizes = np.bincount(ids)
        return indices[ids.argsort(kind="stable")], (sizes.cumsum() - sizes).repeat(sizes)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.mask))


type Lineage = tuple[Rows, tuple[Column, ...]]


@dataclass(slots=True, eq=False)
class Values:
    """A sequence of numbers, date keys, truths (1 and 0) or texts. A blank is NaN, or empty text."""

    kind: Kind
    items: NDArray[Any]
    sources: tuple[Lineage, ...] = ()
    """The rows and columns that the values were read or computed from."""
    stored: tuple[Column, Indices] | None = None
    """Set when the values are whole cells, which are displayed as they are stored."""
    exact: NDArray[np.object_] | None = None
    period: tuple[float, float] | None = None
    """Of a date literal, its first and last key."""

    @classmethod
    def from_item(cls, kind: Kind, item: float | str, *operands: Values) -> Values:
        items = np.array([item], dtype=object if kind is Kind.TEXT else np.float64)
        return cls(kind, items, tuple(source for operand in operands for source in operand.sources))

    @classmethod
    def from_view(
        cls,
        view: View,
        indices: Indices,
        sources: tuple[Lineage, ...] = (),
        stored: tuple[Column, Indices] | None = None,
    ) -> Values:
        exact = None if view.exact is None else view.exact[view.ranks[indices]]
        return cls(view.kind, view.get_items(indices), sources, stored, exact)

    def __len__(self) -> int:
        return len(self.items)

    def get_single(self) -> Any:
        if len(self) != 1:
            hint = "Choose one row with first, last, max or min." if len(self) else "Its conditions match no row."
            raise ExecutionError(f"the comparison needs one value and got {len(self)}", hint=hint)
        return self.items[0]

    def to_decimals(self) -> Decimals:
        return Decimals.from_floats(self.items, self.exact)

    def to_view(self) -> tuple[View, Rows]:
        """Return a view and rows whose projection is these values."""
        rows = Rows.of_all(_Sequence(np.ones(len(self), dtype=np.bool_)))
        if self.kind is Kind.TEXT:
            return View.from_texts(self.items.tolist(), np.arange(len(self))), rows
        decimals = Decimals(self.items, None, self.exact) if self.kind is Kind.DATE else self.to_decimals()
        return View.from_decimals(self.kind, decimals), rows

    def find_known(self) -> Mask:
        """Return which items can be compared and computed with."""
        return self.items != "" if self.items.dtype == object else self.items == self.items

    def find_present(self) -> Mask:
        """Return which items are not blank: the known ones, and cells such as "DNF" in a column of numbers."""
        if self.stored is None:
            return self.find_known()
        column, rows = self.stored
        return ~column.blank_rows[rows] & (rows >= 0)

    def take(self, indices: Indices | Mask) -> Values:
        stored = self.stored and (self.stored[0], self.stored[1][indices])
        return Values(
            self.kind, self.items[indices], self.sources, stored, None if self.exact is None else self.exact[indices]
        )

    def format_items(self) -> list[str]:
        """Return the text of every item, empty for a blank."""
        if self.stored is not None:
            column, rows = self.stored
            cells = column.read_cells(rows)
            return (
                cells
                if rows.min(initial=0) >= 0
                else [cell * (row >= 0) for cell, row in zip(cells, rows.tolist(), strict=True)]
            )
        items = self.exact if self.exact is not None and self.kind is Kind.NUMBER else self.items
        return [format_item(self.kind, item) if item == item else "" for item in items.tolist()]

    def format_present(self) -> list[str]:
        return list(filter(None, self.format_items()))


type Denotation = Rows | Values


def format_item(kind: Kind, item: Any) -> str:
    if kind is Kind.NUMBER:
        return format_number(item)
    if kind is Kind.DATE:
        date = Date.from_key(item)
        return MONTH_NAMES[date.month - 1].title() if date.month and not (date.year or date.day) else str(date)
    if kind is Kind.TRUTH:
        return "yes" if item else "no"
    return str(item)
