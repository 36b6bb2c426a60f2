"""Plain words for extracted guards whose conditions are too involved to be worded from their parts.

Each is found by its test as the source spells it, so a guard that is edited loses its wording and keeps its effect.
"""

from bot.converters.source import SourceTree
from bot.registry import Guard

_RANK_KNOWN = "the rank of the input must be known"
_ELLIPSIS = "with an ellipsis, the rank of the input must be known"
_NEGATIVE_AXIS = "with a negative axis, the rank must be known below opset 11"
_WORDINGS = {
    "consumer_types == {'ComplexAbs'}": "only the magnitude of the result (`tf.abs`) may be used",
    "make_sure(shape[0] == 2,": "the input must be a real FFT of a tensor with a fixed shape or at most two axes",
    "shape_n is None or fft_length <= shape_n": "the last dimension must be known, and at least `fft_length`",
    "shape_dim = ctx.get_shape(node.input[0])[": _RANK_KNOWN,
    "make_sure(input_rank is not None,": _RANK_KNOWN,
    "new_output_shape[i] >= input_dims[i]": "the output must not be smaller than the input",
    "if k_input_channels < 1:": "the filter's number of channels must be known",
    "bandpart in [[-1, 0], [0, -1]]": "the band must be the whole lower or upper triangle",
    "zero == -min_adj": "the range from `min` to `max` must hold zero",
    "maybe_cast_input([[onnx_pb.TensorProto.FLOAT]], double_to_float)": "the type must be `float32` or `float64`",
    "any([val < 0 for val in axes]) and ctx.opset < 11": _NEGATIVE_AXIS,
    "make_sure(data_is_float or data_is_int,": "the data must be floating-point numbers or signed integers",
    "data_rank is not None and indices_rank is not None": "with `batch_dims`, the ranks of both inputs must be known",
    "all(i >= 0 for i in reduce_dim)": _NEGATIVE_AXIS,
    'layout_type == "VALUE_ROWIDS"': "the rows must be given by splits alone, or by row ids alone",
    "if strides[idx] != 1:": "every stride must be 1 below opset 10",
    "ellipsis_gap = len(": _ELLIPSIS,
    'input_shape is not None,"StridedSlice op': _ELLIPSIS,
    "make_sure(share_boxes_across_classes,": "all classes must share their boxes: dimension 2 of `boxes` must be 1",
    "make_sure(weights_is_zero,": "input `weights` must be empty",
    "not val_is_scalar or idx_is_scalar": "there must be one value for each index",
    "len(s) == 1 for s in index_shapes": "every input in `indices` must have rank 1",
    "s is not None for s in data_shapes": "the rank of every input in `data` must be known",
    "inp_ragged_rank == 1 and out_ragged_rank == 1": "the ragged rank must be 1",
    "find_output_consumers(node.output[3])) == 0": "output `reverse_index_map` must not be used",
}


def worded(guard: Guard, source: SourceTree) -> Guard:
    path, line = guard.source
    lines = source.text(path).split("\n")
    text = lines[line - 1]
    if text.lstrip().startswith("raise "):
        text = lines[line - 2]
    elif text.endswith("("):
        text += "".join(part.strip() for part in lines[line : line + 2])
    return guard._replace(message=next((words for test, words in _WORDINGS.items() if test in text), None))
