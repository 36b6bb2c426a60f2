"""Regenerate bot/models/schemas/FRAMEWORK.binpb from the library that this interpreter has installed.

    python scripts/snapshot_protos.py tensorflow|onnx

Each snapshot is one FileDescriptorProto with every message that a model file can hold.
"""

import argparse
from importlib import import_module
from pathlib import Path

from google.protobuf.descriptor import FileDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto

SCHEMAS = Path(__file__).parent.parent / "bot" / "models" / "schemas"
ROOT_MODULES = {"tensorflow": "tensorflow.core.protobuf.saved_model_pb2", "onnx": "onnx.onnx_ml_pb2"}


def with_dependencies(file: FileDescriptor) -> dict[str, FileDescriptor]:
    files = {file.name: file}
    for dependency in file.dependencies:
        files |= with_dependencies(dependency)
    return files


def merged(root: FileDescriptor) -> FileDescriptorProto:
    syntax = FileDescriptorProto.FromString(root.serialized_pb).syntax
    whole = FileDescriptorProto(name=f"{root.package}.proto", package=root.package, syntax=syntax or None)
    for _, file in sorted(with_dependencies(root).items()):
        part = FileDescriptorProto.FromString(file.serialized_pb)
        whole.message_type.extend(part.message_type)
        whole.enum_type.extend(part.enum_type)
    messages = list(whole.message_type)
    for message in messages:
        messages.extend(message.nested_type)
        for field in message.field:
            if field.type_name.startswith(".google.protobuf."):
                field.type_name = field.type_name.replace("google.protobuf", root.package)
    return whole


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("framework", choices=ROOT_MODULES)
    root = import_module(ROOT_MODULES[parser.parse_args().framework]).DESCRIPTOR
    (SCHEMAS / f"{root.package}.binpb").write_bytes(merged(root).SerializeToString())
