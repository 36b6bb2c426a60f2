"""Elements that are computed from constants, and the bounds on them."""

import subprocess
import sys

import onnx
import onnx.parser
import pytest

from bot.conditions.evaluate import Evaluator
from bot.conditions.language import parse
from bot.conditions.values import Unknown
from bot.core.graph import Node, Tensor
from bot.inference import tensorflow as propagator
from bot.inference.arithmetic import single
from tests.converters.tf2onnx.models import node, vector


def constant(name, value, dtype):
    return node(name, "Const", dtype=dtype, value=Tensor(dtype, (), True, (value,)))


@pytest.mark.parametrize(
    ("op", "left", "right", "dtype"),
    [
        ("Mul", 10.0, 0.7, "float32"),
        ("RealDiv", 0.9, 0.3, "float32"),
        ("Mul", 100.0, 0.29, "float32"),
        ("AddV2", 2048.0, 1.0, "float16"),
        ("Mul", 65536, 65537, "int32"),
        ("Sub", 1, 2, "uint8"),
    ],
)
def test_tensorflow_elements_are_computed_in_their_dtype(op, left, right, dtype):
    import tensorflow as tf

    x, y = tf.constant(left, dtype), tf.constant(right, dtype)
    expected = tf.cast(getattr(tf.raw_ops, op)(x=x, y=y), "int64").numpy().item()
    operands = [constant(name, tensor.numpy().item(), dtype) for name, tensor in (("x", x), ("y", y))]
    nodes = [*operands, node("z", op, "x", "y", T=dtype), node("out", "Cast", "z", SrcT=dtype, DstT="int64")]
    assert propagator.infer(nodes, {})["out:0"].values == (expected,)


def test_the_length_of_a_float_range_is_that_of_tensorflow():
    import tensorflow as tf

    bounds = [constant(name, single(value), "float32") for name, value in (("a", 0.0), ("b", 0.3), ("c", 0.1))]
    found = propagator.infer([*bounds, node("out", "Range", "a", "b", "c", Tidx="float32")], {})
    assert found["out:0"].shape == tuple(tf.range(0.0, 0.3, 0.1).shape)


def chain(step):
    return "\n".join(step.format(old=f"c{index}", new=f"c{index + 1}") for index in range(45))


GROWING = {
    "constants": "c0 = Constant <value = int64[1] {1}> ()\n" + chain("{new} = Concat <axis = 0> ({old}, {old})"),
    "shapes": "c0 = Shape (x)\n" + chain("{new} = Concat <axis = 0> ({old}, {old}, {old})"),
    "numbers": "c0 = Constant <value = int64[1] {3}> ()\n" + chain("{new} = Mul ({old}, {old})"),
    "axes": f"c0 = Constant <value = int64[2] {{1, 2}}> ()\nc45 = Transpose <perm = {[0] * 40}> (c0)",
}
SCAN_IN_LITTLE_MEMORY = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from bot import scan
for converter in ("tvm", "onnx2tf"):
    print(scan(sys.argv[1], converter=converter).models[0].verdict)
"""


@pytest.mark.parametrize("growing", GROWING)
def test_what_doubles_at_each_node_is_never_written_out(growing, tmp_path):
    header = '<ir_version: 8, opset_import: ["": 17]> g (float[N, 4] x) => (int64[2] c45)'
    onnx.save(onnx.parser.parse_model(f"{header} {{ {GROWING[growing]} }}"), tmp_path / "model.onnx")
    command = [sys.executable, "-c", SCAN_IN_LITTLE_MEMORY, tmp_path / "model.onnx"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.split()) == 2
    assert "unreadable" not in done.stdout


def test_tensorflow_values_stop_at_their_limit():
    nodes = [vector("c0", 1), constant("axis", 0, "int32")]
    nodes += [node(f"c{n + 1}", "ConcatV2", f"c{n}", f"c{n}", "axis", N=2, T="int32") for n in range(70)]
    found = propagator.infer(nodes, {})
    assert (found["c3:0"].values, found["c40:0"].values, found["c40:0"].shape) == ((1,) * 8, None, (2**40,))


@pytest.mark.parametrize(
    "condition",
    [
        "len([[0] * attr('n')] * attr('n')) > 0",
        "len([[1 for b in range(attr('n'))] for a in range(attr('n'))]) > 0",
        "prod(range(1, attr('n'))) > 0",
        "len(t20) > 0 and len([(t0 := [1]), " + ", ".join(f"(t{n + 1} := t{n} + t{n})" for n in range(20)) + "]) > 0",
        "len([(t0 := 3), " + ", ".join(f"(t{n + 1} := t{n} * t{n})" for n in range(20)) + "]) > 0 and t20 > 0",
    ],
)
def test_a_condition_whose_values_outgrow_the_limit_is_unknown(condition):
    evaluator = Evaluator(Node("n", "Op", attrs={"n": 1000}), {}, 13)
    answer = evaluator.holds(parse(condition))
    assert isinstance(answer, Unknown)
