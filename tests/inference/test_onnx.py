from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.inference.onnx import infer, refine
from bot.inference.onnx.shape_rules import RULES
from bot.models.files import read_path
from bot.models.onnx import declared_tensors, read
from tests.support import SHARED, needs_shared

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"


def undeclared(proto):
    """The model with nothing said of its computed tensors, so that all must be inferred."""
    bare = onnx.ModelProto.FromString(proto.SerializeToString())
    bare.graph.ClearField("value_info")
    for output in bare.graph.output:
        output.ClearField("type")
    return bare


def inferred(proto):
    model = read("model", "onnx", undeclared(proto))
    return infer(model)[model.graph]


def parsed(signature, body, opset=17):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> g {signature} {{ {body} }}')


def contradictions(found, expected):
    for name, truth in expected.items():
        tensor = found[name]
        dims = zip(tensor.shape or (), truth.shape or (), strict=False)
        if (
            len({tensor.dtype, truth.dtype} - {None}) > 1
            or len({len(shape) for shape in (tensor.shape, truth.shape) if shape is not None}) > 1
            or any(len({*pair} - {None}) > 1 for pair in dims)
        ):
            yield name, tensor, truth


def by_onnx(proto):
    graph = onnx.shape_inference.infer_shapes(undeclared(proto), data_prop=True).graph
    return declared_tensors(graph.value_info, graph.output)


@needs_shared
def test_nothing_inferred_of_the_corpus_contradicts_onnx():
    paths = sorted(SHARED.glob("corpus/onnx*/*.onnx"))
    protos = {path.name: onnx.load(path, load_external_data=False) for path in paths}
    assert len(protos) > 200
    assert [(name, c) for name, proto in protos.items() for c in contradictions(inferred(proto), by_onnx(proto))] == []


def test_the_outputs_of_onnxs_node_tests_are_as_inferred():
    wrong, known = [], 0
    for path in sorted(DATA.glob("node/*/model.onnx")):
        proto = onnx.load(path)
        for index, value in enumerate(proto.graph.input):
            if value.type.HasField("tensor_type"):
                proto.graph.initializer.append(onnx.load_tensor(path.parent / f"test_data_set_0/input_{index}.pb"))
                proto.graph.initializer[-1].name = value.name
        found = inferred(proto)
        wrong += [(path.parent.name, c) for c in contradictions(found, declared_tensors(proto.graph.output))]
        for index, output in enumerate(proto.graph.output):
            known += found[output.name].shape is not None
            if found[output.name].values is not None and output.type.HasField("tensor_type"):
                truth = onnx.numpy_helper.to_array(onnx.load_tensor(path.parent / f"test_data_set_0/output_{index}.pb"))
                np.testing.assert_array_equal(found[output.name].values, truth.ravel(), path.parent.name)
    assert wrong == []
    assert known > 1000


@pytest.mark.parametrize("name", ["resnet50", "shufflenet", "inception_v2"])
def test_every_shape_in_a_cnn_is_inferred(name):
    proto = onnx.load(DATA / "light" / f"light_{name}.onnx")
    found = inferred(proto)
    assert {name: found[name].shape for name in by_onnx(proto)} == {n: t.shape for n, t in by_onnx(proto).items()}


def test_a_shape_computed_from_a_dynamic_one_keeps_its_known_dimensions():
    found = inferred(
        parsed(
            "(float[N,7,64] x) => (float y) <int64[2] index = {0,1}, int64[1] heads = {4}, int64[1] last = {2}>",
            """s = Shape(x) lead = Gather(s, index) width = Gather(s, last) size = Div(width, heads)
            target = Concat<axis=0>(lead, heads, size) y = Reshape(x, target)""",
        )
    )
    assert found["y"][:3] == ("float32", (None, 7, 4, 16), False)
    assert (found["size"].values, found["size"].constant, found["target"].values) == ((16,), False, None)


@given(st.sampled_from(["Add", "Sub", "Mul", "Div"]), *[st.floats(0.125, 1024, width=32)] * 2)
def test_float_arithmetic_is_what_onnxruntime_computes(op, left, right):
    proto = parsed(f"() => (float y) <float a = {{{left}}}, float b = {{{right}}}>", f"c = {op}(b, a) y = Mul(c, a)")
    (truth,) = onnxruntime.InferenceSession(proto.SerializeToString()).run(None, {})
    assert inferred(proto)["y"].values == (truth.item(),)


def test_after_folding_a_shape_that_is_known_in_part_tells_only_the_rank():
    body = "s = Shape(x) y = ConstantOfShape(s)"
    model = read("model", "onnx", undeclared(parsed("(float[N,7] x) => (float y)", body)))
    assert [infer(model, folded=folded)[model.graph]["y"].shape for folded in (False, True)] == [
        (None, 7),
        (None, None),
    ]


def test_a_branch_sees_outer_tensors_and_only_what_both_branches_share_comes_out():
    proto = parsed(
        "(bool c, float[2,3] x) => (float y)",
        "y = If(c) <then_branch = a () => (t) { t = Relu(x) }, else_branch = b () => (e) { e = Concat<axis=1>(x, x) }>",
    )
    assert inferred(proto)["y"][:2] == ("float32", (2, None))


def test_refine_adds_what_no_rule_covers(tmp_path):
    onnx.save(parsed("(float[5,3,3] x) => (float[?] y)", "d = Det(x) y = Neg(d)"), tmp_path / "det.onnx")
    (model,) = read_path(tmp_path / "det.onnx")
    scopes = infer(model)
    assert scopes[model.graph]["d"].shape is None
    refine(model, scopes)
    assert scopes[model.graph]["d"].shape == (5,)


def test_a_crash_in_onnxs_inference_leaves_the_shapes_as_they_were(tmp_path):
    onnx.save(parsed("(float[3,3] x) => (float[?,?] y)", "d = Det(x) y = EyeLike<dtype=11>(lost)"), tmp_path / "m.onnx")
    (model,) = read_path(tmp_path / "m.onnx")
    scopes = infer(model)
    refine(model, scopes)
    assert scopes[model.graph]["d"].shape is None


@given(st.integers(1, 6), st.integers(-9, 9), st.integers(-9, 9), st.sampled_from([-3, -1, 1, 2]))
def test_a_slice_is_what_onnxruntime_computes(length, start, end, step):
    values = ",".join(map(str, range(length)))
    constants = f"int64[1] s = {{{start}}}, int64[1] e = {{{end}}}, int64[1] a = {{0}}, int64[1] p = {{{step}}}"
    proto = parsed(f"() => (int64[?] y) <int64[{length}] x = {{{values}}}, {constants}>", "y = Slice(x, s, e, a, p)")
    (truth,) = onnxruntime.InferenceSession(proto.SerializeToString()).run(None, {})
    assert inferred(proto)["y"].values in (None, tuple(truth))


@given(st.data())
def test_a_malformed_node_is_unknown_and_no_error(data):
    numbers = st.lists(st.integers(-3, 5), max_size=4)
    for op in data.draw(st.lists(st.sampled_from(sorted(RULES)), min_size=8, max_size=8)):
        names = st.sampled_from(["axis", "axes", "perm", "pads", "strides", "kernel_shape", "to", "value", "split"])
        attrs = data.draw(st.dictionaries(names, st.integers(-3, 5) | st.just("x") | numbers.filter(bool), max_size=3))
        proto = parsed("(float[2,N,4] x, float[] u) => (float y) <int64[2] k = {-1, 9}>", "y = Relu(x)")
        inputs = data.draw(st.lists(st.sampled_from(["x", "u", "k", "", "missing"]), max_size=4))
        proto.graph.node[0].CopyFrom(onnx.helper.make_node(op, inputs, ["y", "z"], **attrs))
        assert all(dim is None or dim >= 0 for dim in inferred(proto)["y"].shape or ())


def test_pads_are_followed_through_the_matrix_that_pytorch_reorders_them_in():
    constants = """int64[4] torch = {1,2,3,4}, int64[2] rows = {-1,2}, int64[1] last = {-1}, int64[1] far = {-99},
        int64[1] first = {0}"""
    body = """m = Reshape(torch, rows) r = Slice(m, last, far, first, last) t = Transpose<perm=[1,0]>(r)
        pads = Reshape(t, last) y = Pad(x, pads)"""
    found = inferred(parsed(f"(float[5,5] x) => (float y) <{constants}>", body))
    assert (found["pads"].values, found["y"].shape) == ((3, 1, 4, 2), (12, 8))
