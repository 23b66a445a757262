"""Names and types resolved against a table or a database: a form in, a program out."""

from funql.binding.binder import bind
from funql.binding.glossary import Glossary
from funql.binding.scope import RESERVED_NAMES, Scope, build_column_name

__all__ = ["RESERVED_NAMES", "Glossary", "Scope", "bind", "build_column_name"]
