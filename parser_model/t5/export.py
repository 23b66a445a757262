"""Conversion between the torch network and a model directory for onnxruntime."""

import hashlib
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from transformers import T5Config, T5EncoderModel

from parser_model.runtime import DECODER_FILE, ENCODER_FILE, TOKENIZER_FILE
from parser_model.steps.lookahead import RESULT_FEATURES
from parser_model.t5 import verifier
from parser_model.t5.features import ROLES, STEP_FEATURES, TOKEN_FEATURES
from parser_model.t5.network import Network

_EXAMPLE_SIZES = {"B": 2, "L": 11, "S": 7, "N": 5}
_INTEGER_INPUTS = ("tokens", "kinds", "depths")
_MIN_QUANTIZED_SIZE = 100_000  # weights in a matrix
_T5_SETTINGS = """d_model d_kv d_ff num_heads num_layers feed_forward_proj relative_attention_num_buckets
relative_attention_max_distance layer_norm_epsilon""".split()


def _hash_array(array: NDArray[Any]) -> tuple[object, ...]:
    return array.size, hashlib.sha256(array.tobytes()).digest()


def _map_weight_names(module: torch.nn.Module, graph: onnx.GraphProto) -> dict[str, tuple[str, bool]]:
    """Map each weight to its name in `graph` and whether it is transposed there. The exporter renames some weights."""
    names_by_hash = {
        _hash_array(onnx.numpy_helper.to_array(initializer)): initializer.name for initializer in graph.initializer
    }
    names = {}
    for name, weight in module.state_dict().items():
        is_transposed = _hash_array(weight.numpy()) not in names_by_hash
        names[name] = names_by_hash[_hash_array(weight.numpy().T if is_transposed else weight.numpy())], is_transposed
    return names


def _quantize_graph(graph: onnx.GraphProto) -> None:
    """Store large matrices as int8 with one scale per output. They are dequantized when the graph is loaded.

    Int8 inference is slower without VNNI, and simple schemes are inaccurate for T5, whose activations have outliers.
    """
    for initializer in list(graph.initializer):
        name, weight = initializer.name, onnx.numpy_helper.to_array(initializer)
        if weight.ndim == 2 and weight.size >= _MIN_QUANTIZED_SIZE and weight.dtype == np.float32:
            scales = np.maximum(np.abs(weight).max(axis=0), 1e-12) / np.float32(127)
            initializer.CopyFrom(
                onnx.numpy_helper.from_array((weight / scales).round().astype(np.int8), f"{name}.codes")
            )
            graph.initializer.append(onnx.numpy_helper.from_array(scales, f"{name}.scales"))
            graph.node.insert(0, onnx.helper.make_node("Mul", [f"{name}.floats", f"{name}.scales"], [name]))
            graph.node.insert(
                0, onnx.helper.make_node("Cast", [initializer.name], [f"{name}.floats"], to=onnx.TensorProto.FLOAT)
            )


def _export_module(
    module: torch.nn.Module, shapes: dict[str, tuple[str | int, ...]], outputs: list[str], path: Path, **metadata: str
) -> None:
    """`shapes` omits the batch axis. A letter denotes a dynamic axis."""
    shapes = {name: ("B", *shape) for name, shape in shapes.items()}
    example_inputs = tuple(
        torch.zeros(*(_EXAMPLE_SIZES[size] if isinstance(size, str) else size for size in shape)).to(
            torch.int64 if name in _INTEGER_INPUTS else torch.float32
        )
        for name, shape in shapes.items()
    )
    dynamic_axes = {
        name: {axis: size for axis, size in enumerate(shape) if isinstance(size, str)} for name, shape in shapes.items()
    }
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module.eval(),
            example_inputs,
            path,
            input_names=list(shapes),
            output_names=outputs,
            dynamic_axes=dynamic_axes,
            dynamo=False,
        )
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {"weights": json.dumps(_map_weight_names(module, model.graph)), **metadata})
    _quantize_graph(model.graph)
    onnx.save(model, path)


def export_network(network: Network, tokenizer: Tokenizer, directory: Path) -> None:
    """Write all model files except `meta.json` to `directory`. The verifier is untrained."""
    directory.mkdir(parents=True, exist_ok=True)
    width = network.decoder.query.in_features
    encoder_shapes: dict[str, tuple[str | int, ...]] = {
        "tokens": ("L",),
        "present": ("L",),
        "marks": ("L", len(TOKEN_FEATURES)),
        "kinds": ("S", 3),
        "pools": ("S", len(ROLES), "L"),
        "traits": ("S", len(STEP_FEATURES)),
    }
    decoder_shapes: dict[str, tuple[str | int, ...]] = {
        "text": ("L", width),
        "present": ("L",),
        "steps": ("S", width),
        "last": ("N", "S"),
        "depths": ("N",),
        "arrivals": ("N", len(RESULT_FEATURES)),
        "owed": ("N", "L"),
        "ancestry": ("N", "N"),
        "gains": ("N", "S"),
    }
    t5_settings = {name: getattr(network.encoder.config, name) for name in _T5_SETTINGS}
    _export_module(
        network.encoder,
        encoder_shapes,
        ["text", "steps", "step_tastes"],
        directory / ENCODER_FILE,
        t5=json.dumps(t5_settings),
        width=str(width),
    )
    _export_module(network.decoder, decoder_shapes, ["logits", "node_tastes"], directory / DECODER_FILE)
    verifier.save_weights(verifier.UNTRAINED_WEIGHTS, directory)
    tokenizer.save(str(directory / TOKENIZER_FILE), pretty=False)


def _read_weights(path: Path) -> tuple[dict[str, NDArray[Any]], dict[str, str]]:
    model = onnx.load(path, load_external_data=False)
    arrays = {initializer.name: onnx.numpy_helper.to_array(initializer) for initializer in model.graph.initializer}
    return arrays, {entry.key: entry.value for entry in model.metadata_props}


def _load_weights(module: torch.nn.Module, arrays: dict[str, NDArray[Any]], metadata: dict[str, str]) -> None:
    weights = module.state_dict()
    for name, (graph_name, is_transposed) in json.loads(metadata["weights"]).items():
        array = (
            arrays[graph_name]
            if graph_name in arrays
            else arrays[f"{graph_name}.codes"] * arrays[f"{graph_name}.scales"]
        )
        weights[name] = torch.tensor(array.T if is_transposed else array).reshape(weights[name].shape)
    module.load_state_dict(weights)


def restore_network(directory: Path) -> Network:
    """Rebuild the torch network exported to `directory`, at the 8-bit precision of the stored weights."""
    arrays, metadata = _read_weights(directory / ENCODER_FILE)
    config = T5Config(vocab_size=1, dropout_rate=0.0, **json.loads(metadata["t5"]))
    config._attn_implementation = "eager"
    word_embeddings = torch.ones(arrays[json.loads(metadata["weights"])["word_codes"][0]].shape)
    network = Network(T5EncoderModel(config), word_embeddings, int(metadata["width"]))
    _load_weights(network.encoder, arrays, metadata)
    _load_weights(network.decoder, *_read_weights(directory / DECODER_FILE))
    return network
