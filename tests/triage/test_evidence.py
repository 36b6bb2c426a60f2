"""Every attached file is read, or the reply says that it was not."""

import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.downloads.access import Limits
from bot.threads import textfiles
from tests.triage.support import ATTACHMENTS, archive, banner, missing, serving, text_graph, triage

CHATTER = "INFO - folding node block_7/conv_2/weights of the frozen graph\n"
SUPPORTED = banner("1.15.1", 15) + missing("OnesLike")


@pytest.mark.parametrize(
    "title", ["Accuracy drops in the mask head", "Inference is slow", "pip install and then this", "[CI] flaky export"]
)
def test_a_models_blocker_is_reported_whatever_the_topic(attach, title):
    assert "`Erfc`" in attach({"net.pb.txt": text_graph("Erfc")}, title=title).reply


@pytest.mark.parametrize(
    ("title", "is_answered"), [("Outputs differ by 0.1", False), ("Unable to convert a layer that masks NaNs", True)]
)
def test_the_topic_decides_whether_a_clear_scan_is_worth_a_comment(attach, title, is_answered):
    assert bool(attach({"net.pb.txt": text_graph("Relu")}, title=title).reply) == is_answered


@pytest.mark.parametrize("title", ["Support for Erfc, as the workaround is slow", "Add Xlogy support to avoid NaNs"])
def test_a_request_is_answered_though_its_reason_is_speed_or_accuracy(title):
    assert triage("", title=title).labels == ("unsupported-op",)


def test_a_link_that_shows_no_name_is_scanned_though_the_text_mentions_no_model(tmp_path):
    link = "https://drive.google.com/file/d/ID1/view"
    (tmp_path / "file").write_text(text_graph("Erfc"))
    assert "`Erfc`" in triage(link, title="Please have a look", attachments={link: tmp_path / "file"}).reply
    assert triage(link, title="Please have a look").reply is None


def test_an_error_in_the_middle_of_a_long_log_is_found(attach):
    half = CHATTER * 18_000  # more than a MiB
    decision = attach({"run.log": f"{banner('1.16.1', 13)}{half}{missing('Xlogy')}\n{half}"})
    assert decision.read == {"ops": ["Xlogy"], "version": "1.16.1", "opset": 13, "links": []}


def test_every_log_of_an_archive_is_read_whatever_its_name(attach, tmp_path):
    members = {f"runs/{number}.log": CHATTER for number in range(30)}
    members |= {"nohup.out": missing("Erfc"), "slurm.o4711": missing("Xlogy"), "stderr": missing("Lgamma")}
    members |= {"check.py": f'assert "{missing("Cross")}" in output', "weights.bin": bytes(range(256)) * 99}
    decision = attach({"runs.zip": archive(tmp_path / "source", members)})
    assert decision.read["ops"] == ["Erfc", "Lgamma", "Xlogy"]
    assert "runs.zip" not in decision.reply


def notebook(*outputs):
    code = {"cell_type": "code", "source": ["!python -m tf2onnx.convert ", "--opset 12\n"], "outputs": outputs}
    return json.dumps({"cells": [{"cell_type": "markdown", "source": missing("Cross")}, code]}, indent=1)


def test_notebooks_markdown_and_captured_output_are_logs(attach):
    stream = {"output_type": "stream", "text": ["ERROR - Unsupported ops: Counter({\n", '"Erfc": 1})\n']}
    error = {"output_type": "error", "ename": "E", "evalue": "", "traceback": [f"\x1b[0;31m{missing('Xlogy')}"]}
    files = {
        "convert.ipynb": notebook(stream, error),
        "report.md": f"# Run\n\n```\n{missing('Lgamma')}\n```\n",
        "nohup.out.gz": gzip.compress(missing("Digamma").encode()),
    }
    decision = attach(files)
    assert (decision.read["ops"], decision.read["opset"]) == (["Digamma", "Erfc", "Lgamma", "Xlogy"], 12)


def test_a_log_past_the_limit_gets_its_line_and_its_end_is_read(attach):
    decision = attach({"run.log": CHATTER * 12_000 + SUPPORTED}, limits=Limits(log_bytes=2**16))
    assert "I did not read `run.log`: I stop after" in decision.reply
    assert (decision.read["ops"], decision.labels) == (["OnesLike"], ())


def test_a_broken_model_beside_a_log_gets_its_line(attach, tmp_path):
    files = {"all.zip": archive(tmp_path / "source", {"a.log": SUPPORTED, "b.onnx": b"\xff" * 50})}
    decision = attach(files)
    assert "`all.zip/b.onnx`" in decision.reply
    assert decision.labels == ()


@given(st.integers(0, 700), st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from(["utf-8", "utf-16"]))
def test_a_message_is_whole_in_some_piece_wherever_it_lies(padding, newline, encoding):
    message = "Failed to convert node a\nOP=Pad\nValueError: no"
    text = f"{'x' * padding}\n{CHATTER * 3}{message}\n{CHATTER * 9}".replace("\n", newline)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(textfiles, "PIECE_BYTES", 300)
        patch.setattr(textfiles, "OVERLAP", 150)
        pieces = list(textfiles.TextReader(2**20).pieces("run.log", io.BytesIO(text.encode(encoding))))
    assert len(pieces) > 1
    assert any(message in piece for piece in pieces)


@given(
    st.recursive(
        st.none() | st.text(max_size=3), lambda inner: st.lists(inner) | st.fixed_dictionaries({"text": inner})
    )
)
def test_a_malformed_notebook_is_still_searched(output):
    document = notebook(output, {"text": missing("Erfc")})
    assert missing("Erfc") in "".join(textfiles.TextReader(2**20).pieces("n.ipynb", io.BytesIO(document.encode())))


@pytest.mark.parametrize("path", ["/gone.onnx", "/o/r/files/1/gone.log", "/empty.onnx"])
def test_an_issue_is_not_called_supported_while_a_linked_file_is_unread(path):
    with serving() as server:
        server.routes["/empty.onnx"] = lambda request: request.send(200, b"")
        decision = triage(f"{SUPPORTED}\n{server.url}{path}", offline=False, server_url=server.url)
    assert "**Upgrade:" in decision.reply
    assert decision.labels == ()


@pytest.mark.parametrize("link", [f"{ATTACHMENTS}/run.log", "https://drive.google.com/drive/folders/1"])
def test_nor_while_a_link_is_not_followed(link):
    decision = triage(f"{SUPPORTED}\n{link}")
    assert "I did not read" in decision.reply
    assert decision.labels == ()
