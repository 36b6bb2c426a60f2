"""Write the cases of the generated tests for ONNX ops.

    PYTHONPATH=. python scripts/snapshot_onnx_cases.py        needs onnxruntime too; use the newest onnx

An op starts from the shapes and attributes of ONNX's own examples, or from a guess. Other ranks, axes, attribute
values, dtypes and an unknown batch size are then tried, and a case is kept only if the reference runs it.
"""

import json
import math
import multiprocessing
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator

from bot.definitions import op_names
from bot.definitions.types import OpDefinition
from bot.drafting.onnx import harness
from bot.drafting.onnx.cases import DTYPES, SNAPSHOT, Case, Input, Suite, guess, tested_definition
from bot.drafting.onnx.function_body import Step, Value, expand

MAX_EXAMPLES = 7
MAX_SIZE = 4096
SHAPES = ([2, 4, 3], [2, 4, 3, 5], [5], [1, 4, 4, 4])  # the last reads the same with its channels at either end
EDGES = [-12.0, -2.5, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 12.0]

SCAN = {
    "body": "step (float[3] total, float[3] row) => (float[3] sum, float[3] out) "
    "{ sum = Add(total, row) out = Neg(sum) }",
    "num_scan_inputs": 1,
}
LOOP = {
    "body": "step (int64 i, bool go, float[3] x) => (bool again, float[3] y, float[3] out) "
    "{ again = Identity(go) y = Add(x, x) out = Neg(y) }"
}
VECTOR, ROWS, COLUMNS = Input("float32", [3]), Input("float32", [4, 3]), Input("float32", [3, 4])
WITH_BODIES = {
    "Scan": [
        Case([VECTOR, ROWS], SCAN, 2),
        Case([VECTOR, ROWS], {**SCAN, "scan_input_directions": [1], "scan_output_directions": [1]}, 2),
        Case([VECTOR, COLUMNS], {**SCAN, "scan_input_axes": [-1], "scan_output_axes": [1]}, 2),
    ],
    "Loop": [Case([Input("int64", [], None, 4, True), Input("bool", [], None, True, True), VECTOR], LOOP, 2)],
    "SequenceMap": [Case([VECTOR._replace(length=2)], {"body": "each (float[3] x) => (float[3] y) { y = Neg(x) }"})],
}


def examples() -> dict[str, list[Case]]:
    found = defaultdict(list, WITH_BODIES)
    for test in collect_testcases(None):
        node, *others = test.model.graph.node
        plain = all(a.type in (a.INT, a.INTS, a.FLOAT, a.FLOATS, a.STRING, a.STRINGS) for a in node.attribute)
        values = dict(zip((given.name for given in test.model.graph.input), test.data_sets[0][0], strict=False))
        inputs = [described(values.get(name), index) if name else None for index, name in enumerate(node.input)]
        if plain and not others and "expanded" not in test.name and sum(map(bool, inputs)) == len(values):
            attributes = {a.name: readable(onnx.helper.get_attribute_value(a)) for a in node.attribute}
            found[node.op_type].append(Case(inputs, attributes, len(node.output)))
    return found


def readable(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(readable, value))
    return value.decode() if isinstance(value, bytes) else float(f"{value:.6g}") if isinstance(value, float) else value


def described(value: Any, position: int) -> Input | None:
    if isinstance(value, onnx.TensorProto):
        value = onnx.numpy_helper.to_array(value)
    if isinstance(value, list):
        element = described(value[0], 0) if value else None
        return element and element._replace(length=len(value), constant=False)
    if not isinstance(value, np.ndarray | np.generic) or value.size > MAX_SIZE:
        return None
    dtype, shape = "string" if value.dtype == object else value.dtype.name, list(value.shape)
    if dtype not in DTYPES or not (value.size or position):  # converters take a size of 0 for an unknown one
        return None
    if dtype == "string" or not value.size:
        return Input(dtype, shape, values=value.tolist(), constant=not value.size)
    if not shape or (dtype.startswith("int") and len(shape) == 1 and value.size <= 8):  # axes, sizes and the like
        return Input(dtype, shape, values=readable(value.tolist()), constant=position > 0 or not shape)
    finite = np.where(np.isfinite(value), value, 0)
    if dtype.startswith("int") and len(np.unique(value[value < 0])) == 1:  # a marker, such as a label to ignore
        finite = np.maximum(finite, 0)
    return Input(dtype, shape, [math.floor(finite.min()), math.ceil(finite.max())])


def distinct(cases: list[Case]) -> Iterator[Case]:
    """The first, and then those that add the most to what the earlier ones show."""

    def features(case: Case) -> set[object]:
        inputs = {(index, given.dtype, len(given.shape)) for index, given in enumerate(case.inputs) if given}
        signs = {(name, np.sign(value) if isinstance(value, int) else value) for name, value in case.attributes.items()
                 if isinstance(value, int | str)}  # fmt: skip
        return {case.outputs, *inputs, *signs, *case.attributes}

    seen: set[object] = set()
    best = min(cases, key=lambda case: (sum(DTYPES.index(g.dtype) for g in case.inputs if g), len(features(case))))
    for _ in range(MAX_EXAMPLES):
        if features(best) <= seen:
            return
        yield best
        seen |= features(best)
        best = max(cases, key=lambda case: len(features(case) - seen))


def variants(op: OpDefinition, base: Case) -> Iterator[Case]:
    def changed(case: Case, alike: str, **fields: Any) -> Case:
        """With the same change to every input that shares a field with the first."""
        shared = getattr(case.inputs[0], alike)
        return case._replace(
            inputs=[
                g._replace(**fields) if g and g.values is None and getattr(g, alike) == shared else g
                for g in case.inputs
            ]
        )

    first = base.inputs[0] if base.inputs else None
    if len(base.inputs) == 2 and base.inputs[1] and op.inputs[-1].type_name != op.inputs[0].type_name:
        for dtype in ("int64", "int32"):
            if runs(op, case := base._replace(inputs=[first, base.inputs[1]._replace(dtype=dtype)])):
                yield case
                base = base if base.inputs[1].dtype.startswith("int") else case  # not every converter has float64
    if first and first.values is None:
        for shape in SHAPES:
            # An input of rank 1, such as a scale, may go with the channels or with the last axis.
            for size in dict.fromkeys([None, shape[-1], shape[1 % len(shape)]]):
                case = changed(base, "shape", shape=shape)
                rest = [
                    g._replace(shape=[size]) if size and g and g.values is None and len(g.shape) == 1 else g
                    for g in case.inputs[1:]
                ]
                if runs(op, case := case._replace(inputs=[case.inputs[0], *rest])):
                    yield case
                    base = case if shape == SHAPES[0] else base
                    break
        yield base._replace(dynamic=True)
        yield base._replace(
            inputs=[base.inputs[0], *(g and g._replace(constant=not g.length) for g in base.inputs[1:])]
        )
        if first.dtype == DTYPES[0] and not first.length:
            yield from (changed(base, "dtype", dtype=dtype) for dtype in ("float64", "float16", "int32"))
            if len(base.inputs) == 1:
                yield base._replace(inputs=[Input(first.dtype, [len(EDGES)], values=EDGES)])
        if len(base.inputs) == 2 and base.inputs[1] == base.inputs[0]:
            yield base._replace(inputs=[base.inputs[0], first._replace(shape=base.inputs[0].shape[-1:])])
    for attribute in op.attributes:
        for value in other_values(attribute.name, base.attributes.get(attribute.name, attribute.default)):
            yield base._replace(attributes={**base.attributes, attribute.name: value})


def other_values(name: str, usual: Any) -> Iterable[Any]:
    if name in ("axis", "axes"):
        return [1, -2] if name == "axis" else [[1], [-1, 0]]
    if isinstance(usual, float):
        return [readable(usual * 1.5 + 0.25)]
    return [1 - usual] if usual in (0, 1) and not name.endswith(("type", "_dim", "size", "heads")) else []


def runs(op: OpDefinition, case: Case) -> bool:
    """Whether the node is valid and has finite results, on which onnxruntime and ONNX's evaluator do not disagree."""
    graphs = {a.name: onnx.parser.parse_graph(case.attributes[a.name]) for a in op.attributes
              if a.type == "graph" and a.name in case.attributes}  # fmt: skip
    constants = [index for index, given in enumerate(case.inputs) if given and given.constant]
    try:
        inputs = [given and given.array() for given in case.inputs]
        model, feeds, expected = harness.one_node_case(
            op.name,
            op.since,
            inputs,
            {**case.attributes, **graphs},
            constants,
            case.outputs,
            case.unknown_axes(),
            op.domain,
        )
        onnx.checker.check_model(model, full_check=True)
    except Exception:
        return False
    if not all(np.isfinite(value).all() for value in expected if getattr(value, "dtype", np.dtype(int)).kind == "f"):
        return False
    try:
        second = ReferenceEvaluator(model).run(None, feeds)
    except Exception:
        return True
    try:
        for ours, theirs in zip(second, expected, strict=True):
            harness.assert_same_output(
                ours if isinstance(ours, list) else np.asarray(ours), theirs, Suite(op, []).random
            )
    except AssertionError:
        return bool(graphs)  # the evaluator ignores some of Scan's attributes
    return True


def with_negatives(op: OpDefinition, case: Case) -> Case:
    """ONNX's examples often have positive numbers only, which hide much."""
    wider = case._replace(
        inputs=[g._replace(bounds=None) if g and g.dtype.startswith("float") else g for g in case.inputs]
    )
    losses = "Loss" in op.name and len(case.inputs) > 2  # a mean over weights of both signs is ill-conditioned
    return wider if not losses and not Suite(op, []).random and runs(op, wider) else case


def body_ops(op: OpDefinition, case: Case) -> set[str] | None:
    def value(index: int, given: Input) -> Value:
        shape = (None, *given.shape[1:]) if case.dynamic and given.shape and not given.constant else (*given.shape,)
        return Value(f"x{index}", np.dtype(given.dtype), shape, given.array() if given.constant else None)

    if op.domain or not op.has_function or Suite(op, []).random or any(given and given.length for given in case.inputs):
        return None
    inputs = [given and value(index, given) for index, given in enumerate(case.inputs)]
    outputs = [Value(f"y{index}", None, ()) for index in range(case.outputs)]
    try:
        steps, _ = expand(Step(op.name, op.since, dict(case.attributes), inputs, outputs), lambda name: True)
    except Exception as error:
        if not case.dynamic:
            print(f"{op.name} does not expand: {error!r:.200}")
        return None
    return {step.op for step in steps}


def write_line(name: str, seeds: list[Case]) -> None:
    op = tested_definition(name)
    valid = [case for case in seeds if runs(op, case)]
    if not valid:  # onnx cannot infer the shapes of some ops whose lists are left to their defaults
        lists = {a.name: list(a.default) for a in op.attributes if a.type == "list(int)" and a.default}
        guesses = (guess(op, shape) for shape in (*SHAPES, [3, 3], []))
        valid = [c for c in (c._replace(attributes={**lists, **c.attributes}) for c in guesses) if runs(op, c)][:1]
    if not valid:
        return
    cases = [with_negatives(op, case) for case in (valid if name in WITH_BODIES else distinct(valid))]
    for case in variants(op, cases[0]):
        if case not in cases and runs(op, case):
            cases.append(case)
    found = [body_ops(op, case) for case in cases]
    whole = all(ops is not None or case.dynamic for case, ops in zip(cases, found, strict=True))
    cases = [case._replace(expands=ops is not None) for case, ops in zip(cases, found, strict=True)]
    line = [name, sorted(set().union(*filter(None, found))) if whole else None, encoded(cases)]
    with SNAPSHOT.open("a", encoding="utf-8") as snapshot:
        print(json.dumps(line, separators=(",", ":")), file=snapshot)


def encoded(value: Any) -> Any:
    if isinstance(value, Case | Input):
        defaults = value._field_defaults
        return {k: encoded(v) for k, v in value._asdict().items() if k not in defaults or v != defaults[k]}
    return list(map(encoded, value)) if isinstance(value, list) else value


def main() -> None:
    warnings.simplefilter("ignore")
    seeds = examples()
    origin = f"onnx {onnx.__version__}, its examples (Apache-2.0) and onnxruntime {onnxruntime.__version__}"
    SNAPSHOT.write_text(json.dumps(f"Generated from {origin}") + "\n", encoding="utf-8")
    for name in sorted(op_names("onnx")):
        # Inputs that make no sense can crash or hang a kernel.
        child = multiprocessing.get_context("fork").Process(target=write_line, args=(name, seeds[name]))
        child.start()
        child.join(60)
        child.kill()


if __name__ == "__main__":
    main()
