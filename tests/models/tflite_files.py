"""Small TensorFlow Lite files, built without TensorFlow."""

import numpy as np
from flatbuffers import flexbuffers

from bot.models import protos
from bot.models.tflite import schema
from bot.models.tflite.encoding import encode

LAST_ONE_BYTE_CODE = 127


class Subgraph:
    def __init__(self, file, name):
        self.file = file
        self.record = {"name": name, "tensors": [], "inputs": [], "outputs": [], "operators": []}

    def tensor(self, name, shape, dtype="float32", scales=0, **fields):
        record = {"name": name, "shape": list(shape), "type": dtype.upper(), "has_rank": True, **fields}
        if scales:
            record["quantization"] = {"scale": [0.375] * scales, "zero_point": [0] * scales}
        self.record["tensors"].append(record)
        return len(self.record["tensors"]) - 1

    def input(self, name, shape, dtype="float32", **fields):
        self.record["inputs"].append(self.tensor(name, shape, dtype, **fields))
        return self.record["inputs"][-1]

    def constant(self, name, values, dtype="int32", **fields):
        array = np.asarray(values, dtype)
        self.file.buffers.append({"data": array.tobytes()})
        return self.tensor(name, array.shape, dtype, buffer=len(self.file.buffers) - 1, **fields)

    def op(self, name, inputs, shape, dtype="float32", options=None, custom_options=None, **fields):
        """Returns the result's index; a `shape` of None stands for no result. `options` is (table, fields)."""
        outputs = []
        if shape is not None:
            outputs = [self.tensor(f"{name.lower()}_{len(self.record['operators'])}", shape, dtype, **fields)]
        operator = {"opcode_index": self.file.code_of(name), "inputs": inputs, "outputs": outputs}
        if options:
            operator["builtin_options_type"], operator["builtin_options"] = options
        if custom_options:
            operator["custom_options"] = bytes(flexbuffers.Dumps(custom_options))
        self.record["operators"].append(operator)
        return next(iter(outputs), None)

    def flex(self, name, inputs, shape, **attributes):
        node = protos.message_class("tensorflow.NodeDef")(op=name)
        for key, value in attributes.items():
            node.attr[key].CopyFrom(protos.message_class("tensorflow.AttrValue")(**value))
        # The writer stores the node as a string, and these bytes are all ASCII.
        return self.op(f"Flex{name}", inputs, shape, custom_options=[name, node.SerializeToString().decode("ascii")])

    def returns(self, *outputs):
        self.record["outputs"] = list(outputs)
        return self.file


class LiteFile:
    def __init__(self):
        self.codes, self.buffers, self.subgraphs = [], [{}], []

    def subgraph(self, name="main"):
        self.subgraphs.append(Subgraph(self, name))
        return self.subgraphs[-1]

    def code_of(self, name):
        builtins = schema.members("BuiltinOperator")
        code = {}
        if name not in builtins:
            code["custom_code"], name = name, "CUSTOM"
        code |= {"builtin_code": name, "deprecated_builtin_code": min(builtins.index(name), LAST_ONE_BYTE_CODE)}
        if code not in self.codes:
            self.codes.append(code)
        return self.codes.index(code)

    @property
    def record(self):
        subgraphs = [subgraph.record for subgraph in self.subgraphs]
        return {"version": 3, "operator_codes": self.codes, "subgraphs": subgraphs, "buffers": self.buffers}

    def content(self):
        return encode(self.record)

    def write(self, path):
        path.write_bytes(self.content())
        return path


def convolution(graph, images, activation="NONE", dtype="float32", scales=0, channels=2):
    """From [1, 4, 4, 2] to [1, 4, 4, channels]. Its weights are all 77."""
    weights = graph.constant("weights", np.full([channels, 1, 1, 2], 77), dtype, scales=scales)
    bias = graph.constant("bias", np.full([channels], 77), "float32")
    options = "Conv2DOptions", {"stride_h": 1, "stride_w": 1, "fused_activation_function": activation}
    return graph.op("CONV_2D", [images, weights, bias], [1, 4, 4, channels], options=options)


def varied(channels=2):
    """Builtin, Flex and custom ops, quantised weights, and a branch."""
    file = LiteFile()
    main, body = file.subgraph(), file.subgraph("body")
    body.returns(body.op("GELU", [body.input("arg", [32])], [32]))
    features = convolution(main, main.input("x", [1, 4, 4, 2]), dtype="int8", scales=channels, channels=channels)
    flat = main.op("RESHAPE", [features, main.constant("shape", [-1])], [32])
    scaled = main.op("Mystery", [flat, -1], [32], custom_options={"gain": 77.25, "key": "hunter2"})
    checked = main.flex("CheckNumerics", [scaled], [32], message={"s": b"hunter2"}, T={"type": 1})
    branches = "IfOptions", {"then_subgraph_index": 1, "else_subgraph_index": 1}
    return main.returns(main.op("IF", [main.input("flag", [], "bool"), checked], [32], options=branches))
