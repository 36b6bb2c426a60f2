"""Runs in tf2onnx's environment. Random nodes for each recipe, which know nothing of the recipe's own tests.

A generator takes a random number generator, and returns a function with the arrays to feed it. Half of the seeds hide
the first input's sizes from the converter. A handler may then refuse, but it must never give other results.
"""

import traceback

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla import xla_data_pb2
from tf2onnx import optimizer, tf_loader, tfonnx

raw = tf.raw_ops
FLOATS = [np.float16, np.float32, np.float64]
NUMBERS = [np.float32, np.float64, np.int32, np.int64]
SPECIAL = [0, -0.0, 1, -1, 6, 1e-3, np.inf, -np.inf, np.nan]
TOLERANCES = {"float16": 2e-2, "float32": 2e-4, "float64": 1e-9}
# The recipes whose constraints ask for known sizes.
NEED_SIZES = {"Dilation2D", "MatrixInverse", "XlaGather"}


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def sizes(rng, lowest_rank=0, highest_rank=3, smallest=1):
    return rng.integers(smallest, 5, rng.integers(lowest_rank, highest_rank + 1)).tolist()


def values(rng, shape, dtype=np.float32):
    return np.array(rng.normal(0, 4, shape), dtype)


def with_special(rng, shape, dtype):
    return np.where(rng.random(shape) < 0.3, rng.choice(SPECIAL, shape), values(rng, shape)).astype(dtype)


def elementwise(op, *names, dtypes=FLOATS):
    def generate(rng):
        shape, dtype = sizes(rng, smallest=0), pick(rng, dtypes)
        arrays = [with_special(rng, shape, dtype) for _ in names]
        return lambda *tensors: getattr(raw, op)(**dict(zip(names, tensors, strict=True))), arrays

    return generate


def broadcast_args(rng):
    shape = np.array(sizes(rng, 0, 4, smallest=0), pick(rng, [np.int32, np.int64]))
    other = np.where(rng.random(len(shape)) < 0.5, 1, shape).astype(shape.dtype)[rng.integers(3) :]
    return lambda a, b: raw.BroadcastArgs(s0=a, s1=b), [shape, other][:: pick(rng, [1, -1])]


def bucketize(rng):
    boundaries = sorted(values(rng, rng.integers(1, 6)).round().tolist())
    return lambda x: raw.Bucketize(input=x, boundaries=boundaries), [values(rng, sizes(rng), pick(rng, NUMBERS))]


def euclidean_norm(rng):
    shape, keep = sizes(rng, 1), pick(rng, [False, True])
    axes = (rng.permutation(len(shape))[: rng.integers(4)] - pick(rng, [0, len(shape)])).astype(np.int32)
    return lambda x: raw.EuclideanNorm(input=x, axis=axes, keep_dims=keep), [values(rng, shape, pick(rng, FLOATS))]


def reverse(rng):
    shape = sizes(rng, 1)
    axes = (rng.permutation(len(shape))[: rng.integers(4)] - pick(rng, [0, len(shape)])).astype(np.int32)
    return lambda x: tf.reverse(x, axes), [values(rng, shape, pick(rng, [*NUMBERS, bool, np.int8]))]


def in_top_k(rng):
    k, predictions = int(rng.integers(5)), with_special(rng, [9, 4], np.float32).round()
    return lambda p, t: raw.InTopKV2(predictions=p, targets=t, k=k), [predictions, rng.integers(-1, 5, 9, np.int32)]


def mod(rng):
    shape, dtype = sizes(rng), pick(rng, NUMBERS)
    divisor = np.array(rng.choice([-5, -2, 3, 7], shape), dtype)
    return lambda x, y: raw.Mod(x=x, y=y), [np.array(values(rng, shape) * 9, dtype), divisor]


def nth_element(rng):
    x, is_reversed = values(rng, sizes(rng, 1), pick(rng, NUMBERS)), pick(rng, [False, True])
    n = int(rng.integers(x.shape[-1]))
    return lambda x: raw.NthElement(input=x, n=n, reverse=is_reversed), [x]


def unravel_index(rng):
    dims = np.array(sizes(rng, 1), np.int32)
    return tf.unravel_index, [np.array(rng.integers(0, dims.prod(), sizes(rng, 0, 1)), np.int32), dims]


def rank(rng):
    shape = np.array([1, 1, *sizes(rng)], np.int32)
    arrays = [values(rng, [shape.prod()]), shape, np.array(rng.integers(3), np.int32)]
    return lambda x, shape, start: raw.Rank(input=tf.reshape(x, shape[start:])), arrays


def real_and_imag(rng):
    shape = [*sizes(rng, 1, 2), int(rng.integers(4, 12))]
    length = int(rng.integers(2, shape[-1] + 1))

    def func(x):
        spectrum = tf.signal.rfft(tf.reshape(x, shape), [length])
        return tf.math.real(spectrum), tf.math.imag(spectrum), tf.abs(spectrum)

    return func, [values(rng, shape)]


def irfft(rng):
    length = int(rng.integers(2, 12))
    shape = [*sizes(rng, 0, 2), length // 2 + 1 + int(rng.integers(2))]
    arrays = [values(rng, shape), values(rng, shape)]
    return lambda real, imag: raw.IRFFT(input=tf.complex(real, imag), fft_length=[length]), arrays


def strided_slice_grad(rng):
    x = values(rng, [4, 3, 5], pick(rng, FLOATS))
    kinds = [np.s_[:], np.s_[1:], np.s_[:-1], np.s_[::2], np.s_[::-1], np.s_[2:0:-1], np.s_[-2::-2], 1, -1]
    index = [pick(rng, kinds) for _ in range(rng.integers(1, 4))]
    index.insert(rng.integers(len(index) + 1), pick(rng, [None, ...]))
    index = tuple(index)
    return lambda x, dy: tf.gradients(x[index], x, dy)[0], [x, values(rng, x[index].shape, x.dtype)]


def projective_transform(rng):
    images = rng.random([*sizes(rng, 3, 3), 2]).astype(np.float32)
    transforms = rng.normal(0, [1, 1, 4, 1, 1, 4, 0.05, 0.05], [pick(rng, [1, len(images)]), 8]).astype(np.float32)
    if rng.random() < 0.3:  # onto halves, and onto the line at infinity
        transforms = (transforms * [2, 2, 2, 2, 2, 2, 10, 10]).round().astype(np.float32) / 2
    options = {
        "interpolation": pick(rng, ["NEAREST", "BILINEAR"]),
        "fill_mode": pick(rng, ["CONSTANT", "NEAREST", "REFLECT", "WRAP"]),
        "fill_value": rng.random(),
    }
    arrays = [images, transforms, rng.integers(1, 7, 2, np.int32)]
    return lambda x, t, s: raw.ImageProjectiveTransformV3(images=x, transforms=t, output_shape=s, **options), arrays


def tensor_list_concat(rng):
    x = values(rng, sizes(rng, 2, 4))

    def func(x):
        count = tf.shape(x)[0]
        array = tf.TensorArray(x.dtype, size=count, element_shape=x.shape[1:])
        _, array = tf.while_loop(lambda i, _: i < count, lambda i, a: (i + 1, a.write(i, x[i] * 2)), [0, array])
        return array.concat()

    return func, [x]


def block_lstm(rng):
    steps, batch, width, units = sizes(rng, 4, 4)
    shapes = {"w": [width + units, 4 * units], "b": [4 * units], "wci": [units], "wcf": [units], "wco": [units]}
    options = {name: values(rng, shape) / 4 for name, shape in shapes.items()}
    options |= {"use_peephole": pick(rng, [False, True]), "cell_clip": pick(rng, [-1, 0.3, 3])}
    options |= {"forget_bias": rng.random(), "seq_len_max": int(rng.integers(1, steps + 1))}

    def func(x, cs, h):
        results = raw.BlockLSTM(x=x, cs_prev=cs, h_prev=h, **options)
        return results.cs, results.h

    return func, [values(rng, [steps, batch, width]), values(rng, [batch, units]), values(rng, [batch, units])]


def sparse(rng):
    """Unordered, perhaps empty, and with indices that repeat."""
    shape, count = sizes(rng, 1), rng.integers(0, 9)
    return shape, rng.integers(0, shape, [count, len(shape)]), values(rng, [count], pick(rng, NUMBERS))


def sparse_multiply(rng):
    shape, indices, numbers = sparse(rng)
    dense = values(rng, [pick(rng, [1, size]) for size in shape[rng.integers(3) :]], numbers.dtype)
    arrays = [indices, numbers, dense]
    return lambda i, v, d: raw.SparseDenseCwiseMul(sp_indices=i, sp_values=v, sp_shape=shape, dense=d), arrays


def sparse_sum(rng):
    shape, indices, numbers = sparse(rng)
    axes = (rng.permutation(len(shape))[: rng.integers(1, 4)] - pick(rng, [0, len(shape)])).tolist()
    options = {"reduction_axes": axes, "keep_dims": pick(rng, [False, True])}
    if rng.random() < 0.3:  # a fixed pattern, such as a graph's edges
        options |= {"input_indices": indices, "input_shape": shape}
        return lambda v: raw.SparseReduceSum(input_values=v, **options), [numbers]
    arrays = [indices, numbers, np.array(shape)]
    return lambda i, v, s: raw.SparseReduceSum(input_indices=i, input_values=v, input_shape=s, **options), arrays


def xla_dot(rng):
    batch, contracted = sizes(rng, 0, 2), sizes(rng, 0, 2)
    fields, arrays, dtype = {}, [], pick(rng, [np.float32, np.int32])
    for side in ("lhs", "rhs"):
        shape = [*batch, *contracted, *sizes(rng, 1, 2)]
        places = rng.permutation(len(shape))
        arrays.append(values(rng, shape, dtype).transpose(np.argsort(places)).copy())
        fields[f"{side}_batch_dimensions"] = places[: len(batch)].tolist()
        fields[f"{side}_contracting_dimensions"] = places[len(batch) : len(batch) + len(contracted)].tolist()
    return lambda lhs, rhs: xla.dot_general(lhs, rhs, xla_data_pb2.DotDimensionNumbers(**fields)), arrays


def xla_conv(rng):
    spatial, groups = int(rng.integers(1, 4)), pick(rng, [1, 2])
    lhs, rhs, out = (rng.permutation(spatial + 2).tolist() for _ in range(3))
    numbers = xla_data_pb2.ConvolutionDimensionNumbers(input_batch_dimension=lhs[0], input_feature_dimension=lhs[1])
    numbers.kernel_output_feature_dimension, numbers.kernel_input_feature_dimension = rhs[:2]
    numbers.output_batch_dimension, numbers.output_feature_dimension = out[:2]
    numbers.input_spatial_dimensions[:], numbers.kernel_spatial_dimensions[:] = lhs[2:], rhs[2:]
    numbers.output_spatial_dimensions[:] = out[2:]
    x = values(rng, [2, 3 * groups, *rng.integers(5, 8, spatial)]).transpose(np.argsort(lhs)).copy()
    kernel = values(rng, [4, 3, *rng.integers(1, 4, spatial)]).transpose(np.argsort(rhs)) / 16
    strides, dilations = rng.integers(1, 3, [2, spatial]).tolist()
    padding = rng.integers(0, 3, [spatial, 2]).tolist()
    return lambda x: xla.conv(x, kernel, strides, padding, [1] * spatial, dilations, numbers, groups, use_v2=True), [x]


def xla_gather(rng):
    shape, batch = sizes(rng, 1, 4), sizes(rng, 0, 2)
    indexed = rng.permutation(len(shape))[: rng.integers(1, 3)].tolist()
    whole = len(shape) - len(indexed)
    numbers = xla_data_pb2.GatherDimensionNumbers(
        offset_dims=sorted(rng.permutation(whole + len(batch))[:whole].tolist()),
        collapsed_slice_dims=sorted(indexed),
        start_index_map=indexed,
        index_vector_dim=len(batch),
    )
    slice_sizes = [1 if axis in indexed else size for axis, size in enumerate(shape)]
    arrays = [values(rng, shape), rng.integers(-2, 6, [*batch, len(indexed)], np.int32)]
    return lambda x, indices: xla.gather(x, indices, numbers, slice_sizes), arrays


def bitcast(rng):
    dtypes = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.float32, np.float32]
    before, after = np.dtype(pick(rng, dtypes)), np.dtype(pick(rng, dtypes))
    x = np.frombuffer(rng.bytes(2400), before).copy()
    x[np.isnan(x)] = 0  # a NaN's payload is not kept
    if after.itemsize > before.itemsize:
        x = x.reshape([-1, after.itemsize // before.itemsize])
    return lambda x: tf.bitcast(x, after), [x]


def stateless_uniform(rng):
    shape = np.array(sizes(rng), np.int32)
    if rng.random() < 0.5:
        return tf.random.stateless_uniform, [shape, rng.integers(-(2**63), 2**63, 2)]
    key, counter = rng.integers(0, 2**64, 1, np.uint64), np.array([2**64 - 2, rng.integers(2**63)], np.uint64)
    return lambda shape: raw.StatelessRandomUniformV2(shape=shape, key=key, counter=counter, alg=1), [shape]


def matrix_inverse(rng):
    n, adjoint = int(rng.integers(1, 9)), pick(rng, [False, True])
    x = rng.permutation(np.eye(n) * 3 * n) + rng.uniform(-2, 2, [*sizes(rng, 0, 2), n, n])
    return lambda x: tf.linalg.inv(x, adjoint), [x.astype(pick(rng, FLOATS[1:]))]


def dilation(rng):
    strides, rates = ([1, *pair, 1] for pair in rng.integers(1, 4, [2, 2]).tolist())
    options = {"strides": strides, "rates": rates, "padding": pick(rng, ["SAME", "VALID"])}
    dtype = pick(rng, FLOATS[1:])
    arrays = [values(rng, [2, *rng.integers(7, 12, 2), 2], dtype), values(rng, [*rng.integers(1, 4, 2), 2], dtype)]
    return lambda x, kernel: raw.Dilation2D(input=x, filter=kernel, **options), arrays


GENERATORS = {
    **{op: elementwise(op, "x") for op in ("Erfc", "Expm1", "Inv", "Log1p")},
    **{op: elementwise(op, "x", "y") for op in ("MulNoNan", "Xdivy", "Xlog1py", "Xlogy")},
    **{op: elementwise(op, "y", "dy") for op in ("RsqrtGrad", "SigmoidGrad", "SqrtGrad", "TanhGrad")},
    **{op: elementwise(op, "gradients", "features") for op in ("Relu6Grad", "ReluGrad", "SoftplusGrad")},
    "AccumulateNV2": lambda rng: (lambda x: raw.AccumulateNV2(inputs=[x] * 3, shape=[2]), [values(rng, [2])]),
    "ApproximateEqual": elementwise("ApproximateEqual", "x", "y", dtypes=FLOATS[1:]),
    "Bitcast": bitcast,
    "BlockLSTM": block_lstm,
    "BroadcastArgs": broadcast_args,
    "Bucketize": bucketize,
    "Cross": lambda rng: (tf.linalg.cross, list(values(rng, [2, *sizes(rng), 3], pick(rng, NUMBERS)))),
    "DepthToSpace": lambda rng: (lambda x: tf.nn.depth_to_space(x, 2), [values(rng, [*sizes(rng, 3, 3), 8])]),
    "Diag": lambda rng: (tf.linalg.tensor_diag, [with_special(rng, sizes(rng, 1), pick(rng, FLOATS))]),
    "DiagPart": lambda rng: (tf.linalg.tensor_diag_part, [values(rng, sizes(rng, 1, 2) * 2, pick(rng, NUMBERS))]),
    "Dilation2D": dilation,
    "EluGrad": elementwise("EluGrad", "gradients", "outputs"),
    "EuclideanNorm": euclidean_norm,
    "IRFFT": irfft,
    "Real": real_and_imag,
    "ImageProjectiveTransformV3": projective_transform,
    "InTopKV2": in_top_k,
    "InvertPermutation": lambda rng: (tf.math.invert_permutation, [rng.permutation(rng.integers(1, 9))]),
    "L2Loss": elementwise("L2Loss", "t"),
    "MatrixInverse": matrix_inverse,
    "Mod": mod,
    "NthElement": nth_element,
    "RGBToHSV": lambda rng: (tf.image.rgb_to_hsv, [rng.random([*sizes(rng), 3]).round(1)]),
    "Rank": rank,
    "ReverseV2": reverse,
    "SparseDenseCwiseMul": sparse_multiply,
    "SparseReduceSum": sparse_sum,
    "StatelessRandomUniformV2": stateless_uniform,
    "StridedSliceGrad": strided_slice_grad,
    "TensorListConcatV2": tensor_list_concat,
    "UnravelIndex": unravel_index,
    "XlaConvV2": xla_conv,
    "XlaDot": xla_dot,
    "XlaGather": xla_gather,
}


def compare(op, seed, opset):
    func, arrays = GENERATORS[op](np.random.default_rng(seed))
    shapes = [array.shape for array in arrays]
    hides_sizes = seed % 2 == 1
    if hides_sizes:
        shapes[0] = [None] * len(shapes[0])
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        inputs = [tf.compat.v1.placeholder(array.dtype, shape) for array, shape in zip(arrays, shapes, strict=True)]
        outputs = [tf.identity(result).name for result in tf.nest.flatten(func(*inputs))]
        feeds = {tensor.name: array for tensor, array in zip(inputs, arrays, strict=True)}
        expected = session.run(outputs, feeds)
        graph_def = session.graph.as_graph_def()
    for node in graph_def.node:
        node.attr.pop("_lower_using_switch_merge", None)  # tf2onnx's loaders keep a loop whole too
    with tf.Graph().as_default() as tf_graph:
        tf.import_graph_def(tf_loader.tf_optimize(list(feeds), outputs, graph_def), name="")
        try:
            graph = tfonnx.process_tf_graph(tf_graph, opset=opset, input_names=list(feeds), output_names=outputs)
        except ValueError as error:
            if hides_sizes and op in NEED_SIZES and "known" in str(error):
                return
            raise
    model = optimizer.optimize_graph(graph, catch_errors=False).make_model("unseen").SerializeToString()
    actual = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"]).run(outputs, feeds)
    for wanted, got in zip(map(np.asarray, expected), actual, strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), (got.dtype, got.shape, wanted.shape)
        tolerance = 0 if op in ("Bitcast", "StatelessRandomUniformV2") else TOLERANCES.get(wanted.dtype.name, 0)
        np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance)


def check_guards(opset):
    """What a handler does not cover is refused when converting, and never computed wrongly."""
    transposed = xla_data_pb2.ConvolutionDimensionNumbers(
        input_feature_dimension=1, kernel_input_feature_dimension=1, output_feature_dimension=1
    )
    for field in ("input", "kernel", "output"):
        getattr(transposed, f"{field}_spatial_dimensions").append(2)
    window = xla_data_pb2.GatherDimensionNumbers(offset_dims=[0], start_index_map=[0])
    refused = {
        "Unsupported dtype .* for Expm1": (tf.math.expm1, tf.complex64, [2]),
        "ReverseV2 needs a constant axis": (lambda x: tf.reverse(x, x), tf.int32, [1]),
        "only supported for the result of RFFT": (tf.math.real, tf.complex64, [2, 3]),
        "only allows .* as consumer": (lambda x: tf.math.real(tf.signal.rfft(x)[1:]), tf.float32, [2, 4]),
        "Unsupported Bitcast": (lambda x: tf.bitcast(x, tf.int64), tf.float64, [2]),
        "at most 32": (tf.linalg.inv, tf.float32, [33, 33]),
        "Philox": (lambda x: tf.random.stateless_uniform(x, [1, 2], alg="threefry"), tf.int32, [1]),
        "lhs_dilation": (
            lambda x: xla.conv(x, x, [1], [[0, 0]], [2], [1], transposed, use_v2=True),
            tf.float32,
            [1] * 3,
        ),
        "collapsing": (lambda x: xla.gather(tf.range(9), x, window, [3]), tf.int32, [1]),
    }
    for message, (func, dtype, shape) in refused.items():
        with tf.Graph().as_default() as graph:
            tf.identity(func(tf.compat.v1.placeholder(dtype, shape, "x")), name="y")
        with pytest.raises(ValueError, match=message):
            tfonnx.process_tf_graph(graph, opset=opset, input_names=["x:0"], output_names=["y:0"])


def problems(op, seeds, opset):
    found = []
    for seed in seeds:
        try:
            if op == "guards":
                check_guards(opset)
            else:
                compare(op, seed, opset)
        except Exception:
            found.append(f"seed {seed}: {traceback.format_exc()}")
    return found
