"""A question's record as the network's arrays.

This module, `network` and `fitting` import nothing else of the project, so they run on any machine that has torch.
"""

from __future__ import annotations

import enum
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
Record = dict[str, Any]
Tokenize = Callable[[str], list[int]]


class Category(enum.IntEnum):
    WORD = 0
    TABLE = 1
    COLUMN = 2
    GROUP = 3
    CELL = 4
    LITERAL = 5


MARKS = """named_slightly named_mostly named_wholly named_table named_column named_cell linked_table linked_column
linked_cell named_literal linked_literal capitalized previous text number date first first_text first_date unique
mostly_unique constant binary few_values has_blanks mixed has_digits has_lists ascending descending fraction percent
year integer negative key key_target has_totals has_number spans_number has_linked_cell has_named_cell exact stem alias
fuzzy whole part overshadowed ordinal unscaled converted quarter month day relative year_earlier period_earlier
period_later low high assumed yearless""".split()
"""A model stores these positions, so new ones go at the end."""
MARK_BITS = {name: 1 << index for index, name in enumerate(MARKS)}
FEATURE_COUNT = len(MARKS) + len(Category) + 1
MAX_PREVIOUS_STEPS, MAX_PREVIOUS_TOKENS = 64, 40

_SEPARATORS = {Category.TABLE: " |", Category.COLUMN: ";", Category.GROUP: "; each", Category.LITERAL: ","}
_HEADER_LINK_BITS = sum(MARK_BITS[name] for name in (*MARKS[:3], "named_column", "linked_column"))
_LINK_DROPOUT, _SHUFFLE_RATE, _THINNING_RATE, _DROP_RATE = 0.15, 0.5, 0.4, 0.3
_ABBREVIATION_RATE, _MISSPELLING_RATE = 0.5, 0.015
"""Of the records whose links to headers are hidden, and of a question's words."""
_MIN_EDITED_LENGTH, _MAX_ABBREVIATED_WORDS = 5, 3


def _abbreviate_header(header: str, random: Random) -> str:
    """Truncate its long words or drop their vowels, and sometimes join them. A sentence stays as it is."""
    words = header.split()
    if len(words) > _MAX_ABBREVIATED_WORDS:
        return header
    for index, word in enumerate(words):
        if len(word) >= _MIN_EDITED_LENGTH and word.isalpha():
            consonants = word[0] + re.sub("[aeiou]", "", word[1:])
            words[index] = random.choice([word, word[:3], word[:4], consonants[:4]])
    return random.choice(["", " ", " "]).join(words)


def _misspell_word(word: str, random: Random) -> str:
    """Drop, double or transpose a letter."""
    if len(word) < _MIN_EDITED_LENGTH or not word.isalpha():
        return word
    index = random.randrange(1, len(word) - 1)
    letter, following = word[index], word[index + 1]
    return word[:index] + random.choice([following, 2 * letter + following, following + letter]) + word[index + 2 :]


def _perturb_texts(record: Record, random: Random, *, abbreviates: bool) -> list[str]:
    """Return each choice's text, with a few words misspelt and, if `abbreviates`, the headers abbreviated."""
    texts = []
    for category, text, *_ in record["choices"]:
        if category == Category.COLUMN and abbreviates:
            texts.append(_abbreviate_header(text, random))
        else:
            is_misspelt = category == Category.WORD and random.random() < _MISSPELLING_RATE
            texts.append(_misspell_word(text, random) if is_misspelt else text)
    return texts


def find_distractors(record: Record, production_count: int) -> list[int]:
    """Return the columns and cells that neither the question, its form nor the previous form refers to."""
    choices, steps = record["choices"], (*record.get("steps", ()), *record["previous_steps"])
    used = {step - production_count for step in steps if step >= production_count}
    used |= {index for index, choice in enumerate(choices) if choice[4]}
    used |= {choices[index][2] for index in used}
    return [
        index
        for index, (category, text, *_) in enumerate(choices)
        if category in (Category.COLUMN, Category.CELL) and text and index not in used
    ]


def _sample_omitted_choices(
    record: Record, texts: list[str], tokenize: Tokenize, production_count: int, random: Random, max_tokens: int | None
) -> set[int]:
    """Without `max_tokens`, omit a few distractors or none. With it, keep a random sample whose `texts` fit.

    The sample favours columns, and the cells of columns that are no distractors.
    """
    choices, distractors = record["choices"], find_distractors(record, production_count)
    if max_tokens is None:
        rate = _DROP_RATE * (random.random() < _THINNING_RATE)
        return {index for index in distractors if random.random() < rate}
    omitted, ranks = set(distractors), dict[int, float]()
    for index in distractors:  # a column precedes its cells
        parent = choices[index][2]
        ranks[index] = ranks.get(parent, 0) + random.random() * (1 if choices[index][0] == Category.COLUMN else 2)
    costs = [
        len(tokenize(text)) + (choice[0] != Category.WORD) if text else 0
        for choice, text in zip(choices, texts, strict=True)
    ]
    remaining_tokens = max_tokens - len(tokenize(record["previous_text"])) - sum(costs) + sum(costs[i] for i in omitted)
    for index in sorted(distractors, key=ranks.__getitem__):
        if costs[index] <= remaining_tokens and choices[index][2] not in omitted:
            omitted.remove(index)
            remaining_tokens -= costs[index]
    return omitted


def _arrange_choices(record: Record, omitted: set[int], random: Random | None) -> list[int]:
    """Return the tables, columns and cells in reading order. In training, they are shuffled."""
    choices, children = record["choices"], defaultdict(list)
    for index, (category, text, parent, *_) in enumerate(choices):
        if category != Category.WORD and text and index not in omitted:
            children[parent].append(index)
    for parent, indices in children.items():
        is_cell_list = parent >= 0 and choices[parent][0] == Category.COLUMN
        if random and (is_cell_list or random.random() < _SHUFFLE_RATE):
            random.shuffle(indices)

    def list_subtree(index: int) -> list[int]:
        return [index, *(item for child in children.get(index, ()) for item in list_subtree(child))]

    return list_subtree(-1)[1:]


def build_encoder_arrays(
    record: Record,
    tokenize: Tokenize,
    production_count: int,
    random: Random | None = None,
    max_tokens: int | None = None,
) -> Arrays:
    """A choice is located by two ranges of tokens: its own text, and its words.

    `random` turns on augmentation, which omits distractors to come near `max_tokens`.
    """
    choices = record["choices"]
    marks = np.array([choice[3] for choice in choices], dtype=np.uint64)
    categories = np.array([choice[0] for choice in choices])
    hides_links = random is not None and random.random() < _LINK_DROPOUT
    if hides_links:
        marks[categories <= Category.COLUMN] &= ~np.uint64(_HEADER_LINK_BITS)
    texts = [choice[1] for choice in choices]
    if random:
        texts = _perturb_texts(record, random, abbreviates=hides_links and random.random() < _ABBREVIATION_RATE)
    features = np.zeros((len(choices) + 1, FEATURE_COUNT), np.uint8)
    features[:-1, : len(MARKS)] = marks[:, None] >> np.arange(len(MARKS), dtype=np.uint64) & np.uint64(1)
    features[np.arange(len(choices)), len(MARKS) + categories] = features[-1, -1] = 1
    tokens: list[int] = []
    owners: list[int] = []
    ranges = np.zeros((len(choices), 4), np.int64)

    def append_text(index: int, separator: str) -> None:
        # After a word, punctuation is one token. Alone, a token for the space precedes it.
        prefix, text = tokenize(f"the{separator}")[1:], tokenize(texts[index])
        ranges[index, :2] = len(tokens) + len(prefix), len(tokens) + len(prefix) + len(text)
        tokens.extend(prefix + text)
        owners.extend([index] * (len(prefix) + len(text)))

    for index in np.flatnonzero(categories == Category.WORD).tolist():
        append_text(index, "")
    if record["previous_text"]:
        tokens.extend(tokenize(f"| before: {record['previous_text']}")[:MAX_PREVIOUS_TOKENS])
        owners.extend([-1] * (len(tokens) - len(owners)))
    is_shown = (categories == Category.WORD) | (categories == Category.LITERAL)
    last_category = None
    omitted = set[int]()
    if random:
        omitted = _sample_omitted_choices(record, texts, tokenize, production_count, random, max_tokens)
    for index in _arrange_choices(record, omitted, random):
        category = choices[index][0]
        append_text(index, _SEPARATORS.get(category, "," if last_category == Category.CELL else ":"))
        is_shown[index], last_category = True, category
    for index, (category, _, _, _, span) in enumerate(choices):
        if span and not (hides_links and category == Category.COLUMN):
            ranges[index, 2:] = ranges[(span & -span).bit_length() - 1, 0], ranges[span.bit_length() - 1, 1]
    previous_steps = record["previous_steps"][-MAX_PREVIOUS_STEPS:]
    return {
        "tokens": np.array([*tokens, 1]),  # T5's end of text
        "token_mask": np.ones(len(tokens) + 1, np.uint8),
        "token_features": features[[*owners, -1]],
        "ranges": ranges,
        "choice_features": features[:-1],
        "choice_mask": is_shown.astype(np.uint8),
        "parents": np.array([index if choice[2] < 0 else choice[2] for index, choice in enumerate(choices)]),
        "previous_steps": np.array([0, *previous_steps]),
        "previous_mask": np.array([0] + [1] * len(previous_steps), np.uint8),
    }


def build_target_arrays(record: Record, production_count: int) -> Arrays:
    """A choice is relevant if it is a step."""
    choice_count = len(record["choices"])
    masks = np.frombuffer(bytes.fromhex("".join(record["masks"])), np.uint8).reshape(len(record["masks"]), -1)
    return {
        "steps": np.array(record["steps"]),
        "step_mask": np.ones(len(record["steps"]), np.uint8),
        "step_features": np.array(record["features"]),
        "legal": np.unpackbits(masks, axis=1, count=production_count + choice_count),
        "is_relevant": np.isin(np.arange(choice_count) + production_count, record["steps"]).astype(np.uint8),
    }


def stack_arrays(batch: Sequence[Arrays]) -> Arrays:
    """Pad every axis with zeros."""
    stacked = {}
    for name, first in batch[0].items():
        shape = np.max([arrays[name].shape for arrays in batch], axis=0)
        stacked[name] = np.zeros((len(batch), *shape), first.dtype)
        for index, arrays in enumerate(batch):
            stacked[name][index][tuple(slice(size) for size in arrays[name].shape)] = arrays[name]
    return stacked
