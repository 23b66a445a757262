"""`funql upgrade`. The first release wrote `fixtures/released`: its page saved the examples, and it tuned the model.

The model's weights are left out, since an upgrade does not read them.
"""

import json
import shutil

import pytest
from conftest import ROOT

from parser_model.model_directory import get_shipped_directory
from parser_model.model_history import ExamplesRecord, read_history
from parser_model.training import ensemble_tuning
from parser_model.training.multi_table import pipeline
from parser_model.training.multi_table.fine_tuning import _build_example_record


@pytest.fixture
def directory(tmp_path):
    return shutil.copytree(ROOT / "tests/fixtures/released", tmp_path / "team")


@pytest.fixture
def calls(monkeypatch):
    """The arguments of each training. Other tests run those functions."""
    recorded = []
    monkeypatch.setattr(ensemble_tuning, "fine_tune_model", lambda *arguments: recorded.append(arguments))
    monkeypatch.setattr(pipeline, "train_model", lambda *arguments, **_: recorded.append(arguments))
    return recorded


def edit_meta(directory, edit):
    path = directory / "team-model/meta.json"
    path.write_text(json.dumps(edit(json.loads(path.read_text()))))


def test_a_released_model_is_tuned_again_on_its_examples(cli, directory, calls):
    before = (directory / "team-model/meta.json").read_bytes()
    assert cli("upgrade", directory / "team-model", "--out", directory / "new")[0] == 0
    assert [call[:3] for call in calls] == [([directory / "team.jsonl"], None, directory / "new")]
    assert (directory / "team-model/meta.json").read_bytes() == before


def test_the_forms_that_the_released_page_saved_can_be_learnt(directory):
    examples = ensemble_tuning.read_latest_examples([directory / "team.jsonl"])
    with_forms = [example for example in examples if example.form or not example.answer]
    assert len(with_forms) == 9
    assert all(_build_example_record(example, get_shipped_directory("neural")) for example in with_forms)


def test_a_moved_examples_file_has_to_be_named(cli, directory, calls):
    moved = (directory / "team.jsonl").rename(directory / "moved.jsonl")
    arguments = ["upgrade", directory / "team-model", "--out", directory / "new"]
    status, _, error = cli(*arguments)
    assert (status, "team.jsonl" in error, "--examples" in error, calls) == (2, True, True, [])
    assert cli(*arguments, "--examples", moved)[0] == 0
    assert calls[0][0] == [moved]


def test_a_model_that_was_tuned_twice_has_both_files_in_order(directory):
    edit_meta(directory, lambda meta: meta | {"data": [{"name": "b.jsonl", "sha256": "00"}], "seed": 4, "base": meta})
    history = read_history(directory / "team-model")
    assert history.examples == [ExamplesRecord("team.jsonl"), ExamplesRecord("b.jsonl", "00")]
    assert (history.seed, history.settings) == (4, None)


def test_a_model_from_nothing_is_trained_with_its_recorded_settings(cli, directory, synthetic_dataset, calls):
    recipe = {"encoder": "ours/t5", "forms": False, "seed": 3, "scout_epochs": 3}
    origin = {"parser": "t5", "recipe": recipe, "command": "funql train --out DIR --parser t5 --limit 20"}
    edit_meta(directory, lambda meta: meta | {"base": origin})
    arguments = ["upgrade", directory / "team-model", "--out", directory / "new", "--data", synthetic_dataset]
    assert "needs --corpora" in cli(*arguments)[2]
    assert cli(*arguments, "--corpora", directory, "--work", directory / "work")[0] == 0
    (train, _, _, base, _, config, _), tuning = calls
    assert (len(train), config.encoder, config.forms, config.seed, tuning[1]) == (20, "ours/t5", False, 3, base)


@pytest.mark.parametrize(
    ("edit", "out", "message"),
    [
        (lambda meta: meta | {"parser": "rules"}, "new", "nothing to upgrade"),
        (lambda meta: meta | {"data": 3}, "new", "does not say how"),
        (lambda meta: meta["base"], "new", "copy of a shipped model"),
        (lambda meta: meta, "team-model/new", "must be outside"),
        (lambda meta: meta, "tables", "never overwrites"),
    ],
)
def test_an_upgrade_that_cannot_work_names_the_cause(cli, directory, calls, edit, out, message):
    edit_meta(directory, edit)
    status, _, error = cli("upgrade", directory / "team-model", "--out", directory / out)
    assert (status, message in error, calls) == (2, True, [])
