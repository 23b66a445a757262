"""A step: one move of a typed stack machine that builds a form from the inside out."""

import enum
from dataclasses import dataclass

from funql.columns import Column
from funql.syntax import Form, Hole
from parser_model.linking.question import WordMask

A: Form = Hole(0)
B: Form = Hole(1)
"""A template's operands, from the bottom of the stack up."""
KEY, AGGREGATE = Hole(2), Hole(3)
"""In a template that takes groups: their grouping key, and the aggregate that they are compared by."""


class OperandType(enum.Enum):
    """The type of an operand on the stack."""

    ROWS = enum.auto()
    GROUPS = enum.auto()
    CELLS = enum.auto()
    """The unpivoted cells of a set of rows."""
    VALUES = enum.auto()


class Precondition(enum.Enum):
    """The condition that the top of the stack must satisfy for a step to be legal."""

    NONE = enum.auto()
    NON_EMPTY = enum.auto()
    SINGLE = enum.auto()
    MULTIPLE = enum.auto()
    FILTERED = enum.auto()
    """A single row, or several that an earlier step selected."""
    UNFILTERED = enum.auto()


@dataclass(frozen=True)
class Move:
    """A kind of step: its type signature and its cost under the prior."""

    name: str
    input_types: tuple[OperandType, ...]
    output_types: tuple[OperandType, ...]
    precondition: Precondition
    cost: float
    cue_list: str = ""
    """The key in `CUES` of the words that trigger the move."""
    uncued_cost: float | None = 0.0
    """The added cost when the question has no cue word; None if the step is then not offered."""
    is_paired: bool = False
    """Whether it also applies to each of two row sets, which leaves two values to compare."""
    is_searched: bool = True
    """Whether the search from answers tries it. Other moves are learnt from generated questions with known forms."""
    is_filter: bool = False
    """Whether it is a per-row predicate, so that such steps commute."""


@dataclass(frozen=True)
class Step:
    """Pops `move.input_types` into the holes of `template`, and pushes the resulting denotation."""

    move: Move
    template: Form
    columns: tuple[Column, ...] = ()
    view: str = ""
    match: str = ""
    """How its literal was linked: a cell link's `match`, or a number's `style`."""
    span: WordMask = 0
    """The question words that it consumes. The spans of a form's steps are disjoint."""
    strength: float = 0.0
    """The linker's confidence in `span`, from 0 to 1."""
    cell_share: float = 0.0
    """The fraction of the cell's text that `span` matches."""
    cue: WordMask = 0
    """The cue words that trigger it."""
    guesses: tuple[str, ...] = ()
    """User-facing notes on how its literals were linked."""
    group_fields: tuple[Form, ...] = ()
    """The `KEY` of the groups that it creates, or the `AGGREGATE` that it assigns to them."""
    is_explicit: bool = False
    """Whether the question names its value or column. If so, it is viable even if it keeps all rows or none."""
