"""Small models and archives for the tests and the fuzzers. TensorFlow's messages come from the package's schemas."""

import io
import tarfile
import zipfile

from google.protobuf import text_format

from bot.models import protos
from bot.models.files import read_stream

GRAPH_TEXT = """\
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "shape" value { shape { dim { size: -1 } dim { size: 4 } } } } }
node { name: "axis" op: "Const" attr { key: "dtype" value { type: DT_INT32 } }
       attr { key: "value" value { tensor { dtype: DT_INT32 tensor_shape { dim { size: 1 } } int_val: -2 } } } }
node { name: "call" op: "PartitionedCall" input: "x" input: "axis" input: "^axis"
       attr { key: "Tin" value { list { type: DT_FLOAT type: DT_INT32 } } }
       attr { key: "Tout" value { list { type: DT_FLOAT } } } attr { key: "f" value { func { name: "flip" } } } }
library { function {
  signature { name: "flip" input_arg { name: "a" type: DT_FLOAT } input_arg { name: "b" type: DT_INT32 }
              output_arg { name: "out" type: DT_FLOAT } }
  node_def { name: "reverse" op: "ReverseV2" input: "a" input: "b" attr { key: "T" value { type: DT_FLOAT } } }
  ret { key: "out" value: "reverse:output:0" } } }
versions { producer: 2129 }
"""
SIGNATURE_TEXT = """signature_def { key: "serving_default" value {
  inputs { key: "x" value { name: "x:0" } } outputs { key: "y" value { name: "call:0" } } } }"""
META_GRAPH_TEXT = f'meta_info_def {{ tags: "serve" }} graph_def {{ {GRAPH_TEXT} }} {SIGNATURE_TEXT}'
ONNX_TEXT = """\
ir_version: 8
producer_name: "test"
graph { name: "main"
  node { op_type: "Constant" output: "shape" attribute { name: "value_ints" type: INTS ints: 2 ints: -1 } }
  node { op_type: "If" input: "c" output: "y" name: "branch"
    attribute { name: "then_branch" type: GRAPH g { name: "then" output { name: "t" }
      node { op_type: "Reshape" input: "x" input: "shape" output: "t" } } }
    attribute { name: "else_branch" type: GRAPH g { name: "else" output { name: "e" }
      node { op_type: "Scale" domain: "local" input: "x" input: "w" output: "e" } } } }
  initializer { name: "w" data_type: 1 dims: 2 float_data: 1.25 float_data: 7.5 }
  input { name: "x" type { tensor_type { elem_type: 1 shape { dim { dim_param: "n" } dim { dim_value: 2 } } } } }
  input { name: "c" type { tensor_type { elem_type: 9 shape { } } } }
  output { name: "y" type { tensor_type { elem_type: 1 } } } }
opset_import { version: 17 }
opset_import { domain: "local" version: 1 }
functions { name: "Scale" domain: "local" input: "a" input: "b" output: "out" opset_import { version: 17 }
  node { op_type: "Mul" input: "a" input: "b" output: "out" } }
"""
TEXTS = {
    "graphdef": GRAPH_TEXT,
    "metagraph": META_GRAPH_TEXT,
    "saved_model": f"saved_model_schema_version: 1 meta_graphs {{ {META_GRAPH_TEXT} }}",
    "onnx": ONNX_TEXT,
}


def message(model_format, text=None):
    return text_format.Parse(text or TEXTS[model_format], protos.message_class(protos.ROOTS[model_format])())


def binary(model_format, text=None):
    return message(model_format, text).SerializeToString(deterministic=True)


def read(data, name="model"):
    return list(read_stream(io.BytesIO(data), name))


def read_one(data, name="model"):
    (result,) = read(data, name)
    return result


def zipped(members, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return content.getvalue()


def tarred(members, compression="gz"):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=f"w:{compression}") as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return content.getvalue()


def varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def field(number, content, size=None):
    """A length-delimited field. With `size`, only the start of one."""
    return varint(number << 3 | 2) + varint(len(content) if size is None else size) + content
