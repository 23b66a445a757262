"""The errors that bad input raises. Any other exception is a bug."""

from collections.abc import Iterator
from contextlib import contextmanager

type Span = tuple[int, int]

_EXCERPT_WIDTH = 100


class FunqlError(Exception):
    """Bad input. `message` names the cause, and `hint` the remedy where there is one."""

    def __init__(self, message: str, *, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return "\n".join(filter(None, (self.message, self._format_excerpt(), self.hint)))

    def _format_excerpt(self) -> str:
        return ""


class TableError(FunqlError):
    """A source that cannot be read as a table, or that is ambiguous."""

    def __init__(self, message: str, *, hint: str = "", option: str = "") -> None:
        """`option` is the argument of `Table.load` that settles an ambiguity."""
        super().__init__(message, hint=hint)
        self.option = option


class TranslationError(FunqlError):
    """An SQL query has no form."""

    def __init__(self, cause: str, part: object) -> None:
        super().__init__(f"cannot translate the query: {cause}: {part}")
        self.cause = cause


class GlossaryError(FunqlError):
    """A glossary that cannot be read, or that has an entry that cannot apply."""


class FormError(FunqlError):
    """A form that cannot run. `span` is the faulty part of the text `form`."""

    def __init__(self, message: str, *, hint: str = "", span: Span | None = None) -> None:
        super().__init__(message, hint=hint)
        self.span = span
        self.form = ""

    def _format_excerpt(self) -> str:
        if not self.form or self.span is None:
            return ""
        start, end = self.span
        left = max(0, start - _EXCERPT_WIDTH // 2) if len(self.form) > _EXCERPT_WIDTH else 0
        line = "".join(c if c.isprintable() else " " for c in self.form[left : left + _EXCERPT_WIDTH])
        carets = "^" * max(1, min(end, left + _EXCERPT_WIDTH) - start)
        return f"  {line}\n  {' ' * (start - left)}{carets}"


class FormSyntaxError(FormError):
    """The text is not a form."""


class BindingError(FormError):
    """The form names something that the table lacks, or its types do not match."""


class ExecutionError(FormError):
    """The form is well typed but has no value on this table, as in a division by zero."""


class EngineError(ExecutionError):
    """An SQL engine failed, timed out or lacks an order of rows. Another form for the question would do no better."""


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Convert a failed import to an error that names the `extra` to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        hint = f'Install the {extra} extra: in a clone of funql, run pip install ".[{extra}]"'
        raise FunqlError(f"this needs the package {error.name}", hint=hint) from error
