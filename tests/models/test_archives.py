import gzip
import io
import os
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.core.graph import Model
from bot.models.files import read_path, read_stream
from tests.models.samples import binary, field, read, read_one, tarred, zipped

ONNX, GRAPH = binary("onnx"), binary("graphdef")
SAVED_MODEL = {
    "net/saved_model.pb": binary("saved_model"),
    "net/fingerprint.pb": b"\x08\x91\xa2\x03\x10\x07",
    "net/keras_metadata.pb": b'\n\x09\x1a\x04root"\x01x',
    "net/variables/variables.data-00000-of-00001": bytes(64),
    "README.md": b"# My model",
    "__MACOSX/net/._saved_model.pb": b"\0\5\x16\7",
    "net/._saved_model.pb": b"\0\5\x16\7",
}
PACKERS = [
    lambda data: zipped({"Folder/MODEL.TXT": data}),
    lambda data: zipped({"folder\\model.onnx": data}, zipfile.ZIP_STORED),
    lambda data: tarred({"./model": data}),
    lambda data: tarred({"model": data}, "xz"),
    lambda data: tarred({"model": data}, ""),
    gzip.compress,
]


def summary(results):
    return [(result.name, result.format, isinstance(result, Model)) for result in results]


@given(st.lists(st.sampled_from(PACKERS), max_size=4), st.integers(0, 600_000))
def test_packing_changes_nothing(packers, weight_size):
    data = ONNX + field(7, field(5, field(9, bytes(weight_size))) + field(1, field(4, b"Last")))
    for pack in packers:
        data = pack(data)
    assert [node.op for node in read_one(data).graph.nodes] == ["Constant", "If", "Last"]


@given(st.sampled_from(PACKERS), st.data())
def test_any_damage_gives_models_or_sentences(pack, data):
    content = bytearray(pack(ONNX))
    start = data.draw(st.integers(0, len(content)))
    content[start : start + data.draw(st.integers(0, 4))] = data.draw(st.binary(max_size=4))
    results = read(bytes(content))
    assert results
    assert all(isinstance(result, Model) or result.error.endswith(".") for result in results)


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_a_saved_model_is_one_model(pack):
    assert summary(read(pack(SAVED_MODEL), "a")) == [("a/net/saved_model.pb", "saved_model", True)]


def test_a_folder_reads_like_an_archive(tmp_path):
    zipfile.ZipFile(io.BytesIO(zipped(SAVED_MODEL))).extractall(tmp_path)
    os.mkfifo(tmp_path / "pipe.pb")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert summary(read_path(tmp_path)) == [(f"{tmp_path.name}/net/saved_model.pb", "saved_model", True)]


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_broken_models_are_named_and_the_rest_still_read(pack):
    members = {"cut": ONNX[:99], "empty.onnx": b"", "a.pb": GRAPH, "out.tflite": b"\x1c\0\0\0TFL3", "b.onnx": ONNX}
    members |= {"b.onnx.data": bytes(range(256)), "test/input_0.pb": b"\x08\x01\x08\x03\x10\x01B\x01xJ\x00"}
    assert summary(read(pack(members), "a")) == [
        *[("a/cut", "onnx", False), ("a/empty.onnx", "empty", False)],
        *[("a/a.pb", "graphdef", True), ("a/out.tflite", "tflite", False), ("a/b.onnx", "onnx", True)],
    ]


def test_a_bad_checksum_costs_only_its_member():
    data = zipped({"a": ONNX, "b": GRAPH}, zipfile.ZIP_STORED).replace(b"main", b"pain")
    assert summary(read(data, "z")) == [("z/a", "archive", False), ("z/b", "graphdef", True)]


def test_names_and_links_never_reach_the_file_system(tmp_path, monkeypatch):
    outside, work = tmp_path / "outside.onnx", tmp_path / "work"
    outside.write_bytes(ONNX)
    work.mkdir()
    monkeypatch.chdir(work)
    with tarfile.open("a.tar", "w") as archive:
        for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE):
            link = tarfile.TarInfo("link.onnx")
            link.type, link.linkname = kind, str(outside)
            archive.addfile(link)
    with zipfile.ZipFile("b.zip", "w") as archive:
        link = zipfile.ZipInfo("link.onnx")
        link.external_attr = 0o120777 << 16
        archive.writestr(link, str(outside))
        archive.writestr("../outside.onnx", GRAPH)
    assert summary(read_path(work)) == [("work/b.zip/../outside.onnx", "graphdef", True)]
    assert outside.read_bytes() == ONNX
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.tar", "b.zip", "outside.onnx", "work"]


def test_weights_in_a_seekable_file_are_not_read():
    class Counting(io.BytesIO):
        total = 0

        def read(self, size=-1):
            data = super().read(size)
            self.total += len(data)
            return data

    file = Counting(ONNX + field(7, field(5, field(9, bytes(1 << 20))) * 10))
    assert summary(read_stream(file, "a")) == [("a", "onnx", True)]
    assert file.total < 0.02 * len(file.getvalue())
    assert not file.closed


# Messages that TensorFlow writes beside a graph, and that begin much as a graph does.
LOOKALIKES = {
    "net/variables/variables.data-00000-of-00001": GRAPH[:60],
    "net/debug/saved_model_debug_info.pb": GRAPH[:60],
    "net/assets/table.pb": b"\1\2\3",
    "net/assets/helper.onnx": ONNX,
    "net/assets.extra/tf_serving_warmup_requests": GRAPH[:60],
    "net/tfhub_module.pb": b"\x08\x03",
    "net/anything_else.pb": b"\1\2\3",
}


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("name", LOOKALIKES)
def test_inside_a_saved_model_only_the_graph_file_is_a_model(name, pack):
    members = {name: LOOKALIKES[name], "net/saved_model.pb": binary("saved_model"), "net/result.onnx": ONNX}
    assert summary(read(pack(members), "a")) == [
        ("a/net/saved_model.pb", "saved_model", True),
        ("a/net/result.onnx", "onnx", True),
    ]


def test_a_folder_named_like_a_saved_models_may_hold_models():
    members = {"assets/a.onnx": ONNX, "debug/cut.onnx": ONNX[:99], "net/saved_model.pb": binary("saved_model")}
    assert {result.name for result in read(zipped(members), "a")} == {f"a/{name}" for name in members}


def test_checkpoint_data_is_never_a_broken_graph():
    members = {"model.ckpt.data-00000-of-00001": GRAPH[:60], "model.ckpt.meta": binary("metagraph")}
    assert summary(read(zipped(members), "a")) == [("a/model.ckpt.meta", "metagraph", True)]


@pytest.mark.parametrize("method", [zipfile.ZIP_LZMA, zipfile.ZIP_BZIP2])
def test_a_member_that_cannot_be_unpacked_costs_only_itself(method):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("notes.txt", "It fails.", method)
        archive.writestr("a.onnx", ONNX, method)
        archive.writestr("b.onnx", ONNX)
    assert summary(read(content.getvalue(), "z")) == [("z/a.onnx", "archive", False), ("z/b.onnx", "onnx", True)]


def test_a_broken_archive_inside_a_tar_costs_only_itself():
    members = {"a.zip": zipped({"a.onnx": ONNX})[:-30], "b.onnx": ONNX}
    assert summary(read(tarred(members), "t")) == [("t/a.zip", "archive", False), ("t/b.onnx", "onnx", True)]


def test_a_subfolder_that_cannot_be_listed_gets_its_line(tmp_path):
    (tmp_path / "gone").mkdir()
    (tmp_path / "a.onnx").write_bytes(ONNX)
    results = read_path(tmp_path)
    assert isinstance(next(results), Model)
    (tmp_path / "gone").rmdir()
    assert summary(results) == [(f"{tmp_path.name}/gone/", "archive", False)]
