import json
import subprocess

import pytest

from bot.converters.onnx2tf.reader import read_registries
from bot.core.errors import RegistryError
from bot.core.source import SourceTree
from tests.converters.onnx2tf.cases import Case, blockers, report
from tests.support import converter_python, site_packages

HANDLER = "def make_node(*, graph_node, tf_layers_dict, **kwargs):\n    pass\n"
TABLE = """
_DISPATCH_REGISTRY: dict = {
    "Abs": DispatchEntry(onnx_op="Abs", builder=build_abs),
    "Det": DispatchEntry(onnx_op="Det", builder=build_det),
    "Tan": DispatchEntry(onnx_op="Tan", builder=build_abs, extra_validator=_refuse),
}

def _refuse(node, ctx):
    raise NodeValidationError()
"""
BUILDERS = """
def build_abs(node, ctx):
    if node.inputs:
        return
    raise NotImplementedError

def build_det(node, ctx):
    name = node.inputs[0].name
    raise NotImplementedError(name)
"""


def read(folder, files):
    files = {"__init__.py": "__version__ = '9.9'\n", "onnx2tf.py": "", "ops/Relu.py": HANDLER} | files
    for name, text in files.items():
        path = folder / "onnx2tf" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return read_registries(SourceTree(folder))


def supported(registry):
    return set(filter(registry.supports, registry.handlers))


def test_drafts_bare_files_and_stubs_are_no_support(tmp_path):
    others = {
        "ops/_Loop.py": HANDLER,
        "ops/Input.py": HANDLER,
        "ops/Bare.py": "",
        "ops/Raises.py": HANDLER.replace("pass", "raise NotImplementedError"),
        "ops/Exits.py": HANDLER.replace("pass", "sys.exit(1)"),
    }
    (registry,) = read(tmp_path, others)
    assert (registry.version, registry.backend, supported(registry)) == ("9.9", "tf_converter", {"Relu"})


@pytest.mark.parametrize("default", ["tf_converter", "flatbuffer_direct"])
def test_the_default_backend_comes_first(default, tmp_path):
    main = f"def convert(\n    tflite_backend: Optional[str] = '{default}',\n): ...\n"
    files = {"onnx2tf.py": main, "tflite_builder/op_registry.py": TABLE, "tflite_builder/op_builders/a.py": BUILDERS}
    registries = read(tmp_path, files)
    assert registries[0].backend == default
    assert {r.backend: supported(r) for r in registries} == {"tf_converter": {"Relu"}, "flatbuffer_direct": {"Abs"}}


def test_the_chain_of_tests_before_the_table(tmp_path):
    chain = "def dispatch_node(node, ctx):\n    if op == 'Add': ...\n    if op in ['Gemm', 'MatMul']: ...\n"
    assert supported(read(tmp_path, {"tflite_builder/dispatcher.py": chain})[1]) == {"Add", "Gemm", "MatMul"}


def test_a_default_backend_without_handlers_is_an_error(tmp_path):
    with pytest.raises(RegistryError, match="no handlers of onnx2tf's flatbuffer_direct"):
        read(tmp_path, {"onnx2tf.py": "    tflite_backend: str = 'flatbuffer_direct',\n"})


def test_the_table_and_the_facts_equal_the_imported_ones():
    script = """
import json
from onnx2tf.tflite_builder import op_registry
from onnx2tf.tflite_builder.op_builders import control
from onnx2tf.tflite_builder.preprocess.rules import constant_fold, pseudo_ops
found = op_registry.get_supported_onnx_ops(), constant_fold._FOLDABLE_OPS, pseudo_ops._DEFAULT_TARGET_ONNX_OPS
print(json.dumps([sorted(ops) for ops in (*found, control._IF_GENERIC_BRANCH_SAFE_OPS)]))
"""
    imported = json.loads(subprocess.check_output([converter_python("onnx2tf-2"), "-c", script]))
    registry = read_registries(SourceTree(site_packages("onnx2tf-2")))[0]
    facts = [registry.facts[name] for name in ("folded_ops", "pseudo_ops", "branch_ops")]
    assert [sorted(supported(registry)), *facts] == imported


@pytest.mark.parametrize(("condition", "refused"), [("", {"Resize"}), ('if i != ""', set())])
def test_omitted_inputs_count_unless_the_release_drops_them(condition, refused, tmp_path):
    table = """
class ValidationSpec:
    max_inputs: int = 2

def build(node, ctx):
    if ctx.get_constant_array(node.inputs[1].name) is None:
        raise NotImplementedError

_DISPATCH_REGISTRY = {"Resize": DispatchEntry(builder=build, validation=ValidationSpec())}
"""
    lowering = f"inputs = [i for i in n.input {condition}]"
    read(tmp_path, {"tflite_builder/op_registry.py": table, "tflite_builder/lower_from_onnx2tf.py": lowering})
    case = Case("", "y = Resize(x, , scales)", constants={"scales": (2,)})
    assert blockers(report(case, tmp_path, source=tmp_path, backend="flatbuffer_direct")) == refused
