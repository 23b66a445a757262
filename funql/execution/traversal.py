"""Walks a program's subprograms and fields."""

from collections.abc import Iterator

from funql.execution.fields import Field, Scalar, Stored
from funql.execution.linked_fields import Lookup, Rollup, get_key_field
from funql.execution.programs import Apply, Program, Scan, iter_subprograms
from funql.table import Table


def iter_own_fields(program: Program) -> Iterator[Field]:
    """Yield the fields that are arguments of `program` itself."""
    for argument in program.arguments if isinstance(program, Apply) else ():
        yield from (
            item for item in (argument if isinstance(argument, tuple) else (argument,)) if isinstance(item, Field)
        )


def iter_all_subprograms(program: Program) -> Iterator[Program]:
    """As `iter_subprograms`, and also those within fields."""
    for subprogram in iter_subprograms(program):
        for field in iter_own_fields(subprogram):
            for node in field.walk():
                if isinstance(node, Scalar):
                    yield from iter_all_subprograms(node.program)
        yield subprogram


def iter_stored_fields(program: Program) -> Iterator[Stored]:
    """Yield every view of a stored column that `program` computes with."""
    for subprogram in iter_all_subprograms(program):
        for node in (node for field in iter_own_fields(subprogram) for node in field.walk()):
            if isinstance(node, Stored):
                yield node
            for key in (node.key,) if isinstance(node, Lookup) else node.path if isinstance(node, Rollup) else ():
                yield from (get_key_field(key), get_key_field(key, of_target=True))


def list_tables(program: Program) -> list[Table]:
    """Return the tables that `program` reads. The first is the one that its result's rows are of."""
    scans = [subprogram for subprogram in iter_all_subprograms(program) if isinstance(subprogram, Scan)]
    tables = [scan.type.relation for scan in reversed(scans)]
    return list(
        dict.fromkeys(
            [*tables, *(field.table for field in iter_stored_fields(program) if field.table.flipped_from is None)]
        )
    )


def measure_depth(node: Program | Field) -> int:
    if isinstance(node, Field):
        children: list[Program | Field] = [node.program] if isinstance(node, Scalar) else list(node.children)
    else:
        children = [*(node.operands if isinstance(node, Apply) else ()), *iter_own_fields(node)]
    return 1 + max(map(measure_depth, children), default=0)
