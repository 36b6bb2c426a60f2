"""A builder for the flatbuffer_direct backend, its export from `op_builders`, and its entry in the dispatch table."""

import ast
import textwrap
from collections.abc import Sequence
from pathlib import PurePosixPath

from bot.conditions import syntax
from bot.converters.onnx2tf.layout import BUILDER, TABLE
from bot.converters.onnx2tf.scaffold.checkout import EXPANDER, Onnx2tf
from bot.core.errors import UsageError
from bot.definitions.types import Argument
from bot.drafting.code_templates import CodeTemplates
from bot.drafting.edits import Row
from bot.drafting.onnx.cases import Suite
from bot.drafting.onnx.drafting import copy_module
from bot.drafting.onnx.recipe import Recipe
from bot.drafting.onnx.writer import Candidate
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
    new_file,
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
        has_unary_builder = "_make_unary_builder" in self.assignment.source.text(TABLE)
        if has_unary_builder and len(self.assignment.definition.inputs) == 1:
            return [snake_case(self.assignment.op).upper()]
        return []

    def add_recipe(self, recipe: Recipe) -> None:
        self._add_function_nodes()
        self.add_recipe_support()
        builder = free_name(f"build_{recipe.name}_op", bound_names(self.assignment.source.parse(EXPORTS)))
        path = new_file(self.assignment, BUILDERS, recipe.name)
        self.assignment.edits.append(
            path, TEMPLATES.render("flatbuffer_direct/recipe.py.j2", recipe=recipe, builder=builder)
        )
        self._export(PurePosixPath(path).stem, builder)
        written = self._tflite_ops(*recipe.onnx_ops)
        self._add_entry(written, builder)
        self.set_row(" + ".join(written), " ".join(recipe.load().CONSTRAINTS))

    def add_expansion(self, suite: Suite) -> None:
        self._add_function_nodes()
        if FUNCTION_BUILDER not in bound_names(self.assignment.source.parse(EXPORTS)):
            self._export("function_nodes", FUNCTION_BUILDER)
        copy_module(self.assignment, "function_body.py", EXPANDER)
        written = self._tflite_ops(*suite.body_ops or ())
        self._add_entry(sorted(written), FUNCTION_BUILDER)
        remark = "Lowered as its ONNX function body"
        if suite.needs_static_shapes:
            remark += "; input shapes must be static"
        self.set_row(" + ".join(sorted(written)) or "-", remark)

    def add_match(self, candidate: Candidate) -> None:
        if not candidate.alias:
            self._add_entry([candidate.name], f'_make_unary_builder("{candidate.name}")')
            self.set_row(candidate.name, "-")
            return
        twin, written = self._entries[candidate.name], self._tflite_ops(candidate.name)
        others = []
        if "extra_validator" in twin:
            others.append(f"extra_validator={ast.unparse(twin['extra_validator'])}")
        self._add_entry(written, ast.unparse(twin["builder"]).replace("'", '"'), *others)
        self.set_row(" + ".join(written), f"As for `{candidate.name}`")

    def add_template(self, outline: Outline, suggestion: str | None) -> str:
        assignment = self.assignment
        exported = {
            alias.name: f"{BUILDERS}/{(node.module or '').rpartition('.')[2]}.py"
            for node in assignment.source.parse(EXPORTS).body
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }
        builders = {op: ast.unparse(fields["builder"]) for op, fields in self._entries.items() if "builder" in fields}
        homes = {op: exported.get(builder) for op, builder in builders.items() if builder != FUNCTION_BUILDER}
        outline = outline._replace(similar=[(op, homes.get(op) or TABLE) for op, _ in outline.similar])
        path = next((path for _, path in outline.similar if path != TABLE), f"{BUILDERS}/elementwise.py")
        taken = (
            bound_names(assignment.source.parse(TABLE)) | bound_names(assignment.source.parse(path)) | exported.keys()
        )
        builder = free_name(f"build_{snake_case(assignment.op)}_op", taken)
        text = TEMPLATES.render(
            "flatbuffer_direct/template.py.j2", builder=builder, outline=outline, suggestion=suggestion
        )
        add_import(assignment, path, "from typing import Any")
        add_definition(assignment, path, text)
        self._export(PurePosixPath(path).stem, builder)
        self._add_entry([], builder)
        return path

    def _add_function_nodes(self) -> None:
        path = f"{BUILDERS}/function_nodes.py"
        if not self.assignment.source.exists(path):
            self.assignment.edits.append(path, TEMPLATES.render("flatbuffer_direct/function_nodes.py.j2"))

    def _tflite_ops(self, *ops: str) -> list[str]:
        """Those that the table lists for any of these ONNX ops."""
        listed = (syntax.strings(self._entries.get(op, {}).get("tflite_ops")) for op in ops)
        return list(dict.fromkeys(name for names in listed for name in names))

    def _add_entry(self, tflite_ops: Sequence[str], builder: str, *others: str) -> None:
        op = self.assignment.definition
        required = [attribute.name for attribute in op.attributes if attribute.required]
        limits = [*_counts("inputs", op.inputs), *_counts("outputs", op.outputs)]
        if required:
            limits.append(f"required_attrs={literal(required)}")
        fields = [
            f'onnx_op="{op.name}"',
            wrapped("tflite_ops=[", map(literal, tflite_ops), "]"),
            f"builder={builder}",
            wrapped("validation=ValidationSpec(", limits, ")"),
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
