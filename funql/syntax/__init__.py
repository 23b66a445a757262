"""Text to a syntax tree, and back."""

from collections.abc import Callable
from functools import cache

from funql.syntax.tree import (
    MAX_FORM_DEPTH,
    MAX_FORM_LENGTH,
    Binary,
    Call,
    Form,
    Hole,
    Name,
    Number,
    Text,
    build_call,
    build_union,
    fill_holes,
    get_children,
    iter_leaves,
    map_leaves,
)

__all__ = [
    "MAX_FORM_DEPTH",
    "MAX_FORM_LENGTH",
    "Binary",
    "Call",
    "Form",
    "Hole",
    "Name",
    "Number",
    "Text",
    "build_call",
    "build_union",
    "fill_holes",
    "get_children",
    "iter_leaves",
    "map_leaves",
    "parse",
]


@cache
def _import_parser() -> Callable[[str], Form]:
    """Lark is slow to import, and answering a question parses no text."""
    from funql.syntax.parser import parse

    return parse


def parse(text: str) -> Form:
    return _import_parser()(text)
