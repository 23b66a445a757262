"""Parquet files and pandas frames, whose indexes may be columns."""

import io
from typing import Any

import numpy as np
import pyarrow as pa

from funql.columns import Cells
from funql.columns.cells import format_cell
from funql.errors import TableError
from funql.readers.arrow import read_arrow_table, read_column
from funql.readers.contents import Contents

_UNNAMED_INDEX_PREFIX = "__index_level_"


def needs_pandas(schema: pa.Schema) -> bool:
    """Return whether `schema` has periods or intervals, which only pandas can interpret."""
    return any(
        b"pandas." in (field.metadata or {}).get(b"ARROW:extension:name", b"") or "pandas." in str(field.type)
        for field in schema
    )


def list_pandas_indexes(schema: pa.Schema) -> list[Any]:
    """Return the indexes of the pandas frame that was stored, each a column's name or a named range."""
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    return [index for index in indexes if isinstance(index, str) or index["name"]]


def _move_indexes_first(table: pa.Table) -> pa.Table:
    """pandas stores a frame's index last, or as a range. It is data if it has a name, or holds labels."""
    indexes, named_columns = list_pandas_indexes(table.schema), []
    for index in (index for index in indexes if isinstance(index, dict)):
        if len(values := range(index["start"], index["stop"], index["step"])) == len(table):
            named_columns.append((str(index["name"]), pa.chunked_array([values], pa.int64())))
    for name, column in sorted(
        zip(table.column_names, table.columns, strict=True), key=lambda pair: pair[0] not in indexes
    ):
        if not name.startswith(_UNNAMED_INDEX_PREFIX):
            named_columns.append((name, column))
        elif not pa.types.is_integer(column.type):
            named_columns.append(("", column))
    return pa.table([column for _, column in named_columns], names=[name for name, _ in named_columns])


def read_parquet(content: bytes, name: str) -> Contents:
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(pa.BufferReader(content)).read()
        if not needs_pandas(table.schema):
            return read_arrow_table(_move_indexes_first(table), "Parquet")
        import pandas

        return read_data_frame(pandas.read_parquet(io.BytesIO(content)))
    except ModuleNotFoundError as error:
        message = f"{name} has periods or intervals, which only pandas can read"
        raise TableError(message, hint="pip install pandas") from error
    except (pa.ArrowException, OSError, ValueError, OverflowError, KeyError) as error:
        raise TableError(f"{name} is not a Parquet file that can be read: {error}") from error


def _read_series(series: Any) -> Cells | pa.ChunkedArray:
    if series.dtype.kind == "O" and series.dtype.name not in ("str", "string"):  # objects, categories and periods
        is_missing = np.asarray(series.isna()).tolist()
        values = zip(series.tolist(), is_missing, strict=True)
        return Cells.encode_typed(["" if missing else format_cell(value) for value, missing in values])
    return read_column(pa.array(series.copy(), from_pandas=True))  # or it would change with the frame


def _format_label(label: object) -> str:
    parts = map(format_cell, label if isinstance(label, tuple) else (label,))
    return " ".join(part for part in parts if part and not part.startswith("Unnamed: "))


def read_data_frame(frame: Any) -> Contents:
    """Read a pandas DataFrame, or any object with Arrow's C stream interface, such as a Polars DataFrame.

    A pandas index that is named or holds labels becomes the first columns.
    """
    try:
        if not hasattr(frame, "iloc"):
            return read_arrow_table(pa.table(frame))
        levels = [frame.index.get_level_values(index) for index in range(frame.index.nlevels)]
        levels = [level for level in levels if level.name is not None or level.dtype.kind not in "iu"]
        headers = [_format_label(label) for label in [*(level.name for level in levels), *frame.columns]]
        return Contents(
            headers, [_read_series(series) for series in [*levels, *(series for _, series in frame.items())]]
        )
    except (pa.ArrowException, UnicodeError) as error:
        raise TableError(f"the data frame cannot be read: {error}") from error
