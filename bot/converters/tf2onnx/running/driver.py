"""tf2onnx's own command line, and then onnxruntime. It runs in the sandbox, in the converter's environment."""

import logging
import re
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from numpy.typing import NDArray
from tf2onnx import convert as command_line

from bot.converters.runner import Blame, Driver, Job
from bot.converters.tf2onnx.running.options import RESULT, command_words

Array = NDArray[Any]

PACKAGE = str(Path(command_line.__file__).parent)
OPTIMISATIONS = onnxruntime.GraphOptimizationLevel
# In onnxruntime's errors: Node (net/pool), node with name 'net/pool', Name:'net/pool', in node (net/pool)
NAMED_NODE = re.compile(r"""(?i)(?:node \(|name:? ?'|node, \("|node:)([\w./-]+)""")


class NodeError(Exception):
    """The conversion failed on a node. tf2onnx only logs that a node has no handler, and writes its result anyway."""

    def __init__(self, node: str, op: str, cause: BaseException | None) -> None:
        super().__init__(f"Tensorflow op [{node}: {op}] is not supported")
        self.node = node
        self.op = op
        self.cause = cause  # the handler's error; None if there is no handler


class FailedNodes(logging.Handler):
    """Listens to the loop that calls the handlers. It raises their errors only at its end, far from their nodes."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.errors: list[NodeError] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.funcName != "tensorflow_onnx_mapping":
            return
        frame: Any = sys._getframe()
        while frame.f_code.co_name != record.funcName:
            frame = frame.f_back
        cause = None
        if record.exc_info:
            cause = record.exc_info[1]
        self.errors.append(NodeError(frame.f_locals["node"].name, frame.f_locals["op"], cause))


def convert(job: Job) -> Path:
    failed = FailedNodes()
    logging.getLogger("tf2onnx").addHandler(failed)
    sys.argv = ["tf2onnx.convert", *command_words(job)]
    try:
        command_line.main()
    except Exception:
        if not failed.errors:
            raise
    if failed.errors:
        raise failed.errors[0]  # it may be what brought the later ones about
    return Path(RESULT)


def run(result: Path, job: Job, feeds: Mapping[str, Array]) -> Iterator[Sequence[Array]]:
    """Wrong numbers that only onnxruntime's optimiser brings about are not the converter's."""
    _use_plain_locale(result)
    for level in (OPTIMISATIONS.ORT_ENABLE_ALL, OPTIMISATIONS.ORT_DISABLE_ALL):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = level
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(result, options, providers=["CPUExecutionProvider"])
        yield session.run(None, _by_onnx_name([given.name for given in session.get_inputs()], feeds))


def _use_plain_locale(result: Path) -> None:
    """StringNormalizer's default locale, en_US, is not installed everywhere."""
    if b"StringNormalizer" in result.read_bytes():
        model = onnx.load(result)
        for node in model.graph.node:
            if node.op_type == "StringNormalizer":
                node.attribute.append(onnx.helper.make_attribute("locale", "C.UTF-8"))
        onnx.save(model, result)


def _by_onnx_name(names: Sequence[str], feeds: Mapping[str, Array]) -> dict[str, Array]:
    """tf2onnx makes up names for the inputs of a Keras model, and keeps their order."""
    if set(names) <= set(feeds):
        return {name: feeds[name] for name in names}
    return dict(zip(names, feeds.values(), strict=True))


def blame(error: BaseException) -> Blame:
    if isinstance(error, NodeError) and error.cause:
        return Blame(error=error.cause, op=error.op, names=(error.node,))
    if isinstance(error, NodeError):
        return Blame(error=error, op=error.op, names=(error.node,), is_unsupported=True)
    return Blame(error=error, names=(*_nodes_in_hand(error), *_nodes_named(str(error))))


def _nodes_in_hand(error: BaseException) -> list[str]:
    """Those that a rewriter or the loader was at, the innermost first."""
    names = []
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_filename.startswith(PACKAGE):
            names.append(getattr(frame.f_locals.get("node"), "name", None))
    return [name for name in reversed(names) if isinstance(name, str)]


def _nodes_named(message: str) -> list[str]:
    """An ONNX node has its TensorFlow node's name, or one made from it, such as `net/pool__12`."""
    return [re.sub(r"(_\w+)?__\d+$", "", name) for name in NAMED_NODE.findall(message)]


DRIVER = Driver(convert=convert, run=run, blame=blame)
