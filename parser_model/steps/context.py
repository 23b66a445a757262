"""The input of every step builder: a linked question, its cue words and the column expressions of its table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from funql.columns import Column, Kind
from funql.columns.dates import Date
from funql.columns.decimals import format_number
from funql.columns.units import UNITS, convert_unit
from funql.syntax import Binary, Form, Name, Number, Text
from parser_model.linking import Links
from parser_model.linking.headers import find_unit
from parser_model.linking.question import WordMask, build_span, get_span_start, iter_runs, merge_spans
from parser_model.linking.vocabulary import FUNCTION_WORDS
from parser_model.steps.column_expressions import ColumnExpression, get_profile
from parser_model.steps.column_pairs import ColumnPairs
from parser_model.steps.cues import WEAK_CUE_LISTS, find_cues
from parser_model.steps.moves import MOVES
from parser_model.steps.step import Step

_BARE_WORD = re.compile(r"[A-Za-z]+")
_CUE_WINDOW_SIZE = 4  # the number of words before a span in which a cue applies to it


def build_literal(value: str | float | Date) -> Form:
    if isinstance(value, float):
        return Number(format_number(value))
    return Name(value.lower()) if isinstance(value, str) and _BARE_WORD.fullmatch(value) else Text(str(value))


def build_unit_conversion(form: Form, unit: str, target_unit: str) -> Form | None:
    """Convert `form` from `unit` to `target_unit`. Return None if the units are equal or incompatible."""
    if not (unit_ratio := convert_unit(1, target_unit, unit)) or unit_ratio == 1:
        return None
    symbol, factor = ("/", unit_ratio) if unit_ratio > 1 else ("*", convert_unit(1, unit, target_unit) or 0)
    return Binary(symbol, form, build_literal(float(factor)))


def get_window(span: WordMask, before: int = _CUE_WINDOW_SIZE, after: int = 3) -> WordMask:
    return build_span(max(0, get_span_start(span) - before), span.bit_length() + after) & ~span


@dataclass(frozen=True)
class QuestionContext:
    links: Links

    @cached_property
    def cues(self) -> dict[str, WordMask]:
        return find_cues(self.links.question)

    @cached_property
    def cue_span(self) -> WordMask:
        """The cue words, which need no link to the table. Excludes `WEAK_CUE_LISTS`."""
        return merge_spans(span for name, span in self.cues.items() if name not in WEAK_CUE_LISTS)

    @cached_property
    def columns(self) -> list[Column]:
        return list(self.links.headers)

    def is_named(self, column: Column) -> bool:
        return self.links.headers[column].share > 0

    def is_expression_named(self, expression: ColumnExpression) -> bool:
        return all(map(self.is_named, expression.columns))

    @cached_property
    def ordered_expressions(self) -> list[ColumnExpression]:
        """Every numeric or date view."""
        return [
            ColumnExpression.from_column(column, view)
            for column in self.columns
            for view in (*get_profile(column).ordered_views, *get_profile(column).optional_views)
            if view not in get_profile(column).optional_views
            or (self.cues[view] and (view != "items" or self.links.headers[column].share > 0.4))
        ]

    @cached_property
    def primary_expressions(self) -> list[ColumnExpression]:
        """Each column's first numeric or date view."""
        return [
            expression
            for expression in self.ordered_expressions
            if (expression.view,) == get_profile(expression.columns[0]).ordered_views[:1]
        ]

    @cached_property
    def numeric_expressions(self) -> list[ColumnExpression]:
        return [
            expression
            for expression in self.ordered_expressions
            if expression.kind is Kind.NUMBER and expression.view != "month"
        ]

    def get_label_expression(self, column: Column) -> ColumnExpression:
        return ColumnExpression.from_column(column, get_profile(column).label_view)

    @cached_property
    def column_pairs(self) -> ColumnPairs:
        return ColumnPairs(self.links, self.primary_expressions, self.cues)

    def convert_to_requested_unit(self, expression: ColumnExpression) -> ColumnExpression:
        """Convert `expression` to the unit requested for the answer, as in "the average weight in kg"."""
        words = self.links.question.words
        if expression.view == "" and expression.kind is Kind.NUMBER:
            unit = find_unit(expression.columns[0])
            for target_unit in (
                word for previous_word, word in pairwise(words) if previous_word in ("in", "many") and word != "in"
            ):
                if form := build_unit_conversion(expression.form, unit, target_unit):
                    return ColumnExpression(
                        form, expression.columns, "converted", Kind.NUMBER, (f"converted {unit} to {target_unit}",)
                    )
        return expression

    @cached_property
    def unlinked_spans(self) -> list[WordMask]:
        """Runs of words that are neither linked to the table nor cues, proper names first."""
        links, question = self.links, self.links.question
        linked_span = links.literals | merge_spans(link.span for link in links.ranges)
        linked_span |= merge_spans(cell.span for cell in links.cells if cell.match != "fuzzy")
        linked_span |= links.named
        linked_span |= self.cue_span & ~question.names
        linked_span |= merge_spans(
            1 << i for i, word in enumerate(question.words) if word in FUNCTION_WORDS or word in UNITS
        )
        return sorted(iter_runs(question.content & ~linked_span), key=lambda run: not run & question.names)

    def offer_step(
        self,
        name: str,
        template: Form,
        expression: ColumnExpression | None = None,
        *,
        span: WordMask = 0,
        match: str = "",
        strength: float = 0.0,
        cell_share: float = 0.0,
        cue_window: WordMask = -1,
        guesses: tuple[str, ...] = (),
        group_fields: tuple[Form, ...] = (),
        waive_cue: bool = False,
    ) -> Iterator[Step]:
        """Yield the step, unless its move requires a cue, `cue_window` has none and `waive_cue` is false."""
        move = MOVES[name]
        cue = self.cues[move.cue_list] & cue_window & ~span
        if cue or waive_cue or move.uncued_cost is not None:
            columns, view = (expression.columns, expression.view) if expression else ((), "")
            is_explicit = bool(span) or any(self.links.headers[column].share >= 0.5 for column in columns)
            guesses += expression.guesses if expression else ()
            yield Step(
                move,
                template,
                columns,
                view,
                match,
                span,
                strength,
                cell_share,
                cue,
                guesses,
                group_fields,
                is_explicit,
            )
