"""Executes a program in memory, or on its tables' engine."""

from dataclasses import dataclass
from typing import Literal

from funql.columns import Kind
from funql.errors import FunqlError
from funql.execution.outputs import OutputColumn, list_output_columns
from funql.execution.programs import Apply, Program, RowsType
from funql.operators import OPERATORS

EngineName = Literal["duckdb"]


@dataclass(frozen=True)
class Runner:
    uses_sql: bool

    @classmethod
    def create(cls, has_remote_table: bool, engine: EngineName | None) -> Runner:
        if engine not in (None, "duckdb"):
            raise FunqlError(
                f"there is no engine {engine!r}", hint="The one engine beside the interpreter is 'duckdb'."
            )
        return cls(has_remote_table or engine is not None)

    def run(self, program: Program) -> list[OutputColumn]:
        if not self.uses_sql:
            return list_output_columns(program, program.evaluate())
        from funql.engines.running import run_in_engine

        return run_in_engine(program)

    def count(self, program: Program) -> int:
        """Return the number of its rows, or of its values that are not blank."""
        of_rows, of_values = OPERATORS["card"]
        (column,) = self.run(
            Apply(of_rows if isinstance(program.type, RowsType) else of_values, (program,), Kind.NUMBER)
        )
        return int(column.values.items[0])
