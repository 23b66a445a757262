"""Derive the step sequences that build a form, for training on questions whose form is known."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby, islice

from funql import BindingError, ExecutionError, FunqlError, Table, TableError, run
from funql.columns.text import fold_text, split_words
from funql.syntax import Binary, Call, Form, Hole, Name, get_children
from parser_model.linking.question import get_span_start
from parser_model.steps.canonicalization import canonicalize_field, canonicalize_form, iter_variants
from parser_model.steps.machine import Machine, Path, State
from parser_model.steps.prior import get_mention_span
from parser_model.steps.step import AGGREGATE, A, B

_ALL, _COUNT = Name("all"), Name("count")
_SINGLE_ROW_IDENTITY_MOVES = ("sum", "avg", "median")
_MAX_PATHS = 3


def _unify_template(template: Form, form: Form, holes: dict[Form, Form]) -> bool:
    if isinstance(template, Hole):
        return holes.setdefault(template, form) == form
    if isinstance(template, Call) and isinstance(form, Call):
        has_same_signature = template.head == form.head and len(template.arguments) == len(form.arguments)
        return has_same_signature and all(
            _unify_template(a, b, holes) for a, b in zip(template.arguments, form.arguments, strict=True)
        )
    if isinstance(template, Binary) and isinstance(form, Binary):
        return (
            template.symbol == form.symbol
            and _unify_template(template.left, form.left, holes)
            and _unify_template(template.right, form.right, holes)
        )
    return template == form


class _Deriver:
    def __init__(self, machine: Machine) -> None:
        self.machine, self.steps, self.table = machine, machine.steps, machine.links.table
        # Longer templates come first, so that one compound step is preferred to equivalent smaller steps.
        order = sorted(
            range(len(self.steps)), key=lambda i: (-len(str(self.steps[i].template)) // 20, -self.steps[i].strength)
        )
        self.templates = {i: canonicalize_form(self.steps[i].template, self.table) for i in order}

    def find_steps(self, name: str) -> list[int]:
        return [i for i, step in enumerate(self.steps) if step.move.name == name]

    def _iter_matches(self, form: Form, operand_count: int) -> Iterator[tuple[int, dict[Form, Form]]]:
        for index, template in self.templates.items():
            holes: dict[Form, Form] = {}
            if (
                len(self.steps[index].move.input_types) == operand_count
                and template != A
                and _unify_template(template, form, holes)
            ):
                yield index, holes

    def iter_unary_paths(self, form: Form) -> Iterator[Path]:
        """Yield the paths that build `form` from unary steps only."""
        if form == _ALL:
            yield ()
        for index, holes in self._iter_matches(form, 1):
            aggregate = holes.get(AGGREGATE, _COUNT)
            setters = [
                (i,)
                for i, step in enumerate(self.steps)
                if step.template == A
                and step.group_fields
                and canonicalize_field(step.group_fields[0], self.table) == aggregate
            ]
            for prefix in islice(self.iter_unary_paths(holes.get(A, _ALL)), _MAX_PATHS):
                for setter in (
                    [()] if aggregate == _COUNT or any(each[0] in prefix for each in setters) else setters[:1]
                ):
                    yield (*prefix, *setter, index)

    def _iter_operand_prefixes(self, first: Path, second: Path) -> Iterator[Path]:
        """Yield path prefixes that leave the row sets of `first` and `second` on the stack."""
        shared = tuple(index for index in first if index in second)
        left, right = (tuple(index for index in side if index not in shared) for side in (first, second))
        push, dup, swap = (tuple(self.find_steps(name)) for name in ("push", "dup", "swap"))
        if not left:
            yield shared + dup + right
        elif right:
            yield left + push + right if not shared else shared + dup + left + swap + right

    def iter_paths(self, form: Form) -> Iterator[Path]:
        yield from self.iter_unary_paths(form)
        for index, holes in self._iter_matches(form, 2):
            for second in islice(self.iter_unary_paths(holes[B]), _MAX_PATHS):
                for bound in (i for i in self.find_steps("bound") if self.templates[i] == holes[A]):
                    yield (*second[:-1], bound, second[-1], index)
                for first in islice(self.iter_unary_paths(holes[A]), _MAX_PATHS):
                    if first and first[-1:] == second[-1:]:
                        yield from (
                            (*rows, first[-1], index) for rows in self._iter_operand_prefixes(first[:-1], second[:-1])
                        )

    def sort_filters_by_mention(self, path: Path) -> list[int]:
        ordered: list[int] = []
        for is_filter, indices in groupby(path, lambda index: self.steps[index].move.is_filter):
            ordered += sorted(
                indices, key=lambda i: get_span_start(get_mention_span(self.steps[i], self.machine.links)) * is_filter
            )
        return ordered

    def apply_path(self, path: list[int], *, has_answer: bool) -> State | None:
        """Execute `path`, skipping or replacing steps that are no-ops on a single row.

        If `has_answer` is false, abstain at the first empty row set.
        """
        state = self.machine.initial_state
        for index in path:
            step, size = self.steps[index], state.stack[-1].size
            if not size and not has_answer:
                index = self.find_steps("nothing")[0]
            elif size == 1 and not self.machine.get_legal_mask(state)[index]:
                if step.move.input_types == step.move.output_types:
                    continue
                if step.move.name in _SINGLE_ROW_IDENTITY_MOVES and isinstance(
                    aggregate := self.templates[index], Call
                ):
                    index = next(
                        (i for i, template in self.templates.items() if template == aggregate.arguments[0]), index
                    )
            next_state = self.machine.apply_step(state, index) if self.machine.get_legal_mask(state)[index] else None
            if next_state is None or not next_state.is_viable:
                return None
            state = next_state
            if state.is_complete:
                return state
        return None


def _iter_missing_columns(form: Form, table: Table) -> Iterator[Name]:
    if isinstance(form, Name) and form.quoted and not table.find_column(form.name):
        yield form
    for part in get_children(form):
        yield from _iter_missing_columns(part, table)


def find_abstention_paths(machine: Machine, missing_column: str = "") -> list[Path]:
    """Return the paths that report a missing column; only those whose words match `missing_column`, if given."""
    quote_span = machine.links.question.quote
    return [
        (index,)
        for index, step in enumerate(machine.steps)
        if step.move.name == "absent"
        and (
            not missing_column
            or {word[:4] for word in split_words(missing_column)} & {word[:4] for word in quote_span(step.span).split()}
        )
    ]


def _compute_answer(form: Form, table: Table) -> set[object]:
    return {fold_text(value) if isinstance(value, str) else value for value in run(form, table).values}


def derive_paths(machine: Machine, form: Form) -> list[Path]:
    """Return paths that build `form`; an empty list if `machine` lacks the required steps.

    If `form` names, in backticks, a column that the table lacks, return the abstention paths for that column.
    """
    table = machine.links.table
    if missing_column := next(_iter_missing_columns(form, table), None):
        return find_abstention_paths(machine, missing_column.name)
    answer: set[object] = set()
    try:
        answer = _compute_answer(form, table)
    except ExecutionError:
        pass  # an operand is empty, so there is no answer
    except BindingError, TableError:
        return []
    deriver = _Deriver(machine)
    paths: dict[Path, None] = {}
    for variant in iter_variants(form, machine):
        for path in islice(deriver.iter_paths(variant), 4 * _MAX_PATHS):
            state = deriver.apply_path(deriver.sort_filters_by_mention(path), has_answer=bool(answer))
            if state and state.has_empty_answer != bool(answer):
                with suppress(FunqlError):
                    if not answer or _compute_answer(machine.build_form(state.path), table) == answer:
                        paths[state.path] = None
        if paths:
            break
    return list(paths)[:_MAX_PATHS]
