"""Beam search for the forms that give a known answer. Most are spurious; the prior ranks the correct ones first."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from funql.columns import Mask
from funql.syntax import Call, Text
from parser_model.evaluation.scoring import Target
from parser_model.steps import Machine, OperandType, Path, State, prior
from parser_model.steps.lookahead import FEATURE_BITS

_BEAM_WIDTHS = (80, 250, 250, 120, 80, 40)
"""The number of partial forms that are kept at each length, by descending prior."""
_NARROW_BEAM_WIDTHS, _MAX_FORMS_PER_LENGTH, _MAX_LIKELY_STATES = (14, 20, 16, 10, 6, 4), 60, 150
_MAX_ROW_STEPS = 3
_MAX_EXPANSION_FACTOR = 3  # expansions tried per length, as a multiple of the beam width
_RESULT_PENALTIES = {FEATURE_BITS["unchanged"]: 1.2, FEATURE_BITS["empty"]: 1.0}
_ANSWER_IN_QUESTION_PENALTY = 1.5  # not applied if the question contains "or"
_PROJECTION_MOVES = ("project", "part", "number")
_COUNT_MOVES = ("count", "distinct", "count_groups", "members", "figure", "position", "cell_count")
_BOOLEAN_MOVES = ("exists", "any_groups", "greater", "less", "equal", "column_exceeds", "column_trails")


class ScoredPath(NamedTuple):
    path: Path
    prior: float


def _find_final_steps(machine: Machine, target: Target) -> Mask:
    """Return a (steps,) mask of the final steps that could give `target` on some rows. The others are not run."""
    meaning = target.items[0].meaning if len(target.items) == 1 else None
    is_count = isinstance(meaning, float) and meaning.is_integer() and 0 <= meaning <= len(machine.links.table)
    is_boolean = target.accepts(["yes"]) or target.accepts(["no"])
    mask = np.zeros(len(machine.steps), dtype=np.bool_)
    for index, step in enumerate(machine.steps):
        name = step.move.name
        if name in _PROJECTION_MOVES:
            state = machine.apply_step(machine.initial_state, index)
            texts = state.answer.format_present() if state else []
            mask[index] = target.is_among(texts + step.columns[0].texts * (name == "project"))
        elif name in _COUNT_MOVES or name in _BOOLEAN_MOVES:
            mask[index] = is_count if name in _COUNT_MOVES else is_boolean
        elif isinstance(step.template, Call) and step.template.head.name == "if":
            mask[index] = target.is_among(
                argument.text for argument in step.template.arguments if isinstance(argument, Text)
            )
        elif name == "headers":
            mask[index] = target.is_among(column.title for column in machine.links.table.columns)
        else:
            mask[index] = name in ("key", "cells") or isinstance(meaning, float)
    return mask & machine.value_step_mask


def _iter_complete_states(
    machine: Machine, is_final_step: Mask, widths: Sequence[int], max_per_length: int | None = None
) -> Iterator[tuple[State, float]]:
    """Yield complete states with their priors, shortest first: the best `max_per_length` of each length."""
    moves = [step.move for step in machine.steps]
    pushes = np.array([not move.input_types for move in moves])
    selects_rows = np.array(
        [move.input_types == (OperandType.ROWS,) and move.output_types != (OperandType.VALUES,) for move in moves]
    )
    is_paired = np.array([move.is_paired for move in moves])
    is_searched = np.array([move.is_searched for move in moves])
    is_final_step = is_final_step & is_searched
    is_intermediate_step = ~machine.value_step_mask & (
        ~pushes | any(is_final_step[i] for i, move in enumerate(moves) if len(move.input_types) > 1)
    )
    states, scores = [machine.initial_state], np.zeros(1, dtype=np.float32)
    accumulated_scores = np.zeros((1, machine.word_scores.shape[1]), dtype=np.float32)
    for width in (*widths, 0):
        totals = scores[:, None] + prior.compute_gains(machine.word_scores, machine.costs, accumulated_scores)
        legal_mask = np.array([machine.get_legal_mask(state) for state in states]) & is_searched
        has_two_row_sets = np.array(
            [len(state.stack) > 1 and state.stack[-1].operand_type is OperandType.ROWS for state in states]
        )[:, None]
        final_mask = legal_mask & is_final_step & ~has_two_row_sets
        for parent, index in np.argwhere(final_mask)[
            np.argsort(-totals[final_mask], kind="stable")[:max_per_length]
        ].tolist():
            if (state := machine.apply_step(states[parent], index)) and state.is_viable and not state.has_empty_answer:
                yield state, float(totals[parent, index])
        at_limit = np.array([selects_rows[list(state.path)].sum() >= _MAX_ROW_STEPS for state in states])[:, None]
        expansion_mask = legal_mask & (
            (is_intermediate_step & ~(at_limit & (selects_rows | pushes))) | (has_two_row_sets & is_paired)
        )
        candidates = np.argwhere(expansion_mask)[
            np.argsort(-totals[expansion_mask], kind="stable")[: width * _MAX_EXPANSION_FACTOR]
        ]
        kept = []
        for parent, index in candidates.tolist():
            if (state := machine.apply_step(states[parent], index)) and state.is_viable:
                penalty = sum(cost for bit, cost in _RESULT_PENALTIES.items() if state.result_features & bit)
                kept.append((state, totals[parent, index] - penalty, parent, index))
                if len(kept) == width:
                    break
        if not kept:
            return
        states = [state for state, *_ in kept]
        scores, parents, indices = (np.array(column) for column in list(zip(*kept, strict=True))[1:])
        accumulated_scores = np.maximum(accumulated_scores[parents], machine.word_scores[indices])


def find_consistent_paths(machine: Machine, target: Target, max_count: int) -> list[ScoredPath]:
    """Return up to `max_count` paths whose result matches `target`, by descending prior."""
    is_consistent: dict[object, bool] = {}
    has_alternatives = "or" in machine.links.question.words
    results = []
    for state, score in _iter_complete_states(machine, _find_final_steps(machine, target), _BEAM_WIDTHS):
        entry = state.stack[0]
        if entry not in is_consistent:
            is_consistent[entry] = target.accepts(state.answer.format_present())
        if is_consistent[entry]:
            is_in_question = (
                state.result_features & FEATURE_BITS["in_question"] and state.answer.stored and not has_alternatives
            )
            results.append(ScoredPath(state.path, score - _ANSWER_IN_QUESTION_PENALTY * bool(is_in_question)))
    return sorted(results, key=lambda scored: -scored.prior)[:max_count]


def list_likely_states(machine: Machine) -> list[State]:
    """Return complete states that execute, regardless of their result, by descending prior."""
    results = sorted(
        _iter_complete_states(machine, machine.value_step_mask, _NARROW_BEAM_WIDTHS, _MAX_FORMS_PER_LENGTH),
        key=lambda pair: -pair[1],
    )
    return [state for state, _ in results[:_MAX_LIKELY_STATES]]
