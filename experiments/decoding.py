"""The shipped T5's accuracy on the held-out dev questions: by beam width, and with each decoding feature ablated."""

import argparse
from pathlib import Path

import numpy as np

import funql
from parser_model.evaluation.wtq import read_split
from parser_model.linking import link_question
from parser_model.model_directory import get_shipped_directory
from parser_model.parallel import map_examples
from parser_model.parsers import load_parser
from parser_model.steps import Machine
from parser_model.t5.beam import BeamConfig, decode_beam
from parser_model.t5.verifier import UNTRAINED_WEIGHTS, RerankerInput


def decode_unfiltered(machine, scorer, width=10):
    """Return the answer of the network's most probable form. Failing and empty forms stay in the beam."""
    active, finished, result_features = [(1.0, machine.initial_state)], [], {}
    while active:
        expanded = []
        for probability, state in active:
            result_features[state.path] = state.result_features
            prefixes = [state.path[:n] for n in range(len(state.path) + 1)]
            valid_indices = machine.get_legal_mask(state).nonzero()[0]
            logits = scorer(prefixes, np.array([result_features[item] for item in prefixes], dtype=np.uint32))[0][
                -1, valid_indices
            ]
            probabilities = probability * np.exp(logits - np.logaddexp.reduce(logits))
            for index in np.argsort(-probabilities)[:width]:
                child = machine.apply_step(state, int(valid_indices[index]))
                is_active = child and child.is_viable and not child.is_complete
                (expanded if is_active else finished).append((probabilities[index], child))
        best_probability = max((probability for probability, _ in finished), default=0)
        active = sorted((item for item in expanded if item[0] > best_probability), key=lambda item: -item[0])[:width]
    state = max(finished, key=lambda item: item[0], default=(0, None))[1]
    return state.answer.format_present() if state and state.is_complete else []


def score_ablations(example):
    model, machine = (
        load_parser("t5", get_shipped_directory("t5"), 1),
        Machine(link_question(example.question, example.cached_table)),
    )
    scorer = model.create_scorer(machine)

    def score_without_lookahead(*trie):
        logits, node_weights, step_weights = scorer(*trie)
        return logits, 0 * node_weights, 0 * step_weights

    def predict_texts(scorer, beam_config, weights):
        candidates = (
            RerankerInput.from_beam(machine, decode_beam(machine, scorer, beam_config))
            .build_proposal(weights)
            .candidates
        )
        return funql.run(candidates[0].form, example.cached_table).texts if candidates else []

    answers = {
        f"width {n}": predict_texts(scorer, BeamConfig(width=n, max_executed_steps=min(n, 12)), model.weights)
        for n in (1, 2, 5)
    }
    answers |= {
        "as shipped": predict_texts(scorer, BeamConfig(), model.weights),
        "width 30": predict_texts(
            scorer, BeamConfig(width=30, max_executed_steps=30, min_probability=1e-4), model.weights
        ),
        "no verifier": predict_texts(scorer, BeamConfig(), UNTRAINED_WEIGHTS),
        "no look-ahead": predict_texts(score_without_lookahead, BeamConfig(), model.weights),
        "neither": predict_texts(score_without_lookahead, BeamConfig(), UNTRAINED_WEIGHTS),
        "neither, and no filtering by execution": decode_unfiltered(machine, scorer),
    }
    return {name: example.target.accepts(predicted_texts) for name, predicted_texts in answers.items()}


def main() -> None:
    argument_parser = argparse.ArgumentParser(description=__doc__)
    argument_parser.add_argument("--data", type=Path, required=True, help="the WikiTableQuestions directory")
    results = map_examples(score_ablations, read_split(argument_parser.parse_args().data, "aside"), 2, "decoding")
    for name in results[0]:
        print(f"{name}: {sum(result[name] for result in results) / len(results):.1%} of {len(results)}")


if __name__ == "__main__":
    main()
