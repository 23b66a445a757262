"""Fetching the public data sets, each file checked against its recorded SHA-256."""

import json
import logging
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pooch
from tqdm.auto import tqdm

from parser_model.evaluation.examples import DataError
from parser_model.evaluation.wtq import SPLITS

GITHUB_URL = "https://raw.githubusercontent.com"
SPIDER_QUESTIONS_PATH = "ygan/Spider-Syn/0b996a57b7e329c14c300a8fb13661da128a9ddc/Spider-Syn/train_spider.json"
SPIDER_QUESTION_COUNT = 6801
"""On the databases of the manifest. It is the only check of that file, whose URL names a commit."""
_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Release:
    url: str
    sha256: str
    top_directory: str


class RemoteFile(NamedTuple):
    name: str
    """Its path in the output directory."""
    url: str
    sha256: str


WTQ = Release(
    "https://github.com/ppasupat/WikiTableQuestions/releases/download/v1.0.2/WikiTableQuestions-1.0.2-compact.zip",
    "7c9ca7cc1ccd75fe4be0255b44be63f7b566761005f4ee6ce67e51c129d8b085",
    "WikiTableQuestions",
)


def _fetch_file(url: str, sha256: str | None, path: Path, hint: str) -> Path:
    """`path` appears whole and checked, or not at all."""
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(url, sha256, path.name, path.parent, downloader=pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS))
    except (OSError, ValueError) as error:
        raise DataError(f"cannot download {url}: {error}", hint=hint) from error
    return path


def is_present(directory: Path) -> bool:
    return all((directory / path).is_file() for path in SPLITS.values())


def download_release(directory: Path, release: Release = WTQ) -> None:
    """Unpack the release as `directory`, which appears whole and checked or not at all."""
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise DataError(
            f"{directory} exists and is not WikiTableQuestions", hint="Name a new or empty directory with --data."
        )
    directory.parent.mkdir(parents=True, exist_ok=True)
    hint = "Try again, or unpack the file yourself and name its top directory with --data."
    with tempfile.TemporaryDirectory(dir=directory.parent) as scratch:
        with zipfile.ZipFile(_fetch_file(release.url, release.sha256, Path(scratch, "release.zip"), hint)) as members:
            members.extractall(scratch)
        Path(scratch, release.top_directory).replace(directory)


def iter_remote_files(manifest_path: Path, base_url: str = GITHUB_URL) -> Iterator[RemoteFile]:
    """A line `@ OWNER/REPOSITORY/COMMIT` precedes its files, each a name, a path there and a SHA-256."""
    repository = ""
    for line in manifest_path.read_text(encoding="utf-8").splitlines():
        if line.startswith("@ "):
            repository = line.removeprefix("@ ")
        else:
            name, path, sha256 = line.split("\t")
            yield RemoteFile(name, f"{base_url}/{repository}/{path}", sha256)


def _convert_spider_questions(source_path: Path, directory: Path) -> list[dict[str, str]]:
    """Return the questions on the databases in `directory`, with the fields that `read_spider` takes."""
    return [
        {
            "database": name,
            "question": item["SpiderQuestion"],
            "reworded": item["SpiderSynQuestion"],
            "sql": item["query"],
        }
        for item in json.loads(source_path.read_bytes())
        if (directory / "databases" / (name := f"{item['db_id']}.sqlite")).exists()
    ]


def download_corpora(directory: Path, manifest_path: Path, base_url: str = GITHUB_URL) -> None:
    """Fill `directory` with `tables`, `spider` and `sqa`. No file is replaced, so the same call resumes."""
    hint = "Run the same command again: it keeps the files that it has."
    for file in tqdm(list(iter_remote_files(manifest_path, base_url)), "downloading", leave=False, disable=None):
        if not (path := directory / file.name).exists():
            _fetch_file(file.url, file.sha256, path, hint)
        elif pooch.file_hash(path) != file.sha256:
            raise DataError(f"{path} differs from {file.url}", hint="Move it away, or name another directory.")
    if (path := directory / "spider" / "train.jsonl").exists():
        return
    with tempfile.TemporaryDirectory(dir=directory) as scratch:
        source_path = _fetch_file(url := f"{base_url}/{SPIDER_QUESTIONS_PATH}", None, Path(scratch, "source"), hint)
        if len(questions := _convert_spider_questions(source_path, path.parent)) != SPIDER_QUESTION_COUNT:
            raise DataError(f"{url} has {len(questions)} questions, expected {SPIDER_QUESTION_COUNT}")
        source_path.write_text("".join(json.dumps(question) + "\n" for question in questions), encoding="utf-8")
        source_path.replace(path)
