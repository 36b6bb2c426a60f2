"""Small ONNX models for the tests, in ONNX's text syntax."""

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper

FILLER_OPS = ("Add", "Relu", "Mul", "Neg", "Sub", "Abs")


def write(path, text, weights=None, opset=17, imports=""):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}{imports}]> {text}')
    for name, value in (weights or {}).items():
        model.graph.initializer.append(numpy_helper.from_array(value, name))
    for node in model.graph.node:
        node.name = f"/{node.output[0]}/{node.op_type}"
    onnx.save(model, path)
    return path


def chain(path, inserted, length=110, **options):
    """A chain of plain ops. `inserted` maps a place to a line in which IN and OUT stand for that node's tensors."""
    random = np.random.default_rng(7)
    lines, weights = [], {}
    for place in range(length):
        op = FILLER_OPS[place % len(FILLER_OPS)]
        line = inserted.get(place, f"OUT = {op}(IN, w{place})" if place % 2 == 0 else f"OUT = {op}(IN)")
        if f"w{place})" in line:
            weights[f"w{place}"] = random.uniform(0.9, 1.1, 6).astype("float32")
        lines.append(line.replace("IN", f"t{place}").replace("OUT", f"t{place + 1}"))
    body = "\n".join(lines)
    functions = options.pop("functions", "")
    return write(
        path, f"chain (float[2, 6] t0) => (float[2, 6] t{length}) {{ {body} }} {functions}", weights, **options
    )


def in_a_loop(op):
    return f"""turns = Constant<value = int64 {{3}}>()
        going = Constant<value = bool {{1}}>()
        OUT = Loop(turns, going, IN) <body = turn (int64 i, bool more, float[2, 6] a) => (bool again, float[2, 6] d) {{
            again = Identity(more)
            b = Tanh(a)
            c = {op}(b)
            d = Add(c, a)
        }}>"""


def in_a_branch(op):
    return f"""total = ReduceMax<keepdims = 0>(IN)
        limit = Constant<value = float {{-100.0}}>()
        taken = Greater(total, limit)
        OUT = If(taken) <
            then_branch = yes () => (float[2, 6] d) {{ b = Tanh(IN)  c = {op}(b)  d = Add(c, b) }},
            else_branch = no () => (float[2, 6] e) {{ e = Sigmoid(IN) }}
        >"""
