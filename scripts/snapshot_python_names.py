"""Regenerate bot/definitions/tensorflow_functions.tsv: the op behind each of TensorFlow's Python functions.

    python scripts/snapshot_python_names.py

A generated function has its op's name. One that was written by hand counts if it calls exactly one generated function.
"""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf

FILE = Path(__file__).parent.parent / "bot" / "definitions" / "tensorflow_functions.tsv"
MODULES = (
    "",
    "bitwise",
    "image",
    "io",
    "linalg",
    "math",
    "nn",
    "quantization",
    "random",
    "signal",
    "sparse",
    "strings",
)
GENERATED_CALL = re.compile(r"\bgen_\w+_ops\.(\w+)\(")  # gen_linalg_ops.self_adjoint_eig_v2(


def generated_ops() -> dict[str, str]:
    """By the name of the generated function."""
    ops = (op for op in dir(tf.raw_ops) if op[0].isupper())
    return {inspect.unwrap(getattr(tf.raw_ops, op)).__name__: op for op in ops}


def public_functions() -> Iterator[tuple[str, Any]]:
    for module in MODULES:
        for name, value in sorted(vars(getattr(tf, module, tf)).items()):
            if inspect.isfunction(value) and not name.startswith("_"):
                yield f"{module}.{name}".removeprefix("."), inspect.unwrap(value)


def op_of(function: Any, generated: dict[str, str]) -> str | None:
    if function.__module__.rpartition(".")[2].startswith("gen_"):
        return generated.get(function.__name__)
    called = {generated[name] for name in GENERATED_CALL.findall(inspect.getsource(function)) if name in generated}
    if len(called) != 1:
        return None
    op = called.pop()
    # `tf.linalg.pinv` may call one op among many other functions, so the names must have something in common.
    if any(word[:3] in op.lower() for word in function.__name__.split("_")):
        return op
    return None


def main() -> None:
    generated = generated_ops()
    lines = [f"{name}\t{op}\n" for name, function in public_functions() if (op := op_of(function, generated))]
    FILE.write_text(f"# Generated from tensorflow {tf.__version__}\n{''.join(lines)}", encoding="utf-8")


if __name__ == "__main__":
    main()
