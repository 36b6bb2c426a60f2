"""Recognising and parsing a TensorFlow Lite file."""

import io

from bot.core.graph import Format
from bot.models import archives

IDENTIFIER = b"TFL3"  # after the four bytes that point to the root table


def recognise(head: bytes) -> Format | None:
    if head[4:8] == IDENTIFIER:
        return "tflite"
    return None


def parse(stream: io.BufferedReader, model_format: Format) -> object:
    from bot.models.tflite.decoding import skim  # the flatbuffers library imports NumPy

    with archives.random_access(stream) as file:
        return skim(file)
