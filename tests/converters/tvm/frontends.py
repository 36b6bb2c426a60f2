"""Small frontends, written in the idioms of TVM's own."""

RELAY_IMPORTER = """
_identity_list = []
_freezed_graph_pruned_op_list = ["ReadVariableOp", "VariableV2"]
_control_flow_nodes = ["Merge", "Switch"]


class GraphProto:
    def _parse_import_prerequisites(self, graph):
        for node in graph.node:
            if node.op == "Placeholder" or node.op == "Const":
                pass
            elif node.op in ["PartitionedCall", "StatefulPartitionedCall"]:
                pass
"""

RELAY_OPS = """
def _get_param(params, input_node):
    return params[input_node.name_hint].numpy()


def _where():
    def _impl(inputs, attr, params, mod):
        return AttrCvt(op_name="where")(inputs, attr)

    return _impl


def _padded(allowed):
    def _impl(inputs, attr, params, mod):
        attr["mode"] = attr["mode"].decode("utf-8")
        if attr["mode"] != allowed:
            raise tvm.error.OpAttributeInvalid("unsupported mode")
        return _op.nn.mirror_pad(inputs[0], _get_param(params, inputs[1]))

    return _impl


def _unwritten():
    def _impl(inputs, attr, params, mod):
        data = inputs[0]
        raise NotImplementedError("left to write")

    return _impl


_convert_map = {
    'Abs'      : AttrCvt('abs'),
    "Identity": AttrCvt("copy"),
    "Lgamma": _unwritten(),
    "MirrorPad": _padded("REFLECT"),
    "Select": _where(),
    # "SelectV2": _where(),
}
"""

RELAX = """
from tvm import relax


class OnnxOpConverter:
    @classmethod
    def get_converter(cls, opset):
        versions = sorted([int(d[7:]) for d in dir(cls) if "_impl_v" in d] + [opset])
        return getattr(cls, f"_impl_v{versions[max([i for i, v in enumerate(versions) if v == opset]) - 1]}")


class Pool(OnnxOpConverter):
    @classmethod
    def _impl_v1(cls, bb, inputs, attr, params):
        assert len(inputs[0].struct_info.shape) == 4
        return relax.op.nn.max_pool2d(inputs[0])


class MaxPool(Pool):
    name = "max_pool"


class TopK(OnnxOpConverter):
    @classmethod
    def _impl_v10(cls, bb, inputs, attr, params):
        return relax.op.topk(inputs[0], 1)

    @classmethod
    def _impl_v11(cls, bb, inputs, attr, params):
        if not isinstance(inputs[1], relax.Constant):
            raise ValueError("k is not known")
        return relax.op.topk(inputs[0], int(inputs[1].data.numpy()))


class Det(OnnxOpConverter):
    @classmethod
    def _impl_v11(cls, bb, inputs, attr, params):
        raise NotImplementedError("left to write")


def _get_convert_map():
    return {
        "MaxPool": MaxPool,
        "TopK": TopK,
        "Det": Det,
        # "Loop": Loop,
    }
"""


def write(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    return root


def relay_checkout(root, ops=RELAY_OPS):
    folder = "python/tvm/relay/frontend"
    return write(root, {f"{folder}/tensorflow.py": RELAY_IMPORTER, f"{folder}/tensorflow_ops.py": ops})


def relax_checkout(root, text=RELAX):
    return write(root, {"python/tvm/relax/frontend/onnx/onnx_frontend.py": text})
