"""A training instance: one question, the paths that give its answer, and the result features along those paths."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from tokenizers import Tokenizer

from parser_model.steps import Machine, Path
from parser_model.steps.lookahead import FEATURE_BITS
from parser_model.t5.features import Arrays, Encoding, encode_question

TOP_PRIOR_COUNT = 3
_TOP_SCORE_COUNT = 6
_SAMPLE_COUNT = 5


def _list_prefixes(paths: Sequence[Path]) -> list[Path]:
    """Return every proper prefix of `paths`, parents first."""
    return sorted({path[:n] for path in paths for n in range(len(path))})


@dataclass(frozen=True)
class TrainingInstance:
    encoding: Encoding
    paths: list[Path]
    """The first `TOP_PRIOR_COUNT` have the highest prior scores."""
    scores: NDArray[np.float32]
    """Each path's log probability when a model last scored it. Training updates the array in place."""
    result_features: dict[Path, NDArray[np.uint32]]
    """For each prefix, the result features of every next step."""

    @classmethod
    def from_paths(
        cls, machine: Machine, tokenizer: Tokenizer, paths: Sequence[Path], scores: Sequence[float]
    ) -> TrainingInstance:
        features = {}
        for prefix in _list_prefixes(paths):
            state = machine.apply_path(prefix)
            features[prefix] = machine.expand_state(state, machine.get_legal_mask(state).nonzero()[0].tolist())[0]
        return cls(encode_question(machine, tokenizer), list(paths), np.array(scores, dtype=np.float32), features)

    def to_bytes(self) -> bytes:
        max_length = max(map(len, self.paths))
        arrays = {field.name: getattr(self.encoding, field.name) for field in fields(Encoding)}
        arrays["paths"] = np.array([path + (-1,) * (max_length - len(path)) for path in self.paths], dtype=np.int16)
        arrays |= {"scores": self.scores, "looks": np.array(list(self.result_features.values()))}
        return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> TrainingInstance:
        arrays: dict[str, Any] = safetensors.numpy.load(data)
        paths = [tuple(index for index in row if index >= 0) for row in arrays.pop("paths").tolist()]
        scores, result_features = arrays.pop("scores").copy(), arrays.pop("looks")
        return cls(Encoding(**arrays), paths, scores, dict(zip(_list_prefixes(paths), result_features, strict=True)))

    def sample_path_indices(self, random: np.random.Generator) -> list[int]:
        """Return the indices of the paths for one training step: the top by prior, the top by score, and a sample."""
        top_scored = np.argsort(-self.scores, kind="stable")[:_TOP_SCORE_COUNT].tolist()
        sampled = random.permutation(len(self.paths))[:_SAMPLE_COUNT].tolist()
        return sorted({*range(min(TOP_PRIOR_COUNT, len(self.paths))), *top_scored, *sampled})

    def build_trie(self, path_indices: Sequence[int]) -> tuple[Arrays, Arrays]:
        """Return the decoder's inputs and the targets for `path_indices`, with shared prefixes deduplicated."""
        paths = [self.paths[i] for i in path_indices]
        prefixes = _list_prefixes(paths)
        prefix_indices = {prefix: i for i, prefix in enumerate(prefixes)}
        last_result_features = np.array(
            [self.result_features[p[:-1]][p[-1]] & ~np.uint32(FEATURE_BITS["fits"]) if p else 0 for p in prefixes],
            dtype=np.uint32,
        )
        transitions = np.zeros((len(paths), max(map(len, paths)), 3), dtype=np.int64)  # node, step, 1
        for row, path in zip(transitions, paths, strict=True):
            row[: len(path)] = [(prefix_indices[path[:n]], step, 1) for n, step in enumerate(path)]
        targets: Arrays = {
            "looks": np.array([self.result_features[prefix] for prefix in prefixes]),
            "moves": transitions,
        }
        return self.encoding.build_decoder_inputs(prefixes, last_result_features), targets
