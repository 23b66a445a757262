"""A dictionary-coded column: each distinct text is stored and parsed once, however many rows hold it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from funql.columns.blanks import find_blanks
from funql.columns.cells import Cells
from funql.columns.date_parsing import DateEncoding, detect_date_encoding, detect_day_first, is_date_cell
from funql.columns.decimals import FLOAT_DIGITS, MAX_EXACT_INTEGER, Floats, format_number
from funql.columns.durations import has_no_minute_scale
from funql.columns.flags import unify_flags
from funql.columns.numbers import detect_decimal_comma, find_distinct_currencies, find_numbers
from funql.columns.quantities import (
    PLAIN_AMOUNTS,
    Quantities,
    find_exact_values,
    parse_plain_amounts,
    parse_quantities,
    select_numeric_texts,
)
from funql.columns.text import build_word_lines, find_phrase, fold_texts, split_header
from funql.columns.timestamps import Timestamps, parse_timestamps
from funql.columns.view import Indices, Kind, Mask, View

_LEADING_ZERO, _LONG_INTEGER = re.compile(r"\n0\d+\n"), re.compile(r"\n(\d{16,})(?=\n)")
_ONE_DECIMAL, _TWO_DECIMALS = re.compile(r"\n\d+\.\d\n"), re.compile(r"\n\d+\.\d\d\n")
_ERROR_VALUE = re.compile(r"#(?:DIV/0|VALUE|REF|NUM|NULL)!|#NAME\?|0000-00-00(?: 00:00:00)?")
_VERSION_PAIR = re.compile(r"(?s)\A(?=.*\n(\d+)\.9\n)(?=.*\n\1\.10\n)")  # such as 1.9 and 1.10
_CENTS = re.compile(r"\n\d+\.(?:0\d|[3-9]\d|\d{3})")
_MAX_VERSION_CHARACTERS = 2000
_VERSION_WORDS = frozenset({"version", "ver", "release", "build", "firmware", "section", "chapter", "clause", "wbs"})
_IDENTIFIER_WORDS = frozenset({"no", "nr", "num", "number", "id", "code", "ref", "tag", "name"})
_CODE_WORDS = _IDENTIFIER_WORDS | {"account", "period", "sku"}
_EQUAL_CODES = re.compile(r"(?s)\n(\d+\.\d)(?:\n(?:.*\n)?\1[0]\n|0\n(?:.*\n)?\1\n)")  # such as 4000.1 and 4000.10
_SAMPLE_SIZE = 500


@dataclass(frozen=True)
class Conventions:
    """How to parse cells that their own column leaves ambiguous."""

    decimal_comma: bool = False
    day_first: bool = False
    utc_offset: int | None = None
    """The offset in minutes that times are converted to, in a table with several time zones."""
    has_start_times: bool = False
    """Whether a column such as Start holds times of day, so that Finish does too."""


class Column:
    """`texts[codes[row]]` is a cell as stored. The cached arrays run parallel to `texts`."""

    is_deferred = False
    """Whether `texts` and `codes` are costly, so that what needs only a fact about the column should avoid them."""
    row_numbers: Floats | None = None
    """Each row's number, where a deferred column has those without its `texts`."""

    def __init__(self, index: int, header: str, name: str, cells: Cells) -> None:
        self.index = index
        self.header = header
        self.name = name
        self.cells = cells
        self.conventions = Conventions()
        self.views: dict[str, View] = {}

    def __repr__(self) -> str:
        return f"<Column {self.name}>"

    def __getitem__(self, row: int) -> str:
        return self.texts[self.codes[row]]

    @cached_property
    def texts(self) -> list[str]:
        return self.cells.texts

    @cached_property
    def codes(self) -> Indices:
        return self.cells.codes

    @cached_property
    def row_count(self) -> int:
        return len(self.codes)

    @cached_property
    def declared_kind(self) -> Kind | None:
        return self.cells.kind

    @property
    def title(self) -> str:
        """The header on one line, or the name where there is no header."""
        return " ".join(self.header.split()) or self.name

    @property
    def is_native(self) -> bool:
        """Whether an engine holds it as numbers or dates."""
        return False

    @property
    def is_complete(self) -> bool:
        """Whether `texts` has every distinct value."""
        return True

    def find_spellings(self, text_key: str) -> list[str] | None:
        """Return the stored values that have `text_key`, or None if no engine's index can find them."""
        return None

    def _find_blanks(self, stripped_texts: Sequence[str]) -> Mask:
        return find_blanks(stripped_texts)

    @cached_property
    def _stripped(self) -> tuple[list[str], Mask]:
        is_blank = self._find_blanks(texts := list(map(str.strip, self.texts)))
        for index in is_blank.nonzero()[0].tolist():
            texts[index] = ""
        return unify_flags(texts), is_blank

    @cached_property
    def is_blank(self) -> Mask:
        return self._stripped[1]

    @cached_property
    def stripped_texts(self) -> list[str]:
        """`texts` without surrounding whitespace, and empty where blank."""
        return self._stripped[0]

    @cached_property
    def filled_row_count(self) -> int:
        return self.row_count - int(np.count_nonzero(self.blank_rows))

    @cached_property
    def blank_rows(self) -> Mask:
        return self.is_blank[self.codes] if self.is_blank.any() else np.zeros(self.row_count, np.bool_)

    @cached_property
    def distinct_count(self) -> int:
        """Of its filled texts."""
        return int(np.count_nonzero(~self.is_blank))

    def may_contain(self, fragments: Collection[str]) -> bool:
        """Return False only if no cell, in lower case, contains any of `fragments`."""
        lines = self.lines.lower()
        return any(fragment[0] in lines and fragment in lines for fragment in fragments)  # one letter is quicker

    def may_have_word(self, words: Collection[str]) -> bool:
        """Return False only if none of `words`, which are folded, is a whole word of any cell."""
        return any(f" {word} " in self.word_lines for word in words)

    def find_candidates(self, fragments: Collection[str]) -> tuple[Indices, Column] | None:
        """Return some rows, with every cell that contains one of the folded `fragments`, and those rows as a column.

        Return None unless that is quicker than using `texts`.
        """
        return None

    def read_cells(self, rows: Indices) -> list[str]:
        """Return the cells as they are stored, and empty text for a blank."""
        texts, stripped = self.texts, self.stripped_texts
        return [stripped[code] and texts[code] for code in (self.codes[rows].tolist() if len(self.codes) else [])]

    @property
    def _sampled(self) -> Column:
        """The column whose texts `sample` is drawn from."""
        return self

    @cached_property
    def lines(self) -> str:
        """`stripped_texts` between line breaks, so that one regular expression can scan them all."""
        return "\n".join(["", *self.stripped_texts, ""])

    @cached_property
    def _sample_by_index(self) -> dict[int, str]:
        stride = len(self._sampled.texts) // _SAMPLE_SIZE + 1
        texts = [text.strip() for text in self._sampled.texts[::stride]]
        return {stride * index: texts[index] for index in (~find_blanks(texts)).nonzero()[0].tolist()}

    @cached_property
    def sample(self) -> list[str]:
        """Up to a few hundred distinct filled texts, spread over the column."""
        return list(self._sample_by_index.values())

    @cached_property
    def untyped_sample(self) -> list[str]:
        """The texts of `sample` that the source stored as text, and that a locale can therefore affect."""
        if self.declared_kind:
            return []
        is_number = self._sampled.cells.is_stored_number
        return [text for index, text in self._sample_by_index.items() if is_number is None or not is_number[index]]

    @cached_property
    def decimal_comma(self) -> bool | None:
        """What the column's own cells show of the decimal mark, if anything."""
        return detect_decimal_comma(self.untyped_sample)

    @cached_property
    def day_first(self) -> bool | None:
        """What the column's own cells show of the order of day and month, if anything."""
        sample = "\n".join(self.untyped_sample)
        if (day_first := detect_day_first(sample)) is None and re.search(
            r"\b\d\d?[/-]\d\d?[/-]\d\d(?:\d\d)?\b", sample
        ):
            return detect_day_first(self.lines)
        return day_first

    @property
    def uses_decimal_comma(self) -> bool:
        return self.conventions.decimal_comma if self.decimal_comma is None else self.decimal_comma

    @property
    def uses_day_first(self) -> bool:
        return self.conventions.day_first if self.day_first is None else self.day_first

    @cached_property
    def quantities(self) -> Quantities:
        cells = self.cells
        if cells.numbers is not None:
            texts = enumerate(self.texts if cells.is_decimal else ())
            literals = {index: text for index, text in texts if len(text) > FLOAT_DIGITS}
            exact = find_exact_values(cells.numbers, literals, is_declared=True)
            is_long = cells.unit == "s" and has_no_minute_scale(cells.numbers[~np.isnan(cells.numbers)].tolist())
            return Quantities(cells.numbers, cells.unit, (), exact, ends_in_minutes=is_long)
        if not self.uses_decimal_comma and (plain := parse_plain_amounts(self.stripped_texts, self.lines)):
            return plain
        is_text = np.ones(len(self.texts), np.bool_) if cells.is_stored_number is None else ~cells.is_stored_number
        return parse_quantities(
            self.stripped_texts,
            (is_text & self.uses_decimal_comma).tolist(),
            self.header,
            follows_start=self.conventions.has_start_times,
        )

    @property
    def unit(self) -> str:
        """The unit of `quantities`, if the cells write one."""
        return "" if self.row_numbers is not None else self.quantities.unit

    @cached_property
    def embedded_numbers(self) -> list[list[float]]:
        """Every number within each text."""
        return [find_numbers(text, self.uses_decimal_comma) for text in self.stripped_texts]

    @cached_property
    def date_encoding(self) -> DateEncoding | None:
        return detect_date_encoding(self.header, self.sample)

    @cached_property
    def timestamps(self) -> Timestamps:
        return parse_timestamps(
            self.stripped_texts,
            self.lines,
            self.header,
            day_first=self.uses_day_first,
            encoding=self.date_encoding,
            utc_offset=self.conventions.utc_offset,
        )

    @property
    def date_keys(self) -> Floats:
        return self.timestamps.keys

    @cached_property
    def row_counts(self) -> Indices:
        """The number of rows that hold each text."""
        counts = self.cells.counts
        return np.bincount(self.codes, minlength=len(self.texts)) if counts is None else counts

    @cached_property
    def _majority_kind(self) -> Kind:
        """The type that more than half of the filled cells have."""
        if self.declared_kind is Kind.DATE or self.date_encoding:
            return Kind.DATE
        if self.declared_kind:
            return self.declared_kind
        if (
            self.sample
            and max(map(len, self.sample)) <= FLOAT_DIGITS
            and PLAIN_AMOUNTS.fullmatch("\n".join(["", *self.sample]))
        ):
            return Kind.NUMBER
        counts, row_counts = dict.fromkeys(self.sample, 0), self._sampled.row_counts[list(self._sample_by_index)]
        for text, row_count in zip(self.sample, row_counts.tolist(), strict=True):
            counts[text] += row_count * (not _ERROR_VALUE.fullmatch(text))
        half = sum(counts.values()) / 2
        if sum(counts[text] for text in counts if is_date_cell(text)) > half:
            return Kind.DATE
        untyped = set(self.untyped_sample) if self.uses_decimal_comma else set()
        numeric_texts = [
            *select_numeric_texts([text for text in counts if text in untyped], decimal_comma=True),
            *select_numeric_texts([text for text in counts if text not in untyped], decimal_comma=False),
        ]
        return Kind.NUMBER if sum(counts[text] for text in numeric_texts) > half else Kind.TEXT

    @property
    def may_hold_versions(self) -> bool:
        has_pair = _VERSION_PAIR.search(self.lines[:_MAX_VERSION_CHARACTERS]) and not _CENTS.search(self.lines)
        words = split_header(self.header)
        nouns = [word for word in words if word not in _IDENTIFIER_WORDS]
        is_code = not _CODE_WORDS.isdisjoint(words[-1:])
        has_equal_codes = is_code and _EQUAL_CODES.search(self.lines[:_MAX_VERSION_CHARACTERS])
        return bool(has_pair or has_equal_codes or _VERSION_WORDS.intersection(nouns[-1:])) and "\n-" not in self.lines

    @cached_property
    def text_reason(self) -> str:
        """Why cells that look like numbers are text, or empty."""
        if self.declared_kind or self._majority_kind is not Kind.NUMBER or self.row_numbers is not None:
            return ""
        long_integers = (match[1] for match in _LONG_INTEGER.finditer(self.lines))
        if _LEADING_ZERO.search(self.lines) or any(len(t) > 16 or int(t) > MAX_EXACT_INTEGER for t in long_integers):
            return f"it holds identifiers, with leading zeros or above {format_number(MAX_EXACT_INTEGER)}"
        if self.may_hold_versions and _ONE_DECIMAL.search(self.lines) and _TWO_DECIMALS.search(self.lines):
            return "it holds version numbers, in which 1.10 is not 1.1"
        currencies = self.quantities.currencies
        if currencies and 2 * sum(text[0].isdigit() and text[-1].isdigit() for text in self.sample) > len(self.sample):
            currencies = tuple(find_distinct_currencies([*currencies, *re.findall("[$€£¥₹]", self.header)]))
        return f"it holds several currencies ({', '.join(currencies)})" if len(currencies) > 1 else ""

    @cached_property
    def kind(self) -> Kind:
        """The natural type."""
        return Kind.TEXT if self.text_reason else self._majority_kind

    @cached_property
    def folded_texts(self) -> list[str]:
        return fold_texts(self.stripped_texts)

    @cached_property
    def word_lines(self) -> str:
        return build_word_lines(self.stripped_texts)

    def find_phrase(self, phrase: Sequence[str]) -> list[int]:
        """Return the indices of the `texts` that contain the words of `phrase` consecutively."""
        return find_phrase(self.word_lines, phrase)
