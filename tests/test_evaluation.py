import hashlib
import io
import json
import math
import random
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from parser_model import Outcome, confidence
from parser_model.evaluation import download
from parser_model.evaluation.download import Release, download_release, is_present
from parser_model.evaluation.examples import DataError
from parser_model.evaluation.report import Report, Verdict
from parser_model.evaluation.scoring import LooseTarget, Target, matches_rows
from parser_model.evaluation.wtq import SPLITS, read_table
from parser_model.training.conversations import DATA_DIRECTORY, read_conversations
from parser_model.training.multi_table.spider import read_spider


def test_the_scorer_agrees_with_the_official_evaluator(shared):
    cases = [json.loads(line) for line in (shared / "data/wtq-verdicts.jsonl").read_text(encoding="utf-8").splitlines()]
    assert len(cases) == 2310
    # Only the count is shown on failure, since the cases hold test answers.
    disagreements = sum(
        Target(case["target"], case["canon"]).accepts(case["prediction"]) != case["correct"] for case in cases
    )
    assert disagreements == 0


@pytest.mark.parametrize(
    ("target", "prediction", "right"),
    [
        (["10 years"], ["10"], True),
        (["Café"], ['"cafe" (2001)[1]'], True),
        (["March 3, 2021"], ["2021-03-03"], True),
        (["a", "b"], ["b", "a", "A"], True),
        (["a", "b"], ["a"], False),
        (["1"], ["1.01"], False),
        (["1"], [], False),
    ],
)
def test_scoring(target, prediction, right):
    assert Target(target).accepts(prediction) is right


def test_the_figures_and_predictions_of_a_report():
    right = Verdict("a", ("x\ty", "z"), "", Outcome.ANSWERED, 1, 1, 0.002)
    uncertain = replace(right, id="d", texts=(), outcome=Outcome.NOT_SURE)
    report = Report([right, replace(right, id="b"), replace(right, id="c", rank=4), uncertain])
    figures = report.compute_metrics()
    assert [figures[name] for name in ("accuracy", "top_3", "top_10", "penalised", "mean_ms")] == [
        0.5,
        0.75,
        1,
        0.25,
        2,
    ]
    assert report.format_predictions().splitlines()[::3] == ["a\tx y\tz", "d"]


def test_a_data_set_table_is_unescaped(tmp_path):
    (tmp_path / "t.tsv").write_text("A\tB\none\\ntwo\ta\\pb\\\\n\n")
    assert [column[0] for column in read_table(tmp_path / "t.tsv").columns] == ["one\ntwo", "a|b\\n"]


@pytest.fixture
def release(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        for path in SPLITS.values():
            members.writestr(f"Top/{path}", "id\n")
    (tmp_path / "wtq.zip").write_bytes(content := archive.getvalue())
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield Release(f"http://127.0.0.1:{server.server_port}/wtq.zip", hashlib.sha256(content).hexdigest(), "Top")
        server.shutdown()


def test_a_download_is_checked_and_unpacked(release, tmp_path):
    download_release(tmp_path / "new/wtq", release)
    assert is_present(tmp_path / "new/wtq")


def test_a_failed_download_leaves_nothing(release, tmp_path):
    for broken, message in (
        (replace(release, sha256="0"), "SHA256"),
        (replace(release, url=release.url + "x"), "404"),
    ):
        with pytest.raises(DataError, match=message):
            download_release(tmp_path / "wtq", broken)
        assert not (tmp_path / "wtq").exists()


def test_corpora_are_checked_converted_and_resumed(release, tmp_path, monkeypatch):
    fields = {"SpiderQuestion": "How many farms?", "SpiderSynQuestion": "How many ranches?", "query": "SELECT 1"}
    served = {
        "owner/repository/commit/db/farm.sqlite": b"farm",
        download.SPIDER_QUESTIONS_PATH: json.dumps([{"db_id": name} | fields for name in ("farm", "other")]).encode(),
    }
    for name, content in served.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(content)
    line = f"spider/databases/farm.sqlite\tdb/farm.sqlite\t{hashlib.sha256(b'farm').hexdigest()}"
    (manifest := tmp_path / "downloads.tsv").write_text(f"@ owner/repository/commit\n{line}\n")
    arguments = (out := tmp_path / "corpora"), manifest, release.url.removesuffix("/wtq.zip")
    with pytest.raises(DataError, match="has 1 questions, expected 6801"):
        download.download_corpora(*arguments)
    (tmp_path / "owner/repository/commit/db/farm.sqlite").unlink()
    monkeypatch.setattr(download, "SPIDER_QUESTION_COUNT", 1)
    download.download_corpora(*arguments)
    assert [item.question for item in read_spider(out / "spider", "train")] == ["How many farms?", "How many ranches?"]
    (database := out / "spider/databases/farm.sqlite").write_bytes(b"edited")
    with pytest.raises(DataError, match="differs"):
        download.download_corpora(*arguments)
    assert database.read_bytes() == b"edited"


def test_the_manifest_has_each_public_table_that_training_reads(shared):
    directory = shared / "data"
    hashes = {
        directory / file.name: file.sha256 for file in download.iter_remote_files(DATA_DIRECTORY / "downloads.tsv")
    }
    examples = [*read_conversations("train", directory), *read_spider(directory / "spider", "train")]
    assert {example.table for example in examples if example.table.is_relative_to(directory)} < hashes.keys()
    assert all(hashlib.sha256(path.read_bytes()).hexdigest() == sha256 for path, sha256 in hashes.items())


def test_a_download_never_replaces_other_files(release, tmp_path):
    with pytest.raises(DataError, match="exists"):
        download_release(tmp_path, release)


@pytest.mark.parametrize(
    ("target", "prediction", "right"),
    [
        (["12400"], ["$12,400.00"], True),
        (["North: 0.333333"], ["north: 0.333333333"], True),
        (["North: 1"], ["South: 1"], False),
        (["100001"], ["100002"], False),
        (["007"], ["7"], False),
        (["12 Main St"], ["12 Oak Ave"], False),
        (["5 kg"], ["5"], True),
        (["2021-03-03"], ["3 March 2021"], True),
        (["a"], ["a", "b"], False),
        ([], ["a"], False),
    ],
)
def test_scoring_a_users_examples(target, prediction, right):
    assert LooseTarget(target).accepts(prediction) is right


def test_calibration_undoes_overconfidence():
    generator = random.Random(0)
    odds = [generator.gauss(2, 3) for _ in range(4000)]
    labels = [generator.random() < 1 / (1 + math.exp(1 - value / 2)) for value in odds]
    weights = confidence.fit_calibration([{"base": 1, "log_odds": value} for value in odds], labels)
    assert weights == pytest.approx({"base": -1, "log_odds": 0.5}, abs=0.1)
    confident = [Verdict("", ("x",), "", Outcome.ANSWERED, 0.95, rank, 0) for rank in (1, 1, 1, None)]
    assert Report(confident).calibration_error == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("cell", "expected", "is_match"),
    [("1234567", "1234568", False), ("1234567", "1234567.2", True), ("0.333333", "0.33333", True), ("07", "7", True)],
)
def test_integers_match_exactly_and_other_numbers_to_five_digits(cell, expected, is_match):
    assert matches_rows([["a", cell]], [[expected]]) is is_match
