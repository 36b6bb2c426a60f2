"""A healthy model is never blamed, and a wrong one is not excused."""

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from bot.reproduce import reproduce
from bot.reproduce.arrays import load_arrays
from bot.reproduce.command_judge import read_log
from bot.reproduce.comparison import gaps
from bot.reproduce.converter_judge import stands_out
from bot.reproduce.inputs import Declared, candidate_feeds
from bot.reproduce.onnx import guest
from bot.reproduce.onnx.noise import noise
from bot.reproduce.onnx.reference import Session
from bot.reproduce.subject import Case
from bot.reproduce.verdicts import plain_words
from tests.reproduce.networks import write
from tests.support import converter_python

RANDOM = np.random.default_rng(0)
NO_CASE = Case(model=None, model_format="onnx", data=None, expected=None, steps=(), inputs=(), outputs=(), digest="")


def is_blamed(model, feeds, edit):
    """Whether results that `edit` makes of the right ones would be reported as a fault."""
    wanted = Session(model).results(feeds)
    [gap] = gaps(wanted, [edit(wanted[0].copy())], 1e-3, moves_axes=False)
    assert gap.size > 1e-3
    return stands_out(gap, noise(onnx.load(model), feeds, wanted, 1e-3)[0])


def test_tied_indices_may_come_in_any_order_but_others_may_not(tmp_path):
    text = "top (float[40] x) => (int64[8] i) { k = Constant<value = int64[1] {8}>()  r = Relu(x)  v, i = TopK(r, k) }"
    model = write(tmp_path / "m.onnx", text)
    values = RANDOM.uniform(1, 2, 40).astype("float32")

    assert not is_blamed(model, {"x": -values}, lambda indices: indices[::-1])
    assert is_blamed(model, {"x": values}, lambda indices: indices[::-1])


def test_a_quantiser_may_round_a_half_either_way_but_not_every_value(tmp_path):
    text = "quantise (float[500] x) => (uint8[500] y) { s = Constant<value = float {1.0}>()  y = QuantizeLinear(x, s) }"
    values = RANDOM.integers(1, 99, 500).astype("float32")
    values[:5] += 0.5
    model = write(tmp_path / "m.onnx", text)

    assert not is_blamed(model, {"x": values}, lambda _: np.floor(values + 0.5))
    assert is_blamed(model, {"x": values}, lambda levels: levels + 1)


def test_a_random_op_may_draw_other_numbers_but_not_another_shape(tmp_path):
    text = "draw (float[50] x) => (float[50] y) { r = RandomNormalLike<seed = 1.0>(x)  y = Add(x, r) }"
    model, feeds = write(tmp_path / "m.onnx", text), {"x": np.zeros(50, "float32")}

    assert not is_blamed(model, feeds, lambda _: RANDOM.standard_normal(50))
    assert is_blamed(model, feeds, lambda drawn: drawn[:7])


@given(
    arrays.array_shapes(min_dims=2, max_dims=4, min_side=2).flatmap(
        lambda s: st.tuples(st.just(s), st.permutations(range(len(s))))
    )
)
def test_moved_axes_and_outputs_match_only_where_the_converter_moves_them(shape_and_order):
    shape, order = shape_and_order
    want, other = np.arange(np.prod(shape), dtype="float32").reshape(shape), np.ones(3)
    results = [other, want.transpose(order)]

    assert [gap.size for gap in gaps([want, other], results, 1e-3, moves_axes=True)] == [0, 0]
    assert gaps([want], [want.transpose(order) * 1.01], 1e-3, moves_axes=True)[0].size > 1e-3
    assert gaps([want, other], results, 1e-3, moves_axes=False)[0].size > 1e-3


def test_dynamic_axes_get_distinct_lengths_and_indices_stay_in_their_table():
    image = Declared("image", np.dtype("float32"), ("batch", 3, "height", "width"))
    ids = Declared("ids", np.dtype("int64"), ("batch", "tokens"), index_limit=5)

    feeds = next(candidate_feeds([image, ids], {}))

    lengths = [*feeds["image"].shape, feeds["ids"].shape[1]]
    assert len(set(lengths)) == 5 and 1 not in lengths and feeds["ids"].shape[0] == lengths[0]
    assert feeds["ids"].min() >= 0 and 1 < feeds["ids"].max() < 5


def test_a_mask_is_made_as_long_as_the_cache_and_the_new_tokens(tmp_path, monkeypatch):
    text = """step (float[1, new] a, float[1, total] m, float[1, past] p) => (float[1, total] y) {
        joined = Concat<axis = 1>(p, a)  y = Mul(joined, m) }"""
    (tmp_path / "given").mkdir()
    monkeypatch.chdir(tmp_path)

    case = guest.whole(str(write(tmp_path / "given/m.onnx", text)), [], [], None, None, {})

    lengths = {name: value.shape[1] for name, value in load_arrays("data.npz").items()}
    assert "obstacle" not in case and lengths["m"] == lengths["a"] + lengths["p"]


@given(st.lists(st.integers(0, 9999), min_size=1, max_size=4), st.from_regex(r"/[a-z]+/[A-Z][a-z]+_\d", fullmatch=True))
def test_sizes_and_names_are_no_part_of_a_signature(shape, name):
    message = f"Node '{name}' of shape {shape} has {shape[0]} channels in /usr/lib/ops.py"

    assert plain_words(message, [name]) == ("Node", "of", "shape", "has", "channels", "in", "ops.py")


@given(st.text(), st.integers(-15, 3))
def test_any_log_gives_a_verdict_on_one_line(log, status):
    verdict = read_log(status, log, NO_CASE)

    assert (verdict.outcome == "matches") == (status == 0) and verdict.error.isprintable()


@pytest.mark.parametrize("environment", ["tvm", "onnx2tf-2"])
def test_a_healthy_network_with_dynamic_axes_and_two_outputs_is_cleared(environment, tmp_path):
    text = """net (float[batch, 3, 10, 12] image) => (float[batch, 4, 8, 10] map, float[batch, 4] scores) {
        c = Conv(image, w)  map = Relu(c)  pooled = GlobalAveragePool(map)  scores = Flatten(pooled) }"""
    model = write(tmp_path / "m.onnx", text, {"w": RANDOM.standard_normal((4, 3, 3, 3)).astype("float32")})

    report = reproduce(model, python=converter_python(environment), output=tmp_path / "out")

    assert (report.outcome, report.runs, report.exit_status) == ("matches", 1, 0)
    assert not (tmp_path / "out").exists()


def test_a_reproducer_holds_no_learned_weight(tmp_path):
    learned = RANDOM.standard_normal((6, 6)).astype("float32")
    text = "net (float[2, 6] x) => (float[2, 6] z) { y = Relu(x)  z = Gemm(y, w) }"

    report = reproduce(
        write(tmp_path / "m.onnx", text, {"w": learned}), command="sh -c '! grep -q Gemm {model}'", output=tmp_path
    )

    [failure] = report.failures
    assert failure.ops == ("Gemm",) and failure.is_seeded
    assert learned[0].tobytes() not in (tmp_path / failure.model).read_bytes()
