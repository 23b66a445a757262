"""A column in an engine. Python parses its distinct values, exactly as it parses a loaded column's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from funql.columns import Cells, Column, Conventions, Kind, Mask
from funql.columns.blanks import MAX_PLACEHOLDER_LENGTH, PLACEHOLDER_SPELLINGS, find_blanks
from funql.columns.cells import format_cell
from funql.columns.decimals import (
    MAX_EXACT_INTEGER,
    MAX_NOISE_IN_LAST_DIGIT,
    MAX_SCALE,
    NOISE_TOLERANCE,
    find_scale,
)
from funql.columns.label_order import MAX_SERIES_LEVELS
from funql.columns.text import build_text_key, has_case_sensitive_ids
from funql.engines.engine import Engine, NativeColumn, NativeTable, Storage
from funql.errors import TableError
from funql.sql.terms import Precision

PROBED_ROW_COUNT = 200_000
MAX_KNOWN_VALUES = MAX_SERIES_LEVELS  # so that a series has the same order in an engine as in memory
"""A column with more distinct values is known only in part, and is searched or streamed when a form needs it."""
_NATIVE_KINDS = {Storage.DECIMAL: Kind.NUMBER, Storage.FLOAT: Kind.NUMBER, Storage.TIMESTAMP: Kind.DATE}
# Printable ASCII, without surrounding spaces, and too long to be a placeholder: folding it only lowers its case.
_PLAIN_TEXT = f"^[!-~][ -~]{{{MAX_PLACEHOLDER_LENGTH - 1},}}[!-~]"
_SAMPLE_SIZE = 1000


class _Batch(Column):
    """Further distinct values of `parent`, which decides how they are read."""

    def __init__(self, parent: RemoteColumn, cells: Cells) -> None:
        super().__init__(parent.index, parent.header, parent.name, cells)
        self._parent = parent
        self.conventions, self.kind, self.date_encoding = parent.conventions, parent.kind, parent.date_encoding
        if parent.decimal_comma is not None:
            self.decimal_comma = parent.decimal_comma
        if parent.day_first is not None:
            self.day_first = parent.day_first

    def _find_blanks(self, stripped_texts: Sequence[str]) -> Mask:
        return find_blanks(stripped_texts, self._parent.sample)


class RemoteColumn(Column):
    """Its rows are its distinct values, in order of first appearance where the table has an order."""

    def __init__(
        self, index: int, name: str, native: NativeColumn, table: NativeTable, engine: Engine, conventions: Conventions
    ) -> None:
        self.index, self.header, self.name, self.conventions, self.views = index, native.header, name, conventions, {}
        self.native, self._table, self._engine = native, table, engine
        self.lookups: dict[Any, Any] = {}
        self.call_lookups: dict[Any, Any] = {}
        """Those that hold only during one `run` or `ask`, whose several readings may repeat a test."""
        self._permanent_attributes = frozenset(vars(self)) | {"_permanent_attributes"}

    def clear_cache(self) -> None:
        self.views, self.lookups = {}, {}
        for name in vars(self).keys() - self._permanent_attributes:
            vars(self).pop(name, None)

    @property
    def is_native(self) -> bool:
        return self.native.storage in _NATIVE_KINDS

    def decode_values(self, values: list[Any]) -> Cells:
        """Return a cell for each stored value."""
        if self.native.decode:
            return replace(self.native.decode(values), codes=np.arange(len(values)))
        texts = [str(format_cell(value)) for value in values]
        return Cells(
            texts, np.arange(len(values)), is_stored_number=np.ones(len(values), np.bool_) if self.is_native else None
        )

    def _fetch_counts(self, row_limit: int | None) -> list[Sequence[Any]]:
        row_number = self._table.row_number
        rows = (
            f"SELECT {self.native.sql} AS x, {row_number or 0} AS n FROM {self._table.source}"
            + f" LIMIT {row_limit}" * bool(row_limit)
        )
        query = f"SELECT x, COUNT(*) FROM ({rows}) AS cells GROUP BY x ORDER BY {'MIN(n)' if row_number else 'x'}"
        return self._engine.fetch(f"{query} LIMIT {MAX_KNOWN_VALUES + 1}")

    @cached_property
    def _distinct(self) -> tuple[list[Sequence[Any]], bool]:
        counts = self._fetch_counts(PROBED_ROW_COUNT)
        if len(counts) > MAX_KNOWN_VALUES:
            return counts, False
        if sum(count for _, count in counts) == PROBED_ROW_COUNT:
            counts = self._fetch_counts(None)
        return counts, len(counts) <= MAX_KNOWN_VALUES

    @property
    def is_complete(self) -> bool:
        return self._distinct[1]

    @cached_property
    def stored_values(self) -> list[Any]:
        return [value for value, _ in self._distinct[0]]

    @cached_property
    def cells(self) -> Cells:  # type: ignore[override]
        counts = np.array([count for _, count in self._distinct[0]], dtype=np.intp)
        return replace(self.decode_values(self.stored_values), counts=counts)

    @cached_property
    def _sampled(self) -> Column:  # type: ignore[override]
        """The engine declares a native column's type, so its first values do for a sample."""
        if not self.is_native:
            return self
        values = [value for (value,) in self._fetch_values("x", f"LIMIT {_SAMPLE_SIZE}")]
        return Column(self.index, self.header, self.name, self.decode_values(list(dict.fromkeys(values))))

    @cached_property
    def declared_kind(self) -> Kind | None:
        return self._sampled.cells.kind

    @cached_property
    def kind(self) -> Kind:
        if self.is_native:
            return _NATIVE_KINDS[self.native.storage]
        return super().kind if self._table.is_file else Kind.TEXT

    @cached_property
    def text_reason(self) -> str:
        return super().text_reason if self._table.is_file and not self.is_native else ""

    def mark_blanks(self, stripped_texts: list[str]) -> Mask:
        """`stripped_texts` are some of its cells. Only a placeholder among them needs the column's other values."""
        cells = Cells.encode(stripped_texts)
        has_placeholder = not PLACEHOLDER_SPELLINGS.isdisjoint(filter(None, cells.texts))
        return find_blanks(cells.texts, self.sample if has_placeholder else None)[cells.codes]

    def has_known_text(self, text_key: str | None) -> bool:
        return text_key is not None and self.is_complete and text_key in self.folded_texts

    @cached_property
    def is_case_sensitive(self) -> bool:
        """Whether its first values are ids whose key is the stored text, and not its lower case."""
        values = self._fetch_values("x", f"LIMIT {_SAMPLE_SIZE}")
        return has_case_sensitive_ids([str(value).strip() for (value,) in values])

    def build_irregular_condition(self, text: str) -> str:
        """Return the condition for a `text` whose folded form may not be its lower case."""
        end = "$" if self._engine.dialect == "postgres" else r"\z"
        return f"NOT {self._engine.matches_template.format(text, self._engine.quote_text(_PLAIN_TEXT + end))}"

    def build_substring_condition(self, text: str, substring: str) -> str:
        """Return a condition that `text` meets if its folded form contains `substring`, which is ASCII."""
        engine = self._engine
        position = f"POSITION({engine.quote_text(substring)} IN {engine.lower_template.format(text)})"
        return f"{position} > 0 OR {engine.non_ascii_template.format(text)}"

    def find_spellings(self, text_key: str) -> list[str] | None:
        # Only the column's other values tell whether a placeholder is a blank.
        if not (self.native.build_spelling_query and text_key.isascii()) or text_key in PLACEHOLDER_SPELLINGS:
            return None
        query = self.native.build_spelling_query(text_key.lower())
        if (spellings := self.call_lookups.get(query)) is None:
            values = (value for rows in self._engine.iter_batches(query) for (value,) in rows)
            spellings = self.call_lookups[query] = [value for value in values if build_text_key(value) == text_key]
        return list(spellings)

    def iter_batches(self, condition: str = "TRUE", *, uses_cache: bool = True) -> Iterator[tuple[list[Any], Column]]:
        """Yield stored values and their column: all distinct ones, or at least those whose `x` meets `condition`."""
        if uses_cache and self.is_complete:
            yield self.stored_values, self
            return
        cells = f"SELECT {self.native.sql} AS x FROM {self._table.source}"
        query = f"SELECT DISTINCT x FROM ({cells}) AS cells WHERE {condition}"
        for rows in self._engine.iter_batches(query):
            values = [value for (value,) in rows]
            yield values, self._check_batch(_Batch(self, self.decode_values(values)), is_whole=condition == "TRUE")

    def _check_batch(self, batch: Column, *, is_whole: bool) -> Column:
        """Refuse values that would have changed the column's type or unit, had they been among the first."""
        if is_whole and self.kind is Kind.NUMBER and not self.is_native:
            both = Column(0, self.header, self.name, Cells.encode([*self.sample, *batch.texts]))
            both.conventions = replace(self.conventions, decimal_comma=self.uses_decimal_comma)
            reason = both.text_reason or "it holds several units" * (batch.unit not in (self.unit, ""))
            if reason or batch.uses_decimal_comma != self.uses_decimal_comma:
                message = f"{self.title} cannot be read as numbers: {reason or 'it has both decimal marks'}"
                raise TableError(message, hint="Its view .text reads it as text.")
        return batch

    def _measure_floats(self) -> tuple[float, int | None]:
        """Return the largest magnitude and the scale. Python proposes one, and the engine looks for a contradiction."""
        sample = [float(x) for (x,) in self._fetch_values("x", f"WHERE x IS NOT NULL LIMIT {_SAMPLE_SIZE}")]
        scale = find_scale(np.array(sample, dtype=np.float64))
        while scale is not None:
            relative = f"CASE WHEN ABS(x) < 1e-{MAX_SCALE} THEN 0 ELSE GREATEST(ABS(x), 1) * {NOISE_TOLERANCE} END"
            absolute = MAX_NOISE_IN_LAST_DIGIT * 10.0**-scale
            error = f"ABS(ROUND(x * 1e{scale}) / 1e{scale} - x) > LEAST({relative}, {absolute:e})"
            is_too_large = f"ABS(x) > {MAX_EXACT_INTEGER / 10.0**scale:e}"  # it is tested first, or x could overflow
            contradiction = f"CASE WHEN {is_too_large} THEN NULL WHEN {error} THEN x END"
            ((magnitude, found),) = self._fetch_values(f"MAX(ABS(x)), MAX({contradiction})")
            if (magnitude := float(magnitude or 0)) * 10.0**scale > MAX_EXACT_INTEGER:
                break
            if found is None or float(found) in sample:
                return magnitude, scale
            sample.append(float(found))
            scale = find_scale(np.array(sample, dtype=np.float64))
        return 0, None

    def _fetch_values(self, columns: str, suffix: str = "") -> list[Sequence[Any]]:
        return self._engine.fetch(
            f"SELECT {columns} FROM (SELECT {self.native.sql} AS x FROM {self._table.source}) AS cells {suffix}"
        )

    @cached_property
    def precision(self) -> Precision | None:
        """Of native numbers: as declared, or else as all the values show."""
        if self.native.precision:
            return self.native.precision
        if self.native.storage is Storage.DECIMAL:
            ((largest, scale),) = self._fetch_values("MAX(ABS(x)), MAX(SCALE(x))")
            return Precision.create(Decimal(largest or 0).adjusted() + 2, scale or 0)
        magnitude, scale = self._measure_floats()
        return Precision.create(len(f"{magnitude:.0f}") + 1, scale)
