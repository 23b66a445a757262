"""Dev accuracy against the number of model-labelled forms, for the tiny T5 and the grammar parser.

It also trains a plain T5, which generates forms as text, for the tiny T5's training time on all the forms.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import plain_t5
import plots
import torch
import transformers

from parser_model.evaluation.report import evaluate_parser
from parser_model.evaluation.wtq import read_split
from parser_model.grammar.training import build_graph, fit_switches
from parser_model.model_directory import write_meta
from parser_model.t5.model import IDENTITY
from parser_model.t5.network import Network
from parser_model.training.labels import attach_forms
from parser_model.training.single_table import instance_building
from parser_model.training.single_table.config import SingleTableConfig
from parser_model.training.single_table.trainer import Schedule, Trainer

WORKER_COUNT, CONFIG = 2, SingleTableConfig()


def evaluate_tiny_t5(training_sets, dev_examples, directory):
    """Yield the dev accuracy and the training seconds for each of `training_sets`."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(CONFIG.encoder).backend_tokenizer
    consistent_forms = instance_building.find_forms(training_sets[0], directory, WORKER_COUNT)
    answer_instances, form_instances = (
        instance_building.build_initial_instances(examples, consistent_forms, tokenizer, directory / name, WORKER_COUNT)
        for name, examples in (("answers", training_sets[0]), ("forms", training_sets[-1]))
    )
    for index, examples in enumerate(training_sets):
        aligned = zip(examples, answer_instances, form_instances, strict=True)
        instances = [
            copy_instance(instance) for example, *variants in aligned if (instance := variants[bool(example.form)])
        ]
        torch.manual_seed(CONFIG.seed)
        schedule = Schedule(CONFIG.tiny_epochs, CONFIG.tiny_rate, CONFIG.tiny_rate, CONFIG.batch_size, CONFIG.seed)
        trainer = Trainer(Network.create_tiny(CONFIG.encoder, CONFIG.tiny_width), schedule, directory / f"{index}.pt")
        start = time.monotonic()
        trainer.train_epochs(instances, range(schedule.epochs), "tiny T5")
        seconds, model = time.monotonic() - start, directory / f"t5-{index}"
        trainer.export_model(tokenizer, model)
        write_meta(model, **IDENTITY)
        yield evaluate_parser(dev_examples, "t5", model, workers=WORKER_COUNT).accuracy, seconds


def copy_instance(instance):
    """Training mutates an instance's scores."""
    return type(instance).from_bytes(instance.to_bytes())


def evaluate_grammar(training_sets, dev_examples, directory):
    for index, examples in enumerate(training_sets):
        (model := directory / f"grammar-{index}").mkdir()
        fit_switches(build_graph(examples, WORKER_COUNT), "fam", model)
        yield evaluate_parser(dev_examples, "grammar", model, workers=WORKER_COUNT).accuracy


def main() -> None:
    argument_parser = argparse.ArgumentParser(description=__doc__)
    argument_parser.add_argument("--data", type=Path, required=True, help="the WikiTableQuestions directory")
    argument_parser.add_argument("--questions", type=int, default=3000, help="number of training questions")
    argument_parser.add_argument("--dev", type=int, default=1500, help="number of dev questions to score")
    argument_parser.add_argument("--plot", type=Path, default=Path("docs/supervision.png"))
    arguments = argument_parser.parse_args()
    examples, dev_examples = (
        read_split(arguments.data, "train")[: arguments.questions],
        read_split(arguments.data, "dev"),
    )
    dev_examples = dev_examples[: arguments.dev]
    training_sets = [attach_forms(examples, max_count) for max_count in (0, 100, 500, None)]
    label_counts = [sum(bool(example.form) for example in training_set) for training_set in training_sets]
    print("labels", label_counts, flush=True)
    with TemporaryDirectory() as temporary_directory:
        tiny_accuracies, seconds = zip(
            *evaluate_tiny_t5(training_sets, dev_examples, Path(temporary_directory)), strict=True
        )
        print("tiny T5", tiny_accuracies, flush=True)
        curves = {
            "tiny T5": tiny_accuracies,
            "grammar": list(evaluate_grammar(training_sets, dev_examples, Path(temporary_directory))),
        }
    print("grammar", curves["grammar"], flush=True)
    plots.plot_curves(label_counts, curves, "model-labelled questions", "dev accuracy", arguments.plot)
    print(
        f"plain T5, {seconds[-1]:.0f} s",
        plain_t5.measure_accuracy(CONFIG.encoder, training_sets[-1], dev_examples[:200], seconds[-1]),
    )


if __name__ == "__main__":
    main()
