"""Regenerate bot/definitions/FRAMEWORK.tsv from the library that this interpreter has installed.

    python scripts/snapshot_definitions.py tensorflow
    python scripts/snapshot_definitions.py onnx          needs onnxruntime too; use the newest onnx

It does not import optriage, so any environment will do.
"""

import argparse
import inspect
import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent.parent / "bot" / "definitions"

Fields = dict[str, Any]
Snapshot = tuple[str, dict[str, list[Fields]]]  # what it was generated from, and each op's definitions


def present(**fields: Any) -> Fields:
    """The fields that differ from the defaults in bot/definitions/types.py. A default or minimum may be false or 0."""
    return {
        key: value for key, value in fields.items() if value or (key in ("default", "minimum") and value is not None)
    }


def tensorflow_snapshot() -> Snapshot:
    import tensorflow as tf
    from tensorflow.core.framework.op_def_pb2 import OpList
    from tensorflow.python.client import pywrap_tf_session as c_api
    from tensorflow.python.framework import test_ops

    registered = OpList.FromString(c_api.TF_GetBuffer(c_api.TF_GetAllOpList())).op
    # The fixtures of TensorFlow's own tests (`A`, `None`, `Simple`) are in no model, and would match plain words.
    fixtures = {name.replace("_", "") for name, value in vars(test_ops).items() if inspect.isfunction(value)}
    ops = {op.name: [tensorflow_op(op)] for op in registered if op.name.replace(">", "") not in fixtures}
    return f"tensorflow {tf.__version__}, graph version {tf.version.GRAPH_DEF_VERSION}", ops


def tensorflow_op(op: Any) -> Fields:
    attributes = {
        attr.name: present(
            name=attr.name,
            type=attr.type,
            required=not attr.HasField("default_value"),
            default=tensorflow_value(attr.default_value),
            allowed=tensorflow_value(attr.allowed_values),
            minimum=attr.minimum if attr.has_minimum else None,
        )
        for attr in op.attr
    }

    def argument(arg: Any) -> Fields:
        allowed = attributes.get(arg.type_attr or arg.type_list_attr, {}).get("allowed", ())
        return present(
            name=arg.name,
            dtypes=tensorflow_item("type", arg.type) if arg.type else " ".join(allowed),
            type_name=arg.type_attr,
            count_attr=arg.number_attr or arg.type_list_attr,
            variadic=bool(arg.number_attr or arg.type_list_attr),
        )

    return present(
        inputs=[argument(arg) for arg in op.input_arg],
        outputs=[argument(arg) for arg in op.output_arg],
        attributes=list(attributes.values()),
        stateful=op.is_stateful,
        deprecated=op.HasField("deprecation"),
    )


def tensorflow_value(value: Any) -> Any:
    kind = value.WhichOneof("value")
    if kind == "list":
        return [tensorflow_item(field.name, item) for field, items in value.list.ListFields() for item in items]
    return kind and tensorflow_item(kind, getattr(value, kind))


def tensorflow_item(kind: str, item: Any) -> Any:
    import tensorflow as tf

    match kind:
        case "s":
            return item.decode()
        case "type":
            return tf.as_dtype(item).name if item else None
        case "shape":
            return None if item.unknown_rank else tf.TensorShape(item).as_list()
        case "func":
            return item.name
        case "tensor":
            array = tf.make_ndarray(item)
            return {"dtype": array.dtype.name, "shape": array.shape, "values": array.ravel().tolist()}
    return item


def onnx_snapshot() -> Snapshot:
    import onnx
    import onnxruntime
    from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

    contributed = [schema for schema in get_all_operator_schema() if schema.domain == "com.microsoft"]
    ops = defaultdict(list)
    for schema in sorted(
        [*onnx.defs.get_all_schemas_with_history(), *contributed], key=lambda s: (s.domain, s.since_version)
    ):
        ops[schema.name].append(onnx_op(schema))
    return f"onnx {onnx.__version__} and onnxruntime {onnxruntime.__version__}", ops


def onnx_op(schema: Any) -> Fields:
    constraints = {constraint.type_param_str: constraint.allowed_type_strs for constraint in schema.type_constraints}

    def argument(parameter: Any) -> Fields:
        type_name = getattr(parameter, "type_str", None) or parameter.typeStr  # the second is onnxruntime's spelling
        return present(
            name=parameter.name,
            dtypes=" ".join(dict.fromkeys(map(onnx_dtype, constraints.get(type_name, [type_name])))),
            type_name=type_name if type_name in constraints else None,
            optional=parameter.option.name == "Optional",
            variadic=parameter.option.name == "Variadic",
        )

    return present(
        inputs=[argument(parameter) for parameter in schema.inputs],
        outputs=[argument(parameter) for parameter in schema.outputs],
        attributes=[onnx_attribute(attribute) for _, attribute in sorted(schema.attributes.items())],
        domain=schema.domain,
        since=schema.since_version,
        function_since=None if schema.domain.startswith("com.") else function_since(schema),
        deprecated=schema.deprecated,
    )


def function_since(schema: Any) -> int | None:
    return min([*schema.function_opset_versions, *schema.context_dependent_function_opset_versions], default=None)


def onnx_attribute(attribute: Any) -> Fields:
    import onnx

    def text(value: Any) -> Any:
        return value.decode() if isinstance(value, bytes) else value

    proto = onnx.AttributeProto.FromString(attribute._default_value)
    default = onnx.helper.get_attribute_value(proto) if proto.type else None
    kind = attribute.type.name.lower().replace("sparse_", "").replace("_proto", "")
    return present(
        name=attribute.name,
        type=f"list({kind[:-1]})" if kind.endswith("s") else kind,
        required=attribute.required,
        default=list(map(text, default)) if isinstance(default, list) else text(default),
    )


def onnx_dtype(type_string: str) -> str:
    """`tensor(float)` is "float32", and `seq(tensor(float))` is "sequence"."""
    import onnx

    container, _, element = type_string.rstrip(")").partition("(")
    if container not in ("tensor", "sparse_tensor"):
        return "sequence" if container == "seq" else container
    if element == "string":
        return element
    return onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.DataType.Value(element.upper())).name


def write_snapshot(name: str, origin: str, lines: list[str]) -> None:
    """Refuses to replace what a newer release wrote, as the pinned libraries of the tests would."""
    file = FOLDER / f"{name}.tsv"
    header = file.read_text(encoding="utf-8").partition("\n")[0]
    installed = releases_in(origin)
    for library, release in releases_in(header).items():
        if installed[library] < release:
            raise SystemExit(f"{file.name} is from a newer {library} than this. Run scripts/refresh definitions.")
    file.write_text(f"# Generated from {origin}\n{''.join(lines)}", encoding="utf-8")


def releases_in(origin: str) -> dict[str, tuple[int, ...]]:
    """`onnx 1.24.0` is {"onnx": (1, 24, 0)}."""
    found = re.findall(r"(\w+) (\d+)\.(\d+)\.(\d+)", origin)
    return {library: tuple(map(int, numbers)) for library, *numbers in found}


def main() -> None:
    snapshots = {"tensorflow": tensorflow_snapshot, "onnx": onnx_snapshot}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("framework", choices=snapshots)
    framework = parser.parse_args().framework
    origin, ops = snapshots[framework]()
    lines = [f"{name}\t{json.dumps(ops[name], separators=(',', ':'))}\n" for name in sorted(ops)]
    write_snapshot(framework, origin, lines)


if __name__ == "__main__":
    main()
