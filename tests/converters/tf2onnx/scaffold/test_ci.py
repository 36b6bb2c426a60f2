"""The versions and opsets of a checkout's own CI."""

import pytest

from bot.scaffold import plan, requirements
from tests.github.cases import small_tf2onnx
from tests.scaffold.checkouts import WORKFLOW, add_workflow

PINS = {"tensorflow": "2.15.0", "onnx": "1.16.1", "onnxruntime": "1.16.3"}


@pytest.fixture
def root(tmp_path):
    return small_tf2onnx(tmp_path)


def test_the_newest_versions_of_the_matrix_are_installed_and_each_opset_is_run(root):
    add_workflow(root)
    needed = requirements(root)
    assert (needed.pins, needed.python) == (PINS, "3.11") and "onnxruntime==1.16.3" in needed.packages
    test = plan("Erfc", root).test
    assert (test.variables["TF2ONNX_TEST_OPSET"], test.reruns) == ("15", ({"TF2ONNX_TEST_OPSET": "18"},))


def test_other_versions_than_those_of_the_ci_are_pointed_out(root):
    add_workflow(root)
    planned = plan("Erfc", root)
    assert "are from `.github/workflows/unit_test_ci.yml`" in planned.describe_run("passed", PINS)
    assert "not run with onnx 1.16.1," in planned.describe_run("passed", PINS | {"onnx": "1.20.0"})


@pytest.mark.parametrize("text", ["", "a: [", "- 1", WORKFLOW.replace("'1.16.3'", "'1.16.3 --index-url x'")])
def test_a_workflow_that_does_not_name_them_all_pins_nothing(root, text):
    add_workflow(root, text)
    assert requirements(root).workflow is None and "onnxruntime" in requirements(root).packages
