"""Each limit at its real value, in a process with caps on memory and CPU time."""

import gzip
import io
import struct
import subprocess
import sys
import tarfile
import zipfile

import pytest

from bot.models import limits
from bot.models.limits import MIB
from tests.models.samples import binary, field, tarred, zipped

ONNX = binary("onnx")
CAPPED_READ = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[2]) << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from bot.models.files import read_path
*_, last = read_path(pathlib.Path(sys.argv[1]))
print(getattr(last, "error", None) or f"read {len(last.graph.nodes)} nodes")
"""


def capped_read(path, megabytes=150):
    return subprocess.check_output([sys.executable, "-c", CAPPED_READ, path, str(megabytes)], text=True)


def weight_header(size, data_field=9):
    """An ONNX model up to the first byte of an initializer's data."""
    header = field(data_field, b"", size)
    for number in (5, 7):
        header = field(number, header, len(header) + size)
    return ONNX + header


def nested_graphs(depth, padding=b""):
    graph = field(1, field(4, b"Relu")) + padding
    for _ in range(depth):
        graph = field(1, field(4, b"Loop") + field(5, field(1, b"body") + field(6, graph)))
    return ONNX + field(7, graph)


def nested_zips(depth):
    return zipped({"inner": nested_zips(depth - 1)}) if depth else ONNX


def zip_declaring(size, count, padding):
    content = zipped({"padding": bytes(padding)} | {f"{index}": b"12345" for index in range(count)}, zipfile.ZIP_STORED)
    return content.replace(struct.pack("<II", 5, 5), struct.pack("<II", 5, size))


def tar_with_name_of(size):
    info = tarfile.TarInfo("name")
    info.type, info.size = tarfile.GNUTYPE_LONGNAME, size
    return gzip.compress(info.tobuf(tarfile.GNU_FORMAT) + bytes(MIB))


def graph_with_outputs(count):
    return f'node {{ name: "a" op: "Unpack" attr {{ key: "num" value {{ i: {count} }} }} }}'.encode()


REFUSALS = {
    "ratio": (lambda: gzip.compress(weight_header(300 * MIB) + bytes(MIB)), "2,000 times its size"),
    "size": (lambda: zip_declaring(2000 * MIB, 5, 5 * MIB), "more than 8,192 MB"),
    "entries": (lambda: zipped(dict.fromkeys(map(str, range(limits.MAX_ENTRIES + 1)), b""), 0), "50,000 entries"),
    "zip directory": (lambda: zipped({f"{index:060000}": b"" for index in range(220)}), "50,000 entries"),
    "tar header": (lambda: tar_with_name_of(4000 * MIB), "damaged"),
    "archive depth": (lambda: nested_zips(limits.MAX_ARCHIVE_DEPTH + 1), "archives more than 4 deep"),
    "models": (lambda: tarred(dict.fromkeys(map(str, range(limits.MAX_MODELS + 1)), ONNX)), "1,000 models"),
    "graph depth": (lambda: nested_graphs(limits.MAX_GRAPH_DEPTH + 1), "graphs more than 30 deep"),
    "depth beyond protobuf": (lambda: nested_graphs(40), "graphs more than 30 deep"),
    "depth of large graphs": (lambda: nested_graphs(2000, field(10, bytes(5000))), "graphs more than 30 deep"),
    "depth in text": (lambda: b"node { " + b'attr { key: "f" value { func { ' * 2000, "graphs more than 30 deep"),
    "graph size": (lambda: ONNX + field(6, b"", 600 * MIB), "more than 512 MB without its weights"),
    # The syntax error shows that nothing is parsed before the size is known.
    "text size": (lambda: b"node { name: ? }\n" + (b"#" * 999 + b"\n") * 135_000, "more than 128 MB of text"),
    "nodes in text": (lambda: b"node { name: ? }\n" * (limits.MAX_NODES + 1), "2,000,000 nodes"),
    "nodes": (lambda: field(1, field(1, b"a") + field(2, b"Abs")) * (limits.MAX_NODES + 1), "2,000,000 nodes"),
    "outputs": (lambda: graph_with_outputs(10**12), "10,000,000 parts"),
}


@pytest.mark.parametrize("limit", REFUSALS)
def test_past_a_limit_the_refusal_names_it(limit, tmp_path):
    make, sentence = REFUSALS[limit]
    (tmp_path / "file").write_bytes(make())
    assert sentence in capped_read(tmp_path / "file")


@pytest.mark.parametrize("data", [nested_zips(limits.MAX_ARCHIVE_DEPTH), nested_graphs(30)], ids=["zips", "graphs"])
def test_at_a_limit_the_model_is_read(data, tmp_path):
    (tmp_path / "file").write_bytes(data)
    assert capped_read(tmp_path / "file").startswith("read")


def test_two_gigabytes_of_weights_take_no_memory(tmp_path):
    with (tmp_path / "file").open("wb") as file:
        file.write(weight_header(2040 * MIB))
        file.truncate(file.tell() + 2040 * MIB)
    assert capped_read(tmp_path / "file") == "read 2 nodes\n"


def test_zeroed_weights_are_no_zip_bomb(tmp_path):
    (tmp_path / "file").write_bytes(gzip.compress(weight_header(300 * MIB)) + gzip.compress(bytes(MIB)) * 300)
    assert capped_read(tmp_path / "file") == "read 2 nodes\n"


def test_unpacked_lists_are_skipped_in_bulk(tmp_path):
    elements = b"\x25\0\0\x80\x3f" * (limits.MAX_PARTS + 1)
    (tmp_path / "file").write_bytes(ONNX + field(7, field(5, elements)))
    assert capped_read(tmp_path / "file", megabytes=75) == "read 2 nodes\n"


def test_weights_in_text_take_no_memory(tmp_path):
    with (tmp_path / "file").open("w") as file:
        for data in ('tensor_content: "' + r"\001\"\\" * (8 * MIB) + '"\n', "float_val: 0.25\n" * 20_000):
            file.write(f'node {{ name: "w" op: "Const" attr {{ key: "value" value {{ tensor {{\n{data}}} }} }} }}\n')
    assert capped_read(tmp_path / "file", megabytes=75) == "read 2 nodes\n"


def test_a_long_chain_is_read(tmp_path):
    content = io.BytesIO()
    for index in range(200_000):
        content.write(field(1, field(1, b"n%d" % index) + field(2, b"Abs") + field(3, b"n%d" % max(index - 1, 0))))
    (tmp_path / "file").write_bytes(content.getvalue())
    assert capped_read(tmp_path / "file", megabytes=400) == "read 200000 nodes\n"


def test_a_graph_of_large_nodes_takes_a_few_times_its_size(tmp_path):
    attribute = field(5, field(1, b"note") + field(2, field(2, b"x" * 2000)))
    nodes = (field(1, field(1, b"n%d" % index) + field(2, b"Abs") + attribute) for index in range(10_000))
    (tmp_path / "file").write_bytes(b"".join(nodes))
    assert capped_read(tmp_path / "file") == "read 10000 nodes\n"


def test_running_out_of_memory_is_a_sentence(tmp_path):
    with (tmp_path / "file").open("wb") as file:
        file.write(ONNX + field(6, b"", 400 * MIB))
        file.truncate(file.tell() + 400 * MIB)
    assert "more memory than there is" in capped_read(tmp_path / "file")


def test_running_out_of_memory_inside_protobuf_is_not_called_damage(tmp_path):
    node = field(1, field(1, b"a") + field(2, b"Abs") + field(5, field(1, b"T") + field(2, b"\x30\x01")))
    (tmp_path / "file").write_bytes(node * 500_000)
    assert "more memory than there is" in capped_read(tmp_path / "file")
