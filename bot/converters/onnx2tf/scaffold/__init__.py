"""Hands a scaffold to the backend of onnx2tf that it is for."""

from bot.converters.common.regressions import add_onnx_regression
from bot.converters.onnx2tf.layout import FLATBUFFER_DIRECT, TF_CONVERTER
from bot.converters.onnx2tf.scaffold.checkout import Onnx2tf
from bot.converters.onnx2tf.scaffold.flatbuffer import FlatbufferDirect
from bot.converters.onnx2tf.scaffold.tf_converter import TfConverter
from bot.core.bugs import Bug
from bot.core.registry import Registry
from bot.core.source import SourceTree
from bot.drafting.onnx import drafting
from bot.drafting.types import Assignment, Draft, GeneratedTest, Requirements

WRITERS: dict[str, type[Onnx2tf]] = {TF_CONVERTER: TfConverter, FLATBUFFER_DIRECT: FlatbufferDirect}


def draft(assignment: Assignment) -> Draft:
    return drafting.draft(WRITERS[assignment.registry.backend](assignment))


def add_regression_test(assignment: Assignment, bug: Bug) -> GeneratedTest:
    place = WRITERS[assignment.registry.backend](assignment).test_place(runs_in_onnxruntime=True)
    return add_onnx_regression(assignment, bug, place, options=", simplify=True")  # as the reproduction did


def has_working_handler(op: str, registry: Registry) -> bool:
    return drafting.has_working_handler(op, registry, WRITERS[registry.backend])


def requirements(registry: Registry, source: SourceTree) -> Requirements:
    """The release brings the dependencies that it pins, and the checkout then hides its package."""
    release = "onnx2tf"
    if registry.backend == TF_CONVERTER:
        release += "[tensorflow]"
    if registry.version:
        release += f"<={registry.version}"
    return Requirements(packages=(release, "pytest"))
