import onnx
import tensorflow as tf
from onnx import helper

from bot import scan
from tests.analyzers.builders import write_graphdef

MATRIX = (tf.float32, [2, 4])


def dense(x):
    return tf.matmul(x, tf.ones([4, 4]))


def test_the_lowest_opset_and_a_cut_share_one_command(tmp_path):
    def build(x):
        return tf.math.digamma(tf.cumsum(dense(tf.math.lgamma(x)), 1) * 2)

    path = write_graphdef(tmp_path / "MODEL.pb", build, x=MATRIX)
    opset, cut = scan(path, opset=9).models[0].fixes
    assert opset.text.startswith("Opset 11 is the lowest that takes `Cumsum`")
    assert cut.text.endswith("convert from `Lgamma:0` to `mul:0`.")
    assert opset.command is None
    assert "--opset 11" in cut.command


def test_a_blocker_in_the_middle_is_not_cut_off(tmp_path):
    (model,) = scan(write_graphdef(tmp_path / "m.pb", lambda x: dense(tf.math.lgamma(dense(x))), x=MATRIX)).models
    assert model.fixes == ()
    (finding,) = model.findings
    assert finding.needs_handler
    assert finding.neighbours == (("MatMul",), ("MatMul",))


def test_a_constraint_that_a_later_opset_lifts_gets_that_opset(tmp_path):
    path = write_graphdef(tmp_path / "m.pb", lambda x, axis: tf.reduce_sum(x, axis), x=MATRIX, axis=(tf.int32, [1]))
    (finding,) = scan(path, opset=11).models[0].findings
    assert (finding.kind, finding.advice) == ("constraint", "Convert with opset 13.")


def test_an_op_of_a_later_release_gets_an_upgrade(tmp_path):
    path = write_graphdef(tmp_path / "m.pb", lambda x: tf.reverse(x, [1]), x=MATRIX)
    (model,) = scan(path, converter="tf2onnx==1.5.1", opset=10).models
    assert [(finding.advice, finding.needs_handler) for finding in model.findings] == [
        ("Added in 1.5.2: upgrade.", False)
    ]
    assert model.fixes[0].command == 'pip install -U "tf2onnx>=1.17.0"'  # the release that was scanned


def test_no_upgrade_is_advised_if_the_latest_release_refuses_this_use(tmp_path):
    path = write_graphdef(tmp_path / "m.pb", tf.reverse, tensor=MATRIX, axis=(tf.int32, [1]))
    (model,) = scan(path, converter="tf2onnx==1.5.1", opset=10).models
    assert model.fixes == ()
    assert model.blockers[0].advice.startswith("A handler was added in 1.5.2, but tf2onnx 1.17.0 refuses this use")


def test_python_code_in_a_graph_wants_no_handler(tmp_path):
    path = write_graphdef(tmp_path / "m.pb", lambda x: tf.compat.v1.py_func(abs, [x], tf.float32), x=MATRIX)
    (finding,) = scan(path).models[0].findings
    assert "calls Python code" in finding.message
    assert not finding.needs_handler


def test_a_cut_is_offered_only_where_the_converter_can_make_it(tmp_path):
    nodes = [helper.make_node("MatMul", ["x", "x"], ["m"]), helper.make_node("Unheard", ["m"], ["y"])]
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [2, 2]) for name in "xy")
    onnx.save(helper.make_model(helper.make_graph(nodes, "g", [x], [y])), tmp_path / "m.onnx")
    cutting, whole = (scan(tmp_path / "m.onnx", converter=name).models[0] for name in ("onnx2tf", "tvm"))
    assert "convert from `x` to `m`" in cutting.fixes[0].text
    assert whole.blockers
    assert not whole.fixes
