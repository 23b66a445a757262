"""The examples file, to which confirmed and corrected answers are added, each with a copy of its tables."""

import datetime
import hashlib
import io
import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

import funql
from funql.binding import Scope
from funql.columns import Cells, Column, Kind
from funql.columns.text import to_identifier
from funql.execution.traversal import list_tables
from funql_app.files import write_atomically
from funql_app.web.datasets import Dataset


def check_examples_file(path: Path) -> None:
    """Refuse to append to a file that holds something other than examples."""
    if not path.exists():
        return
    with path.open("rb") as file:
        first_line = next(filter(bytes.strip, file), b"")
    try:
        is_examples = not first_line or "question" in dict(json.loads(first_line))
    except ValueError, TypeError, RecursionError:
        is_examples = False
    if not is_examples:
        hint = "Name a new file with --examples, such as examples.jsonl."
        raise funql.FunqlError(f"{path} is not a file of examples", hint=hint)


def _encode_table(table: funql.Table) -> bytes:
    """Return its cells as Parquet, in which no spreadsheet takes one for a formula."""
    import pyarrow
    import pyarrow.parquet

    def encode_column(cells: Any, column: Column) -> Any:
        if not isinstance(cells, Cells):
            return cells
        is_typed = cells.kind is Kind.NUMBER or (cells.is_stored_number is not None and cells.is_stored_number.any())
        if is_typed and column.kind is Kind.NUMBER and not (column.unit or table.find_unparsed_cell(column)):
            values, exact = column.quantities.values, column.quantities.exact
            numbers = pyarrow.array(values if exact is None else exact, from_pandas=True)
            return numbers.take(cells.codes)
        return pyarrow.array(cells.texts, pyarrow.large_string()).take(cells.codes)

    contents = table.contents
    columns = list(map(encode_column, contents.columns, table.columns, strict=False))
    pyarrow.parquet.write_table(pyarrow.table(columns, names=contents.headers), file := io.BytesIO())
    return file.getvalue()


def _list_read_options(table: funql.Table) -> dict[str, Any]:
    return {name: value for name in ("dates", "decimal", "totals", "blanks") if (value := getattr(table.options, name))}


def _copy_tables(directory: Path, title: str, tables: Mapping[str, funql.Table]) -> Path:
    """Return the path of one table's copy, or of a directory of a database's. Its name follows from the content."""
    contents = {name: _encode_table(table) for name, table in tables.items()}
    digest = hashlib.sha256(b"".join(name.encode() + content for name, content in contents.items())).hexdigest()[:12]
    path = directory / f"{to_identifier(Path(title).stem)[:40]}-{digest}{'.parquet' * ('all' in tables)}"
    directory.mkdir(0o700, exist_ok=True)
    if "all" in tables:
        write_atomically(path, contents["all"])
    elif not path.exists():
        with tempfile.TemporaryDirectory(dir=directory) as temporary_directory:
            (new_directory := Path(temporary_directory) / "database").mkdir(0o700)
            for name, content in contents.items():
                write_atomically(new_directory / f"{name}.parquet", content)
            new_directory.rename(path)
    return path


def _choose_tables(dataset: Dataset, results: Sequence[funql.Result], table_name: str) -> dict[str, funql.Table]:
    if dataset.is_remote:
        raise funql.FunqlError("an example needs a copy of its table, and this one is read in place")
    used = {table for result in results for table in list_tables(result.program)}
    tables = {name: table for name, table in dataset.tables.items() if table in used or name == table_name}
    if not tables and len(dataset.tables) > 1:
        raise funql.FunqlError("an example on a database needs a table or a form")
    return tables or dataset.tables


def save_example(
    path: Path, dataset: Dataset, scope: Scope, fields: dict[str, Any], results: Sequence[funql.Result], table_name: str
) -> int:
    """Append `fields` with a copy of only the tables that `results` read. Return the number of examples."""
    path, tables = path.resolve(), _choose_tables(dataset, results, table_name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock"), mode=0o600):
        check_examples_file(path)
        copy = _copy_tables(path.parent / "tables", dataset.name, tables)
        options = _list_read_options(next(iter(tables.values()))) | {"today": str(scope.today or datetime.date.today())}
        line = json.dumps({"table": f"tables/{copy.name}"} | options | fields).encode()
        content = path.read_bytes() if path.exists() else b""
        if content.splitlines()[-1:] != [line]:
            content += b"\n" * (content[-1:] not in b"\n") + line + b"\n"
            write_atomically(path, content)
    return sum(map(bool, map(bytes.strip, content.split(b"\n"))))
