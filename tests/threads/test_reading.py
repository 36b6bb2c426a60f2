import json
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.catalog.choice import Choice
from bot.core.prepared import Request
from bot.definitions import op_names
from bot.threads.reading import read_thread
from bot.threads.thread import Post, Thread
from tests.support import SHARED, needs_shared
from tests.triage.support import banner, missing, triage

REGISTRIES = {name: Choice(name).registries() for name in ("tf2onnx", "onnx2tf", "tvm", "keras2onnx")}
MESSAGES = [
    ("tf2onnx", "tensorflow", "ERROR - Tensorflow op [StatefulPartitionedCall/encoder/Relu_1: {}] is not supported"),
    ("tf2onnx", "tensorflow", "2019-05-01 10:00:00 ValueError: tensorflow op {} is not supported"),
    ("tf2onnx", "tensorflow", "ERROR:tf2onnx.tfonnx:Unsupported ops: Counter({{'{}': 12}})"),
    ("onnx2tf", "onnx", "ERROR: {} OP is not yet implemented."),
    ("onnx2tf", "onnx", "flatbuffer_direct validation failed: op={} node=/a/Relu reason_code=unsupported_onnx_op"),
    ("tvm", "onnx", "OpNotImplemented: The following operators are not supported for frontend ONNX: {}"),
    ("tvm", "tensorflow", "NotImplementedError: The following operators are not implemented: {{'{}'}}"),
    ("keras2onnx", "tensorflow", "WARN: No corresponding ONNX op matches the tf.op node a/Relu of type {}"),
]
DISGUISES = [
    lambda line: line + "\r",
    lambda line: f"\x1b[31m{line}\x1b[0m",
    lambda line: f"[1;31m{line}[0m",
    lambda line: f"2025-02-11T03:12:44.1029384Z {line}",
    lambda line: f"> {line}",
    lambda line: f"    {line}  ",
    lambda line: f"**{line}**",
    lambda line: line.replace("'", "&#39;"),
]


def read(body, converter="tf2onnx", title="", comments=()):
    return read_thread(Thread(title, (Post(body), *comments)), REGISTRIES[converter])


def cases(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def check(case):
    decision, expect = triage(case["body"], title=case["title"], converter=case["converter"]), case["expect"]
    assert (decision.reply is not None) == expect["reply"], case["id"]
    if expect["reply"]:
        assert {**decision.read, "ops": sorted(decision.read["ops"]), "reply": True} == expect, case["id"]
        assert all(op in decision.reply for op in expect["ops"]), case["id"]


@pytest.mark.parametrize("case", cases(Path(__file__).with_name("threads.jsonl")), ids=lambda case: case["id"])
def test_model_written_and_model_labelled_threads(case):
    check(case)


@needs_shared
def test_the_shared_threads():
    for case in cases(SHARED / "corpus" / "threads.jsonl"):
        check(case)


@pytest.mark.parametrize(("converter", "framework", "message"), MESSAGES)
@given(data=st.data())
def test_a_message_survives_wrapping_and_pasting(converter, framework, message, data):
    op = data.draw(st.sampled_from(sorted(op_names(framework))))
    line, width = message.format(op), data.draw(st.integers(60, 120))
    by_terminal = [line[start : start + width] for start in range(0, len(line), width)]
    lines = data.draw(st.sampled_from([by_terminal, textwrap.wrap(line, width, break_long_words=False)]))
    pasted = "\n".join(map(data.draw(st.sampled_from(DISGUISES)), lines))
    assert read(f"Es geht nicht:\n{pasted}\n\nDanke", converter).ops == [op]


@given(st.lists(st.sampled_from(["Support for", "op", "is not supported", "Erfc", "Counter", ",", "\n"]) | st.text()))
def test_prose_yields_only_defined_ops(words):
    text = " ".join(words)
    assert set(read(text, title=text).ops) <= op_names("tensorflow")


@given(st.from_regex(r"[1-9]\.[0-9]{1,2}\.[0-9]", fullmatch=True), st.integers(7, 23), st.data())
def test_version_and_opset_as_people_state_them(version, opset, data):
    versions = [
        "tf2onnx=={}",
        "TF2ONNX: '{}'",
        "tf2onnx v{}.",
        "tf2onnx version (e.g. 1.1): {}",
        "tf2onnx    {}   pypi_0",
    ]
    opsets = ["--opset {}", "opset={})", "Opset: {}", "with opset {}.", "**opset version**: {}"]
    stated = data.draw(st.sampled_from(versions)).format(version), data.draw(st.sampled_from(opsets)).format(opset)
    reading = read("onnx 1.14.0, onnx2tf 9.9.9, --extra_opset ai.onnx.contrib:1\n{}\n{}".format(*stated))
    assert (reading.version, reading.opset) == (version, opset)


@pytest.mark.parametrize(
    ("title", "ops"),
    [
        ("Support for Erfc", ["Erfc"]),
        ("Xlogy and Xdivy not supported", ["Xlogy", "Xdivy"]),
        ("[Feature request] Bucketize", ["Bucketize"]),
        ("Add Dilation2D support", ["Dilation2D"]),
        ("Does tf2onnx support SparseTensorDenseMatMul?", ["SparseTensorDenseMatMul"]),
        ("请问能支持Bucketize算子吗", ["Bucketize"]),
        ("Support the Range op", ["Range"]),
        ("Any plan for FFT2D/IFFT2D?", ["FFT2D", "IFFT2D"]),
        ("Op type not registered 'Addons>Resampler'", ["Addons>Resampler"]),
        ("Softmax is missing from the converted model", []),
        ("Unsupported ops:Counter", []),
        ("Dynamic Shape is not supported", []),
        ("Add support for Python 3.13", []),
        ("Support for Conv2D models with two inputs", []),
        ("Thanks for adding support for Erf", []),
        ("Conv2D support gives wrong results", []),
    ],
)
def test_requests_in_a_title(title, ops):
    assert read("", title=title).ops == ops


def test_only_the_reporter_and_maintainers_are_heard_and_advice_is_not_a_run():
    comments = [
        Post(missing("Lgamma"), role="other"),
        Post(missing("Digamma"), role="bot"),
        Post(f"Try tf2onnx 1.17.0 with --opset 18. I also see\n{missing('Xlogy')}", role="maintainer"),
        Post("> Try tf2onnx 1.17.0 with --opset 18.\n\nWill do."),
    ]
    reading = read(banner("1.9.3", 9) + missing("Erfc"), comments=comments)
    assert (reading.ops, reading.version, reading.opset) == (["Erfc", "Xlogy"], "1.9.3", 9)


def test_each_op_keeps_the_version_of_the_run_that_printed_it():
    reading = read(banner("1.9.3", 9) + missing("OnesLike"), comments=[Post(banner("1.17.0", 15) + missing("Erfc"))])
    assert {mention.op: mention.version for mention in reading.mentions} == {"OnesLike": "1.9.3", "Erfc": "1.17.0"}


def test_the_reporters_command_gives_the_options_and_triage_overrides_them():
    command = (
        "python -m tf2onnx.convert \\\n --input=m.pb --inputs=x:0[1,2],k:0 \\\n --outputs y:0 --output m.onnx --opset 9"
    )
    reading = read(command, comments=[Post("/triage --opset 13", role="maintainer")])
    assert reading.request == Request(opset=13, inputs=("x:0[1,2]", "k:0"), outputs=("y:0",))
    assert reading.model_format == "graphdef"


def test_without_a_chosen_converter_the_log_tells_which():
    reading = read_thread(Thread("", (Post("ERROR: DFT OP is not yet implemented."),)), Choice().registries())
    assert (reading.converter, reading.ops) == ("onnx2tf", ["DFT"])
