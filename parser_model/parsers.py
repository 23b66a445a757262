"""The parsers by name. Each is imported when it is first used, so that only its own libraries are loaded."""

import importlib
from functools import cache, lru_cache, partial
from pathlib import Path

from parser_model.ensemble import Ensemble
from parser_model.model_directory import ModelError, find_ensemble_parts, get_shipped_directory, is_neural_model
from parser_model.proposals import Decoder, Parser

type AnyParser = Parser | Decoder | Ensemble

PARSERS = ("t5", "rules", "grammar")


@lru_cache(maxsize=16)
def load_parser(name: str, directory: Path | None = None, threads: int = 0, is_single_use: bool = False) -> AnyParser:
    """Load the parser `name` with the model in `directory`, by default the shipped one.

    `threads` is per question, and 0 is the default count. With `is_single_use` it loads sooner and runs slower.
    """
    if name not in PARSERS:
        raise ModelError(f"there is no parser {name!r}", hint=f"The parsers are: {', '.join(PARSERS)}")
    if name == "t5" and (parts := find_ensemble_parts(directory)):
        load_table_parser, load_decoder = (
            cache(partial(load_parser, name, part, threads, is_single_use)) for part in parts.values()
        )
        if not is_single_use:  # so that no question waits for it
            load_table_parser()
        return Ensemble(load_table_parser, load_decoder())  # type: ignore[arg-type]
    directory = directory or get_shipped_directory(name)
    package = "neural" if name == "t5" and is_neural_model(directory) else name
    parser: Parser | Decoder = importlib.import_module(f"parser_model.{package}.model").Model(
        directory, threads, is_single_use
    )
    return parser
