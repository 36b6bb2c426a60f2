"""What onnxruntime says about tf2onnx's results."""

import numpy as np
import onnx
import tensorflow as tf

from tests.known_errors.cases.harness import failing, follow
from tests.known_errors.cases.tensorflow_models import DATA, assert_runs, converted, session


def ort_newer_ir_version():
    model = converted()
    model.ir_version = 99
    onnx.save(model, "model.onnx")
    with failing():
        session()
    follow()
    assert_runs()


def ort_newer_opset():
    model = converted()
    model.opset_import[0].version = 99
    onnx.save(model, "model.onnx")
    with failing():
        session()
    converted(opset=15)
    assert_runs()


def ort_input_type():
    converted()
    data = np.ones((1, 4))
    with failing():
        assert_runs(data)
    assert_runs(follow(data=data)["data"])


def ort_input_shape():
    converted(signature=[tf.TensorSpec([1, 4])])
    for shape in ((4,), (2, 4)):
        with failing():
            assert_runs(np.ones(shape, "float32"))
    follow(session=session())
    assert_runs(np.ones(session().get_inputs()[0].shape, "float32"))
    converted(signature=[tf.TensorSpec([None, 4])])
    assert_runs(np.ones((2, 4), "float32"))


def ort_input_name():
    converted()
    for names in (["input:0"], ["input", "mask"]):
        with failing():
            session().run(None, dict.fromkeys(names, DATA))
    assert session().run(None, dict.fromkeys(follow(session=session())["names"], DATA))


def ort_output_name():
    converted()
    with failing():
        session().run(["scores"], {"input": DATA})
    assert session().run(follow(session=session())["names"], {"input": DATA})


def ort_input_not_an_array():
    converted()
    with failing():
        assert_runs(tf.constant(DATA))
    assert_runs(follow(data=tf.constant(DATA))["data"])


def ort_not_an_onnx_file():
    np.product = np.prod  # without which tf2onnx cannot write a large model on NumPy 2
    converted(lambda x: x @ np.ones((4, 1000), "float32"), large_model=True)
    with failing():
        session()
    follow()
    assert_runs(path="unpacked/__MODEL_PROTO.onnx")


def ort_custom_op():
    domain = "ai.onnx.converters.tensorflow"
    converted(tf.math.erfc, custom_ops={"Erfc": domain}, extra_opset=[onnx.helper.make_opsetid(domain, 1)])
    with failing():
        session()
    converted(lambda x: 1 - tf.math.erf(x))
    assert_runs()


def ort_unconverted_op():
    converted(tf.math.erfc)
    with failing():
        session()
    converted(lambda x: 1 - tf.math.erf(x))
    assert_runs()


def ort_type_not_allowed():
    signature = [tf.TensorSpec([1, 4], tf.uint8)]
    converted(lambda x: x + x, signature, opset=13)
    with failing():
        session()
    converted(lambda x: x + x, signature, opset=14)
    assert_runs(DATA.astype("uint8"))


def ort_no_kernel():
    signature = [tf.TensorSpec([1, 4], tf.float64)]
    converted(tf.math.atan, signature)
    with failing():
        session()
    converted(lambda x: tf.math.atan(tf.cast(x, tf.float32)), signature)
    assert_runs(DATA.astype("float64"))
