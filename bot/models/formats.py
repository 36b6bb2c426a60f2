"""The table of the model formats that optriage reads. docs/models.md says how to add one.

Each part of a format is behind a loader, a function that imports one module and returns it, so that mypy checks the
module and a scan imports only the format in hand.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    import io

    from bot.core.graph import Format, Framework, Model
    from bot.models.scrubbing import Keeper


class Encoding(Protocol):
    """One way in which models are written to a file. Several formats may share it."""

    def recognise(self, head: bytes) -> Format | None:
        """The format of a file that begins with these bytes, if the file is in this encoding."""

    def parse(self, stream: io.BufferedReader, model_format: Format) -> Any:
        """The file's content without its weights. Raises EOFError if it is cut short."""


class Builder(Protocol):
    def read(self, name: str, model_format: Format, proto: Any) -> Model:
        """The model in what an encoding has parsed."""


class Scrubber(Protocol):
    def scrub(self, model: Model, keeper: Keeper) -> bytes:
        """The model's file with only those values that `keeper` allows. It may change `model.proto`."""


class ModelFormat(NamedTuple):
    name: Format  # as reports give it
    title: str  # completes "This ..."
    framework: Framework  # whose ops it holds
    names_its_ends: bool  # the file lists the graph's inputs and outputs, so a converter need not be told them
    stripped_name: str  # of its copy in a stripped zip; {stem} is the model's own name
    load_encodings: tuple[Callable[[], Encoding], ...]
    load_builder: Callable[[], Builder]
    load_scrubber: Callable[[], Scrubber]


def _binary_protobuf() -> Encoding:
    from bot.models import wire

    return wire


def _text_protobuf() -> Encoding:
    from bot.models import pbtxt

    return pbtxt


def _onnx_builder() -> Builder:
    from bot.models import onnx

    return onnx


def _onnx_scrubber() -> Scrubber:
    from bot.models.scrubbing import onnx

    return onnx


def _tensorflow_builder() -> Builder:
    from bot.models import tensorflow

    return tensorflow


def _tensorflow_scrubber() -> Scrubber:
    from bot.models.scrubbing import tensorflow

    return tensorflow


def _flatbuffer() -> Encoding:
    from bot.models.tflite import file

    return file


def _tflite_builder() -> Builder:
    from bot.models.tflite import graphs

    return graphs


def _tflite_scrubber() -> Scrubber:
    from bot.models.scrubbing import tflite

    return tflite


_PROTOBUF = (_binary_protobuf, _text_protobuf)

# Encodings are tried in this order. Protobuf has no magic number, so a format that has one belongs before it.
_ROWS = (
    ModelFormat(
        name="tflite",
        title="TensorFlow Lite model",
        framework="tflite",
        names_its_ends=True,
        stripped_name="{stem}.tflite",
        load_encodings=(_flatbuffer,),
        load_builder=_tflite_builder,
        load_scrubber=_tflite_scrubber,
    ),
    ModelFormat(
        name="onnx",
        title="ONNX model",
        framework="onnx",
        names_its_ends=True,
        stripped_name="{stem}.onnx",
        load_encodings=_PROTOBUF,
        load_builder=_onnx_builder,
        load_scrubber=_onnx_scrubber,
    ),
    ModelFormat(
        name="graphdef",
        title="TensorFlow graph",
        framework="tensorflow",
        names_its_ends=False,
        stripped_name="{stem}.pb",
        load_encodings=_PROTOBUF,
        load_builder=_tensorflow_builder,
        load_scrubber=_tensorflow_scrubber,
    ),
    ModelFormat(
        name="saved_model",
        title="SavedModel",
        framework="tensorflow",
        names_its_ends=True,  # in its signatures
        stripped_name="saved_model/saved_model.pb",
        load_encodings=_PROTOBUF,
        load_builder=_tensorflow_builder,
        load_scrubber=_tensorflow_scrubber,
    ),
    ModelFormat(
        name="metagraph",
        title="MetaGraph",
        framework="tensorflow",
        names_its_ends=False,
        stripped_name="{stem}.meta",
        load_encodings=_PROTOBUF,
        load_builder=_tensorflow_builder,
        load_scrubber=_tensorflow_scrubber,
    ),
)
FORMATS = {row.name: row for row in _ROWS}


def recognise(head: bytes) -> tuple[ModelFormat, Encoding] | None:
    """The format and the encoding of a file that begins with these bytes."""
    for load_encoding in dict.fromkeys(load for row in _ROWS for load in row.load_encodings):
        encoding = load_encoding()
        if name := encoding.recognise(head):
            return FORMATS[name], encoding
    return None
