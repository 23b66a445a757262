"""Named tables, and the keys between them."""

import copy
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Self

from funql.columns import Column
from funql.columns.text import to_identifier
from funql.errors import TableError
from funql.readers.sqlite import KeyDeclaration
from funql.table.key_inference import infer_keys
from funql.table.keys import Key
from funql.table.table import Table, assign_names

_MAX_PATH_LENGTH = 4


class Schema:
    def __init__(
        self, tables: Mapping[str, Table], declarations: Iterable[KeyDeclaration] = (), notes: Iterable[str] = ()
    ) -> None:
        """`tables` are by their titles, from which their names are derived as columns' names are."""
        if not tables:
            raise TableError("the database has no tables")
        self.tables = dict(zip(assign_names(list(tables), "table"), tables.values(), strict=True))
        self.titles = dict(zip(self.tables.values(), tables, strict=True))
        self.notes = tuple(notes)
        self._declarations = list(declarations)
        self._corrections: dict[Column, Key | None] = {}
        self._paths: dict[tuple[Table, Table], list[tuple[Key, ...]]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for table in self.tables.values():
            table.close()

    def find_table(self, name: str) -> Table | None:
        return self.tables.get(name, self.tables.get(to_identifier(name)))

    def get_name(self, table: Table) -> str:
        return next(name for name, candidate in self.tables.items() if candidate is table)

    def resolve_key(self, declaration: KeyDeclaration, origin: str) -> Key | None:
        """Return None if `declaration` names a table or a column that does not exist."""
        table, target = self.find_table(declaration.table), self.find_table(declaration.target_table)
        if table is None or target is None:
            return None
        column, target_column = table.find_column(declaration.column), target.find_column(declaration.target_column)
        if column is None or target_column is None or column is target_column:
            return None
        return Key(table, column, target, target_column, self.get_name(table), self.get_name(target), origin)

    @cached_property
    def _detected_keys(self) -> list[Key]:
        declared = [key for declaration in self._declarations if (key := self.resolve_key(declaration, "declared"))]
        # An engine's own keys are complete, and inference would scan its tables.
        is_complete = bool(declared) and any(table.is_remote for table in self.tables.values())
        return declared if is_complete else infer_keys(self.tables, declared)

    @cached_property
    def keys(self) -> list[Key]:
        kept = [key for key in self._detected_keys if key.column not in self._corrections]
        return kept + [key for key in self._corrections.values() if key]

    def spell_key(self, key: Key) -> str:
        """Return how a form follows `key`: by its role, unless another key or a column has that name."""
        roles = [other.role for other in self.keys if other.table is key.table]
        is_clear = key.role.isidentifier() and roles.count(key.role) == 1 and not key.table.find_column(key.role)
        return key.role if is_clear else key.column.name

    def with_keys(self, corrections: Mapping[Column, Key | None]) -> Self:
        """Return a copy in which each column of `corrections` has that key, or none."""
        schema = copy.copy(self)
        schema._detected_keys, schema._corrections = self._detected_keys, self._corrections | dict(corrections)
        vars(schema).pop("keys", None)
        schema._paths = {}
        return schema

    def with_table(self, table: Table, replacement: Table) -> Schema:
        """Return a copy in which `replacement`, with the same columns, stands for `table`."""
        tables = {title: replacement if old is table else old for old, title in self.titles.items()}
        schema = Schema(tables)
        declarations = (
            KeyDeclaration(key.table_name, key.column.name, key.target_name, key.target_column.name)
            for key in self.keys
        )
        schema.keys = (
            [key for item in declarations if (key := schema.resolve_key(item, "declared"))] if len(tables) > 1 else []
        )
        return schema

    def find_paths(self, table: Table, target: Table) -> list[tuple[Key, ...]]:
        """Return the chains of keys from `table` to `target`. Direct keys hide longer chains."""
        if (table, target) not in self._paths:
            self._paths[table, target] = self._search_paths(table, target)
        return self._paths[table, target]

    def _search_paths(self, table: Table, target: Table) -> list[tuple[Key, ...]]:
        found: list[tuple[Key, ...]] = []
        paths: list[tuple[Key, ...]] = [(key,) for key in self.keys if key.table is table]
        for length in range(1, _MAX_PATH_LENGTH + 1):
            found += [path for path in paths if path[-1].target_table is target]
            if found and length == 1:
                break
            paths = [
                (*path, key)
                for path in paths
                if path[-1].target_table is not target and path[-1].target_table is not path[-1].table
                for key in self.keys
                if key.table is path[-1].target_table
                and all(key.target_table is not step.table for step in (*path, key))
            ]
        return found
