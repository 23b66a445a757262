"""What happens to a question before a parser reads it: its table is chosen, and its terms and dates are resolved."""

import datetime
import re
from dataclasses import dataclass, replace
from functools import lru_cache

from funql import FormError, GlossaryError
from funql.binding import Scope
from funql.binding.periods import PERIOD_PATTERNS, resolve_match
from funql.columns import Kind
from funql.columns.text import fold_text, split_words
from funql.syntax import Form
from funql.table import Schema, Table
from parser_model.derived_table import DerivedTable, derive_table
from parser_model.linking import link_question
from parser_model.linking.glossary import find_terms
from parser_model.linking.headers import link_header
from parser_model.linking.question import Question, merge_spans, stem_words

# After these, "last year" is the last one in the table.
_DETERMINER = re.compile(r"(?i)\b(?:the|their|his|her|its|\w+'s)\s+$")
_PREPOSITION = re.compile(r"(?i)\b(?:in|for|during|over|within|from|of|on)\s+(?:the\s+)?$|\bthe\s+$|$")
_BOUND = re.compile(r"(?i)\b(?:before|after|since|until)\s+$")


@dataclass(frozen=True)
class PreparedQuestion:
    text: str
    derived: DerivedTable
    guesses: tuple[str, ...] = ()


def _format_period(first: datetime.date, last: datetime.date) -> str:
    is_whole = first.day == 1 and (last + datetime.timedelta(days=1)).day == 1 and first.year == last.year
    if is_whole and last.month - first.month in (0, 11):
        return f"in {first:%B %Y}" if first.month == last.month else f"in {first.year}"
    return f"on {first}" if first == last else f"between {first} and {last}"


def _resolve_periods(text: str, scope: Scope, table: Table) -> tuple[str, list[str]]:
    """Replace "last quarter" and the like with literal dates, unless the table itself has those words."""
    guesses = []
    for pattern in PERIOD_PATTERNS:
        for match in reversed(list(pattern.finditer(text))):
            before, phrase = text[: match.start()], split_words(match[0])
            is_literal = any(
                column.find_phrase(phrase) or fold_text(match[0]) in fold_text(column.header)
                for column in table.columns
            )
            has_dates = any(column.kind is Kind.DATE and (column.date_keys > 1e7).any() for column in table.columns)
            if is_literal or not has_dates or ("offset" in match.groupdict() and _DETERMINER.search(before)):
                continue
            try:
                first, last = resolve_match(
                    match, scope.today or datetime.date.today(), scope.glossary.fiscal_year_start
                )
            except ValueError, OverflowError:  # outside the calendar
                continue
            if bound := _BOUND.search(before):
                literal = str(first if bound[0].lower().startswith(("before", "since")) else last)
            else:
                before, literal = _PREPOSITION.sub("", before, 1), _format_period(first, last)
            text = f"{before}{literal}{text[match.end() :]}"
            guesses.append(f"read '{match[0]}' as {first}" + f" to {last}" * (first != last))
    return text, guesses


@lru_cache(maxsize=32)
def _derive_related(schema: Schema, table: Table) -> DerivedTable:
    return derive_table(Scope(schema), table, [])


def _choose_table(text: str, scope: Scope) -> Table:
    """Return the table that, with the tables that it refers to, accounts for most of the question's words."""
    schema = scope.schema
    if schema is None or len(schema.tables) == 1:
        return scope.tables[0]

    def score_table(table: Table) -> tuple[int, bool, int]:
        derived = _derive_related(schema, table).table
        links = link_question(text, derived, scope.glossary)
        title = set(stem_words(split_words(schema.get_name(table))))
        is_named = title <= set(links.question.stems)
        named = merge_spans(1 << index for index, stem in enumerate(links.question.stems) if is_named and stem in title)
        covered = links.named | named | merge_spans(cell.span for cell in links.cells if cell.share > 0.5)
        return (covered & links.question.content).bit_count(), is_named, -len(derived.columns)

    return max(schema.tables.values(), key=score_table)


def _find_hidden_dates(question: Question, scope: Scope, table: Table) -> frozenset[int]:
    """With a default date, the other date columns are offered only to a question that names them."""
    default = table.find_column(scope.glossary.default_date) if scope.glossary.default_date else None
    if default is None or table.is_remote:
        return frozenset()
    default_span = link_header(question, default).span
    dates = (column for column in table.columns if column.kind is Kind.DATE and column is not default)
    return frozenset(column.index for column in dates if not link_header(question, column).span & ~default_span)


def _list_defined_terms(question: Question, scope: Scope) -> tuple[list[str], list[str]]:
    """Return the glossary's measures and conditions that `question` uses, and guesses about its other terms."""
    glossary, guesses = scope.glossary, []
    term_errors = dict(glossary.iter_faulty_terms(scope.tables))
    terms = (*glossary.columns, *glossary.values, *glossary.measures, *glossary.conditions)
    used = [
        term
        for term in dict(find_terms(glossary, question, terms))
        if not any(table.find_column(term) for table in scope.tables)
    ]
    for term in used:
        header = glossary.columns.get(term) or glossary.values.get(term, [""])[0]
        if term in term_errors:
            raise GlossaryError(term_errors[term])
        if header and not any(table.find_column(header) for table in scope.tables):
            guesses.append(f"skipped the glossary's {term!r}, since there is no column {header!r}")
    return [term for term in used if term in glossary.measures or term in glossary.conditions], [
        *guesses,
        *term_errors.values(),
    ]


def _derive_terms(
    scope: Scope, table: Table, terms: list[str], hidden_columns: frozenset[int], *, adds_related: bool
) -> DerivedTable:
    if terms and table.is_remote:
        hint = "A form can use it on any table."
        raise GlossaryError(f"a question can use {terms[0]!r} only on a table in memory", hint=hint)
    try:
        return derive_table(scope, table, terms, hidden_columns, adds_related=adds_related)
    except (FormError, RecursionError) as error:
        raise GlossaryError(f"the glossary's definition of {terms[0]!r} does not apply here: {error}") from error


def prepare_question(text: str, scope: Scope) -> PreparedQuestion:
    """For a parser that reads one table, and no relative date."""
    table = _choose_table(text, scope)
    text, guesses = _resolve_periods(text, scope, table.sample)
    question = Question.read(text)
    terms, term_guesses = _list_defined_terms(question, scope)
    hidden_columns = _find_hidden_dates(question, scope, table)
    if scope.schema and not (terms or hidden_columns):
        derived = replace(_derive_related(scope.schema, table), scope=scope)
    else:
        derived = _derive_terms(scope, table, terms, hidden_columns, adds_related=True)
    return PreparedQuestion(text, derived, (*guesses, *term_guesses))


def prepare_terms(text: str, scope: Scope, previous_form: Form | None) -> tuple[PreparedQuestion, Scope]:
    """Also return the scope to parse in, where the glossary's terms of `text` and `previous_form` are columns."""
    question = Question.read(text)
    if previous_form:
        words = split_words(str(previous_form).replace("_", " "))
        question = replace(
            question,
            words=(*question.words, *words),
            stems=(*question.stems, *stem_words(words)),
            content=question.content | ((1 << len(words)) - 1) << len(question.words),
        )
    terms, guesses = _list_defined_terms(question, scope)
    default_date = scope.glossary.default_date
    tables = [
        table
        for table in scope.tables
        if terms or (default_date and table.find_column(default_date) and not table.is_remote)
    ]
    errors = []
    for table in tables:
        try:
            derived = _derive_terms(scope, table, terms, _find_hidden_dates(question, scope, table), adds_related=False)
        except GlossaryError as error:
            errors.append(error)
            continue
        return PreparedQuestion(text, derived, tuple(guesses)), scope.with_table(table, derived.table)
    if errors:
        raise errors[0]
    return PreparedQuestion(text, DerivedTable(scope.tables[0], scope), tuple(guesses)), scope
