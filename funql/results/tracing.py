"""A form step by step, with what each step gave."""

from dataclasses import dataclass

from funql.execution.outputs import list_output_columns
from funql.execution.programs import Apply, Program, RowsType, iter_subprograms
from funql.execution.relation_types import GroupsType
from funql.execution.relations import Rows
from funql.results.runner import Runner

_MAX_EXAMPLES = 8


@dataclass(frozen=True)
class TraceStep:
    form: str
    """The part of the form that the step completes."""
    size: int
    unit: str
    """What `size` counts: "rows", "groups" or "values"."""
    examples: tuple[str, ...]
    """The first few values or groups, or the rows' numbers from 1. An engine's steps are only counted."""


def _trace_step(text: str, program: Apply, runner: Runner) -> TraceStep:
    part, type_ = text[slice(*program.span or (0, 0))], program.type
    unit = (
        "values" if not isinstance(type_, RowsType) else "groups" if isinstance(type_.relation, GroupsType) else "rows"
    )
    if runner.uses_sql:
        return TraceStep(part, runner.count(program), unit, ())
    denotation = program.evaluate()
    if not isinstance(denotation, Rows):
        present = denotation.find_present().nonzero()[0]
        return TraceStep(part, len(present), unit, tuple(denotation.take(present[:_MAX_EXAMPLES]).format_items()))
    first = denotation.get_indices()[:_MAX_EXAMPLES]
    if isinstance(type_, RowsType) and type_.is_table:
        return TraceStep(part, len(denotation), unit, tuple(str(row + 1) for row in first))
    return TraceStep(
        part, len(denotation), unit, tuple(list_output_columns(program, denotation.with_indices(first))[0].texts)
    )


def trace_program(text: str, program: Program, runner: Runner) -> list[TraceStep]:
    """Return the steps from the inside out. A part that the form repeats is shown once."""
    steps = (step for step in iter_subprograms(program) if isinstance(step, Apply) and step.span)
    return list(dict.fromkeys(_trace_step(text, step, runner) for step in steps))
