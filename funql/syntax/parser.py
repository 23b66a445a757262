"""Text to a form, by `grammar.lark`, with errors that say what to do."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken

from funql.errors import FormSyntaxError, Span
from funql.syntax.tree import (
    ESCAPES,
    MAX_FORM_DEPTH,
    MAX_FORM_LENGTH,
    Binary,
    Call,
    Form,
    Name,
    Number,
    Text,
    get_children,
)

_ESCAPED = re.compile(r"\\([nrt\\'\"`])")


def _unquote(token: str) -> str:
    return _ESCAPED.sub(lambda match: ESCAPES.get(match[1], match[1]), token[1:-1])


def _join_spans(first: Any, last: Any) -> Span:
    """Return the span from the start of `first` to the end of `last`, each a token or a form."""
    return (
        first.start_pos or 0 if isinstance(first, Token) else first.span[0],
        last.end_pos or 0 if isinstance(last, Token) else last.span[1],
    )


def _build_name(text: str, start: int) -> Name:
    span = start, start + len(text)
    if text[0] != "`":
        name, _, view = text.partition(".")
        return Name(name, view, span=span)
    header, _, view = text.rpartition("`")
    return Name(_unquote(f"{header}`"), view[1:], quoted=True, span=span)


class _TreeBuilder(Transformer[Token, Form]):
    """Each method takes the children of the rule that it is named for."""

    def number(self, tokens: list[Token]) -> Form:
        return Number("".join(tokens), span=_join_spans(tokens[0], tokens[-1]))

    def text(self, tokens: list[Token]) -> Form:
        return Text(_unquote(tokens[0]), span=_join_spans(tokens[0], tokens[0]))

    def name(self, tokens: list[Any]) -> Form:
        return _build_name(tokens[0].value, tokens[0].start_pos)

    def call(self, children: list[Any]) -> Form:
        opening, *arguments, closing = children
        head = _build_name(opening[:-1].rstrip(), opening.start_pos)
        return Call(head, tuple(arguments), span=(opening.start_pos, closing.end_pos))

    def bracketed(self, children: list[Form]) -> Form:
        return children[0]

    def binary(self, children: list[Any]) -> Form:
        left, symbol, right = children
        return Binary(str(symbol), left, right, span=_join_spans(left, right))


@cache
def _load_parser() -> Lark:
    grammar = files("funql").joinpath("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", transformer=_TreeBuilder())


def _build_token_error(error: UnexpectedToken, text: str) -> FormSyntaxError:
    if error.token.type == "$END":
        end = len(text.rstrip())
        if not end:
            return FormSyntaxError("the form is empty", hint="card(all) counts the rows, for example.")
        if "CLOSE" in (error.accepts or error.expected):
            return FormSyntaxError("a closing bracket is missing", hint="Add ) at the end.", span=(end, end + 1))
        return FormSyntaxError("the form ends too soon", hint="A name or value must follow.", span=(end, end + 1))
    if error.token.type in ("NAME", "OPEN", "NUMBER", "STRING"):
        hint = "Separate arguments with commas, and quote text of several words: 'st louis'."
    elif "NAME" in error.expected:
        hint = "A name, a number or quoted text belongs here."
    else:
        hint = "Remove it, or check the brackets before it."
    token_text, start = error.token.rstrip(), error.token.start_pos or 0
    return FormSyntaxError(f"unexpected {token_text!r}", hint=hint, span=(start, start + len(token_text)))


def _measure_depth(form: Form) -> int:
    depth, level = 0, [form]
    while level:
        depth += 1
        level = [part for node in level for part in get_children(node)]
    return depth


def parse(text: str) -> Form:
    if len(text) > MAX_FORM_LENGTH:
        raise FormSyntaxError(f"the form has {len(text):,} characters, and the limit is {MAX_FORM_LENGTH:,}")
    try:
        form: Form = _load_parser().parse(text)  # type: ignore[assignment]
    except UnexpectedToken as unexpected:
        error = _build_token_error(unexpected, text)
    except UnexpectedCharacters as unexpected:
        offset = unexpected.pos_in_stream or 0
        if text[offset] in "'\"`":
            error = FormSyntaxError("this quote is never closed", hint=f"Add {text[offset]} after the text.")
        else:
            hint = "Put text in 'quotes' and a header in `backticks`. Numbers are plain: 1200.5."
            error = FormSyntaxError(f"unexpected {text[offset]!r}", hint=hint)
        error.span = (offset, offset + 1)
    else:
        if len(text) <= MAX_FORM_DEPTH or _measure_depth(form) <= MAX_FORM_DEPTH:
            return form
        error = FormSyntaxError(f"the form nests deeper than the limit of {MAX_FORM_DEPTH}")
    error.form = text
    raise error
