"""Rewrites a recipe's functions into the calls that Relax's ONNX frontend makes for the same ops."""

import re
import textwrap

# Those that take the same arguments.
NAMES = {
    "Add": "relax.op.add",
    "Cast": "relax.op.astype",
    "Clip": "relax.op.clip",
    "Concat": "relax.op.concat",
    "Div": "relax.op.divide",
    "Gather": "relax.op.take",
    "Greater": "relax.op.greater",
    "MatMul": "relax.op.matmul",
    "Mul": "relax.op.multiply",
    "Relu": "relax.op.nn.relu",
    "Reshape": "relax.op.reshape",
    "Round": "relax.op.round",
    "Sigmoid": "relax.op.sigmoid",
    "Split": "relax.op.split",
    "Sub": "relax.op.subtract",
    "Tanh": "relax.op.tanh",
    "Transpose": "relax.op.permute_dims",
    "Unsqueeze": "relax.op.expand_dims",
    "Where": "relax.op.where",
    "constant": "relax.const",
    "emit": "bb.emit",
    "outputs": "relax.Tuple",
    "shape": "_get_tensor_dims",
}
# The others. Their tensors are variables or items, as in ops.dtype(data) and ops.integer(inputs[1]).
CALLS = {
    r"ops\.dtype\(([^()]+)\)": r"str(\1.{type_field}.dtype)",
    r"ops\.integer\(([^()]+)\)": r"_get_constant_int(\1, params)",
    r"ops\.Conv\((\w+), (\w+), ([^()]+)\)": r"Conv.get_converter(11)(bb, [\1, \2, None], \3, params)",
}
# The functions that those calls need, each with a template of its name.
SUPPORT = ("_get_tensor_dims", "_get_constant_int")


def respelled(source: str, type_field: str, take_has_modes: bool) -> str:
    """`type_field` is where an expression has its type, which has changed between releases."""
    if take_has_modes:  # the default mode logs a warning for every call
        source = re.sub(r"(ops\.Gather\(.*?axis=\w+)\)", r'\1, mode="clip")', source)
    for pattern, replacement in CALLS.items():
        source = re.sub(pattern, replacement.format(type_field=type_field), source)
    source = re.sub(r"\bops\.(\w+)", lambda call: NAMES[call[1]], source)
    source = re.sub(r"\(ops,", "(bb,", source)
    return re.sub(r"\bnp\.", "_np.", source)


def method_body(function: str) -> str:
    """The body of a top-level function, as deep as that of a method."""
    return textwrap.indent(function.partition("\n")[2], "    ")
