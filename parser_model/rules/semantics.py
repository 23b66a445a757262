"""The semantic parse: a question type and its typed operands, some of which may be missing."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass

from funql.columns import Column
from parser_model.linking.question import WordMask
from parser_model.rules.annotator import Mention
from parser_model.rules.conditions import Filter


class Role(enum.Enum):
    DIMENSION = "dimension"
    """The column that the answer is read from."""
    METRIC = "metric"
    """The column that is ranked, compared or summed."""
    SHARED = "shared"
    """The column in which two rows have equal values."""


class ImplicitMetric(enum.Enum):
    """Metrics that every table has and that are not columns."""

    ROWS = "the number of rows"
    ORDER = "the order of the rows"


type Operand = Column | ImplicitMetric


class QuestionType(enum.Enum):
    """Each value is a description and the required operand roles."""

    SORT_DIM = ("sort, and name the row", (Role.DIMENSION, Role.METRIC))
    SORT_MET = ("sort, and give the number", (Role.METRIC,))
    FIRST_LAST = ("the first or last row", (Role.DIMENSION,))
    BEF_AFTER = ("the row before or after another", (Role.DIMENSION,))
    SAME_VALUE = ("rows that share a value with another", (Role.DIMENSION, Role.SHARED))
    POS_BOTH = ("what two rows share", (Role.DIMENSION,))
    A_OR_B = ("one of two rows", (Role.METRIC,))
    DIFFERENCE = ("the difference between two rows", (Role.METRIC,))
    HOW_MANY = ("a count or an amount", (Role.METRIC,))
    LOOKUP = ("a cell of a named row", (Role.DIMENSION,))
    OTHER_TYPE = ("anything else", (Role.DIMENSION,))

    def __init__(self, _description: str, roles: tuple[Role, ...]) -> None:
        self.roles = roles


@dataclass(frozen=True)
class Parse:
    type: QuestionType
    score: float
    filters: tuple[Filter, ...]
    """The filters that restrict the table's rows."""
    anchors: tuple[Filter, ...]
    """The filters that select the reference rows, as in "after A" and "A or B"."""
    intents: Mapping[str, WordMask]
    """The intent words outside every filter's span."""
    mentions: tuple[Mention, ...]
    headword: WordMask
    operands: Mapping[Role, Operand]
    missing: tuple[Role, ...]
    unmatched: WordMask
    expects_list: bool

    def has_intent(self, *intents: str) -> bool:
        return any(self.intents[name] for name in intents)
