"""Dtypes, shapes and small values in a TensorFlow graph. Only `library` imports TensorFlow."""

from bot.inference.tensorflow.propagation import PLACEHOLDERS, infer, is_complete, stated_dtype

__all__ = ["PLACEHOLDERS", "infer", "is_complete", "stated_dtype"]
