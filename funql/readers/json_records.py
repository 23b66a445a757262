"""JSON objects, one to a line or in one array."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from funql.columns.cells import Cells, NumberText
from funql.errors import TableError
from funql.readers.contents import Contents, check_column_count, check_grid_size
from funql.readers.rows import is_label

_NON_SPACE = re.compile(r"\S")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def _format_value(value: object) -> str:
    if isinstance(value, str):
        return value if value.isascii() else _LONE_SURROGATE.sub("\ufffd", value)
    if isinstance(value, list):
        return ", ".join(map(_format_value, value))
    return "" if value is None else _format_value(json.dumps(value, ensure_ascii=False))


def _flatten_record(record: dict[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten_record(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _iter_record_lists(value: Any) -> Iterator[list[Any]]:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        yield value
    for part in value.values() if isinstance(value, dict) else ():
        yield from _iter_record_lists(part)


def _is_grid(value: Any) -> bool:
    """Return whether `value` is a list of lists, of which the first has only labels."""
    is_nested = isinstance(value, list) and len(value) > 1 and all(isinstance(row, list) for row in value)
    return is_nested and bool(value[0]) and all(type(cell) is str and is_label(cell) for cell in value[0])


def _convert_rows(headers: list[Any], rows: list[Any]) -> list[Any]:
    names = list(map(str, headers))
    if len(set(names)) < len(names) or any(isinstance(row, list) and len(row) > len(names) for row in rows):
        raise TableError("the JSON rows need a different header for each of their cells")
    return [dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in rows]


def _find_records(document: dict[str, Any]) -> list[Any] | None:
    """Return the records of an object that holds rows under headers, columns, or a record for each key."""
    parts = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return _convert_rows(document["columns"], document["data"])
    if len(grids := list(filter(_is_grid, parts))) == 1:
        return _convert_rows(grids[0][0], grids[0][1:])
    is_uniform = bool(parts) and all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts)
    if is_uniform and all(map(str.isdigit, parts[0])):  # as pandas writes columns
        return [{header: column[row] for header, column in document.items()} for row in parts[0]]
    if is_uniform and len(parts) > 1:
        return [{"": key} | record for key, record in document.items()]
    if len(parts) > 1 and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    nested = [records for part in parts if isinstance(part, dict) and (records := _find_records(part))]
    return nested[0] if len(nested) == 1 else None


def _unwrap_document(document: Any) -> list[Any]:
    """Return the records of a file's only value: those of the one table within it, or else the value itself."""
    if _is_grid(document):
        return _convert_rows(document[0], document[1:])
    if isinstance(document, list):
        has_metadata = list(map(type, document)) == [dict, list]
        return document[1] if has_metadata else document
    record_lists = list(_iter_record_lists(document))
    if len(record_lists) > 1:
        raise TableError("the JSON object holds several lists of records", hint="Save each in a file of its own.")
    records = record_lists[0] if record_lists else _find_records(document) if isinstance(document, dict) else None
    return [document] if records is None else records


def _skip_whitespace(text: str, offset: int) -> int:
    match = _NON_SPACE.search(text, offset)
    return match.start() if match else len(text)


def read_json(text: str, name: str) -> Contents:
    """Numbers keep the digits that they were written with."""
    decoder = json.JSONDecoder(
        parse_float=NumberText, parse_int=NumberText, parse_constant=lambda name: None if name == "NaN" else name
    )
    rows: list[dict[str, object]] = []
    offset = 0
    try:
        while (offset := _skip_whitespace(text, offset)) < len(text):
            value, offset = decoder.raw_decode(text, offset)
            is_document = not rows and _skip_whitespace(text, offset) == len(text)
            for record in _unwrap_document(value) if is_document else value if isinstance(value, list) else [value]:
                if not isinstance(record, dict):
                    raise TableError(f"record {len(rows) + 1} of {name} is not a JSON object")
                rows.append(dict(_flatten_record(record)) if dict in map(type, record.values()) else record)
    except (json.JSONDecodeError, RecursionError) as error:
        raise TableError(f"{name} is not valid JSON or JSON Lines: {error}") from error
    headers = list(dict.fromkeys(chain.from_iterable(rows)))
    check_column_count(len(headers))
    check_grid_size(len(rows), len(headers), name)
    columns = [Cells.encode_typed([_format_value(row.get(header)) for row in rows]) for header in headers]
    return Contents(list(map(_format_value, headers)), columns, "JSON records")
