"""Loads the pretrained T5 that a model starts from."""

from collections.abc import Iterator
from contextlib import contextmanager

import transformers
from tokenizers import Tokenizer

from parser_model.model_directory import ModelError


@contextmanager
def report_load_failure(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        hint = "Name a T5 on the Hugging Face hub, which needs the network the first time, or a directory."
        raise ModelError(f"cannot load the encoder {name!r}", hint=hint) from error


def load_pretrained_tokenizer(name: str) -> Tokenizer:
    with report_load_failure(name):
        if transformers.AutoConfig.from_pretrained(name).model_type != "t5":
            raise ModelError(f"the encoder {name!r} is not a T5")
        return transformers.AutoTokenizer.from_pretrained(name).backend_tokenizer


def load_encoder(name: str, dropout: float) -> tuple[transformers.T5EncoderModel, Tokenizer]:
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    tokenizer = load_pretrained_tokenizer(name)
    with report_load_failure(name):
        t5 = transformers.T5EncoderModel.from_pretrained(name, dropout_rate=dropout)
    t5.shared.requires_grad_(False)  # users' words are mostly ones that training lacks, and must stay comparable
    return t5, tokenizer
