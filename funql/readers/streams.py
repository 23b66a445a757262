"""Decompression and decoding of byte streams."""

import importlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO, cast

import chardet

from funql.errors import TableError

_COMPRESSION_MODULES = {b"\x1f\x8b": "gzip", b"\xfd7zXZ": "lzma", b"\x28\xb5\x2f\xfd": "zstd"}
_COMPRESSION_MODULES |= {b"BZh%d1AY" % level: "bz2" for level in range(1, 10)}
_BLOCK_SIZE = 1 << 20
# On short Western European texts, chardet prefers these to Windows-1252.
_EXCLUDED_ENCODINGS = ("cp1250", "cp1257", "big5")
_CONTROL_BYTES = bytes([*range(1, 9), *range(14, 27), *range(28, 32)])  # in a short text, one suggests a binary file


@contextmanager
def open_decompressed(stream: BinaryIO, name: str) -> Iterator[BinaryIO]:
    """Yield the content of the seekable `stream`, decompressed if it is gzip, bzip2, xz or Zstandard."""
    signature = stream.read(8)
    stream.seek(0)
    module = next((module for prefix, module in _COMPRESSION_MODULES.items() if signature.startswith(prefix)), None)
    if module is None:
        yield stream
        return
    try:
        with importlib.import_module(f"compression.{module}").open(stream) as decompressed:
            yield cast("BinaryIO", decompressed)
    except Exception as error:
        if isinstance(error, OSError | EOFError) or type(error).__module__.removeprefix("_").endswith(("zlib", module)):
            raise TableError(f"{name} is a damaged {module} file: {error}") from error
        raise


def detect_encoding(stream: BinaryIO, name: str) -> str:
    """Detect from the first block that is not ASCII, and rewind `stream`."""
    blocks = iter(partial(stream.read, _BLOCK_SIZE), b"")
    first_block = next(blocks, b"")
    block = (
        next((block for block in blocks if not block.isascii()), first_block) if first_block.isascii() else first_block
    )
    stream.seek(0)
    block = block if b"\0" in block else block.translate(None, _CONTROL_BYTES)
    encoding = chardet.detect(
        block, max_bytes=_BLOCK_SIZE, encoding_era=chardet.EncodingEra.MODERN_WEB, exclude_encodings=_EXCLUDED_ENCODINGS
    )["encoding"]
    if encoding is None:
        hint = "funql reads CSV, TSV, Excel, OpenDocument, HTML, Parquet and JSON Lines."
        raise TableError(f"{name} is not a text file", hint=hint)
    return encoding


@contextmanager
def report_decoding_errors(name: str, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        hint = "Name its encoding with --encoding (in Python, an argument of Table.load)."
        raise TableError(f"{name} has bytes that are not valid {encoding}", hint=hint) from error


def decode_text(content: bytes, name: str, encoding: str | None = None) -> str:
    encoding = encoding or detect_encoding(io.BytesIO(content), name)
    with report_decoding_errors(name, encoding):
        return content.decode(encoding).lstrip("\ufeff")
