"""Cases as ONNX models. A case is valid if the checker accepts it, with shape inference, and a runtime runs it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernelError

from bot.core.registry import Registry
from bot.definitions import definition, op_names, versions
from bot.drafting.onnx import harness
from bot.drafting.onnx.cases import TESTED_OPSET, suite_of
from conformance.cases import Built, Case, Operand

SUFFIX = ".onnx"
LOWEST_OPSET = 9
USUAL_OPSET = 17
_SESSION = onnxruntime.SessionOptions()
_SESSION.intra_op_num_threads = 1
onnxruntime.set_default_logger_severity(4)


def seeds(op: str, registry: Registry) -> Iterator[Case]:
    """The cases of a scaffolded test of the op, which come from ONNX's own examples."""
    if op not in op_names("onnx"):
        return
    suite = suite_of(op)
    opset = USUAL_OPSET if suite.definition.domain else max(suite.opset, USUAL_OPSET)
    harness.SAMPLES.seed(0)
    for case in suite.cases:
        operands = [given and Operand(given.array(), "constant" if given.constant else "fed") for given in case.inputs]
        for older in sorted({opset, USUAL_OPSET}):  # exporters seldom write the newest
            yield Case(suite.definition, tuple(operands), case.attributes, older, case.outputs)


def opsets(op: str, registry: Registry) -> list[int]:
    changes = {max(version.since or 0, LOWEST_OPSET) for version in versions("onnx", op)}
    return sorted(opset for opset in {*changes, USUAL_OPSET} if opset <= TESTED_OPSET)


def build(case: Case) -> Built:
    case = _in_older_schema(case)
    graph, feeds = helper.make_graph([], "main", [], []), dict[str, Any]()
    names = [_add_operand(graph, feeds, f"x{index}", operand) for index, operand in enumerate(case.operands)]
    results = [f"y{index}" for index in range(case.outputs)]
    bodies = {attribute.name for attribute in case.definition.attributes if attribute.type == "graph"}
    attributes: Any = {k: onnx.parser.parse_graph(v) if k in bodies else v for k, v in case.attributes.items()}
    op, domain = case.definition.name, case.definition.domain
    graph.node.append(helper.make_node(op, names, results, op, domain=domain, **attributes))
    if case.dead or not feeds:
        other = _add_operand(graph, feeds, "other", Operand(np.ones([1], "float32")))
        used = other if case.dead else results[0]
        graph.node.append(helper.make_node("Cast", [used], ["cast"], "cast", to=onnx.TensorProto.FLOAT))
        graph.node.append(helper.make_node("Add", ["cast", other], ["sum"], "add"))
        results = ["sum"]
    graph.output.extend(map(helper.make_empty_tensor_value_info, results))
    imports = [helper.make_opsetid(*entry) for entry in {domain: case.definition.since or 1, "": case.opset}.items()]
    version = max(helper.find_min_ir_version_for(imports, ignore_unknown=True), 7)
    model = helper.make_model(graph, opset_imports=imports, ir_version=version)
    fixed = all(operand.form in ("fed", "constant", "computed") for operand in case.operands if operand)
    for output, value in zip(model.graph.output, _run(model, feeds), strict=True):
        value = value if isinstance(value, list) else np.asarray(value)
        output.CopyFrom(harness.value_info_like(output.name, value, range(0 if fixed else 99)))
    model = onnx.shape_inference.infer_shapes(model, strict_mode=True)
    onnx.checker.check_model(model, full_check=True)
    return Built(model.SerializeToString(deterministic=True))


def _in_older_schema(case: Case) -> Case:
    """Inputs such as `axes` and `pads` were attributes once."""
    older = definition("onnx", case.definition.name, case.opset, case.definition.domain) or case.definition
    moved = {
        argument.name: operand.value.tolist()
        for argument, operand in zip(case.definition.inputs, case.operands, strict=False)
        if operand and any(attribute.name == argument.name for attribute in older.attributes)
    }
    operands = case.operands[: len(older.inputs)] if moved else case.operands
    return case._replace(operands=operands, attributes={**case.attributes, **moved})


def _add_operand(graph: Any, feeds: dict[str, Any], name: str, operand: Operand | None) -> str:
    if operand is None:
        return ""
    if isinstance(operand.value, list):
        items = [
            _add_operand(graph, feeds, f"{name}_{n}", operand._replace(value=v)) for n, v in enumerate(operand.value)
        ]
        graph.node.append(helper.make_node("SequenceConstruct", items, [name], f"make_{name}"))
    elif operand.form == "measured":
        measured = _add_operand(graph, feeds, f"{name}_measured", operand.measured())
        graph.node.append(helper.make_node("Shape", [measured], [name], f"make_{name}"))
    elif operand.is_fed:
        feeds[name] = operand.value
        # An input of an ONNX model must have a rank.
        sizes = operand.declared_shape(operand.value) or [None] * operand.value.ndim
        shape = [f"size{axis}_{operand.value.shape[axis]}" if size is None else size for axis, size in enumerate(sizes)]
        graph.input.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(feeds[name].dtype), shape)
        )
    elif operand.form == "computed":
        graph.initializer.append(numpy_helper.from_array(operand.value.T, f"{name}_stored"))
        graph.node.append(helper.make_node("Transpose", [f"{name}_stored"], [name], f"make_{name}"))
    else:
        graph.initializer.append(numpy_helper.from_array(operand.value, name))
    return name


def _run(model: Any, feeds: dict[str, Any]) -> Any:
    try:
        return onnxruntime.InferenceSession(model.SerializeToString(), _SESSION).run(None, feeds)
    except NoKernelError:
        return ReferenceEvaluator(model).run(None, feeds)
