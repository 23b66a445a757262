"""The text of a long column of mostly different values, which is dictionary-encoded only on demand."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funql.columns.column import Column
from funql.columns.text import build_text_key, fold_text
from funql.columns.view import Indices, Kind, Mask, View

_MAX_READ_ROWS = 1000


class DeferredTextView(View):
    def __init__(self, column: Column) -> None:
        self.kind, self._column = Kind.TEXT, column

    def __getattr__(self, name: str) -> Any:
        if name not in ("levels", "ranks"):
            raise AttributeError(name)
        vars(self).update(vars(View.from_texts(self._column.stripped_texts, self._column.codes)))
        return vars(self)[name]

    def _find_equal_cells(self, text: str) -> dict[int, str] | None:
        """Return the cells that equal `text`, by row, or None if the ranks are quicker."""
        key = build_text_key(text)
        if "ranks" in vars(self) or not (candidates := self._column.find_candidates([fold_text(text)])):
            return None
        rows, cells = candidates
        return {row: cell for index, row in enumerate(rows.tolist()) if build_text_key(cell := cells[index]) == key}

    def find_spelling(self, text: str) -> str:
        cells = self._find_equal_cells(text)
        return super().find_spelling(text) if cells is None else next(iter(cells.values()), "").strip()

    def find_equal_rows(self, text: str) -> Mask:
        if (cells := self._find_equal_cells(text)) is None:
            return super().find_equal_rows(text)
        is_equal = np.zeros(self._column.row_count, np.bool_)
        is_equal[list(cells)] = True
        return is_equal

    def get_items(self, indices: Indices) -> NDArray[Any]:
        """A few cells keep their own spelling, which has the key of their level's."""
        if "ranks" in vars(self) or len(indices) > _MAX_READ_ROWS:
            return super().get_items(indices)
        return np.array([cell.strip() for cell in self._column.read_cells(indices)], dtype=object)

    @cached_property
    def filled(self) -> Mask:
        return ~self._column.blank_rows
