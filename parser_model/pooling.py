"""Pools the probabilities of candidate forms that give one answer."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from funql.columns import Kind
from funql.columns.text import fold_text
from funql.execution.relations import Rows, Values
from funql.syntax import build_call

if TYPE_CHECKING:
    pass
from parser_model.proposals import Candidate

_MAX_COMPARED_VALUES = 200  # longer lists of values are never taken for the same answer


class Breakdown(Values):
    """A breakdown as the parsers compare it: one text, `group: value`, for each group."""

    __slots__ = ()

    @classmethod
    def from_rows(cls, rows: Rows) -> Breakdown:
        indices = rows.get_indices()
        columns = (Values.from_view(view, indices).format_items() for view in rows.outputs)
        return cls(Kind.TEXT, np.array(list(map(": ".join, zip(*columns, strict=True))), dtype=object))


def compute_softmax(scores: NDArray[Any]) -> NDArray[Any]:
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()


def _identify_answer(values: Values) -> tuple[Hashable, bool]:
    """Return a key that is equal for equal answers, and whether the answer has duplicates."""
    if len(values) > _MAX_COMPARED_VALUES:
        count = int(np.count_nonzero(values.find_present()))
        return id(values), values.stored is not None and len(values.stored[0].texts) < count
    texts = [fold_text(text) for text in values.format_present()]
    return frozenset(texts), len(set(texts)) < len(texts)


def _are_labels(values: Values) -> bool:
    """Return whether duplicates of these numbers carry no information: they are all equal, or they are years."""
    known = values.items[values.find_known()]
    return not len(known) or bool(
        known.min() == known.max() or (known.min() >= 1500 and known.max() <= 2100 and not (known % 1).any())
    )


def pool_candidates(scored: Iterable[tuple[Candidate, Values]]) -> list[Candidate]:
    """Return the first form of each answer, with their summed probability. Names and dates are deduplicated."""
    pools: dict[Hashable, Candidate] = {}
    for candidate, values in scored:
        identity, repeats = _identify_answer(values)
        if first := pools.get(identity):
            pools[identity] = replace(first, probability=first.probability + candidate.probability)
        elif repeats and not isinstance(values, Breakdown) and (values.kind is not Kind.NUMBER or _are_labels(values)):
            pools[identity] = replace(candidate, form=build_call("distinct", candidate.form))
        else:
            pools[identity] = candidate
    return sorted(pools.values(), key=lambda candidate: -candidate.probability)
