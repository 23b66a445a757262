"""A long column that stays in Arrow until a form needs its distinct texts.

Dictionary-encoding a column of mostly different values costs more than reading it. So for such a column, the
facts that loading and linking need come from a sample of its rows and from scans of its bytes.
"""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from funql.columns import Cells, Column, Conventions, Indices, Kind, Mask
from funql.columns.blanks import PLACEHOLDER_SPELLINGS, find_blanks
from funql.columns.decimals import FLOAT_DIGITS, MAX_EXACT_INTEGER, Floats
from funql.readers.arrow import convert_to_floats, read_array

_PROBED_ROW_COUNT, _MIN_DEFERRED_VALUES = 1000, 500
_MAX_CANDIDATE_ROWS, _MAX_SCAN_COUNT = 2000, 40
"""Dictionary-encoding a column costs about as much as this many scans, and makes every later search immediate."""
_NUMBER_BYTES = b"0123456789.-"
_BLANK_INITIALS = bytes(
    byte <= 32 or byte > 127 or chr(byte) in {text[:1] for text in PLACEHOLDER_SPELLINGS} for byte in range(256)
)


class ArrowColumn(Column):
    def __init__(self, index: int, header: str, name: str, array: pa.ChunkedArray) -> None:
        self.index, self.header, self.name, self.conventions, self.views = index, header, name, Conventions(), {}
        self.row_count, self._is_text = len(array), array.type in (pa.string(), pa.large_string())
        self._array = array.fill_null("") if self._is_text and array.null_count else array
        self._probe = self._read_rows(
            np.random.default_rng(0).choice(len(array), min(len(array), _PROBED_ROW_COUNT), replace=False)
        )
        self.declared_kind = self._probe.declared_kind
        self.is_deferred = len(self._probe.texts) > _MIN_DEFERRED_VALUES
        self._candidates: dict[frozenset[str], tuple[Indices, Column] | None] = {}

    @property
    def _is_scanned(self) -> bool:
        """Whether its cells are still read from Arrow's bytes."""
        return self._is_text and self.is_deferred and "cells" not in vars(self)

    def _read_rows(self, rows: Any) -> Column:
        """Arrow's own `take` would first concatenate the chunks."""
        rows, starts = np.sort(rows), np.cumsum([0, *map(len, self._array.chunks)])
        parts = zip(self._array.chunks, np.split(rows, rows.searchsorted(starts[1:-1])), starts, strict=False)
        taken = [
            chunk.take(pa.Array.from_buffers(pa.int64(), len(part), [None, pa.py_buffer(part - start)]))
            for chunk, part, start in parts
        ]
        return Column(self.index, self.header, self.name, read_array(pa.chunked_array(taken, self._array.type)))

    @cached_property
    def cells(self) -> Cells:  # type: ignore[override]
        return read_array(self._array)

    def __getitem__(self, row: int) -> str:
        if "cells" in vars(self):
            return super().__getitem__(row)
        return self._array[row].as_py() if self._is_text else read_array(self._array.slice(row, 1)).texts[0]

    def read_cells(self, rows: Indices) -> list[str]:
        if not (self.is_deferred and 0 < len(rows) <= _MAX_CANDIDATE_ROWS) or "cells" in vars(self):
            return super().read_cells(rows) if len(rows) else []
        distinct_rows, indices = np.unique(rows % self.row_count, return_inverse=True)
        taken = self._read_rows(distinct_rows)
        return [
            "" if is_blank else taken[index] for index, is_blank in zip(indices, self.blank_rows[rows], strict=True)
        ]

    @property
    def _sampled(self) -> Column:
        return self._probe if self.is_deferred else self

    @cached_property
    def distinct_count(self) -> int:
        """Estimated from how often the sample repeats itself, if the column is deferred."""
        if not self.is_deferred:
            return super().distinct_count
        counts = self._probe.row_counts[~self._probe.is_blank]
        pair_count = int((counts * (counts - 1)).sum())
        estimate = int(counts.sum()) ** 2 // pair_count if pair_count else self.filled_row_count
        return max(len(counts), min(estimate, self.filled_row_count))

    def _iter_buffers(self) -> Iterator[tuple[Any, Any]]:
        """Yield each chunk's offsets, and the bytes that they index."""
        for chunk in filter(len, self._array.chunks):
            _, offsets, data = chunk.buffers()
            offset_type = np.int32 if chunk.type == pa.string() else np.int64
            yield (
                np.frombuffer(offsets, offset_type)[chunk.offset : chunk.offset + len(chunk) + 1],
                np.frombuffer(data or b"", np.uint8),
            )

    def _iter_bytes(self) -> Iterator[bytes]:
        return (data[offsets[0] : offsets[-1]].tobytes() for offsets, data in self._iter_buffers())

    @cached_property
    def _cell_lengths(self) -> range:
        """From the shortest cell's number of bytes to the longest's."""
        bounds = [(lengths.min(), lengths.max()) for lengths in (np.diff(item) for item, _ in self._iter_buffers())]
        return range(np.min(bounds), np.max(bounds) + 1)

    @cached_property
    def _initials(self) -> Any:
        """The first byte of each cell, or 0 for an empty one."""
        parts = [
            data.take(offsets[:-1], mode="clip") * (offsets[1:] > offsets[:-1])
            if len(data)
            else np.zeros(len(offsets) - 1, np.uint8)
            for offsets, data in self._iter_buffers()
        ]
        return np.concatenate(parts)

    @cached_property
    def _lowered_bytes(self) -> frozenset[int]:
        """The bytes that occur in its cells in lower case. Of those beyond ASCII, all count if any occurs."""
        present = b""
        for content in self._iter_bytes():
            while content := content.translate(None, present):
                present += bytes(set(content[:4096]))
        return frozenset(present.lower() if present.isascii() else range(256))

    @cached_property
    def blank_rows(self) -> Mask:
        if not self._is_text:
            if self.declared_kind is None:
                return super().blank_rows
            has_blanks = self._array.null_count or pa.types.is_floating(self._array.type)
            is_null = pc.is_null(self._array, nan_is_null=True) if has_blanks else None
            return np.zeros(self.row_count, np.bool_) if is_null is None else convert_to_floats(is_null) > 0
        if not self.is_deferred:
            return super().blank_rows
        is_blank = np.frombuffer(bytearray(self._initials).translate(_BLANK_INITIALS), np.bool_)
        if len(rows := np.flatnonzero(is_blank)):
            candidates = self._read_rows(rows)
            is_blank[rows] = find_blanks(list(map(str.strip, candidates.texts)), self.sample)[candidates.codes]
        return is_blank

    def may_contain(self, fragments: Collection[str]) -> bool:
        if not (self._is_text and self.is_deferred):
            return super().may_contain(fragments)
        needles = list(filter(self._lowered_bytes.issuperset, map(str.encode, fragments)))
        for content in self._iter_bytes() if needles else ():
            lowered = content.lower() if content.isascii() else content.decode(errors="replace").lower().encode()
            if any(needle in lowered for needle in needles):
                return True
        return False

    def _scan_for_candidates(self, fragments: Collection[str]) -> tuple[Indices, Column] | None:
        rows, first_row = set[int](), 0
        for offsets, data in self._iter_buffers() if fragments else ():
            content = data[: offsets[-1]].tobytes().lower()
            for needle in map(str.encode, fragments):
                position = content.find(needle, offsets[0])
                while position >= 0 and len(rows) <= _MAX_CANDIDATE_ROWS:
                    stop = int(offsets.searchsorted(position, "right"))
                    rows.add(first_row + stop - 1)
                    position = content.find(needle, offsets[stop])
            if len(rows) > _MAX_CANDIDATE_ROWS:
                return None
            first_row += len(offsets) - 1
        indices = np.array(sorted(rows), np.intp)
        indices = indices[~self.blank_rows[indices]]
        return indices, Column(self.index, self.header, self.name, Cells.encode(self.read_cells(indices)))

    def find_candidates(self, fragments: Collection[str]) -> tuple[Indices, Column] | None:
        if not (self._is_scanned and all(fragments) and bytes(self._lowered_bytes).isascii()):
            return None
        key = frozenset(fragment for fragment in fragments if self._lowered_bytes.issuperset(fragment.encode()))
        if key not in self._candidates and len(self._candidates) < _MAX_SCAN_COUNT:
            self._candidates[key] = self._scan_for_candidates(key)
        return self._candidates.get(key)

    def may_have_word(self, words: Collection[str]) -> bool:
        if candidates := self.find_candidates(words):
            return candidates[1].may_have_word(words)
        if not (self._is_scanned and bytes(self._lowered_bytes).isascii()):
            return super().may_have_word(words)
        if bytes(self._lowered_bytes).isalnum():  # each cell is one word
            words = [word for word in words if len(word) in self._cell_lengths]
        present = "|".join(re.escape(word) for word in words if self.may_contain([word]))
        pattern = f"(?i)(?:^|[^[:alnum:]])(?:{present})(?:[^[:alnum:]]|$)"
        matches = (pc.match_substring_regex(chunk, pattern) for chunk in self._array.chunks)
        return bool(present) and any(pc.any(is_match).as_py() for is_match in matches)

    def _parse_plain_numbers(self) -> Floats | None:
        """Return None unless every cell is empty or a short decimal, and none could be an identifier."""
        if not self._lowered_bytes.issubset(_NUMBER_BYTES):
            return None
        if self._cell_lengths[-1] > FLOAT_DIGITS:
            return None
        starts_with_zero = np.flatnonzero(self._initials == ord("0"))
        if len(starts_with_zero) and any(text[1:2].isdigit() for text in self._read_rows(starts_with_zero).texts):
            return None
        is_filled = self._initials != 0
        try:
            if is_filled.all():
                return convert_to_floats(self._array)
            numbers = np.full(self.row_count, np.nan)
            numbers[is_filled] = convert_to_floats(self._array.filter(pc.binary_length(self._array).cast(pa.bool_())))
        except pa.ArrowInvalid:
            return None
        return numbers

    @cached_property
    def row_numbers(self) -> Floats | None:  # type: ignore[override]
        if not self.is_deferred or self._majority_kind is not Kind.NUMBER:
            return None
        if self._is_text:
            return None if self.uses_decimal_comma or self._probe.may_hold_versions else self._parse_plain_numbers()
        if not (pa.types.is_integer(self._array.type) or self._array.type == pa.float64()):
            return None
        numbers = convert_to_floats(self._array)
        return None if (np.abs(numbers) >= MAX_EXACT_INTEGER).any() else numbers
