"""Plain words for extracted guards whose conditions are too involved to be worded from their parts.

Each is found by its test as the source spells it, in any layout.
A guard that is edited loses its wording and keeps its effect.
"""

import ast
import re
from functools import cache

from bot.core.registry import Guard
from bot.core.source import SourceTree, in_any_layout, statements_around

_SET_SHAPE = "Give the tensor a shape with `tf.ensure_shape` when you export the model."
_OPSET_11 = "Convert with opset 11 or later."
_RANK_KNOWN = "the rank of the input must be known", _SET_SHAPE
_ELLIPSIS = "with an ellipsis, the rank of the input must be known", _SET_SHAPE
_NEGATIVE_AXIS = "with a negative axis, the rank must be known below opset 11", _OPSET_11
_FIXED_BLOCKS = "below opset 11, the input must have rank 3 or 4 and be padded or cropped by constants", _OPSET_11
_STATISTICS = "for inference, inputs `mean` and `variance` must be constants", "Freeze the moving averages."
_RAGGED_LOOP = "a ragged tensor can be packed only as a loop's input or result", "Pad it to a dense tensor first."
# What is required, and what to do unless the general advice for such a condition fits.
_WORDINGS: dict[str, tuple[str, str | None]] = {
    "consumer_types == {'ComplexAbs'}": (
        "only the magnitude of the result (`tf.abs`) may be used",
        "Compute the transform as products with constant cosine and sine matrices, or outside the model.",
    ),
    "make_sure(shape[0] == 2,": (
        "the input must be a real FFT of a tensor with a fixed shape or at most two axes",
        "Fix the batch size, reshape the frames to two axes before the FFT, or convert with opset 13.",
    ),
    "shape_n is None or fft_length <= shape_n": (
        "the last dimension must be known, and at least `fft_length`",
        "Pad the signal to a fixed length of `fft_length` first.",
    ),
    "make_sure(fft_length > 0,": ("input `fft_length` must be above 0", None),
    "shape_dim = ctx.get_shape(node.input[0])[": _RANK_KNOWN,
    "make_sure(input_rank is not None,": _RANK_KNOWN,
    "make_sure(inp_rank is not None,": _RANK_KNOWN,
    "rank = len(ctx.get_shape(diag)) + 1": _RANK_KNOWN,
    "axis = len(ctx.get_shape(node.input[0])) - 1": _RANK_KNOWN,
    "broadcast_shape = [cond_shape[0]]": ("the rank of input `condition` must be known", _SET_SHAPE),
    "new_output_shape[i] >= input_dims[i]": ("the output must not be smaller than the input", None),
    "new_output_shape.count(-1) <= 0": ("the output's height and width must be known", None),
    "if k_input_channels < 1:": ("the filter's number of channels must be known", _SET_SHAPE),
    "val = kernel_node.get_tensor_value(": ("a quantised filter must be a constant", None),
    "new_mean_value = np.array(": _STATISTICS,
    "new_var_value = np.array(": _STATISTICS,
    "bandpart in [[-1, 0], [0, -1]]": ("the band must be the whole lower or upper triangle", None),
    "zero == -min_adj": ("the range from `min` to `max` must hold zero", "Widen the range to include zero."),
    "maybe_cast_input([[onnx_pb.TensorProto.FLOAT]], double_to_float)": (
        "the type must be `float32` or `float64`",
        None,
    ),
    "any([val < 0 for val in axes]) and ctx.opset < 11": _NEGATIVE_AXIS,
    "all(i >= 0 for i in reduce_dim)": _NEGATIVE_AXIS,
    "with negative axes and unknown rank": _NEGATIVE_AXIS,
    "non-4D tensor or non-const": _FIXED_BLOCKS,
    "make_sure(data_is_float or data_is_int,": ("the data must be floating-point numbers or signed integers", None),
    "data_rank is not None and indices_rank is not None": (
        "with `batch_dims`, the ranks of both inputs must be known",
        _SET_SHAPE,
    ),
    "Axis of GatherV2 node must be constant": ("input `axis` must be a constant", None),
    "split_dims = node.inputs[2].get_tensor_value()": ("input `split_dim` must be a constant", None),
    "make_sure(axes in [[-1], [0]],": ("for a vector, input `axis` must be `[0]` or `[-1]`", None),
    "if strides[idx] != 1:": ("every stride must be 1 below opset 10", None),
    "ellipsis_gap = len(": _ELLIPSIS,
    'input_shape is not None,"StridedSlice op': _ELLIPSIS,
    "make_sure(share_boxes_across_classes,": (
        "all classes must share their boxes: dimension 2 of `boxes` must be 1",
        "Run `tf.image.non_max_suppression` for each class, or suppress outside the model.",
    ),
    "make_sure(weights_is_zero,": (
        "input `weights` must be empty",
        "Add the weights up with `tf.math.unsorted_segment_sum` instead.",
    ),
    "(dtype == TensorProto.INT64 and in_dtype == TensorProto.STRING) or": (
        "the table must map `string` to `int64`, or `int64` to `string`",
        "Use such a table and `tf.gather` the values, or look them up outside the model.",
    ),
    "set_op == b'a-b'": ("the operation must be `union`, `a-b` or `b-a`", None),
    "not val_is_scalar or idx_is_scalar": ("there must be one value for each index", None),
    "len(s) == 1 for s in index_shapes": ("every input in `indices` must have rank 1", "Flatten the indices and data."),
    "s is not None for s in data_shapes": ("the rank of every input in `data` must be known", _SET_SHAPE),
    'layout_type == "VALUE_ROWIDS"': ("the rows must be given by splits alone, or by row ids alone", None),
    "layout_type == 'VALUE_ROWIDS'": ("the rows must be given by splits alone, or by row ids alone", None),
    "ctx.get_rank(params_dense_values) in [None, 1]": ("the ragged tensor's values must be a vector", None),
    "inp_ragged_rank == 1 and out_ragged_rank == 1": ("the ragged rank must be 1", None),
    "make_sure(len(cons) == 1, err_msg)": _RAGGED_LOOP,
    'make_sure(cons[0].type == "TensorListSetItem"': _RAGGED_LOOP,
    "find_output_consumers(node.output[3])) == 0": ("output `reverse_index_map` must not be used", None),
}


def worded(guard: Guard, source: SourceTree) -> Guard:
    text = _test_of(guard, source)
    matching = (
        words for test, words in _WORDINGS.items() if _longest_word(test) in text and in_any_layout(test).search(text)
    )
    message, advice = next(matching, (None, None))
    return guard._replace(message=message, advice=advice)


@cache
def _longest_word(test: str) -> str:
    """Looking for it first spares compiling most of the patterns."""
    return max(re.split(r"\W+", test), key=len)


def _test_of(guard: Guard, source: SourceTree) -> str:
    """The code of the guard's statement, from the `if` above it for a `raise`, and without any block under it."""
    path, line = guard.source
    around = statements_around(source.parse(path), line)
    if not around:
        return ""
    statement = around[-1]
    if (
        isinstance(statement, ast.Raise)
        and len(around) > 1
        and isinstance(around[-2], ast.If)
        and statement in around[-2].body
    ):
        statement = around[-2]
    if isinstance(statement, ast.If):
        return source.code(path, statement.lineno, statement.body[0].lineno - 1)
    return source.code(path, line, line if hasattr(statement, "body") else statement.end_lineno)
