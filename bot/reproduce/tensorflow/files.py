"""Each kind of file, as a flat graph and, where it has one, as the function that its users call."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf import message, text_format
from tensorflow.python.saved_model.loader_impl import parse_saved_model

from bot.core.errors import ModelError, UsageError
from bot.core.text import code, listing
from bot.models import wire
from bot.reproduce.arrays import Array, Feeds
from bot.reproduce.tensorflow import graphs, weights
from bot.reproduce.tensorflow.freezing import freeze
from bot.reproduce.tensorflow.graphs import GraphDef
from bot.reproduce.tensorflow.reference import RefusedError, is_plain, refusals, storable

HEAD_BYTES = 1 << 16
KERAS_SUFFIXES = {b"PK\x03\x04": ".keras", b"\x89HDF": ".h5"}  # by how the file begins
VARIABLES = ("VarHandleOp", "VariableV2")
SEEDED = "The file lacks its weights, for which seeded random values stand in."


@dataclass(frozen=True)
class Given:
    path: Path
    model_format: str


@dataclass
class Loaded:
    graph: GraphDef
    given: Given | None = None  # what the converter gets; without it, that is `graph`
    inputs: dict[str, str] = field(default_factory=dict)  # the graph's tensors, by the names that users know them by
    outputs: dict[str, str] = field(default_factory=dict)
    call: Callable[[Feeds], list[Array]] | None = None  # runs the model itself, not its frozen graph
    notes: list[str] = field(default_factory=list)


def load(path: Path, signature: str | None) -> Loaded:
    """`path` is a copy, which gets the name by which TensorFlow or Keras knows its kind.

    Raises ModelError and UsageError, and RefusedError where they reject the file.
    """
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        if suffix := KERAS_SUFFIXES.get(head[:4]):
            path = path.rename(path.with_suffix(suffix))
            return replace(_load_keras(path), given=Given(path, "keras"))
        if wire.recognise(head) != "saved_model":
            return _load_graph(path.rename(path.with_suffix(".pb")))
        path.with_name("model").mkdir()
        path = path.rename(path.with_name("model") / "saved_model.pb").parent
    return _load_saved_model(path, signature)


def _load_graph(path: Path) -> Loaded:
    loaded = Loaded(graph=tf.compat.v1.GraphDef(), given=Given(path, "graphdef"))
    try:
        loaded.graph.ParseFromString(path.read_bytes())
    except message.DecodeError:
        loaded.graph.Clear()
    if not loaded.graph.node:
        try:
            text_format.Parse(path.read_text(encoding="utf-8-sig"), loaded.graph)
        except (text_format.ParseError, UnicodeDecodeError):
            raise ModelError("The file is no frozen graph, SavedModel or Keras model.") from None
        loaded.given = None
        loaded.notes.append("The graph is in text form, so the converter was given a binary copy.")
    if weights.is_stripped(loaded.graph):
        weights.fill_stripped(loaded.graph)
        loaded.given = None
        loaded.notes.append(SEEDED)
    return loaded


def _load_keras(path: Path) -> Loaded:
    with refusals("invalid"):
        model = _read_keras(path)
        specifications = [tf.TensorSpec(given.shape, given.dtype, _plain_name(given.name)) for given in model.inputs]

        def predict(*inputs: Any) -> Any:
            given = getattr(model, "_inputs_struct", inputs)  # a model may take its inputs in a dictionary
            if len(inputs) == 1 and not isinstance(given, dict):
                return tf.nest.flatten(model(inputs[0], training=False))
            return tf.nest.flatten(model(tf.nest.pack_sequence_as(given, list(inputs)), training=False))

        function = tf.function(predict, input_signature=specifications, autograph=False).get_concrete_function()
    names = [specification.name for specification in specifications]
    return _from_function(function, model, names, [tensor.name for tensor in function.outputs])


def _plain_name(name: str) -> str:
    return name.partition(":")[0]


def _read_keras(path: Path) -> Any:
    """Its Lambda layers are Python, which may run here. Keras 3 cannot read every file that Keras 2 wrote."""
    import keras

    try:
        return keras.models.load_model(path, compile=False, safe_mode=False)
    except Exception as error:
        try:
            import tf_keras

            return tf_keras.models.load_model(os.fspath(path), compile=False, safe_mode=False)
        except Exception:
            raise error from None


def _load_saved_model(folder: Path, signature: str | None) -> Loaded:
    with refusals("invalid"):
        meta_graphs = parse_saved_model(str(folder)).meta_graphs
        served = next((each for each in meta_graphs if "serve" in each.meta_info_def.tags), meta_graphs[0])
    lacks_objects = served.HasField("object_graph_def") and not served.object_graph_def.nodes
    has_variables = any(node.op in VARIABLES for node in served.graph_def.node)
    lacks_variables = has_variables and not (folder / "variables" / "variables.index").exists()
    if lacks_objects or lacks_variables or weights.is_stripped(served.graph_def):
        return _with_seeded_variables(served, signature)
    given = Given(folder, "saved_model")
    try:
        with refusals("invalid"):
            model = tf.saved_model.load(str(folder), tags=list(served.meta_info_def.tags))
    except RefusedError as refusal:
        if refusal.obstacle != "no-kernel":
            raise
        inputs, outputs = _interface(served, signature)  # its graph still tells which node has the unknown op
        return Loaded(graph=served.graph_def, given=given, inputs=inputs, outputs=outputs)
    function = model.signatures[_chosen(list(model.signatures), signature)]
    fed = function.inputs[: len(function.inputs) - len(function.captured_inputs)]
    names = list(function._arg_keywords or [tensor.name for tensor in fed])
    return replace(_from_function(function, model, names, sorted(function.structured_outputs)), given=given)


def _chosen(signatures: list[str], wanted: str | None) -> str:
    """Converters take the first, whatever its name."""
    public = [name for name in signatures if not name.startswith("_")]
    if not public:
        raise ModelError("The SavedModel has no signature. Save it with `signatures=`.")
    if wanted and wanted not in public:
        raise UsageError(f"The SavedModel has no signature {code(wanted)}. It has {listing(map(code, public))}.")
    return wanted or public[0]


def _interface(meta_graph: Any, signature: str | None) -> tuple[dict[str, str], dict[str, str]]:
    names = sorted(meta_graph.signature_def, key=lambda name: (name != "serving_default", name))
    chosen = meta_graph.signature_def[_chosen(names, signature)]
    inputs = {name: chosen.inputs[name].name for name in sorted(chosen.inputs)}
    return inputs, {name: chosen.outputs[name].name for name in sorted(chosen.outputs)}


def _with_seeded_variables(meta_graph: Any, signature: str | None) -> Loaded:
    """TensorFlow cannot load it as a SavedModel, but its graph says all there is to know."""
    inputs, outputs = _interface(meta_graph, signature)
    graph = meta_graph.graph_def
    graphs.prune(graph, [*inputs.values(), *outputs.values()])
    weights.fill_stripped(graph)
    random = np.random.default_rng(0)
    values = {}
    for node in graph.node:
        if node.op in VARIABLES:
            name = node.attr["shared_name"].s.decode(errors="replace") or node.name
            shape = tuple(axis.size for axis in node.attr["shape"].shape.dim)
            values[node.name] = weights.seeded(name, shape, tf.as_dtype(node.attr["dtype"].type), random)
    freeze(graph, values)
    return Loaded(graph=graph, inputs=inputs, outputs=outputs, notes=[f"{SEEDED} The converter got its frozen graph."])


def _from_function(function: Any, owner: object, inputs: list[str], outputs: list[str]) -> Loaded:
    """`owner` holds the function's variables, which last no longer than it does."""
    fed = function.inputs[: len(inputs)]

    def call(feeds: Feeds, _owner: object = owner) -> list[Array]:
        with refusals("no-inputs"):
            given = [tf.constant(feeds[name], tensor.dtype) for name, tensor in zip(inputs, fed, strict=True)]
            results = function._call_flat(given, function.captured_inputs)
            return [storable(result.numpy()) for result in tf.nest.flatten(results, expand_composites=True)]

    graph = function.graph.as_graph_def(add_shapes=True)
    freeze(graph, _captured_values(function))
    results = [tensor.name for tensor in function.outputs]
    if len(outputs) != len(results):  # a ragged result is several tensors
        outputs = results
    return Loaded(
        graph=graph,
        inputs={name: tensor.name for name, tensor in zip(inputs, fed, strict=True)},
        outputs=dict(zip(outputs, results, strict=True)),
        call=call,
    )


def _captured_values(function: Any) -> dict[str, Array]:
    """By placeholder. That of a lookup table stays, so only parts that do without it can be cut out."""
    variables = {id(variable.handle): variable for variable in function.graph.variables}
    values = {}
    for captured, placeholder in function.graph.captures:
        if id(captured) in variables:
            values[placeholder.op.name] = np.asarray(variables[id(captured)].numpy())
        elif is_plain(captured.dtype):
            values[placeholder.op.name] = np.asarray(captured.numpy())
    return values
