"""Small models that take each path through tf2onnx. Imported in the converter's own environment, by writing.py."""

import numpy as np
import tensorflow as tf
import tf_keras
from tensorflow.compat import v1

raw = tf.raw_ops
GRAPHS = {}  # name: (build, opset)
SAVED_MODELS = {}


def graph(name, build, *opsets):
    for opset in opsets or (15,):
        GRAPHS[f"{name}-{opset}"] = build, opset


def fed(*shape, dtype=tf.float32):
    return v1.placeholder(dtype, shape)


def index(*shape):
    return fed(*shape, dtype=tf.int32)


def flag():
    return fed(dtype=tf.bool)


def ones(*shape):
    return tf.constant(np.ones(shape, np.float32))


def typed(dtype, *shape):
    return tf.cast(3 * ones(*shape), dtype)


def unranked():
    return tf.reshape(fed(None), index(None))


def lgamma(x):
    """An op that has no handler, so that the verdict shows whether it is still there."""
    return tf.math.lgamma(tf.cast(x, tf.float32))


def call(function, *arguments, **options):
    return tf.function(function, autograph=False, **options)(*arguments)


def functional(build):
    """Keep `build`'s loops and branches as While and If, as in a SavedModel."""

    def wrapped():
        result = build()
        for op in v1.get_default_graph().get_operations():
            op._clear_attr("_lower_using_switch_merge")
        return result

    return wrapped


def switches(build):
    """Give `build`'s loops and branches their TensorFlow 1 form."""

    def wrapped():
        v1.disable_control_flow_v2()
        try:
            return build()
        finally:
            v1.enable_control_flow_v2()

    return wrapped


def repeat(step, start):
    return tf.while_loop(lambda i, _: i < 3, lambda i, x: (i + 1, step(i, x)), (0, start))[1]


def collect(step, start=None):
    array = tf.TensorArray(tf.float32, 3, element_shape=[2])
    return repeat(step, array if start is None else array.unstack(start)).stack()


def last_written(element):
    def step(i, state):
        carried = tf.tanh(state[0])
        return carried, state[1].write(i, element(carried, state[0]))

    return repeat(step, (fed(2), tf.TensorArray(tf.float32, 3)))[1].read(2)


def fused(step):
    attrs = {"T": v1.AttrValue(type=tf.float32.as_datatype_enum), "num_args": v1.AttrValue(i=1)}
    attrs["fused_ops"] = v1.AttrValue(list={"s": [b"BiasAdd", step]})
    inputs = [fed(2, 2), ones(2, 2), ones(2)]
    return v1.get_default_graph()._create_op_internal("_FusedMatMul", inputs, name="fused", attrs=attrs).outputs[0]


def branch(predicate, x, then=lgamma):
    return tf.cond(predicate, lambda: then(x), lambda: tf.tanh(x))


def transposed(batch, height, kernel=None):
    x = fed(batch, height, 4, 2)
    sizes = [tf.shape(x)[0], 2 * tf.shape(x)[1], 8, 3]
    return tf.nn.conv2d_transpose(x, ones(3, 3, 3, 2) if kernel is None else kernel, sizes, 2)


def dilated(x, padding):
    return tf.nn.convolution(x, ones(3, 2, 2), padding=padding, dilations=2)


def patches(images, padding):
    return tf.image.extract_patches(images, [1, 2, 2, 1], [1] * 4, [1] * 4, padding)


def filled_table():
    words = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, 0)
    words.insert(["a"], np.int64([1]))
    return words


def fed_batch(build):
    return lambda: build(fed(None, 4))


def table():
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], np.int64([1])), 0)


# Folding
graph("folded_chain", lambda: fed(2) + lgamma(tf.cumsum(ones(2)) * 2))
graph("too_small_for_grappler", lambda: tf.identity(tf.linalg.qr(ones(2, 2))[0]))
graph("huge_result", lambda: fed(1) + lgamma(tf.tile(ones(1), [2_000_000])))
graph("large_result", lambda: fed(1) + lgamma(tf.tile(ones(1), [200_000])))
graph("shape_of_input", lambda: lgamma(raw.Shape(input=tf.tanh(fed(2, 3)))))
graph("shape_of_reshape", lambda: fed(2) + lgamma(raw.Shape(input=tf.reshape(fed(None), [2, 3]))))
graph("rank_of_product", lambda: fed(2) + lgamma(raw.Rank(input=tf.matmul(fed(None, 2), ones(2, 2)))))
graph("rank_from_later_use", lambda: tf.matmul(tf.exp(x := fed(None, 2)), ones(2, 2)) + lgamma(raw.Rank(input=x)))
graph("rank_without_later_use", lambda: tf.exp(x := fed(None, 2)) + lgamma(raw.Rank(input=x)))
graph("shape_from_later_use", lambda: tf.add_n([(x := fed(2)), ones(2)]) + lgamma(raw.Shape(input=x)))
graph("one_of_two_shapes", lambda: fed(2) + lgamma(tf.shape_n([tf.reshape(fed(None), [1, 2]), fed(None)])[0]))
graph("known_dimension", fed_batch(lambda x: x + lgamma(tf.shape(x)[1])))
graph("open_dimension", fed_batch(lambda x: x + lgamma(tf.shape(x)[0])))
graph("last_dimension", fed_batch(lambda x: x + lgamma(tf.shape(x)[-1])))
graph("axis_from_dimension", fed_batch(lambda x: tf.reverse(x, [tf.shape(x)[1] - 3])))
graph("zeros_like_input", lambda: lgamma(raw.ZerosLike(x=fed(2))))
graph("stateless_noise", lambda: fed(2) + tf.random.stateless_normal([2], [1, 2]))
graph(
    "learning_phase", switches(lambda: branch(v1.placeholder_with_default(False, (), "keras_learning_phase"), fed(2)))
)
graph("other_default", switches(lambda: branch(v1.placeholder_with_default(False, ()), fed(2))))
graph("unused_custom_gradient_input", lambda: -tf.identity_n([(x := fed(2)), lgamma(x)])[0])
graph("select_by_constant", lambda: tf.where(True, (x := tf.reshape(fed(None), [2])), lgamma(x)))
graph("idle_reverse", lambda: -tf.reverse(tf.reshape(fed(None), [1, 2]), [0]), 9)
graph("idle_reverse_of_input", lambda: -tf.reverse(fed(1, 2), [0]), 9)
graph("reverse_no_axes", lambda: -tf.reverse(tf.reshape(fed(None), [2, 2]), np.int32([])), 7)
graph("reverse_no_axes_of_input", lambda: -tf.reverse(fed(2, 2), np.int32([])), 7)
graph("idle_shuffle", lambda: -tf.random.shuffle(tf.reshape(fed(None), [1, 2])), 9)
graph("axis_through_bundle", lambda: tf.reverse((x := fed(2, 2)), tf.identity_n([[0], x])[0] + 1))
graph("and_false", lambda: tf.logical_and(lgamma(tf.reshape(fed(None), [2])) > 0, False) | flag())
graph("size_times_zero", lambda: tf.reverse((x := fed(None, 2)), [tf.shape(x)[0] * 0]))
graph("idle_reduction", lambda: tf.abs(raw.Prod(input=fed(2, dtype=tf.int8), axis=np.int32([]))))
graph("times_zero", lambda: fed(2) + 0.0 * lgamma(tf.reshape(fed(None), [2])))

graph("variable_as_input", lambda: -raw.ReadVariableOp(resource=fed(dtype=tf.resource), dtype=tf.float32))

# Calls
graph("nested_call", lambda: -call(lambda x, a: call(tf.reverse, x, a), fed(2, 2), tf.constant([0])))
graph("compiled_call", lambda: -tf.exp(call(tf.tanh, fed(2), jit_compile=True)))
graph("noinline_call", lambda: -tf.exp(call(lgamma, fed(2), experimental_attributes={"_noinline": True})))

# Loops and branches
for form in (functional, switches, lambda build: build):
    prefix = {functional: "functional", switches: "tf1"}.get(form, "lowered")
    graph(f"{prefix}_untaken_branch", form(lambda: branch(tf.constant(False), fed(2))))
    graph(f"{prefix}_taken_branch", form(lambda: branch(tf.constant(True), fed(2))))
    graph(
        f"{prefix}_axis_into_branch",
        form(lambda: (a := tf.constant([0]), branch(flag(), fed(2, 2), lambda x: tf.reverse(x, a)))[1]),
    )
    graph(
        f"{prefix}_axis_into_loop",
        form(lambda: (a := tf.constant([0]), repeat(lambda _, x: tf.reverse(x, a), fed(2, 2)))[1]),
    )
    graph(f"{prefix}_folded_in_loop", form(lambda: repeat(lambda _, x: x + lgamma(ones(2)), fed(2))))
    graph(f"{prefix}_branch_in_loop", form(lambda: repeat(lambda i, x: branch(i > 1, x), fed(2))))
    graph(f"{prefix}_map", form(lambda: tf.map_fn(tf.tanh, fed(3, 2))))
    graph(f"{prefix}_uneven_branch", form(lambda: branch(flag(), fed(2, 2), lambda x: x[0])))
graph("unused_branch_result", lambda: (x := fed(2), tf.cond(flag(), lambda: (-x, lgamma(x)), lambda: (x, x)))[1][0])
graph("unused_loop_variable", lambda: repeat(lambda _, xs: (-xs[0], lgamma(xs[1])), (fed(2), lgamma(fed(2))))[0])
graph("needed_loop_variable", lambda: repeat(lambda _, xs: (-xs[1], lgamma(xs[1])), (fed(2), fed(2)))[0])
graph("call_in_small_branch", lambda: branch(flag(), fed(2), lambda x: call(tf.tanh, x)))
graph("constant_branches", switches(lambda: tf.cond(flag(), lambda: ones(2), lambda: ones(2) * 2)))
graph("lowered_constant_branches", lambda: fed(2) * tf.cond(flag(), lambda: 1.0, lambda: 2.0))
graph("lowered_outer_constants", lambda: (k := ones(2), fed(2) * tf.cond(flag(), lambda: k, lambda: -k))[1])
graph("chosen_constant", switches(lambda: fed(2) * tf.cond(tf.constant(True), lambda: 1.0, lambda: 2.0)))
graph("untaken_constant", switches(lambda: (x := fed(2), tf.cond(ones() > 0, lambda: -x, lambda: ones(2)))[1]))
graph("folded_after_branch", switches(lambda: fed() + lgamma(tf.cond(tf.constant(True), ones, ones))))
graph("folded_in_branch", switches(lambda: fed() + branch(tf.constant(True), ones())))
graph("invariant_result", switches(lambda: (x := fed(2), repeat(lambda *_: x, -x))[1]))
graph("invariant_written", switches(lambda: (x := fed(2), collect(lambda i, a: a.write(i, x)))[1]))
graph("scan_from_first_row", switches(lambda: tf.scan(tf.add, fed(3, 2))))
graph("scan_from_zero", switches(lambda: tf.scan(tf.add, fed(3, 2), tf.zeros(2))))
graph("fold_from_the_end", switches(lambda: tf.foldr(tf.add, fed(3, 2), tf.zeros(2))))
graph("last_written", switches(lambda: last_written(lambda _, x: -x)))
graph("last_written_is_carried", switches(lambda: last_written(lambda step, _: step)))
graph("list_written", functional(lambda: (x := fed(2), collect(lambda i, a: a.write(i, x)))[1]))
graph("list_overwritten", functional(lambda: (x := fed(2), collect(lambda i, a: a.write(i, x), fed(3, 2)))[1]))
graph("list_without_loop", lambda: tf.TensorArray(tf.float32, 1).write(0, fed(2)).stack())
graph("array_without_loop", switches(lambda: tf.TensorArray(tf.float32, 1).write(0, fed(2)).stack()))
graph("case", functional(lambda: (x := fed(2), tf.switch_case(index(), [lambda: x + 1, lambda: -x]))[1]))

# Rewriters
graph("default_transpose", lambda: tf.transpose(unranked()))
graph("fused_relu", lambda: fused(b"Relu"))
graph("fused_gelu", lambda: fused(b"GeluExact"))
graph("eye", lambda: tf.eye(index()), 8, 9)
graph("rectangular_eye", lambda: tf.eye(index(), index()), 9)
graph("rank_of_eye", lambda: tf.reverse(tf.eye(index()), [0]))
graph("rank_of_folded", lambda: tf.reverse(fed(2, 2) + tf.linalg.inv(tf.eye(2)), [0]))
graph("rank_from_summed_axis", lambda: tf.reverse(tf.expand_dims(fed(2), tf.reduce_sum(tf.abs([0, -1]))), [0]))
graph("scaled_noise", fed_batch(lambda x: raw.Add(x=tf.random.uniform(tf.shape(x)) * 2.0, y=1.0)), 8)
graph("dilation", lambda: dilated(fed(1, 9, 2), "SAME"), 9)
graph("dynamic_valid_dilation", lambda: dilated(fed(1, None, 2), "VALID"), 10)
graph(
    "quantize_axis",
    lambda: tf.quantization.quantize_and_dequantize_v2(fed(2, 2), [-1.0] * 2, [1.0] * 2, axis=1),
    12,
    13,
)
graph("quantize", lambda: tf.quantization.quantize_and_dequantize_v2(fed(2), -1.0, 1.0, range_given=True), 9, 10)
graph("quantize_range", lambda: tf.quantization.quantize_and_dequantize_v2(fed(2), fed(), fed(), range_given=True))
graph("quantized_type", lambda: tf.identity(fed(2, dtype=tf.qint8)))

# Extracted guards
graph("reverse_rank_1", lambda: tf.reverse(fed(4), [0]))
graph("reverse_fed_axis", lambda: tf.reverse(fed(2, 2), index(1)))
graph("softmax_unranked", lambda: raw.Softmax(logits=unranked()), 12, 13)
graph("ellipsis_unranked", lambda: unranked()[..., :1])
graph("strides", lambda: fed(4)[::2], 9, 10)
graph("fill_fed_value", lambda: tf.fill([2], fed()), 9, 11)
graph("integer_one_hot", lambda: tf.one_hot(index(2, 2), 3, dtype=tf.int32))
graph("half_log", lambda: tf.math.log(fed(2, dtype=tf.float16)))
graph("fake_quant_positive", lambda: tf.quantization.fake_quant_with_min_max_args(fed(2), 1.0, 2.0))
graph("fake_quant_4_bits", lambda: tf.quantization.fake_quant_with_min_max_args(fed(2), num_bits=4))
graph("unsigned_segments", lambda: tf.math.segment_sum(fed(2, dtype=tf.uint8), index(2)))
graph("spectrum_magnitude", lambda: tf.abs(tf.signal.rfft(fed(3, 8))))
graph("spectrum_open_batch", lambda: tf.abs(tf.signal.rfft(fed(None, 8))))
graph("spectrogram_open_batch", lambda: tf.abs(tf.signal.rfft(fed(None, 3, 8))), 13, 14)
graph("spectrum_phase", lambda: tf.math.angle(tf.signal.rfft(fed(3, 8))))
graph("magnitude_of_input", lambda: tf.abs(fed(3, dtype=tf.complex64)))
graph("weighted_bincount", lambda: raw.Bincount(arr=index(3), size=4, weights=fed(3)))
graph("rank_from_tensorflow", lambda: tf.reverse(tf.linalg.det(fed(2, 3, 3)), [0]))

# Written rules
graph("concat_fed_axis", lambda: tf.concat([fed(2), fed(2)], index()))
graph("concat_unranked", lambda: tf.concat([unranked(), unranked()], -1))
graph("concat_one_ranked", lambda: tf.concat([unranked(), fed(2)], -1))
graph("slice_fed_size", lambda: tf.slice(fed(4), [0], index(1)), 9, 10)
graph("split_open_rest", lambda: tf.split(fed(None), [1, -1])[1])
graph("roll_unranked", lambda: tf.roll(unranked(), 1, -1))
graph(
    "sparse_scalar_value",
    lambda: raw.SparseToDense(sparse_indices=index(2, 1), output_shape=[4], sparse_values=1.0, default_value=0.0),
)
graph("reverse_third_axis", lambda: tf.reverse_sequence(fed(2, 2, 2), index(2), seq_axis=2))
graph("invert_int32", lambda: tf.math.invert_permutation(index(3)))
graph("ragged_variant", lambda: tf.RaggedTensorSpec([None, None])._from_tensor_list([fed(2, dtype=tf.variant)]).values)
graph("transposed_open_batch", lambda: transposed(None, 4), 8, 9)
graph("transposed_short_kernel", lambda: transposed(1, 4, ones(1, 1, 3, 2)))
graph("resize_open_images", lambda: v1.image.resize_bilinear(fed(1, None, None, 3), [8, 8]), 7, 9)
for bound in ((), (1,), (2,)):
    graph(
        f"clip_{bound}", lambda b=bound: tf.raw_ops.ClipByValue(t=fed(*b), clip_value_min=fed(*b), clip_value_max=fed())
    )
graph("narrow_argmax", lambda: tf.raw_ops.ArgMax(input=fed(2, 3), dimension=0, output_type=tf.int16))
graph("diagonal_of_one", lambda: tf.raw_ops.MatrixDiagPart(input=fed(3, 3)))
graph("diagonals_of_a_batch", lambda: tf.raw_ops.MatrixDiagPart(input=fed(2, 3, 3)))
graph("stitch", lambda: tf.dynamic_stitch([index(2)], [fed(2)]), 10, 11)
graph("open_depthwise_kernel", lambda: tf.nn.depthwise_conv2d(fed(1, 4, 4, 3), fed(3, 3, None, 1), [1] * 4, "SAME"))
graph("segment_matrix", lambda: tf.math.unsorted_segment_sum(fed(2, 2), index(2, 2), 3))
graph("segment_vector", lambda: tf.math.unsorted_segment_sum(fed(2, 2), index(2), 3))
graph("rows_unranked", lambda: v1.where(fed(2, dtype=tf.bool), unranked(), unranked()))
graph("transposed_open_height", lambda: transposed(1, None), 9, 10)
graph("transposed_open_kernel", lambda: transposed(1, 4, fed(None, None, 3, 2)))
graph("distorted_box", lambda: raw.SampleDistortedBoundingBox(image_size=index(3), bounding_boxes=fed(1, 1, 4))[0])
graph("half_contrast", lambda: raw.AdjustContrastv2(images=fed(2, 2, 3, dtype=tf.float16), contrast_factor=2.0))
graph("table_in_graphdef", lambda: table().lookup(fed(2, dtype=tf.string)))
graph("table_size_in_graphdef", lambda: table().size() + fed(dtype=tf.int64))
graph("one_tensor_queue", lambda: tf.queue.FIFOQueue(1, [tf.float32], [[2]]).dequeue())
graph("two_way_maximum", lambda: tf.maximum(fed(2, 1), fed(1, 2)), 7, 8)
graph("long_shift", lambda: tf.bitwise.left_shift(fed(2, dtype=tf.int64), 1))
graph("fft_of_real", lambda: tf.abs(tf.signal.fft(tf.cast(fed(2, 4), tf.complex64))))
graph("argmax_pool_int32", lambda: tf.nn.max_pool_with_argmax(fed(1, 4, 4, 2), 2, 2, "SAME", output_dtype=tf.int32)[1])
graph("batched_gather_last_axis", lambda: tf.gather(fed(2, 3, 4), index(2, 2), axis=-1, batch_dims=1))
graph("batched_gather_third_axis", lambda: tf.gather(fed(2, 3, 4), index(2, 2), axis=2, batch_dims=1))
graph("shrink", lambda: v1.image.resize_bilinear(fed(1, 4, 4, 3), [2, 8]), 7, 9, 10)
graph("shrink_bicubic", lambda: tf.image.resize(fed(1, 4, 4, 3), [2, 2], "bicubic"))
graph("enlarge_bicubic", lambda: tf.image.resize(fed(1, 4, 4, 3), [8, 8], "bicubic"))
graph("resize_bytes", lambda: tf.image.resize(fed(1, 4, 4, 3, dtype=tf.uint8), [8, 8]) / 255)
graph("resize_bytes_back", lambda: tf.cast(tf.image.resize(fed(4, 4, 3, dtype=tf.uint8), [8, 8]), tf.uint8))
graph("roll_by_list", lambda: tf.roll(fed(4, 4), [1], [1]))
graph("one_ragged_row", lambda: raw.RaggedRange(starts=index(), limits=index(), deltas=1)[1])
graph("ragged_int32_splits", lambda: raw.RaggedRange(starts=index(2), limits=index(2), deltas=1, Tsplits=tf.int32)[0])
graph("patches", lambda: patches(fed(1, 4, 4, 3), "SAME"))
graph("patches_of_grey_batch", lambda: patches(fed(None, 4, 4, 1), "SAME"))
graph("patches_of_batch", lambda: patches(fed(None, 4, 4, 3), "VALID"))
graph("padded_patches_of_batch", lambda: patches(fed(None, 4, 4, 3), "SAME"))
graph("half_patches", lambda: patches(fed(1, 4, 4, 3, dtype=tf.float16), "SAME"))
graph("reverse_int32_lengths", lambda: tf.reverse_sequence(fed(2, 2), index(2), seq_axis=1))
graph("integer_top_k", lambda: tf.nn.top_k(index(4), 2)[0], 9, 10)
graph("half_noise", lambda: raw.RandomUniform(shape=index(2), dtype=tf.float16))
graph("short_remainder", lambda: fed(2, dtype=tf.int16) % 3, 11)
graph("batch_statistics", lambda: v1.nn.fused_batch_norm(fed(1, 2, 2, 3), ones(3), ones(3))[1])
graph("gather_rows", lambda: tf.gather_nd(fed(2, 4), index(2, 1)), 10, 11)
graph("gather_elements", lambda: tf.gather_nd(fed(None, 4), index(None, 2)), 10)
graph("fed_crops", lambda: tf.batch_to_space(fed(4, 2, 2, 1), [2, 2], index(2, 2)), 9, 11)
graph("idle_lrn", lambda: tf.nn.lrn(fed(1, 2, 2, 4), alpha=0))
graph("integer_padding", lambda: tf.pad(index(2), [[1, 1]], constant_values=2), 10, 11)
graph("lowered_list_read", lambda: tf.foldl(tf.add, fed(3, 2)))

# Precision
for dtype in (tf.bfloat16, tf.float16, tf.float32, tf.float64):
    graph(f"{dtype.name}_conv", lambda t=dtype: tf.nn.conv2d(fed(1, 2, 2, 1, dtype=t), typed(t, 1, 1, 1, 1), 1, "SAME"))
    graph(f"{dtype.name}_bias", lambda t=dtype: tf.nn.bias_add(fed(2, 2, dtype=t), typed(t, 2)))
graph("bfloat16_without_constants", lambda: tf.tanh(tf.cast(fed(2), tf.bfloat16)))
graph("bfloat16_rows_cast", lambda: tf.cast(tf.gather(typed(tf.bfloat16, 3, 2), index(2)), tf.float32))
graph("bfloat16_rows_added", lambda: tf.gather(typed(tf.bfloat16, 3, 2), index(2)) + fed(2, dtype=tf.bfloat16))
graph("float64_leaky", lambda: tf.maximum(0.2 * (x := fed(2, dtype=tf.float64)), x), 15, 18)
for side in (4, 8):
    graph(
        f"float64_resize_to_{side}",
        lambda n=side: v1.image.resize_nearest_neighbor(fed(1, 4, 4, 3, dtype=tf.float64), [n, n]),
        7,
        11,
    )

# Inputs
graph("unranked_image", lambda: tf.nn.conv2d(v1.placeholder(tf.float32) / 255, ones(1, 1, 3, 2), 1, "SAME"))
graph("unranked_factor", lambda: tf.matmul(fed(1, 3) * v1.placeholder(tf.float32), ones(3, 2)))
graph("unranked_idle_padding", lambda: -tf.pad(v1.placeholder(tf.float32), [[0, 0]]))
graph("computed_default", lambda: -v1.placeholder_with_default(fed(2), [2]))
graph("constant_string_scalar", lambda: fed(2, dtype=tf.string) == tf.strings.reduce_join(["a", "b"], 0))
graph("unranked_choice", lambda: raw.Select(condition=flag(), x=fed(2), y=v1.placeholder(tf.float32)))
graph("constant_strings", lambda: fed(2) + tf.cast(raw.StringSplitV2(input=["a b"], sep=" ")[2], tf.float32))


def saved(
    name, forward, state=lambda: tf.Variable([[1.0, 2.0]]), spec=(None, 2), dtype=tf.float32, opset=15, **options
):
    def build():
        module = tf.Module()
        module.state = state()
        signature = [tf.TensorSpec(spec, dtype)]
        module.run = tf.function(lambda x: forward(module.state, x), signature, autograph=False, **options)
        return module

    SAVED_MODELS[name] = build, opset


saved("embedding", lambda weights, x: x + lgamma(tf.gather(weights, [0])))
saved("assign", lambda state, x: (state.assign(x[:1]), x + state)[1])
saved("assign_add", lambda state, x: (state.assign_add(x[:1]), x + state)[1])
saved("generator", lambda state, x: x + state.normal([2]), lambda: tf.random.Generator.from_seed(1))
saved("variable_in_loop", lambda state, x: repeat(lambda _, y: y + lgamma(state), x))
saved(
    "kernel_in_loop",
    lambda kernel, x: repeat(lambda _, y: tf.nn.conv2d(y, kernel, 1, "SAME"), x),
    lambda: tf.Variable(ones(1, 1, 2, 2)),
    (None, 3, 3, 2),
)
saved("noinline", lambda state, x: call(tf.tanh, x + state, experimental_attributes={"_noinline": True}))
saved("compiled", lambda state, x: x + state, jit_compile=True)
saved("table", lambda words, x: words.lookup(x), table, dtype=tf.string)
saved("mutable_table", lambda words, x: words.lookup(x), filled_table, dtype=tf.string)


def two_signatures(*steps):
    module = tf.Module()
    traced = (tf.function(step, autograph=False).get_concrete_function(tf.TensorSpec([2])) for step in steps)
    module.run = dict(zip(("tail", "serving_default"), traced, strict=True))
    return module


SAVED_MODELS["first_signature_blocks"] = lambda: two_signatures(lgamma, lambda x: -x), 15
SAVED_MODELS["second_signature_blocks"] = lambda: two_signatures(lambda x: -x, lgamma), 15


def recurrent(name, make):
    def built():
        layer = make(tf_keras.layers)
        layer.build((None, 3, 2))
        return layer

    saved(name, lambda layer, x: layer(x), built, (None, 3, 2), opset=9)


recurrent("float64_lstm", lambda layers: layers.LSTM(2, dtype="float64"))
recurrent("two_way_lstm", lambda layers: layers.Bidirectional(layers.LSTM(2, return_sequences=True)))
recurrent("two_way_plain_rnn", lambda layers: layers.Bidirectional(layers.SimpleRNN(2)))
recurrent("two_way_hard_lstm", lambda layers: layers.Bidirectional(layers.LSTM(2, recurrent_activation="hard_sigmoid")))
