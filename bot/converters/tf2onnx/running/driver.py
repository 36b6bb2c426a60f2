"""tf2onnx's own command line, and then onnxruntime. It runs in the sandbox, in the converter's environment."""

import logging
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from numpy.typing import NDArray
from tf2onnx import convert as command_line
from tf2onnx import optimizer, tfonnx

from bot.converters.common.tracebacks import innermost_local
from bot.converters.runner import Blame, Driver, Job
from bot.converters.tf2onnx.running.options import RESULT, command_words

Array = NDArray[Any]

PACKAGE = str(Path(command_line.__file__).parent)
OTHER_DOMAINS = ("--extra_opset", "--custom-ops")
BUILT_IN_DOMAINS = ("", "ai.onnx", "ai.onnx.ml", "com.microsoft")
OPTIMISATIONS = onnxruntime.GraphOptimizationLevel
# In onnxruntime's errors: Node (net/pool), node with name 'net/pool', Name:'net/pool', in node (net/pool)
NAMED_NODE = re.compile(r"""(?i)(?:node \(|name:? ?'|node, \("|node:)([\w./-]+)""")

_map_nodes = tfonnx.tensorflow_onnx_mapping
_optimize = optimizer.optimize_graph


@dataclass(frozen=True, kw_only=True)
class FailedNode:
    name: str
    op: str  # as the model has it
    logged_op: str  # a TensorFlow Lite op is mostly a TensorFlow one by then
    error: BaseException | None  # its handler's; None if it has no handler


class ConversionError(Exception):
    """Some nodes failed. tf2onnx only logs that a node has no handler, and would write its result anyway."""

    def __init__(self, nodes: Sequence[FailedNode], is_complete: bool) -> None:
        super().__init__(f"Tensorflow op [{nodes[0].name}: {nodes[0].logged_op}] is not supported")
        self.nodes = nodes
        self.is_complete = is_complete


class FailedNodes(logging.Handler):
    """Listens to the loop that calls the handlers, which logs each failure and goes on."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.nodes: list[FailedNode] = []
        self.tflite_ops: dict[str, str] = {}  # by node, in the graph in hand

    def emit(self, record: logging.LogRecord) -> None:
        if record.funcName != _map_nodes.__name__:
            return
        frame: Any = sys._getframe()
        while frame.f_code.co_name != record.funcName:
            frame = frame.f_back
        error = None
        if record.exc_info:
            error = record.exc_info[1]
        name, op = frame.f_locals["node"].name, frame.f_locals["op"]
        self.nodes.append(FailedNode(name=name, op=self.tflite_ops.get(name, op), logged_op=op, error=error))


def convert(job: Job) -> Path:
    """It goes on through every function of the graph, and ends before the optimiser if a node has failed."""
    failed = FailedNodes()

    def map_nodes(graph: Any, *arguments: Any, **options: Any) -> Any:
        if options.get("is_tflite"):
            failed.tflite_ops = {node.name: node.type for node in graph.get_nodes()}
        mapped, unmapped, _errors = _map_nodes(graph, *arguments, **options)
        return mapped, unmapped, []

    def optimize(*arguments: Any, **options: Any) -> Any:
        if failed.nodes:
            raise ConversionError(failed.nodes, is_complete=True)
        return _optimize(*arguments, **options)

    logging.getLogger("tf2onnx").addHandler(failed)
    tfonnx.tensorflow_onnx_mapping = map_nodes
    optimizer.optimize_graph = optimize
    sys.argv = ["tf2onnx.convert", *command_words(job)]
    try:
        command_line.main()
    except Exception as error:
        if failed.nodes and not isinstance(error, ConversionError):  # it tripped over what they left
            raise ConversionError(failed.nodes, is_complete=False) from None
        raise
    return Path(RESULT)


def run(result: Path, job: Job, feeds: Mapping[str, Array]) -> Iterator[Sequence[Array]]:
    """Wrong numbers that only onnxruntime's optimiser brings about are not the converter's.

    Nothing is yielded where the user's options call for kernels or inputs that are not at hand.
    """
    if any(word.startswith(OTHER_DOMAINS) for word in job.arguments) and _needs_other_kernels(onnx.load(result).graph):
        return
    _use_plain_locale(result)
    for level in (OPTIMISATIONS.ORT_ENABLE_ALL, OPTIMISATIONS.ORT_DISABLE_ALL):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = level
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(result, options, providers=["CPUExecutionProvider"])
        if not feeds:  # the caller asks only whether it loads
            yield []
            return
        named = _by_onnx_name([given.name for given in session.get_inputs()], feeds)
        if named is None:
            return
        yield session.run(None, named)


def _needs_other_kernels(graph: onnx.GraphProto) -> bool:
    bodies = (attribute.g for node in graph.node for attribute in node.attribute)
    return any(node.domain not in BUILT_IN_DOMAINS for node in graph.node) or any(map(_needs_other_kernels, bodies))


def _use_plain_locale(result: Path) -> None:
    """StringNormalizer's default locale, en_US, is not installed everywhere."""
    if b"StringNormalizer" in result.read_bytes():
        model = onnx.load(result)
        for node in model.graph.node:
            if node.op_type == "StringNormalizer":
                node.attribute.append(onnx.helper.make_attribute("locale", "C.UTF-8"))
        onnx.save(model, result)


def _by_onnx_name(names: Sequence[str], feeds: Mapping[str, Array]) -> dict[str, Array] | None:
    """tf2onnx makes up names for the inputs of a Keras model, and keeps their order."""
    if set(names) <= set(feeds):
        return {name: feeds[name] for name in names}
    if len(names) != len(feeds):
        return None
    return dict(zip(names, feeds.values(), strict=True))


def blame(error: BaseException) -> Blame:
    if isinstance(error, ConversionError):
        first = error.nodes[0]  # it may be what brought the later ones about
        return Blame(
            error=first.error or error,
            op=first.op,
            names=(first.name,),
            is_unsupported=first.error is None,
            refused_ops=tuple(node.op for node in error.nodes),
            is_complete=error.is_complete,
        )
    names = _nodes_named(str(error))
    in_hand = getattr(innermost_local(error, "node", PACKAGE), "name", None)  # of a rewriter or the loader
    if isinstance(in_hand, str):
        names.insert(0, in_hand)
    return Blame(error=error, names=tuple(names))


def _nodes_named(message: str) -> list[str]:
    """An ONNX node has its TensorFlow node's name, or one made from it, such as `net/pool__12`."""
    return [re.sub(r"(_\w+)?__\d+$", "", name) for name in NAMED_NODE.findall(message)]


DRIVER = Driver(convert=convert, run=run, blame=blame)
