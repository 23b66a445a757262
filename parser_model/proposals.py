"""A parser's candidate forms for a question, before calibration and the omission check."""

import enum
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from funql.syntax import Form
from parser_model.linking import Links
from parser_model.linking.question import WordMask

if TYPE_CHECKING:
    from parser_model.neural.beam import Hypothesis
    from parser_model.neural.choices import LinkedQuestion
    from parser_model.steps.context import QuestionContext


class Provenance(enum.StrEnum):
    EXACT = "exact"
    APPROXIMATE = "approximate"
    LEARNT_GUESS = "learnt guess"
    RULE_GUESS = "rule guess"


@dataclass(frozen=True)
class Match:
    """Some words of the question, their interpretation, and its provenance."""

    words: str
    meaning: str
    provenance: Provenance


@dataclass(frozen=True)
class Candidate:
    form: Form
    probability: float
    used: WordMask
    """The words that stand for the form's literals."""
    guesses: tuple[str, ...] = ()
    matches: tuple[Match, ...] = ()
    missing_span: WordMask = 0
    """The words that it parses as a value or a column that is missing from the table."""


@dataclass(frozen=True)
class Proposal:
    context: QuestionContext
    candidates: list[Candidate]
    """One for each answer, the likeliest first."""
    empty_candidate: Candidate | None = None
    """A form that finds nothing, where that is a likelier reading than any candidate. `all` stands for no form."""


class Parser(Protocol):
    meta: dict[str, Any]

    def propose(self, links: Links) -> Proposal: ...


@runtime_checkable
class Decoder(Protocol):
    """A parser that derives forms on any number of tables, and takes follow-ups."""

    meta: dict[str, Any]

    def decode(self, linked: LinkedQuestion) -> list[Hypothesis]: ...
