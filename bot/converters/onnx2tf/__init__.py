"""onnx2tf: ONNX to TensorFlow and TFLite."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from bot.converters.common.known_errors import LIBRARY_ERRORS
from bot.converters.contract import Backend, Converter, Pipeline, Reader, RegressionWriter, ResultReader, Scaffolder
from bot.converters.onnx2tf.layout import FLATBUFFER_DIRECT, TF_CONVERTER

if TYPE_CHECKING:
    from bot.converters.common.messages import Logs
    from bot.converters.runner import Runner


def _reader() -> Reader:
    from bot.converters.onnx2tf import reader

    return reader


def _result_reader() -> ResultReader:
    from bot.converters.onnx2tf import results

    return results


def _logs() -> Logs:
    from bot.converters.onnx2tf import logs

    return logs.LOGS


def _pipeline() -> Pipeline:
    from bot.converters.onnx2tf import pipeline

    return pipeline


def _scaffolder() -> Scaffolder:
    from bot.converters.onnx2tf import scaffold

    return scaffold


def _regression_writer() -> RegressionWriter:
    from bot.converters.onnx2tf import scaffold

    return scaffold


def _runner() -> Runner:
    from bot.converters.onnx2tf import running

    return running.RUNNER


CONVERTER = Converter(
    name="onnx2tf",
    distribution="onnx2tf",
    repository="PINTO0309/onnx2tf",
    markers=("onnx2tf/onnx2tf.py",),
    snapshots=Path(__file__).with_name("snapshots"),
    backends=(
        Backend(
            name=FLATBUFFER_DIRECT,
            framework="onnx",
            load_pipeline=_pipeline,
            load_scaffolder=_scaffolder,
            load_runner=_runner,
            load_regression_writer=_regression_writer,
        ),
        Backend(
            name=TF_CONVERTER,
            framework="onnx",
            load_pipeline=_pipeline,
            load_scaffolder=_scaffolder,
            load_runner=_runner,
            load_regression_writer=_regression_writer,
        ),
    ),
    load_reader=_reader,
    load_logs=_logs,
    load_result_reader=_result_reader,
    known_errors=(Path(__file__).with_name("known_errors.toml"), LIBRARY_ERRORS),
    default_for=("onnx",),
    own_options=("input_shapes", "batch_size"),
    custom_op_advice=lambda op: "Export the model with standard ONNX ops in its place, or cut it off with `-onimc`.",
)
