"""The converters that optriage knows."""

from bot.converters import keras2onnx, onnx2tf, tf2onnx, tvm
from bot.converters.contract import Backend, Converter, Pipeline
from bot.core.registry import Registry

CONVERTERS: dict[str, Converter] = {
    "keras2onnx": keras2onnx.CONVERTER,
    "onnx2tf": onnx2tf.CONVERTER,
    "tf2onnx": tf2onnx.CONVERTER,
    "tvm": tvm.CONVERTER,
}


def backend_of(registry: Registry) -> Backend | None:
    """The backend that a registry describes, or None for a converter that is not in the table."""
    converter = CONVERTERS.get(registry.converter)
    if converter is None:
        return None
    backends = [backend for backend in converter.backends if backend.framework == registry.framework]
    for backend in backends:
        if backend.name == registry.backend:
            return backend
    return next(iter(backends), None)  # a registry file may give a known converter's backend any name


def pipeline_of(registry: Registry) -> Pipeline:
    if backend := backend_of(registry):
        return backend.load_pipeline()
    from bot.converters.common import generic_pipeline

    return generic_pipeline
