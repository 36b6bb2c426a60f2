"""What can be known of an ONNX model's tensors: cheaply by `infer`, and further by ONNX itself in `refine`."""

from bot.inference.onnx.propagation import Scopes, infer, shapes_after_folding, sparse_initializers
from bot.inference.onnx.refinement import refine

__all__ = ["Scopes", "infer", "refine", "shapes_after_folding", "sparse_initializers"]
