from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from bot.core.errors import ModelError
from bot.core.graph import UNKNOWN_TENSOR, FunctionRef, Graph, Tensor
from bot.definitions import definition
from bot.inference.tensorflow import infer, shape_rules
from bot.inference.tensorflow import values as value_rules
from tests.converters.tf2onnx.models import blockers, fed, model, node, report, vector

NAMES = "abcdef"
SPECIAL = """Const Placeholder PlaceholderWithDefault Enter Exit Merge Switch LoopCond NextIteration While StatelessIf
PartitionedCall VariableV2 ResourceGather TensorListStack TensorListReserve TensorListGetItem TensorArrayReadV3
TensorArrayWriteV3 LookupTableFindV2 QuantizeAndDequantizeV2 Shape StridedSlice Pack Identity Select f"""
ORDINARY = sorted({*shape_rules.RULES, *value_rules.RULES})
constants = st.lists(st.integers(-2, 3), max_size=3).map(lambda v: Tensor("int32", (len(v),), True, tuple(v)))
values = st.one_of(
    st.integers(-2, 2),
    st.lists(st.integers(0, 2), max_size=4),
    constants,
    st.sampled_from([True, 0.5, "int32", "NCHW", (), (None, 2), FunctionRef("f"), UNKNOWN_TENSOR, [(1,), None]]),
    st.just(Tensor("string", (1,), True, ("text",))),
)


@st.composite
def nodes(draw):
    """Nodes with any wiring, cycles included, and with attributes of any type."""
    result = []
    for name in NAMES:
        op = draw(st.sampled_from(SPECIAL.split()) | st.sampled_from(ORDINARY))
        signature = definition("tensorflow", op)
        keys = [attribute.name for attribute in signature.attributes] if signature else []
        attrs = {key: draw(values) for key in keys if draw(st.booleans()) and op != "Placeholder"}
        inputs = draw(st.lists(st.sampled_from([*NAMES, "x", "k", "missing", "a:1"]), max_size=4))
        result.append(node(name, op, *inputs, outputs=draw(st.sampled_from([1, 1, 1, 2, 0]))))
        result[-1].attrs |= attrs
    return [fed("x", None, 2), vector("k", 1), *result]


@given(nodes(), st.sampled_from(["graphdef", "metagraph"]))
def test_any_graph_is_scanned_or_refused_and_left_unchanged(members, model_format):
    function = Graph("f", members[2:], ("x:0", "k:0"), ("f:0",))
    graph = model(*members, model_format=model_format, functions=[function])
    before = repr(graph)
    with suppress(ModelError):
        report(graph, opset=9)
    assert repr(graph) == before


def test_a_long_chain_needs_no_recursion():
    chain = [node(f"n{n + 1}", "Identity" if n % 2 else "Tanh", f"n{n}") for n in range(20_000)]
    assert blockers(model(fed("n0", 2), *chain, node("y", "Lgamma", "n20000"))) == {"Lgamma": "unsupported"}


def test_sizes_that_square_at_every_step_stay_bounded():
    members = [fed("n0", 3)]
    for n in range(100):
        members += [node(f"s{n}", "Shape", f"n{n}"), node(f"n{n + 1}", "Tile", f"n{n}", f"s{n}")]
    tensors = infer(members, model(*members).graph.tensors)
    assert (tensors["n2:0"].shape, tensors["n100:0"].shape) == ((81,), (None,))
