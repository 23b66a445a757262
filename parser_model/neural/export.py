"""From the torch network to the ONNX files of a model, and back. Large matrices are kept in 8 bits."""

import hashlib
import json
import shutil
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnx.external_data_helper import set_external_data
from tokenizers import Tokenizer
from transformers import T5Config

from parser_model.neural.network import Network
from parser_model.neural.tensors import FEATURE_COUNT
from parser_model.runtime import DECODER_FILE, ENCODER_FILE, TOKENIZER_FILE

MAX_FILE_BYTES = 45_000_000
BLOCK_SIZE = 128
_MIN_QUANTIZED_SIZE = 50_000
_AXIS_SIZES = {"L": 11, "E": 7, "P": 5, "N": 3, "R": 13, "C": 20, "M": 16}
"""Tokens, choices, previous steps, the beam, productions, all steps and the memory."""
_T5_SETTINGS = """vocab_size d_model d_kv d_ff num_heads num_layers feed_forward_proj relative_attention_num_buckets
relative_attention_max_distance layer_norm_epsilon""".split()

type Inputs = dict[str, tuple[torch.dtype, tuple[str | int, ...]]]


def quantize_blocks(weight: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Return codes [blocks, BLOCK_SIZE] and scales [blocks, 1], for blocks along the last axis."""
    blocks = weight.reshape(-1, BLOCK_SIZE)
    scales = np.maximum(np.abs(blocks).max(axis=1, keepdims=True), 1e-12) / np.float32(127)
    return (blocks / scales).round().astype(np.int8), scales


def _replace_with_integer_product(graph: onnx.GraphProto, stored: onnx.TensorProto, product: onnx.NodeProto) -> None:
    """Scale the weight by output channel and the input by token. One scale for all tokens would ruin T5.

    On a whole question this is twice as fast as blocks are. The codes are unsigned, so that AVX2 does not saturate.
    """
    name, weight, (source, output) = stored.name, numpy_helper.to_array(stored), (product.input[0], product.output[0])
    scales = np.maximum(np.abs(weight).max(axis=0), 1e-12) / np.float32(127)
    stored.CopyFrom(numpy_helper.from_array(((weight / scales).round() + 128).astype(np.uint8), f"{name}.codes"))
    constants = {"scales": scales, "zero": np.full(len(scales), 128, np.uint8)}
    graph.initializer.extend(numpy_helper.from_array(array, f"{name}.{key}") for key, array in constants.items())
    nodes, magnitudes = [], f"{source}.magnitudes"
    if not any(magnitudes in node.output for node in graph.node):  # queries, keys and values share their input
        graph.initializer.append(numpy_helper.from_array(np.array([-1]), f"{source}.axes"))
        graph.initializer.append(numpy_helper.from_array(np.array(1e-12, np.float32), f"{source}.minimum"))
        nodes = [
            helper.make_node("Abs", [source], [f"{source}.absolute"]),
            helper.make_node("ReduceMax", [f"{source}.absolute", f"{source}.axes"], [f"{source}.largest"]),
            helper.make_node("Max", [f"{source}.largest", f"{source}.minimum"], [magnitudes]),
            helper.make_node("Div", [source, magnitudes], [f"{source}.scaled"]),
        ]
    inputs = [f"{source}.scaled", stored.name, f"{name}.scales", f"{name}.zero"]
    nodes.append(helper.make_node("DynamicQuantizeMatMul", inputs, [f"{output}.scaled"], domain="com.microsoft"))
    position = list(graph.node).index(product)
    product.CopyFrom(helper.make_node("Mul", [f"{output}.scaled", magnitudes], [output]))
    for node in reversed(nodes):
        graph.node.insert(position, node)


def _quantize_graph(graph: onnx.GraphProto) -> None:
    """Put T5's products on integers, and the other large weights in blocks of 8 bits."""
    for stored in list(graph.initializer):
        users = [node for node in graph.node if stored.name in node.input]
        if [node.op_type for node in users] == ["MatMul"] and "/t5/" in users[0].name:
            _replace_with_integer_product(graph, stored, users[0])
    for stored in list(graph.initializer):
        name, weight = stored.name, numpy_helper.to_array(stored)
        users = [node for node in graph.node if name in node.input]
        is_product = all(node.op_type == "MatMul" and node.input[1] == name for node in users)
        weight = weight.T if is_product else weight
        if weight.size < _MIN_QUANTIZED_SIZE or weight.dtype != np.float32 or weight.shape[-1] % BLOCK_SIZE:
            continue
        codes, scales = quantize_blocks(weight)
        code_name, scale_name = f"{name}.codes", f"{name}.scales"
        if is_product:
            codes = (codes.view(np.uint8) ^ 128).reshape(len(weight), -1, BLOCK_SIZE)  # type: ignore[assignment]
            scales = scales.reshape(len(weight), -1)
            for node in users:
                settings = {
                    "K": weight.shape[1],
                    "N": len(weight),
                    "bits": 8,
                    "block_size": BLOCK_SIZE,
                    "accuracy_level": 4,
                }
                node.CopyFrom(
                    helper.make_node(
                        "MatMulNBits",
                        [node.input[0], code_name, scale_name],
                        node.output,
                        domain="com.microsoft",
                        **settings,
                    )
                )
        else:
            codes, scales = codes.reshape(*weight.shape[:-1], -1, BLOCK_SIZE), scales.reshape(*weight.shape[:-1], -1, 1)
            _insert_dequantization(
                graph, name, weight.shape, users[0] if [node.op_type for node in users] == ["Gather"] else None
            )
        stored.CopyFrom(numpy_helper.from_array(codes, code_name))
        graph.initializer.append(numpy_helper.from_array(scales, scale_name))


def _insert_dequantization(
    graph: onnx.GraphProto, name: str, shape: tuple[int, ...], lookup: onnx.NodeProto | None
) -> None:
    """An embedding is converted to floats only in the rows that `lookup` takes."""
    nodes, output, sources = [], name, [f"{name}.codes", f"{name}.scales"]
    position = 0
    if lookup:
        position, output = list(graph.node).index(lookup), lookup.output[0]
        nodes = [helper.make_node("Gather", [source, lookup.input[1]], [f"{source}.rows"]) for source in sources]
        sources, shape = [node.output[0] for node in nodes], (*[0] * (1 + ("productions" not in name)), shape[-1])
        graph.node.remove(lookup)
    graph.initializer.append(numpy_helper.from_array(np.array(shape), f"{name}.shape"))
    nodes += [
        helper.make_node("Cast", sources[:1], [f"{name}.floats"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Mul", [f"{name}.floats", sources[1]], [f"{name}.blocks"]),
        helper.make_node("Reshape", [f"{name}.blocks", f"{name}.shape"], [output]),
    ]
    for node in reversed(nodes):
        graph.node.insert(position, node)


def _hash_values(array: NDArray[Any]) -> bytes:
    return hashlib.sha256(array.tobytes()).digest()


def _map_weight_names(module: torch.nn.Module, graph: onnx.GraphProto) -> dict[str, tuple[str, bool]]:
    """Return each weight's name in the graph, and whether it is transposed there. The exporter drops some names."""
    stored = {_hash_values(numpy_helper.to_array(item)): item.name for item in graph.initializer}
    names = {}
    for name, weight in module.state_dict().items():
        is_transposed = _hash_values(weight.numpy()) not in stored
        names[name] = stored[_hash_values(weight.numpy().T if is_transposed else weight.numpy())], is_transposed
    return names


def _export_module(module: torch.nn.Module, inputs: Inputs, outputs: list[str], path: Path, **metadata: str) -> None:
    """A letter in a shape is a length that varies."""
    examples = tuple(
        torch.zeros([_AXIS_SIZES[size] if isinstance(size, str) else size for size in shape], dtype=dtype)
        for dtype, shape in inputs.values()
    )
    axes = {
        name: {axis: size for axis, size in enumerate(shape) if isinstance(size, str)}
        for name, (_, shape) in inputs.items()
    }
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module.eval(),
            examples,
            path,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=axes,
            dynamo=False,
        )
    model = onnx.load(path)
    helper.set_model_props(model, {"weights": json.dumps(_map_weight_names(module, model.graph)), **metadata})
    _quantize_graph(model.graph)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    file_sizes = Counter[int]()
    for stored in (item for item in model.graph.initializer if len(item.raw_data) >= _MIN_QUANTIZED_SIZE // 10):
        index = next(index for index in range(99) if file_sizes[index] + len(stored.raw_data) <= MAX_FILE_BYTES)
        file_sizes[index] += len(stored.raw_data)
        set_external_data(stored, f"{path.stem}-{index + 1}.bin")
    onnx.save(model, path)
    for data_path in path.parent.glob(f"{path.stem}-*.bin"):  # onnx makes them private
        shutil.copymode(path, data_path)


def export_network(network: Network, tokenizer: Tokenizer, directory: Path) -> None:
    """Write every file of a model but `meta.json`."""
    integers, flags, floats, width = torch.int64, torch.uint8, torch.float32, network.decoder.width
    shared: Inputs = {
        "token_mask": (flags, (1, "L")),
        "previous_steps": (integers, (1, "P")),
        "previous_mask": (flags, (1, "P")),
    }
    encoder_inputs: Inputs = {
        "production_ids": (integers, ("R",)),
        "tokens": (integers, (1, "L")),
        "token_mask": shared["token_mask"],
        "token_features": (flags, (1, "L", FEATURE_COUNT)),
        "ranges": (integers, (1, "E", 4)),
        "choice_features": (flags, (1, "E", FEATURE_COUNT)),
        "parents": (integers, (1, "E")),
    } | shared  # type: ignore[assignment]
    decoder_inputs: Inputs = {
        "steps": (floats, (1, "C", width)),
        "memory": (floats, (1, "M", 4 * width)),
        "previous": (floats, (1, "P", width)),
        **shared,
        "last_steps": (integers, ("N", 1)),
        "step_features": (integers, ("N", 1, 4)),
        "legal": (flags, ("N", 1, "C")),
        "state": (floats, (4, "N", width)),
    }
    settings = json.dumps({name: getattr(network.encoder.t5.config, name) for name in _T5_SETTINGS})
    _export_module(
        network.encoder,
        encoder_inputs,
        ["steps", "memory", "previous", "relevance"],
        directory / ENCODER_FILE,
        t5=settings,
    )
    _export_module(network.decoder, decoder_inputs, ["scores", "sizes", "next_state"], directory / DECODER_FILE)
    tokenizer.save(str(directory / TOKENIZER_FILE), pretty=False)


def _read_weights(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, str]]:
    model = onnx.load(path)
    arrays = {item.name: numpy_helper.to_array(item) for item in model.graph.initializer}
    metadata, weights = {item.key: item.value for item in model.metadata_props}, {}
    for name, (stored, is_transposed) in json.loads(metadata["weights"]).items():
        if stored in arrays:
            weights[name] = torch.tensor(arrays[stored].T if is_transposed else arrays[stored])
            continue
        codes, scales = arrays[f"{stored}.codes"], arrays[f"{stored}.scales"]
        if f"{stored}.zero" in arrays:
            weight = (codes.astype(np.float32) - arrays[f"{stored}.zero"]) * scales
            weights[name] = torch.tensor(weight.T if is_transposed else weight)
            continue
        is_product = codes.dtype == np.uint8
        blocks = ((codes ^ 128).view(np.int8) if is_product else codes) * scales.reshape(*codes.shape[:-1], 1)
        weight = blocks.reshape(*codes.shape[:-2], -1)
        weights[name] = torch.tensor(weight.T if is_product != is_transposed else weight)
    return weights, metadata


def restore_network(directory: Path) -> Network:
    """Return the network of an exported model, to the 8 bits that its weights are kept in."""
    weights, metadata = _read_weights(directory / ENCODER_FILE)
    with torch.device("meta"):
        network = Network(T5Config(**json.loads(metadata["t5"])), *weights["productions.weight"].shape)
    for module, stored in ((network.encoder, weights), (network.decoder, _read_weights(directory / DECODER_FILE)[0])):
        shaped = {name: stored[name].reshape(empty.shape).contiguous() for name, empty in module.state_dict().items()}
        module.load_state_dict(shaped, assign=True)
    network.encoder.t5.set_input_embeddings(network.encoder.t5.shared)  # type: ignore[no-untyped-call]
    return network
