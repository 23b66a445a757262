"""Bit-packed features of a step's result. Sizes are capped, since the training tables are small."""

import numpy as np
from numpy.typing import NDArray

from funql.columns import Kind
from funql.columns.text import split_words
from funql.execution.relations import Rows, Values
from parser_model.pooling import Breakdown

RESULT_FEATURES = """fits runs empty one two few several many unchanged most_kept has_first_row has_last_row all_alike
has_blanks in_question partly_in_question words long zero unit small negative fraction year large yes no
lines digits date""".split()
"""`fits`: the step is legal in the state. `runs`: it was executed, and its result is viable."""

FEATURE_BITS = {name: 1 << i for i, name in enumerate(RESULT_FEATURES)}

_SIZE_BITS = [FEATURE_BITS[name] for name in ["empty", "one", "two", *["few"] * 2, *["several"] * 5, "many"]]
_LONG_TEXT_LENGTH = 40


def unpack_features(result_features: NDArray[np.uint32]) -> NDArray[np.float32]:
    """Unpack bit masks of shape (...,) to floats of shape (..., len(RESULT_FEATURES))."""
    as_bytes = np.ascontiguousarray(result_features, dtype="<u4")[..., None].view(np.uint8)
    return np.unpackbits(as_bytes, axis=-1, count=len(RESULT_FEATURES), bitorder="little").astype(np.float32)


def compute_row_features(rows: Rows, size: int, boundary_rows: tuple[int, int] | None) -> int:
    """`boundary_rows` holds the indices of the table's first and last data rows; None for groups."""
    features = _SIZE_BITS[min(size, 10)]
    if boundary_rows and size:
        features |= FEATURE_BITS["has_first_row"] * bool(rows.mask[boundary_rows[0]]) | FEATURE_BITS[
            "has_last_row"
        ] * bool(rows.mask[boundary_rows[1]])
    return features


def compute_change_features(size: int, previous_size: int, is_unchanged: bool) -> int:
    return FEATURE_BITS["unchanged"] if is_unchanged else FEATURE_BITS["most_kept"] * (2 * size > previous_size)


def _compute_number_features(number: float) -> int:
    if number != number:
        return FEATURE_BITS["words"]
    if number < 0 or number != int(number):
        return FEATURE_BITS["negative"] * (number < 0) | FEATURE_BITS["fraction"] * (number != int(number))
    if number <= 10:
        return FEATURE_BITS["zero" if number == 0 else "unit" if number == 1 else "small"]
    return FEATURE_BITS["year"] if 1500 <= number <= 2100 else FEATURE_BITS["large"] * (number > 100)


def compute_value_features(values: Values, question_words: frozenset[str]) -> tuple[int, int]:
    """Return the feature bits of `values`, and the number of non-blank values."""
    present = values.find_present()
    size = int(np.count_nonzero(present))
    features = _SIZE_BITS[min(size, 10)] | FEATURE_BITS["has_blanks"] * (size < len(present))
    if not size:
        return features, size
    first_index = int(present.argmax())
    item = values.items[first_index]
    if size > 1 and np.count_nonzero(values.items == item) == size:
        features |= FEATURE_BITS["all_alike"]
    if isinstance(values, Breakdown):
        return features, size
    if values.kind is Kind.TRUTH:
        return features | FEATURE_BITS["yes" if item else "no"], size
    if values.kind is Kind.NUMBER:
        features |= _compute_number_features(float(item))
    if values.stored is not None:
        text = values.stored[0][values.stored[1][first_index]]
    else:
        text = item if values.kind is Kind.TEXT else f"{item:.15g}"
    in_question = [word in question_words for word in split_words(text[: 4 * _LONG_TEXT_LENGTH])]
    if any(in_question):
        features |= FEATURE_BITS["in_question" if all(in_question) else "partly_in_question"]
    features |= FEATURE_BITS["lines"] * ("\n" in text.strip()) | FEATURE_BITS["date"] * (values.kind is Kind.DATE)
    features |= FEATURE_BITS["digits"] * (values.kind is Kind.TEXT and any(map(str.isdigit, text[:_LONG_TEXT_LENGTH])))
    return features | FEATURE_BITS["long"] * (len(text) > _LONG_TEXT_LENGTH) | FEATURE_BITS["words"] * text[
        0
    ].isalpha(), size
