"""CSV and TSV text with any usual separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from funql.errors import TableError
from funql.readers.contents import MAX_CELL_CHARACTERS, Contents
from funql.readers.grid import read_grid
from funql.readers.rows import SAMPLE_ROW_COUNT, Row, count_filled
from funql.readers.streams import decode_text

SAMPLE_CHARACTERS = 200_000

_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\r?\n')  # how Excel declares the separator
_SENTENCE_END = re.compile(r"[^\W\d_][.!?][\"”’)]?\s*$")
_MIN_SENTENCE_WORDS, _MAX_HEADER_WORDS = 6, 5


def remove_file_marks(text: str) -> str:
    """Remove byte order marks, which concatenated files have within them, and the end-of-file mark of DOS."""
    return text.replace("\ufeff", "").removesuffix("\x1a")


def _is_one_column(sample: str) -> bool:
    """Return whether the commas below a header with none are decimal marks, or punctuation within names."""
    header, *lines = sample.splitlines()[:SAMPLE_ROW_COUNT] or [""]
    lines = lines[:-1] if len(lines) > 1 and not lines[-1].strip() else lines
    if "," in header or not lines or not all(map(str.strip, lines)) or '"' in sample or len(header.split()) > 3:
        return False
    if all(re.fullmatch(r"-?[\d.]+(?:,\d\d?)?(?: ?[€%])?", line.strip()) for line in lines):
        return any(line.count(",") for line in lines) and not header.strip().endswith(":")
    return all(line.count(",") == line.count(", ") and not any(map(str.isdigit, line)) for line in lines)


def _measure_regularity(sample: str, separator: str) -> tuple[float, bool]:
    """Return the share of rows that `separator` splits into one number of cells. On a tie, a comma loses."""
    try:
        reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
        widths = [len(row) for row in islice(reader, SAMPLE_ROW_COUNT) if count_filled(row)]
    except csv.Error:
        return 0, False
    counts = Counter(width for width in widths if width > 1)
    if not counts:
        return 0.5 if separator == "," else 0, False  # one column, unless another separator fits most rows
    return counts.most_common(1)[0][1] / len(widths), separator != ","


def _check_not_prose(sample: str, separator: str, name: str) -> None:
    all_lines = sample.strip().splitlines()[:SAMPLE_ROW_COUNT]
    lines = [line for line in all_lines if line.strip()]
    sentences = [line for line in lines if len(line.split()) >= _MIN_SENTENCE_WORDS]
    # Exports write no space after a separator, and prose always does.
    is_spaced = all(line.count(separator) == f"{line} ".count(f"{separator} ") for line in lines)
    is_wordy = 3 * len(sentences) > len(lines) or 2 * len("".join(sentences)) > len("".join(lines))
    if separator in ",;" and is_spaced and is_wordy and any(map(_SENTENCE_END.search, sentences)):
        is_short = len(lines[0].split()) <= _MAX_HEADER_WORDS
        has_header = lines[0].endswith("?") or (is_short and lines[0][-1] not in ",.!:")
        is_regular = len({len(row) for row in csv.reader(lines, delimiter=separator)}) == 1
        if not (has_header and is_regular and all_lines[1:2] == lines[1:2]):
            raise TableError(f"{name} is prose, and not a table", hint="If it is one, give --header-row.")


def detect_separator(text: str, name: str, header_row: int | None) -> tuple[str, str]:
    """Return the separator, and `text` with any line that declares the separator left empty."""
    if declaration := _SEPARATOR_LINE.match(text):
        return declaration[1], "\n" + text[declaration.end() :]
    sample = "".join(text[:SAMPLE_CHARACTERS].splitlines(keepends=True)[max(0, (header_row or 0) - 1) :])
    separator = max(_SEPARATORS, key=lambda candidate: _measure_regularity(sample, candidate))
    if separator == "," and header_row is None and "\t" not in sample and _is_one_column(sample):
        return "\t", text
    if header_row is None:
        _check_not_prose(sample[:MAX_CELL_CHARACTERS], separator, name)
    return separator, text


def parse_rows(lines: Iterable[str], separator: str, name: str, first_index: int = 0) -> Iterator[Row]:
    """Yield the rows of `lines`, reading no line ahead. The first row has the index `first_index` in the file."""
    consumed: list[str] = []

    def record_line(line: str) -> str:
        consumed.append(line)
        return line

    reader = csv.reader(map(record_line, lines), delimiter=separator, skipinitialspace=True, strict=True)
    row_number = first_index
    while True:
        row_number += 1
        consumed.clear()
        try:
            yield next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            # Text after a closing quote, as in `"Help!" (live)`, is usual in TSV files, which never quote.
            if "expected after" in str(error) and separator == "\t":
                yield from (line.rstrip("\r\n").split("\t") for line in consumed)
                continue
            if "expected after" in str(error) and len(consumed) == 1:  # or else the quote may have swallowed rows
                escape = "\\" if '\\"' in consumed[0] else None
                yield next(csv.reader(consumed, delimiter=separator, skipinitialspace=True, escapechar=escape))
                continue
            is_too_long = "field limit" in str(error)
            raise TableError(
                f"row {row_number} of {name} has "
                + f"a cell of over {MAX_CELL_CHARACTERS:,} characters or " * is_too_long
                + "a quote that does not close at the end of its cell",
                hint='A cell that starts with " must end with one, and a quote inside it is written "".',
            ) from error


def describe_separator(separator: str) -> str:
    return f"text with {separator!r} between cells"


def read_delimited(content: bytes, name: str, encoding: str, header_row: int | None) -> Contents:
    separator, text = detect_separator(remove_file_marks(decode_text(content, name, encoding)), name, header_row)
    rows = list(parse_rows(io.StringIO(text, newline=""), separator, name))
    return read_grid(rows, name, describe_separator(separator), header_row, separator=separator)
