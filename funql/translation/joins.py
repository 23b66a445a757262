"""A query's joins as keys that are followed from one table, its root."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlglot import exp

from funql.binding.scope import build_column_name
from funql.columns import Column
from funql.errors import TranslationError
from funql.syntax import Name
from funql.table import Key, Schema, Table


class Reference(NamedTuple):
    alias: str
    column: Column


type Edge = tuple[Reference, Reference]
"""Two columns that a join equates."""


def list_aliases(query: exp.Select, schema: Schema) -> dict[str, Table]:
    tables = {}
    for clause in (query.args.get("from_"), *query.args.get("joins", ())):
        if not (clause and isinstance(clause.this, exp.Table)) or clause.args.get("side"):
            raise TranslationError("unsupported source", clause or query)
        if (table := schema.find_table(clause.this.name)) is None:
            raise TranslationError("unknown table", clause.this)
        tables[clause.this.alias_or_name.lower()] = table
    return tables


def find_reference(node: exp.Expr, tables: Mapping[str, Table]) -> Reference | None:
    """Return None unless `node` is a column of one of `tables`."""
    if isinstance(node, exp.Column):
        for alias, table in tables.items():
            if node.table.lower() in ("", alias) and (column := table.find_column(node.name)):
                return Reference(alias, column)
    return None


def iter_directions(edges: Sequence[Edge]) -> Iterator[Edge]:
    for first, second in edges:
        yield from ((first, second), (second, first))


@dataclass(frozen=True)
class JoinTree:
    schema: Schema
    tables: Mapping[str, Table]
    root: str
    paths: Mapping[str, tuple[Key, ...]]
    """The keys that lead from the root to each alias that it reaches."""

    @classmethod
    def build(cls, schema: Schema, tables: Mapping[str, Table], edges: Sequence[Edge], root: str) -> JoinTree:
        keys = {(key.column, key.target_column): key for key in schema.keys}
        paths: dict[str, tuple[Key, ...]] = {root: ()}
        for _ in tables:
            for source, target in iter_directions(edges):
                if source.alias in paths and (key := keys.get((source.column, target.column))):
                    paths.setdefault(target.alias, (*paths[source.alias], key))
        return cls(schema, tables, root, paths)

    @property
    def all_rows(self) -> Name:
        return Name(self.schema.get_name(self.tables[self.root]))

    def build_name(self, reference: Reference, *, follows_last_key: bool = False) -> Name:
        """Return the column as a field of the root. Unless `follows_last_key`, a key's target is its source."""
        path, column = self.paths[reference.alias], reference.column
        while path and column is path[-1].target_column and not follows_last_key:
            path, column = path[:-1], path[-1].column
        if not path:
            return build_column_name(column)
        head, *segments = (*map(self.schema.spell_key, path), column.name)
        return Name(head, ".".join(segments))

    def list_partial_joins(self) -> list[Reference]:
        """Return the target of each key that some row leaves blank or dangling. An inner join drops such a row."""
        last_keys = ((alias, path[-1]) for alias, path in self.paths.items() if path)
        return [Reference(alias, key.target_column) for alias, key in last_keys if (key.target_rows < 0).any()]
