import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.converters.tvm.reader import read_registries
from bot.core.errors import RegistryError
from bot.core.source import SourceTree
from tests.converters.tvm.frontends import RELAX, RELAY_IMPORTER, RELAY_OPS, relax_checkout, relay_checkout, write
from tests.support import converter_python, site_packages

IMPORTED = """
import json
from tvm.relax.frontend.onnx.onnx_frontend import _get_convert_map
print(json.dumps({
    op: [cls.get_converter(opset).__code__.co_firstlineno for opset in range(1, 26)]
    for op, cls in _get_convert_map().items()
}))
"""


def read(root):
    return {registry.backend: registry for registry in read_registries(SourceTree(root))}


def test_the_parsed_relax_registry_picks_the_methods_that_the_imported_one_does():
    run = subprocess.run([converter_python("tvm"), "-c", IMPORTED], capture_output=True, text=True, check=True)
    registry = read(site_packages("tvm"))["relax"]

    def decorator_line(op, opset):
        handler = registry.handler(op, opset) or next(h for h in registry.handlers[op] if h.stub)
        return handler.source.line - 1

    assert {op: [decorator_line(op, opset) for opset in range(1, 26)] for op in registry.handlers} == json.loads(
        run.stdout
    )
    assert registry.builtins == {"If"}
    assert registry.version == "0.27.0.post1"


def test_relax_support_excludes_stubs_and_commented_entries(tmp_path):
    registry = read(relax_checkout(tmp_path))["relax"]
    assert [op for op in ("MaxPool", "TopK", "Det", "Loop") if registry.supports(op)] == ["MaxPool", "TopK"]


def test_an_old_relax_frontend_falls_back_on_its_newest_method(tmp_path):
    registry = read(relax_checkout(tmp_path))["relax"]
    assert (
        registry.handler("TopK", 9).source == registry.handler("TopK", 11).source != registry.handler("TopK", 10).source
    )


@pytest.mark.parametrize("split", [True, False])
def test_relay_is_read_before_and_after_its_map_moved(tmp_path, split):
    if split:
        relay_checkout(tmp_path)
    else:
        write(tmp_path, {"python/tvm/relay/frontend/tensorflow.py": RELAY_OPS + RELAY_IMPORTER})
    registry = read(tmp_path)["relay"]
    assert {op for op in registry.handlers if registry.supports(op)} == {"Abs", "Identity", "MirrorPad", "Select"}
    assert registry.builtins == {
        "Const",
        "Placeholder",
        "Merge",
        "Switch",
        "PartitionedCall",
        "StatefulPartitionedCall",
    }


@given(
    st.sets(st.from_regex(r"[A-Z][A-Za-z0-9]{0,12}", fullmatch=True), min_size=1, max_size=8), st.sampled_from("'\"")
)
def test_relay_reads_back_any_map(tmp_path_factory, ops, quote):
    entries = "".join(f"    {quote}{op}{quote} : AttrCvt('x'),\n    # 'Old{op}': _old(),\n" for op in ops)
    root = relay_checkout(tmp_path_factory.mktemp("relay"), f"_convert_map = {{\n{entries}}}\n")
    assert read(root)["relay"].handlers.keys() == ops


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda root: write(root, {"python/tvm/__init__.py": ""}), "neither"),
        (lambda root: relax_checkout(root, RELAX.replace("_get_convert_map", "renamed")), "no handlers"),
        (lambda root: relax_checkout(root, RELAX + "<<<<<<< HEAD"), "Cannot parse"),
        (lambda root: relay_checkout(root, "_convert_map = load()"), "_convert_map"),
    ],
)
def test_a_tree_without_a_readable_map_is_an_error(tmp_path, make, cause):
    with pytest.raises(RegistryError, match=cause):
        read(make(tmp_path))
