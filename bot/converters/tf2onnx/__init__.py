"""tf2onnx: TensorFlow to ONNX."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from bot.converters.common.known_errors import LIBRARY_ERRORS, ONNXRUNTIME_ERRORS
from bot.converters.contract import Backend, Converter, Pipeline, Reader, RegressionWriter, ResultReader, Scaffolder
from bot.core.graph import TFLITE_PREFIX
from bot.core.text import code

if TYPE_CHECKING:
    from bot.converters.common.messages import Logs
    from bot.converters.runner import Runner


def _reader() -> Reader:
    from bot.converters.tf2onnx import reader

    return reader


def _logs() -> Logs:
    from bot.converters.tf2onnx import logs

    return logs.LOGS


def _pipeline() -> Pipeline:
    from bot.converters.tf2onnx import pipeline

    return pipeline


def _scaffolder() -> Scaffolder:
    from bot.converters.tf2onnx import scaffold

    return scaffold


def _regression_writer() -> RegressionWriter:
    from bot.converters.tf2onnx.scaffold import regression

    return regression


def _runner() -> Runner:
    from bot.converters.tf2onnx import running

    return running.RUNNER


def _custom_op_advice(op: str) -> str:
    options = f"--custom-ops {shlex.quote(f'{op}:DOMAIN')}"
    if not op.startswith(TFLITE_PREFIX):  # TensorFlow must know the op to load the graph
        options = f"--load_op_libraries LIBRARY.so {options}"
    return (
        f"Add {code(options)}; your ONNX runtime then needs its own kernel for it. If it only does preprocessing, "
        "export the model without it."
    )


def _result_reader() -> ResultReader:
    from bot.converters.common import onnx_results

    return onnx_results


CONVERTER = Converter(
    name="tf2onnx",
    distribution="tf2onnx",
    repository="onnx/tensorflow-onnx",
    markers=("tf2onnx/tfonnx.py",),
    snapshots=Path(__file__).with_name("snapshots"),
    backends=(
        Backend(
            name="tf2onnx",
            framework="tensorflow",
            load_pipeline=_pipeline,
            load_scaffolder=_scaffolder,
            load_runner=_runner,
            load_regression_writer=_regression_writer,
        ),
    ),
    load_reader=_reader,
    load_logs=_logs,
    load_result_reader=_result_reader,
    known_errors=(
        Path(__file__).with_name("known_errors.toml"),
        Path(__file__).with_name("known_keras_errors.toml"),
        ONNXRUNTIME_ERRORS,
        LIBRARY_ERRORS,
    ),
    default_for=("tensorflow", "tflite"),
    own_options=("extra_opsets", "custom_ops", "ignore_default", "use_default"),
    custom_op_advice=_custom_op_advice,
)
