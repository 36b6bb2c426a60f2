"""A builder for the flatbuffer_direct backend, its export from `op_builders`, and its entry in the dispatch table."""

import ast
import textwrap
from collections.abc import Sequence

from bot.conditions import syntax
from bot.converters.onnx2tf.layout import BUILDER, TABLE
from bot.converters.onnx2tf.scaffold.checkout import EXPANDER, Onnx2tf
from bot.core.errors import UsageError
from bot.definitions.types import Argument
from bot.drafting.code_templates import CodeTemplates
from bot.drafting.edits import Row
from bot.drafting.onnx.backend import Candidate
from bot.drafting.onnx.cases import Suite
from bot.drafting.onnx.drafting import add_expander
from bot.drafting.outline import Outline
from bot.drafting.types import Assignment
from bot.drafting.writing import (
    add_definition,
    add_entry,
    add_import,
    bound_names,
    free_name,
    last_line,
    literal,
    snake_case,
    wrapped,
)

TEMPLATES = CodeTemplates(beside=__file__)
BUILDERS = f"{BUILDER}/op_builders"
PACKAGE = BUILDERS.replace("/", ".")
EXPORTS = f"{BUILDERS}/__init__.py"
FUNCTION_BUILDER = "build_function_body_op"


class FlatbufferDirect(Onnx2tf):
    tests = "tests/test_tflite_builder_direct.py"
    table_heading = "|ONNX OP|TFLite OP|"

    def __init__(self, assignment: Assignment) -> None:
        super().__init__(assignment)
        if not assignment.source.exists(TABLE):
            raise UsageError("This flatbuffer_direct has no dispatch table yet. Use onnx2tf 2.0.6 or later.")
        self._table = syntax.assignments(assignment.source.parse(TABLE).body)["_DISPATCH_REGISTRY"]
        self._entries = {
            op: {field.arg: field.value for field in entry.keywords}
            for op, _, entry in syntax.entries(self._table)
            if isinstance(entry, ast.Call)
        }

    def target_ops(self) -> list[str]:
        unary = len(self.assignment.definition.inputs) == 1 and "_make_unary_builder" in self.assignment.source.text(
            TABLE
        )
        return [snake_case(self.assignment.op).upper()] if unary else []

    def add_expansion(self, suite: Suite) -> None:
        if not self.assignment.source.exists(path := f"{BUILDERS}/function_nodes.py"):
            self.assignment.edits.append(path, TEMPLATES.render("flatbuffer_direct/function_nodes.py.j2"))
            self._export("function_nodes", FUNCTION_BUILDER)
        add_expander(self.assignment, EXPANDER)
        written = sorted({name for op in suite.body_ops or () for name in self._tflite_ops(op)})
        self._add_entry(written, FUNCTION_BUILDER)
        limits = "; input shapes must be static" if suite.needs_static_shapes else ""
        self.set_row(" + ".join(written) or "-", f"Lowered as its ONNX function body{limits}")

    def add_match(self, candidate: Candidate) -> None:
        if candidate.alias:
            twin, written = self._entries[candidate.name], self._tflite_ops(candidate.name)
            validator = [f"extra_validator={ast.unparse(twin['extra_validator'])}"] if "extra_validator" in twin else []
            self._add_entry(written, ast.unparse(twin["builder"]).replace("'", '"'), *validator)
            self.set_row(" + ".join(written), f"As for `{candidate.name}`")
        else:
            self._add_entry([candidate.name], f'_make_unary_builder("{candidate.name}")')
            self.set_row(candidate.name, "-")

    def add_template(self, sketch: Outline, suggestion: str | None) -> str:
        assignment = self.assignment
        exported = {
            alias.name: f"{BUILDERS}/{(node.module or '').rpartition('.')[2]}.py"
            for node in assignment.source.parse(EXPORTS).body
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }
        builders = {op: ast.unparse(fields["builder"]) for op, fields in self._entries.items() if "builder" in fields}
        homes = {op: exported.get(builder) for op, builder in builders.items() if builder != FUNCTION_BUILDER}
        sketch = sketch._replace(similar=[(op, homes.get(op) or TABLE) for op, _ in sketch.similar])
        path = next((path for _, path in sketch.similar if path != TABLE), f"{BUILDERS}/elementwise.py")
        taken = (
            bound_names(assignment.source.parse(TABLE)) | bound_names(assignment.source.parse(path)) | exported.keys()
        )
        builder = free_name(f"build_{snake_case(assignment.op)}_op", taken)
        text = TEMPLATES.render(
            "flatbuffer_direct/template.py.j2", builder=builder, outline=sketch, suggestion=suggestion
        )
        add_import(assignment, path, "from typing import Any")
        add_definition(assignment, path, text)
        self._export(path.rpartition("/")[2].removesuffix(".py"), builder)
        self._add_entry([], builder)
        return path

    def _tflite_ops(self, op: str) -> list[str]:
        return syntax.strings(self._entries.get(op, {}).get("tflite_ops"))

    def _add_entry(self, tflite_ops: Sequence[str], builder: str, *others: str) -> None:
        op = self.assignment.definition
        required = [attribute.name for attribute in op.attributes if attribute.required]
        limits = [*_counts("inputs", op.inputs), *_counts("outputs", op.outputs)]
        fields = [
            f'onnx_op="{op.name}"',
            wrapped("tflite_ops=[", map(literal, tflite_ops), "]"),
            f"builder={builder}",
            wrapped(
                "validation=ValidationSpec(", limits + [f"required_attrs={literal(required)}"] * bool(required), ")"
            ),
            *others,
        ]
        body = textwrap.indent("".join(f"{field},\n" for field in fields), " " * 8)
        add_entry(self.assignment, TABLE, self._table, f"DispatchEntry(\n{body}    )")

    def _export(self, module: str, builder: str) -> None:
        self._import(EXPORTS, f"{PACKAGE}.{module}", builder)
        listed = syntax.assignments(self.assignment.source.parse(EXPORTS).body).get("__all__")
        if isinstance(listed, ast.List) and listed.elts and listed.elts[0].lineno > listed.lineno:
            rows = [Row(syntax.strings(name)[0], name.lineno, name.lineno) for name in listed.elts]
            self.assignment.edits.insert_sorted(EXPORTS, rows, builder, f'    "{builder}",\n')
        self._import(TABLE, PACKAGE, builder)

    def _import(self, path: str, module: str, name: str) -> None:
        """Into the list of that module's names if it has one a line, and otherwise as a statement."""
        imports = [node for node in self.assignment.source.parse(path).body if isinstance(node, ast.ImportFrom)]
        for node in imports:
            if node.module == module and node.lineno < node.names[0].lineno <= node.names[-1].lineno < last_line(node):
                rows = [Row(alias.name, alias.lineno, alias.lineno) for alias in node.names]
                self.assignment.edits.insert_sorted(path, rows, name, f"    {name},\n")
                return
        add_import(self.assignment, path, f"from {module} import {name}")


def _counts(part: str, arguments: Sequence[Argument]) -> list[str]:
    most = None if any(argument.variadic for argument in arguments) else len(arguments)
    return [f"min_{part}={sum(not argument.optional for argument in arguments)}", f"max_{part}={most}"]
