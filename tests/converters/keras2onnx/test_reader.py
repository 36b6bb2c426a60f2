import pytest

from bot.catalog.choice import Choice
from bot.converters.keras2onnx.reader import read_registries
from bot.core.errors import RegistryError
from bot.core.source import SourceTree
from tests.converters.tvm.frontends import write

PACKAGE = {
    "keras2onnx/__init__.py": "__version__ = '9.9'",
    "keras2onnx/ke2onnx/main.py": "keras_layer_to_operator = {_layer.Dense: dense}",
}


def release(version):
    return Choice(f"keras2onnx=={version}", offline=True).registry()


def test_each_form_of_registration_is_read():
    registry = release("1.7.0")
    assert registry.handler("ResizeBilinear").source.path == "keras2onnx/_builtin.py"
    assert registry.handler("SelectV2").source.path == "keras2onnx/_tf_ops.py"
    assert [registry.first_handler(op).since for op in ("Abs", "Erf", "GatherNd")] == [1, 9, 11]
    assert {"Dense", "LSTM", "ReLU"} <= set(registry.facts["layers"])
    assert not {"TD_Reshape", "_reshape_timedistributed", "ReverseV2"} & registry.handlers.keys()


def test_an_old_release_has_the_handlers_of_its_own_tf2onnx():
    registry = release("1.6.1")
    assert registry.handler("Conv2D", 10).source.path == "keras2onnx/ktf2onnx/tf2onnx/onnx_opset/nn.py"
    assert registry.handler("Round", 7).source.path == "keras2onnx/wrapper.py"


def test_a_handler_that_only_raises_is_no_support(tmp_path):
    handlers = """
class TYPES:
    Flip = 'ReverseV2'

@converter_func(TYPES.Flip)
def flip(scope, operator, container):
    return None

@converter_func('Lgamma')
def lgamma(scope, operator, container):
    raise NotImplementedError
"""
    (registry,) = read_registries(SourceTree(write(tmp_path, {**PACKAGE, "keras2onnx/_builtin.py": handlers})))
    assert (registry.version, registry.supports("ReverseV2"), registry.supports("Lgamma")) == ("9.9", True, False)


@pytest.mark.parametrize(
    ("files", "cause"), [({}, "no handlers"), ({"keras2onnx/wrapper.py": ""}, "installed tf2onnx")]
)
def test_a_tree_without_handlers_is_an_error(tmp_path, files, cause):
    with pytest.raises(RegistryError, match=cause):
        read_registries(SourceTree(write(tmp_path, PACKAGE | files)))
