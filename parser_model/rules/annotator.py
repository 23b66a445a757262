"""Annotation of a question's intent words, header mentions and headword. The linker annotates the cells."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from funql.columns import Column
from parser_model.linking.question import Question, WordMask, build_span, is_inside, iter_word_indices, merge_spans
from parser_model.proposals import Match, Provenance
from parser_model.rules.intents import HEADWORD_PRONOUNS, INTENTS, QUESTION_WORDS
from parser_model.steps.context import QuestionContext

_MAX_PHRASE_WORDS = 3
_MIN_HEADER_SHARE = 0.3
_GENERIC_NOUNS = frozenset("amount type kind names".split())


def find_phrases(question: Question, phrase_lists: Mapping[str, str]) -> dict[str, list[WordMask]]:
    """Return the spans of each list's phrases, except those inside a longer phrase: "most" in "most recent"."""
    matches = [
        (name, build_span(start, end))
        for name, phrases in phrase_lists.items()
        for phrase_list in [phrases.split()]
        for start in range(len(question.words))
        for end in range(start + 1, min(start + _MAX_PHRASE_WORDS, len(question.words)) + 1)
        if "_".join(question.words[start:end]) in phrase_list
    ]
    spans = defaultdict(list)
    for name, span in matches:
        if name == "sum" or not is_inside(span, (other_span for _, other_span in matches)):
            spans[name].append(span)
    return spans


@dataclass(frozen=True)
class Mention:
    """A span of the question that matches a column's header."""

    column: Column
    span: WordMask
    share: float


@dataclass(frozen=True)
class Annotations:
    context: QuestionContext

    @property
    def question(self) -> Question:
        return self.context.links.question

    @cached_property
    def intents(self) -> dict[str, WordMask]:
        phrase_spans = find_phrases(self.question, INTENTS)
        is_wh_question = self.question.words[0] in QUESTION_WORDS
        return {name: merge_spans(phrase_spans[name]) for name in INTENTS} | {
            "truth": 0 if is_wh_question else self.context.cues["truth"]
        }

    def find_mentions(self, consumed: WordMask) -> list[Mention]:
        """Return the header mentions outside `consumed`, by descending `share`. Their spans are disjoint."""
        count_words = self.intents["count"]
        candidates = [
            Mention(
                column,
                span,
                link.share * span.bit_count() / link.span.bit_count() if len(link.matched) > 1 else link.share,
            )
            for column, link in self.context.links.headers.items()
            if (span := link.span & ~consumed & ~count_words & ~1) and link.share >= _MIN_HEADER_SHARE
        ]
        mentions: list[Mention] = []
        for mention in sorted(candidates, key=lambda item: (-item.share, -item.span.bit_count())):
            if unused_span := mention.span & ~merge_spans(other.span for other in mentions):
                mentions.append(Mention(mention.column, unused_span, mention.share))
        return mentions

    def find_headword(self, consumed: WordMask) -> WordMask:
        """Return the word for the answer type: "movie" in "in what movie was she the producer?", or "who"."""
        words = self.question.words
        wh_index = next((i for i, word in enumerate(words) if word in QUESTION_WORDS and not consumed >> i & 1), -1)
        if wh_index >= 0 and words[wh_index] in HEADWORD_PRONOUNS:
            return 1 << wh_index
        header_words = self.context.links.named
        nouns = (
            self.question.content
            & ~consumed
            & ~(merge_spans(self.intents.values()) & ~header_words)
            & ~build_span(0, wh_index + 1)
        )
        noun_index = next((i for i in iter_word_indices(nouns) if words[i] not in _GENERIC_NOUNS), None)
        if noun_index is None:
            return 0
        is_compound = (nouns & header_words) >> noun_index + 1 & 1 and (
            not header_words >> noun_index & 1 or merge_spans(self.intents.values()) >> noun_index & 1
        )
        return 1 << noun_index + bool(
            is_compound and not words[noun_index + 1].endswith("ed") and words[noun_index + 1] != "won"
        )

    def create_match(self, mention: Mention) -> Match:
        is_exact = mention.share == 1 and self.question.quote(mention.span) == mention.column.name.replace("_", " ")
        provenance = Provenance.EXACT if is_exact else Provenance.APPROXIMATE
        return Match(self.question.quote(mention.span), f"column {mention.column.title}", provenance)
