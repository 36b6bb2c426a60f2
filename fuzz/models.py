"""Fuzz the model readers and `strip`: python fuzz/models.py -max_total_time=600"""

import random
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import atheris
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

sys.path.insert(0, str(Path(__file__).parent.parent))

with atheris.instrument_imports(include=["bot"]):
    from bot.core.graph import Model
    from bot.models import onnx
    from bot.strip.ledger import without_weights
    from tests.models import samples

WORDS = [
    *sorted(set(re.findall(r'"([^"]*)"', "".join(samples.TEXTS.values())))),
    *("", "N", "num", "cond", "_output_shapes", "_input_shapes", "value_float", "x:1", "x:a:b"),
    *("ConcatV2", "Unpack", "While", "Loop", "ConstantOfShape"),
]


def read_and_strip(data: bytes) -> None:
    results = samples.read(data)
    assert results
    for model in results:
        if isinstance(model, Model):
            if model.framework == "onnx":
                onnx.inference_bytes(model)
            without_weights(model)
        else:
            assert model.error


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    """Changed bytes seldom parse, so half of the time this sets or clears a field of the message instead."""
    rng = random.Random(seed)
    model = samples.read(data)[0]
    if not isinstance(model, Model) or rng.random() < 0.5:
        return atheris.Mutate(data, max_size)
    message = model.proto
    while True:
        present = [field for field, _ in message.ListFields() if field.message_type]
        field = rng.choice(present if present and rng.random() < 0.8 else [*message.DESCRIPTOR.fields, None])
        if field is None:
            message.Clear()
            break
        if not field.message_type:
            message.MergeFromString(random_field(field, rng))
            break
        message = child(getattr(message, field.name), field, rng)
        if not isinstance(message, Message):
            break
    return model.proto.SerializeToString()[:max_size]


def child(value: Any, field: FieldDescriptor, rng: random.Random) -> Any:
    if isinstance(value, Message):
        return value
    if field.message_type.GetOptions().map_entry:
        has_text_keys = field.message_type.fields_by_name["key"].type == field.TYPE_STRING
        return value[rng.choice([*sorted(value), rng.choice(WORDS)]) if has_text_keys else 0]
    return rng.choice(value) if value and rng.random() < 0.8 else value.add()


def random_field(field: FieldDescriptor, rng: random.Random) -> bytes:
    if field.cpp_type == field.CPPTYPE_STRING:
        return samples.field(field.number, rng.choice(WORDS).encode())
    if field.type == field.TYPE_FLOAT:
        return samples.varint(field.number << 3 | 5) + rng.randbytes(4)
    return samples.varint(field.number << 3) + samples.varint(rng.choice([*range(30), 2**31, 2**64 - 1]))


def seeds() -> list[bytes]:
    weights = samples.message("onnx")
    weights.graph.initializer.add(name="large", data_type=1, dims=[600], raw_data=bytes(2400))
    texts = [text.encode() for text in samples.TEXTS.values()]
    return [*texts, *map(samples.binary, samples.TEXTS), weights.SerializeToString()]


def fuzz(inputs: list[bytes], target: Callable[[bytes], None] = read_and_strip, **options: Any) -> None:
    with tempfile.TemporaryDirectory() as corpus:
        for index, seed in enumerate(inputs):
            Path(corpus, str(index)).write_bytes(seed)
        atheris.Setup([sys.argv[0], "-timeout=20", *sys.argv[1:], corpus], target, **options)
        atheris.Fuzz()


if __name__ == "__main__":
    fuzz(seeds(), custom_mutator=mutate)
