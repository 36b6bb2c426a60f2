import gzip
import pickle
import zipfile

import pytest

from bot.models.files import read_path
from tests.models.samples import GRAPH_TEXT, binary, field, read_one, tarred, zipped

MODEL = binary("onnx")
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


def encrypted():
    content = bytearray(zipped({"model.onnx": MODEL}))
    content[content.index(b"PK\1\2") + 8] |= 1
    return bytes(content)


CASES = {
    "empty": (b"", "empty", "is empty"),
    "cut onnx": (MODEL[:200], "onnx", "truncated"),
    "cut graph": (binary("graphdef")[:100], "graphdef", "truncated"),
    "cut saved model": (binary("saved_model")[:-5], "saved_model", "truncated"),
    "cut in a weight": (MODEL + field(7, field(5, field(9, bytes(9000))))[:-1], "onnx", "truncated"),
    "cut text": (GRAPH_TEXT[:300].encode(), "graphdef", "truncated"),
    "no opset": (MODEL[: MODEL.index(b"B\x02\x10\x11")], "onnx", "no opset"),
    "damaged": (MODEL + b"\xff" * 20, "onnx", "damaged"),
    "typo": (GRAPH_TEXT.replace("DT_INT32", "DT_INT23", 1).encode(), "graphdef", "line 3"),
    "no nodes": (b"versions { producer: 27 }", "graphdef", "no graph"),
    "page": (b"\n<!DOCTYPE html><html></html>", "html", "HTML page"),
    "pointer": (POINTER, "lfs", "Git LFS pointer"),
    "zipped pointer": (zipped({"model.onnx": POINTER}), "lfs", "Git LFS pointer"),
    "log": (b"2024-05-01 10:00:00 ERROR - Unsupported ops: none\n" * 20, "text", "is text"),
    "gzipped log": (gzip.compress(b"version: 1.16\n"), "text", "is text"),
    "utf-16": (GRAPH_TEXT.encode("utf-16"), "text", "UTF-8"),
    "picture": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", None, "not a model"),
    "pickle": (pickle.dumps({"weight": 1}), "pytorch", "export it to ONNX"),
    "torch": (zipped({"net/data.pkl": b"", "net/data/0": b"", "net/version": b"3"}), "pytorch", "export it to ONNX"),
    "zipped keras": (zipped({"README": b"hello", "net.h5": b"\x89HDF\r\n\x1a\n"}), "keras", "export a SavedModel"),
    "7z": (b"7z\xbc\xaf\x27\x1c\0\4", "archive", ".zip or .tar.gz"),
    "encrypted": (encrypted(), "archive", "password"),
    "bzip2 in zip": (zipped({"model.onnx": MODEL}, zipfile.ZIP_BZIP2), "archive", "compression method"),
    "cut zip": (zipped({"model.onnx": MODEL})[:-30], "archive", "truncated"),
    "cut tar.gz": (tarred({"model.onnx": MODEL})[:200], "archive", "truncated"),
    "cut tar": (tarred({"model.onnx": MODEL}, "")[:600], "archive", "truncated"),
    "empty zip": (zipped({}), None, "holds no files"),
    "no model": (zipped({"convert.py": b"import onnx", "log.txt": b"failed"}), None, "only `convert.py` and `log.txt`"),
}


@pytest.mark.parametrize("case", CASES)
def test_one_sentence_names_the_cause(case):
    data, expected_format, cause = CASES[case]
    file = read_one(data)
    assert (file.format, cause in file.error) == (expected_format, True), file.error
    assert bool(file.command) == (expected_format in ("keras", "pytorch", "lfs"))


def test_a_missing_file(tmp_path):
    (file,) = read_path(tmp_path / "absent.pb")
    assert (file.name, file.error) == ("absent.pb", "The file cannot be opened: no such file or directory.")
