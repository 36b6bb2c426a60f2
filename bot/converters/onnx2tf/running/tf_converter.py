"""onnx2tf's backend that builds a Keras model and has TensorFlow convert it. This runs in the sandbox."""

import pkgutil
import re
from contextlib import suppress
from importlib import import_module

import tensorflow as tf

from bot.converters.common.tracebacks import causes, innermost_local
from bot.converters.onnx2tf.running.command_line import prepare_command, run_command
from bot.converters.onnx2tf.running.interpreter import Runtime, failing_tensors
from bot.converters.runner import Blame, Driver

HANDLERS = "onnx2tf.ops"
# TensorFlow's converter reports after the handlers have run, with the stack on which each op was made.
EXPORT_ERROR = re.compile(r"error: (.+)")  # model.py:12:0: error: 'tf.Reshape' op requires ...
HANDLER_FILE = re.compile(r"/onnx2tf/ops/([A-Z]\w*)\.py")


def prepare() -> None:
    prepare_command()
    for handler in pkgutil.iter_modules(import_module(HANDLERS).__path__):
        with suppress(Exception):  # it is raised again where a model needs that handler
            import_module(f"{HANDLERS}.{handler.name}")


def _blame(error: BaseException) -> Blame:
    """A handler's error is logged, and becomes an exit. In a body, that happens once for each level."""
    chain = list(causes(error))
    error = next((cause for cause in chain if not isinstance(cause, SystemExit)), error)
    nodes = [innermost_local(cause, "graph_node", "/onnx2tf/ops/") for cause in chain]
    if isinstance(error, ModuleNotFoundError) and str(error.name).startswith(f"{HANDLERS}."):
        op = str(error.name).rpartition(".")[2]
        return Blame(error, message=f"{op} OP is not yet implemented.", op=op, is_unsupported=True)
    node = next((node for node in reversed(nodes) if node is not None), None)
    if node is not None:
        return Blame(error, op=node.op, names=(node.name, *(output.name for output in node.outputs)))
    if export_error := EXPORT_ERROR.search(str(error)):
        return Blame(error, message=export_error[1], op=next(iter(HANDLER_FILE.findall(str(error))), None))
    return Blame(error, names=failing_tensors(error, innermost_local(error, "interpreter", "/running/")))


_runtime = Runtime(tf.lite.Interpreter, tf.lite.experimental.OpResolverType)
DRIVER = Driver(convert=run_command, run=_runtime.run, blame=_blame, moves_axes=True)
