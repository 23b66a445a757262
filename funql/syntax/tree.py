"""Forms as trees. Every tree prints to text that parses to an equal tree."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce

from funql.errors import Span

MAX_FORM_LENGTH = 100_000
MAX_FORM_DEPTH = 150

_PLAIN_WORD = re.compile(r"(?![0-9]+\b)\w+")
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_PRECEDENCE = {"*": 2, "/": 2, "+": 1, "-": 1}  # comparisons are 0


@dataclass(frozen=True)
class _Node:
    span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Number(_Node):
    digits: str

    def __str__(self) -> str:
        return self.digits


@dataclass(frozen=True)
class Text(_Node):
    text: str

    def __str__(self) -> str:
        return _quote(self.text, '"' if "'" in self.text and '"' not in self.text else "'")


@dataclass(frozen=True)
class Name(_Node):
    """A column, an operator or a bare word of text. In backticks (`quoted`) it is always a column."""

    name: str
    view: str = ""
    quoted: bool = False

    def __post_init__(self) -> None:
        if not _PLAIN_WORD.fullmatch(self.name):
            object.__setattr__(self, "quoted", True)

    @property
    def segments(self) -> tuple[str, ...]:
        """The name and each dotted part after it: keys, then a column, a view and an aggregate."""
        return (self.name, *filter(None, self.view.split(".")))

    def __str__(self) -> str:
        return (_quote(self.name, "`") if self.quoted else self.name) + (f".{self.view}" if self.view else "")


@dataclass(frozen=True)
class Call(_Node):
    head: Name
    arguments: tuple[Form, ...]

    def __str__(self) -> str:
        return f"{self.head}({', '.join(map(str, self.arguments))})"


@dataclass(frozen=True)
class Binary(_Node):
    symbol: str
    left: Form
    right: Form

    def __str__(self) -> str:
        level = _PRECEDENCE.get(self.symbol, 0)
        return f"{_format_operand(self.left, max(level, 1))} {self.symbol} {_format_operand(self.right, level + 1)}"


@dataclass(frozen=True)
class Hole(_Node):
    """A placeholder in a template for an operand that is supplied later. It has no syntax."""

    index: int

    def __str__(self) -> str:
        return f"${self.index}"


type Form = Number | Text | Name | Call | Binary | Hole


def build_call(operator: str, *arguments: Form) -> Call:
    return Call(Name(operator), arguments)


def build_union(forms: Iterable[Form]) -> Form:
    return reduce(lambda a, b: build_call("either", a, b), forms)


def get_children(form: Form) -> tuple[Form, ...]:
    """Return the direct subforms, including the head of a call."""
    if isinstance(form, Call):
        return (form.head, *form.arguments)
    return (form.left, form.right) if isinstance(form, Binary) else ()


def iter_leaves(form: Form) -> Iterator[Form]:
    """Yield each name, literal and hole, including the heads of calls."""
    if not (children := get_children(form)):
        yield form
    for child in children:
        yield from iter_leaves(child)


def map_leaves(form: Form, convert: Callable[[Form], Form]) -> Form:
    """Return `form` with `convert` applied to each name, literal and hole that is not the head of a call."""
    if isinstance(form, Call):
        return Call(form.head, tuple(map_leaves(argument, convert) for argument in form.arguments))
    if isinstance(form, Binary):
        return Binary(form.symbol, map_leaves(form.left, convert), map_leaves(form.right, convert))
    return convert(form)


def fill_holes(template: Form, operands: tuple[Form, ...]) -> Form:
    """Return `template` with each hole replaced by its operand."""
    return map_leaves(template, lambda leaf: operands[leaf.index] if isinstance(leaf, Hole) else leaf)


def _format_operand(form: Form, lowest_level: int) -> str:
    needs_brackets = isinstance(form, Binary) and _PRECEDENCE.get(form.symbol, 0) < lowest_level
    return f"({form})" if needs_brackets else str(form)


def _quote(text: str, mark: str) -> str:
    text = text.replace("\\", "\\\\").replace(mark, "\\" + mark)
    for letter, character in ESCAPES.items():
        text = text.replace(character, "\\" + letter)
    return mark + text + mark
