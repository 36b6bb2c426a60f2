"""Crashes, refusals and known errors."""

import json

import pytest

from bot.cli import main
from bot.core.errors import OptriageError
from tests.support import SHARED, needs_shared
from tests.triage.support import ATTACHMENTS, banner, missing, onnx_model, text_graph, triage

KERAS_3 = "AttributeError: 'Sequential' object has no attribute 'output_names'"
INBOX = SHARED / "field" / "inbox"


def failed_in_tvm(op, error, version):
    log = f"TVM version: {version}\nError converting operator {op}, with inputs: [x]\nTraceback\n{error}"
    return triage(log, converter="tvm")


def test_a_crash_gets_the_handlers_history_and_no_requirement():
    decision = failed_in_tvm("TopK", "IndexError: list index out of range", "0.19.0")
    assert "`IndexError: list index out of range`" in decision.reply
    assert "has changed since your 0.19.0" in decision.reply
    assert "/reproduce" in decision.reply
    assert "must" not in decision.reply
    assert "op-constraint" not in decision.labels


def test_a_crash_on_the_latest_release_is_not_told_to_upgrade():
    decision = failed_in_tvm("TopK", "IndexError: list index out of range", "0.27.0.post1")
    assert "pip install" not in decision.reply
    assert decision.labels == ("needs-model",)


def test_no_upgrade_is_advised_where_the_new_release_refuses_the_same_use():
    decision = failed_in_tvm("TopK", "AssertionError: TopK k must be a constant", "0.19.0")
    assert "still has that check" in decision.reply
    assert "pip install" not in decision.reply
    assert "/reproduce" not in decision.reply
    request = triage("tf2onnx 1.5.1", title="Support for ReverseV2 with a dynamic axis")
    assert "`axis` must be a constant" in request.reply
    assert "pip install" not in request.reply


def test_a_message_alone_names_its_op_and_its_limit():
    decision = triage("It stops with `TopK k must be a constant`.", converter="tvm")
    assert decision.read["ops"] == ["TopK"]
    assert "`K` must be a constant" in decision.reply
    assert "sorted" not in decision.reply


def test_a_mode_that_is_called_constant_points_to_no_constant_input():
    log = "op=Pad node=p reason_code=unsupported_attribute_value message=Its mode must be constant or edge"
    assert "must be a constant" not in triage(log, converter="onnx2tf").reply


def test_a_raise_that_a_notebook_merely_lists_names_no_op():
    listing = '5264 if dynamic:\n5265 raise ValueError("TopK k must be a constant")\nKeyError: 3'
    assert triage(f"```\n{listing}\n```", converter="tvm").read["ops"] == []


def test_the_opset_is_taken_from_the_outermost_frame_and_the_advice_clears_every_limit():
    log = "Failed to convert node up/ResizeBilinear\nFile nn.py, line 9, in version_7\nValueError: 'x' must be Const"
    reply = triage(log).reply
    assert "an opset below 9" in reply
    assert "`--opset 11`" in reply


def test_an_op_in_the_title_counts_only_where_no_log_names_one():
    title = "Importing ONNX Min fails"
    assert triage("", title=title, converter="tvm").read["ops"] == ["Min"]
    assert triage("Error converting operator Max, with inputs", title=title, converter="tvm").read["ops"] == ["Max"]


@pytest.mark.parametrize(
    ("title", "body", "ops"),
    [
        ("Cannot convert StatefulPartitionedCall/net/dense", "", []),
        ("Support for Erfc/Lgamma", "", ["Erfc", "Lgamma"]),
        ("tf.linalg.eigh", "", ["SelfAdjointEigV2"]),
        ("For my filter", "# New Operator\n### Describe the operator\nLgamma\n### Notes\nLike Erf", ["Lgamma"]),
        ("For my filter", "# New Operator\n### Describe the operator\n### Notes\nNone", []),
    ],
)
def test_the_ops_that_a_title_or_a_form_asks_for(title, body, ops):
    assert triage(body, title=title).read["ops"] == ops


def test_a_clear_scan_does_not_head_a_reply_to_an_error(attach):
    decision = attach({"net.pb.txt": text_graph("Relu")}, "tf2onnx 1.15.2 --target rs6\nKeyError: 'y:0'")
    assert decision.reply.split("\n")[2].startswith("**I cannot tell what causes this error")
    assert "You are on 1.15.2" in decision.reply
    assert "No known blockers" not in decision.reply
    assert "/reproduce" in decision.reply


def test_a_known_error_is_found_in_an_attached_log(attach):
    decision = attach({"run.log": f"Traceback\nFile convert.py, in from_keras\n{KERAS_3}"})
    assert "Keras 3" in decision.reply
    assert "/reproduce" not in decision.reply


def test_a_repository_adds_its_own_errors_and_learns_of_a_mistake(tmp_path):
    file = tmp_path / "errors.toml"
    file.write_text('[plugin]\npatterns = ["no plugin named"]\ncause = "It is missing."\nremedy = "Build it."\n')
    reply = triage("OSError: no plugin named @everyone", known_errors_file=file).reply
    assert all(words in reply for words in ("Build it.", "maintainers", "`OSError: no plugin named @everyone`"))
    file.write_text("[plugin]\ncolour = 1\n")
    with pytest.raises(OptriageError, match="line 2"):
        triage("Hello", known_errors_file=file)


def test_an_issue_with_a_screenshot_is_not_called_supported():
    log = banner("1.15.1", 15) + missing("OnesLike")
    assert triage(log).labels == ("already-supported",)
    decision = triage(f"{log}\n![more](https://github.com/user-attachments/assets/1)")
    assert decision.labels == ()
    assert "screenshots" in decision.reply


def test_the_reporters_options_count_and_the_others_are_named(attach):
    command = "python -m tf2onnx.convert --graphdef m.pb \\\n --custom-ops Erfc --target rs6"
    decision = attach({"net.pb.txt": text_graph("Erfc")}, command)
    assert decision.missing_ops == ()
    assert "did not take `--target` of your command" in decision.reply


def test_a_shape_for_another_model_is_left_out(attach):
    decision = attach({"m.onnx.txt": onnx_model("Relu")}, "onnx2tf -i m.onnx -ois other:1,3", converter="onnx2tf")
    assert "`-ois` names `other`" in decision.reply


@needs_shared
def test_the_shared_inbox():
    for case in map(json.loads, (INBOX / "threads.jsonl").read_text().splitlines()):
        files = {url: INBOX / name for url, name in case.get("attachments", {}).items()}
        decision = triage(case["body"], title=case["title"], converter=case["converter"], attachments=files)
        assert {**decision.read, "reply": True} == case["expect"], case["id"]
        assert all(words in decision.reply for words in case.get("reply_has", ())), case["id"]
        assert not any(words in decision.reply for words in case.get("reply_lacks", ())), case["id"]


def test_a_frozen_variable_is_blamed_on_training_only_where_a_node_assigns_to_it():
    error = "ValueError: Input 0 of node {} was passed float from dense/kernel:0 incompatible with expected resource."
    assert "training=False" in triage(error.format("norm/AssignMovingAvg")).reply
    reply = triage(error.format("StatefulPartitionedCall")).reply
    assert "still expects a variable" in reply
    assert "training" not in reply


def test_a_reply_does_not_deny_a_traceback_that_was_cut_short():
    log = 'Traceback (most recent call last):\nFile "/env/keras2onnx/parser.py", line 9, in parse_graph'
    reply = triage(log, converter="keras2onnx").reply
    assert "no longer developed" in reply
    assert "I found no" not in reply


def test_the_lines_that_follow_every_onnx2tf_error_are_not_quoted_as_one():
    log = (
        "ERROR: input_onnx_file_path: net.onnx\nERROR: onnx_op_name: /head/Softmax\nERROR: Read this and deal with it."
    )
    reply = triage(log, converter="onnx2tf").reply
    assert "`Softmax`" in reply
    assert "The error is" not in reply


def test_a_status_in_a_listing_is_no_error():
    body = f"```\nnot ok 2\n```\n{ATTACHMENTS}/model.zip"
    assert "not ok" not in triage(body, converter="tvm").reply


def test_a_title_may_quote_a_known_error_without_its_type():
    assert "`--outputs`" in triage("See the title.", title="logits is not in graph").reply
    assert triage("My node is not in graph order.", title="A question on order").reply is None
    assert triage("It has no context.", title="Error parsing message").reply is None


def test_a_loosely_spelled_op_does_not_end_a_list():
    decision = triage("Please add support for Erfc, leakyRelu and Digamma.", title="Three wishes")
    assert sorted(decision.read["ops"]) == ["Digamma", "Erfc", "LeakyRelu"]


def test_only_an_untested_remedy_is_said_to_be_so():
    assert "has not been tested" in triage("Unsupported ONNX data type: UINT8 (2)").reply
    assert "has not been tested" not in triage("KeyError: tf.float32_ref").reply


def test_the_command_line_takes_a_file_of_known_errors(tmp_path, capsys):
    errors, event = tmp_path / "errors.toml", tmp_path / "event.json"
    errors.write_text('[plugin]\npatterns = ["cannot load the plugin"]\ncause = "No plugin."\nremedy = "Build it."\n')
    user = {"login": "reporter", "type": "User"}
    issue = {"number": 1, "title": "Help", "body": "OSError: cannot load the plugin", "state": "open", "user": user}
    event.write_text(
        json.dumps({"action": "opened", "issue": issue, "repository": {"full_name": "a/b"}, "sender": user})
    )

    def reply(*options):
        command = ["triage", f"--event={event}", "--converter=tf2onnx", "--dry-run", "--offline", "--format=json"]
        assert main([*command, *options]) == 0
        return json.loads(capsys.readouterr().out)["reply"]

    assert reply() is None
    assert "Build it." in reply(f"--known-errors={errors}")


def test_a_message_of_one_version_of_a_handler_tells_the_opset():
    log = "ValueError: StridedSlice: attribute new_axis_mask not supported"
    assert "needs opset 10" in triage(log).reply


def test_the_log_of_an_early_release_names_its_op_by_its_node():
    log = banner("0.4.1", 7) + "ERROR:tf2onnx:node up/ResizeBilinear: exception get tensor value: size must be Const"
    decision = triage(log)
    assert decision.read["ops"] == ["ResizeBilinear"]
    assert "needs opset" in decision.reply


def test_ops_that_only_a_title_names_are_not_all_said_to_fail():
    reply = triage("IndexError: out of range", title="Error in an ONNX model with Erf and TopK", converter="tvm").reply
    assert "may be at fault" in reply
    assert "failing" not in reply


def test_a_log_of_an_augmentation_layers_op_gets_the_advice_that_its_model_would(attach):
    line = "ERROR - Tensorflow op [model/{}/transform: ImageProjectiveTransformV3] is not supported"
    assert "`training=False`" in attach({}, line.format("random_rotation")).reply
    assert "`/scaffold ImageProjectiveTransformV3`" in attach({}, line.format("warp")).reply
