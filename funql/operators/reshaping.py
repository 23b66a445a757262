"""Operators that derive a relation from rows, or choose the columns that a result shows."""

from dataclasses import replace
from typing import cast

import numpy as np

from funql.errors import ExecutionError
from funql.execution.fields import Field, Stored
from funql.execution.group_fields import GroupKey
from funql.execution.grouping import build_groups
from funql.execution.linked_fields import ExpansionSelect
from funql.execution.programs import Program, RowsType
from funql.execution.relation_types import ColumnGroup, GroupsType, SplitType, UnpivotType
from funql.execution.relations import Expansion, Groups, Rows
from funql.operators.registry import (
    ColumnGroupList,
    FieldList,
    GroupedRows,
    ListColumn,
    OrderedField,
    StoredRows,
    operator,
    translates,
)
from funql.sql.plan import Grouping, Plan, RowSet
from funql.sql.terms import CELL, quote_name
from funql.table import Table


def _get_rows_type(rows: Program) -> RowsType:
    return cast("RowsType", rows.type)


def _infer_groups_type(columns: tuple[Field, ...], rows: Program) -> RowsType:
    return RowsType(GroupsType(tuple(column.labels for column in columns), _get_rows_type(rows)))


@operator("group", "the groups of {rows} by {columns}", type_rule=_infer_groups_type)
def group_rows(columns: FieldList, rows: Rows) -> GroupedRows:
    keys = [column.labels.evaluate(rows) for column in columns]
    return Rows.of_all(build_groups(rows, keys, tuple(stored for column in columns for stored in column.columns)))


@translates(group_rows)
def _compile_groups(plan: Plan, columns: tuple[Field, ...], rows: RowSet) -> RowSet:
    keys = [column.labels.compile(rows) for column in columns]
    return Grouping(rows, keys).group_rows


@operator("select", "the {columns} of {rows}", type_rule=lambda columns, rows: RowsType(rows.type.relation, columns))
def select_fields(columns: FieldList, rows: Rows) -> Rows:
    return replace(rows, outputs=tuple(column.evaluate(rows) for column in columns))


@translates(select_fields)
def _compile_selection(plan: Plan, columns: tuple[Field, ...], rows: RowSet) -> RowSet:
    return replace(rows, outputs=tuple(column.compile(rows) for column in columns))


def _infer_breakdown_type(column: Field, rows: Program) -> RowsType:
    groups = _get_rows_type(rows).relation
    return RowsType(
        groups, (*(GroupKey(key, index) for index, key in enumerate(groups.keys)), column), is_breakdown=True
    )


@operator("by", "the {column} of each of {rows}", type_rule=_infer_breakdown_type)
def build_breakdown(column: OrderedField, rows: GroupedRows) -> Rows:
    """A group with no value is left out."""
    view = column.evaluate(rows)
    return replace(rows.filter(view.filled), outputs=(*cast("Groups", rows.relation).keys, view))


@translates(build_breakdown)
def _compile_breakdown(plan: Plan, column: Field, rows: RowSet) -> RowSet:
    groups, term = cast("Grouping", rows.relation), column.compile(rows)
    keys = (key.map_facets(groups.read_shared, keeps_cells=False) for key in groups.keys)
    return replace(rows.filter(f"{term.value} IS NOT NULL"), outputs=(*keys, term))


@operator("flip", "the cells of {rows}", type_rule=lambda rows: RowsType(_get_flipped(rows.type.relation)))
def flip_cells(rows: StoredRows) -> Rows:
    """It gives a row for each cell, with the columns `header` and `cell`."""
    table = cast("Table", rows.relation)
    return Rows(table.flipped, rows.mask.repeat(len(table.columns)))


def _get_flipped(table: Table) -> Table:
    if table.is_remote:
        raise ExecutionError("flip needs a table that is loaded into memory", hint="unpivot works on any table.")
    return table.flipped


@translates(flip_cells)
def _compile_flip(plan: Plan, rows: RowSet) -> RowSet:
    table = next(table for table, base in plan.bases.items() if base is rows.relation)
    cells, row = plan.scan(table.flipped), rows.require_row_number()
    parent_row = f"FLOOR({cells.require_row_number()} / {len(table.columns)})"
    joined = cells.add_join("flipped", rows, parent_row, row)
    return replace(cells, conditions=(f"{joined.export(row)} IS NOT NULL",))


def _compile_expansion(rows: RowSet) -> tuple[ExpansionSelect, RowSet]:
    """Every row of the table is expanded, so that `next` and `position` see the rows that are not selected."""
    expansion = ExpansionSelect(replace(rows, conditions=()))
    expanded = RowSet(
        rows.plan, expansion, data=rows.data if rows.data == "TRUE" else expansion.export(rows.data, "data")
    )
    return expansion, expanded.filter(expansion.export(rows.condition, "selected") if rows.conditions else "TRUE")


def _infer_unpivot_type(groups: tuple[ColumnGroup, ...], rows: Program) -> RowsType:
    return RowsType(UnpivotType(_get_rows_type(rows).relation, groups))


@operator("unpivot", "{rows}, one for each column of {groups}", type_rule=_infer_unpivot_type)
def unpivot_columns(groups: ColumnGroupList, rows: StoredRows) -> Rows:
    table = cast("Table", rows.relation)
    label_count = len(UnpivotType(table, groups).labels)
    parent_rows, positions = np.divmod(np.arange(len(table) * label_count), label_count)
    return Rows(Expansion(table, parent_rows, positions), rows.mask[parent_rows])


@translates(unpivot_columns)
def _compile_unpivot(plan: Plan, groups: tuple[ColumnGroup, ...], rows: RowSet) -> RowSet:
    expansion, expanded = _compile_expansion(rows)
    label_count = len({label for group in groups for label in group.labels})
    layer_id = plan.next_layer_id
    position = expansion.position = quote_name(f"column@{layer_id}")
    values = ", ".join(f"({index})" for index in range(label_count))
    plan.add_layer(
        expansion, "", lambda source: f"{source} CROSS JOIN (VALUES {values}) AS columns_{layer_id}({position})"
    )
    return replace(expanded, data=f"({expanded.data} AND {position} >= 0)").filter(f"{position} >= 0")


@operator("split", "{rows}, one for each item of {column}", type_rule=lambda column, rows: RowsType(column))
def split_lists(column: ListColumn, rows: StoredRows) -> Rows:
    counts, codes = column.items[1], column.column.codes
    row_counts = counts[codes]
    parent_rows = np.arange(len(codes)).repeat(row_counts)
    offsets = (counts.cumsum() - counts)[codes] - (row_counts.cumsum() - row_counts)
    return Rows(
        Expansion(column.table, parent_rows, offsets[parent_rows] + np.arange(len(parent_rows))), rows.mask[parent_rows]
    )


@translates(split_lists)
def _compile_split(plan: Plan, column: SplitType, rows: RowSet) -> RowSet:
    if not column.column.is_complete:
        raise ExecutionError(
            f"{column.column.title} has too many different lists to split in an engine", span=plan.span
        )
    (expansion, expanded), table = _compile_expansion(rows), column.items[0]
    expansion.item_rows = item_rows = plan.scan(table)
    cell = expansion.export(Stored(column.table, column.column, "text").compile(rows).get_facet(CELL))
    item_cell = Stored(table, table.columns[0]).compile(item_rows).get_facet(CELL)
    expansion.items = expanded.add_join("items", item_rows, cell, item_cell, "INNER")
    position = expansion.position = expansion.items.export(item_rows.require_row_number())
    return replace(expanded, data=f"({expanded.data} AND {position} >= 0)").filter(f"{position} >= 0")
