"""The recipes for ONNX ops: their arithmetic against onnxruntime, and the handlers that TVM gets from them."""

import subprocess
import sys

import numpy as np
import onnx.parser
import pytest
from onnx import helper, numpy_helper

from bot import scan
from bot.catalog.choice import Choice
from bot.drafting.onnx.function_body import Step, Value
from bot.drafting.onnx.harness import assert_same_output, one_node_case, reference_outputs
from bot.drafting.onnx.ops import OPSET, expand_recipe
from bot.drafting.onnx.recipe import FOLDER, recipe_of
from bot.drafting.writing import snake_case
from bot.reproduce import reproduce
from bot.scaffold import has_working_handler, plan
from tests.drafting.onnx.checkouts import copy_converter, failures, scaffold
from tests.drafting.onnx.unseen_nodes import GENERATORS, unseen_node
from tests.support import converter_python, on_request, site_packages

OPS = list(GENERATORS)
# As PyTorch exports a bidirectional LSTM that feeds a GRU: batch first outside, with zeros for the initial states.
NETWORK = """<ir_version: 8, opset_import: ["": 17]>
tagger (float[2, 3, 4] x) => (float[2, 3, 5] y)
<int64[3] joined = {0, 0, -1}, int64[1] direction = {1}, int64[3] state = {2, 2, 3}>
{
    zeros = ConstantOfShape(state)
    by_time = Transpose<perm = [1, 0, 2]>(x)
    both, h, c = LSTM<direction = "bidirectional", hidden_size = 3>(by_time, W, R, B, "", zeros, zeros)
    by_batch = Transpose<perm = [0, 2, 1, 3]>(both)
    features = Reshape(by_batch, joined)
    states, last = GRU<hidden_size = 5, linear_before_reset = 1>(features, GW, GR, GB)
    squeezed = Squeeze(states, direction)
    y = Transpose<perm = [1, 0, 2]>(squeezed)
}"""
WEIGHTS = {"W": (2, 12, 4), "R": (2, 12, 3), "B": (2, 24), "GW": (1, 15, 6), "GR": (1, 15, 5), "GB": (1, 30)}


def through_recipe(op, inputs, attributes, constants=(), outputs=1):
    """What onnxruntime computes for the ops that the recipe expands the node into."""
    values = [
        None if array is None else Value(f"x{i}", array.dtype, array.shape, array if i in constants else None)
        for i, array in enumerate(inputs)
    ]
    node = Step(op, OPSET, attributes, values, [Value(f"y{i}", None, ()) for i in range(outputs)])
    steps, results = expand_recipe(node, recipe_of(op).load().convert)
    known = {value.name: value.constant for step in steps for value in step.inputs if value.constant is not None}
    fed = [(value, array) for value, array in zip(values, inputs, strict=True) if value and value.constant is None]
    graph = helper.make_graph(
        [
            helper.make_node(s.op, [v.name for v in s.inputs], [v.name for v in s.outputs], **s.attributes)
            for s in steps
        ],
        op,
        [helper.make_tensor_value_info(v.name, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape) for v, _ in fed],
        [helper.make_empty_tensor_value_info(value.name) for value in results],
        [numpy_helper.from_array(array, name) for name, array in known.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=8)
    return reference_outputs(model, {value.name: array for value, array in fed})


def test_every_recipe_has_random_nodes():
    assert sorted(path.stem for path in FOLDER.glob("[a-z]*.py")) == sorted(map(snake_case, OPS))


@pytest.mark.parametrize("op", OPS)
def test_a_recipe_gives_onnxruntimes_results_on_random_nodes(op):
    for seed in range(20):
        inputs, attributes, options = unseen_node(op, seed)
        _, _, expected = one_node_case(op, OPSET, inputs, attributes, **options)
        for actual, wanted in zip(through_recipe(op, inputs, attributes, **options), expected, strict=True):
            assert_same_output(actual, wanted)


@pytest.mark.parametrize(
    ("op", "shapes", "attributes", "message"),
    [
        ("GRU", [(2, 1, 1), (1, 3, 1), (1, 3, 1)], {"activations": ["HardSigmoid", "Tanh"]}, "only supports Sigmoid"),
        ("GRU", [(2, 1, 1), (1, 3, 1), (1, 3, 1)], {"direction": "sideways"}, "invalid direction"),
        ("LSTM", [(0, 1, 1), (1, 4, 1), (1, 4, 1)], {}, "non-zero sequence length"),
        ("LSTM", [(2, 1, 1), (1, 4, 1), (1, 4, 1)], {"layout": 1}, "layout=1"),
        ("ConvInteger", [(2, 1, 3), (1, 1, 1), (2,)], {}, "single x_zero_point"),
    ],
)
def test_a_recipe_refuses_what_it_does_not_cover(op, shapes, attributes, message):
    with pytest.raises(ValueError, match=message):
        through_recipe(op, [np.zeros(shape, "float32") for shape in shapes], attributes)


def test_a_recipe_is_not_built_on_a_missing_handler(tmp_path):
    root = copy_converter("tvm", tmp_path, without=["Tanh"])
    registry = Choice(source=root).registry()
    assert [op for op in OPS if not has_working_handler(op, registry)] == ["LSTM", "GRU"]


@pytest.fixture(scope="module")
def tvm(tmp_path_factory):
    root = copy_converter("tvm", tmp_path_factory.mktemp("tvm"))
    return root, scaffold(root, OPS)


def test_tvms_handlers_pass_their_tests(tvm):
    root, plans = tvm
    assert {each.result for each in plans.values()} == {"working"}
    assert failures("tvm", root, plans) == dict.fromkeys(OPS)


def test_tvms_handlers_are_as_its_linter_wants_them(tvm):
    root, plans = tvm
    (root / "ruff.toml").write_text('line-length = 100\nlint.isort.known-first-party = ["tvm"]\n')
    added = [line for each in plans.values() for line in each.patch.splitlines() if line.startswith("+")]
    assert max(map(len, added)) <= 101
    for command in (["format", "--diff"], ["check", "--select=F,I"]):
        subprocess.run([sys.executable, "-m", "ruff", *command, *plans["LSTM"].files], cwd=root, check=True)


def test_a_recurrent_network_goes_from_blocked_to_matching(tvm, tmp_path):
    model, rng = onnx.parser.parse_model(NETWORK), np.random.default_rng(0)
    for name, shape in WEIGHTS.items():
        model.graph.initializer.append(numpy_helper.from_array(rng.uniform(-1, 1, shape).astype("float32"), name))
    onnx.save(model, path := tmp_path / "tagger.onnx")

    def blocking_ops(source):
        [report] = scan(path, source=source).to_dict()["models"]
        return sorted(finding["op"] for finding in report["findings"] if finding["status"] == "violated")

    assert (blocking_ops(site_packages("tvm")), blocking_ops(tvm[0])) == (["GRU", "LSTM"], [])
    report = reproduce(path, source=tvm[0], python=converter_python("tvm"), output=tmp_path / "out", quick=True)
    assert report.outcome == "matches"


@on_request
@pytest.mark.parametrize("environment", ["onnx2tf-1", "onnx2tf-2"])
def test_an_onnx2tf_that_lacks_a_recurrent_op_gets_the_same_recipe(environment, tmp_path):
    root = copy_converter(environment, tmp_path, without=OPS)
    registry = Choice(source=root).registry()
    assert [op for op in OPS if has_working_handler(op, registry)] == ["LSTM", "GRU"]
    assert failures(environment, root, scaffold(root, ["LSTM", "GRU"])) == {"LSTM": None, "GRU": None}


def test_a_checkout_with_tvms_own_tests_gets_no_second_harness(tmp_path):
    root = copy_converter("tvm", tmp_path)
    tests = root / "tests/python/relax/test_frontend_onnx.py"
    tests.parent.mkdir(parents=True)
    imports = "import numpy as np\nimport onnx\nimport pytest\nfrom onnx import helper\n"
    tests.write_text(
        f"{imports}\nrg = np.random.default_rng(0)\n\n\ndef check_correctness(*_, **__):\n    seen.append(_)\n"
    )
    planned = plan("ConvInteger", root)
    names = {"seen": []}
    exec(planned.changes[-1].after, names)
    names["test_conv_integer"]()
    assert "one_node_case" not in names and len(names["seen"]) == 3
    for model, feeds in names["seen"]:
        model.ir_version = 8
        assert reference_outputs(model, feeds)[0].dtype == np.int32
