"""A trained model: two ONNX graphs, a tokenizer and `meta.json`. Running it needs no torch."""

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from funql.columns import Column, Mask
from parser_model.model_directory import NEURAL_IDENTITY, read_meta, wrap_read_errors
from parser_model.neural.beam import Floats, Hypothesis, search_beam
from parser_model.neural.choices import MAX_HEADER_CHARACTERS, Choices, LinkedQuestion
from parser_model.neural.derivation import Derivation, Grammar
from parser_model.neural.oracle import build_input_record
from parser_model.neural.productions import PRODUCTIONS
from parser_model.neural.tensors import Arrays, build_encoder_arrays
from parser_model.runtime import open_model_files

_MAX_SCORED_COLUMNS, _LINK_WEIGHT = 600, 2.0


def _run_session(session: onnxruntime.InferenceSession, arrays: Arrays) -> list[Any]:
    return list(session.run(None, {item.name: arrays[item.name] for item in session.get_inputs()}))


class Model:
    def __init__(self, directory: Path, thread_count: int = 0, is_single_use: bool = False) -> None:
        self.meta = read_meta(directory, **NEURAL_IDENTITY)
        with wrap_read_errors(directory):
            tokenizer, self._encoder, self._decoder = open_model_files(
                directory, thread_count, is_single_use=is_single_use
            )
            indices = {name: index for index, name in enumerate(self.meta["productions"])}
        self._tokenize = lru_cache(1 << 14)(lambda text: tokenizer.encode(text, add_special_tokens=False).ids)
        self._production_ids = np.array([indices.get(production.name, 0) for production in PRODUCTIONS])
        self._is_known = np.array([production.name in indices for production in PRODUCTIONS])

    def _encode(self, choices: Choices) -> Arrays:
        """Return the decoder's inputs, and set the relevance of each of `choices`."""
        arrays = build_encoder_arrays(build_input_record(choices), self._tokenize, len(PRODUCTIONS))
        arrays = {name: array[None] for name, array in arrays.items()} | {"production_ids": self._production_ids}
        *outputs, relevances = _run_session(self._encoder, arrays)
        for item, relevance, is_shown in zip(
            choices.items, relevances[0].tolist(), arrays["choice_mask"][0], strict=True
        ):
            item.relevance = relevance if is_shown else -math.inf
        return arrays | dict(zip(("steps", "memory", "previous"), outputs, strict=True))

    def select_columns(self, linked: LinkedQuestion) -> Sequence[Column]:
        """Return every column if one pass holds them. Otherwise the encoder scores them in chunks."""
        pending: Sequence[Column] = list(linked.headers)
        if len(linked.fit_columns(pending)) == len(pending):
            return pending
        link_scores = {column: header.share for column, header in linked.headers.items()}
        for link in linked.cells:
            link_scores[link.column] += link.strength
        scored = set(sorted(pending, key=lambda column: -link_scores[column])[:_MAX_SCORED_COLUMNS])
        pending, scores = [column for column in pending if column in scored], {}
        while chunk := linked.fit_columns(pending):
            choices, pending = Choices(linked, chunk), pending[len(chunk) :]
            self._encode(choices)
            for item in choices.items:
                if isinstance(item.value, Column):
                    scores[item.value] = item.relevance + _LINK_WEIGHT * link_scores[item.value]
        return linked.fit_columns(sorted(scores, key=scores.__getitem__, reverse=True), MAX_HEADER_CHARACTERS // 2)

    def decode(self, linked: LinkedQuestion) -> list[Hypothesis]:
        choices = Choices(linked, self.select_columns(linked))
        arrays = self._encode(choices)
        is_known = np.concatenate([self._is_known, arrays["choice_mask"][0] > 0])
        state = np.zeros((4, 1, arrays["steps"].shape[-1]), np.float32)

        def score_steps(
            derivations: Sequence[Derivation], parents: Sequence[int], legal: Mask
        ) -> tuple[Floats, Floats]:
            nonlocal state
            inputs = {
                "last_steps": np.array([derivation.steps[-1:] or (0,) for derivation in derivations]),
                "step_features": np.array([[derivation.features] for derivation in derivations]),
                "legal": (legal & is_known).astype(np.uint8)[:, None],
                "state": state[:, parents],
            }
            scores, sizes, state = _run_session(self._decoder, arrays | inputs)
            return scores[:, 0], sizes[:, 0]

        return search_beam(Grammar(choices), score_steps)
