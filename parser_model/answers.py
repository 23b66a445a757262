"""What `ask` returns, whichever parser read the question."""

import enum
import html
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from funql import Result
from funql.results.html import show_in_notebook
from funql.syntax import Form, parse
from parser_model.proposals import Match

if TYPE_CHECKING:
    import pandas
    import plotly.graph_objects


MAX_READINGS = 10
MAX_ENGINE_READINGS, MIN_ENGINE_PROBABILITY = 3, 0.05
"""An engine runs at most this many readings of a question, and an alternative only above this probability."""
LOW_CONFIDENCE_REASON = "the question can be read in several ways; name the column or the value that you mean"


class Outcome(enum.StrEnum):
    ANSWERED = "answered"
    NO_ANSWER = "no answer"
    """The question was understood, and the table does not hold its answer."""
    NOT_SURE = "not sure"
    """No reading can be trusted. The best ones are in `Answer.alternatives`."""


class Turn(NamedTuple):
    """What a follow-up needs of the question before it."""

    question: str
    form: Form | None
    """As it was derived, with the glossary's terms and relative dates still in it."""
    confidence: float = 1
    """Of `form`. It is 1 for a reading that the user chose."""


@dataclass(frozen=True, repr=False)
class Answer:
    outcome: Outcome
    result: Result | None = None
    form: str = ""
    """`funql.run` gives the same answer for it. For "no answer" it may be the part that found nothing."""
    confidence: float = 0.0
    """From 0 to 1: the chance that this answer is right."""
    reason: str = ""
    """Why there is no answer."""
    guesses: tuple[str, ...] = ()
    """Words that were not taken at face value, such as "read 'sweeden' as Sweden"."""
    matches: tuple[Match, ...] = ()
    """From the rules parser: what it took each phrase for."""
    alternatives: tuple[Answer, ...] = ()
    """Other readings, each with another answer, the likeliest first."""
    tree: Form | None = None
    """`form`, parsed, if there is a result."""
    turn: Turn | None = None

    def __repr__(self) -> str:
        if self.outcome is not Outcome.ANSWERED:
            return f"Answer({self.outcome.value}: {self.reason})"
        return f"Answer(texts={self.texts!r}, form={self.form!r}, confidence={self.confidence:.2f})"

    @property
    def texts(self) -> tuple[str, ...]:
        """Empty unless the question was answered."""
        return self.result.texts if self.result else ()

    @property
    def values(self) -> tuple[Any, ...]:
        return self.result.values if self.result else ()

    @property
    def cells(self) -> tuple[tuple[int, int], ...]:
        return self.result.cells if self.result else ()

    def to_pandas(self) -> pandas.DataFrame:
        """Empty unless the question was answered."""
        import pandas

        return self.result.to_pandas() if self.result else pandas.DataFrame()

    def _repr_html_(self) -> str:
        if not self.result:
            return f"<p><b>{self.outcome}</b>: {html.escape(self.reason)}</p>"
        return self.result.to_html((f"{self.explanation} (confidence {self.confidence:.2f})", *self.guesses))

    def to_plotly(self) -> plotly.graph_objects.Figure | None:
        """Return the chart that the page shows, or None if no chart suits the answer."""
        return self.result.to_plotly() if self.result else None

    def _ipython_display_(self) -> None:
        show_in_notebook(self, self.to_plotly())

    @property
    def headers(self) -> tuple[str, ...]:
        return self.result.headers if self.result else ()

    @property
    def rows(self) -> tuple[tuple[str, ...], ...]:
        return self.result.rows if self.result else ()

    @property
    def notes(self) -> tuple[str, ...]:
        """What the reader set aside or guessed, blanks that were skipped, ties, and conditions that no row met."""
        return self.result.notes if self.result else ()

    @property
    def explanation(self) -> str:
        """The form in English."""
        return self.result.explanation if self.result else ""


def compute_alternative_scale(confidence: float, total_probability: float) -> float:
    """Return the factor that brings the alternatives' `total_probability` to at most `1 - confidence`."""
    return min(1, (1 - confidence) / max(1e-9, total_probability))


def skip_turn(question: str, previous: Turn | None) -> Turn:
    """Return the turn of a question that has no form. A follow-up then builds on the form before it."""
    return previous._replace(question=question) if previous else Turn(question, None)


def apply_threshold(answer: Answer, threshold: float) -> Answer:
    """Below `threshold`, return "not sure". The `reason` of an answered `answer` is what to say then.

    A follow-up builds on the best reading in either case, and inherits its uncertainty.
    """
    answered = replace(answer, reason="")
    turn = answer.turn._replace(confidence=answer.confidence) if answer.turn and answer.form else answer.turn
    if answer.outcome is Outcome.NOT_SURE or answer.confidence >= threshold:
        return replace(answered if answer.result else answer, turn=turn)
    return Answer(
        Outcome.NOT_SURE,
        confidence=answer.confidence,
        reason=answer.reason if answer.result else f"it may be that {answer.reason}",
        guesses=answer.guesses,
        alternatives=(replace(answered, alternatives=()),) * bool(answer.result) + answer.alternatives,
        turn=turn,
    )


def create_form_answer(question: str, form: str, result: Result) -> Answer:
    """Return an answer whose form the user gave, and which a question can follow."""
    tree = parse(form)
    return Answer(Outcome.ANSWERED, result, form, 1.0, tree=tree, turn=Turn(question, tree))
