"""A team's own terms: names for columns and values, measures, conditions, dates and keys."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from funql.columns import Column
from funql.columns.dates import MONTHS
from funql.columns.text import split_words, to_identifier
from funql.errors import FormError, GlossaryError
from funql.readers.sqlite import KeyDeclaration
from funql.syntax import Form, parse
from funql.table import Key, Schema, Table

type GlossarySource = Glossary | Mapping[str, Any] | str | os.PathLike[str]

_EXAMPLES = {
    "columns": '"home goals" = "FTHG"',
    "values": '"home win" = { FTR = "H" }',
    "measures": 'margin = "profit.sum / sales.sum"',
    "conditions": 'late = "shipped > required"',
    "dates": 'default = "order_date" or fiscal_year_start = "April"',
    "keys": '"orders.ship_via" = "shippers.shipper_id", or = false for no key',
}
_EXPRESSION = re.compile(r"\w\)? [-+*/] \(?\w|\w\*\w|^(?:sum|avg)\(", re.IGNORECASE)
_MIN_TYPO_SIMILARITY = 0.8


def _format_hint(section: str) -> str:
    return f"Under [{section}], write {_EXAMPLES[section]}."


@dataclass(frozen=True)
class Glossary:
    columns: Mapping[str, str] = field(default_factory=dict)
    """Each term's header."""
    values: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """Each term's header and cell."""
    measures: Mapping[str, Form] = field(default_factory=dict)
    """Each term's field."""
    conditions: Mapping[str, Form] = field(default_factory=dict)
    """Each term's rows, or field of yes and no."""
    default_date: str = ""
    fiscal_year_start: int = 1
    keys: Mapping[str, str | None] = field(default_factory=dict)
    """For each `table.column`, the `table.column` that it refers to, or None."""

    @classmethod
    def load(cls, source: GlossarySource) -> Glossary:
        """Read a TOML file, or a dict of the same structure. A Glossary is returned as it is."""
        if isinstance(source, Glossary):
            return source
        if isinstance(source, Mapping):
            return _build_glossary(source, "the glossary")
        if not isinstance(source, str | os.PathLike):
            raise GlossaryError(f"glossary must be a path or a dict, got {type(source).__name__}")
        try:
            sections = tomllib.loads(Path(source).read_text(encoding="utf-8-sig"))
        except (OSError, ValueError, RecursionError) as error:
            hint = f"It is TOML, in UTF-8. {_format_hint('columns')}"
            raise GlossaryError(f"cannot read the glossary {source}: {error}", hint=hint) from error
        return _build_glossary(sections, f"the glossary {source}")

    def find_measure(self, name: str) -> Form | None:
        return next((form for term, form in self.measures.items() if to_identifier(term) == to_identifier(name)), None)

    def find_condition(self, name: str) -> Form | None:
        return next(
            (form for term, form in self.conditions.items() if to_identifier(term) == to_identifier(name)), None
        )

    def apply_keys(self, schema: Schema) -> Schema:
        """Return `schema` with the keys of the glossary. An entry for a table that it lacks is skipped."""
        corrections: dict[Column, Key | None] = {}
        for source, target in self.keys.items():
            table_name, _, column_name = source.partition(".")
            if (table := schema.find_table(table_name)) is None:
                if close := get_close_matches(to_identifier(table_name), schema.tables, 1, _MIN_TYPO_SIMILARITY):
                    raise GlossaryError(
                        f"the glossary's key {source!r} names no table", hint=f"did you mean {close[0]!r}?"
                    )
                continue
            column = table.find_column(column_name)
            key = (
                schema.resolve_key(KeyDeclaration(table_name, column_name, *target.split(".", 1)), "glossary")
                if target
                else None
            )
            if column is None or (target and key is None):
                raise GlossaryError(
                    f"the glossary's key {source!r} = {target!r} names a table or a column that does not exist"
                )
            corrections[column] = key
        return schema.with_keys(corrections) if corrections else schema

    def iter_faulty_terms(self, tables: Sequence[Table]) -> Iterator[tuple[str, str]]:
        """Yield each term whose column looks mistyped or is a formula, with the cause.

        One glossary may serve many tables, so a column that is simply absent is no fault.
        """
        names = [column.name for table in tables for column in table.columns]
        headers = {**self.columns, **{term: header for term, (header, _) in self.values.items()}}
        for term, header in (headers | ({"default": self.default_date} if self.default_date else {})).items():
            if any(table.find_column(header) for table in tables):
                continue
            if _EXPRESSION.search(header):
                yield (
                    term,
                    f"the glossary gives {term!r} as {header!r}, which is no column: define a formula under [measures]",
                )
            elif close := get_close_matches(to_identifier(header), names, 1, _MIN_TYPO_SIMILARITY):
                yield term, f"the glossary gives {term!r} as {header!r}, which is no column: did you mean {close[0]!r}?"


def _parse_entry(section: str, term: str, meaning: Any) -> Any:
    """Return the entry's value, or raise ValueError."""
    match section, meaning:
        case "columns", str():
            return meaning
        case "values", Mapping() if len(meaning) == 1 and isinstance(next(iter(meaning.values())), str | int | float):
            return next((str(header), str(cell)) for header, cell in meaning.items())
        case "measures" | "conditions", str():
            return parse(meaning)
        case "dates", str() if term == "default":
            return meaning
        case "dates", str() | int() if term == "fiscal_year_start":
            if (month := MONTHS.get(str(meaning).lower(), meaning)) in range(1, 13):
                return month
        case "keys", str() | False if "." in term and (meaning is False or "." in meaning):
            return meaning or None
    raise ValueError


def _build_glossary(sections: Mapping[str, Any], name: str) -> Glossary:
    entries: dict[str, dict[str, Any]] = {section: {} for section in _EXAMPLES}
    for title, terms in sections.items():
        if (section := str(title).lower()) not in entries or not isinstance(terms, Mapping):
            hint = f"Its sections are {', '.join(f'[{section}]' for section in entries)}. {_format_hint('columns')}"
            raise GlossaryError(f"{name} has no section {title!r}", hint=hint)
        for term, meaning in terms.items():
            # TOML reads an unquoted orders.ship_via as a nested table.
            is_nested = section == "keys" and isinstance(meaning, Mapping)
            pairs = (
                [(f"{term}.{key}", value) for key, value in meaning.items()] if is_nested else [(str(term), meaning)]
            )
            for key, value in pairs:
                try:
                    if not split_words(key):
                        raise ValueError
                    entries[section][key] = _parse_entry(section, key, value)
                except FormError as error:
                    raise GlossaryError(f"{name} has a bad form for {key!r}: {error}") from error
                except ValueError:
                    raise GlossaryError(f"{name} does not say what {key!r} means", hint=_format_hint(section)) from None
    dates = entries.pop("dates")
    return Glossary(
        **entries, default_date=dates.get("default", ""), fiscal_year_start=dates.get("fiscal_year_start", 1)
    )
