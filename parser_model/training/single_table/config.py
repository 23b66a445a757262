"""The settings for training the single-table model. The field names are keys in `meta.json`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SingleTableConfig:
    encoder: str = "google/flan-t5-small"
    """A T5 on the Hugging Face hub, or a directory that holds one."""
    tiny_epochs: int = 3
    """`tiny_*` configure the tiny model, which trains first, to rank correct forms above spurious ones cheaply."""
    tiny_width: int = 128
    tiny_rate: float = 1.5e-3
    rounds: int = 4
    """Self-training rounds; each trains, then decodes the training questions for new forms. 0 gives the tiny model."""
    epochs_per_round: int = 1
    forms: bool = True
    """Whether to train on the model-labelled forms and questions too."""
    generated: float = 0.3
    """The ratio of generated to real questions in a round."""
    width: int = 256
    encoder_rate: float = 3e-4
    rate: float = 1e-3
    batch_size: int = 16
    seed: int = 0
