import tensorflow as tf
from onnx import helper


def write_graphdef(path, build, **placeholders):
    """A frozen graph whose output `y` is `build` applied to placeholders, each given as (dtype, shape)."""
    with tf.Graph().as_default() as graph:
        inputs = {name: tf.compat.v1.placeholder(*spec, name=name) for name, spec in placeholders.items()}
        tf.identity(build(**inputs), name="y")
    path.write_bytes(graph.as_graph_def().SerializeToString())
    return path


def write_onnx(path, op, opset, inputs, **attributes):
    """A model of one node. `inputs` maps names to (ONNX element type, shape)."""
    declared = [helper.make_tensor_value_info(name, *spec) for name, spec in inputs.items()]
    node = helper.make_node(op, list(inputs), ["y"], **attributes)
    graph = helper.make_graph([node], "test", declared, [helper.make_empty_tensor_value_info("y")])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", opset)])
    path.write_bytes(model.SerializeToString())
    return path
