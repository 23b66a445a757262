"""Detection of the cell texts that stand for a missing value."""

from collections.abc import Sequence
from itertools import compress, count, islice, product

import numpy as np
from numpy.typing import NDArray

_ALWAYS_BLANK = frozenset(
    {"", "n/a", "#n/a", "n.a.", "null", "<na>", "—", "–", "--", "---", "−", "―", "…", "...", "\\n"}
)
# These are values in some columns: NA is Namibia, Na is sodium, and - is a sign.
_MAYBE_BLANK = frozenset({"na", "nan", "-", "?", "."})
_PLACEHOLDERS = _ALWAYS_BLANK | _MAYBE_BLANK
PLACEHOLDER_SPELLINGS = frozenset(
    "".join(letters) for text in _PLACEHOLDERS for letters in product(*({c, c.upper()} for c in text))
)
MAX_PLACEHOLDER_LENGTH = max(map(len, _PLACEHOLDERS))
_SAMPLE_SIZE = 200


def _classify_shape(text: str) -> str:
    if text.isalpha() and 2 <= len(text) <= 4:
        return "CODE" if text.isupper() else f"Name{len(text)}" if text.istitle() else f"word{len(text)}"
    return "sign" if len(text) == 1 and not text.isalnum() else "other"


def find_blanks(texts: Sequence[str], context: Sequence[str] | None = None) -> NDArray[np.bool_]:
    """Mark the blanks among stripped `texts`. `context` holds the column's distinct texts, by default `texts`."""
    is_blank = np.zeros(len(texts), dtype=np.bool_)
    for index in compress(count(), map(PLACEHOLDER_SPELLINGS.__contains__, texts)):
        if texts[index].lower() in _ALWAYS_BLANK:
            is_blank[index] = True
        else:
            values = (text for text in context or texts if text.lower() not in _PLACEHOLDERS)
            shapes = list(map(_classify_shape, islice(values, _SAMPLE_SIZE)))
            is_blank[index] = 2 * shapes.count(_classify_shape(texts[index])) <= len(shapes)
    return is_blank
