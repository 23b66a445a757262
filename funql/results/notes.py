"""What a user should know of a result: what the reader set aside or guessed, skipped blanks, ties and empty filters."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from funql.columns import Kind
from funql.columns.text import format_count, split_header
from funql.execution.english import describe_program
from funql.execution.fields import Computed, Field, Scalar, Stored
from funql.execution.group_fields import Aggregate, GroupKey, find_repeated_grain
from funql.execution.linked_fields import Rollup
from funql.execution.programs import Apply, Program, RowsType, is_call, iter_subprograms
from funql.execution.relation_types import GroupsType
from funql.execution.times import TIME_UNIT_NAMES, has_times
from funql.execution.traversal import iter_own_fields, iter_stored_fields, list_tables
from funql.operators import FUNCTIONS, OPERATORS
from funql.results.runner import Runner
from funql.table import Key, Table

_REDUCTIONS = ("sum", "avg", "median", "stdev", "percentile")
_RANKINGS = ("max", "min", "top", "bottom")
_COMPARISONS = ("gt", "ge", "atleast", "lt", "le")
_UNIT_COLUMN_NAME = re.compile(r"(?:\w+_)?(?:currency|ccy|uom)(?:_code)?|curr|unit(?:_of_measure)?")


def _iter_column_notes(field: Stored) -> Iterator[str]:
    table, column = field.table, field.column
    yield table.column_notes.get(column.index, "")
    if table.is_remote and column.is_native:
        return
    if field.kind is Kind.NUMBER and field.view_name in ("", "number") and column.row_numbers is None:
        yield from (note.format(column.title) for note in column.quantities.notes)
    elif column.kind is Kind.DATE and field.view_name != "text":
        yield from (note.format(column.title) for note in column.timestamps.notes)
    if field.view_name in ("", "number") and (cell := table.find_unparsed_cell(column)) and _is_in_data(table, field):
        action = "took the first number of" if field.view_name else "cannot compute with"
        yield f"{action} the cells of {column.title} that are not a {column.kind.value}, such as {cell[:40]!r}"


def _is_in_data(table: Table, field: Stored) -> bool:
    """Return whether a data row, and not only a total or a heading, has a cell that is not of the column's type."""
    column = field.column
    return table.is_remote or bool(
        (table.body & ~replace(field, view_name="").evaluate().filled & ~column.blank_rows).any()
    )


def _iter_time_notes(field: Field) -> Iterator[str]:
    if isinstance(field, Stored) and has_times(field):
        yield f"computed with {field.title} in {TIME_UNIT_NAMES[field.column.unit]}"


def _iter_product_notes(program: Program) -> Iterator[str]:
    """A product hides the unit of a time. With a percentage it is 100 times too large, unless the form divides."""
    fields = [field for part in iter_subprograms(program) for own in iter_own_fields(part) for field in own.walk()]
    products = [field for field in fields if isinstance(field, Computed) and field.operator.name == "*"]
    yield from (note for product in products for factor in product.walk() for note in _iter_time_notes(factor))
    if not any(isinstance(field, Scalar) and field.title in ("100", "0.01") for field in fields):
        for product in products:
            for column in (column for column in product.columns if not column.is_native):
                if column.kind is Kind.NUMBER and any(text.endswith("%") for text in column.sample[:5]):
                    yield f"multiplied by {column.title} as it is written: 5% is 5, so divide by 100 for a share"


def _find_members(groups: Program) -> Program | None:
    while isinstance(groups, Apply) and groups.operator.name != "group":
        groups = groups.operands[-1]
    return groups.operands[-1] if isinstance(groups, Apply) else None


@dataclass(frozen=True)
class _Inspector:
    """It only counts rows, which an SQL engine can do too."""

    runner: Runner

    def _iter_skipped(self, field: Field, rows: Program) -> Iterator[str]:
        if field.labels == field:  # in an engine, this is one scan and not two
            count = self.runner.count(Apply(OPERATORS["blank"][0], (field, rows), rows.type))
        else:
            with_value = Apply(OPERATORS["alike"][0], (field, field, rows), rows.type)
            count = self.runner.count(rows) - self.runner.count(with_value)
        if count:
            yield f"skipped {format_count(count, 'row')} with no value for {field.title}"

    def _iter_mixed_units(self, field: Field, rows: Program, keys: tuple[Field, ...]) -> Iterator[str]:
        """A column such as Currency may give each row's amount its own unit."""
        if not (isinstance(rows.type, RowsType) and rows.type.is_table):
            return
        table = rows.type.relation
        for column in table.columns:
            if _UNIT_COLUMN_NAME.fullmatch("_".join(split_header(column.header))) and column.kind is Kind.TEXT:
                unit = Stored(table, column)
                units = Apply(
                    OPERATORS["distinct"][0], (Apply(OPERATORS["proj"][0], (unit, rows), Kind.TEXT),), Kind.TEXT
                )
                if unit not in keys and (count := self.runner.count(units)) > 1:
                    yield f"combined {field.title} over {count:,} different values of {column.title}"

    def _iter_aggregate_notes(
        self, name: str, field: Field, rows: Program, keys: tuple[Field, ...] = ()
    ) -> Iterator[str]:
        yield from self._iter_skipped(field, rows)
        if name in _REDUCTIONS and field.kind is Kind.NUMBER:
            yield from self._iter_mixed_units(field, rows, keys)
        if name not in ("count", "distinct"):
            yield from _iter_time_notes(field)
        if grain := find_repeated_grain(FUNCTIONS[name][0], (field,)):
            owner = f"row of {grain[-1].target_name}" if isinstance(grain[-1], Key) else "row of the table"
            yield f"counted {field.title} once for each {owner}"

    def _iter_ties(self, program: Apply, field: Field) -> Iterator[str]:
        expected = program.arguments[1] if program.operator.name in ("top", "bottom") else 1
        is_partitioned = any(is_call(part, "partition") for part in iter_subprograms(program))
        if not is_partitioned and (count := self.runner.count(program)) > expected:
            assert isinstance(program.type, RowsType)
            tied = format_count(count, "group" if isinstance(program.type.relation, GroupsType) else "row")
            yield f"{tied} tie on {field.title}" if expected == 1 else f"a tie on {field.title} makes it {tied}"

    def iter_notes(self, program: Program, *, may_be_empty: bool) -> Iterator[str]:
        if not isinstance(program, Apply):
            return
        name, first, operand = program.operator.name, program.arguments[0], program.operands[-1]
        for part in program.operands:
            yield from self.iter_notes(
                part, may_be_empty=may_be_empty or name in ("card", "exists", "either", "except")
            )
        if name in _REDUCTIONS and is_call(operand, "proj"):
            yield from self._iter_aggregate_notes(name, operand.arguments[0], operand.operands[-1])
        if (
            may_be_empty
            and isinstance(program.type, RowsType)
            and not self.runner.count(program)
            and self.runner.count(operand)
        ):
            yield (
                f"nothing is {describe_program(program)}"
                if name in _RANKINGS
                else f"there are no {describe_program(program)}"
            )
        for field in iter_own_fields(program):
            aggregates = list(_iter_aggregates(field))
            for aggregate in aggregates if (members := _find_members(operand)) else ():
                keys = operand.type.relation.keys  # type: ignore[union-attr]
                yield from self._iter_aggregate_notes(aggregate.operator.name, aggregate.children[0], members, keys)  # type: ignore[arg-type]
            if not aggregates and field.columns and name in (*_RANKINGS, *_COMPARISONS, "group", "partition"):
                yield from self._iter_skipped(field.labels if name in ("group", "partition") else field, operand)
        if isinstance(first, Field) and name in _RANKINGS:
            yield from self._iter_ties(program, first)


def _iter_aggregates(field: Field) -> Iterator[Aggregate]:
    """Yield the aggregates over the current groups, and not those over a related table or an inner grouping."""
    if isinstance(field, Aggregate):
        yield field
    elif not isinstance(field, GroupKey | Rollup):
        for child in field.children:
            yield from _iter_aggregates(child)


def collect_notes(program: Program, runner: Runner, *, has_answer: bool) -> tuple[str, ...]:
    notes = [note for table in list_tables(program) for note in table.notes]
    notes += [note for field in dict.fromkeys(iter_stored_fields(program)) for note in _iter_column_notes(field)]
    if isinstance(program.type, RowsType) and program.type.is_table and not program.type.outputs:
        notes += program.type.relation.column_notes.values()
    if has_answer:
        notes += _iter_product_notes(program)
        notes += _Inspector(runner).iter_notes(program, may_be_empty=False)
    return tuple(dict.fromkeys(filter(None, notes)))
