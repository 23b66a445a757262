"""A question's tokens and steps as arrays: the network's inputs, in both training and inference.

Shapes: L tokens, T question words, S steps, N partial forms.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from funql.columns import Column, Kind
from funql.columns.text import WORD, fold_text, split_words
from parser_model.linking import Links
from parser_model.linking.question import WordMask, get_span_start, iter_word_indices, merge_spans
from parser_model.steps import Machine, Path, Step, prior
from parser_model.steps.column_expressions import ColumnExpression, detect_trend, get_profile
from parser_model.steps.directions import compute_agreement
from parser_model.steps.lookahead import RESULT_FEATURES, unpack_features
from parser_model.steps.moves import MOVES

Arrays = dict[str, NDArray[Any]]

TOKEN_FEATURES = """question header cell names_header names_whole_header names_cell names_part_of_cell
names_cell_loosely literal capitalised said linked linked_whole numbers dates repeats leftmost flag years""".split()
"""Binary features of a token. The last nine apply only to the tokens of a column."""

VIEWS = [
    "",
    *"""text head tail number number2 margin gap combined inches items years date year month month_name day hour
quarter weekday span minus rise plus times ratio inverse converted""".split(),
]
"""A model identifies a view by its index in this list, so do not add the language's new views to it."""
MATCHES = ["", "exact", "stem", "alias", "fuzzy", "number", "spelt", "ordinal", "duration", "date", "converted"]
ROLES = ["header", "second_header", "cell", "span", "cue", "mention"]
"""The token ranges that are pooled into a step's embedding."""

STEP_FEATURES = """strength share long_span cued cue_before_span header_share header_named best_named asked_for
header_by_span header_by_cue nearest_header nearest_cue header_after_span header_after_cue typed_as_name agrees
mention_place leftmost_mention text numbers dates repeats
blanks leftmost first_text place has_link has_whole_link flag identifier few_values rises falls""".split()

VOCABULARY_HASH = hashlib.sha256(
    repr((list(MOVES), VIEWS, MATCHES, ROLES, TOKEN_FEATURES, STEP_FEATURES, RESULT_FEATURES)).encode()
).hexdigest()[:16]
"""Changes when the meaning of the network's inputs changes."""

_MOVE_IDS = {name: i for i, name in enumerate(MOVES)}
_BITS = {name: 1 << i for i, name in enumerate(TOKEN_FEATURES)}
_MAX_QUESTION_TOKENS, _MAX_HEADER_TOKENS, _MAX_CELL_TOKENS, _MAX_LINKED_TOKENS = 200, 9, 4, 6
_MAX_TEXT_LENGTH = 80
_MAX_CATEGORY_COUNT, _MAX_WORD_DISTANCE = 12, 7
_IDENTIFIER_WORDS = frozenset("id no code ref key number".split())


@dataclass(frozen=True)
class Encoding:
    tokens: NDArray[np.int64]
    token_features: NDArray[np.uint32]
    token_words: NDArray[np.int64]
    """(L,) the index of each token's question word, or -1."""
    token_columns: NDArray[np.int64]
    kinds: NDArray[np.int64]
    """(S, 3) each step's move, view and match."""
    columns: NDArray[np.int64]
    """(S, 2) each step's column indices, or -2 for none."""
    words: NDArray[np.bool_]
    """(S, 3, T) the span, the cue and the mention of the header."""
    step_features: NDArray[np.float32]
    word_scores: prior.Weights
    costs: prior.Weights

    @property
    def word_token_matrix(self) -> NDArray[np.float32]:
        """(T, L)"""
        return (self.token_words == np.arange(self.word_scores.shape[1])[:, None]).astype(np.float32)

    def build_encoder_inputs(self) -> Arrays:
        column_tokens = self.token_columns == self.columns[:, :, None]
        is_header, is_cell = (self.token_features & _BITS[name] > 0 for name in ("header", "cell"))
        pools = np.concatenate(
            [column_tokens & is_header, column_tokens[:, :1] & is_cell, self.words @ self.word_token_matrix], axis=1
        )
        return {
            "tokens": self.tokens,
            "present": np.ones(len(self.tokens), dtype=np.float32),
            "marks": (self.token_features[:, None] >> np.arange(len(TOKEN_FEATURES)) & 1).astype(np.float32),
            "kinds": self.kinds,
            "pools": pools / np.maximum(1, pools.sum(axis=2, keepdims=True)),
            "traits": self.step_features,
        }

    def build_decoder_inputs(self, prefixes: Sequence[Path], last_result_features: NDArray[np.uint32]) -> Arrays:
        """`prefixes` is a trie, parents first. `last_result_features` describes the last step of each prefix."""
        prefix_indices = {prefix: i for i, prefix in enumerate(prefixes)}
        accumulated_scores = np.zeros((len(prefixes), self.word_scores.shape[1]), dtype=np.float32)
        ancestry = np.eye(len(prefixes), dtype=np.float32)
        last_steps = np.zeros((len(prefixes), len(self.costs)), dtype=np.float32)
        for i, prefix in enumerate(prefixes):
            if prefix:
                parent = prefix_indices[prefix[:-1]]
                accumulated_scores[i] = np.maximum(accumulated_scores[parent], self.word_scores[prefix[-1]])
                ancestry[i] += ancestry[parent]
                last_steps[i, prefix[-1]] = 1
        word_tokens = self.word_token_matrix
        # Only linked words count.
        remaining_word_scores = np.maximum(
            (self.word_scores * self.words[:, ::2].any(axis=1)).max(axis=0) - accumulated_scores, 0
        )
        return {
            "last": last_steps,
            "depths": np.array([len(prefix) for prefix in prefixes], dtype=np.int64),
            "arrivals": unpack_features(last_result_features),
            "owed": remaining_word_scores @ (word_tokens / np.maximum(1, word_tokens.sum(axis=1, keepdims=True))),
            "ancestry": ancestry,
            "gains": prior.compute_gains(self.word_scores, self.costs, accumulated_scores),
        }


def _compute_word_features(links: Links) -> list[int]:
    word_features = [_BITS["question"]] * len(links.question.words)
    span_features: list[tuple[WordMask, str]] = [(links.literals, "literal"), (links.question.names, "capitalised")]
    for header in links.headers.values():
        span_features.append((header.span, "names_whole_header" if header.is_plain else "names_header"))
    for cell in links.cells:
        is_approximate = cell.match in ("alias", "fuzzy")
        span_features.append(
            (
                cell.span,
                "names_cell_loosely" if is_approximate else "names_cell" if cell.share == 1 else "names_part_of_cell",
            )
        )
    for span, name in span_features:
        for i in iter_word_indices(span):
            word_features[i] |= _BITS[name]
    return word_features


def _compute_column_features(links: Links) -> dict[Column, list[float]]:
    first_text = next((column for column in links.headers if column.kind is Kind.TEXT), None)
    return {
        column: [
            *(column.kind is kind for kind in (Kind.TEXT, Kind.NUMBER, Kind.DATE)),
            get_profile(column).has_repeats,
            get_profile(column).has_blanks,
            index == 0,
            column is first_text,
            index / len(links.headers),
            max((cell.strength for cell in links.cells if cell.column is column), default=0),
            any(cell.share == 1 for cell in links.cells if cell.column is column),
            bool(get_profile(column).boolean_values),
            get_profile(column).is_row_number
            or not _IDENTIFIER_WORDS.isdisjoint(split_words(links.headers[column].text)),
            not column.is_deferred and len(column.texts) <= _MAX_CATEGORY_COUNT,
        ]
        for index, column in enumerate(links.headers)
    }


def _compute_step_features(steps: Sequence[Step], links: Links) -> NDArray[np.float32]:
    def is_within_distance(a: WordMask, b: WordMask, max_distance: int) -> bool:
        return any((a << shift | a >> shift) & b for shift in range(1, max_distance + 1))

    def is_nearest(candidate: WordMask, competitors: WordMask, span: WordMask) -> bool:
        """The distance of a word after `span` is increased by 1, and a word before it wins a tie."""
        for shift in range(1, _MAX_WORD_DISTANCE + 1):
            for position in (span >> shift, span << shift - 1):
                if position & competitors & ~span:
                    return bool(position & candidate & ~span)
        return False

    column_features = _compute_column_features(links)
    trends = {key: detect_trend(*key) for key in {(step.columns, step.view) for step in steps if step.columns}}
    ordered_header_spans = merge_spans(
        header.span for column, header in links.headers.items() if get_profile(column).ordered_views
    )
    condition_spans = merge_spans(
        prior.get_mention_span(step, links)
        for step in steps
        if step.strength > 0.7 or (step.move.name == "yes" and step.is_explicit)
    )
    first_condition_start = get_span_start(condition_spans)
    comparison_cues = merge_spans(step.cue for step in steps if step.span)
    focus_word = prior.find_focus_word(links)
    step_features = np.zeros((len(steps), len(STEP_FEATURES)), dtype=np.float32)
    for row, step in zip(step_features, steps, strict=True):
        header_span, share = prior.get_header_span(step, links), prior.get_header_share(step, links)
        values = [
            step.strength,
            step.cell_share,
            step.span.bit_count() > 1,
            step.cue > 0,
            bool(step.span and step.cue & (7 << get_span_start(step.span)) >> 3),
            share,
            header_span > 0,
            header_span > 0
            and all(other.share <= share for other in links.headers.values() if other.span & header_span),
            header_span & focus_word > 0,
            is_within_distance(header_span, step.span, 2),
            is_within_distance(header_span, step.cue, 3),
            is_nearest(header_span, ordered_header_spans | header_span, step.span),
            is_nearest(step.cue, comparison_cues, step.span),
            bool(step.span << 1 & header_span),
            any(step.cue << shift & header_span for shift in (1, 2)),
            bool(step.span & links.question.names),
            compute_agreement(step, links.question, header_span),
            max(0, get_span_start(prior.get_mention_span(step, links))) / len(links.question.words),
            step.move.is_filter and get_span_start(prior.get_mention_span(step, links)) <= first_condition_start,
        ]
        if step.columns:
            values += [*column_features[step.columns[0]], *trends[step.columns, step.view]]
        row[: len(values)] = values
    return step_features


def encode_question(machine: Machine, tokenizer: Tokenizer) -> Encoding:
    """Encode `question | header : cell | ...`, where `cell` is the column's best linked cell, or else its first."""
    links, question = machine.links, machine.links.question
    word_features, question_words = _compute_word_features(links), set(question.words)
    rows: list[tuple[int, int, int, int]] = []  # token, features, word index, column index

    def tokenize_text(text: str, max_tokens: int) -> list[tuple[int, int, int]]:
        encoding = tokenizer.encode(text, add_special_tokens=False)
        return [(token, *offsets) for token, offsets in zip(encoding.ids[:max_tokens], encoding.offsets, strict=False)]

    for token, start, end in tokenize_text(question.text, _MAX_QUESTION_TOKENS):
        word = get_span_start(question.find_span(start, end))
        rows.append((token, word_features[word] if word >= 0 else _BITS["question"], word, -1))
    bar, colon = (tokenize_text(text, 9)[-1][0] for text in ("a |", "a:"))
    first_row = int(links.table.body.argmax()) if len(links.table) else None
    for column, header in links.headers.items():
        cell = next((cell for cell in links.cells if cell.column is column), None)
        column_bits = _BITS["numbers"] * (column.kind is Kind.NUMBER) | _BITS["dates"] * (column.kind is Kind.DATE)
        column_bits |= _BITS["repeats"] * get_profile(column).has_repeats | _BITS["leftmost"] * (column.index == 0)
        column_bits |= (
            _BITS["flag"] * bool(get_profile(column).boolean_values)
            | _BITS["years"] * ColumnExpression.from_column(column).has_years
        )
        column_bits |= (_BITS["linked"] | _BITS["linked_whole"] * (cell.share == 1)) if cell else 0
        first_cell = (
            ""
            if first_row is None
            else "".join(column.sample[:1])
            if column.blank_rows[first_row]
            else column[first_row].strip()
        )
        for separator, role, text, max_tokens, matched in (
            (bar, "header", header.text, _MAX_HEADER_TOKENS, header.matched),
            (
                colon,
                "cell",
                cell.term or cell.example if cell else first_cell,
                _MAX_LINKED_TOKENS if cell else _MAX_CELL_TOKENS,
                question_words,
            ),
        ):
            if role == "cell" and not cell and (column.kind is not Kind.TEXT or get_profile(column).boolean_values):
                continue  # the token features fully describe a number, date or flag cell
            text = " ".join(fold_text(text[:_MAX_TEXT_LENGTH]).split())
            matched_ranges = [word.span() for word in WORD.finditer(text) if word[0] in matched]
            rows.append((separator, _BITS[role] | column_bits, -1, column.index))
            for token, start, end in tokenize_text(text, max_tokens):
                is_in_question = any(left < end and right > start for left, right in matched_ranges)
                rows.append((token, _BITS[role] | column_bits | _BITS["said"] * is_in_question, -1, column.index))
    rows += [(token, 0, -1, -1) for token in tokenizer.encode("").ids]  # the end-of-sequence token
    tokens, token_features, token_words, token_columns = np.array(rows, dtype=np.int64).T.copy()

    steps = machine.steps
    spans = [span for step in steps for span in (step.span, step.cue, prior.get_header_span(step, links))]
    return Encoding(
        tokens,
        token_features.astype(np.uint32),
        token_words,
        token_columns,
        np.array([(_MOVE_IDS[step.move.name], VIEWS.index(step.view), MATCHES.index(step.match)) for step in steps]),
        np.array([[*(column.index for column in step.columns), -2, -2][:2] for step in steps]),
        prior.build_word_matrix(spans, len(question.words)).reshape(len(steps), 3, -1),
        _compute_step_features(steps, links),
        machine.word_scores,
        machine.costs,
    )


def pad_batch(examples: Sequence[Arrays]) -> Arrays:
    """Stack `examples` into one zero-padded batch."""
    batch = {}
    for name, first in examples[0].items():
        shape = np.max([example[name].shape for example in examples], axis=0)
        batch[name] = np.zeros((len(examples), *shape), dtype=first.dtype)
        for i, example in enumerate(examples):
            batch[name][i][tuple(slice(size) for size in example[name].shape)] = example[name]
    return batch


def add_lookahead_scores(
    logits: Any, result_features: Any, node_lookahead_weights: Any, step_lookahead_weights: Any
) -> Any:
    """Adjust `logits` (..., S) by `result_features` (..., S, bits). The weights broadcast. Accepts tensors too."""
    return logits + (result_features * (node_lookahead_weights + step_lookahead_weights)).sum(-1)
