"""A handler's tests: methods of tf2onnx's `BackendTests` or, if the folder lacks that, a file of their own."""

import ast
import re
import textwrap
from collections.abc import Sequence

from bot.converters.tf2onnx.scaffold import checkout, ci
from bot.converters.tf2onnx.scaffold.checkout import TEMPLATES
from bot.core.source import SourceTree
from bot.drafting.tensorflow.calls import OpCall
from bot.drafting.types import Assignment, GeneratedTest
from bot.drafting.writing import bound_names, free_name, insert_after, new_file, wrapped

TESTS = "tests/test_backend.py"
TEST_CLASS = "BackendTests"
TEST_NAME = re.compile(r"^def (test_\w+)", re.MULTILINE)
DECORATOR = re.compile(r"^@(\w+)\(.*\n", re.MULTILINE)  # @skip_tflite("why"); those of tests/common.py are all called
NAMED_TENSORS = 4  # the test file has constants from _INPUT to _INPUT3, and likewise for outputs
TFLITE_HELPER = "_run_tflite_op"
IMPORTS = {
    "struct.": "import struct",
    "text_format.": "from google.protobuf import text_format",
    "gen_xla_ops.": "from tensorflow.compiler.tf2xla.ops import gen_xla_ops",
    "xla.": "from tensorflow.compiler.tf2xla.python import xla",
    "xla_data_pb2.": "from tensorflow.compiler.xla import xla_data_pb2",
    "tflite_schema.": "from tensorflow.lite.python import schema_py_generated as tflite_schema",
    "flatbuffer_utils.": "from tensorflow.lite.tools import flatbuffer_utils",
    "tf_placeholder(": "from tf2onnx.tf_loader import tf_placeholder",
    "process_tf_graph(": "from tf2onnx.tfonnx import process_tf_graph",
}


def statements(calls: Sequence[OpCall], tolerance: str = "1e-5") -> str:
    """The body of a test method that runs these calls."""
    return TEMPLATES.render("test.py.j2", calls=calls, tolerance=tolerance, tensor=_tensor_name, wrapped=wrapped)


def method(name: str, body: str, decorators: Sequence[str] = ()) -> str:
    heading = "".join(f"@{decorator}\n" for decorator in decorators)
    return f"{heading}def {name}(self):\n{textwrap.indent(body, '    ')}"


def with_first_case(methods: str, case: str) -> str:
    """The test methods, with these statements ahead of those of the first one."""
    return re.sub(r"(?m)^def test_.*\n", lambda line: line[0] + textwrap.indent(case, "    ") + "\n", methods, count=1)


def add_tests(assignment: Assignment, methods: str, lowest_opset: int, needs_tflite: bool = False) -> GeneratedTest:
    """`needs_tflite` says that a stand-alone file must send the model through TFLite too, as tf2onnx's own tests do."""
    source = assignment.source
    opset = max(lowest_opset, assignment.registry.default_opset or 0)
    if _has_todays_harness(source):
        path = TESTS
        methods = _add_methods(assignment, methods)
    else:
        path = new_file(assignment, "tests", TEST_NAME.findall(methods)[0])
        assignment.edits.append(path, standalone_file(source, methods, opset, needs_tflite))
    first, *others = (f"{path}::{TEST_CLASS}::{name}" for name in TEST_NAME.findall(methods))
    return GeneratedTest(
        target=first,
        further_targets=tuple(others),
        package="tf2onnx",
        variables={
            "TF2ONNX_TEST_OPSET": str(opset),
            "TF2ONNX_SKIP_TFJS_TESTS": "True",
            "TF2ONNX_SKIP_TFLITE_TESTS": "False",
        },
        reruns=tuple(
            {"TF2ONNX_TEST_OPSET": str(other)}
            for other in ci.read(source).opsets
            if other >= lowest_opset and other != opset
        ),
    )


def standalone_file(source: SourceTree, methods: str, opset: int, needs_tflite: bool = False) -> str:
    """Tests that need nothing of the checkout's own."""
    methods = DECORATOR.sub("", methods)
    if TFLITE_HELPER in methods:
        needs_tflite = True
        methods = f"{TEMPLATES.render('tflite_helper.py.j2')}\n{methods}"
    imports = [statement for statement in checkout.needed_imports(methods, IMPORTS) if "from tf2onnx" not in statement]
    return TEMPLATES.render(
        "test_file.py.j2",
        methods=textwrap.indent(methods, "    ").rstrip(),
        imports=imports,
        opset=opset,
        needs_tflite=needs_tflite,
        can_optimize=source.find("tf2onnx/optimizer/__init__.py", "def optimize_graph("),
    )


def _has_todays_harness(source: SourceTree) -> bool:
    """Before 1.6, a test built its graph itself, and the harness took no function."""
    run = checkout.methods(source, "tests/backend_test_base.py", "Tf2OnnxBackendTestBase").get("run_test_case")
    if not run or TEST_CLASS not in checkout.classes(source, TESTS):
        return False
    return "premade_placeholders" in ast.unparse(run.args)


def _add_methods(assignment: Assignment, methods: str) -> str:
    """At the end of the class, under names that it lacks, and with the decorators that the checkout has."""
    source = assignment.source
    test_class = checkout.classes(source, TESTS)[TEST_CLASS]
    taken = bound_names(test_class)
    methods = TEST_NAME.sub(lambda found: f"def {free_name(found[1], taken)}", methods)
    decorators = bound_names(source.parse("tests/common.py")) if source.exists("tests/common.py") else set()
    methods = DECORATOR.sub(lambda found: found[0] if found[1] in decorators else "", methods)
    if TFLITE_HELPER in methods and TFLITE_HELPER not in taken:
        methods = f"{TEMPLATES.render('tflite_helper.py.j2')}\n{methods}"
    methods = checkout.with_imports(assignment, TESTS, methods, IMPORTS)
    insert_after(assignment, TESTS, test_class, f"\n{textwrap.indent(methods, '    ')}")
    return methods


def _tensor_name(stem: str, index: int) -> str:
    """For the stem `INPUT`, `_INPUT1` or, past the test file's constants, `"input5:0"`. `TFINPUT` has no port."""
    if index < NAMED_TENSORS:
        return f"_{stem}{index or ''}"
    if stem.startswith("TF"):
        return f'"{stem.removeprefix("TF").lower()}{index}"'
    return f'"{stem.lower()}{index}:0"'
