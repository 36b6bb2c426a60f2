"""Plain words for the guards of tf2onnx's handlers. They are tied to no definition, so they serve every release."""

from bot.conditions.rewording import Wordings, Words

_SET_SHAPE = "Give the tensor a shape with `tf.ensure_shape` when you export the model."
_OPSET_11 = "Convert with opset 11 or later."
_RANK_KNOWN = Words("the rank of the input must be known", _SET_SHAPE)
_ELLIPSIS = Words("with an ellipsis, the rank of the input must be known", _SET_SHAPE)
_NEGATIVE_AXIS = Words("with a negative axis, the rank must be known below opset 11", _OPSET_11)
_FIXED_BLOCKS = Words(
    "below opset 11, the input must have rank 3 or 4 and be padded or cropped by constants", _OPSET_11
)
_STATISTICS = Words("for inference, inputs `mean` and `variance` must be constants", "Freeze the moving averages.")
_RAGGED_LOOP = Words(
    "a ragged tensor can be packed only as a loop's input or result", "Pad it to a dense tensor first."
)

_BY_TEST = {
    "consumer_types == {'ComplexAbs'}": Words(
        "only the magnitude of the result (`tf.abs`) may be used",
        "Compute the transform as products with constant cosine and sine matrices, or outside the model.",
    ),
    "make_sure(shape[0] == 2,": Words(
        "the input must be a real FFT of a tensor with a fixed shape or at most two axes",
        "Fix the batch size, reshape the frames to two axes before the FFT, or convert with opset 13.",
    ),
    "shape_n is None or fft_length <= shape_n": Words(
        "the last dimension must be known, and at least `fft_length`",
        "Pad the signal to a fixed length of `fft_length` first.",
    ),
    "make_sure(fft_length > 0,": Words("input `fft_length` must be above 0"),
    "shape_dim = ctx.get_shape(node.input[0])[": _RANK_KNOWN,
    "make_sure(input_rank is not None,": _RANK_KNOWN,
    "make_sure(inp_rank is not None,": _RANK_KNOWN,
    "rank = len(ctx.get_shape(diag)) + 1": _RANK_KNOWN,
    "axis = len(ctx.get_shape(node.input[0])) - 1": _RANK_KNOWN,
    "broadcast_shape = [cond_shape[0]]": Words("the rank of input `condition` must be known", _SET_SHAPE),
    "new_output_shape[i] >= input_dims[i]": Words("the output must not be smaller than the input"),
    "new_output_shape.count(-1) <= 0": Words("the output's height and width must be known"),
    "if k_input_channels < 1:": Words("the filter's number of channels must be known", _SET_SHAPE),
    "val = kernel_node.get_tensor_value(": Words("a quantised filter must be a constant"),
    "new_mean_value = np.array(": _STATISTICS,
    "new_var_value = np.array(": _STATISTICS,
    "bandpart in [[-1, 0], [0, -1]]": Words("the band must be the whole lower or upper triangle"),
    "zero == -min_adj": Words("the range from `min` to `max` must hold zero", "Widen the range to include zero."),
    "maybe_cast_input([[onnx_pb.TensorProto.FLOAT]], double_to_float)": Words(
        "the type must be `float32` or `float64`"
    ),
    "any([val < 0 for val in axes]) and ctx.opset < 11": _NEGATIVE_AXIS,
    "all(i >= 0 for i in reduce_dim)": _NEGATIVE_AXIS,
    "with negative axes and unknown rank": _NEGATIVE_AXIS,
    "non-4D tensor or non-const": _FIXED_BLOCKS,
    "make_sure(data_is_float or data_is_int,": Words("the data must be floating-point numbers or signed integers"),
    "data_rank is not None and indices_rank is not None": Words(
        "with `batch_dims`, the ranks of both inputs must be known", _SET_SHAPE
    ),
    "Axis of GatherV2 node must be constant": Words("input `axis` must be a constant"),
    "split_dims = node.inputs[2].get_tensor_value()": Words("input `split_dim` must be a constant"),
    "make_sure(axes in [[-1], [0]],": Words("for a vector, input `axis` must be `[0]` or `[-1]`"),
    "if strides[idx] != 1:": Words("every stride must be 1 below opset 10"),
    "ellipsis_gap = len(": _ELLIPSIS,
    'input_shape is not None,"StridedSlice op': _ELLIPSIS,
    "make_sure(share_boxes_across_classes,": Words(
        "all classes must share their boxes: dimension 2 of `boxes` must be 1",
        "Run `tf.image.non_max_suppression` for each class, or suppress outside the model.",
    ),
    "make_sure(weights_is_zero,": Words(
        "input `weights` must be empty", "Add the weights up with `tf.math.unsorted_segment_sum` instead."
    ),
    "(dtype == TensorProto.INT64 and in_dtype == TensorProto.STRING) or": Words(
        "the table must map `string` to `int64`, or `int64` to `string`",
        "Use such a table and `tf.gather` the values, or look them up outside the model.",
    ),
    "set_op == b'a-b'": Words("the operation must be `union`, `a-b` or `b-a`"),
    "not val_is_scalar or idx_is_scalar": Words("there must be one value for each index"),
    "len(s) == 1 for s in index_shapes": Words(
        "every input in `indices` must have rank 1", "Flatten the indices and data."
    ),
    "s is not None for s in data_shapes": Words("the rank of every input in `data` must be known", _SET_SHAPE),
    'layout_type == "VALUE_ROWIDS"': Words("the rows must be given by splits alone, or by row ids alone"),
    "layout_type == 'VALUE_ROWIDS'": Words("the rows must be given by splits alone, or by row ids alone"),
    "ctx.get_rank(params_dense_values) in [None, 1]": Words("the ragged tensor's values must be a vector"),
    "inp_ragged_rank == 1 and out_ragged_rank == 1": Words("the ragged rank must be 1"),
    "make_sure(len(cons) == 1, err_msg)": _RAGGED_LOOP,
    'make_sure(cons[0].type == "TensorListSetItem"': _RAGGED_LOOP,
    "find_output_consumers(node.output[3])) == 0": Words("output `reverse_index_map` must not be used"),
}
WORDINGS = (Wordings(by_test=_BY_TEST),)
