"""Tells which kind of source an argument names."""

import os
from collections.abc import Mapping
from typing import Any

from funql.readers.files import FileFormat, detect_file_format
from funql.table import Schema

LARGE_TEXT_BYTES, LARGE_PARQUET_CELLS = 1_000_000_000, 100_000_000
"""A file above these is queried in place."""
POSTGRES_PREFIXES, SPARK_PREFIX = ("postgresql://", "postgres://"), "spark:"


def is_spark_frame(source: object) -> bool:
    return hasattr(type(source), "sparkSession")


def is_url(source: object) -> bool:
    return isinstance(source, str) and source.startswith((*POSTGRES_PREFIXES, SPARK_PREFIX))


def _is_large_file(source: Any, file_format: FileFormat | None) -> bool:
    if file_format != "parquet":
        return file_format == "delimited" and os.path.getsize(source) > LARGE_TEXT_BYTES
    import pyarrow.parquet

    try:
        metadata = pyarrow.parquet.read_metadata(source)
    except pyarrow.ArrowException, OSError:
        return False  # loading it reports the cause
    return metadata.num_rows * metadata.num_columns > LARGE_PARQUET_CELLS


def is_database(source: object) -> bool:
    """Return whether `source` can hold several tables, a workbook aside."""
    is_directory = isinstance(source, str | os.PathLike) and os.path.isdir(source)
    return (
        isinstance(source, Schema | Mapping)
        or is_directory
        or is_url(source)
        or detect_file_format(source) in ("sqlite", "duckdb")
    )


def is_queried_in_place(source: object) -> bool:
    return is_spark_frame(source) or _is_large_file(source, detect_file_format(source))
