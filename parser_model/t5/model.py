"""A trained model: two ONNX graphs, a tokenizer, a verifier and `meta.json`. Running it needs no torch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from parser_model import steps
from parser_model.linking import Links
from parser_model.model_directory import read_meta, wrap_read_errors
from parser_model.proposals import Parser, Proposal
from parser_model.runtime import open_model_files
from parser_model.t5 import verifier
from parser_model.t5.beam import BeamConfig, Floats, Scorer, decode_beam
from parser_model.t5.features import VOCABULARY_HASH, encode_question, pad_batch

IDENTITY = {"parser": "t5", "step_vocabulary": VOCABULARY_HASH}
"""The entries that `meta.json` must contain."""


class Model(Parser):
    def __init__(self, directory: Path, threads: int = 0, is_single_use: bool = False) -> None:
        self.meta, self.beam_config = read_meta(directory, **IDENTITY), BeamConfig()
        with wrap_read_errors(directory):
            self.weights = verifier.load_weights(directory)
            self.tokenizer, self._encoder, self._decoder = open_model_files(
                directory, threads, is_single_use=is_single_use
            )

    def create_scorer(self, machine: steps.Machine) -> Scorer:
        encoding = encode_question(machine, self.tokenizer)
        outputs = self._encoder.run(None, pad_batch([encoding.build_encoder_inputs()]))
        text, step_embeddings, step_lookahead_weights = (output[0] for output in outputs)
        token_count, step_count = len(encoding.tokens), len(encoding.costs)
        encoder_outputs = {
            "text": text[:token_count],
            "present": np.ones(token_count, dtype=np.float32),
            "steps": step_embeddings[:step_count],
        }

        def score_steps(
            prefixes: Sequence[steps.Path], last_result_features: NDArray[np.uint32]
        ) -> tuple[Floats, Floats, Floats]:
            inputs = encoder_outputs | encoding.build_decoder_inputs(prefixes, last_result_features)
            logits, node_weights = self._decoder.run(None, {name: array[None] for name, array in inputs.items()})
            return logits[0], node_weights[0], step_lookahead_weights[:step_count]

        return score_steps

    def build_reranker_input(self, machine: steps.Machine) -> verifier.RerankerInput:
        return verifier.RerankerInput.from_beam(
            machine, decode_beam(machine, self.create_scorer(machine), self.beam_config)
        )

    def propose(self, links: Links) -> Proposal:
        return self.build_reranker_input(steps.Machine(links)).build_proposal(self.weights)
