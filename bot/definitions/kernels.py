"""What onnxruntime can run on a CPU, from a snapshot of its kernel registry (scripts/snapshot_kernels.py)."""

import json
from functools import cache

from bot.definitions import definition, snapshot_lines

Dtypes = tuple[str | None, ...]

_WIDENED = {"float16": "float32"}  # onnxruntime casts around an op that has no kernel for the first


@cache
def refusal(op: str, opset: int, dtypes: Dtypes) -> str | None:
    """Why onnxruntime will not load this op on inputs of these types; None if it will, or if that cannot be told."""
    schema = definition("onnx", op, opset, domain="")
    if schema is None or not schema.inputs:
        return None
    arguments = list(schema.inputs)
    if arguments[-1].variadic:
        arguments += [arguments[-1]] * len(dtypes)
    known = [(argument, dtype) for argument, dtype in zip(arguments, dtypes, strict=False) if dtype]
    for argument, dtype in known:
        if argument.dtypes and dtype not in argument.dtypes:
            return f"ONNX's `{op}` does not take {dtype} at opset {opset}"
    kernels = [types for first, last, types in _kernels(op) if first <= (schema.since or 0) <= last]
    # Without a kernel, onnxruntime expands a function body that is as new as the schema.
    is_expanded = schema.function_since and (schema.since or 0) <= schema.function_since <= opset
    if is_expanded or not kernels:  # an op newer than the snapshot is not ours to judge
        return None
    wanted = {(argument.type_name or "", dtype) for argument, dtype in known}
    widened = {(name, _WIDENED.get(dtype, dtype)) for name, dtype in wanted}
    if any(_takes(kernel, wanted) or _takes(kernel, widened) for kernel in kernels):
        return None
    return f"onnxruntime has no CPU kernel for `{op}` on {' and '.join(dict.fromkeys(dtype for _, dtype in known))}"


def _takes(kernel: dict[str, str], types: set[tuple[str, str]]) -> bool:
    """`kernel` lists the dtypes of each type parameter that it restricts."""
    return all(dtype in kernel.get(name, dtype).split() for name, dtype in types)


def _kernels(op: str) -> list[tuple[int, int, dict[str, str]]]:
    kernels: list[tuple[int, int, dict[str, str]]] = json.loads(snapshot_lines("onnxruntime").get(op, "[]"))
    return kernels
