"""keras2onnx: Keras and TensorFlow to ONNX."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from bot.converters.common.known_errors import LIBRARY_ERRORS, ONNXRUNTIME_ERRORS
from bot.converters.contract import Backend, Converter, Pipeline, Reader, ResultReader, Scaffolder

if TYPE_CHECKING:
    from bot.converters.common.messages import Logs


def _reader() -> Reader:
    from bot.converters.keras2onnx import reader

    return reader


def _logs() -> Logs:
    from bot.converters.keras2onnx import logs

    return logs.LOGS


def _pipeline() -> Pipeline:
    from bot.converters.keras2onnx import pipeline

    return pipeline


def _scaffolder() -> Scaffolder:
    from bot.converters.keras2onnx import scaffold

    return scaffold


def _result_reader() -> ResultReader:
    from bot.converters.common import onnx_results

    return onnx_results


CONVERTER = Converter(
    name="keras2onnx",
    distribution="keras2onnx",
    repository="onnx/keras-onnx",
    markers=("keras2onnx/main.py",),
    snapshots=Path(__file__).with_name("snapshots"),
    backends=(
        Backend(name="keras2onnx", framework="tensorflow", load_pipeline=_pipeline, load_scaffolder=_scaffolder),
    ),
    load_reader=_reader,
    load_logs=_logs,
    load_result_reader=_result_reader,
    known_errors=(Path(__file__).with_name("known_errors.toml"), ONNXRUNTIME_ERRORS, LIBRARY_ERRORS),
    custom_op_advice=lambda op: "Register a handler with `keras2onnx.set_converter`, or export the model without it.",
)
