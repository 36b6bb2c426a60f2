import numpy as np
import onnx

from bot.reproduce.onnx import cutting, graphs


def test_a_cut_makes_no_output_with_a_leading_slash_and_its_nodes_keep_their_keys():
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 18]>
        g (float[2] x) => (float[2] y) { a = Relu(x) b = Sin(a) y = Add(a, b) }""")
    for node in model.graph.node:
        for names in (node.input, node.output):
            names[:] = [{"a": "/net/a", "b": "/net/b"}.get(name, name) for name in names]
    kept = [graphs.key_of(node) for node in model.graph.node[:2]]

    cutting.cut(model, {"x": np.ones(2, np.float32)}, set(kept), "folded")

    assert [value.name for value in model.graph.output] == ["net/b"]
    assert [graphs.key_of(node) for node in model.graph.node] == kept
