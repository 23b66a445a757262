"""Tables, and schemas of related tables."""

from funql.table.keys import Key
from funql.table.schema import Schema
from funql.table.table import Ambiguity, Table

__all__ = ["Ambiguity", "Key", "Schema", "Table"]
