"""Residual networks, each with one node that TVM refuses."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper

CHANNELS = 8
NODES_IN_A_BLOCK = 5


class Network(NamedTuple):
    nodes: int
    depth: float  # of the refused node, as a share of the network's
    refused: str  # IN and OUT stand for its tensors
    pattern: str  # by which Polygraphy is told the failure
    opset: int = 12


NETWORKS = {
    "no handler": Network(100, 0.3, "OUT = Celu(IN)", "not supported for frontend ONNX"),
    "refused attribute": Network(
        200,
        0.7,
        "levels = Cast<to = 3>(IN)  OUT = DequantizeLinear<block_size = 8>(levels, scales)",
        "blocked quantization",
        opset=21,
    ),
    "computed pads": Network(300, 0.5, "pads = Sign(zeros)  OUT = Pad(IN, pads)", "Dynamic pads"),
    "empty scales": Network(400, 0.9, "OUT = Resize(IN, nothing, nothing, sizes)", "Only one of scales and sizes"),
}


def write(network: Network, path: Path) -> None:
    random = np.random.default_rng(0)
    blocks = network.nodes // NODES_IN_A_BLOCK
    lines = []
    constants = {
        "zeros": np.zeros(8, np.int64),
        "scales": np.full((1, 1, 16, 12), 0.1, np.float32),
        "nothing": np.zeros(0, np.float32),
        "sizes": np.array([1, CHANNELS, 16, 12]),
    }
    for block in range(blocks):
        source = f"t{block}"
        if block == int(network.depth * blocks):
            lines.append(network.refused.replace("IN", source).replace("OUT", "refused"))
            source = "refused"
        for name in (f"v{block}", f"w{block}"):
            constants[name] = random.normal(0, 0.05, (CHANNELS, CHANNELS, 3, 3)).astype(np.float32)
        lines += [
            f"a{block} = Conv<pads = [1, 1, 1, 1]>({source}, v{block})",
            f"b{block} = Relu(a{block})",
            f"c{block} = Conv<pads = [1, 1, 1, 1]>(b{block}, w{block})",
            f"d{block} = Add(c{block}, {source})",
            f"t{block + 1} = Tanh(d{block})",
        ]
    image = f"float[1, {CHANNELS}, 16, 12]"
    header = f'<ir_version: 10, opset_import: ["": {network.opset}]> residual ({image} t0) => ({image} t{blocks})'
    model = onnx.parser.parse_model(f"{header} {{ {' '.join(lines)} }}")
    read = {name for node in model.graph.node for name in node.input}
    model.graph.initializer.extend(numpy_helper.from_array(constants[name], name) for name in constants if name in read)
    for node in model.graph.node:
        node.name = f"{node.op_type}_{node.output[0]}"
    onnx.save(onnx.shape_inference.infer_shapes(model), path)
