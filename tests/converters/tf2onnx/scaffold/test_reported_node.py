"""A node of the reporter's model as the first test case."""

import ast
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.converters.tf2onnx.scaffold import backend_tests
from bot.core.examples import InputExample, NodeExample
from bot.definitions import definition
from bot.drafting.tensorflow.reported import UnrepeatableError, reported_call
from bot.scaffold import plan
from bot.scaffold.examples import read_examples, write_examples
from tests.scaffold.checkouts import copy_tf2onnx, dilation_model
from tests.support import converter_python, optriage

IMAGES = InputExample(dtype="float32", shape=(1, 8, 8, 3))
FILTER = InputExample(dtype="float32", shape=(3, 3, 3), is_constant=True)
SETTINGS = {"strides": [1, 1, 1, 1], "rates": [1, 1, 1, 1], "padding": "SAME"}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return copy_tf2onnx(tmp_path_factory.mktemp("tf2onnx"))


def test_the_first_case_has_the_nodes_settings_and_none_of_its_weights_or_names(root, tmp_path):
    model = tmp_path / "model.pbtxt"
    model.write_text(dilation_model())
    options = ["--python", converter_python("tf2onnx-ci"), "--dry-run", "--format", "json"]

    answer = json.loads(optriage("scaffold", "Dilation2D", "--source", root, "--model", model, *options).stdout)

    assert (answer["result"], answer["verified"]) == ("working", "passed"), answer["reason"]
    assert answer["versions"]["tensorflow"] == "2.15.0"
    first_case = answer["patch"].partition("def test_dilation2d")[2].partition("self._run_test_case")[0]
    assert "tf_placeholder(tf.float64, [None, 9, 11, 1]" in first_case and "rates=[1, 2, 3, 1]" in first_case
    assert "np.random.uniform(-1, 1, [2, 1, 1]).astype(np.float64)" in first_case
    assert "0.4375" not in answer["patch"] and "secret" not in answer["patch"]


def test_a_file_that_is_no_model_is_an_error(root, tmp_path):
    (tmp_path / "notes.pb").write_text("not a model")
    done = optriage("scaffold", "Erfc", "--source", root, "--model", tmp_path / "notes.pb", "--dry-run")
    assert (done.returncode, done.stdout) == (2, "") and "notes.pb" in done.stderr


@pytest.mark.parametrize(
    ("op", "example", "reason"),
    [
        ("Dilation2D", NodeExample((IMAGES, FILTER), SETTINGS | {"padding": '"); import os #'}), "short word"),
        ("Erfc", NodeExample((IMAGES._replace(shape=None),), {}), "rank"),
        ("Erfc", NodeExample((IMAGES._replace(shape=(10**6, 10**6)),), {}), "elements"),
        ("Real", NodeExample((IMAGES._replace(dtype="complex64"),), {}), "alone"),
    ],
)
def test_a_node_that_cannot_be_repeated_is_left_out_with_the_reason(root, op, example, reason):
    planned = plan(op, root, examples={op: example})
    assert planned.result == "working" and "reported model" not in planned.patch
    assert reason in planned.test_notes[0]


def test_a_case_that_tensorflow_refused_is_left_out(root):
    examples = {"Dilation2D": NodeExample((IMAGES, FILTER), SETTINGS)}
    assert "reported model" in plan("Dilation2D", root, examples=examples, match="cases=0").patch
    assert "reported model" not in plan("Dilation2D", root, examples=examples, match="cases=").patch


SCALARS = st.none() | st.booleans() | st.integers(-2, 4) | st.floats() | st.text("ab\"'\\\n()#", max_size=5)
VALUES = SCALARS | st.lists(SCALARS, max_size=3)
TENSORS = st.tuples(st.just("int32") | VALUES, st.lists(st.integers(1, 2), max_size=1) | VALUES, VALUES, VALUES)
OWN_NAMES = {"self", "np", "tf", "tf_placeholder", "func", "float", "x_", "data", "data_val", "filter_value"}


@given(st.tuples(TENSORS, TENSORS), st.fixed_dictionaries(dict.fromkeys(SETTINGS, VALUES)))
def test_whatever_an_example_holds_becomes_a_literal_or_is_refused(inputs, attrs):
    for example in read_examples(json.dumps({"Dilation2D": [inputs, attrs]})).values():
        try:
            call = reported_call(definition("tensorflow", "Dilation2D"), example)
        except UnrepeatableError:
            continue
        tree = ast.parse(backend_tests.statements([call]))
        names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and not node.id.startswith("_")}
        assert names <= OWN_NAMES | {"filter_value_val"}


def test_examples_pass_between_steps_unchanged():
    examples = {"Dilation2D": NodeExample((IMAGES, FILTER._replace(values=(1.5,))), SETTINGS)}
    assert read_examples(write_examples(examples)) == examples
