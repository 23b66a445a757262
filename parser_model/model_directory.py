"""A model is a directory. Its `meta.json` says which parser it is for, and how it was made and scored."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from funql import FunqlError

FORMAT_VERSION = 1
META_FILE = "meta.json"
NEURAL_IDENTITY = {"parser": "t5", "format_version": 2}
"""What the `meta.json` of a model of `parser_model.neural` says."""
ENSEMBLE_IDENTITY = {"parser": "t5", "format_version": 3}
"""The same of a directory that contains one model for each of `_ENSEMBLE_PARTS`."""
_ENSEMBLE_PARTS = ("t5", "neural")


class ModelError(FunqlError):
    """A model that is missing, damaged, or made for another version of funql."""


def get_shipped_directory(parser: str) -> Path:
    return Path(__file__).parent / parser / "weights"


def write_meta(directory: Path, **metadata: Any) -> None:
    new_path = directory / f"{META_FILE}.new"
    new_path.write_text(json.dumps({"format_version": FORMAT_VERSION} | metadata, indent=2) + "\n", encoding="utf-8")
    new_path.replace(directory / META_FILE)


def _has_identity(directory: Path, identity: dict[str, Any]) -> bool:
    try:
        return bool(read_meta(directory, **identity))
    except ModelError:
        return False


def is_neural_model(directory: Path) -> bool:
    return _has_identity(directory, NEURAL_IDENTITY)


def find_ensemble_parts(directory: Path | None) -> dict[str, Path]:
    """Return the single-table and the multi-table model of an ensemble, by default the shipped one; else nothing."""
    if directory is None:
        return {name: get_shipped_directory(name) for name in _ENSEMBLE_PARTS}
    return {name: directory / name for name in _ENSEMBLE_PARTS} if _has_identity(directory, ENSEMBLE_IDENTITY) else {}


def read_any_meta(directory: Path) -> dict[str, Any]:
    """Return the metadata of a model of any parser and format."""
    try:
        return dict(json.loads((directory / META_FILE).read_text(encoding="utf-8")))
    except (OSError, TypeError, ValueError) as error:
        hint = "Name a directory that `funql train` wrote."
        raise ModelError(f"{directory} is not a model: it has no readable {META_FILE}", hint=hint) from error


def read_meta(directory: Path, **expected: Any) -> dict[str, Any]:
    """Raise a `ModelError` unless the model's metadata has the `expected` values."""
    meta = read_any_meta(directory)
    for key, value in ({"format_version": FORMAT_VERSION} | expected).items():
        if meta.get(key) != value:
            message = f"the model in {directory} has {key} {meta.get(key)!r}, but {value!r} is needed"
            hint = "Name its parser with --parser." if key == "parser" else "Train it again with `funql train`."
            raise ModelError(message, hint=hint)
    return meta


@contextmanager
def wrap_read_errors(directory: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the libraries that read a model's files have no narrower base class
        raise ModelError(f"the model in {directory} is damaged: {error}") from error


def check_is_new(out: Path) -> None:
    """Fail before training rather than after it."""
    if out.exists():
        raise ModelError(f"{out} already exists, and training never overwrites a model", hint="Name a new directory.")
    out.parent.mkdir(parents=True, exist_ok=True)


@contextmanager
def create_model_directory(out: Path) -> Iterator[Path]:
    """A directory to fill, which appears at `out` whole or not at all."""
    check_is_new(out)
    with TemporaryDirectory(prefix=f".{out.name}-", dir=out.parent) as temporary_directory:
        new_path = Path(temporary_directory) / "model"
        new_path.mkdir()
        yield new_path
        new_path.rename(out)
