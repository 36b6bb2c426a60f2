"""Where a handler and its table row go in a tf2onnx checkout of any age."""

import ast
import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from bot.conditions import syntax
from bot.core.source import SourceTree
from bot.drafting.code_templates import CodeTemplates
from bot.drafting.edits import Row
from bot.drafting.types import Assignment
from bot.drafting.writing import add_definition, add_import, bound_names, free_name, last_line

TEMPLATES = CodeTemplates(beside=__file__)
HANDLERS = "tf2onnx/onnx_opset"
TFLITE_HANDLERS = "tf2onnx/tflite_handlers"
TFLITE_RENAMES = f"{TFLITE_HANDLERS}/tfl_direct.py"
TABLE = "support_status.md"
TABLE_ROW = re.compile(r"\| (\w+) \| (?:\d+ ~ )?(\d+)")  # | Abs | 1 ~ 18 |
# The statement that generated code needs, by the text with which it uses a name.
IMPORTS = {
    "struct.": "import struct",
    "np.": "import numpy as np",
    "onnx_pb.": "from onnx import onnx_pb",
    "utils.": "from tf2onnx import utils",
    "GraphBuilder(": "from tf2onnx.graph_builder import GraphBuilder",
    "@tfl_op(": "from tf2onnx.handler import tfl_op",
    "@tf_op(": "from tf2onnx.handler import tf_op",
}
# GraphBuilder(ctx).make_unsqueeze({"data": x, "axes": [1]})
BUILDER_CALL = re.compile(r'GraphBuilder\(ctx\)\.(make_(\w+))\(\{"data": ([^,]+),\s+([^}]*)\}\)')


class DtypeGuard(NamedTuple):
    op: str
    position: int  # of the input
    dtypes: tuple[str, ...]  # none for no guard

    @property
    def enums(self) -> list[str]:
        names = {"float32": "FLOAT", "float64": "DOUBLE"}
        return [f"TensorProto.{names.get(dtype, dtype.upper())}" for dtype in self.dtypes]


def has_handler_classes(source: SourceTree) -> bool:
    """Before 1.5, a handler is a function in one module, listed in a dict for each opset."""
    return bool(source.glob(f"{HANDLERS}/*.py"))


def classes(source: SourceTree, path: str) -> dict[str, ast.ClassDef]:
    if not source.exists(path):
        return {}
    return {node.name: node for node in source.parse(path).body if isinstance(node, ast.ClassDef)}


def methods(source: SourceTree, path: str, class_name: str) -> dict[str, ast.FunctionDef]:
    if found := classes(source, path).get(class_name):
        return syntax.functions(found.body)
    return {}


def registered_ops(handler: ast.ClassDef) -> list[str]:
    """The ops of the default domain that its decorators name."""
    calls = [call for call in handler.decorator_list if isinstance(call, ast.Call) and call.args]
    own = [call for call in calls if all(option.arg != "domain" for option in call.keywords)]
    return [op for call in own for op in syntax.strings(call.args[0])]


def free_class_name(source: SourceTree, path: str, name: str) -> str:
    return free_name(name, bound_names(source.parse(path)))


def add_handler(assignment: Assignment, path: str, text: str) -> None:
    text = _for_this_builder(assignment.source, text)
    add_definition(assignment, path, with_imports(assignment, path, text))


def with_imports(assignment: Assignment, path: str, text: str, imports: Mapping[str, str] = IMPORTS) -> str:
    """`text` as that module spells it, with the imports added that it lacks."""
    if "TensorProto" not in bound_names(assignment.source.parse(path)):
        text = re.sub(r"(?<![\w.])TensorProto\.", "onnx_pb.TensorProto.", text)
    for statement in needed_imports(text, imports):
        add_import(assignment, path, statement)
    return text


def needed_imports(text: str, imports: Mapping[str, str]) -> list[str]:
    return [statement for usage, statement in imports.items() if re.search(rf"(?<![\w.]){re.escape(usage)}", text)]


def _for_this_builder(source: SourceTree, text: str) -> str:
    """GraphBuilder got each method with the opset that made the op's axes an input. Until then they are attributes."""
    known = methods(source, "tf2onnx/graph_builder.py", "GraphBuilder")

    def spelled(call: re.Match[str]) -> str:
        method, op, data, attributes = call.groups()
        if method in known:
            return call[0]
        return f'ctx.make_node("{op.title().replace("_", "")}", [{data}], attr={{{attributes}}}).output[0]'

    return BUILDER_CALL.sub(spelled, text)


def add_tflite_rename(assignment: Assignment, tflite_op: str, tensorflow_op: str) -> None:
    """To the stack of decorators that turns TFLite ops into TensorFlow's, in its alphabetical place."""
    handler = max(classes(assignment.source, TFLITE_RENAMES).values(), key=lambda node: len(node.decorator_list))
    rows = [
        Row(key=syntax.strings(call.args[0])[0], first_line=call.lineno, last_line=last_line(call))
        for call in handler.decorator_list
        if isinstance(call, ast.Call)
    ]
    line = f'@tfl_op("{tflite_op}", tf_op="{tensorflow_op}")\n'
    assignment.edits.insert_sorted(TFLITE_RENAMES, rows, tflite_op, line)


def add_table_row(assignment: Assignment, op: str, opset: int) -> None:
    """To the first table, that of the default domain. Regenerating it would rewrite other rows."""
    if not assignment.source.exists(TABLE):
        return
    rows: list[Row] = []
    last_opsets: Counter[int] = Counter()
    for number, line in enumerate(assignment.source.lines(TABLE), start=1):
        if row := TABLE_ROW.match(line):
            rows.append(Row(key=row[1], first_line=number, last_line=number))
            last_opsets[int(row[2])] += 1
        elif rows and not line.startswith("|"):
            break
    if not rows:
        return
    assignment.edits.support_tables.append(TABLE)
    last_opset = last_opsets.most_common(1)[0][0]
    text = f"| {op} | {opset} |\n"
    if opset < last_opset:
        text = f"| {op} | {opset} ~ {last_opset} |\n"
    if stale := next((row for row in rows if row.key == op), None):
        assignment.edits.replace(TABLE, stale.first_line, stale.last_line, text)
    else:
        assignment.edits.insert_sorted(TABLE, rows, op, text)
