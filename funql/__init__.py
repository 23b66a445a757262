"""FunQL: a small language of questions about tables, and its deterministic interpreter."""

from funql.api import describe, explain, from_sql, run, to_sql, trace
from funql.binding import Glossary
from funql.errors import (
    BindingError,
    ExecutionError,
    FormError,
    FormSyntaxError,
    FunqlError,
    GlossaryError,
    TableError,
    TranslationError,
)
from funql.results.result import Result
from funql.sources.connecting import connect
from funql.sources.database import Database
from funql.syntax import parse
from funql.table import Table

__all__ = [
    "BindingError",
    "Database",
    "ExecutionError",
    "FormError",
    "FormSyntaxError",
    "FunqlError",
    "Glossary",
    "GlossaryError",
    "Result",
    "Table",
    "TableError",
    "TranslationError",
    "connect",
    "describe",
    "explain",
    "from_sql",
    "parse",
    "run",
    "to_sql",
    "trace",
]
