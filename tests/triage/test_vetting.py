"""What of a run's result may reach a comment."""

import ast
import contextlib

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.catalog.choice import Choice
from bot.converters.common.sketches import standalone_script
from bot.converters.table import backend_of
from bot.core.sketch import Sketch
from bot.triage.seen import RunResult, SeenFailure, SeenRemedy, seen_in
from bot.triage.vetting import vetted

TF2ONNX, TVM = (Choice(converter=name).registry() for name in ("tf2onnx", "tvm"))
tricky = st.lists(st.sampled_from(["'", '"', "\\", "\n", "$", "{{", ")", "é", "x", "inf", "1", "-", "0", "."])).map(
    "".join
)


def sketch_of(text, name="x", number="1", model_format="onnx"):
    array = {"name": name, "dtype": "float32", "shape": [1], "values": [number]}
    fields = {"model_format": model_format, "text": text, "constants": [array], "feeds": [array]}
    return msgspec.convert(fields | {"outputs": [name], "arguments": [], "tolerance": 0.0}, Sketch)


def calls_in(source):
    return [
        ast.unparse(node.func).rpartition(".")[2] for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)
    ]


@given(tricky, tricky, st.one_of(tricky, st.floats().map(str)))
def test_whatever_a_sketch_holds_stays_a_literal(text, name, number):
    runner = backend_of(TVM).load_runner()
    with contextlib.suppress(msgspec.ValidationError):
        script = standalone_script(sketch_of(text, name, number), "differs", runner)
        assert calls_in(script) == calls_in(standalone_script(sketch_of("plain"), "differs", runner))
        literals = [node.value for node in ast.walk(ast.parse(script)) if isinstance(node, ast.Constant)]
        assert f"\n{text}\n" in literals and name in literals


@pytest.mark.parametrize(
    ("op", "is_kept"),
    [
        ("Sin", True),
        ("ReadFile", False),
        ("WriteFile", False),
        ("PyFunc", False),
        ("DebugIdentity", False),
        ("Unknown", False),
    ],
)
def test_a_graph_that_could_touch_files_gets_no_script(op, is_kept):
    text = f'node {{ name: "x" op: "Placeholder" }}\nnode {{ name: "y" op: "{op}" input: "x" }}'
    fields = {"error": "", "op": op, "node": "y", "ops": (op,), "nodes": 1, "signature": "0" * 16}
    failure = SeenFailure(outcome="differs", sketch=sketch_of(text, model_format="graphdef"), **fields)
    [after] = vetted(RunResult(outcome="differs", failures=(failure,)), TF2ONNX).failures
    assert (after.sketch is not None) == is_kept


@pytest.mark.parametrize(
    ("rest", "is_kept"),
    [
        ("--graphdef fixed.pb --inputs 'x:0[1,3]' --opset=13", True),
        ("--graphdef '模型 (1).pb'", True),
        ("--graphdef a.pb; id", False),
        ("--graphdef $(id)", False),
        ("--output /etc/passwd", False),
        ("--output=../../.bashrc", False),
        ("--load_op_libraries x.so", False),
        ("'", False),
    ],
)
def test_only_the_converters_own_command_is_passed_on(rest, is_kept):
    remedy = SeenRemedy(text="Do this.", command=f"python -m tf2onnx.convert {rest}")
    [after] = vetted(RunResult(outcome="differs", remedies=(remedy,)), TF2ONNX).remedies
    assert after.command == (remedy.command if is_kept else None)


@given(st.text("abcXYZ019_,"))
def test_a_damaged_marker_keeps_nothing(field):
    assert seen_in(f"<!-- optriage:triage v1 missing= seen={field} -->") is None
