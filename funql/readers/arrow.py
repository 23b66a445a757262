"""Arrow arrays and tables, whose columns are typed."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from funql.columns import Cells, Kind
from funql.columns.cells import format_cell, format_duration
from funql.columns.decimals import MAX_EXACT_INTEGER
from funql.readers.contents import MAX_CELL_CHARACTERS, Contents

MIN_DEFERRED_ROWS = 20_000
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def _encode(array: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, Any]:
    """Return the distinct values in order of appearance, and each row's index among them."""
    if not len(array):
        return pa.array([], array.type), np.zeros(0, np.intp)
    if pa.types.is_string(array.type) or pa.types.is_string_view(array.type):
        array = array.cast(pa.large_string())
    encoded = array.dictionary_encode(null_encoding="encode")
    encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
    return encoded.dictionary, np.from_dlpack(encoded.indices)


def _to_texts(strings: pa.Array) -> list[str]:
    return (strings.fill_null("") if strings.null_count else strings).to_pylist()


def convert_to_floats(numbers: pa.Array | pa.ChunkedArray) -> Any:
    """A null is NaN. Arrow's own `to_numpy` would import pandas."""
    floats = numbers.cast(pa.float64(), safe=False)
    parts = []
    for chunk in filter(len, floats.chunks if isinstance(floats, pa.ChunkedArray) else [floats]):
        parts.append(np.frombuffer(chunk.buffers()[1], np.float64, len(chunk), 8 * chunk.offset))
        if chunk.null_count:
            parts[-1] = np.where(np.from_dlpack(chunk.is_valid().cast(pa.uint8())), parts[-1], np.nan)
    return np.concatenate([np.zeros(0), *parts])


def build_strings(texts: list[str]) -> pa.Array:
    """`pyarrow.array` would import pandas."""
    cells = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, cells)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(cells), pa.py_buffer(offsets), pa.py_buffer(b"".join(cells)))


def _read_numbers(values: pa.Array) -> Cells:
    strings = values.cast(pa.large_string())
    is_float = pa.types.is_floating(values.type)
    # By way of text, a 32-bit 0.1 stays 0.1 and a decimal is rounded once.
    numbers = convert_to_floats(values if pa.types.is_integer(values.type) or values.type == pa.float64() else strings)
    texts = _to_texts(strings)
    irregular = pc.match_substring_regex(strings, "[eEn]").fill_null(False)  # an exponent, nan or inf
    for index in pc.indices_nonzero(irregular).to_pylist():
        texts[index] = str(format_cell(numbers[index] if is_float else values[index].as_py()))
    is_long = not is_float and (pa.types.is_decimal(values.type) or bool((np.abs(numbers) >= MAX_EXACT_INTEGER).any()))
    return Cells(
        texts, np.zeros(0, np.intp), Kind.NUMBER, np.where(np.isinf(numbers), np.nan, numbers), is_decimal=is_long
    )


def _format_timestamps(values: pa.Array) -> list[str]:
    """Return ISO 8601 texts, without a zero fraction or a local midnight."""
    has_offset = bool(getattr(values.type, "tz", None)) and values.type.tz not in ("UTC", "Etc/UTC", "+00:00")
    if pa.types.is_date(values.type):
        return _to_texts(values.cast(pa.date32()).cast(pa.large_string()))
    strings = pc.strftime(values, "%Y-%m-%d %H:%M:%S%Ez") if has_offset else values.cast(pa.timestamp(values.type.unit))
    strings = pc.replace_substring_regex(strings.cast(pa.large_string()), r"\.0+($|[+-])", r"\1")
    return _to_texts(pc.replace_substring_regex(strings, " 00:00:00$", ""))


def read_distinct_values(values: pa.Array) -> Cells:
    """Return one text for each of `values`, with no codes."""
    codes = np.zeros(0, np.intp)
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        return Cells(_to_texts(values), codes)
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type) or pa.types.is_decimal(values.type):
        return _read_numbers(values)
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        return Cells(_format_timestamps(values), codes, Kind.DATE)
    if pa.types.is_duration(values.type):
        seconds = convert_to_floats(values.cast(pa.int64())) / _TICKS_PER_SECOND[values.type.unit]
        texts = [format_duration(value) if value == value else "" for value in seconds.tolist()]
        return Cells(texts, codes, Kind.NUMBER, seconds, "s")
    return Cells([str(format_cell(value)) for value in values.to_pylist()], codes)


def read_array(array: pa.Array | pa.ChunkedArray) -> Cells:
    if pa.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    if pa.types.is_float16(array.type):
        array = array.cast(pa.float32())
    if pa.types.is_nested(array.type) or pa.types.is_null(array.type) or isinstance(array.type, pa.BaseExtensionType):
        return Cells.encode(str(format_cell(value)) for value in array.to_pylist())
    values, codes = _encode(array)
    return replace(read_distinct_values(values), codes=codes)


def read_column(array: pa.Array | pa.ChunkedArray) -> Cells | pa.ChunkedArray:
    """Return a long column of a plain type as it is, to be read when it is needed."""
    array = array.cast(pa.large_string()) if pa.types.is_string_view(array.type) else array
    is_text = array.type in (pa.string(), pa.large_string())
    is_plain = is_text or (pa.types.is_primitive(array.type) and not pa.types.is_null(array.type))
    if len(array) < MIN_DEFERRED_ROWS or not is_plain:
        return read_array(array)
    if is_text and (pc.max(pc.binary_length(array)).as_py() or 0) > MAX_CELL_CHARACTERS:
        return read_array(array)
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def flatten_structs(table: pa.Table) -> pa.Table:
    while any(pa.types.is_struct(field.type) and field.type.num_fields for field in table.schema):
        table = table.flatten()
    return table


def read_arrow_table(table: pa.Table, format_name: str = "") -> Contents:
    table = flatten_structs(table)
    return Contents(table.column_names, list(map(read_column, table.columns)), format_name)
