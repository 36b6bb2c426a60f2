"""toy: a made-up converter of ONNX models, written as docs/converters.md says. Its handlers are `convert_OP(node)`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from bot.converters.contract import Backend, Converter, Pipeline, Reader, Scaffolder

if TYPE_CHECKING:
    from bot.converters.common.messages import Logs


def _reader() -> Reader:
    from bot.converters.toy import reader

    return reader


def _logs() -> Logs:
    from bot.converters.toy import logs

    return logs.LOGS


def _pipeline() -> Pipeline:
    from bot.converters.common import generic_pipeline

    return generic_pipeline


def _scaffolder() -> Scaffolder:
    from bot.converters.toy import scaffold

    return scaffold


CONVERTER = Converter(
    name="toy",
    distribution="toy",
    repository="example/toy",
    markers=("toy/handlers.py",),
    snapshots=Path(__file__).with_name("snapshots"),
    backends=(Backend(name="toy", framework="onnx", load_pipeline=_pipeline, load_scaffolder=_scaffolder),),
    load_reader=_reader,
    load_logs=_logs,
)
