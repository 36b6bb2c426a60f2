import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.catalog.choice import Choice
from bot.catalog.history import default_opset, first_release, history
from bot.converters.table import CONVERTERS
from scripts.snapshot_history import Support, build_history


@pytest.mark.parametrize(
    ("converter", "op", "backend", "release"),
    [
        ("tf2onnx", "ReverseV2", None, "1.5.2"),
        ("onnx2tf", "Scan", None, "1.29.18"),
        ("onnx2tf", "DFT", "tf_converter", "1.29.19"),
        ("onnx2tf", "Add", "flatbuffer_direct", "2.0.6"),
        ("onnx2tf", "Scan", "flatbuffer_direct", None),
        ("tvm", "SelectV2", "relay", "0.8.0"),
        ("tf2onnx", "Lgamma", None, None),
        ("ops.txt", "Add", None, None),
    ],
)
def test_first_release(converter, op, backend, release):
    assert first_release(converter, op, backend) == release


def test_default_opsets_and_irregular_tags():
    assert [default_opset("tf2onnx", v) for v in ("1.5.3", "1.5.4", "1.10.1", "1.16.1", "99")] == [7, 8, 9, 15, None]
    assert [history("tf2onnx").tag(v) for v in ("1.12.0", "1.12.1", "0.3.1")] == ["v.1.12.0", "v1.12.1", None]


@pytest.mark.parametrize("name", CONVERTERS)
def test_the_history_agrees_with_the_snapshot(name):
    for registry in Choice(name).registries():
        dated = history(name).added[registry.backend]
        assert {op for op in registry.handlers if registry.supports(op)} <= dated.keys()
        assert all(map(registry.supports, dated))


@given(st.dictionaries(st.sampled_from("ABCD"), st.integers(0, 255)))
def test_bisection_dates_each_op_from_few_releases(arrivals):
    read = set()

    def support(version):
        read.add(version)
        return Support({"main": {op for op, arrival in arrivals.items() if arrival <= int(version)}}, None)

    built = build_history([str(n) for n in range(256)], {"0": "v0"}, support)
    assert built.added == {"main": {op: str(arrival) for op, arrival in arrivals.items()}}
    assert len(read) <= 2 + 8 * len(arrivals)


def test_an_op_that_came_back_dates_from_its_return():
    ops = {"1": {"A"}, "2": {"B"}, "3": {"A", "B"}}
    built = build_history(["2", "3"], {"1": "v.1", "3": "v3"}, lambda version: Support({"main": ops[version]}, None))
    assert built.added == {"main": {"A": "3", "B": "2"}}
    assert built.irregular_tags == {"1": "v.1", "2": None}
