"""Regenerate bot/models/schemas/tflite.json and bot/definitions/tflite.tsv from a checkout of LiteRT.

    python scripts/snapshot_tflite.py tflite/converter/schema/schema.fbs tflite/converter/ir/tfl_ops.td

The first file gives the layout of a model, the builtin ops and their options. The second names their operands.
"""

import argparse
import json
import re
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parent.parent / "bot"
NOT_OPS = ("CUSTOM", "PLACEHOLDER_FOR_GREATER_OP_CODES")
# The converter writes these by code of its own, so the operand file does not name their options.
IRREGULAR_OPTIONS = {
    "RESHAPE": "ReshapeOptions",
    "L2_POOL_2D": "Pool2DOptions",
    "UNIDIRECTIONAL_SEQUENCE_RNN": "SequenceRNNOptions",
}
# In a file, these take their bodies' arguments. The operand file describes a form with regions.
CONTROL_FLOW = {
    "IF": "let arguments = (ins TFL_BoolTensor:$cond, Variadic<>:$input); let results = (outs Variadic<>:$output);"
}
SCALARS = {"byte": "int8", "ubyte": "uint8", "short": "int16", "ushort": "uint16", "int": "int32", "uint": "uint32"}
SCALARS |= {"long": "int64", "ulong": "uint64", "float": "float32", "double": "float64"}
# How the operand file spells an element type: "F32", "UI8", or "QI8" for a quantised one
ELEMENT = re.compile(r"\b(?:TFL_)?(?:Q?(U?I|B?F)(\d+)|Str|Quint8)\b")
ELEMENT_KINDS = {"I": "int", "UI": "uint", "F": "float", "BF": "bfloat"}
TENSOR_ALIASES = {
    "TFL_BoolTensor": "I1",
    "TFL_FpTensor": "F32",
    "TFL_I32OrI64Tensor": "I32 I64",
    "TFL_I32Tensor": "I32",
    "TFL_I64Tensor": "I64",
    "TFL_Int32Or64": "I32 I64",
    "TFL_IntTensor": "I32 I64",
}

Json = dict[str, Any]


def read_schema(text: str) -> Json:
    """Enums and unions by their members' numbers, and each table's fields in the order of their slots."""
    text = re.sub(r"//.*|/\*[\s\S]*?\*/", "", text)
    schema: Json = {"enums": {}, "unions": {}, "tables": {}}
    blocks = re.findall(r"\b(enum|union|table)\s+(\w+)\s*(?::\s*(\w+))?[^{]*\{([^}]*)\}", text)
    for kind, name, base, body in blocks:
        members = [member for member in re.sub(r"\(deprecated\)|\s", "", body).split(",") if member]
        if kind == "enum":
            schema["enums"][name] = {"type": SCALARS.get(base, base), "names": enum_names(members)}
        elif kind == "union":
            schema["unions"][name] = ["NONE", *members]
    for kind, name, _, body in blocks:
        if kind == "table":
            schema["tables"][name] = [table_field(field, schema) for field in body.split(";") if field.strip()]
    return schema


def enum_names(members: list[str]) -> list[str]:
    names = []
    for position, member in enumerate(members):
        name, _, number = member.partition("=")
        if number and int(number) != position:
            raise SystemExit(f"The enum member {name} leaves a gap, which the snapshot cannot hold.")
        names.append(name)
    return names


def table_field(text: str, schema: Json) -> Json:
    """`stride_w:int = 1`, `shape:[int]` or `new_width:int (deprecated)`."""
    found = re.match(r"\s*(\w+)\s*:\s*(\[?)(\w+)\]?\s*(?:=\s*([-\w.]+))?", text)
    assert found
    name, bracket, kind, default = found.groups()
    field: Json = {"name": name, "type": SCALARS.get(kind, kind)}
    if bracket:
        field["is_vector"] = True
    if default and kind in schema["enums"]:
        field["default"] = schema["enums"][kind]["names"].index(default)
    elif default:
        field["default"] = json.loads(default)
    if "deprecated" in text.partition("(")[2]:
        field["is_deprecated"] = True
    return field


def operand_records(text: str) -> dict[str, str]:
    """The text of each op's record by its builtin name, followed by that of the class that it extends."""
    text = re.sub(r"\[\{[\s\S]*?\}\]|//.*", "", text)
    classes = dict(re.findall(r"(?ms)^class (TFL_ConvOp)(.*?)^\}", text))
    found = re.findall(r'(?ms)^def TFL_\w+\s*:\s*(\w*Op)\s*<\s*(?:TFL_Dialect,\s*)?"(\w+)"(.*?)^\}', text)
    return {name.upper(): body + classes.get(base, "") for base, name, body in found} | CONTROL_FLOW


def arguments(record: str, part: str) -> list[Json]:
    """The operands in `let arguments = (ins TYPE:$name, ...);`, or the results in the same form."""
    listed = re.search(rf"let {part}\s*=\s*\(\s*(?:ins|outs)(.*?)\)\s*;", record, re.DOTALL)
    result = []
    for kind, name in re.findall(r"(.*?):\s*\$(\w+)", listed[1] if listed else "", re.DOTALL):
        if "Attr" in kind:
            continue
        argument = {"name": name, "dtypes": dtypes(kind), "optional": "OrNone" in kind, "variadic": "Variadic" in kind}
        result.append({key: value for key, value in argument.items() if value})
    return result


def dtypes(kind: str) -> str:
    names = ["complex64", "complex128"] * ("Complex" in kind)
    for found in ELEMENT.finditer(re.sub(r"\w+", lambda word: TENSOR_ALIASES.get(word[0], word[0]), kind)):
        if found[1]:
            names.append(f"{ELEMENT_KINDS[found[1]]}{found[2]}")
        else:
            names.append("string" if found[0].endswith("Str") else "uint8")
    return " ".join(dict.fromkeys("bool" if name == "int1" else name for name in names))


def options_of(op: str, record: str, schema: Json) -> list[Json]:
    custom = re.search(r'customOption = "(\w+)"', record)
    wanted = IRREGULAR_OPTIONS.get(op, f"{op.replace('_', '')}Options")
    if custom:
        wanted = custom[1]
    tables = {name.lower(): fields for name, fields in schema["tables"].items()}
    return [attribute(field, schema) for field in tables.get(wanted.lower(), ()) if not field.get("is_deprecated")]


def attribute(field: Json, schema: Json) -> Json:
    """In the form of `Attribute`. A field that a file leaves out has its default, so none is required."""
    name, kind, default = field["name"], field["type"], field.get("default", 0)
    plain_kind = re.sub(r"^u|\d+$", "", kind)
    if field.get("is_vector"):
        return {"name": name, "type": f"list({'string' if kind in schema['enums'] else plain_kind})"}
    if name.endswith("subgraph_index") or name == "subgraph":
        return {"name": name, "type": "func"}
    if kind == "string":
        return {"name": name, "type": kind}
    if kind == "TensorType":
        return {"name": name, "type": "type", "default": schema["enums"][kind]["names"][default].lower()}
    if kind in schema["enums"]:
        words = schema["enums"][kind]["names"]
        return {"name": name, "type": "string", "default": words[default], "allowed": words}
    python_type = {"bool": bool, "int": int, "float": float}[plain_kind]
    return {"name": name, "type": plain_kind, "default": python_type(default)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("schema", type=Path)
    parser.add_argument("operands", type=Path)
    args = parser.parse_args()
    schema = read_schema(args.schema.read_text(encoding="utf-8"))
    records = operand_records(args.operands.read_text(encoding="utf-8"))
    builtins = schema["enums"]["BuiltinOperator"]["names"]
    lines = [f"# Generated from LiteRT's schema, with {len(builtins)} builtin codes\n"]
    for op in sorted(set(builtins) - set(NOT_OPS)):
        record = records.get(op, "")
        parts = {
            "inputs": arguments(record, "arguments"),
            "outputs": arguments(record, "results"),
            "attributes": options_of(op, record, schema),
        }
        lines.append(f"TFL_{op}\t{json.dumps([parts], separators=(',', ':'))}\n")
    (PACKAGE / "definitions" / "tflite.tsv").write_text("".join(lines), encoding="utf-8")
    snapshot = json.dumps(schema, separators=(",", ":")).replace('],"', '],\n"')
    (PACKAGE / "models" / "schemas" / "tflite.json").write_text(f"{snapshot}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
