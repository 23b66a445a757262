"""The operand predictor: the dot product of a question and a column, each the sum of its terms' embeddings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from parser_model.rules.abduction import MissingOperand

EMBEDDING_SIZE = 50
EMBEDDINGS_FILE = "embeddings.npz"

_EPOCHS, _LEARNING_RATE, _WEIGHT_DECAY, _MIN_TERM_COUNT, _INITIAL_STDEV = 8, 0.05, 0.02, 3, 0.05


@dataclass(frozen=True)
class Predictor:
    indices: dict[str, int]
    """The row of each known term in `embeddings`. A question's terms start with "?"."""
    embeddings: NDArray[np.float32]

    def _encode_terms(self, missing_operand: MissingOperand) -> list[list[int]]:
        bags = [["?" + term for term in missing_operand.terms], *missing_operand.option_terms]
        return [[self.indices[term] for term in terms if term in self.indices] for terms in bags]

    def _compute_scores(self, bags: list[list[int]]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        sums = np.array([self.embeddings[bag].sum(axis=0) for bag in bags])
        logits = sums[1:] @ sums[0]
        weights = np.exp(logits - logits.max())
        return sums, weights / weights.sum()

    def predict_probabilities(self, missing_operand: MissingOperand) -> list[float]:
        """Return one probability for each option."""
        return (
            self._compute_scores(self._encode_terms(missing_operand))[1].tolist()
            if missing_operand.option_terms
            else []
        )

    @classmethod
    def fit(cls, examples: Sequence[tuple[MissingOperand, int]], seed: int) -> Predictor:
        """Minimize cross-entropy with Adagrad. An example is a missing operand and the index of its correct option."""
        counts = Counter(
            term
            for missing_operand, _ in examples
            for term in {
                *("?" + term for term in missing_operand.terms),
                *(t for terms in missing_operand.option_terms for t in terms),
            }
        )
        terms, random = (
            sorted(term for term, count in counts.items() if count >= _MIN_TERM_COUNT),
            np.random.default_rng(seed),
        )
        embeddings = random.normal(0, _INITIAL_STDEV, (len(terms), EMBEDDING_SIZE)).astype(np.float32)
        predictor, squared_gradients = (
            cls({term: i for i, term in enumerate(terms)}, embeddings),
            np.full(len(terms), 0.1),
        )
        encoded_examples = [(predictor._encode_terms(missing_operand), label) for missing_operand, label in examples]
        for _ in range(_EPOCHS):
            for bags, label in (encoded_examples[i] for i in random.permutation(len(encoded_examples))):
                sums, errors = predictor._compute_scores(bags)
                errors[label] -= 1
                for bag, gradient in zip(bags, [errors @ sums[1:], *np.outer(errors, sums[0])], strict=True):
                    squared_gradients[bag] += gradient @ gradient / EMBEDDING_SIZE
                    embeddings[bag] -= (
                        _LEARNING_RATE
                        * (gradient + _WEIGHT_DECAY * embeddings[bag])
                        / np.sqrt(squared_gradients[bag, None])
                    )
        return predictor

    def save(self, directory: Path) -> None:
        np.savez_compressed(
            directory / EMBEDDINGS_FILE,
            terms=np.array(list(self.indices), dtype=np.str_),
            embeddings=self.embeddings.astype(np.float16),
        )

    @classmethod
    def load(cls, directory: Path) -> Predictor:
        with np.load(directory / EMBEDDINGS_FILE, allow_pickle=False) as archive:
            return cls(
                {term: i for i, term in enumerate(archive["terms"].tolist())}, archive["embeddings"].astype(np.float32)
            )
