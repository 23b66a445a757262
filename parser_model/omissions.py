"""Detect question words that a candidate omits. Omissions are verifier features, and some reject the candidate."""

import enum
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from funql.columns import Column, Kind
from funql.columns.text import split_words
from funql.syntax import Binary, Call, Form, Name, get_children
from parser_model.linking import Links
from parser_model.linking.literals import CLOCK_TIME
from parser_model.linking.places import find_aliases
from parser_model.linking.question import (
    WordMask,
    build_span,
    get_span_start,
    iter_runs,
    iter_word_indices,
    merge_spans,
)
from parser_model.linking.vocabulary import NEGATING_PREFIX
from parser_model.proposals import Candidate
from parser_model.steps.column_expressions import ColumnExpression, get_profile
from parser_model.steps.context import QuestionContext
from parser_model.steps.prior import find_focus_word

_MAX_COUNTRY_WORDS = 3
_VALUE_PREPOSITIONS = frozenset({"for", "from", "in", "at"})
_ROW_SUBSET_PREFIXES = (("of", "the"), ("for", "the"), ("among", "the"))
_IDENTIFIER_WORDS = frozenset("id name no code ref number".split())
_REQUIRED_OPERATORS = {
    "average mean avg": {"avg"},
    "median": {"median"},
    "sum": {"sum", "+", "card"},
    "percent percentage pct share proportion fraction ratio": {"/"},
    "unique distinct": {"distinct", "group", "proj"},
}
"""Maps question words to operators, of which the form must contain at least one."""
_ARITHMETIC_SYMBOLS = {"times": "*", "multiplied": "*", "minus": "-", "plus": "+", "divided": "/"}
"""Words that denote an arithmetic operator when they occur between two column names."""
_CHANGE_STEMS = frozenset("chang growth grow grew increas decreas".split())
_RATE_HEADER = re.compile(r"%|percent|\b(?:pct|pc|share|rate|ratio|avg|average|mean|median)\b", re.IGNORECASE)
_BOOLEAN_OPERATORS = frozenset("exists > < >= <= = if".split())
_UNIVERSAL_QUANTIFIER = re.compile(
    r"(?<!\bat )(?<!\bof )\b(?:all(?!-)|always|each|every(?:one|body|thing)?)\b", re.IGNORECASE
)
"""In a yes/no question it rules out `exists`, which one row satisfies."""


class Omission(enum.Enum):
    """The member names are stored in `verifier.json` as feature names."""

    STRANGER = enum.auto()
    """A name that does not occur in the table."""
    LITERAL = enum.auto()
    """A number, a date or a cell."""
    FLAG = enum.auto()
    """A Boolean column."""
    OPERATION = enum.auto()
    """A word such as "average", or the leading verb of a yes/no question."""
    MEASURE = enum.auto()
    """A numeric column."""
    UNPLACED = enum.auto()
    """Unlinked words that may refer to the output column or to a subset of the rows."""
    HEADER = enum.auto()
    """Any other column. Its header may only be the noun for the table's rows."""
    PLAINER_COLUMN = enum.auto()
    """The closest header match: Drug Name for "drugs", not Drug Class; the first of several dates."""


_REJECTING_OMISSIONS = frozenset(Omission) - {Omission.HEADER, Omission.PLAINER_COLUMN}


def _iter_symbols(form: Form) -> Iterator[str]:
    if isinstance(form, Name):
        yield from (form.name, *form.view.split("."))
    elif isinstance(form, Binary):
        yield form.symbol
    for child in get_children(form):
        yield from _iter_symbols(child)


@dataclass(frozen=True)
class OmissionDetector:
    context: QuestionContext

    @property
    def links(self) -> Links:
        return self.context.links

    @cached_property
    def _unknown_names(self) -> list[WordMask]:
        """Unlinked names, locations and single words ("for parrots"). A name after "the" is the table's subject."""
        question, unlinked = (
            self.links.question,
            merge_spans(self.context.unlinked_spans) & ~merge_spans(cell.span for cell in self.links.cells),
        )
        words, subject = question.words, 0
        for i in iter_word_indices(question.names & ~1):
            subject |= ((words[i - 1] == "the" and not question.names >> i - 1 & 1) or subject >> i - 1 & 1) << i
        names = question.names & ~subject
        for start in iter_word_indices(unlinked):
            for end in range(start + 1, min(start + _MAX_COUNTRY_WORDS, len(words)) + 1):
                names |= build_span(start, end) * bool(find_aliases(" ".join(words[start:end])))
        isolated_words = (
            run
            for run in iter_runs(unlinked & ~1)
            if words[get_span_start(run) - 1] in _VALUE_PREPOSITIONS and not run << 1 & question.content & ~run
        )
        return list(iter_runs((names | merge_spans(isolated_words)) & unlinked))

    @cached_property
    def _literal_spans(self) -> list[WordMask]:
        links, content_or_names = self.links, self.links.question.content | self.links.question.names
        spans = [number.span for number in links.numbers if number.style in ("number", "duration")]
        spans += [date.span for date in links.dates]
        spans += [links.question.find_span(*time.span()) for time in CLOCK_TIME.finditer(links.question.text)]
        return spans + [
            cell.span
            for cell in links.cells
            if cell.share == 1
            and cell.span & content_or_names
            and not cell.is_shadowed
            and (cell.column.is_deferred or len(cell.column.texts) > 1)
            for phrase in [links.question.quote(cell.span)]
            if cell.match != "alias" or find_aliases(phrase) or NEGATING_PREFIX.match(phrase)
        ]

    @cached_property
    def _required_operations(self) -> list[tuple[WordMask, frozenset[str]]]:
        question, cues, named = self.links.question, self.context.cues, self.links.named
        found = [
            (1 << i, frozenset(operators))
            for phrases, operators in _REQUIRED_OPERATORS.items()
            for i, word in enumerate(question.words)
            if word in phrases.split() and not self.links.literals << 1 >> i & 1
            if not (word == "share" and named >> i + 1 & 1)  # as in "share price"
        ]
        for i in iter_word_indices(named >> 1 & named << 1 | named >> 1 & named << 2 | named >> 2 & named << 1):
            if question.words[i] in _ARITHMETIC_SYMBOLS:
                found.append((1 << i, frozenset(_ARITHMETIC_SYMBOLS[question.words[i]])))
        if cues["percent"]:
            found += [
                (1 << i, frozenset("-"))
                for i in iter_word_indices(cues["change"])
                if question.stems[i] in _CHANGE_STEMS
            ]
        if cues["truth"] & 1 and (match := _UNIVERSAL_QUANTIFIER.search(question.text)):
            found.append((question.find_span(*match.span()), _BOOLEAN_OPERATORS - {"exists"}))
        return found + [(1, _BOOLEAN_OPERATORS)] * (cues["truth"] & 1 and "or" not in question.words)

    @cached_property
    def _preferred_column_pairs(self) -> list[tuple[Column, Column]]:
        """Pairs `(column, preferred)`, where the question has no word that selects `column` over `preferred`."""
        headers, columns_with_cells = (
            self.links.headers,
            {cell.column for cell in self.links.cells if not cell.is_shadowed},
        )
        exact_columns = [
            column
            for column, header in headers.items()
            if header.span and _IDENTIFIER_WORDS.issuperset(set(split_words(header.text)) - header.matched)
        ]
        pairs = [
            (column, other)
            for column, header in headers.items()
            if header.span
            and column not in exact_columns
            and column not in columns_with_cells
            and column.kind is Kind.TEXT
            for other in exact_columns
            if not header.span & ~headers[other].span
        ]
        dates = [column for column in headers if column.kind is Kind.DATE]
        return pairs + [(item, dates[0]) for item in dates[1:] if not headers[item].span & ~headers[dates[0]].span]

    def _iter_column_omissions(self, symbols: set[str], covered: WordMask) -> Iterator[tuple[Omission, WordMask]]:
        for column, header in self.links.headers.items():
            if header.span & ~covered & self.links.question.content and header.is_plain:
                is_measure = (
                    column.kind is Kind.NUMBER
                    and column.index > 0
                    and not get_profile(column).is_row_number
                    and not ColumnExpression.from_column(column).has_years
                )
                if get_profile(column).boolean_values:
                    yield Omission.FLAG, header.span
                elif header.share == 1:
                    yield (
                        Omission.MEASURE if is_measure and header.span & ~self._row_noun else Omission.HEADER,
                        header.span,
                    )
        if any(column.name in symbols and other.name not in symbols for column, other in self._preferred_column_pairs):
            yield Omission.PLAINER_COLUMN, 0

    @cached_property
    def _row_noun(self) -> WordMask:
        """The noun for the rows, such as "episodes" in "how many episodes". It may also match a row-number column."""
        return find_focus_word(self.links) | merge_spans(
            header.span for header in self.links.headers.values() if header.text.endswith("#")
        )

    def _find_output_column(self, form: Form) -> Column | None:
        """Return the column that `form` outputs or aggregates."""
        while isinstance(form, Call) and form.head.name in ("distinct", "sum", "avg", "median"):
            form = form.arguments[0]
        return self.links.table.columns_by_name.get(form.head.name) if isinstance(form, Call) else None

    def _find_unresolved_span(self, candidate: Candidate, column: Column | None, is_count: bool) -> WordMask:
        """Return the span of an `Omission.UNPLACED`, or 0. `column` is the output column of `candidate`."""
        question, form = self.links.question, candidate.form
        for run in (run for run in self.context.unlinked_spans if not candidate.used and get_span_start(run) > 1):
            if question.words[get_span_start(run) - 2 : get_span_start(run)] in _ROW_SUBSET_PREFIXES:
                return run
        used_cells = [cell for cell in self.links.cells if cell.span & candidate.used and not cell.is_shadowed]
        is_one_row = len(used_cells) == 1 and used_cells[0].equals and not get_profile(used_cells[0].column).has_repeats
        if is_count and is_one_row and question.words[0] == "how":
            # "how many floors has X" counts no rows
            return find_focus_word(self.links) & merge_spans(self.context.unlinked_spans)
        if column is None or column not in self.links.headers or self.links.headers[column].span:
            return 0
        first_text = next((item for item in self.links.headers if item.kind is Kind.TEXT), None)
        is_row_label = (
            column is first_text or column.index == 0 or not get_profile(column).has_repeats
        ) and column.kind is Kind.TEXT
        is_time = column.kind is Kind.DATE or ColumnExpression.from_column(column).has_years
        has_used_cell = any(cell.column is column and cell.span & candidate.used for cell in self.links.cells)
        is_default_amount = column.name in ("amount", "amt", "value", "total") and not str(form).startswith(column.name)
        return (
            0
            if is_row_label or is_time or has_used_cell or is_default_amount
            else next(iter(self.context.unlinked_spans), 0)
        )

    def find_omissions(self, candidate: Candidate) -> list[tuple[Omission, WordMask]]:
        """A `candidate` with a `missing_span` has no omissions, unless that span is a misspelt cell."""
        if candidate.missing_span:
            fuzzy_spans = (cell.span for cell in self.links.cells if cell.match == "fuzzy" and cell.share == 1)
            return [(Omission.LITERAL, candidate.missing_span)] * (candidate.missing_span in fuzzy_spans)
        headers, symbols = self.links.headers, set(_iter_symbols(candidate.form))
        used_headers = [header for column, header in headers.items() if column.name in symbols]
        covered, cue_span = candidate.used | merge_spans(header.span for header in used_headers), self.context.cue_span
        explained = covered | cue_span | self.links.named
        found = [(Omission.STRANGER, span) for span in self._unknown_names if not span & covered]
        found += [(Omission.LITERAL, span) for span in dict.fromkeys(self._literal_spans) if not span & explained]
        output_column, is_count = self._find_output_column(candidate.form), str(candidate.form).startswith("card(")
        if is_count and self.links.question.words[0] in ("which", "who", "list") and not self.context.cues["count"]:
            found.append((Omission.OPERATION, 1))
        for span, operators in self._required_operations:
            is_stored = "/" in operators and any(_RATE_HEADER.search(item.text) for item in used_headers)
            is_stored |= operators == _BOOLEAN_OPERATORS and bool(
                output_column and output_column.kind is Kind.TEXT and get_profile(output_column).boolean_values
            )
            if not (
                span & covered or is_stored or symbols & operators or ("proj" in operators and "card" not in symbols)
            ):
                found.append((Omission.OPERATION, span))
        found += dict(self._iter_column_omissions(symbols, covered | cue_span)).items()
        return found + [
            (Omission.UNPLACED, span)
            for span in [self._find_unresolved_span(candidate, output_column, is_count)]
            if span
        ]

    def find_omitted_literals(self, candidate: Candidate) -> WordMask:
        """Return the span of the names and numbers that `candidate` omits."""
        omitted_spans = (
            span for kind, span in self.find_omissions(candidate) if kind in (Omission.STRANGER, Omission.LITERAL)
        )
        return merge_spans(omitted_spans) & (self.links.question.names | self.links.literals)

    def find_rejection_reason(self, candidate: Candidate) -> str:
        """Return why `candidate` must not be the answer, or an empty string."""
        for omission, span in self.find_omissions(candidate):
            quoted = self.links.question.quote(span)
            if omission is Omission.STRANGER:
                return f"the table does not mention '{quoted}'"
            if omission in _REJECTING_OMISSIONS:
                return f"the best reading makes no use of '{quoted}'"
        return ""
