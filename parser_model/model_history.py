"""How a model was made, read back from its `meta.json`, so that `funql upgrade` can make it again."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from parser_model.model_directory import META_FILE, ModelError, find_ensemble_parts, read_any_meta


@dataclass(frozen=True)
class ExamplesRecord:
    name: str
    sha256: str = ""
    """The first release recorded none."""

    def matches(self, path: Path) -> bool:
        return path.is_file() and self.sha256 in ("", hashlib.sha256(path.read_bytes()).hexdigest())


@dataclass(frozen=True)
class ModelHistory:
    examples: list[ExamplesRecord]
    """Of every fine-tuning, the earliest first."""
    seed: int
    """Of the last fine-tuning."""
    settings: dict[str, Any] | None
    """Of training from scratch, or None if it began as a shipped model."""


def _iter_lineage(meta: Any) -> Iterator[dict[str, Any]]:
    """Yield `meta`, then that of each model that it was tuned from."""
    while isinstance(meta, dict):
        yield meta
        meta = meta.get("base")


def _read_settings(meta: dict[str, Any]) -> dict[str, Any] | None:
    if "scores" in meta:  # only a shipped model has them
        return None
    # The single-table model's other settings belong to its own architecture.
    recipe = {name: value for name, value in meta.get("recipe", {}).items() if name in ("encoder", "forms", "seed")}
    limit = re.search(r"--limit (\d+)", meta.get("command", ""))
    return recipe | meta.get("config", {}) | {"limit": limit and int(limit[1])}


def read_history(directory: Path) -> ModelHistory:
    if (parser := read_any_meta(directory).get("parser")) != "t5":
        raise ModelError(f"the model in {directory} is of the {parser} parser, which has nothing to upgrade")
    lineages = [
        list(_iter_lineage(read_any_meta(part))) for part in find_ensemble_parts(directory).values() or [directory]
    ]
    *tunings, origin = max(lineages, key=len)
    try:
        records = [
            ExamplesRecord(item) if isinstance(item, str) else ExamplesRecord(**item)
            for meta in reversed(tunings)
            for item in meta["data"]
        ]
        seed = next((int(meta["seed"]) for meta in (read_any_meta(directory), *tunings) if "seed" in meta), 0)
        return ModelHistory(list(dict.fromkeys(records)), seed, _read_settings(origin))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"the {META_FILE} in {directory} does not say how the model was trained") from error


def locate_examples(record: ExamplesRecord, model_directory: Path) -> Path:
    """A model records only the file's name, so look beside the model and in the working directory."""
    directories = dict.fromkeys((model_directory.resolve().parent, Path.cwd()))
    paths = [path for directory in directories if record.matches(path := directory / Path(record.name).name)]
    hint = "Name each examples file with --examples."
    if not paths:
        message = f"the model was tuned on {record.name}, and that file is neither beside it nor in this directory"
        raise ModelError(message + ", or has changed" * bool(record.sha256), hint=hint)
    if len({path.read_bytes() for path in paths}) > 1:
        raise ModelError(f"the model was tuned on {record.name}, which may be {paths[0]} or {paths[1]}", hint=hint)
    return paths[0]
