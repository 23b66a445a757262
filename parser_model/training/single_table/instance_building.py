"""Building training instances. Search finds each question's paths, then a model extends and reranks them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import datasets
import numpy as np
from tokenizers import Tokenizer

import funql
from parser_model.evaluation.examples import UNLEARNABLE, DataError, Example
from parser_model.linking import link_question
from parser_model.parsers import load_parser
from parser_model.perturbation import find_equivalent_forms
from parser_model.search import ScoredPath, find_consistent_paths
from parser_model.steps import Machine
from parser_model.steps.derivation import derive_paths, find_abstention_paths
from parser_model.synthesis import generate_questions
from parser_model.t5.beam import BeamConfig, decode_beam
from parser_model.t5.model import Model
from parser_model.training.caches import compute_fingerprint, map_with_cache
from parser_model.training.single_table.instances import TOP_PRIOR_COUNT, TrainingInstance

_MAX_SEARCH_RESULTS = 64
_MAX_STORED_PATHS, _MAX_EQUIVALENT_FORMS = 24, 3
_QUESTIONS_PER_TABLE = 4
_EXPLORATION_BEAM = BeamConfig(width=12, max_executed_steps=12, min_probability=5e-5)

_SEARCH_SCHEMA = datasets.Features(
    {
        "id": datasets.Value("string"),
        "forms": datasets.List(datasets.Value("string")),
        "paths": datasets.List(datasets.List(datasets.Value("int16"))),
        "priors": datasets.List(datasets.Value("float32")),
    }
)
_INSTANCE_SCHEMA = datasets.Features({"lesson": datasets.Value("large_binary")})
_GENERATED_SCHEMA = datasets.Features({"lessons": datasets.List(datasets.Value("large_binary"))})


def _create_machine(example: Example) -> Machine:
    return Machine(link_question(example.question, example.cached_table))


def _derive_labelled_paths(machine: Machine, example: Example) -> list[ScoredPath]:
    """Return the paths that derive `example.form`. The form is executed only if `example` has an answer."""
    try:
        form = funql.parse(example.form)
        texts = funql.run(form, machine.links.table).texts if example.answer else ()
    except funql.FormError as error:
        raise DataError(f"the form of {example.id} does not run: {error}") from error
    if not example.target.accepts(texts):
        raise DataError(f"the form of {example.id} gives {list(texts[:5])}, which is not its answer")
    return [ScoredPath(path, 0.0) for path in derive_paths(machine, form)]


def find_forms(examples: Sequence[Example], work_directory: Path, workers: int) -> datasets.Dataset:
    """Return one row per example: the `forms` that give its answer, their `paths` and their `priors`, best first."""

    def search_example(index: int) -> dict[str, Any]:
        machine = _create_machine(examples[index])
        search_results = (
            find_consistent_paths(machine, examples[index].target, _MAX_SEARCH_RESULTS)
            if examples[index].answer
            else []
        )
        return {
            "id": examples[index].id,
            "forms": [str(machine.build_form(result.path)) for result in search_results],
            "paths": [result.path for result in search_results],
            "priors": [result.prior for result in search_results],
        }

    directory = work_directory / f"search-{compute_fingerprint([replace(example, form='') for example in examples])}"
    return map_with_cache(
        search_example, [example.table for example in examples], _SEARCH_SCHEMA, directory, workers, "searching"
    )


def select_training_paths(machine: Machine, example: Example, search_results: list[ScoredPath]) -> list[ScoredPath]:
    """Return the paths that derive `example.form`, or else its equivalents in `search_results`; all if unlabelled."""
    if example.form in ("", UNLEARNABLE):
        return [] if example.form else search_results
    if labelled_paths := _derive_labelled_paths(machine, example):
        return labelled_paths
    equivalent_indices = find_equivalent_forms(
        funql.parse(example.form), [machine.build_form(result.path) for result in search_results], machine.links.table
    )
    return [search_results[index] for index in equivalent_indices[:_MAX_EQUIVALENT_FORMS]]


def _deserialize_instances(dataset: datasets.Dataset) -> list[TrainingInstance | None]:
    return [TrainingInstance.from_bytes(data) if data else None for data in dataset["lesson"]]


def build_initial_instances(
    examples: Sequence[Example],
    search_results: datasets.Dataset | None,
    tokenizer: Tokenizer,
    directory: Path,
    workers: int,
) -> list[TrainingInstance | None]:
    """An example with no path gives None. `search_results` may be None if every example has a labelled form."""

    def build_row(index: int) -> dict[str, bytes]:
        machine, row = (
            _create_machine(examples[index]),
            search_results[index] if search_results else {"paths": [], "priors": []},
        )
        scored_paths = select_training_paths(
            machine, examples[index], list(map(ScoredPath, map(tuple, row["paths"]), row["priors"], strict=False))
        )
        if not scored_paths:
            return {"lesson": b""}
        paths, priors = zip(*scored_paths, strict=True)
        scores = np.array(priors) - np.logaddexp.reduce(priors)
        return {"lesson": TrainingInstance.from_paths(machine, tokenizer, paths, scores.tolist()).to_bytes()}

    return _deserialize_instances(
        map_with_cache(
            build_row, [example.table for example in examples], _INSTANCE_SCHEMA, directory, workers, "preparing"
        )
    )


def generate_instances(
    count: int, seed: str, real_tables: Sequence[Path], tokenizer: Tokenizer, directory: Path, workers: int
) -> list[TrainingInstance]:
    """Return about `count` instances. A question whose form is not derivable from its words is dropped."""

    def build_row(index: int) -> dict[str, list[bytes]]:
        table, questions = generate_questions(f"{seed} {index}", real_tables)
        machines = ((Machine(link_question(item.question, table)), item.form) for item in questions)
        derived = ((machine, derive_paths(machine, form)) for machine, form in machines)
        instances = (
            TrainingInstance.from_paths(machine, tokenizer, paths, [0.0] * len(paths))
            for machine, paths in derived
            if paths
        )
        return {"lessons": [instance.to_bytes() for instance in islice(instances, _QUESTIONS_PER_TABLE)]}

    if not (table_indices := range(count // _QUESTIONS_PER_TABLE)):
        return []
    dataset = map_with_cache(build_row, table_indices, _GENERATED_SCHEMA, directory, workers, "generating")
    return [TrainingInstance.from_bytes(data) for instances in dataset["lessons"] for data in instances]


def update_instances(
    examples: Sequence[Example],
    instances: Sequence[TrainingInstance | None],
    model_directory: Path,
    directory: Path,
    workers: int,
) -> list[TrainingInstance | None]:
    """Decode each unlabelled example, add the paths that give its answer, and keep the top-scoring ones."""
    previous_scores = [
        dict(zip(instance.paths, instance.scores.tolist(), strict=True)) if instance else {} for instance in instances
    ]

    def update_instance(index: int) -> dict[str, bytes]:
        if examples[index].form:
            return {"lesson": b""}
        machine, target, parser = (
            _create_machine(examples[index]),
            examples[index].target,
            load_parser("t5", model_directory, 1),
        )
        assert isinstance(parser, Model)
        # A path that the beam did not reach is below `min_probability`, regardless of its previous score.
        unreached_score = math.log(_EXPLORATION_BEAM.min_probability)
        scores = {path: unreached_score + score / 4 for path, score in previous_scores[index].items()}
        if not examples[index].answer:
            scores |= dict.fromkeys(find_abstention_paths(machine), unreached_score)
        for state, probability in decode_beam(machine, parser.create_scorer(machine), _EXPLORATION_BEAM):
            if probability > 0 and target.accepts(state.answer.format_present()):
                scores[state.path] = math.log(probability)
        top_by_prior = list(previous_scores[index])[:TOP_PRIOR_COUNT]
        paths = list(dict.fromkeys(top_by_prior + sorted(scores, key=lambda path: -scores[path])))[:_MAX_STORED_PATHS]
        if not paths:
            return {"lesson": b""}
        return {
            "lesson": TrainingInstance.from_paths(
                machine, parser.tokenizer, paths, [scores[path] for path in paths]
            ).to_bytes()
        }

    updated = _deserialize_instances(
        map_with_cache(
            update_instance, [example.table for example in examples], _INSTANCE_SCHEMA, directory, workers, "exploring"
        )
    )
    return [old if example.form else new for example, old, new in zip(examples, instances, updated, strict=True)]
