"""Converters that can no longer be installed, as small sources in their idioms."""

import ast

import pytest

from bot.catalog.choice import Choice
from bot.scaffold import apply, plan

RELAY = "python/tvm/relay/frontend/tensorflow.py"
RELAY_TESTS = "tests/python/frontend/tensorflow/test_forward.py"
SOURCES = {
    "relay": {
        "python/tvm/__init__.py": "",
        RELAY: """\
def _where():
    def _impl(inputs, attr, params):
        return AttrCvt("where")(inputs, attr)
    return _impl
    # the end of _where

_convert_map = {
    'Abs'    : AttrCvt('abs'),
    'Select' : _where(),
    'Tanh'   : AttrCvt('tanh')
}
""",
        RELAY_TESTS: "def compare_tf_with_tvm(*args): ...\n\n\nif __name__ == '__main__':\n    main()\n",
    },
    "keras2onnx": {
        "keras2onnx/main.py": "",
        "keras2onnx/__init__.py": "",
        "keras2onnx/ke2onnx/main.py": "",
        "keras2onnx/_consts.py": "class TYPES:\n    Select = 'Select'\n    Tile = 'Tile'\n",
        "keras2onnx/_builtin.py": "@converter_func(TYPES.Select)\ndef convert_tf_select(*args): ...\n",
        "tests/test_layers.py": "import numpy as np\n\n\ndef test_dense(runner): ...\n",
    },
    "tf2onnx 1.4": {
        "tf2onnx/utils.py": "PREFERRED_OPSET = 7\n",
        "tf2onnx/tfonnx.py": """\
import logging
def direct_op(ctx, node, name, args):
    return node
_OPSET_4 = {
    "Select": (direct_op, []),
}
""",
    },
}


def checkout(root, converter, tests=True):
    for path, text in SOURCES[converter].items():
        if tests or not path.startswith("tests/"):
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
    return root


@pytest.mark.parametrize("tests", [True, False])
@pytest.mark.parametrize("op", ["SelectV2", "Where", "CropAndResize", "Unique"])
@pytest.mark.parametrize("converter", SOURCES)
def test_a_template_is_registered_once_and_is_no_support(tmp_path, converter, op, tests):
    planned = plan(op, checkout(tmp_path, converter, tests))
    apply(planned)

    trees = {change.path: ast.parse(change.after) for change in planned.changes}
    path, *_, name = planned.test.target.split("::")
    assert name in [node.name for node in ast.walk(trees[path]) if isinstance(node, ast.FunctionDef)]
    registry = Choice(source=tmp_path).registry()
    assert [handler.stub for handler in registry.handlers[op]] == [True]
    assert (planned.result, registry.supports("Select"), plan(op, tmp_path).files) == ("template", True, [])


def test_relay_suggests_an_alias_in_the_files_own_idiom(tmp_path):
    planned = plan("SelectV2", checkout(tmp_path, "relay"))

    frontend, tests = (change.after.decode() for change in planned.changes)
    assert planned.files == [RELAY, RELAY_TESTS]
    assert "# the end of _where\n\n\ndef _select_v2():\n    def _impl(inputs, attr, params):\n" in frontend
    assert "# Untested suggestion: `_where()`, the handler of `Select`." in frontend
    assert "'Select' : _where(),\n    'SelectV2': _select_v2(),\n" in frontend
    assert tests.index("def test_forward_select_v2") < tests.index("__main__")
    assert planned.test_command.startswith("PYTHONPATH=python ")


def test_keras2onnx_gets_its_constant(tmp_path):
    apply(plan("SelectV2", checkout(tmp_path, "keras2onnx")))
    assert "'Select'\n    SelectV2 = 'SelectV2'\n    Tile" in (tmp_path / "keras2onnx/_consts.py").read_text()
