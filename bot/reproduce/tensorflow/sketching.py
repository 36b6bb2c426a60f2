"""A GraphDef reproducer as text. For the sandbox."""

from pathlib import Path

import tensorflow as tf
from google.protobuf import text_format
from google.protobuf.message import Message

from bot.reproduce.arrays import load_arrays
from bot.reproduce.sketched_arrays import sketched_arrays


def sketch(model: str, data: str, max_values: int) -> dict[str, object]:
    """The fields of a `Sketch` that come from the files."""
    graph = tf.compat.v1.GraphDef.FromString(Path(model).read_bytes())
    constants = {}
    lines = []
    for node in graph.node:
        if node.op == "Const":
            constants[node.name] = tf.make_ndarray(node.attr["value"].tensor)
            del node.attr["value"]
        lines.append(_line("node", node))
    if graph.library.function:
        lines.append(_line("library", graph.library))
    lines.append(_line("versions", graph.versions))
    return {
        "text": "\n".join(lines),
        "constants": sketched_arrays(constants, max_values),
        "feeds": sketched_arrays(load_arrays(data), max_values),
    }


def _line(field: str, message: Message) -> str:
    return f"{field} {{ {text_format.MessageToString(message, as_one_line=True)} }}"
