import gzip
import shutil

import pytest

from bot.catalog.releases import release_source
from bot.converters.table import CONVERTERS
from bot.downloads.access import Limits
from bot.threads.thread import Post
from bot.triage import Related
from bot.triage.marker import backend_of, is_reply, missing_ops
from tests.support import SHARED, needs_shared
from tests.triage.support import archive, banner, missing, onnx_model, text_graph, triage

REFUSED = "ERROR - Failed to convert node 'flip'\n'OP=ReverseV2\\nName=flip'\nValueError: 'axis' must be Const"


@pytest.mark.parametrize(
    ("log", "label", "phrases"),
    [
        (banner("1.15.1", 15) + missing("OnesLike"), "already-supported", ["**Upgrade:", '"tf2onnx>=1.16.0"']),
        (banner("1.17.0", 15) + missing("TensorScatterAdd"), "needs-higher-opset", ["run used 15", "--opset 16"]),
        ("tf2onnx 1.9.3\n" + missing("Cumsum"), "needs-higher-opset", ["defaults to 9", "--opset 11"]),
        (banner("1.8.5", 9) + missing("Round"), "already-supported", ["at opset 9 in tf2onnx", "use opset 11"]),
        (missing("Erfc"), "unsupported-op", ["has no handler", "`/scaffold Erfc`", "refuse to load"]),
        (missing("MyKernel"), "custom-op", ["custom op", "--custom-ops MyKernel"]),
        (REFUSED, "op-constraint", ["`flip`", "constant", "tensor.py#L"]),
    ],
)
def test_each_kind_of_answer(log, label, phrases):
    decision = triage(log)
    assert decision.labels[0] == label
    assert [phrase for phrase in phrases if phrase not in decision.reply] == []
    assert ("/scaffold" in decision.reply) == (label == "unsupported-op")
    assert "optriage strip" not in decision.reply


def test_a_model_is_asked_for_where_the_error_matches_no_requirement():
    decision = triage(banner("1.16.1", 15) + REFUSED.replace("'axis' must be Const", "list index out of range"))
    assert decision.labels == ("needs-model",)
    assert "The handler is the same in 1.17.0 as in your 1.16.1" in decision.reply


def test_among_several_ops_a_refusal_is_shown_with_the_requirement_that_matches_it():
    log = "Failed to convert node t\nOP=Transpose\nValueError: perm can't be dynamic\n" + missing("Erfc")
    assert "| Input `perm` must be a constant. |" in triage(log).reply


def test_a_reporter_of_unknown_version_learns_the_release_as_well_as_the_opset():
    reply = triage(f"--opset 10\n{missing('InvertPermutation')}").reply
    assert "needs opset 11; your run used 10.** Its handler came in tf2onnx 1.7.1." in reply


def test_a_whole_command_is_given_only_for_the_reporters_kind_of_model():
    log = banner("1.17.0", 15) + missing("TensorScatterAdd")
    assert "tf2onnx.convert --checkpoint" in triage(f"--checkpoint m.meta\n{log}").reply
    assert "tf2onnx.convert" not in triage(f"--keras m.h5\n{log}").reply


def test_no_command_is_given_that_another_op_would_still_stop():
    log = f"--checkpoint m.meta\n{banner('1.17.0', 15)}{missing('TensorScatterAdd')}\n{missing('Erfc')}"
    assert "tf2onnx.convert" not in triage(log).reply


def test_advice_for_a_custom_op_is_safe_to_paste_into_a_shell():
    assert "--custom-ops 'Addons>Resampler:DOMAIN'" in triage(missing("Addons>Resampler")).reply


def test_an_unfrozen_graph_is_called_so_where_its_frontend_is_gone():
    reply = triage("The following operators are not implemented: {'VariableV2', 'Assign'}", converter="tvm").reply
    assert "**`Assign` and `VariableV2`: each holds variable state" in reply


@needs_shared
def test_a_bare_old_log_gets_the_release_the_opset_and_the_constraint():
    opening = (SHARED / "seeds" / "tf2onnx-reversev2-issue.txt").read_text().partition("[lucienwang1009]")[0]
    title, _, body = opening.partition("\n")
    reply = triage(body, title=title).reply
    assert all(phrase in reply for phrase in ("`ReverseV2`", "1.5.2", "opset 10", "`axis`", "constant"))


def test_the_ops_of_one_loop_are_one_problem_and_get_no_scaffold():
    decision = triage("\n".join(map(missing, ["Enter", "Exit", "Merge", "Switch"])))
    assert decision.reply.count("TensorFlow 1 loop") == 1
    assert decision.missing_ops == ()


def test_an_op_of_the_other_backend_names_the_option():
    log = "op=Scan node=n reason_code=unsupported_onnx_op"
    assert "`--tflite_backend tf_converter`" in triage(log, converter="onnx2tf").reply


def test_a_request_is_judged_by_the_backend_that_the_reporter_has():
    reply = triage("onnx2tf 1.26.0", title="Support for HannWindow", converter="onnx2tf").reply
    assert "already has a handler in onnx2tf 1.26.0" in reply


def test_a_placeholder_op_means_that_the_written_file_will_not_run():
    reply = triage("WARNING: Custom ops lowered: count=1 op_types=[ONNX_DFT]", converter="onnx2tf").reply
    assert "LiteRT will refuse" in reply


def test_a_request_for_one_use_of_an_op_is_not_called_supported():
    assert triage("", title="Support for Transpose with a dynamic perm").labels == ("op-constraint",)


def test_an_issue_is_not_called_supported_while_one_op_is_missing():
    assert triage(f"{missing('OnesLike')}\n{missing('Erfc')}").labels == ("unsupported-op",)


def test_the_marker_comes_first_and_keeps_the_missing_ops():
    reply = triage(f"{missing('Erfc')}\n{missing('Xlogy')}", related=[Related("Erfc", 12, True)]).reply
    assert is_reply(reply)
    assert missing_ops(reply) == ("Erfc", "Xlogy")
    assert "#12 (open pull request)" in reply
    assert missing_ops("<!-- optriage:triage v2 new=1 missing=Erfc other=2 -->\n") == ("Erfc",)


def test_silence_unless_asked_or_an_earlier_reply_is_now_untrue():
    assert triage("It is fine now.").reply is None
    assert "no failing op" in triage("It is fine now.", previous=triage(missing("Erfc")).reply).reply
    assert "`--colour`" in triage("It is fine now.", "/triage --colour").reply
    assert "choose `tf2onnx`" in triage("It is fine now.", "/triage --backend relax").reply


def test_an_error_that_names_no_op_asks_for_the_model_once():
    decision = triage("ValueError: get tensor value: 'k' must be Const", "Any news?")
    assert decision.labels == ("needs-model",)
    assert decision.reply.count("optriage strip") == 1


def test_a_link_that_cannot_be_followed_gets_one_line():
    reply = triage(f"{missing('Erfc')}\nhttps://models.example.com/net.pb", offline=False).reply
    assert "I did not read `net.pb`: `models.example.com` is not a host that I download from." in reply


def test_a_model_gets_a_table_a_picture_and_the_way_forward(attach):
    decision = attach({"net.pb.txt": text_graph("Erfc"), "empty.zip": ""}, missing("Erfc"))
    assert decision.reply.split("\n")[2].startswith("**1 blocker in `net.pb.txt`** (tf2onnx ")
    assert '["Placeholder"] --> blocker' in decision.reply
    assert "I could not scan `empty.zip`" in decision.reply
    assert decision.missing_ops == ("Erfc",)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_attached_log_is_read_and_sets_the_scans_opset(attach, encoding):
    log = (banner("1.17.0", 9) + "INFO - working\r\n" * 500 + missing("Xlogy")).encode(encoding)
    decision = attach(
        {"net.pb.txt": text_graph("IsInf"), "run.log": log},
    )
    assert decision.read["ops"] == ["Xlogy"]
    assert decision.labels == ("unsupported-op", "needs-higher-opset")


def test_a_usage_question_is_answered_only_if_its_model_has_a_fault(attach):
    assert attach({"net.pb.txt": text_graph("Relu")}, title="How do I rename the outputs?").reply is None
    assert "1 blocker" in attach({"net.pb.txt": text_graph("Erfc")}, title="How do I rename the outputs?").reply


def test_triage_rescans_with_its_options(attach):
    files = {"net.pb.txt": text_graph("IsInf")}
    assert "No known blockers" in attach(files, "--opset 9", Post("/triage --opset 13", role="maintainer")).reply


def test_options_of_another_model_are_left_out(attach):
    reply = attach({"net.pb.txt": text_graph("Erfc")}, "--opset 13 --outputs elsewhere:0").reply
    assert "1 blocker" in reply
    assert "I left out the options" in reply


def test_a_model_that_only_the_reporters_release_fails_on_means_upgrade(attach):
    decision = attach({"net.pb.txt": text_graph("OnesLike")}, "I use tf2onnx 1.8.5.")
    assert "**Upgrade: your tf2onnx 1.8.5 cannot convert `OnesLike`" in decision.reply
    assert decision.labels == ("already-supported",)


def test_a_model_is_judged_by_the_backend_that_the_reporter_ran(attach):
    files = {"m.onnx.txt": onnx_model("Multinomial")}
    assert "No known blockers" in attach(files, "onnx2tf 1.29.19", converter="onnx2tf").reply
    on_the_default = attach(files, converter="onnx2tf").reply
    assert (missing_ops(on_the_default), backend_of(on_the_default)) == (("Multinomial",), "flatbuffer_direct")


def test_a_release_newer_than_the_repository_is_not_told_to_upgrade(attach):
    reply = attach({"m.onnx.txt": onnx_model("Multinomial")}, "onnx2tf 2.6.9", converter="onnx2tf==1.29.19").reply
    assert "No known blockers" in reply
    assert "Upgrade" not in reply


@pytest.mark.parametrize("version", ["1.8.5", "1.17.0"])
def test_a_handler_that_is_merged_but_not_released_is_installed_from_the_repository(attach, tmp_path, version):
    checkout = shutil.copytree(release_source(CONVERTERS["tf2onnx"], "1.17.0", True), tmp_path / "checkout")
    with (checkout / "tf2onnx/onnx_opset/math.py").open("a") as file:
        file.write('@tf_op("Erfc")\nclass Erfc:\n    @classmethod\n    def version_9(cls, ctx, node): pass\n')
    reply = attach({"net.pb.txt": text_graph("Erfc")}, f"tf2onnx {version}", converter=None, source=checkout).reply
    assert f"your tf2onnx {version} cannot convert `Erfc`" in reply
    assert "from this repository" in reply
    assert "pip install" not in reply


def test_a_release_that_cannot_be_checked_is_not_called_outdated():
    assert triage(banner("1.15.2", 15) + missing("SegmentMean")).labels == ()


def test_a_handlers_error_under_an_older_name_is_not_a_missing_handler():
    decision = triage("ValueError: TopK op k need be static until opset 10", converter="keras2onnx")
    assert "**`TopKV2` needs opset 10" in decision.reply


def test_an_op_of_an_extension_that_the_runtime_lacks_is_not_the_converters_doing():
    decision = triage("Fatal error: ai.onnx.contrib:StringSplit(-1) is not a registered function/op")
    assert (decision.read["ops"], decision.labels) == ([], ())


def test_scaffold_is_not_offered_for_a_plain_list_of_ops(attach, tmp_path):
    (tmp_path / "ops.txt").write_text("Placeholder\nRelu\n")
    options = {"converter": None, "registry_file": tmp_path / "ops.txt"}
    reply = attach({"net.pb.txt": text_graph("Erfc")}, missing("Xlogy"), **options).reply
    assert "`Erfc`" in reply
    assert "`Xlogy`" in reply
    assert "/scaffold" not in reply


def test_a_compressed_log_is_read(attach, tmp_path):
    zipped = archive(tmp_path / "source", {"logs/convert.txt": missing("Erfc"), "logs/notes.md": "Hello"})
    decision = attach({"run.log.gz": gzip.compress(missing("Xlogy").encode()), "files.zip": zipped})
    assert decision.read["ops"] == ["Erfc", "Xlogy"]
    assert "I could not scan" not in decision.reply


def test_a_log_packed_with_a_model_sets_the_scans_opset(attach, tmp_path):
    members = {"labels.txt": "tf2onnx 1.5.1", "net.pbtxt": text_graph("IsInf"), "run.log": banner("1.17.0", 9)}
    decision = attach({"all.zip": archive(tmp_path / "source", members)})
    assert "**1 blocker in `all.zip/net.pbtxt`** (tf2onnx 1.17.0, opset 9)" in decision.reply
    assert decision.read["version"] == "1.17.0"


@pytest.mark.parametrize(("op", "phrase"), [("BiasSoftmax", "onnxruntime's own op"), ("Mystery", "a custom op")])
def test_a_log_and_a_model_agree_on_what_is_custom(attach, op, phrase):
    log = f"The following operators are not supported for frontend ONNX: {op}"
    for decision in (triage(log, converter="tvm"), attach({"m.onnx.txt": onnx_model(op)}, converter="tvm")):
        assert decision.labels == ("custom-op",)
        assert phrase in decision.reply
        assert "/scaffold" not in decision.reply


def test_an_input_that_must_be_constant_gets_the_opset_that_lifts_that():
    log = "Failed to convert node a/Pad\nOP=Pad\nName=a/Pad\nValueError: get tensor value: a/stack must be Const"
    reply = triage(banner("1.17.0", 10) + log).reply
    assert "--opset 11" in reply
    assert "`paddings` must be a constant" in reply
    assert "handler's check" not in reply


def test_a_thousand_blockers_fit_in_a_comment(attach):
    ops = [f"Mystery{number}{'x' * 150}" for number in range(1000)]
    reply = attach({"m.onnx.txt": onnx_model(*ops)}, converter="tvm").reply
    assert len(reply) < 60_000
    assert "**1,000 blockers" in reply
    assert reply.endswith("</sub>\n")


def test_a_log_with_a_thousand_ops_fits_too():
    reply = triage("\n".join(missing(f"Mystery{number}") for number in range(1000))).reply
    assert len(reply) < 60_000
    assert "**1,000 ops" in reply
    assert "more, for which there is no room" in reply


def test_models_past_the_limit_get_one_line(attach, tmp_path):
    files = {"all.zip": archive(tmp_path / "source", {f"{number}.onnx": onnx_model("Relu") for number in range(5)})}
    reply = attach(files, converter="tvm", limits=Limits(models=2)).reply
    assert reply.count("No known blockers") == 2
    assert reply.count("I stop after 2 models") == 1


def test_a_model_that_runs_out_of_time_costs_only_its_own_line(attach, tmp_path):
    members = {"long.onnx": onnx_model(*["Relu"] * 100_000), "short.onnx": onnx_model("Mystery")}
    files = {"two.zip": archive(tmp_path / "source", members)}
    reply = attach(files, converter="tvm", limits=Limits(model_seconds=0.5)).reply
    assert "I did not read `two.zip/long.onnx`: scanning it took too long" in reply
    assert "1 blocker in `two.zip/short.onnx`" in reply


def test_a_model_that_runs_out_of_memory_costs_only_its_own_line(attach):
    files = {"long.onnx.txt": onnx_model(*["Relu"] * 100_000), "short.onnx.txt": onnx_model("Mystery")}
    reply = attach(files, converter="tvm", limits=Limits(memory_bytes=80 * 2**20)).reply
    assert any("`long.onnx.txt`" in line and "memory" in line for line in reply.split("\n"))
    assert "1 blocker in `short.onnx.txt`" in reply


def test_a_child_that_overruns_the_issues_time_is_stopped(attach):
    reply = attach({"m.onnx.txt": onnx_model("Relu")}, converter="tvm", limits=Limits(issue_seconds=0.001)).reply
    assert "I did not read `m.onnx.txt`" in reply
