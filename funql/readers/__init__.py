"""Files and data frames to typed cells. A file's format is detected from its content, not from its name."""

from funql.readers.contents import BlanksMode, Contents, DateOrder, DecimalMark, ReadOptions, TotalsMode
from funql.readers.files import FileSource, read_bytes, read_file

__all__ = [
    "BlanksMode",
    "Contents",
    "DateOrder",
    "DecimalMark",
    "FileSource",
    "ReadOptions",
    "TotalsMode",
    "read_bytes",
    "read_file",
]
