"""What onnxruntime can run on a CPU, from a snapshot of its kernel registry (scripts/snapshot_kernels.py)."""

import json
from functools import cache

from bot.definitions import definition, snapshot_lines

Dtypes = tuple[str | None, ...]


@cache
def refusal(op: str, opset: int, dtypes: Dtypes) -> str | None:
    """Why onnxruntime will not load this op on inputs of these types; None if it will, or if that cannot be told."""
    schema = definition("onnx", op, opset, domain="")
    if schema is None or not schema.inputs:
        return None
    variadic = [schema.inputs[-1]] * (len(dtypes) * schema.inputs[-1].variadic)
    known = [(arg, dtype) for arg, dtype in zip([*schema.inputs, *variadic], dtypes, strict=False) if dtype]
    for argument, dtype in known:
        if argument.dtypes and dtype not in argument.dtypes:
            return f"ONNX's `{op}` does not take {dtype} at opset {opset}"
    kernels = [types for first, last, types in _kernels(op) if first <= (schema.since or 0) <= last]
    # Without a kernel, onnxruntime expands a function body that is as new as the schema.
    is_expanded = schema.function_since and (schema.since or 0) <= schema.function_since <= opset
    if is_expanded or not kernels:  # an op newer than the snapshot is not ours to judge
        return None
    wanted = {(argument.type_name or "", dtype) for argument, dtype in known}
    widened = {(name, "float32" if dtype == "float16" else dtype) for name, dtype in wanted}  # it casts around the op
    for types in kernels:
        if any(all(dtype in types.get(name, dtype).split() for name, dtype in form) for form in (wanted, widened)):
            return None
    return f"onnxruntime has no CPU kernel for `{op}` on {' and '.join(dict.fromkeys(dtype for _, dtype in known))}"


def _kernels(op: str) -> list[tuple[int, int, dict[str, str]]]:
    kernels: list[tuple[int, int, dict[str, str]]] = json.loads(snapshot_lines("onnxruntime").get(op, "[]"))
    return kernels
