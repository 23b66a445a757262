"""Training `parser_model.neural` from a T5 with random weights, so that no test needs the network."""

import json
import os
import socket
import subprocess
import sys
from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch
import transformers
from conftest import ROOT
from tokenizers import Tokenizer

import funql
import parser_model
from funql.api import create_scope
from parser_model.evaluation.examples import Example
from parser_model.evaluation.report import evaluate_parser
from parser_model.evaluation.wtq import read_split, read_table
from parser_model.model_directory import get_shipped_directory
from parser_model.neural import fitting
from parser_model.neural.choices import LinkedQuestion
from parser_model.neural.export import restore_network
from parser_model.neural.model import Model
from parser_model.neural.network import Network
from parser_model.neural.productions import ABSENT, PRODUCTIONS
from parser_model.neural.tensors import build_encoder_arrays, build_target_arrays, stack_arrays
from parser_model.training.multi_table.config import TrainingConfig
from parser_model.training.multi_table.counterexamples import create_counterexample
from parser_model.training.multi_table.pipeline import train_model
from parser_model.training.multi_table.records import build_record

TOKENIZER = Tokenizer.from_file(str(get_shipped_directory("t5") / "tokenizer.json"))


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    directory = tmp_path_factory.mktemp("t5")
    transformers.PreTrainedTokenizerFast(tokenizer_object=TOKENIZER).save_pretrained(directory)
    torch.manual_seed(0)
    settings = {"d_model": 128, "d_kv": 16, "d_ff": 128, "num_heads": 2, "num_layers": 1, "dropout_rate": 0.0}
    transformers.T5EncoderModel(
        transformers.T5Config(vocab_size=TOKENIZER.get_vocab_size(), **settings)
    ).save_pretrained(directory)
    return TrainingConfig(str(directory), width=128, epochs=20, batch_size=8, encoder_rate=3e-3, rate=2e-3, forms=False)


@pytest.fixture(scope="module")
def model_directory(synthetic_dataset, config, tmp_path_factory):
    directory, splits = (
        tmp_path_factory.mktemp("model"),
        (read_split(synthetic_dataset, name) for name in ("train", "dev")),
    )
    train_model(
        *splits, synthetic_dataset.parent, directory / "model", directory / "work", replace(config, rounds=1), 1
    )
    return directory / "model"


def test_self_training_learns_from_answers_alone(synthetic_dataset, model_directory):
    assert evaluate_parser(read_split(synthetic_dataset, "aside"), "t5", model_directory).accuracy >= 0.9
    table = read_table(synthetic_dataset / "csv/17.tsv")
    for word, operator in (("zorp", "max"), ("blim", "min")):
        answer = parser_model.ask(
            table, f"which player has the {word} points?", model=model_directory, min_confidence=0
        )
        assert answer.form == f"player({operator}(points, all))"
    assert json.loads((model_directory / "meta.json").read_text())["config"]["rounds"] == 1


def test_the_exported_model_scores_a_form_as_the_restored_network_does(synthetic_dataset, model_directory):
    example = read_split(synthetic_dataset, "dev")[0]
    best = Model(model_directory).decode(LinkedQuestion(example.question, create_scope(example.cached_table)))[0]
    record, count = build_record(replace(example, form=str(best.derivation.result.form))), len(PRODUCTIONS)
    arrays = build_encoder_arrays(record, lambda text: TOKENIZER.encode(text, add_special_tokens=False).ids, count)
    batch = stack_arrays([arrays | build_target_arrays(record, count)])
    network, outputs = restore_network(model_directory).eval(), []
    network.decoder.register_forward_hook(lambda _, __, output: outputs.append(output[0][0].detach().numpy()))
    network({name: torch.from_numpy(array) for name, array in batch.items()})
    assert record["steps"] == best.derivation.steps
    assert outputs[0][np.arange(len(record["steps"])), record["steps"]].sum() == pytest.approx(
        best.step_score, abs=0.02
    )


def test_the_columns_of_a_wide_table_are_scored_in_chunks(model_directory):
    headers = [f"reading of sensor {index}" for index in range(298)] + ["Player", "Points"]
    table = funql.Table.from_rows(
        headers, [[*["1"] * 298, name, points] for name, points in (("ada", "3"), ("bo", "5"))]
    )
    columns = Model(model_directory).select_columns(
        LinkedQuestion("which player has most points?", create_scope(table))
    )
    assert {"player", "points"} < {column.name for column in columns}
    assert len(columns) < 50


def test_an_interrupted_fit_resumes_and_gives_the_same_weights(config, tmp_path, monkeypatch):
    example = Example("a", "how many rows?", ROOT / "examples/olympics.csv", (), "card(all)")
    records, run_batch, batch_count = [build_record(example) | {"source": "a"}] * 6, fitting._run_batch, 0

    def fit_records(name):
        torch.manual_seed(0)
        network = Network(transformers.T5EncoderModel.from_pretrained(config.encoder), len(PRODUCTIONS), 32)
        return fitting.fit_network(network, TOKENIZER, records, fitting.Schedule(2, 2, 1e-3, 1e-3), tmp_path / name)

    def run_until_fourth(*arguments):
        nonlocal batch_count
        if (batch_count := batch_count + 1) == 4:
            raise KeyboardInterrupt
        return run_batch(*arguments)

    expected = fit_records("whole.pt").state_dict()
    monkeypatch.setattr(fitting, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(fitting, "_run_batch", run_until_fourth)
    with pytest.raises(KeyboardInterrupt):
        fit_records("resumed.pt")
    assert all(torch.equal(weight, expected[name]) for name, weight in fit_records("resumed.pt").state_dict().items())
    assert batch_count == 7


@pytest.mark.parametrize("seed", range(10))
def test_a_short_input_keeps_every_choice_that_its_form_needs(seed):
    form = "sum(qty(country(de, all)))"
    record = build_record(Example("a", "units shifted in Germany", ROOT / "examples/orders.csv", (), form))
    tokenize, count = lambda text: TOKENIZER.encode(text, add_special_tokens=False).ids, len(PRODUCTIONS)
    whole, short = (build_encoder_arrays(record, tokenize, count, *options) for options in ((), (Random(seed), 30)))
    assert len(short["tokens"]) <= 31 < len(whole["tokens"])
    assert all(short["choice_mask"][step - count] for step in record["steps"] if step >= count)


@pytest.mark.parametrize("record_count", [1, 7, 403])
def test_each_epoch_has_every_record_once_and_the_run_ends_on_whole_inputs(record_count):
    records = [{"id": index, "choices": [], "previous_text": "", "previous_steps": []} for index in range(record_count)]
    batches = fitting._plan_batches(records, fitting.Schedule(2, 4, 1, 1, short_share=0.9), 0)
    for epoch in (batches[: len(batches) // 2], batches[len(batches) // 2 :]):
        assert sorted(record["id"] for batch in epoch for record in batch.records) == list(range(record_count))
    assert batches[-1].max_tokens is None
    assert any(batch.max_tokens for batch in batches) == (record_count > 7)


@pytest.mark.parametrize(
    ("text", "message"),
    [("epoch = 3", "is not a setting"), ("epochs = 0", "at least 1"), ("rate = 'high'", "float"), ("[", "TOML")],
)
def test_a_bad_settings_file_names_the_cause(cli, synthetic_dataset, tmp_path, text, message):
    (tmp_path / "settings.toml").write_text(text)
    options = ["--data", synthetic_dataset, "--corpora", tmp_path, "--settings", tmp_path / "settings.toml"]
    status, _, error = cli("train", "--out", tmp_path / "model", *options)
    assert (status, message in error) == (2, True)


def test_the_command_trains_on_two_processes(synthetic_dataset, config, tmp_path):
    (tmp_path / "settings.toml").write_text("width = 128\nepochs = 1\nbatch_size = 8")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        rendezvous_options = ["--master-addr=127.0.0.1", f"--master-port={probe.getsockname()[1]}"]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *rendezvous_options]
    command += ["-m", "funql_app", "train", "--answers-alone", "--encoder", config.encoder, "--workers", "1"]
    command += ["--data", synthetic_dataset, "--corpora", tmp_path, "--settings", tmp_path / "settings.toml"]
    command += ["--work", tmp_path / "work", "--out", tmp_path / "model"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else None
    subprocess.run(command, check=True, timeout=240, env=environment)
    meta = json.loads((tmp_path / "model/meta.json").read_text())
    assert (meta["config"]["epochs"], meta["config"]["forms"], "verifier" in meta) == (1, False, True)


def test_a_counterexample_lacks_a_value_or_a_column_that_its_question_names(tmp_path):
    (path := tmp_path / "sales.csv").write_text("id,city,qty\n1,Oslo,5\n2,Rome,3\n")
    example = Example("", "total qty in oslo", path, ("5",), "sum(qty(city(oslo, all)))")
    created = [create_counterexample(["Rome", "Acme"], replace(example, id=str(seed))) for seed in range(12)]
    assert {(item.question, *(column.name for column in item.cached_table.columns)) for item in created} == {
        ("total qty in Acme", "id", "city", "qty"),
        ("total qty in oslo", "id", "city"),
    }
    assert {tuple(build_record(item)["steps"]) for item in created} == {(PRODUCTIONS.index(ABSENT),)}
