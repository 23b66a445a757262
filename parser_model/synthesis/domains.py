"""Load the synthetic domains from `domains.txt`, `concepts.txt` and `pools.txt`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

LABEL_ROLES = ("category", "place", "person")
"""Roles whose values repeat and appear in questions."""
MEASURE_ROLES = ("amount", "level")
"""An "amount" is additive; a "level" is not."""
DATE_ROLES = ("date", "later")
"""A "later" date is some days after the row's "date"."""


@dataclass(frozen=True)
class Concept:
    """One line of a data file: these fields separated by |, each a comma-separated list."""

    role: str
    """A label, measure or date role, or: name, id, code (a numeric label), year, flag, text, pair."""
    headers: tuple[str, ...]
    synonyms: tuple[str, ...] = ()
    """For a flag, the phrases for a row where it is true."""
    values: tuple[str, ...] = ()
    """Cells, each with optional "=surface text"; or "@pool"; or a range and unit (decimals as in its minimum)."""
    verbs: tuple[str, ...] = ()
    """For a label, the phrases that precede a value. For a flag, the phrases for a row where it is false."""
    high_adjectives: tuple[str, ...] = ()
    """Alternating comparatives and superlatives."""
    low_adjectives: tuple[str, ...] = ()


@dataclass(frozen=True)
class Domain:
    nouns: tuple[str, ...]
    verbs: tuple[str, ...]
    concepts: list[Concept] = field(default_factory=list)


def _read_lines(name: str) -> Iterator[str]:
    text = files(__package__).joinpath(name).read_text(encoding="utf-8")
    return (line for line in text.splitlines() if line and not line.startswith("#"))


def _split_items(text: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in text.split(",") if item.strip())


def _parse_concept(line: str) -> Concept:
    role, *rest = line.split("|")
    return Concept(role.strip(), *map(_split_items, rest))


@cache
def load_pools() -> dict[str, tuple[str, ...]]:
    return {name: _split_items(values) for name, values in (line.split(":") for line in _read_lines("pools.txt"))}


@cache
def load_concepts() -> dict[str, Concept]:
    return {concept.headers[0]: concept for concept in map(_parse_concept, _read_lines("concepts.txt"))}


@cache
def load_domains() -> list[Domain]:
    domains: list[Domain] = []
    for line in _read_lines("domains.txt"):
        if line.startswith("="):
            nouns, verbs = map(_split_items, line[1:].split("|"))
            domains.append(Domain(nouns, verbs))
        elif line.startswith("+"):
            domains[-1].concepts.extend(load_concepts()[name] for name in _split_items(line[1:]))
        else:
            domains[-1].concepts.append(_parse_concept(line))
    return domains
