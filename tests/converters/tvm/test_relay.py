import pytest

from tests.converters.tvm.frontends import RELAY_OPS, relay_checkout
from tests.converters.tvm.graphs import findings, node


@pytest.fixture
def source(tmp_path):
    return relay_checkout(tmp_path / "tvm")


def test_an_op_blocks_until_the_map_has_it(tmp_path, source):
    nodes = [node("s", "SelectV2", "x", "x", "x"), node("y", "Lgamma", "s")]
    assert findings(tmp_path, *nodes, source=source) == {"SelectV2": "violated", "Lgamma": "violated"}
    later = relay_checkout(tmp_path / "later", RELAY_OPS.replace('# "SelectV2"', '"SelectV2"'))
    assert findings(tmp_path, *nodes, source=later) == {"Lgamma": "violated"}


@pytest.mark.parametrize(
    ("paddings", "mode", "status"),
    [("c", "REFLECT", None), ("folded", "REFLECT", None), ("x", "REFLECT", "violated"), ("c", "SYMMETRIC", "violated")],
)
def test_guards_are_read_from_the_function_that_a_factory_returns(tmp_path, source, paddings, mode, status):
    nodes = [node("folded", "Identity", "c"), node("y", "MirrorPad", "x", paddings, mode=mode)]
    assert findings(tmp_path, *nodes, source=source, outputs=["y"]).get("MirrorPad") == status


def test_an_op_that_the_outputs_do_not_need_is_left_open(tmp_path, source):
    nodes = [node("unused", "Digamma", "x"), node("y", "Abs", "x")]
    assert findings(tmp_path, *nodes, source=source, outputs=["y"]) == {"Digamma": "unchecked"}


def test_an_op_that_only_the_second_importer_handles_is_left_open(tmp_path, source):
    second = source / "python/tvm/relay/frontend/tensorflow2_ops.py"
    second.write_text('_convert_map = {"TensorListStack": _tensorlist_stack()}')
    nodes = [node("stack", "TensorListStack", "x", "c"), node("y", "Abs", "stack")]
    assert findings(tmp_path, *nodes, source=source) == {"TensorListStack": "unchecked"}
