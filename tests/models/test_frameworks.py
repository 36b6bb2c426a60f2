"""Files written by real TensorFlow, Keras and onnx, which are also the reference for values."""

import numpy as np
import onnx
import pytest
import tensorflow as tf
from google.protobuf import text_format
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import bot.models.onnx
from bot.core.graph import Tensor
from bot.models.files import read_path
from bot.models.limits import MAX_VALUES
from bot.models.tflite.decoding import decode
from bot.models.tflite.encoding import encode
from tests.models.samples import read_one

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split()  # noqa: SIM905
values = st.sampled_from(DTYPES).flatmap(
    lambda dtype: arrays.arrays(
        dtype,
        arrays.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=40),
        elements=arrays.from_dtype(np.dtype(dtype), allow_nan=False),
    )
)


def expected(array):
    kept = tuple(array.ravel().tolist()) if array.size <= MAX_VALUES else None
    return Tensor(array.dtype.name, array.shape, True, kept)


def saved(proto, as_text):
    return text_format.MessageToString(proto).encode() if as_text else proto.SerializeToString()


def constant_graph(tensor):
    graph = tf.compat.v1.GraphDef()
    graph.node.add(name="c", op="Const").attr["value"].tensor.CopyFrom(tensor)
    return graph


@given(values, st.booleans())
def test_tensorflow_constants(array, as_text):
    graph = constant_graph(tf.make_tensor_proto(array))
    assert read_one(saved(graph, as_text)).graph.tensors["c:0"] == expected(array)


@pytest.mark.parametrize("listed", [[], [7], [7, 8]])
@pytest.mark.parametrize("dtype", [tf.int32, tf.float32, tf.bfloat16, tf.bool])
def test_a_short_list_is_filled_as_tensorflow_does(listed, dtype):
    tensor = tf.make_tensor_proto(np.array(listed[:1], dtype.as_numpy_dtype))
    for value in listed[1:]:
        tensor.MergeFrom(tf.make_tensor_proto(np.array(value, dtype.as_numpy_dtype)))
    tensor.tensor_shape.dim[0].size = 4
    found = read_one(constant_graph(tensor).SerializeToString()).graph.tensors["c:0"]
    assert found.values == tuple(tf.io.parse_tensor(tensor.SerializeToString(), dtype).numpy().tolist())


@pytest.mark.parametrize("as_text", [False, True])
def test_a_dropped_string_is_not_read_as_empty(as_text):
    graph = constant_graph(tf.make_tensor_proto(b'\\"' * 50_000))
    assert read_one(saved(graph, as_text)).graph.tensors["c:0"] == Tensor("string", (), True, None)


@given(values, st.booleans(), st.booleans())
def test_onnx_initializers(array, raw, as_text):
    dtype = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
    tensor = onnx.helper.make_tensor("c", dtype, array.shape, array.tobytes() if raw else array.ravel(), raw)
    graph = onnx.helper.make_graph([onnx.helper.make_node("Identity", ["c"], ["y"])], "g", [], [], [tensor])
    assert read_one(saved(onnx.helper.make_model(graph), as_text)).graph.tensors["c"] == expected(array)


def test_onnx_infers_shapes_without_the_weights():
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
        g (float[6, 100] x) => (float[?, ?] y) <int64[2] shape = {3, -1}> { p = MatMul(x, w) y = Reshape(p, shape) }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((100, 50), np.float32), "w"))
    data = bot.models.onnx.inference_bytes(read_one(model.SerializeToString()))
    inferred = onnx.shape_inference.infer_shapes(data, strict_mode=True)
    assert bot.models.onnx.declared_tensors(inferred.graph.output)["y"].shape == (3, 100)


def test_a_checkpoint_is_read_by_its_meta_graph(tmp_path):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.math.lgamma(tf.Variable([1.5]))
        session.run(tf.compat.v1.global_variables_initializer())
        tf.compat.v1.train.Saver().save(session, str(tmp_path / "model.ckpt"))
    (model,) = read_path(tmp_path)
    assert model.format == "metagraph"
    assert "Lgamma" in {node.op for node in model.walk()}
    (tmp_path / "model.ckpt.meta").unlink()
    assert [file.format for path in tmp_path.iterdir() for file in read_path(path)] == ["checkpoint"] * 3


@pytest.mark.parametrize("name", ["model.h5", "model.keras"])
def test_the_command_for_a_keras_file_exports_a_readable_model(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tf.keras.Sequential([tf.keras.Input((2,)), tf.keras.layers.Dense(1)]).save(name)
    (file,) = read_path(tmp_path / name)
    assert file.format == "keras"
    exec(file.command.split('"')[1])
    (model,) = read_path(tmp_path / "saved_model")
    assert "MatMul" in {node.op for node in model.walk()}
    assert "serving_default" in model.signatures


def test_a_tflite_file_is_read_as_tensorflows_interpreter_reads_it():
    def network(images):
        return tf.math.erf(tf.nn.relu6(tf.nn.conv2d(images, tf.ones([3, 3, 4, 8]), 2, "VALID")))[:, 1:]

    function = tf.function(network, autograph=False).get_concrete_function(tf.TensorSpec([None, 8, 8, 4]))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], tf.Module())
    converter.target_spec.supported_ops |= {tf.lite.OpsSet.SELECT_TF_OPS}
    content = converter.convert()
    model = read_one(content)
    convolution, erf, _ = model.graph.nodes
    assert [node.op for node in model.graph.nodes] == ["TFL_CONV_2D", "Erf", "TFL_STRIDED_SLICE"]
    assert (convolution.attrs["stride_h"], convolution.attrs["fused_activation_function"]) == (2, "RELU6")
    assert erf.attrs["T"] == "float32"
    for copy in (content, encode(decode(content))):
        details = tf.lite.Interpreter(model_content=copy).get_tensor_details()
        assert {
            name: (tensor.dtype, [size or -1 for size in tensor.shape]) for name, tensor in model.graph.tensors.items()
        } == {tensor["name"]: (tensor["dtype"].__name__, list(tensor["shape_signature"])) for tensor in details}


def test_a_graph_cut_between_two_nodes_is_refused_as_by_tensorflow():
    graph = tf.compat.v1.GraphDef()
    graph.node.add(name="y", op="Relu", input=["x"]).attr["T"].type = tf.float32.as_datatype_enum
    with tf.Graph().as_default(), pytest.raises(ValueError, match="Unknown input node"):
        tf.import_graph_def(graph)
    assert "lacks the node `x`" in read_one(graph.SerializeToString()).error
