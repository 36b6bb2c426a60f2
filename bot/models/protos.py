"""The message classes of model files, built from snapshots so that neither framework is imported."""

from functools import cache
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pool, message_factory

from bot.core.graph import Format

ROOTS: dict[Format, str] = {
    "onnx": "onnx.ModelProto",
    "graphdef": "tensorflow.GraphDef",
    "saved_model": "tensorflow.SavedModel",
    "metagraph": "tensorflow.MetaGraphDef",
}

# The fields that hold a tensor's elements.
TENSORFLOW_DATA = (
    *("tensor_content", "half_val", "float_val", "double_val", "int_val", "string_val", "scomplex_val", "int64_val"),
    *("bool_val", "dcomplex_val", "resource_handle_val", "variant_val", "uint32_val", "uint64_val", "float8_val"),
)
ONNX_DATA = ("raw_data", "float_data", "int32_data", "string_data", "int64_data", "double_data", "uint64_data")

# TensorFlow reads a tensor without elements as zeros, so one whose elements were removed says so in a field that
# TensorFlow ignores. A removed attribute becomes a reference to an outer attribute, whose value is not known either.
REMOVED_VERSION = -1
REMOVED_ATTRIBUTE = "removed"


@cache
def _pool(package: str) -> Any:
    pool = descriptor_pool.DescriptorPool()  # a private one, which cannot clash with the frameworks' own
    pool.AddSerializedFile((Path(__file__).with_name("schemas") / f"{package}.binpb").read_bytes())
    return pool


def descriptor(name: str) -> Any:
    return _pool(name.partition(".")[0]).FindMessageTypeByName(name)


@cache
def message_class(name: str) -> Any:
    return message_factory.GetMessageClass(descriptor(name))
