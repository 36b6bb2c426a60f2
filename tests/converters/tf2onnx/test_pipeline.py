import sys

import pytest

from bot.catalog.choice import Choice
from bot.converters.tf2onnx.pipeline import STILL_WRITES, command
from bot.core.errors import ModelError
from bot.core.graph import FunctionRef, Graph, Signature
from bot.core.prepared import Request, split_names
from bot.inference import NO_TENSORFLOW
from tests.converters.tf2onnx.models import blockers, fed, model, node, release, report, vector

CHAIN = model(
    fed("x", 2), node("first", "Lgamma", "x"), node("middle", "Tanh", "first"), node("y", "Digamma", "middle")
)


def function(name, op):
    return Graph(name, [node("result", op, "a")], ("a:0",), ("result:0",))


def test_inputs_and_outputs_cut_the_graph():
    assert set(blockers(CHAIN)) == {"Lgamma", "Digamma"}
    assert set(blockers(CHAIN, inputs=("first:0",))) == {"Digamma"}
    assert blockers(CHAIN, inputs=("first",), outputs=("middle",)) == {}


def test_what_was_inferred_is_said():
    assert report(CHAIN).notes == (
        "No outputs were given. Inferred outputs: `y:0`.",
        "Inferred inputs: `x:0`.",
        STILL_WRITES,
    )


def test_a_name_that_is_not_in_the_graph_gets_the_nearest():
    with pytest.raises(ModelError, match=r"no tensor `midle:0`, which `--outputs` names. Did you mean `middle:0`"):
        report(CHAIN, outputs=("midle",))


def test_the_training_half_of_a_checkpoint_is_not_an_output():
    graph = model(
        *(fed("x", 2), node("w", "VariableV2", dtype="float32", shape=(2,)), node("y", "Mul", "x", "w")),
        *(node("gradients/y", "TanhGrad", "y", "y"), node("step", "ApplyGradientDescent", "w", "x", "gradients/y")),
        *(
            node("start", "TruncatedNormal", "w"),
            node("init", "Assign", "w", "start"),
            node("save/SaveV2", "SaveV2", "w", outputs=0),
        ),
        model_format="metagraph",
    )
    assert report(graph).findings == ()
    assert "`y:0`." in report(graph).notes[0]


def test_failures_to_load_are_not_said_to_write_a_file():
    graph = model(fed("x", 2), node("unused", "Warp", "x"), node("w", "VariableV2"), node("y", "Mul", "x", "w"))
    found = report(graph, outputs=("y",))
    assert {finding.op for finding in found.blockers} == {"Warp", "VariableV2"}
    assert STILL_WRITES not in found.notes
    assert not any(finding.needs_handler for finding in found.findings)


def test_a_call_that_stays_says_why_and_what_it_holds():
    call = node("y", "PartitionedCall", "x", f=FunctionRef("f"))
    (finding,) = report(model(fed("x", 2), call, functions=[function("f", "Tanh")])).findings
    assert finding.message == "the call is not inlined, because Grappler skips a graph of fewer than 4 nodes"
    assert (finding.found, finding.needs_handler) == ("it holds `Tanh`", False)


def test_a_function_that_calls_itself_ends():
    nodes = fed("x", 2), node("a", "Tanh", "x"), node("b", "f", "a"), node("y", "Tanh", "b")
    assert set(blockers(model(*nodes, functions=[function("f", "f")]))) == {"f"}


def test_the_parts_of_a_broken_loop_are_one_problem():
    graph = model(
        fed("x", 2), node("a", "Enter", "x"), node("b", "Switch", "a", "x", outputs=2), node("y", "Exit", "b")
    )
    (finding,) = report(graph).findings
    assert (finding.nodes, finding.found) == (("a", "b", "y"), "left over: `Enter`, `Switch` and `Exit`")


def test_one_signature_is_read():
    graph = model(fed("x", 2), node("a", "Tanh", "x"), node("b", "Lgamma", "x"), model_format="saved_model")
    with pytest.raises(ModelError, match="no signature"):
        report(graph)
    graph.signatures = {
        key: Signature({"x": "x:0"}, {"y": y}) for key, y in (("extra", "b:0"), ("serving_default", "a:0"))
    }
    assert (blockers(graph), blockers(graph, signature="extra")) == ({}, {"Lgamma": "unsupported"})
    assert "`--signature_def` picks from `extra`" in report(graph).notes[0]
    with pytest.raises(ModelError, match="it has `extra` and `serving_default`"):
        report(graph, signature="other")


def test_without_tensorflow_a_shape_that_only_it_infers_is_unchecked(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    nodes = fed("x", 2, 3, 3), node("d", "MatrixDeterminant", "x", T="float32"), vector("axis", 0)
    found = report(model(*nodes, node("y", "ReverseV2", "d", "axis", T="float32")))
    assert [(finding.op, finding.status) for finding in found.findings] == [("ReverseV2", "unchecked")]
    assert NO_TENSORFLOW in found.notes
    assert found.note_codes == {"no_tensorflow"}


def test_the_command_quotes_names():
    request = Request(13, ("x:0",), ("a b:0", "$(c):0"))
    assert command(release(), "graphdef", request) == (
        "python -m tf2onnx.convert --graphdef MODEL.pb --inputs x:0 --outputs 'a b:0,$(c):0' --opset 13"
        " --output model.onnx"
    )


def unranked_pool():
    pool = node("y", "MaxPool", "x", T="float32", ksize=[1] * 4, strides=[1] * 4, padding="SAME")
    return model(node("x", "Placeholder", dtype="float32", shape=None), pool)


def test_an_input_without_a_rank_blocks_until_its_shape_is_given():
    (finding,) = report(unranked_pool(), inputs=("x:0",)).findings
    assert (finding.op, finding.found) == ("MaxPool", "the file gives no rank for `x:0`")
    assert "`x:0[" in finding.advice
    given = report(unranked_pool(), inputs=split_names("x:0[-1, 8, 8, 3]"), outputs=("y",))
    assert (given.findings, given.notes) == ((), ())


def test_without_tensorflow_an_input_without_a_rank_gets_a_note(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    found = report(unranked_pool())
    assert not found.blockers
    assert NO_TENSORFLOW in found.notes
    assert "no rank for `x:0`" in " ".join(found.notes)


def test_a_corrected_command_keeps_the_given_shape():
    graph = model(fed("x", None), node("y", "IsInf", "x", T="float32"))
    (fix,) = report(graph, opset=9, inputs=("x:0[2]",)).fixes
    assert "--inputs 'x:0[2]'" in fix.command


def test_an_opset_that_the_release_does_not_know_blocks():
    graph = model(fed("x", 2), node("y", "Relu", "x", T="float32"))
    assert not report(graph, opset=18).findings
    assert [finding.advice for finding in report(graph, opset=19).blockers] == ["Convert with `--opset 18`."]


def test_only_a_missing_handler_still_leaves_a_file():
    assert STILL_WRITES in report(model(fed("x", 2), node("y", "Lgamma", "x"))).notes
    refused = report(model(fed("x", 2, 2), fed("p", 2, dtype="int32"), node("y", "Transpose", "x", "p")))
    assert refused.blockers
    assert STILL_WRITES not in refused.notes


def test_an_op_of_an_extra_opset_names_the_option():
    (finding,) = report(model(fed("x", 2, 2), node("y", "MatrixInverse", "x"))).findings
    assert "`--extra_opset com.microsoft:1`" in finding.advice


def test_a_refused_flag_is_worded_by_its_value():
    resize = node("y", "ResizeBilinear", "x", "size", T="float32", half_pixel_centers=True)
    (finding,) = report(model(fed("x", 1, 2, 2, 3), vector("size", 4, 4), resize), opset=10).findings
    assert (finding.message, finding.found) == ("attribute `half_pixel_centers` must be False", "yours is True")


def test_a_given_shape_must_fit_the_file():
    graph = model(fed("x", None, 4), node("y", "Relu", "x", T="float32"))
    assert not blockers(graph, inputs=("x:0[2,4]",))
    for shape in ("[2,5]", "[4]"):
        assert [f.found for f in report(graph, inputs=(f"x:0{shape}",)).blockers] == ["`x:0` has the shape `[-1, 4]`"]


def test_an_input_that_names_a_constant_is_folded_first():
    nodes = fed("x", 1), vector("c", 1.0, dtype="float32"), node("g", "Lgamma", "c"), node("y", "AddV2", "x", "g")
    assert not blockers(model(*nodes), inputs=("x:0", "c:0"))


def test_a_frozen_variable_keeps_its_type_through_a_switch():
    nodes = (
        node("w", "VarHandleOp", dtype="float32", shape=(2,)),
        fed("flag", dtype="bool"),
        node("gate", "Switch", "w", "flag", outputs=2, T="resource"),
        node("read", "ReadVariableOp", "gate:1", dtype="float32"),
        node("y", "Tanh", "read", T="float32"),
    )
    assert "Tanh" not in {finding.op for finding in report(model(*nodes, model_format="metagraph")).findings}


def test_sizes_packed_from_a_missing_tensor_are_survived():
    sizes = node("sizes", "Pack", "n", "missing", N=2)
    transposed = node("y", "Conv2DBackpropInput", "sizes", "x", "x", strides=[1] * 4, padding="SAME")
    assert report(model(fed("n", dtype="int32"), fed("x", 1, 1, 1, 1), sizes, transposed)).verdict == "clear"


def test_a_slice_that_ends_at_a_text_is_survived():
    bounds = vector("begin", 0), vector("end", "a", dtype="string"), vector("stride", 1)
    sliced = node("y", "StridedSlice", "shape", "begin", "end", "stride")
    graph = model(fed("x", 2), node("shape", "Shape", "x"), *bounds, sliced, node("z", "Neg", "y"))
    assert report(graph).verdict == "clear"


@pytest.mark.parametrize("converter", ["tf2onnx", "keras2onnx"])
@pytest.mark.parametrize(
    ("side", "main", "status"),
    [("metrics/Lgamma_1", "scores", "unchecked"), ("boxes", "scores", "violated"), ("Lgamma", "Exp", "violated")],
)
def test_an_unnamed_result_beside_named_ones_may_be_no_output(converter, side, main, status):
    graph = model(fed("x", 2), node(side, "Lgamma", "x"), node(main, "Exp", "x"))
    registry = Choice(converter).registry("tensorflow")
    assert [finding.status for finding in report(graph, registry).findings] == [status]
    assert blockers(graph, registry, outputs=(side, main)) == {"Lgamma": "unsupported"}
