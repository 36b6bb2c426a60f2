"""What every converter in the table must do, whatever it converts."""

import copy
import re
import shlex

import onnx.parser
import pytest

from bot.catalog.history import history
from bot.catalog.snapshots import read_snapshots
from bot.converters.table import CONVERTERS, backend_of
from bot.core.errors import RegistryError
from bot.core.prepared import Request
from bot.core.registry import Registry
from bot.core.source import SourceTree
from bot.models.files import read_path

# In each framework, a model in which the input passes through Sinh and then Cosh.
GRAPHDEF = """
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "a" op: "Sinh" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
node { name: "y" op: "Cosh" input: "a" attr { key: "T" value { type: DT_FLOAT } } }
"""
ONNX = '<ir_version: 9, opset_import: ["": 18]> main (float[2] x) => (float[2] y) { a = Sinh(x) y = Cosh(a) }'
MODELS = {"tensorflow": GRAPHDEF.encode(), "onnx": onnx.parser.parse_model(ONNX).SerializeToString()}

every_converter = pytest.mark.parametrize("converter", CONVERTERS.values(), ids=CONVERTERS)
every_backend = pytest.mark.parametrize(
    ("converter", "backend"),
    [
        pytest.param(converter, backend, id=f"{converter.name}-{backend.name}")
        for converter in CONVERTERS.values()
        for backend in converter.backends
    ],
)


def registry_of(converter, backend):
    """The backend's snapshot, or a registry without handlers for one that the latest release has dropped."""
    for registry in read_snapshots(converter):
        if registry.backend == backend.name:
            return registry
    return Registry(
        converter=converter.name, version=None, backend=backend.name, framework=backend.framework, handlers={}
    )


@every_converter
def test_its_snapshots_describe_its_backends(converter):
    assert CONVERTERS[converter.name] is converter
    for registry in read_snapshots(converter):
        backend = backend_of(registry)
        assert backend in converter.backends
        assert backend.name == registry.backend
        assert registry.version in history(converter.name).releases


@every_converter
def test_its_reader_refuses_a_source_without_handlers(converter, tmp_path):
    marker = tmp_path / converter.markers[0]
    marker.parent.mkdir(parents=True)
    marker.touch()
    with pytest.raises(RegistryError):
        converter.load_reader().read_registries(SourceTree(tmp_path))


@every_converter
def test_its_logs_know_its_name_and_find_no_op_in_small_talk(converter):
    logs = converter.load_logs()
    assert re.fullmatch(logs.names, converter.name, re.IGNORECASE)
    assert list(logs.mentions("Thanks, Add and Conv work well now.", next(read_snapshots(converter)))) == []


@every_backend
def test_its_pipeline_hands_over_the_live_ops_and_leaves_the_model_alone(converter, backend, tmp_path):
    (tmp_path / "model").write_bytes(MODELS[backend.framework])
    (model,) = read_path(tmp_path / "model")
    before = copy.deepcopy((repr(model.graph.nodes), model.graph.tensors))
    prepared = backend.load_pipeline().prepare(model, registry_of(converter, backend), Request())
    assert {"Sinh", "Cosh"} <= {site.node.op for site in prepared.sites}
    assert (repr(model.graph.nodes), model.graph.tensors) == before


@every_backend
def test_its_command_keeps_a_name_as_one_word(converter, backend):
    name = "a b; $(c)"
    model_format = {"tensorflow": "graphdef", "onnx": "onnx"}[backend.framework]
    request = Request(inputs=("x",), outputs=(name,))
    command = backend.load_pipeline().command(registry_of(converter, backend), model_format, request)
    assert command is None or name in shlex.split(command)


@every_backend
def test_its_scaffolder_promises_nothing_for_an_unknown_op(converter, backend):
    assert not backend.load_scaffolder().has_working_handler("NoSuchOp", registry_of(converter, backend))
