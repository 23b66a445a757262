"""A view is one interpretation of a column, reduced to ranks so that every comparison is on small integers."""

import enum
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funql.columns.decimals import FLOAT_DIGITS, Decimals, Floats, get_magnitude
from funql.columns.label_order import find_calendar_numbers, find_series_order
from funql.columns.text import build_text_key, build_text_keys

type Mask = NDArray[np.bool_]
type Indices = NDArray[np.intp]

_MIN_COUNTED_VALUES = 1000


class Kind(enum.Enum):
    TEXT = "text"
    NUMBER = "number"
    DATE = "date"
    TRUTH = "yes or no"


def _hash_texts(texts: Sequence[str]) -> NDArray[np.int64]:
    return np.fromiter(map(hash, texts), np.int64, len(texts))


def _rank_values(values: NDArray[Any], scale: int | None) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the distinct `values` in order, and the rank of each from 1. Dense decimals are counted, not sorted."""
    if scale is not None and values.dtype != object and len(values) >= _MIN_COUNTED_VALUES:
        factor = 10.0**scale
        low, high = round(values.min() * factor), round(values.max() * factor)
        if high - low < 4 * len(values) and max(-low, high) < 10**FLOAT_DIGITS:
            offsets = (values * factor - (low - 0.5)).astype(np.int32 if high - low < 2**31 else np.intp)
            is_present = np.zeros(high - low + 1, np.bool_)
            is_present[offsets] = True
            levels = (np.flatnonzero(is_present) + low) / factor
            return levels, is_present.cumsum(dtype=np.min_scalar_type(len(levels) + 1)).take(offsets)
    levels, indices = np.unique(values, return_inverse=True)
    return levels, indices + 1


class View:
    """`ranks[row]` is 0 where the row has no value, and otherwise `levels[ranks[row]]` is the value.

    Numbers, date keys and truths rise with their rank, and `levels[0]` is NaN. The levels of text are the first
    spelling of each text key, in order of appearance or in calendar order, and `levels[0]` is empty.
    """

    scale: int | None = None
    """The number of decimals that writes every number exactly, if there is one."""
    exact: NDArray[np.object_] | None = None
    """`levels` as `Decimal` objects, if floats do not hold them."""
    is_calendar = False
    """Whether the texts are names of months, weekdays or quarters."""
    is_stored = False
    """Whether the levels are a column's own, and not computed from several."""

    def __init__(self, kind: Kind, levels: NDArray[Any], ranks: NDArray[Any]) -> None:
        self.kind = kind
        self.levels = levels
        self.ranks = ranks.astype(np.min_scalar_type(len(levels)), copy=False)

    @classmethod
    def from_decimals(cls, kind: Kind, values: Decimals, codes: Indices | None = None) -> View:
        """Rank `values`, which are one per row, or one per distinct text if `codes` maps rows to those."""
        is_known = ~np.isnan(values.floats)
        known = values.floats if values.exact is None else values.exact
        levels, ranks = _rank_values(known if is_known.all() else known[is_known], values.scale)
        if len(ranks) < len(is_known):
            ranks, known_ranks = np.zeros(len(is_known), dtype=ranks.dtype), ranks
            ranks[is_known] = known_ranks
        view = View(
            kind, np.concatenate([[np.nan], levels.astype(np.float64)]), ranks if codes is None else ranks[codes]
        )
        view.scale = values.scale
        if values.exact is not None:
            view.exact = np.concatenate([Decimals(np.array([np.nan])).to_exact(), levels])
        return view

    @classmethod
    def from_texts(cls, texts: Sequence[str], codes: Indices, *, is_sorted: bool = False) -> View:
        """Rank the distinct `texts`, of which an empty one has no value."""
        keys = build_text_keys(texts)
        hashes, calendar_numbers = _hash_texts(keys), find_calendar_numbers(keys)
        if not (is_sorted or calendar_numbers) and (np.diff(np.sort(hashes)) != 0).all():  # such as identifiers
            is_known = hashes != hash("")
            ranks = is_known.cumsum() * is_known
        else:
            ordered = keys
            if is_sorted or calendar_numbers:
                ordered = sorted(keys, key=lambda text: ((calendar_numbers or {}).get(text, 0), text))
            rank_by_text = dict(zip(dict.fromkeys(["", *ordered]), count()))
            ranks = np.fromiter(map(rank_by_text.__getitem__, keys), np.intp, len(keys))
        first_indices = np.full(ranks.max(initial=0) + 1, len(texts))
        first_indices[ranks[::-1]], first_indices[0] = np.arange(len(texts))[::-1], len(texts)
        view = View(Kind.TEXT, np.fromiter(chain(texts, [""]), object, len(texts) + 1)[first_indices], ranks[codes])
        view._level_hashes, view.is_calendar = np.append(hashes, hash(""))[first_indices], bool(calendar_numbers)
        return view

    def with_ranks(self, ranks: NDArray[Any]) -> View:
        """Return a view with the same levels over other rows."""
        view = View(self.kind, self.levels, ranks)
        view.scale, view.exact = self.scale, self.exact
        view.is_calendar, view.is_stored = self.is_calendar, self.is_stored
        vars(view).update({name: vars(self)[name] for name in ("_level_hashes", "level_order") if name in vars(self)})
        return view

    def take(self, indices: Indices) -> View:
        """Return the view of the rows `indices`, in which -1 is a row with no value."""
        return self.with_ranks(np.append(self.ranks, self.ranks.dtype.type(0)).take(indices))

    @cached_property
    def _level_hashes(self) -> NDArray[np.int64]:
        return _hash_texts(build_text_keys(self.levels.tolist()))

    def _find_rank(self, text: str) -> int:
        """Return the rank of the level that equals `text`, or 0."""
        key = build_text_key(text)
        candidates = (self._level_hashes == hash(key)).nonzero()[0].tolist()
        return next((rank for rank in candidates if build_text_key(self.levels[rank]) == key), 0)

    def find_spelling(self, text: str) -> str:
        """Return the level that equals `text`, or empty."""
        return self.levels[self._find_rank(text)]

    def find_equal_rows(self, text: str) -> Mask:
        rank = self._find_rank(text)
        return self.ranks == rank if rank else np.zeros(len(self.ranks), dtype=np.bool_)

    def map_levels(self, other: View) -> Indices:
        """Return, for each level, the rank of the equal level of `other`, or 0."""
        if self.kind is Kind.TEXT or self.exact is not None or other.exact is not None:
            own, others = (
                build_text_keys(view.levels.tolist())
                if view.kind is Kind.TEXT
                else view.level_decimals.to_exact().tolist()
                for view in (self, other)
            )
            rank_by_level = dict(zip(others[1:], count(1)))
            return np.array([0, *(rank_by_level.get(level, 0) for level in own[1:])], dtype=np.intp)
        ranks = np.minimum(other.levels[1:].searchsorted(self.levels) + 1, len(other.levels) - 1)
        return ranks * (other.levels[ranks] == self.levels)

    @cached_property
    def filled(self) -> Mask:
        return self.ranks != 0

    @cached_property
    def is_complete(self) -> bool:
        """Whether every row has a value."""
        return bool(self.filled.all())

    @cached_property
    def level_order(self) -> Indices | None:
        """Of text, each level's position by the calendar or by its numbers. None if the order is alphabetical."""
        if self.is_calendar:
            return np.arange(len(self.levels))
        return find_series_order(self.levels) if self.is_stored else None

    @cached_property
    def sort_ranks(self) -> NDArray[Any]:
        """`ranks`, but for text in `level_order`."""
        if self.kind is not Kind.TEXT:
            return self.ranks
        if (order := self.level_order) is None:
            order = np.array(build_text_keys(self.levels.tolist()), dtype=np.dtypes.StringDType()).argsort().argsort()
        return order.astype(self.ranks.dtype)[self.ranks]

    @cached_property
    def reversed_ranks(self) -> NDArray[Any]:
        """Ranks that fall as values rise, and are still 0 for no value."""
        return (len(self.levels) - self.sort_ranks) * self.filled

    @cached_property
    def keys(self) -> Floats:
        """Each row's number, date key or truth."""
        return self.levels[self.ranks]

    @property
    def level_decimals(self) -> Decimals:
        return Decimals(self.levels, self.scale, self.exact)

    @property
    def decimals(self) -> Decimals:
        return Decimals(self.keys, self.scale, None if self.exact is None else self.exact[self.ranks])

    def get_items(self, indices: Indices) -> NDArray[Any]:
        return self.levels[self.ranks[indices]]

    @cached_property
    def magnitude(self) -> float:
        return get_magnitude(self.levels)

    @cached_property
    def units(self) -> NDArray[np.integer]:
        """Each row's number as a count of its last decimal, and 0 for a blank. It needs a `scale` and no `exact`."""
        units = np.nan_to_num(self.levels * 10.0 ** (self.scale or 0)).round()
        return units.astype(np.min_scalar_type(-int(get_magnitude(units)) - 1))[self.ranks]


class UnrankedView(View):
    """Values that were computed for each row. Ranking them takes a sort, so it is deferred until it is needed."""

    def __init__(self, kind: Kind, keys: Floats, scale: int | None) -> None:
        self.kind, self.keys, self.scale = kind, keys, scale

    def __getattr__(self, name: str) -> Any:
        if name not in ("levels", "ranks"):
            raise AttributeError(name)
        ranked = View.from_decimals(self.kind, Decimals(self.keys, self.scale))
        self.levels, self.ranks = ranked.levels, ranked.ranks
        return getattr(ranked, name)

    def take(self, indices: Indices) -> View:
        return UnrankedView(self.kind, np.append(self.keys, np.nan).take(indices), self.scale)

    def get_items(self, indices: Indices) -> Floats:
        return self.keys[indices]

    @cached_property
    def filled(self) -> Mask:
        return self.keys == self.keys

    @cached_property
    def magnitude(self) -> float:
        return get_magnitude(self.keys)

    @cached_property
    def units(self) -> NDArray[np.integer]:
        units = np.rint(self.keys * 10.0**self.scale) if self.scale else self.keys
        return (units if self.is_complete else np.where(self.filled, units, 0)).astype(np.int64)


def build_view(values: Decimals, kind: Kind = Kind.NUMBER) -> View:
    """Return the view of computed `values`, one per row."""
    return UnrankedView(kind, values.floats, values.scale) if values.exact is None else View.from_decimals(kind, values)


def build_truth_view(is_true: Mask, is_known: Mask) -> View:
    view = View(Kind.TRUTH, np.array([np.nan, 0, 1]), (is_true.view(np.uint8) + np.uint8(1)) * is_known)
    view.scale = 0
    return view


def choose_views(views: Sequence[View], choices: NDArray[Any]) -> View:
    """Return the view whose row i is row i of `views[choices[i]]`. A choice of -1 has no value."""
    offsets = np.cumsum([0, *(len(view.levels) for view in views)])
    codes = np.zeros(len(choices), dtype=np.intp)
    for index, view in enumerate(views):
        codes = np.where(choices == index, offsets[index] + view.ranks, codes)
    levels = np.concatenate([view.levels for view in views])
    if views[0].kind is Kind.TEXT:
        return View.from_texts(levels.tolist(), codes, is_sorted=True)
    scales = [view.scale for view in views]
    is_exact = any(view.exact is not None for view in views)
    exact = np.concatenate([view.level_decimals.to_exact() for view in views]) if is_exact else None
    scale = None if None in scales else max(scale or 0 for scale in scales)
    return View.from_decimals(views[0].kind, Decimals(levels, scale, exact), codes)
