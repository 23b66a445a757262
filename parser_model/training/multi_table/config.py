"""The settings of training a T5. Importing this needs no torch."""

import tomllib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from funql import FunqlError


@dataclass(frozen=True)
class TrainingConfig:
    encoder: str = "google/flan-t5-small"
    dropout: float = 0.0
    """In the encoder. It improves accuracy only in runs of many epochs, and is slow on a CPU."""
    width: int = 256
    """Of the decoder."""
    epochs: int = 3
    batch_size: int = 16
    short_share: float = 0.9
    """Of the batches that omit most of the columns and cells that the question does not refer to."""
    encoder_rate: float = 5e-4
    rate: float = 1e-3
    rounds: int = 0
    """Of self-training, in each of which the last model chooses the forms that no label gives, and a new one trains."""
    forms: bool = True
    """Whether the model-labelled forms and questions are used."""
    seed: int = 0


def read_settings(path: Path) -> dict[str, Any]:
    """Return the fields of `TrainingConfig` that a TOML file sets."""
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise FunqlError(f"{path} is not a TOML file that can be read: {error}") from error
    defaults = asdict(TrainingConfig())
    for name, value in settings.items():
        if name not in defaults:
            raise FunqlError(f"{name!r} in {path} is not a setting", hint=f"The settings are: {', '.join(defaults)}")
        expected_type, minimum = type(defaults[name]), int(name in ("width", "epochs", "batch_size"))
        if type(value) is not expected_type and (type(value), expected_type) != (int, float):
            raise FunqlError(f"{name} in {path} must be of type {expected_type.__name__}, got {value!r}")
        if not isinstance(value, str) and value < minimum:
            raise FunqlError(f"{name} in {path} must be at least {minimum}, got {value!r}")
    return settings
