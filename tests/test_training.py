import json
import os
import socket
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
import transformers

import funql
import parser_model
from parser_model.evaluation.report import evaluate_parser
from parser_model.evaluation.wtq import read_split, read_table
from parser_model.linking import link_question
from parser_model.model_directory import get_shipped_directory
from parser_model.steps import Machine
from parser_model.t5.export import export_network, restore_network
from parser_model.t5.features import encode_question
from parser_model.t5.model import IDENTITY, Model
from parser_model.t5.network import Network
from parser_model.training.single_table import pipeline, trainer
from parser_model.training.single_table.config import SingleTableConfig


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """Uses a local T5 with random weights, so that no test needs network access."""
    directory = tmp_path_factory.mktemp("t5")
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(get_shipped_directory("t5") / "tokenizer.json"))
    tokenizer.save_pretrained(directory)
    torch.manual_seed(0)
    t5_config = transformers.T5Config(
        vocab_size=len(tokenizer), d_model=64, d_kv=16, d_ff=64, num_heads=2, num_layers=1
    )
    transformers.T5EncoderModel(t5_config).save_pretrained(directory)
    rates = {"encoder_rate": 3e-3, "rate": 3e-3}
    return SingleTableConfig(
        str(directory),
        tiny_epochs=2,
        tiny_width=32,
        rounds=2,
        epochs_per_round=10,
        width=64,
        batch_size=8,
        generated=0.2,
        forms=False,
        **rates,
    )


def train_model(synthetic_dataset, directory, config):
    pipeline.train_single_table_model(
        read_split(synthetic_dataset, "train"),
        read_split(synthetic_dataset, "dev"),
        directory / "model",
        directory / "work",
        config,
        1,
    )
    return directory / "model"


def test_a_tiny_t5_learns_new_words_from_answers_alone(synthetic_dataset, config, tmp_path):
    model = train_model(synthetic_dataset, tmp_path, config)
    rounds = json.loads((model / "meta.json").read_text())["rounds"]
    assert [entry["round"] for entry in rounds] == ["tiny", "round-1", "round-2"]
    assert rounds[-1]["train"] == len(read_split(synthetic_dataset, "train"))
    assert rounds[-1]["dev"] + rounds[-1]["scored_on"] == rounds[0]["scored_on"]
    assert rounds[0]["dev_accuracy"] < 0.95 <= rounds[-1]["dev_accuracy"]
    assert evaluate_parser(read_split(synthetic_dataset, "aside"), "t5", model).accuracy >= 0.95
    table = read_table(synthetic_dataset / "csv/17.tsv")
    for word, operator in (("zorp", "max"), ("blim", "min")):
        answer = parser_model.ask(table, f"which player has the {word} points?", model=model)
        assert answer.form == f"player({operator}(points, all))"
    with pytest.raises(parser_model.ModelError, match="never overwrites"):
        train_model(synthetic_dataset, tmp_path, config)


def test_an_interrupted_run_resumes_and_gives_the_same_model(synthetic_dataset, config, tmp_path, monkeypatch):
    config = replace(config, tiny_epochs=1, rounds=1, epochs_per_round=2)
    monkeypatch.setattr(trainer, "_CHECKPOINT_SECONDS", 0)
    train_batch, steps, interrupt_index = trainer.Trainer._train_batch, [], None

    def count_or_interrupt(*arguments):
        if len(steps) == interrupt_index:
            raise KeyboardInterrupt
        steps.append(None)
        return train_batch(*arguments)

    monkeypatch.setattr(trainer.Trainer, "_train_batch", count_or_interrupt)
    uninterrupted, step_count = train_model(synthetic_dataset, tmp_path / "uninterrupted", config), len(steps)
    steps, interrupt_index = [], step_count - 4
    with pytest.raises(KeyboardInterrupt):
        train_model(synthetic_dataset, tmp_path / "interrupted", config)
    assert not (tmp_path / "interrupted/model").exists()
    steps, interrupt_index = [], None
    resumed = train_model(synthetic_dataset, tmp_path / "interrupted", config)
    assert len(steps) == 4
    for name in ("encoder.onnx", "decoder.onnx"):
        assert (resumed / name).read_bytes() == (uninterrupted / name).read_bytes()


TWO_PROCESS_SCRIPT = """
import json, sys, torch
from pathlib import Path
from parser_model.evaluation.wtq import read_split
from parser_model.training.single_table import pipeline
from parser_model.training.single_table import trainer

data, directory, train = Path(sys.argv[1]), Path(sys.argv[2]), trainer.Trainer.train_epochs

def train_and_save_weights(self, *arguments):
    before = [parameter.clone() for parameter in self.network.parameters()]
    train(self, *arguments)
    state = self.accelerator.num_processes, before, list(self.network.parameters())
    torch.save(state, directory / f"{self.accelerator.process_index}.pt")

trainer.Trainer.train_epochs = train_and_save_weights
config = pipeline.SingleTableConfig(**json.loads(sys.argv[3]))
pipeline.train_single_table_model(
    read_split(data, "train"), read_split(data, "dev"), directory / "model", directory / "work", config, 1
)
"""


def test_two_processes_end_with_the_same_weights(synthetic_dataset, config, tmp_path):
    (tmp_path / "run.py").write_text(TWO_PROCESS_SCRIPT)
    settings = json.dumps(asdict(replace(config, tiny_epochs=1, rounds=1, epochs_per_round=1)))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        rendezvous_options = ["--master-addr=127.0.0.1", f"--master-port={probe.getsockname()[1]}"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *rendezvous_options]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else None
    subprocess.run(
        [*torchrun, tmp_path / "run.py", synthetic_dataset, tmp_path, settings],
        check=True,
        timeout=240,
        env=environment,
    )
    (process_count, before, first), (_, _, second) = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert process_count == 2
    assert all(map(torch.equal, first, second, strict=False))
    assert not all(map(torch.equal, first, before, strict=False))
    assert (tmp_path / "model/encoder.onnx").exists()


def test_the_exported_model_scores_a_trie_as_the_network_scores_each_path(config, olympics, tmp_path):
    network = Network.load_pretrained(config.encoder, config.width).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(config.encoder).backend_tokenizer
    torch.nn.init.normal_(network.decoder.query.weight, std=0.2)
    export_network(network, tokenizer, tmp_path)
    parser_model.model_directory.write_meta(tmp_path, **IDENTITY)
    machine = Machine(link_question("which city hosted last before 2000?", olympics))
    encoding, prefixes = encode_question(machine, tokenizer), [(), (0,), (0, 5), (3,)]
    exported = Model(tmp_path).create_scorer(machine)(prefixes, np.zeros(4, dtype=np.uint32))[0]
    for prefix, logits in zip(prefixes, exported, strict=True):
        ancestors = [prefix[:n] for n in range(len(prefix) + 1)]
        inputs = (
            encoding.build_encoder_inputs(),
            encoding.build_decoder_inputs(ancestors, np.zeros(len(ancestors), dtype=np.uint32)),
        )
        with torch.no_grad():
            expected = network(
                *({name: torch.tensor(array[None]) for name, array in arrays.items()} for arrays in inputs)
            )
        assert logits == pytest.approx(expected[0][0, -1].numpy(), abs=0.15)


def test_an_exported_model_loads_back_into_torch(config, tmp_path):
    network = Network.load_pretrained(config.encoder, config.width).eval()
    export_network(network, transformers.AutoTokenizer.from_pretrained(config.encoder).backend_tokenizer, tmp_path)
    restored = restore_network(tmp_path).state_dict()
    for name, weight in network.state_dict().items():
        assert (restored[name].float() - weight).abs().max() <= weight.abs().max() / 100, name


def test_fine_tuning_learns_new_words_without_forgetting(cli, synthetic_dataset, olympics, tmp_path):
    examples = [
        example
        for example in read_split(synthetic_dataset, "train")
        if "zorp" in example.question or "blim" in example.question
    ][:16]
    lines = [
        {"table": str(example.table), "question": example.question, "answer": example.answer} for example in examples
    ]
    lines[0]["form"] = "player(max(points, all))"
    (tmp_path / "ours.jsonl").write_text("\n".join(map(json.dumps, lines)))
    arguments = ["train", "--examples", tmp_path / "ours.jsonl", "--out", tmp_path / "ours"]
    arguments += ["--work", tmp_path, "--workers", 1]
    assert cli(*arguments)[0] == 0

    table = funql.Table.load(synthetic_dataset / "csv/17.tsv")
    expected = [f"player({operator}(points, all))" for operator in ("max", "min")]
    questions = [f"which player has the {word} points?" for word in ("zorp", "blim")]
    for model in (None, tmp_path / "ours", tmp_path / "ours/t5", tmp_path / "ours/neural"):
        forms = [answer.form for answer in parser_model.ask_many(table, questions, model=model)]
        assert (forms == expected) == (model is not None), model
    assert (
        parser_model.ask(olympics, "total nations by country", model=tmp_path / "ours").form
        == "by(nations.sum, group(country, all))"
    )
    assert "never overwrites" in cli(*arguments)[2]
    total = parser_model.ask(olympics, "total nations", model=tmp_path / "ours")
    follow_up = parser_model.ask(olympics, "only Greece", model=tmp_path / "ours", previous_answer=total)
    assert follow_up.texts == funql.run("sum(nations(country(greece, all)))", olympics).texts


def test_fine_tuning_refuses_examples_whose_answer_no_form_gives(cli, olympics_path, tmp_path):
    example = {"table": str(olympics_path), "question": "which city?", "answer": ["Atlantis"]}
    (tmp_path / "ours.jsonl").write_text(json.dumps(example))
    arguments = ["--examples", tmp_path / "ours.jsonl", "--out", tmp_path / "ours", "--work", tmp_path, "--workers", 1]
    status, _, error = cli("train", *arguments)
    assert (status, "no example has a form" in error, (tmp_path / "ours").exists()) == (2, True, False)
