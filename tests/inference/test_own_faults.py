"""A slip in our own code surfaces in tests and under OPTRIAGE_DEBUG. A node that makes no sense does not."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.conditions import values
from bot.conditions.evaluate import Evaluator
from bot.conditions.language import parse
from bot.core.graph import Graph, Model, Node, Tensor
from bot.definitions import definition
from bot.inference import onnx, tensorflow
from bot.inference.onnx import shape_rules as onnx_shapes
from bot.inference.onnx import values as onnx_values
from bot.inference.tensorflow import shape_rules as tensorflow_shapes
from bot.inference.tensorflow import values as tensorflow_values
from tests.converters.tf2onnx.models import node, vector


def infer_onnx(single_node, tensors):
    model = Model("model", "onnx", Graph("main", [single_node], tensors=tensors), opsets={"": 17}, framework="onnx")
    return onnx.infer(model)[model.graph]["y"]


def onnx_negation():
    return infer_onnx(Node("n", "Neg", ("x",), ("y",)), {"x": Tensor("int64", (1,), True, (1,))})


def tensorflow_negation():
    return tensorflow.infer([vector("x", 1), node("y", "Neg", "x", T="int32")], {})


def condition():
    return Evaluator(Node("n", "Op"), {}, 13).holds(parse("abs(opset()) > 0"))


@pytest.mark.parametrize(
    ("slip", "error"), [(lambda given, *_: given.shpae, AttributeError), (lambda given, *_: len(given, 0), TypeError)]
)
@pytest.mark.parametrize(
    ("table", "key", "run"),
    [
        (onnx_shapes.RULES, "Neg", onnx_negation),
        (onnx_values.RULES, "Neg", onnx_negation),
        (tensorflow_shapes.RULES, "Neg", tensorflow_negation),
        (tensorflow_values.RULES, "Neg", tensorflow_negation),
        (values.FUNCTIONS, "abs", condition),
    ],
)
def test_a_slip_surfaces_only_when_debugging(monkeypatch, table, key, run, slip, error):
    monkeypatch.setitem(table, key, slip)
    with pytest.raises(error):
        run()
    monkeypatch.delenv("OPTRIAGE_DEBUG")
    run()


def test_an_attribute_of_the_wrong_type_is_the_model_s_fault():
    flatten = Node("n", "Flatten", ("x",), ("y",), {"axis": "last"})
    assert infer_onnx(flatten, {"x": Tensor("float32", (2, 3), False)}).shape is None


scalars = st.sampled_from([None, True, 0, 1, -1, 2, 1.5, "", "a", values.UNREAD])
arrays = st.sampled_from([values.Array((1,), ()), values.Array((1, 2), (2,)), values.Array(("a",), (1, 1))])
operands = scalars | arrays | st.lists(scalars, max_size=2) | st.sampled_from([{"a": 1}, frozenset([1]), [[1], [2]]])


@settings(max_examples=25)
@given(st.lists(operands, min_size=3, max_size=3))
def test_no_operand_makes_a_function_of_the_language_look_like_a_slip(given_operands):
    for name in values.FUNCTIONS:
        for count in (1, 2, 3):
            try:
                values.call(name, given_operands[:count])
            except (ArithmeticError, LookupError, ValueError):
                continue


def random_tensor(random, dtypes):
    dtype = random.choice(
        [dtype for dtype in ("int64", "int32", "float32", "bool") if not dtypes or dtype in dtypes] or dtypes
    )
    if random.random() < 0.5 or dtype not in ("int64", "int32", "float32"):
        shape = tuple(random.choice([None, 1, 2, 4]) for _ in range(random.randint(0, 4)))
        return Tensor(dtype, random.choice([shape, shape, None]), False)
    shape = random.choice([(), (1,), (1,), (2,), (4,)])
    convert = float if dtype == "float32" else int
    return Tensor(dtype, shape, True, tuple(convert(random.randint(-1, 2)) for _ in range((*shape, 1)[0])))


def random_attributes(random, op):
    choices = {
        "int": [0, 1, 2, -1],
        "list(int)": [[], [1], [1, 1], [0, 1], [1] * 4],
        "float": [0.5],
        "bool": [True, False],
        "string": ["SAME", "NHWC", "ij,jk->ik"],
        "type": ["int32", "float32"] if op.framework == "tensorflow" else [1, 7],
        "shape": [None, (), (2, None)],
    }
    attributes = {a.name: a.default for a in op.attributes if op.framework == "tensorflow" and not a.required}
    for attribute in op.attributes:
        if attribute.type in choices and (attribute.required or random.random() < 0.4):
            attributes[attribute.name] = random.choice(choices[attribute.type])
    return attributes


@settings(max_examples=40)
@given(st.randoms(use_true_random=True))
def test_no_node_that_fits_its_definition_makes_a_rule_slip(random):
    for name in onnx_shapes.RULES:
        if op := definition("onnx", name, 17):
            arguments = op.inputs[: random.randint(sum(not each.optional for each in op.inputs), len(op.inputs))]
            tensors = {f"x{index}": random_tensor(random, each.dtypes) for index, each in enumerate(arguments)}
            infer_onnx(Node("n", name, tuple(tensors), ("y",), random_attributes(random, op)), tensors)
    for name in tensorflow_shapes.RULES:
        op = definition("tensorflow", name)
        tensors = {f"x{index}:0": random_tensor(random, each.dtypes) for index, each in enumerate(op.inputs)}
        sources = [
            Node(key, "Const" if tensor.constant else "Placeholder", (), (key,)) for key, tensor in tensors.items()
        ]
        last = Node("y", name, tuple(tensors), ("y:0",), random_attributes(random, op))
        tensorflow.infer([*sources, last], tensors)
