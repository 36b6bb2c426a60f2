"""Rare but valid encodings, judged by the protobuf library."""

import pytest
from google.protobuf.message import DecodeError
from hypothesis import given
from hypothesis import strategies as st

from bot.models import pbtxt
from tests.models.samples import TEXTS, binary, field, message, read_one, varint

PLAIN_FIELDS = st.sampled_from([b"\x08\x05", b"\x0d1234", b"\x1112345678", field(1, b"\x0c"), field(7, bytes(3000))])


def group(number, content):
    return varint(number << 3 | 3) + content + varint(number << 3 | 4)


def groups_of(fields):
    return st.builds(group, st.sampled_from([1, 7, 99, 5000]), st.lists(fields, max_size=2).map(b"".join))


GROUPS = groups_of(st.recursive(PLAIN_FIELDS, groups_of, max_leaves=2))


def ops(model):
    return [node.op for node in model.walk()]


@given(st.sampled_from(sorted(TEXTS)), GROUPS, st.booleans())
def test_unknown_groups_are_passed_over(model_format, unknown, first):
    plain = binary(model_format)
    data = unknown + plain if first else plain + unknown
    type(message(model_format)).FromString(data)
    assert ops(read_one(data)) == ops(read_one(plain))


@given(GROUPS)
def test_unknown_groups_in_a_large_message_are_passed_over(unknown):
    graph = field(5, field(9, bytes(5000)) + unknown) + unknown + field(1, field(4, b"Last"))
    assert "Last" in ops(read_one(binary("onnx") + field(7, graph)))


@pytest.mark.parametrize("ending", [b"\x0c", b"\x0b\x14", b"\x0b" * 200 + b"\x0c" * 200], ids=["end", "other", "deep"])
def test_groups_that_protobuf_refuses_are_damage(ending):
    with pytest.raises(DecodeError):
        type(message("onnx")).FromString(binary("onnx") + ending)
    assert "damaged" in read_one(binary("onnx") + ending).error


def constant_text(count):
    opening = (
        f'node {{ name: "w" op: "Const" attr {{ key: "value" value {{ tensor {{ tensor_shape {{ dim {{ size: {count}'
    )
    return opening + " } } dtype: DT_INT32\n" + "  int_val: 7\n" * count + "} } } }\n"


@given(st.lists(st.sampled_from([1, 128, 129, 700]), min_size=1, max_size=3), st.integers(50, 5000))
def test_text_reads_the_same_wherever_its_blocks_end(counts, block_size):
    text = "".join(constant_text(count) for count in counts)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pbtxt, "BLOCK_CHARACTERS", block_size)
        model = read_one(text.encode())
        broken = read_one(f"{text}node {{ name: ? }}\nnode {{ }}\n".encode())
    assert [node.attrs["value"].values for node in model.walk()] == [(7,) * n if n <= 128 else None for n in counts]
    assert f"line {len(text.splitlines()) + 1:,} " in broken.error
