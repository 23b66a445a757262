"""SQLite files: their tables, and the keys that they declare."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from funql.columns.cells import Cells, format_cell
from funql.errors import TableError
from funql.readers.contents import Contents

_TABLE_NAMES = (
    r"SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'"
)
_FOREIGN_KEYS = 'SELECT "from", "table", "to" FROM pragma_foreign_key_list(?) GROUP BY id HAVING COUNT(*) = 1'
_PRIMARY_KEY = "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk"


class KeyDeclaration(NamedTuple):
    """A foreign key of one column, by the names that the source uses."""

    table: str
    column: str
    target_table: str
    target_column: str


def _read_table(connection: sqlite3.Connection, table_name: str) -> Contents:
    quoted_name = '"' + table_name.replace('"', '""') + '"'
    cursor = connection.execute(f"SELECT * FROM {quoted_name}")
    headers, rows = [description[0] for description in cursor.description], cursor.fetchall()
    columns = [Cells.encode_typed([format_cell(row[index]) for row in rows]) for index in range(len(headers))]
    return Contents(headers, columns, "a table of a SQLite file")


def read_sqlite(path: Path) -> tuple[dict[str, Contents], list[KeyDeclaration]]:
    """Read every table and view into memory, since SQLite's cells are typed one by one, as a workbook's are."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            connection.text_factory = lambda content: content.decode(errors="replace")
            tables = {name: _read_table(connection, name) for (name,) in connection.execute(_TABLE_NAMES).fetchall()}
            keys = [
                KeyDeclaration(name, column, target, target_column or primary_key[0])
                for name in tables
                for column, target, target_column in connection.execute(_FOREIGN_KEYS, [name]).fetchall()
                for primary_key in [connection.execute(_PRIMARY_KEY, [target]).fetchone() or [""]]
            ]
    except sqlite3.Error as error:
        raise TableError(f"{path} is not a SQLite file that can be read: {error}") from error
    return tables, keys
