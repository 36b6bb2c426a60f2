"""Import an ONNX model with Relax, compile it for the CPU and run it. This runs in the sandbox."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import onnx
import tvm
from numpy.typing import NDArray
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

from bot.converters.common.tracebacks import innermost_local
from bot.converters.runner import Blame, Driver, Job

FRONTEND = "/relax/frontend/onnx/"
UNSUPPORTED_IN_A_BODY = re.compile(r"Operator \w+ not implemented\.")  # Operator Det not implemented.


def _convert(job: Job) -> Any:
    return from_onnx(onnx.load(job.model))


def _run(module: Any, job: Job, feeds: Mapping[str, NDArray[Any]]) -> Iterator[list[NDArray[Any]]]:
    module = relax.transform.LegalizeOps()(relax.transform.DecomposeOpsForInference()(module))
    machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
    as_tensor = tvm.runtime.tensor if hasattr(tvm.runtime, "tensor") else tvm.nd.array  # renamed in 0.22
    yield _arrays(machine["main"](*(as_tensor(feeds[name]) for name in job.inputs)))


def _arrays(result: Any) -> list[NDArray[Any]]:
    """A result is a tensor, a shape, a number, or a tuple of results."""
    if hasattr(result, "numpy"):
        return [result.numpy()]
    if isinstance(result, (int, float)) or type(result).__name__ in ("Shape", "ShapeTuple"):
        return [np.array(result)]
    return [array for part in result for array in _arrays(part)]


def _blame(error: BaseException) -> Blame:
    missing = innermost_local(error, "unsupported_ops", FRONTEND)
    if missing:
        return Blame(error, op=min(missing), is_unsupported=True, refused_ops=tuple(missing))
    node = innermost_local(error, "node", FRONTEND)
    if not isinstance(node, onnx.NodeProto):
        return Blame(error)
    is_unsupported = bool(UNSUPPORTED_IN_A_BODY.fullmatch(str(error)))
    return Blame(error, op=node.op_type, names=(*node.output, node.name), is_unsupported=is_unsupported)


DRIVER = Driver(convert=_convert, run=_run, blame=_blame)
