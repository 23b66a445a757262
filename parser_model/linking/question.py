"""A question as words. A set of its words is a `WordMask`: an int with bit i set for word i."""

import html
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

from Stemmer import Stemmer

from funql import FunqlError
from funql.columns.text import CASE_SENSITIVE_ID, WORD, fold_text
from parser_model.linking.vocabulary import STOPWORDS

type WordMask = int

MAX_QUESTION_WORDS = 100
MAX_QUESTION_CHARACTERS = 1000

_QUOTED = re.compile(r"""(?<!\w)['"‘“]([^'"‘’“”]+)['"’”](?!\w)""")
_SENTENCE_END = re.compile(r"[.?!:]\s")
_SYMBOLS = [
    (re.compile(symbol), f" {spelt} ")
    for symbol, spelt in {
        ">=|≥": "at least",
        "<=|≤": "at most",
        "!=|<>|≠": "is not",
        ">": "over",
        "<": "under",
        "==?": "is",
        r"(?<![\d%])(?<!\d )%": "percent",
        r"(?<!\S)#(?= )": "number",
        r"(?<=\d)\+(?![\w+])": "or more",
        r" \+ ": "plus",
        r" [*×] ": "times",
        r"\bw/o\b": "without",
        r"\bw/ ": "with",
    }.items()
]

_CODE = re.compile(r"(?i)\b(?=[a-z\d]{5})(?![fc]y\d|top\d|\d+[qh]\d\b)\d*[a-z]+\d[a-z\d]*\b")
"""A word such as zx77q, but not fy2024, 2024q1 or 100kg."""

_local = threading.local()  # a Stemmer must not be shared between threads


class QuestionError(FunqlError):
    """A question that is empty or too long."""


def stem_words(words: Sequence[str]) -> list[str]:
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer("english", 0)
    return _local.stemmer.stemWords(words)


def build_span(start: int, end: int) -> WordMask:
    return (1 << end) - (1 << start)


def merge_spans(spans: Iterable[WordMask]) -> WordMask:
    return reduce(or_, spans, 0)


def is_inside(span: WordMask, others: Iterable[WordMask]) -> bool:
    """Return whether one of the others has all its words, and more."""
    return any(span != wider and span & wider == span for wider in others)


def iter_word_indices(span: WordMask) -> Iterator[int]:
    return (i for i in range(span.bit_length()) if span >> i & 1)


def iter_runs(span: WordMask) -> Iterator[WordMask]:
    """Yield each run of consecutive words, from the left."""
    while span:
        run = span & ~(span + (span & -span))
        yield run
        span ^= run


def get_span_start(span: WordMask) -> int:
    return (span & -span).bit_length() - 1


def _find_typed_names(typed: str) -> set[str]:
    names = [quoted[1] for quoted in _QUOTED.finditer(typed)] + _CODE.findall(typed)
    if any(word.islower() for word in WORD.findall(typed)):  # capitals say nothing where every word has one
        names += [
            word for sentence in _SENTENCE_END.split(typed) for word in WORD.findall(sentence)[1:] if word[0].isupper()
        ]
    return set(WORD.findall(fold_text(" ".join(names))))


def _is_upper_case(word: str, typed: str) -> bool:
    """ "CAN" is a code, though "can" is a stopword."""
    return len(word) > 1 and word.upper() in WORD.findall(typed)


@dataclass(frozen=True)
class Question:
    text: str
    """Folded, with single spaces, and with symbols such as >= in words."""
    words: tuple[str, ...]
    stems: tuple[str, ...]
    offsets: tuple[tuple[int, int], ...]
    content: WordMask
    """The words that are not stopwords."""
    names: WordMask
    """The words that were typed as names are: in quotes, as codes, or with a capital that no sentence calls for."""
    case_sensitive_ids: tuple[str, ...] = ()
    """The words, as typed, that name only a cell in the same letter case."""

    @classmethod
    def read(cls, text: str) -> Question:
        too_long = QuestionError(
            f"a question may have {MAX_QUESTION_WORDS} words and {MAX_QUESTION_CHARACTERS:,} characters"
        )
        if len(text) > MAX_QUESTION_CHARACTERS:
            raise too_long
        typed = html.unescape(text).encode(errors="replace").decode()
        text = fold_text(typed)
        for symbol, spelt in _SYMBOLS:
            text = symbol.sub(spelt, text)
        text = " ".join(text.split())
        matches = list(WORD.finditer(text))
        if len(matches) > MAX_QUESTION_WORDS:
            raise too_long
        if not matches:
            raise QuestionError("the question has no words")
        words = tuple(match[0] for match in matches)
        content = sum(1 << i for i, word in enumerate(words) if word not in STOPWORDS)
        typed_as_names = _find_typed_names(typed)
        names = sum(
            1 << i
            for i, word in enumerate(words)
            if word in typed_as_names and (content >> i & 1 or _is_upper_case(word, typed))
        )
        names |= sum(1 << i for i, word in enumerate(words) if word == "the" and word in typed_as_names) & names >> 1
        offsets, ids = (match.span() for match in matches), filter(CASE_SENSITIVE_ID.fullmatch, WORD.findall(typed))
        return cls(text, words, tuple(stem_words(words)), tuple(offsets), content, names, tuple(ids))

    def find_span(self, start: int, end: int) -> WordMask:
        """Return the words that overlap these characters."""
        return sum(1 << i for i, (left, right) in enumerate(self.offsets) if left < end and right > start)

    def mask_words(self, span: WordMask) -> Question:
        """Return the question with the words of `span` replaced by a placeholder."""
        words = tuple("_" if span >> i & 1 else word for i, word in enumerate(self.words))
        return replace(self, words=words, stems=tuple(stem_words(words)), content=self.content & ~span)

    def quote(self, span: WordMask) -> str:
        return " ".join(self.words[i] for i in iter_word_indices(span))
