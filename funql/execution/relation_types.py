"""What is known of a derived relation before it is computed: enough to resolve the names of its fields."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from funql.columns import VIEWS, Cells, Column, Indices, Kind, get_view
from funql.columns.dates import MONTHS, is_year
from funql.columns.text import join_phrases, split_header
from funql.execution.fields import Field, Scalar, Stored
from funql.execution.group_fields import GroupCount, GroupKey
from funql.execution.linked_fields import Inherited, Item, Unpivoted
from funql.execution.programs import Constant, RowsType
from funql.execution.relations import Values
from funql.readers import Contents, ReadOptions
from funql.table import Table

_ITEM_SEPARATOR = re.compile(r"[;|\n]|,(?!\d{3}\b)")
_LIST_LITERAL_ITEM = re.compile(r"""'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)"|([^,\s][^,]*+)""")
_NUMBERED_NAME = re.compile(r"([^\W\d]+?)(\d+)")

_item_tables: WeakKeyDictionary[Column, tuple[Table, Indices]] = WeakKeyDictionary()


@dataclass(frozen=True)
class GroupsType:
    noun = "group"

    keys: tuple[Field, ...]
    members: RowsType


@dataclass(frozen=True)
class ColumnGroup:
    """Columns that hold one measure, each under a label such as a year."""

    name: str
    labels: tuple[str, ...]
    columns: tuple[Column, ...]

    @property
    def title(self) -> str:
        return join_phrases(self.labels) if self.name == "cell" else self.name


def _split_label(column: Column) -> tuple[str, str]:
    """Return the header's words without its year, month or number, and that part."""
    words = split_header(column.header or column.name)
    if numbered := _NUMBERED_NAME.fullmatch(words[-1]):
        words[-1:] = numbered.groups()
    is_label = [word.isdecimal() or word in MONTHS or bool(re.fullmatch("q[1-4]", word)) for word in words]
    stem = [word for word, flag in zip(words, is_label, strict=True) if not flag]
    label = [word for word, flag in zip(words, is_label, strict=True) if flag]
    if not stem:
        return "years" if all(map(is_year, label)) else "periods", column.title
    return "_".join(stem), " ".join(label).title() or column.name


def find_column_groups(table: Table) -> dict[str, ColumnGroup]:
    """Group the columns whose headers are equal, or differ only in a year, a month or a number."""
    members: dict[str, dict[str, Column]] = defaultdict(dict)
    for column in table.columns:
        stem, label = _split_label(column)
        members[stem][column.name if label in members[stem] else label] = column
    # A plain `sales` beside `sales_2023` and `sales_2024` is another column, such as their total.
    labelled = {
        stem: {
            label: column
            for label, column in group.items()
            if label != column.name or (label == column.title and not label.isalpha())
        }
        for stem, group in members.items()
    }
    groups = {stem: labelled[stem] if len(labelled[stem]) > 1 else group for stem, group in members.items()}
    return {
        stem: ColumnGroup(stem, tuple(group), tuple(group.values())) for stem, group in groups.items() if len(group) > 1
    }


@dataclass(frozen=True)
class UnpivotType:
    table: Table
    groups: tuple[ColumnGroup, ...]

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(label for group in self.groups for label in group.labels))

    def build_header_field(self, name: str, view_name: str = "") -> Field | None:
        """Return the field `header` or a view of it, of which `year` is one. Return None unless every label has it."""
        if name != "header" and (name != "year" or view_name):
            return None
        view_name = "year" if name == "year" else view_name or "text"
        labels = Column(0, "header", "header", Cells.encode(self.labels))
        view = get_view(labels, "number" if view_name == "year" and all(map(is_year, self.labels)) else view_name)
        if not view.filled.all():
            return None
        values = (Values.from_view(view, np.array([index])) for index in range(len(self.labels)))
        constants = tuple(Scalar(Constant(value, value.kind, value.format_items()[0])) for value in values)
        return Unpivoted(name if view_name in ("text", name) else VIEWS[view_name].phrase.format(name), constants, True)

    def build_cell_field(self, group: ColumnGroup, view_name: str = "") -> Field:
        filled = [
            column for column in group.columns if self.table.is_remote or column.filled_row_count
        ] or group.columns
        view_name = view_name or "text" * (len({column.kind for column in filled}) > 1)
        fields = {
            label: Stored(self.table, column, view_name)
            for label, column in zip(group.labels, group.columns, strict=True)
            if column in filled
        }
        return Unpivoted(group.name, tuple(map(fields.get, self.labels)))


def _split_list(text: str) -> list[str]:
    if text.startswith("[") and text.endswith("]"):
        items = ["".join(groups) for groups in _LIST_LITERAL_ITEM.findall(text[1:-1])]
    else:
        items = _ITEM_SEPARATOR.split(text)
    return list(filter(None, map(str.strip, items)))


@dataclass(frozen=True)
class SplitType:
    table: Table = field(compare=False)
    column: Column

    @property
    def items(self) -> tuple[Table, Indices]:
        """A table of each distinct cell's items, with the columns `cell` and `item`; and each cell's item count."""
        if self.column not in _item_tables:
            _item_tables[self.column] = self._build_items()
        return _item_tables[self.column]

    def _build_items(self) -> tuple[Table, Indices]:
        lists = list(map(_split_list, self.column.stripped_texts))
        counts = np.array(list(map(len, lists)), dtype=np.intp)
        cells = Cells(self.column.texts, np.arange(len(lists)).repeat(counts), Kind.TEXT)
        contents = Contents(["#", self.column.header], [cells, Cells.encode(item for items in lists for item in items)])
        return Table(
            contents,
            ReadOptions(dates=self.table.options.dates, decimal=self.table.options.decimal),
            detect_layout=False,
        ), counts

    def build_item_field(self, view_name: str = "") -> Field:
        table = self.items[0]
        return Item(self.column, Stored(table, table.columns[1], view_name))


def list_output_fields(rows_type: RowsType) -> tuple[Field, ...]:
    """Return the selected fields, or else those that the rows show by default."""
    if rows_type.outputs:
        return rows_type.outputs
    match relation := rows_type.relation:
        case GroupsType():
            return (*(GroupKey(key, index) for index, key in enumerate(relation.keys)), GroupCount())
        case UnpivotType():
            grouped = {column for group in relation.groups for column in group.columns}
            others = (
                Inherited(Stored(relation.table, column)) for column in relation.table.columns if column not in grouped
            )
            header = relation.build_header_field("year" if all(map(is_year, relation.labels)) else "header")
            assert header
            return (*others, header, *map(relation.build_cell_field, relation.groups))
        case SplitType():
            return tuple(
                relation.build_item_field() if column is relation.column else Inherited(Stored(relation.table, column))
                for column in relation.table.columns
            )
        case _:
            return tuple(Stored(relation, column) for column in relation.columns)


def describe_type(type_: RowsType | Kind) -> str:
    """Return the name of a type, for an error message."""
    if isinstance(type_, Kind):
        return {Kind.NUMBER: "numbers", Kind.DATE: "dates"}.get(type_, type_.value)
    if type_.is_breakdown:
        return "a breakdown"
    if isinstance(type_.relation, GroupsType):
        return f"groups by {', '.join(key.title for key in type_.relation.keys) or 'nothing'}"
    return "rows" if type_.is_table else "flipped rows" if isinstance(type_.relation, Table) else "expanded rows"
