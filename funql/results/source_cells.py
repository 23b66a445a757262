"""The cells of a table that a denotation was read or computed from."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from funql.columns import Column, Indices, Mask
from funql.execution.fields import Computed, Field, Projection
from funql.execution.group_fields import unwrap_field
from funql.execution.linked_fields import Rollup, Unpivoted
from funql.execution.programs import Program, RowsType
from funql.execution.relation_types import list_output_fields
from funql.execution.relations import Denotation, Expansion, Groups, Rows, Values
from funql.results.output_fields import list_result_fields
from funql.table import Table

type CellBlock = tuple[Indices, list[int]]
"""Row indices, and the indices of the columns that were read in each."""


def _iter_row_blocks(
    table: Table, rows: Rows, columns: tuple[Column, ...], fields: Sequence[Unpivoted]
) -> Iterator[CellBlock]:
    """`fields` are those of the program that read a group of columns."""
    while isinstance(groups := rows.relation, Groups):
        rows, columns = groups.members.filter(rows.mask[groups.ids]), (*groups.columns, *columns)
    indices, relation = rows.get_indices(), rows.relation
    if isinstance(relation, Expansion) and (unpivoted := [field for field in fields if not field.is_header]):
        grouped = {column for field in unpivoted for column in field.columns}
        others = [column.index for column in columns if column not in grouped and column in table.columns]
        for position in np.unique(relation.positions[indices]).tolist() if relation.table is table else ():
            own = [
                column.index for field in unpivoted if (choice := field.choices[position]) for column in choice.columns
            ]
            yield relation.parent_rows[indices[relation.positions[indices] == position]], sorted({*own, *others})
        return
    if isinstance(relation, Expansion):
        indices, relation = np.unique(relation.parent_rows[indices]), relation.table
    if isinstance(relation, Table) and relation.flipped_from is table:
        row_indices, column_indices = np.divmod(indices, len(table.columns))
        yield from ((row_indices[column_indices == index], [index]) for index in np.unique(column_indices).tolist())
    elif relation is table:
        yield indices, sorted({column.index for column in columns if column in table.columns}) or [0]


def _is_of_groups(values: Values) -> bool:
    return any(isinstance(rows.relation, Groups) for rows, _ in values.sources)


def _iter_shown_nodes(program: Program) -> Iterator[Field]:
    return (node for field in list_result_fields(program) if field for node in unwrap_field(field).walk())


def select_item(program: Program, denotation: Denotation, index: int | None) -> Denotation:
    """Return the row or the value at `index`. A window's value comes from other rows too, so then all are returned."""
    if index is None or any(isinstance(node, Computed) and node.has_window for node in _iter_shown_nodes(program)):
        return denotation
    if isinstance(denotation, Rows):
        return denotation.with_indices(denotation.get_indices()[index : index + 1])
    if isinstance(denotation, Projection):
        rows = denotation.rows
        return Projection(denotation.field, rows.with_indices(rows.get_indices()[index : index + 1]), denotation.view)
    return denotation.take(np.arange(len(denotation)) == index)


def find_related_cells(program: Program, denotation: Denotation) -> tuple[Table, dict[int, Mask]] | None:
    """If the result shows an aggregate over a related table, return that table and its cells that were aggregated."""
    rollup = next((node for node in _iter_shown_nodes(program) if isinstance(node, Rollup)), None)
    rows = denotation.rows if isinstance(denotation, Projection) else denotation
    while isinstance(rows, Rows) and isinstance(groups := rows.relation, Groups):
        rows = groups.members.filter(rows.mask[groups.ids])
    if rollup is None or not isinstance(rows, Rows) or rows.relation is not rollup.path[-1].target_table:
        return None
    mask = rows.mask
    for key in reversed(rollup.path):
        mask = np.append(mask, False)[key.target_rows] & key.table.body
    first = rollup.path[0]
    columns = [column for column in rollup.aggregate.columns if column in first.table.columns] or [first.column]
    return first.table, dict.fromkeys((column.index for column in columns), mask)


def iter_cell_blocks(table: Table, program: Program, denotation: Denotation) -> Iterator[CellBlock]:
    unpivoted = [node for node in _iter_shown_nodes(program) if isinstance(node, Unpivoted)]
    if isinstance(denotation, Rows):
        assert isinstance(program.type, RowsType)
        columns = tuple(column for field in list_output_fields(program.type) for column in field.columns)
        yield from _iter_row_blocks(table, denotation, columns, unpivoted)
    elif denotation.stored is not None and denotation.stored[0] in table.columns and not _is_of_groups(denotation):
        yield denotation.stored[1][denotation.find_present()], [denotation.stored[0].index]
    else:
        yield from (block for source in denotation.sources for block in _iter_row_blocks(table, *source, unpivoted))


def list_marked_rows(cell_masks: Mapping[int, Mask]) -> Indices:
    return np.flatnonzero(np.logical_or.reduce(list(cell_masks.values())))
