"""Question words that name a column: as written, inflected, by another name, or spelling out what it abbreviates."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from rapidfuzz import fuzz

from funql.columns import Column, Kind
from funql.columns.dates import is_year
from funql.columns.text import split_words
from funql.columns.units import UNITS
from parser_model.linking.places import is_country
from parser_model.linking.question import Question, WordMask, build_span, iter_word_indices, merge_spans, stem_words
from parser_model.linking.vocabulary import HEADER_ALIASES, STOPWORDS, SYNONYMS, strip_negation

_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_VOWEL = re.compile("[aeiou]")
_NAMING_STOPWORDS = frozenset({"total", "number", "name", "no", "for", "to", "from", "up"})
_PERIODS = frozenset("year yr month mo week day hour second".split())  # these end a header that says when, not how much
_OPTIONAL_ENDINGS = frozenset(UNITS).union("gbp c f flag flg ind yn".split()) - _PERIODS - {"min"}
MIN_PLAIN_SHARE = 0.65
_MIN_SIMILARITY = 83
_APPROXIMATE_SIMILARITY, _SYNONYM_SIMILARITY = 0.7, 0.6
_MAX_HEADER_LENGTH = 300
_MIN_COMPOUND_LENGTH = 7
_CHECKED_CELL_COUNT = 20


@dataclass(frozen=True)
class HeaderLink:
    text: str
    """The header as words: OrderDate and order_date are both "order date"."""
    span: WordMask = 0
    share: float = 0
    """How much of the header the question says, from 0 to 1."""
    matched: frozenset[str] = frozenset()
    """The header's words that it says."""

    @property
    def is_plain(self) -> bool:
        """Whether the question says enough of the header to mean it."""
        return self.share > MIN_PLAIN_SHARE


def format_header(column: Column) -> str:
    return " ".join(_CAMEL_CASE_BOUNDARY.sub(" ", column.header[:_MAX_HEADER_LENGTH]).replace("_", " ").split())


def find_unit(column: Column) -> str:
    """Return the unit that its cells write, or else that its header ends in."""
    last = split_words(format_header(column))[-1:]
    return column.unit or next((word for word in last if word in UNITS and word not in _PERIODS), "")


def _is_abbreviation(short: str, word: str) -> bool:
    """Return whether `short` abbreviates `word`, as "amt" does "amount"."""
    letters = iter(word)
    return len(word) > len(short) + 1 and not _VOWEL.search(short, 1) and all(letter in letters for letter in short)


@lru_cache(maxsize=1 << 14)
def _measure_similarity(word: str, stem: str, header_word: str, header_stem: str) -> float:
    if stem == header_stem:
        return 1
    if word in HEADER_ALIASES.get(header_word, ()):
        return _APPROXIMATE_SIMILARITY
    if word in STOPWORDS:
        return 0
    if (root := strip_negation(word)) and header_stem in stem_words([root]):
        return _APPROXIMATE_SIMILARITY
    if not word.isalpha():
        if len(word) > 3 and header_word[1:] == word:
            return _APPROXIMATE_SIMILARITY  # "75th" for P75th
        if word.replace(".", "") == header_word or (
            word.isdigit() and header_word[:-1] == word and header_word[-1].isalpha()
        ):
            return 1  # "pm2.5" for pm25, and "30 day" for 30d
        return _APPROXIMATE_SIMILARITY * (
            len(word) == 4 and word[:2] in ("19", "20") and header_word.lstrip("fy") in (word, word[2:])
        )
    if word[0] == header_word[0] and len(word) > 2 and len(header_word) > 1:
        shortened = len(header_word) > 2 and word.startswith(header_word)
        inflected = len(stem) > 3 and header_word.startswith(stem) and len(header_word) < len(word) + 4
        if (
            shortened
            or inflected
            or _is_abbreviation(header_word, re.sub("ies$", "y", word))
            or fuzz.ratio(word, header_word) >= _MIN_SIMILARITY
        ):
            return _APPROXIMATE_SIMILARITY
    synonyms = SYNONYMS.get(header_word) or SYNONYMS.get(header_word.removesuffix("s"), frozenset())
    return _SYNONYM_SIMILARITY * (word in synonyms or word.removesuffix("s") in synonyms)


def _iter_compound_parts(question: Question, compound: str) -> Iterator[tuple[WordMask, float]]:
    """Yield the words within a header that has no spaces, as in "unitprice", with each one's share of it."""
    for i in iter_word_indices(question.content) if len(compound) >= _MIN_COMPOUND_LENGTH else ():
        for piece in (question.words[i], question.stems[i]):
            at_an_end = compound.startswith(piece) or compound.endswith(piece)
            if piece in compound and len(piece) > (2 if at_an_end else 3) and len(piece) + 2 <= len(compound):
                yield 1 << i, len(piece) / len(compound)
                break


def _find_initials(question: Question, acronym: str) -> WordMask:
    """Return a run of words that the acronym stands for, with or without the stopwords among them."""
    for kept in (list(iter_word_indices(question.content)), list(range(len(question.words)))):
        at = "".join(question.words[i][0] for i in kept).find(acronym)
        if at >= 0 and (run := kept[at : at + len(acronym)])[-1] - run[0] <= len(acronym):
            span = build_span(run[0], run[-1] + 1)
            if question.content >> run[0] & question.content >> run[-1] & 1:
                return span
    return 0


def _match_header_word(
    question: Question, header_word: str, header_stem: str, is_acronym: bool
) -> tuple[WordMask, float]:
    """Return the words that match one word of a header, and their similarity."""
    similarities = [
        _measure_similarity(word, stem, header_word, header_stem)
        for word, stem in zip(question.words, question.stems, strict=True)
    ]
    best = max(similarities)
    span = merge_spans(
        1 << i for i, similarity in enumerate(similarities) if similarity > _SYNONYM_SIMILARITY * (best == 1)
    )
    if best < 1:
        pieces = list(_iter_compound_parts(question, header_word))
        span, best = (
            span | merge_spans(piece for piece, _ in pieces),
            max(best, min(1, sum(share for _, share in pieces))),
        )
    if not best and is_acronym and (run := _find_initials(question, header_word)):
        return run, _APPROXIMATE_SIMILARITY
    return span, best


def _match_initials(question: Question, text: str) -> WordMask:
    """Return the words that are the header's initials: "P/E" for Price/Earnings, "EPS" for Earnings/Share."""
    spellings = {"".join(word[0] for word in split_words(item)) for item in (text, text.replace("/", " per "))}
    for initials in (item for item in spellings if len(item) > 1):
        for i in range(len(question.words)):
            if question.words[i] == initials and question.content >> i & 1:
                return 1 << i
            if question.words[i : i + len(initials)] == tuple(initials):
                return build_span(i, i + len(initials))
    return 0


def _match_contents(question: Question, column: Column) -> WordMask:
    """Return the words for what the cells are, whatever the header: "country" for a column of countries."""
    span = 0
    for i, stem in enumerate(question.stems):
        if stem in ("countri", "nation") and column.kind is Kind.TEXT:
            span |= (
                2 * sum(map(is_country, column.sample[:_CHECKED_CELL_COUNT])) > len(column.sample[:_CHECKED_CELL_COUNT])
            ) << i
        elif stem == "year" and column.sample and not column.header.isdigit():
            span |= all(map(is_year, column.sample)) << i
    return span


def link_header(question: Question, column: Column) -> HeaderLink:
    text = format_header(column)
    header = split_words(text.replace("#", " no ").replace("%", " pct "))
    header = [word for word in header if word not in STOPWORDS or word in _NAMING_STOPWORDS] or header
    span, similarities = 0, {}
    for word, stem in zip(header, stem_words(header), strict=True):
        is_acronym = 1 < len(word) < 6 and (word.upper() in text or (len(word) > 2 and not _VOWEL.search(word)))
        found, similarity = _match_header_word(question, word, stem, is_acronym)
        if similarity:
            span, similarities[word] = span | found, similarity
    if len(header) > 1 and header[-1] in _OPTIONAL_ENDINGS and header[-1] not in similarities:
        header.pop()
    if not span and (found := _match_initials(question, text)):
        return HeaderLink(
            text, found, 1 if len(question.quote(found)) > 2 else _APPROXIMATE_SIMILARITY, frozenset(header)
        )
    if not span or (
        len(header) > 1 and all(question.words[i] in ("for", "to", "from", "up") for i in iter_word_indices(span))
    ):
        found = _match_contents(question, column)
        return HeaderLink(text, found, _SYNONYM_SIMILARITY * bool(found))
    return HeaderLink(text, span, sum(similarities.values()) / max(1, len(set(header))), frozenset(similarities))
