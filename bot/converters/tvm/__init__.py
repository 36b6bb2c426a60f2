"""Apache TVM: the Relax frontend for ONNX and the Relay frontend for TensorFlow."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from bot.converters.common.known_errors import LIBRARY_ERRORS
from bot.converters.contract import Backend, Converter, Pipeline, Reader, RegressionWriter, Scaffolder

if TYPE_CHECKING:
    from bot.converters.common.messages import Logs
    from bot.converters.runner import Runner

RELAX = "relax"
RELAY = "relay"
RELAX_FRONTEND = "tvm/relax/frontend/onnx/onnx_frontend.py"
RELAY_FRONTEND = "tvm/relay/frontend/tensorflow.py"
PREFIXES = ("python/", "")  # the package's place in a checkout, and in a wheel


def _reader() -> Reader:
    from bot.converters.tvm import reader

    return reader


def _logs() -> Logs:
    from bot.converters.tvm import logs

    return logs.LOGS


def _relax_pipeline() -> Pipeline:
    from bot.converters.tvm.relax import pipeline

    return pipeline


def _relax_scaffolder() -> Scaffolder:
    from bot.converters.tvm.relax import scaffold

    return scaffold


def _relay_pipeline() -> Pipeline:
    from bot.converters.tvm.relay import pipeline

    return pipeline


def _relay_scaffolder() -> Scaffolder:
    from bot.converters.tvm.relay import scaffold

    return scaffold


def _regression_writer() -> RegressionWriter:
    from bot.converters.tvm.relax import scaffold

    return scaffold


def _runner() -> Runner:
    from bot.converters.tvm import running

    return running.RUNNER


CONVERTER = Converter(
    name="tvm",
    distribution="apache-tvm",
    repository="apache/tvm",
    markers=tuple(prefix + path for prefix in PREFIXES for path in (RELAX_FRONTEND, RELAY_FRONTEND, "tvm/__init__.py")),
    snapshots=Path(__file__).with_name("snapshots"),
    backends=(
        Backend(
            name=RELAX,
            framework="onnx",
            load_pipeline=_relax_pipeline,
            load_scaffolder=_relax_scaffolder,
            load_runner=_runner,
            load_regression_writer=_regression_writer,
        ),
        Backend(name=RELAY, framework="tensorflow", load_pipeline=_relay_pipeline, load_scaffolder=_relay_scaffolder),
    ),
    load_reader=_reader,
    load_logs=_logs,
    known_errors=(Path(__file__).with_name("known_errors.toml"), LIBRARY_ERRORS),
)
