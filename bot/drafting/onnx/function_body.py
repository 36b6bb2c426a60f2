"""Expands a node into the simpler ops of the function body in ONNX's own schema.

Whatever depends only on attributes, constants and shapes is computed here, so the handlers of
the remaining ops get constant axes and shapes, as they do in a simplified model.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

# These change nothing in a tensor whose shape and dtype they keep.
_REARRANGING = ("Cast", "Concat", "Expand", "Flatten", "Reshape", "Split")


class Value(NamedTuple):
    """A tensor. An unknown dimension is None."""

    name: str
    dtype: Any
    shape: tuple[int | None, ...]
    constant: Any = None


class Step(NamedTuple):
    """A node for an existing handler. An optional input that is left out is None."""

    op: str
    opset: int
    attributes: dict[str, Any]
    inputs: Sequence[Any]
    outputs: Sequence[Value]


def expand(node: Step, has_handler: Callable[[str], bool]) -> tuple[list[Step], list[Value]]:
    """The steps that stand for `node`, and its results. Of its outputs only the names are read."""
    steps: list[Step] = []
    results = _inline(node, has_handler, steps)
    needed = {value.name for value in results if value.constant is None}
    live = []
    for step in reversed(steps):
        if any(value.name in needed for value in step.outputs):
            _check_shapes(node.op, step)
            live.append(step)
            needed.update(value.name for value in step.inputs if value and value.constant is None)
    return live[::-1], results


def _check_shapes(op: str, step: Step) -> None:
    if step.op in ("Shape", "Size"):
        raise NotImplementedError(f"{op} needs inputs with static shapes.")
    if _is_static(step.inputs) and not _is_static(step.outputs):
        raise NotImplementedError(f"{op} needs constants for the inputs that decide its shape.")


def _inline(node: Step, has_handler: Callable[[str], bool], steps: list[Step]) -> list[Value]:
    """Walk the node's body in order, with `values` mapping the body's names to what they hold."""
    schema = onnx.defs.get_schema(node.op, node.opset)
    defaults = (spec.default_value for spec in schema.attributes.values())
    attributes = {a.name: helper.get_attribute_value(a) for a in defaults if a.type}
    attributes.update(node.attributes)
    body, opset = _body(schema, node._replace(attributes=attributes))
    values = dict(zip(body.input, node.inputs, strict=False))
    for formal, (name, value) in zip(schema.inputs, values.items(), strict=False):
        if formal.type_str == "Tind" and value and value.constant is not None:
            # The body joins indices with what Shape gives.
            values[name] = constant_value(value.name, value.constant.astype(np.int64))

    def run(nodes: Sequence[onnx.NodeProto]) -> None:
        for inner in nodes:
            inputs = [values.get(name) for name in inner.input]
            while inputs and inputs[-1] is None:
                inputs.pop()
            outputs = [Value(f"{node.outputs[0].name}_{name}", None, ()) for name in inner.output]
            bound = dict(_bind(inner, attributes))
            step = Step(inner.op_type, opset, attributes=bound, inputs=inputs, outputs=outputs)
            if step.op == "If" and step.inputs[0].constant is not None:
                taken = "then_branch" if step.inputs[0].constant else "else_branch"
                branch = step.attributes[taken]
                run(branch.node)
                results = [values[output.name] for output in branch.output]
            elif step.op in ("If", "Loop", "Scan"):
                raise NotImplementedError(f"The body of this {node.op} needs {step.op}.")
            else:
                results = add_step(_plainer(step), has_handler, steps)
            values.update(zip(inner.output, results, strict=True))

    run(body.node)
    return [values[name] for name in body.output[: len(node.outputs)]]


def _body(schema: Any, node: Step) -> tuple[onnx.FunctionProto, int]:
    opsets = schema.function_opset_versions or schema.context_dependent_function_opset_versions
    if not opsets:
        raise NotImplementedError(f"ONNX defines no body for {node.op} at opset {node.opset}.")
    opset = max((version for version in opsets if version <= node.opset), default=min(opsets))
    if schema.function_opset_versions:
        data = schema.get_function_with_opset_version(opset)
    else:
        types = [_type(value).SerializeToString() for value in node.inputs]
        proto = _proto(node).SerializeToString()
        data = schema.get_context_dependent_function_with_opset_version(opset, proto, types)
    return onnx.FunctionProto.FromString(data), opset


def _bind(inner: onnx.NodeProto, given: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for attribute in inner.attribute:
        if not attribute.ref_attr_name:
            yield attribute.name, helper.get_attribute_value(attribute)
        elif attribute.ref_attr_name in given:
            yield attribute.name, given[attribute.ref_attr_name]


def _plainer(step: Step) -> Step:
    """The same computation, in the form that handlers are most used to."""
    if step.op == "CastLike":
        target = helper.np_dtype_to_tensor_dtype(np.dtype(step.inputs[1].dtype))
        return step._replace(op="Cast", attributes={"to": target}, inputs=step.inputs[:1])
    if step.op == "Sum" and len(step.inputs) == 2:
        return step._replace(op="Add")
    if step.op == "Pad" and len(step.inputs) == 4 and step.inputs[1].constant is not None:
        data, given, fill, axes = step.inputs
        pads = np.zeros((2, len(data.shape)), np.int64)
        pads[:, axes.constant] = given.constant.reshape(2, -1)
        inputs = [data, constant_value(f"{given.name}_all_axes", pads.ravel()), fill]
        return step._replace(inputs=[value for value in inputs if value])
    if step.op == "Concat":
        filled = [value for value in step.inputs if 0 not in value.shape]
        return step._replace(inputs=filled or step.inputs)
    return step


def add_step(step: Step, has_handler: Callable[[str], bool], steps: list[Step]) -> list[Value]:
    """Returns the step's results. It is appended to `steps` unless it can be folded or inlined."""
    if step.op == "Identity":
        return list(step.inputs)
    arrays = _fold(step)
    if arrays is not None:
        names = [value.name for value in step.outputs]
        return list(map(constant_value, names, arrays))
    schema: Any = onnx.defs.get_schema(step.op, step.opset)
    if not has_handler(step.op) and (schema.has_function or schema.has_context_dependent_function):
        return _inline(step, has_handler, steps)
    first, outputs = step.inputs[0], _infer(schema, step)
    if step.op == "Reshape" and _is_static(outputs):  # spares its handler the zeros and the -1
        shape = np.array(outputs[0].shape, np.int64)
        step = step._replace(inputs=[first, constant_value(f"{outputs[0].name}_shape", shape)])
    steps.append(step._replace(outputs=outputs))
    if step.op == "Cast" or (step.op in _REARRANGING and _is_static(outputs)):
        return [first if _type(value) == _type(first) else value for value in outputs]
    return outputs


def _fold(step: Step) -> Sequence[Any] | None:
    given = [value for value in step.inputs if value]
    if step.op == "Shape":
        sizes = given[0].shape[step.attributes.get("start") : step.attributes.get("end")]
        if None in sizes:
            return None
        return [np.array(sizes, np.int64)]
    if step.op == "Size" and _is_static(given):
        return [np.prod(given[0].shape, dtype=np.int64)]
    if any(value.constant is None for value in given):
        return None
    # A lone node would be run at the newest opset, whatever is asked for.
    feeds = {value.name: value.constant for value in given}
    inputs = [helper.make_empty_tensor_value_info(name) for name in feeds]
    outputs = [helper.make_empty_tensor_value_info(value.name) for value in step.outputs]
    graph = helper.make_graph([_proto(step)], step.op, inputs, outputs)
    return list(ReferenceEvaluator(graph, opsets={"": step.opset}).run(None, feeds))


def _infer(schema: Any, step: Step) -> list[Value]:
    given = [value for value in step.inputs if value]
    types = {value.name: _type(value) for value in given}
    data = {v.name: numpy_helper.from_array(v.constant) for v in given if v.constant is not None}
    inferred = onnx.shape_inference.infer_node_outputs(schema, _proto(step), types, data)
    outputs = []
    for value in step.outputs:
        tensor = inferred[value.name].tensor_type
        sizes = [dim.dim_value if dim.HasField("dim_value") else None for dim in tensor.shape.dim]
        shape = tuple(sizes) if tensor.HasField("shape") else (None,)
        outputs.append(Value(value.name, helper.tensor_dtype_to_np_dtype(tensor.elem_type), shape))
    return outputs


def _proto(step: Step) -> onnx.NodeProto:
    inputs = [value.name if value else "" for value in step.inputs]
    outputs = [value.name for value in step.outputs]
    return helper.make_node(step.op, inputs, outputs, **step.attributes)


def _type(value: Value | None) -> onnx.TypeProto:
    if not value:
        return onnx.TypeProto()
    element = helper.np_dtype_to_tensor_dtype(np.dtype(value.dtype))
    return helper.make_tensor_type_proto(element, value.shape)


def constant_value(name: str, array: Any) -> Value:
    array = np.asarray(array)
    return Value(name, array.dtype, array.shape, array)


def _is_static(values: Sequence[Value | None]) -> bool:
    return all(None not in value.shape for value in values if value)
