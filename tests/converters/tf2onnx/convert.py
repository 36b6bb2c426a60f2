"""Run in tf2onnx's environment: writes the models of graphs.py to a folder, with what the converter makes of each."""

import json
import logging
import sys
from pathlib import Path

import graphs
import numpy as np
import onnxruntime
import tensorflow as tf
import unpredicted_graphs  # noqa: F401  (it adds to the tables of graphs.py)
from tf2onnx import handler, optimizer, tf_loader, tfonnx


def blockers(load, opset):
    """The ops that have no handler or whose handler raises, and whether the conversion fails at all."""
    found = set()
    map_nodes = tfonnx.tensorflow_onnx_mapping

    def watch(op, function):
        def watched(*arguments, **options):
            try:
                function(*arguments, **options)
            except Exception:
                found.add(op)

        return watched

    def watched_mapping(graph, handlers, *arguments, **options):
        handlers = {op: (watch(op, function), extra) for op, (function, extra) in handlers.items()}
        result = map_nodes(graph, handlers, *arguments, **options)
        found.update(result[1])
        return result

    tfonnx.tensorflow_onnx_mapping = watched_mapping
    try:
        graph_def, inputs, outputs, *tables = load()
        with tf.Graph().as_default() as graph:
            tf.import_graph_def(graph_def, name="")
            options = {"initialized_tables": tables[0]} if tables else {}
            result = tfonnx.process_tf_graph(graph, opset=opset, input_names=inputs, output_names=outputs, **options)
        model = None if found else optimizer.optimize_graph(result).make_model("test")
    except Exception as error:
        return {"blocked": True, "ops": None, "error": repr(error)[:200]}
    finally:
        tfonnx.tensorflow_onnx_mapping = map_nodes
    return {"blocked": bool(found), "ops": sorted(found), "loads": not found and loads(model)}


def loads(model):
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString())
        checked_only_in_a_run = "split", "Roll", "ClipByValue", "LSTM"
        if any(node.name.startswith(checked_only_in_a_run) for node in model.graph.node):
            shapes = {x.name: [n if isinstance(n, int) else 4 for n in x.shape] for x in session.get_inputs()}
            session.run(None, {name: np.ones(shape, np.float32) for name, shape in shapes.items()})
    except Exception:
        return False
    return True


def convert_graph(path, build, opset):
    with tf.Graph().as_default() as graph:
        outputs = [tf.identity(build(), "output").name]
    inputs = [op.outputs[0].name for op in graph.get_operations() if op.type == "Placeholder"]
    path.write_bytes(graph.as_graph_def().SerializeToString())
    return {"outputs": outputs} | blockers(lambda: tf_loader.from_graphdef(str(path), inputs, outputs), opset)


def convert_saved_model(path, build, opset):
    module = build()
    tf.saved_model.save(module, str(path), module.run)
    return blockers(lambda: tf_loader.from_saved_model(str(path), None, None, return_initialized_tables=True), opset)


def registry():
    opsets = handler.tf_op.get_opsets()
    return [
        [op, domain, since, options.get("onnx_op"), function.__func__.__code__.co_firstlineno]
        for domain in opsets
        for since, handlers in enumerate(opsets[domain])
        for op, (function, options) in handlers.items()
    ]


def main(folder):
    (folder / "registry.json").write_text(json.dumps(registry()))
    onnxruntime.set_default_logger_severity(4)
    logging.disable(logging.ERROR)
    results = {}
    for convert, models in ((convert_saved_model, graphs.SAVED_MODELS), (convert_graph, graphs.GRAPHS)):
        for name, (build, opset) in models.items():
            results[name] = {"opset": opset} | convert(folder / name, build, opset)
    (folder / "results.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
