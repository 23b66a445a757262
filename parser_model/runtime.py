"""Opens the files that both T5s answer with."""

from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import onnxruntime
from tokenizers import Tokenizer

ENCODER_FILE, DECODER_FILE, TOKENIZER_FILE = "encoder.onnx", "decoder.onnx", "tokenizer.json"

_parse_tokenizer = lru_cache(maxsize=2)(Tokenizer.from_buffer)


def load_tokenizer(directory: Path) -> Tokenizer:
    """Models with equal tokenizers share one, since parsing it takes 50 ms."""
    return _parse_tokenizer((directory / TOKENIZER_FILE).read_bytes())


def _open_session(path: Path, thread_count: int, *, is_single_use: bool) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count
    options.add_session_config_entry("session.force_spinning_stop", "1")  # leaves the cores free between runs
    if is_single_use:  # graph optimization takes longer than one inference
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def open_model_files(
    directory: Path, thread_count: int, *, is_single_use: bool
) -> tuple[Tokenizer, onnxruntime.InferenceSession, onnxruntime.InferenceSession]:
    """Return the tokenizer, the encoder and the decoder. The encoder opens outside the interpreter's lock."""
    with ThreadPoolExecutor(1) as executor:
        encoder = executor.submit(_open_session, directory / ENCODER_FILE, thread_count, is_single_use=is_single_use)
        # A thread pool for the small decoder would only spin against the encoder's.
        tokenizer, decoder = (
            load_tokenizer(directory),
            _open_session(directory / DECODER_FILE, 1, is_single_use=is_single_use),
        )
        return tokenizer, encoder.result(), decoder
