"""The grammar: the switches that choose a form's steps, and those by which its steps emit words in any order.

Switches refer to a column's role and never to its header, so the learnt probabilities generalize to any table.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from typing import Any

from funql.columns import Column, Kind
from parser_model.grammar.graph import Choice, Derivations, Emission
from parser_model.linking.headers import MIN_PLAIN_SHARE
from parser_model.linking.question import Question, merge_spans
from parser_model.search import list_likely_states
from parser_model.steps import Machine, OperandType, Path, State, Step, prior
from parser_model.steps.column_expressions import ColumnExpression, get_profile
from parser_model.steps.context import get_window
from parser_model.steps.lookahead import FEATURE_BITS

BACKGROUND_SWITCH = "words of no step"
RARE_TOKEN = "<rare>"

_READ_MOVES = ("project", "part", "number", "key", "totals")
_RESULT_CLASSES = ("empty", "unchanged", "in_question", "zero", "negative", "one", "all_alike", "two")
_BIGRAM_SUFFIXES = frozenset("many much long than least most".split())
_EMITTER_PROBABILITY = 0.06  # that a given emitter emits a word; the background switch has the remaining mass
_RARE_WORD_PROBABILITY, _CELL_WORD_PROBABILITY, _HEADER_WORD_PROBABILITY = 1 / 3000, 1 / 150, 1 / 20


def list_tokens(question: Question) -> list[str]:
    """Return stems, or a bigram for a word in `_BIGRAM_SUFFIXES`: "how many" differs from "many"."""
    return [
        f"{previous_word} {word}" if word in _BIGRAM_SUFFIXES and previous_word not in ("", "the") else stem
        for previous_word, word, stem in zip(("", *question.words), question.words, question.stems, strict=False)
    ]


def get_step_class(step: Step) -> str:
    """The grammar chooses between `read` (a number from the table) and `compute` (a derived number)."""
    if step.move.name in _READ_MOVES:
        return "read"
    if step.move.output_types == (OperandType.VALUES,):
        return "compute"
    return "filter" if step.span else "select"


class Productions:
    """The grammar instantiated for one question."""

    def __init__(self, machine: Machine, vocabulary: Container[str]) -> None:
        self.machine, self.links = machine, machine.links
        self.forms = list_likely_states(machine)
        """The successful derivations: the search executes each step as it chooses it."""
        self._tokens = [token if token in vocabulary else RARE_TOKEN for token in list_tokens(self.links.question)]
        self._focus_span = prior.find_focus_word(self.links)

    @cached_property
    def _column_types(self) -> dict[Column, str]:
        column_types: dict[Column, str] = {}
        for column in self.links.headers:
            column_type = column.kind.value
            if column.kind is Kind.NUMBER:
                column_type = (
                    "years"
                    if ColumnExpression.from_column(column).has_years
                    else "row numbers"
                    if get_profile(column).is_row_number
                    else column_type
                )
            column_types[column] = (
                "leftmost text"
                if column.kind is Kind.TEXT and "leftmost text" not in column_types.values()
                else column_type
            )
        return column_types

    def _get_role(self, step: Step, path: Path) -> str:
        if not step.columns:
            return "no column"
        share, column = prior.get_header_share(step, self.links), step.columns[0]
        is_reused = any(column in self.machine.steps[index].columns for index in path)
        link_label = "linked" if share > MIN_PLAIN_SHARE else "partly linked" if share else "unlinked"
        return f"{link_label} {step.view or self._column_types[column]}{', used before' * is_reused}"

    def _list_choices(self, state: State, index: int, result_features: int) -> tuple[Choice, ...]:
        """Return the choices of a step's class, its move, its column's role, and the class of its result."""
        path, step = state.path, self.machine.steps[index]
        size = ("no row", "one row", "several rows")[min(2, state.stack[-1].size)]
        previous_move = self.machine.steps[path[-1]].move.name if path else "start"
        step_class, move = get_step_class(step), step.move.name
        result_class = next((name for name in _RESULT_CLASSES if result_features & FEATURE_BITS[name]), "several")
        options_suffix = " among options" * (step_class == "read" and "or" in self.links.question.words)
        return (
            (f"after {previous_move}, on {size}", step_class),
            (f"to {step_class} after {previous_move}", move),
            (f"column of {move}", self._get_role(step, path)),
            (f"result of {move}{options_suffix}", result_class),
        )

    def build_derivations(self) -> tuple[Derivations, dict[Path, int]]:
        """Also return the node of each form and prefix. Steps with equal choices share their probability equally."""
        graph = Derivations()
        nodes: dict[Path, int] = {(): 0}
        successors = defaultdict(list)
        states: dict[Path, Any] = {(): self.machine.initial_state}
        for path in sorted({state.path[:n] for state in self.forms for n in range(1, len(state.path) + 1)}):
            successors[path[:-1]].append(path[-1])
            states[path] = self.machine.apply_step(states[path[:-1]], path[-1])
        for path, indices in successors.items():
            step_choices = {
                index: self._list_choices(states[path], index, states[*path, index].result_features)
                for index in indices
            }
            competitor_counts, prefix_nodes = Counter(choices[:3] for choices in step_choices.values()), {}
            for index, choices in step_choices.items():
                node = nodes[path]
                for choice in choices[:2]:
                    if choice not in prefix_nodes:
                        prefix_nodes[choice] = graph.add_edge(node, choice)
                    node = prefix_nodes[choice]
                nodes[*path, index] = graph.add_edge(
                    graph.add_edge(node, choices[2], 1 / competitor_counts[choices[:3]]), choices[3]
                )
        return graph, nodes

    def _build_word_emission(self, switch: str, word_index: int, weight: float) -> tuple[Choice, float]:
        token = self._tokens[word_index]
        return (switch, token), weight * (_RARE_WORD_PROBABILITY if token == RARE_TOKEN else 1)

    def _get_tag(self, word_index: int) -> str:
        return "asked header" if self._focus_span >> word_index & 1 else "header"

    def iter_step_emissions(self, index: int, word_index: int) -> Iterator[tuple[Choice, float]]:
        """A step's operator emits a word or copies its literal, and its column emits a word or copies its header."""
        step = self.machine.steps[index]
        operator_switch = f"words of {step.move.name}"
        column_switch = (
            f"words of {get_step_class(step)} on {step.view or self._column_types[step.columns[0]]}"
            if step.columns
            else operator_switch
        )
        if not step.span or step.cue >> word_index & 1 or get_window(step.span) >> word_index & 1:
            yield self._build_word_emission(operator_switch, word_index, _EMITTER_PROBABILITY)
        yield self._build_word_emission(column_switch, word_index, _EMITTER_PROBABILITY)
        if step.span >> word_index & 1:
            yield (
                (operator_switch, f"<literal {step.match}>"),
                _EMITTER_PROBABILITY * step.strength**2 / step.span.bit_count(),
            )
        elif (header_words := prior.get_header_span(step, self.links)) >> word_index & 1:
            weight = _EMITTER_PROBABILITY * prior.get_header_share(step, self.links) / header_words.bit_count()
            yield (column_switch, f"<{self._get_tag(word_index)}>"), weight

    @cached_property
    def _linked_spans(self) -> tuple[int, int]:
        cells = self.links.literals | merge_spans(cell.span for cell in self.links.cells)
        return cells, self.links.named

    def iter_background_emissions(self, word_index: int) -> Iterator[tuple[Choice, float]]:
        yield self._build_word_emission(BACKGROUND_SWITCH, word_index, 1)
        cells, headers = self._linked_spans
        if cells >> word_index & 1:
            yield (BACKGROUND_SWITCH, "<cell>"), _CELL_WORD_PROBABILITY
        if headers >> word_index & 1:
            yield (BACKGROUND_SWITCH, f"<{self._get_tag(word_index)}>"), _HEADER_WORD_PROBABILITY

    @staticmethod
    def get_background_weight(path: Sequence[int]) -> float:
        return 1 - 2 * _EMITTER_PROBABILITY * len(path)

    def iter_emissions(self, path: Path) -> Iterator[Emission]:
        for word_index in range(len(self._tokens)):
            background = [
                (choice, weight * self.get_background_weight(path))
                for choice, weight in self.iter_background_emissions(word_index)
            ]
            yield background + [
                alternative for index in path for alternative in self.iter_step_emissions(index, word_index)
            ]
