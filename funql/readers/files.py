"""Format detection. Each format's library is imported when a file needs it."""

import io
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal

from funql.errors import TableError
from funql.readers.contents import MAX_UNPACKED_BYTES, Contents, ReadOptions
from funql.readers.delimited import read_delimited
from funql.readers.streams import decode_text, detect_encoding, open_decompressed

if TYPE_CHECKING:
    from funql.readers.html_tables import Page
    from funql.readers.workbooks import Workbook

type FileSource = str | os.PathLike[str] | BinaryIO
type FileFormat = Literal["workbook", "parquet", "sqlite", "duckdb", "html", "json", "delimited"]

SIGNATURE_SIZE = 4096
MIN_STREAMED_BYTES = 2_000_000
"""From this size Arrow parses CSV faster by more than it takes to import."""

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MARKUP = re.compile(
    rb"""\s*<(?:[!?]|(?:html|head|body|meta|title|table|div|style|center|h[1-6]|p|svg)\b|[\w:]++\s++[\w:]++=["'])""",
    re.IGNORECASE,
)
_JSON = re.compile(
    rb'\s*+(?:(?:```|#|//).*+\n\s*+)*+(?:(?:\[\s*+)?\{\s*+"|\[\s*+\[)'
)  # a fence or a comment is then invalid JSON


def detect_format(content: bytes) -> FileFormat:
    """`content` holds at least the first `SIGNATURE_SIZE` bytes."""
    head = content[:SIGNATURE_SIZE]
    if head.startswith(_WORKBOOK_SIGNATURES):
        return "workbook"
    if head.startswith(b"PAR1") and b"\0" in head:
        return "parquet"
    if head.startswith(b"SQLite format 3\0"):
        return "sqlite"
    if head[8:12] == b"DUCK" and b"\0" in head:
        return "duckdb"
    ascii_head = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff")  # of any Unicode encoding
    return "html" if _MARKUP.match(ascii_head) else "json" if _JSON.match(ascii_head) else "delimited"


def detect_file_format(source: object) -> FileFormat | None:
    """Return None unless `source` is the path of a regular file that can be read."""
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(source) or not os.access(source, os.R_OK):
        return None
    with open(source, "rb") as file:
        return detect_format(file.read(SIGNATURE_SIZE))


def read_bytes(source: FileSource) -> tuple[bytes, str]:
    """Return the content of `source`, and its name for messages."""
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else str(getattr(source, "name", "the input"))
    try:
        content = Path(source).read_bytes() if isinstance(source, str | os.PathLike) else source.read()
    except (OSError, ValueError) as error:
        if ":/" in name[2:] or re.search(r"(?i)(password|pwd)\s*=", name):  # it must not be printed
            hint = "A database is named as postgresql://user@host/database."
            raise TableError("the table is neither a file nor a URL that funql reads", hint=hint) from None
        raise TableError(f"cannot read {name}: {getattr(error, 'strerror', error)}") from error
    return content.encode() if isinstance(content, str) else content, name


def _decompress(content: bytes, name: str) -> bytes:
    with open_decompressed(compressed := io.BytesIO(content), name) as stream:
        if stream is compressed:
            return content
        content = stream.read(MAX_UNPACKED_BYTES + 1)
    if len(content) > MAX_UNPACKED_BYTES:
        hint = "A CSV file of any size is read with --in-place."
        raise TableError(f"{name} unpacks to over {MAX_UNPACKED_BYTES:,} bytes", hint=hint)
    return content


def describe_encoding(encoding: str) -> tuple[str, ...]:
    """Return a note if `encoding` is a legacy one, which detection can only guess."""
    is_certain = encoding.lower().startswith(("utf", "ascii"))
    return () if is_certain else (f"guessed the encoding {encoding}, which --encoding overrides",)


def open_sheets(content: bytes, name: str, options: ReadOptions) -> Workbook | Page | None:
    """Return None unless the format can hold several tables."""
    file_format = detect_format(content)
    if file_format == "workbook":
        from funql.readers.workbooks import Workbook

        return Workbook(content, name)
    if file_format == "html":
        if re.search(rb"<(?:\w+:)?Workbook\s", content[:SIGNATURE_SIZE]):
            raise TableError(f"{name} is an XML spreadsheet of Excel 2003", hint="Save it as .xlsx or as CSV.")
        from funql.readers.html_tables import Page

        return Page(content, name, options.encoding)
    return None


def _read_stream(stream: BinaryIO, name: str, options: ReadOptions, size: int) -> Contents:
    encoding = options.encoding or detect_encoding(stream, name)
    if size < MIN_STREAMED_BYTES:
        contents = read_delimited(stream.read(), name, encoding, options.header_row)
    else:
        from funql.readers.delimited_stream import DelimitedStream

        contents = DelimitedStream(stream, name, encoding, options.header_row).read_contents()
    return contents if options.encoding else replace(contents, notes=describe_encoding(encoding) + contents.notes)


def read_file(source: FileSource, options: ReadOptions) -> Contents:
    if isinstance(source, str | os.PathLike) and options.sheet is None and detect_file_format(source) == "delimited":
        with open(source, "rb") as file, open_decompressed(file, name := os.fspath(source)) as stream:
            if stream is file:  # its bytes need not all be in memory at once
                return _read_stream(file, name, options, os.path.getsize(source))
    content, name = read_bytes(source)
    content = _decompress(content, name)
    file_format = detect_format(content)
    if sheets := open_sheets(content, name, options):
        return sheets.read_sheet(options)
    if file_format in ("sqlite", "duckdb"):
        raise TableError(f"{name} is a database", hint="Open it by its path, with funql.Database.load.")
    if options.sheet is not None:
        raise TableError(f"{name} has no sheets", hint="--sheet is for a workbook, or a page with several tables.")
    if file_format == "parquet":
        from funql.readers.frames import read_parquet

        return read_parquet(content, name)
    if file_format == "json":
        from funql.readers.json_records import read_json

        return read_json(decode_text(content, name, options.encoding), name)
    return _read_stream(io.BytesIO(content), name, options, len(content))
