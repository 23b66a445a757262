"""Training of the grammar from questions and answers. The form is latent, unless the example is labelled with one."""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from funql import parse
from parser_model.calibration import calibrate_parser
from parser_model.evaluation.examples import UNLEARNABLE, DataError, Example
from parser_model.grammar.estimation import Method, iter_estimates
from parser_model.grammar.graph import ExplanationGraph, PackedDerivations
from parser_model.grammar.model import save_switches
from parser_model.grammar.productions import BACKGROUND_SWITCH, Productions, list_tokens
from parser_model.linking import link_question
from parser_model.linking.question import Question
from parser_model.model_directory import check_is_new, create_model_directory, write_meta
from parser_model.parallel import map_examples
from parser_model.perturbation import find_equivalent_forms
from parser_model.steps import Machine

log = logging.getLogger(__name__)

ITERATIONS = {"fam": 70, "em": 15, "viterbi": 15}

_MAX_EXPLANATIONS = 8
_MIN_TABLE_COUNT = 10  # a word that occurs with fewer tables is topic-specific, and gets no production
_STEP_PSEUDO_COUNT, _WORD_PSEUDO_COUNT = 0.3, 0.01
_BACKGROUND_PSEUDO_COUNT = 40.0  # prevents steps from overfitting to words that co-occur a few times


def _derive_example(vocabulary: frozenset[str], example: Example) -> PackedDerivations | None:
    """Return None if no derivation gives the answer."""
    machine = Machine(link_question(example.question, example.cached_table))
    productions, target = Productions(machine, vocabulary), example.target
    consistent = [state for state in productions.forms if target.accepts(state.answer.format_present())]
    if example.form:
        forms = [machine.build_form(state.path) for state in consistent if example.form != UNLEARNABLE]
        equivalent_indices = find_equivalent_forms(parse(example.form), forms, example.cached_table) if forms else []
        consistent = [consistent[index] for index in equivalent_indices]
    graph, nodes = productions.build_derivations()
    for state in islice(consistent, _MAX_EXPLANATIONS):
        graph.add_explanation(nodes[state.path], productions.iter_emissions(state.path))
    return graph.pack_arrays() if graph.explanations else None


def build_graph(examples: Sequence[Example], worker_count: int) -> ExplanationGraph:
    """Word productions are created on demand: a switch has only the outcomes that the `examples` use."""
    token_table_pairs = {
        (token, example.table) for example in examples for token in list_tokens(Question.read(example.question))
    }
    vocabulary = frozenset(
        token for token, count in Counter(token for token, _ in token_table_pairs).items() if count >= _MIN_TABLE_COUNT
    )
    derivations = list(
        filter(None, map_examples(partial(_derive_example, vocabulary), examples, worker_count, "deriving"))
    )
    if not derivations:
        raise DataError("no training question has a form that gives its answer")
    log.info("%.1f%% of training questions have a derivation", 100 * len(derivations) / len(examples))
    return ExplanationGraph(derivations)


def fit_switches(graph: ExplanationGraph, method: Method, directory: Path) -> None:
    """Write a model into `directory`."""
    pseudo_counts = np.where(graph.may_fail, _STEP_PSEUDO_COUNT, _WORD_PSEUDO_COUNT)
    pseudo_counts[[switch == BACKGROUND_SWITCH for switch, _ in graph.choices]] = _BACKGROUND_PSEUDO_COUNT
    estimates = islice(iter_estimates(graph, method, pseudo_counts), ITERATIONS[method] + 1)
    *_, final_estimate = tqdm(estimates, total=ITERATIONS[method] + 1, desc=method, leave=False, disable=None)
    save_switches(dict(zip(graph.choices, final_estimate.probabilities.tolist(), strict=True)), directory)
    write_meta(directory, parser="grammar")


def train(
    examples: Sequence[Example],
    dev_examples: Sequence[Example],
    output_directory: Path,
    seed: int,
    worker_count: int,
    **metadata: Any,
) -> None:
    """Write a new model to `output_directory`, with `metadata` in its `meta.json`. `seed` is unused."""
    check_is_new(output_directory)
    graph = build_graph(examples, worker_count)
    with create_model_directory(output_directory) as staging_directory:
        fit_switches(graph, "fam", staging_directory)
        calibrate_parser(
            staging_directory,
            dev_examples,
            worker_count,
            **metadata,
            questions=len(examples),
            explained=graph.root_count,
        )
