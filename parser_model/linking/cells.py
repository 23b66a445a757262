"""Question words that name cells: whole or in part, as written, inflected, misspelt or by another name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

from rapidfuzz import fuzz, process

from funql.columns import Column, Kind
from funql.columns.text import build_text_key, build_word_lines, fold_text, split_words
from funql.table import Table
from parser_model.linking.literals import NumberLink
from parser_model.linking.places import find_aliases, is_country
from parser_model.linking.question import (
    Question,
    WordMask,
    build_span,
    get_span_start,
    is_inside,
    iter_word_indices,
    stem_words,
)
from parser_model.linking.vocabulary import CELL_ALIASES, FUNCTION_WORDS, ORDINALS, STOPWORDS, strip_negation

MatchKind = Literal["exact", "stem", "alias", "fuzzy"]

_MATCH_WEIGHTS: dict[MatchKind, float] = {"exact": 1.0, "stem": 0.9, "alias": 0.8, "fuzzy": 0.65}
_ALPHABETIC_WORD = re.compile(r" ([^\W\d]++)(?= )")
_MIN_SIMILARITY = 80
_PLAIN_WORDS = STOPWORDS | FUNCTION_WORDS
_MAX_QUOTED_LENGTH = 60
_MAX_COMPARED_CELLS = 2000  # of those that hold a phrase; beyond it only a cell that is the phrase is looked for
_MAX_PHRASES = 400
_BEFORE_THE_US = frozenset("the in from many of or and vs than".split())
_ORDINAL_WORDS = {n: word for word, n in ORDINALS.items()}


@dataclass(frozen=True)
class CellLink:
    column: Column
    span: WordMask
    match: MatchKind
    text: str
    """A cell to equal, or else words to contain."""
    equals: bool
    share: float
    """How much of the best cell the question says, from 0 to 1."""
    example: str
    """That cell."""
    is_shadowed: bool = False
    """Whether a longer link, or a header, takes precedence for `span`."""
    term: str = ""
    """The glossary's term, if that made the link."""

    @property
    def strength(self) -> float:
        return _MATCH_WEIGHTS[self.match] * (0.55 + 0.45 * self.share) * (0.6 if self.is_shadowed else 1)

    def list_guesses(self, question: Question) -> tuple[str, ...]:
        """Return a message for the user if the question's words are not the cell's."""
        if self.match in ("exact", "stem"):
            return ()
        return (f"read '{question.quote(self.span)}' as {' '.join(self.text.split())}",)


class _Edge(NamedTuple):
    """The table's `words` may stand for the question's words from here up to `end`."""

    end: int
    words: tuple[str, ...]
    match: MatchKind


class _Vocabulary:
    """Those of some columns. Words with digits may be a million identifiers, so they are searched for, not listed."""

    def __init__(self, columns: Sequence[Column], alphabetic_words: set[str]) -> None:
        self.columns, self.alphabetic_words = columns, alphabetic_words

    def __contains__(self, word: str) -> bool:
        return (
            word in self.alphabetic_words
            if word.isalpha()
            else any(f" {word} " in item.word_lines for item in self.columns)
        )

    def issuperset(self, phrase: Iterable[str]) -> bool:
        return all(map(self.__contains__, phrase))


class _Lexicon:
    """The words of a table's text cells. Columns that are all numbers or dates link by value instead."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.words_by_column = {
            column: _Vocabulary([column], set(_ALPHABETIC_WORD.findall(column.word_lines))) for column in columns
        }
        self.words = _Vocabulary(
            list(self.words_by_column),
            set[str]().union(*(item.alphabetic_words for item in self.words_by_column.values())),
        )
        self.codes = {
            text.lower()
            for column in self.words_by_column
            for text in column.sample
            if 2 < len(text) < 5 and text.isupper()
        }
        """Cells such as HOU and ENG, which may be the first letters of a word."""
        self.sorted_words = sorted(self.words.alphabetic_words)
        self.by_stem = defaultdict(list)
        for word, stem in zip(self.sorted_words, stem_words(self.sorted_words), strict=True):
            self.by_stem[stem].append(word)

    def with_identifiers(self, columns: Sequence[Column]) -> _Lexicon:
        """Return a copy that also matches the words of `columns` exactly."""
        lexicon, added = copy(self), _Lexicon(columns)
        lexicon.words_by_column = self.words_by_column | added.words_by_column
        words, added_words = self.words.alphabetic_words, added.words.alphabetic_words
        lexicon.words = _Vocabulary(list(lexicon.words_by_column), words | added_words if added_words else words)
        return lexicon


_lexicons: WeakKeyDictionary[Table, dict[tuple[Column, ...], _Lexicon]] = WeakKeyDictionary()


def _select_searched_cells(question: Question, table: Table, column: Column) -> Column | None:
    """Of a long column of identifiers, only the cells that have one of the question's words are searched."""
    if column.kind is not Kind.TEXT:
        return column if table.find_unparsed_cell(column) else None
    if not column.is_deferred or _ALPHABETIC_WORD.search(build_word_lines(column.sample)):
        return column
    words = [question.words[index] for index in iter_word_indices(question.content)]
    if not (words := [word for word in words if column.may_have_word([word])]):
        return None
    candidates = column.find_candidates(words)
    return candidates[1] if candidates else column


def _get_lexicon(question: Question, table: Table) -> _Lexicon:
    selected = list(filter(None, (_select_searched_cells(question, table, column) for column in table.columns)))
    columns = tuple(column for column in selected if column is table.columns[column.index])
    lexicons = _lexicons.setdefault(table, {})
    if columns not in lexicons:
        lexicons[columns] = _Lexicon(columns)
    excerpts = [column for column in selected if column is not table.columns[column.index]]
    return lexicons[columns].with_identifiers(excerpts) if excerpts else lexicons[columns]


def _iter_aliases(
    question: Question, i: int, numbers: Sequence[NumberLink], is_cell: bool
) -> Iterator[tuple[int, str]]:
    """Yield the end and the words of each alias that starts at word `i`."""
    yield from ((i + 1, alias) for alias in CELL_ALIASES.get(question.words[i], ()))
    if not is_cell and (root := strip_negation(question.words[i])):
        yield i + 1, root
    if question.words[i] == "us" and i and not question.names >> i & 1 and question.words[i - 1] not in _BEFORE_THE_US:
        return
    for end in range(i + 1, min(i + 4, len(question.words)) + 1):
        phrase = question.words[i:end]
        yield from (
            (end, alias) for alias in find_aliases(" ".join(phrase), typed_as_name=bool(question.names >> i & 1))
        )
        if len(phrase) > 1 and phrase[-1] != "s" and not phrase[0].isdigit():
            yield end, "".join(phrase)
            if build_span(i, end) & ~question.content == 0 and all(word.isalpha() for word in phrase):
                initials = "".join(word[0] for word in phrase)
                if len(initials) > 2 or question.names >> i & 1 or not is_country(initials.upper()):
                    yield end, initials
    for number in numbers:
        if get_span_start(number.span) == i and number.value.is_integer() and number.style != "duration":
            n = int(number.value)
            spellings = [str(n), *(f"{n}{suffix}" for suffix in ("st", "nd", "rd", "th")), _ORDINAL_WORDS.get(n, "-")]
            yield from ((number.span.bit_length(), spelling) for spelling in spellings)


def _build_edges(
    question: Question, lexicon: _Lexicon, numbers: Sequence[NumberLink], named: WordMask
) -> list[list[_Edge]]:
    edges = []
    for i, word in enumerate(question.words):
        found: dict[tuple[int, tuple[str, ...]], MatchKind] = {}
        if word in lexicon.words:
            found[i + 1, (word,)] = "exact"
        if word not in STOPWORDS:
            singular = [word[:-1]] if word[-1] == "s" and word[:-1] in lexicon.words else []  # "DFs" has no stem
            roots = [
                root for root in (word[:-1], word[:-2]) if word[-1] == "y" and len(root) > 2 and root in lexicon.words
            ]  # "sunny"
            for other in lexicon.by_stem.get(question.stems[i], []) + singular + roots:
                found.setdefault((i + 1, (other,)), "stem")
        for end, alias in _iter_aliases(question, i, numbers, bool(found)):
            if lexicon.words.issuperset(alias.split()):
                found.setdefault((end, tuple(alias.split())), "alias")
        if word not in STOPWORDS and len(word) > 5:
            for cut in range(2, len(word) - 1):  # "pickup" for "Pick up"
                if word[:cut] in lexicon.words and word[cut:] in lexicon.words:
                    found.setdefault((i + 1, (word[:cut], word[cut:])), "alias")
        # Austria is no misspelling of Australia.
        may_be_misspelt = len(word) > 3 and word.isalpha() and word not in _PLAIN_WORDS and not find_aliases(word)
        if not found and may_be_misspelt and len(word) > 5 and not named >> i & 1:
            found = {
                (i + 1, (code,)): "alias"
                for code in (word[:3], word[:4])
                if code in lexicon.codes and not is_country(code.upper())
            }
        if not found and may_be_misspelt and not named >> i & 1:
            similar = process.extract(
                word, lexicon.sorted_words, scorer=fuzz.ratio, score_cutoff=_MIN_SIMILARITY, limit=2
            )
            swapped = (word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(1, len(word) - 1))
            spellings = [other for other, *_ in similar] or [item for item in swapped if item in lexicon.words]
            found = {(i + 1, (other,)): "fuzzy" for other in spellings}
        edges.append([_Edge(end, phrase, match) for (end, phrase), match in found.items()])
    return edges


def _iter_phrases(column: Column, known: _Vocabulary, edges: list[list[_Edge]]) -> Iterator[tuple[WordMask, _Edge]]:
    """Yield every run of edges whose words stand together in some cell."""
    pending = [(start, edge) for start, here in enumerate(edges) for edge in here if known.issuperset(edge.words)]
    for start, edge in pending:  # grows while it is read, and the shortest phrases come first
        if f" {' '.join(edge.words)} " in column.word_lines:
            yield build_span(start, edge.end), edge
            for more in edges[edge.end] if edge.end < len(edges) and len(pending) < _MAX_PHRASES else ():
                if known.issuperset(more.words):
                    match = min(edge.match, more.match, key=_MATCH_WEIGHTS.__getitem__)
                    pending.append((start, _Edge(more.end, edge.words + more.words, match)))


def _merge_distinct_words(pieces: list[tuple[WordMask, tuple[str, ...]]]) -> WordMask:
    """In "Bryan College or Montreat College", the second "college" adds nothing to the first name."""
    span, seen_words = 0, set[str]()
    for piece, phrase in sorted(pieces, key=lambda item: -len(item[1])):
        if not seen_words.issuperset(phrase):
            span, seen_words = span | piece, seen_words.union(phrase)
    return span


def _link_column(
    question: Question, column: Column, known: _Vocabulary, edges: list[list[_Edge]], named: WordMask
) -> list[CellLink]:
    best: dict[tuple[frozenset[int], WordMask], CellLink] = {}
    texts = column.stripped_texts
    phrases_by_cell: dict[int, list[tuple[WordMask, tuple[str, ...]]]] = defaultdict(list)
    for span, edge in _iter_phrases(column, known, edges):
        phrase = " ".join(edge.words)
        cells = column.find_phrase(edge.words)
        if typed_ids := [text for text in question.case_sensitive_ids if text.lower() == phrase]:
            cells = [cell for cell in cells if any(text in texts[cell] for text in typed_ids)]
        if len(cells) > _MAX_COMPARED_CELLS:
            sizes = {
                cell: len(split_words(column.texts[cell]))
                for cell in sorted(cells, key=lambda c: len(column.texts[c]))[:9]
            }
        else:
            sizes = {cell: len(split_words(column.texts[cell])) for cell in cells}
        whole = [cell for cell, size in sizes.items() if size == len(edge.words)]
        # "A+" and "A-" have the same words, so the one that the question spells out wins.
        typed = [cell for cell in whole if fold_text(column.texts[cell]) in question.text]
        whole = [max(typed, key=lambda cell: len(column.texts[cell]))] if typed and len(typed) < len(whole) else whole
        found = [
            (frozenset([cell]), CellLink(column, span, edge.match, texts[cell], True, 1, texts[cell]))
            for cell in {build_text_key(column.texts[cell]): cell for cell in whole[:3]}.values()
            if span & question.content
            or edge.match == "alias"
            or len(phrase) > 1
            or span & (named << 1 | question.names)
        ]
        ends_are_content = edge.words[0] not in STOPWORDS and edge.words[-1] not in STOPWORDS
        negates = edge.words[0] in ("no", "not", "did") and edge.words[-1] not in STOPWORDS
        is_code = edge.match == "alias" and len(phrase) <= 3 and bool(find_aliases(question.quote(span)))
        if is_code:  # "IN" is India, but "in" is not
            cells = [cell for cell in cells if phrase.upper() in column.texts[cell]]
            sizes = {cell: size for cell, size in sizes.items() if phrase.upper() in column.texts[cell]}
        if sizes and len(cells) > len(found) and (ends_are_content or negates or edge.match == "alias"):
            cell = min(sizes, key=sizes.__getitem__)
            is_unique = len(cells) == 1 and len(column.texts[cell]) <= _MAX_QUOTED_LENGTH
            text = texts[cell] if is_unique else phrase
            link = CellLink(column, span, edge.match, text, is_unique, len(edge.words) / sizes[cell], texts[cell])
            found.append((frozenset(cells), link))
            if edge.match != "alias":
                for cell in sizes:
                    phrases_by_cell[cell].append((span, edge.words))
        for key, link in found:
            if (key, span) not in best or link.strength > best[key, span].strength:
                best[key, span] = link
    # A cell whose words the question says apart or in another order: "john smith" for "Smith, John A."
    cells_by_span = defaultdict(list)
    whole_cells = {link.example for link in best.values() if link.share == 1}
    for cell, pieces in phrases_by_cell.items():
        if texts[cell] not in whole_cells:
            cells_by_span[_merge_distinct_words(pieces)].append(cell)
    spans = {span for _, span in best}
    for span, cells in cells_by_span.items():
        if span not in spans and len(cells) == 1 and len(column.texts[cells[0]]) <= 4 * _MAX_QUOTED_LENGTH:
            share = min(0.9, span.bit_count() / len(split_words(column.texts[cells[0]])))
            best[frozenset(cells), span] = CellLink(column, span, "stem", texts[cells[0]], True, share, texts[cells[0]])
    return [
        link
        for (cells_hit, span), link in best.items()
        if not any(cells_hit == others and span != wider and span & wider == span for others, wider in best)
    ]


def link_cells(question: Question, table: Table, numbers: Sequence[NumberLink], named: WordMask) -> list[CellLink]:
    """Return the links, the strongest first. `named` are a column's words, which are never taken for misspellings."""
    lexicon = _get_lexicon(question, table)
    edges = _build_edges(question, lexicon, numbers, named)
    links = [
        replace(link, column=table.columns[column.index])
        for column, known in lexicon.words_by_column.items()
        for link in _link_column(question, column, known, edges, named)
    ]
    spans = {link.span for link in links if link.share >= 0.5}
    links = [
        replace(link, is_shadowed=True)
        if is_inside(link.span, spans)
        or (link.share < 1 and not link.span & ~named)
        or (
            not link.span & (question.content | question.names | named << 1)
            and link.match == "exact"
            and link.text.isupper()
        )
        else link
        for link in links
    ]
    return sorted(links, key=lambda link: -link.strength * (1 + 0.2 * link.span.bit_count()))
