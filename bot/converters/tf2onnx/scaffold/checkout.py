"""Where a handler, its table row and its test go in a tf2onnx checkout of any age."""

import ast
import re
import textwrap
from collections import Counter
from typing import NamedTuple

from bot.conditions import syntax
from bot.drafting.code_templates import CodeTemplates
from bot.drafting.edits import Row
from bot.drafting.tensorflow_suite import Suite
from bot.drafting.types import GeneratedTest, Job
from bot.drafting.writing import add_definition, add_import, bound_names, free_name, insert_after, new_file

TEMPLATES = CodeTemplates(beside=__file__)
HANDLERS = "tf2onnx/onnx_opset"
TABLE = "support_status.md"
TESTS = "tests/test_backend.py"
TEST_CLASS = "BackendTests"
IMPORTS = {
    "np.": "import numpy as np",
    "onnx_pb.": "from onnx import onnx_pb",
    "utils.": "from tf2onnx import utils",
    "GraphBuilder(": "from tf2onnx.graph_builder import GraphBuilder",
    "@tf_op(": "from tf2onnx.handler import tf_op",
}


class DtypeGuard(NamedTuple):
    op: str
    position: int  # of the input
    dtypes: tuple[str, ...]  # none for no guard

    @property
    def enums(self) -> list[str]:
        names = {"float32": "FLOAT", "float64": "DOUBLE"}
        return [f"TensorProto.{names.get(dtype, dtype.upper())}" for dtype in self.dtypes]


def classes(job: Job, path: str) -> dict[str, ast.ClassDef]:
    body = job.source.parse(path).body if job.source.exists(path) else []
    return {node.name: node for node in body if isinstance(node, ast.ClassDef)}


def methods(job: Job, path: str, name: str) -> dict[str, ast.FunctionDef]:
    found = classes(job, path).get(name)
    return syntax.functions(found.body) if found else {}


def class_name(job: Job, path: str) -> str:
    return free_name(job.op, bound_names(job.source.parse(path)))


def add_handler(job: Job, path: str, text: str) -> None:
    add_definition(job, path, with_imports(job, path, text))


def with_imports(job: Job, path: str, text: str) -> str:
    """`text` as that module spells it, with the imports added that it lacks."""
    if "TensorProto" not in bound_names(job.source.parse(path)):
        text = text.replace("TensorProto.", "onnx_pb.TensorProto.")
    for usage, statement in IMPORTS.items():
        if re.search(rf"(?<![\w.]){re.escape(usage)}", text):
            add_import(job, path, statement)
    return text


def add_table_row(job: Job, opset: int) -> None:
    """To the first table, that of the default domain. Regenerating it would rewrite other rows."""
    rows: list[Row] = []
    highest: Counter[int] = Counter()
    for number, line in enumerate(job.source.lines(TABLE) if job.source.exists(TABLE) else (), start=1):
        if row := re.match(r"\| (\w+) \| (?:\d+ ~ )?(\d+) \|", line):
            rows.append(Row(row[1], number, number))
            highest[int(row[2])] += 1
        elif rows and not line.startswith("|"):
            break
    if not rows:
        return
    job.edits.support_tables.append(TABLE)
    last = highest.most_common(1)[0][0]
    text = f"| {job.op} | {opset} ~ {last} |\n" if opset < last else f"| {job.op} | {opset} |\n"
    stale = next((row for row in rows if row.key == job.op), None)
    if stale:
        job.edits.replace(TABLE, stale.first_line, stale.last_line, text)
    else:
        job.edits.insert_sorted(TABLE, rows, job.op, text)


def add_test(job: Job, suite: Suite, lowest_opset: int) -> GeneratedTest:
    opset = max(lowest_opset, job.registry.default_opset or 0)
    name, path = f"test_{suite.name}", TESTS
    if tests := classes(job, TESTS).get(TEST_CLASS):
        name = free_name(name, bound_names(tests))
        base = methods(job, "tests/backend_test_base.py", "Tf2OnnxBackendTestBase").get("run_test_case")
        harness = [argument.arg for argument in base.args.args] if base else ["func"]
        if "premade_placeholders" in harness:
            add_import(job, TESTS, "from tf2onnx.tf_loader import tf_placeholder")
        method = _test_method(
            suite, name, harness, bound_names(job.source.parse(TESTS)), _decorators(job, lowest_opset)
        )
        insert_after(job, TESTS, tests, f"\n{method}")
    else:
        path = new_file(job, "tests", name)
        job.edits.append(path, test_file(suite, opset))
    variables = {
        "TF2ONNX_TEST_OPSET": str(opset),
        "TF2ONNX_SKIP_TFJS_TESTS": "True",
        "TF2ONNX_SKIP_TFLITE_TESTS": "True",
    }
    return GeneratedTest(f"{path}::{TEST_CLASS}::{name}", "tf2onnx", variables)


def test_file(suite: Suite, opset: int) -> str:
    """A test that needs nothing of the checkout's own tests."""
    method = _test_method(suite, f"test_{suite.name}", ["premade_placeholders"], set(), [])
    return TEMPLATES.render("test_file.py.j2", suite=suite, opset=opset, method=method.rstrip())


def _decorators(job: Job, opset: int) -> list[str]:
    known = bound_names(job.source.parse("tests/common.py")) if job.source.exists("tests/common.py") else set()
    reason = "covers the TensorFlow handler only"
    wanted = {"skip_tflite": f'"{reason}"', "skip_tfjs": f'"{reason}"'}
    if opset > 1:
        wanted["check_opset_min_version"] = f'{opset}, "{job.op}"'
    return [f"{name}({arguments})" for name, arguments in wanted.items() if name in known]


def _test_method(suite: Suite, name: str, harness: list[str], constants: set[str], decorators: list[str]) -> str:
    def names(count: int, prefix: str, stem: str, port: str = "") -> list[str]:
        """The test file's constants, such as `_INPUT1`, as far as they go."""
        pairs = ((f"{prefix}{stem.upper()}{index or ''}", f'"{stem}{index or ""}{port}"') for index in range(count))
        return [constant if constant in constants else text for constant, text in pairs]

    count = len(suite.definition.outputs) or 1
    method = TEMPLATES.render(
        "test.py.j2",
        suite=suite,
        test_name=name,
        harness=harness,
        decorators=decorators,
        inputs=names(len(suite.feeds), "_", "input", ":0"),
        outputs=names(count, "_", "output", ":0"),
        output_nodes=names(count, "_TF", "output"),
    )
    return textwrap.indent(method, "    ")
