"""The stack machine: the successor function shared by the search, the training softmax and the beam."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from funql import FormError
from funql.binding import bind
from funql.columns import Kind, Mask
from funql.execution.programs import Program, RowsType, Type
from funql.execution.relation_types import GroupsType
from funql.execution.relations import Denotation, Rows, Values
from funql.syntax import Call, Form, Name, Number, fill_holes
from parser_model.linking import Links
from parser_model.linking.question import WordMask, get_span_start, merge_spans
from parser_model.pooling import Breakdown
from parser_model.proposals import Candidate
from parser_model.steps import lookahead, prior
from parser_model.steps.context import QuestionContext
from parser_model.steps.filters import iter_cross_column_disjunctions, iter_explicit_filters
from parser_model.steps.groups import iter_group_steps
from parser_model.steps.implicit_filters import iter_implicit_filters
from parser_model.steps.lookahead import FEATURE_BITS
from parser_model.steps.measures import iter_value_steps
from parser_model.steps.selections import iter_selection_steps
from parser_model.steps.step import A, B, OperandType, Precondition, Step
from parser_model.steps.unanswerable import iter_unanswerable_steps
from parser_model.steps.unpivot import iter_unpivot_steps

T = TypeVar("T")

Path = tuple[int, ...]
"""A form, as the indices of its steps in `Machine.steps`."""

MAX_STEPS = 10
"""The maximum number of steps in a form."""
_MAX_FILTERS = 90
_ALL, _COUNT = Name("all"), Name("count")
_ABSTAINING_MOVES = ("nothing", "absent")


@dataclass(slots=True, eq=False)
class StackEntry:
    """A denotation on the stack. Equal row sets share one entry, so each step is executed on them once."""

    denotation: Denotation
    type: Type
    operand_type: OperandType
    size: int
    result_features: int
    group_fields: tuple[Form, ...] = ()
    """For groups: their key and their aggregate."""
    results: dict[int | tuple[int, StackEntry], StackEntry | None] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class State:
    """A partial form."""

    stack: tuple[StackEntry, ...]
    path: Path = ()
    used_span: WordMask = 0
    result_features: int = 0
    """The `FEATURE_BITS` of the last step's result."""
    is_unfiltered: bool = True
    """Whether no step has yet filtered the rows or groups on top of the stack."""

    @property
    def is_complete(self) -> bool:
        return len(self.stack) == 1 and self.stack[0].operand_type is OperandType.VALUES

    @property
    def has_empty_answer(self) -> bool:
        return self.is_complete and not self.stack[0].size

    @property
    def is_viable(self) -> bool:
        return bool(self.result_features & FEATURE_BITS["runs"])

    @property
    def answer(self) -> Values:
        values = self.stack[-1].denotation
        assert isinstance(values, Values)
        return values


def _build_steps(context: QuestionContext) -> list[Step]:
    filters = sorted(
        iter_explicit_filters(context), key=lambda step: -step.strength - 0.3 * bool(step.cue or not step.move.cue_list)
    )
    all_filters = [*filters[:_MAX_FILTERS], *iter_implicit_filters(context)]
    other_steps = (
        step
        for builder in (
            iter_selection_steps,
            iter_group_steps,
            iter_unpivot_steps,
            iter_value_steps,
            iter_unanswerable_steps,
        )
        for step in builder(context)
    )
    return [*all_filters, *iter_cross_column_disjunctions(context, all_filters), *other_steps]


def _rearrange_stack[T](name: str, stack: tuple[T, ...], create_item: Callable[[], T]) -> tuple[T, ...]:
    """Return `stack` after a move with no inputs. "bound" inserts its value below the rows it is compared with."""
    if name in ("dup", "swap"):
        return (*stack, stack[-1]) if name == "dup" else stack[::-1]
    return (*stack, create_item()) if name == "push" else (create_item(), *stack)


def _resolve_template(step: Step, group_fields: tuple[Form, ...]) -> Form:
    """Return `step.template`, with `group_fields` substituted for `KEY` and `AGGREGATE` if it takes groups."""
    if step.move.input_types != (OperandType.GROUPS,):
        return step.template
    template = fill_holes(step.template, (A, B, *group_fields))
    if isinstance(template, Call) and template.head == Name("proj") and isinstance(template.arguments[0], Name):
        return Call(template.arguments[0], template.arguments[1:])
    return template


def _update_group_fields(step: Step, previous_fields: tuple[Form, ...]) -> tuple[Form, ...]:
    if step.move.output_types != (OperandType.GROUPS,):
        return ()
    return (*previous_fields[:1], *step.group_fields, *(previous_fields[1:] or [_COUNT]))[:2]


def _is_satisfied(precondition: Precondition, size: int, is_unfiltered: bool) -> bool:
    if precondition is Precondition.FILTERED:
        return size == 1 or (size > 1 and not is_unfiltered)
    if precondition is Precondition.UNFILTERED:
        return is_unfiltered
    return (
        precondition is Precondition.NONE
        or size
        in {Precondition.NON_EMPTY: (1, 2), Precondition.SINGLE: (1,), Precondition.MULTIPLE: (2,)}[precondition]
    )


class Machine:
    """The steps available for one question over one table, and their transitions."""

    def __init__(self, links: Links) -> None:
        self.links, self.context = links, QuestionContext(links)
        self.steps = _build_steps(self.context)
        self.word_scores = prior.compute_word_scores(self.steps, links)
        self.costs = prior.compute_costs(self.steps, links)
        self._words = frozenset(links.question.words)
        self._programs: dict[tuple[object, ...], Program | None] = {}
        self._entries: dict[tuple[object, ...], StackEntry] = {}
        self._masks_by_type: dict[tuple[object, ...], Mask] = {}
        self._masks_by_used_span: dict[WordMask, Mask] = {}
        table = links.table
        self._boundary_rows = (
            (int(table.body.argmax()), len(table) - 1 - int(table.body[::-1].argmax())) if len(table) else None
        )
        self.initial_state = State((self._intern_entry(Rows(table, table.body), RowsType(table)),))
        self._empty_answer = self._intern_entry(Values(Kind.NUMBER, np.zeros(0)), Kind.NUMBER)

    def get_legal_mask(self, state: State) -> Mask:
        """Return a (steps,) mask of the steps that `state`'s types, size and unused words allow. Executes no step."""
        top = state.stack[-1]
        key = (tuple(operand.operand_type for operand in state.stack), min(top.size, 2), state.is_unfiltered)
        if key not in self._masks_by_type:
            self._masks_by_type[key] = np.array([_is_applicable(step, *key) for step in self.steps])
        if state.used_span not in self._masks_by_used_span:
            self._masks_by_used_span[state.used_span] = np.array(
                [not step.span & state.used_span for step in self.steps]
            )
        legal_mask = self._masks_by_type[key] & self._masks_by_used_span[state.used_span]
        legal_mask[[index for index in state.path if self.steps[index].move.is_filter and len(state.stack) == 1]] = (
            False
        )
        return legal_mask & self.value_step_mask if len(state.path) >= MAX_STEPS - 1 else legal_mask

    @cached_property
    def value_step_mask(self) -> Mask:
        return np.array(
            [step.move.output_types == (OperandType.VALUES,) and bool(step.move.input_types) for step in self.steps]
        )

    def apply_step(self, state: State, index: int) -> State | None:
        """Execute the legal step at `index`. Return None if it fails or has no effect.

        A state with an empty result is not viable, unless the step `is_explicit`. An explicit step is also kept when
        it has no effect, so that no stated condition is dropped because of its result.
        """
        step, stack = self.steps[index], state.stack
        move, top, used_span = step.move, stack[-1], state.used_span | step.span
        path = (*state.path, index)
        if move.name in _ABSTAINING_MOVES:
            return State((self._empty_answer,), path, used_span, FEATURE_BITS["runs"])
        if not move.input_types:
            if move.name == "push" and used_span:
                # The second operand must be mentioned after the first: this halves the forms and orients "more than".
                used_span |= (1 << get_span_start(used_span)) - 1
            stack = _rearrange_stack(move.name, stack, lambda: self._evaluate_constant(step.template))
            return State(stack, path, used_span, FEATURE_BITS["runs"] | stack[-1].result_features)
        result = self._execute_step(index, stack[-len(move.input_types) :])
        if (
            result
            and not result.size
            and top.size
            and result.operand_type is OperandType.GROUPS
            and self.links.table.is_sample
        ):
            result = top  # groups of the full table are larger than the sample's, so some may pass the filter
        if result is None or (result is top and not step.is_explicit):
            return None
        below, result_features = stack[: -len(move.input_types)], result.result_features
        if result.operand_type is not OperandType.VALUES:
            result_features |= lookahead.compute_change_features(result.size, top.size, result is top)
        elif below:
            other = self._execute_step(index, below) if below[0].operand_type is OperandType.ROWS else below[0]
            if (
                other is None
                or other.size != 1
                or result.size != 1
                or (below[0] is top and not state.result_features & FEATURE_BITS["unchanged"])
            ):
                return None
            below = (other,)
        if result.size or step.is_explicit:
            result_features |= FEATURE_BITS["runs"]
        return State((*below, result), path, used_span, result_features, move.output_types != move.input_types)

    def expand_state(self, state: State, indices: Sequence[int]) -> tuple[NDArray[np.uint32], list[State | None]]:
        """Execute the steps at `indices`. Return (steps,) result features and those steps' successor states.

        For every other step only the `fits` bit is computed.
        """
        result_features = self.get_legal_mask(state).astype(np.uint32)
        children = [self.apply_step(state, index) for index in indices]
        result_features[list(indices)] |= np.array(
            [child.result_features if child else 0 for child in children], dtype=np.uint32
        )
        return result_features, children

    def apply_path(self, path: Path) -> State:
        state = self.initial_state
        for index in path:
            state = self.apply_step(state, index)  # type: ignore[assignment]
        return state

    def build_form(self, path: Path) -> Form:
        """Return the form of `path`. For an abstaining path, return the form of the rows before the abstention."""
        stack: tuple[Form, ...] = (_ALL,)
        group_fields: tuple[Form, ...] = ()
        for step in (self.steps[index] for index in path):
            input_count, template = len(step.move.input_types), _resolve_template(step, group_fields)
            if not input_count:
                stack = _rearrange_stack(step.move.name, stack, lambda: template)  # noqa: B023
            elif step.move.is_paired:
                stack = tuple(
                    operand if isinstance(operand, Number) else fill_holes(template, (operand,)) for operand in stack
                )
            else:
                stack = (*stack[:-input_count], fill_holes(template, stack[-input_count:]))
            group_fields = _update_group_fields(step, group_fields)
        return stack[-1]

    def build_candidate(self, path: Path, probability: float) -> Candidate:
        steps = [self.steps[index] for index in path]
        guesses = tuple(guess for step in steps for guess in step.guesses)
        missing_span = merge_spans(step.span for step in steps if step.move.name in ("missing", "absent"))
        return Candidate(
            self.build_form(path),
            probability,
            merge_spans(step.span for step in steps),
            guesses,
            missing_span=missing_span,
        )

    def _evaluate_constant(self, form: Form) -> StackEntry:
        program = bind(form, self.links.table)
        return self._intern_entry(program.evaluate(), program.type)

    def _execute_step(self, index: int, operands: tuple[StackEntry, ...]) -> StackEntry | None:
        results = operands[-1].results
        key = index if len(operands) == 1 else (index, operands[0])
        if key not in results:
            results[key] = None
            group_fields = operands[-1].group_fields
            program = self._get_program(index, tuple(operand.type for operand in operands), group_fields)
            if program is not None:
                try:
                    denotation = program.evaluate([operand.denotation for operand in operands])
                    results[key] = self._intern_entry(
                        denotation, program.type, _update_group_fields(self.steps[index], group_fields)
                    )
                except FormError:
                    return None
        return results[key]

    def _get_program(self, index: int, types: tuple[Type, ...], group_fields: tuple[Form, ...]) -> Program | None:
        key = (index, types, group_fields)
        if key not in self._programs:
            try:
                self._programs[key] = bind(_resolve_template(self.steps[index], group_fields), self.links.table, types)
            except FormError:
                self._programs[key] = None
        return self._programs[key]

    def _intern_entry(self, denotation: Denotation, type_: Type, group_fields: tuple[Form, ...] = ()) -> StackEntry:
        if isinstance(denotation, Rows) and isinstance(type_, RowsType) and type_.is_breakdown:
            denotation = Breakdown.from_rows(denotation)
        if isinstance(denotation, Values):
            result_features, size = lookahead.compute_value_features(denotation, self._words)
            return StackEntry(denotation, type_, OperandType.VALUES, size, result_features)
        assert isinstance(type_, RowsType)
        content = np.packbits(denotation.mask) if denotation.order is None else denotation.get_indices()
        key = (denotation.relation, content.tobytes(), group_fields)
        entry = self._entries.get(key)
        if entry is None:
            size, operand_type = (
                len(denotation),
                OperandType.GROUPS
                if isinstance(type_.relation, GroupsType)
                else OperandType.ROWS
                if type_.is_table
                else OperandType.CELLS,
            )
            result_features = lookahead.compute_row_features(
                denotation, size, self._boundary_rows if operand_type is OperandType.ROWS else None
            )
            entry = self._entries[key] = StackEntry(
                denotation, type_, operand_type, size, result_features, group_fields
            )
        return entry


def _is_applicable(step: Step, operand_types: tuple[OperandType, ...], size: int, is_unfiltered: bool) -> bool:
    move = step.move
    if move.name == "nothing":
        return not size
    if not move.input_types:
        return operand_types == (OperandType.ROWS,) * (1 + (move.name == "swap")) and _is_satisfied(
            move.precondition, size, is_unfiltered
        )
    if operand_types[-len(move.input_types) :] != move.input_types:
        return False
    if len(operand_types) > len(move.input_types) and move.output_types != move.input_types:
        # MULTIPLE is relaxed, because the other operand may have several rows.
        precondition = Precondition.NON_EMPTY if move.precondition is Precondition.MULTIPLE else move.precondition
        return (
            move.is_paired
            and (not is_unfiltered or operand_types[0] is OperandType.VALUES)
            and _is_satisfied(precondition, size, is_unfiltered)
        )
    return _is_satisfied(move.precondition, size, is_unfiltered)
