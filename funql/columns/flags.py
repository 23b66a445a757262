"""The spellings of yes and no."""

from collections.abc import Collection

MAX_FLAG_TEXTS = 16
"""A column with more distinct texts is no flag, whatever their letter case and spaces."""
_WORDS, _LETTERS = ("no", "yes"), ("n", "y")
_SPELLINGS = (("false", "true"), _WORDS, _LETTERS, ("f", "t"))
TRUTHS = {text: truth for pair in _SPELLINGS[:2] for truth, text in enumerate(pair)}
"""The words that a form writes yes and no with."""
_FULL_SPELLINGS = {text: word.title() for pair in (_WORDS, _LETTERS) for text, word in zip(pair, _WORDS, strict=True)}


def find_spelling_pair(folded_texts: Collection[str]) -> tuple[str, str] | None:
    """Return how a column writes no and yes, if its `folded_texts` are nothing else."""
    texts = set(folded_texts) - {""}
    return next((pair for pair in _SPELLINGS if texts and texts <= set(pair)), None)


def unify_flags(texts: list[str]) -> list[str]:
    """Spell out Y and N in a column that has only those, and Yes or No."""
    spellings = {text.lower() for text in texts} - {""} if len(texts) <= MAX_FLAG_TEXTS else set()
    if spellings and spellings <= _FULL_SPELLINGS.keys() and not find_spelling_pair(spellings):
        return [text and _FULL_SPELLINGS[text.lower()] for text in texts]
    return texts


def is_flag_word(text: str) -> bool:
    return text.lower() in TRUTHS or text.lower() in _LETTERS


def respell_flag(text: str, spellings: tuple[str, str]) -> str:
    """Return `text` in a column's `spellings`, if it is yes or no. Y and N match only what `unify_flags` gives."""
    word = (_FULL_SPELLINGS.get(text.lower(), text) if spellings == _WORDS else text).lower()
    return spellings[TRUTHS[word]] if word in TRUTHS else text
