"""A parser with the settings that a command was given."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from funql import Glossary
from funql.api import create_scope
from funql.binding import Scope

if TYPE_CHECKING:
    from parser_model import Answer
    from parser_model.evaluation.examples import Example
    from parser_model.parsers import AnyParser

_MAX_ALTERNATIVES, _MIN_SHOWN_CONFIDENCE, _MIN_ALTERNATIVE_CONFIDENCE = 3, 0.005, 0.05


@dataclass(frozen=True)
class ConfiguredParser:
    parser: AnyParser
    glossary: Glossary | None = None
    min_confidence: float | None = None
    today: str | None = None
    examples: Sequence[Example] = ()

    @classmethod
    def load(
        cls,
        parser: str = "t5",
        model: Path | None = None,
        glossary: Path | None = None,
        min_confidence: float | None = None,
        today: str | None = None,
        examples: Sequence[Path] | None = None,
        *,
        is_single_use: bool = False,
    ) -> ConfiguredParser:
        from parser_model.corrections import load_examples
        from parser_model.parsers import load_parser

        terms = Glossary.load(glossary) if glossary else None
        return cls(load_parser(parser, model, 0, is_single_use), terms, min_confidence, today, load_examples(examples))

    @property
    def takes_follow_ups(self) -> bool:
        from parser_model.ensemble import Ensemble
        from parser_model.proposals import Decoder

        return isinstance(self.parser, Decoder | Ensemble)

    def create_scope(self, data: Any) -> Scope:
        return create_scope(data, self.glossary, self.today)

    def ask(self, data: Any, question: str, previous: Answer | None = None) -> Answer:
        from parser_model.answering import answer_question

        scope = self.create_scope(data)
        return answer_question(self.parser, question, scope, self.min_confidence, previous, self.examples)


def list_alternatives(answer: Answer) -> list[Answer]:
    """Return the other readings that are worth showing."""
    others = answer.alternatives[:_MAX_ALTERNATIVES] if answer.outcome != "no answer" else ()
    minimum = _MIN_ALTERNATIVE_CONFIDENCE if answer.result else _MIN_SHOWN_CONFIDENCE
    return [other for other in others if other.confidence >= minimum]
