"""Random nodes of each op that has a recipe, as the arguments of `one_node_case`. It needs only NumPy."""

import numpy as np

ACTIVATIONS = {"LSTM": 3, "GRU": 2}
GATES = {"LSTM": 4, "GRU": 3}


def unseen_node(op, seed):
    """The inputs, the attributes and further options. Any input but the first may be a constant."""
    rng = np.random.default_rng(seed)
    inputs, attributes, options = GENERATORS[op](rng, op)
    while inputs[-1] is None:
        inputs.pop()
    chosen = [index for index, value in enumerate(inputs) if index and value is not None and rng.random() < 0.6]
    options["constants"] = sorted({*options.get("constants", ()), *chosen})
    return inputs, attributes, options


def _noise(rng, *shape):
    return rng.uniform(-1, 1, shape).astype("float32")


def _maybe(rng, value):
    return value if rng.random() < 0.6 else None


def _recurrent(rng, op):
    steps, batch, features, hidden = (int(size) for size in rng.integers(1, 5, 4))
    direction = str(rng.choice(["forward", "reverse", "bidirectional"]))
    ways, gates = 1 + (direction == "bidirectional"), GATES[op] * hidden
    inputs = [
        _noise(rng, steps, batch, features),
        _noise(rng, ways, gates, features),
        _noise(rng, ways, gates, hidden),
        _maybe(rng, _noise(rng, ways, 2 * gates)),
        _maybe(rng, rng.integers(0, steps + 1, batch).astype("int32")),
        _maybe(rng, _noise(rng, ways, batch, hidden)),
    ]
    attributes = {"hidden_size": hidden, "direction": direction}
    if rng.random() < 0.4:
        attributes["activations"] = rng.choice(["Sigmoid", "Tanh", "Relu"], ways * ACTIVATIONS[op]).tolist()
    if op == "LSTM":
        inputs += [_maybe(rng, _noise(rng, ways, batch, hidden)), _maybe(rng, _noise(rng, ways, 3 * hidden))]
    else:
        attributes["linear_before_reset"] = int(rng.integers(2))
    return inputs, attributes, {"outputs": int(rng.integers(1, ACTIVATIONS[op] + 1))}


def _stft(rng, _op):
    length, parts = int(rng.integers(2, 20)), int(rng.integers(1, 3))
    signal = _noise(rng, int(rng.integers(1, 4)), length + int(rng.integers(30)), parts)
    window, frame_length = _maybe(rng, _noise(rng, length)), np.array(length)
    if window is not None:
        frame_length = _maybe(rng, frame_length)
    inputs = [signal, np.array(rng.integers(1, 9)), window, frame_length]
    onesided = int(parts == 1 and rng.random() < 0.6)
    return inputs, {"onesided": onesided}, {"constants": [1] if frame_length is None else [1, 3]}


def _convolution(rng, op):
    rank, groups = int(rng.integers(1, 4)), int(rng.integers(1, 3))
    channels, filters = int(rng.integers(1, 3)), groups * int(rng.integers(1, 3))
    attributes = {"group": groups, "strides": rng.integers(1, 3, rank).tolist()}
    if rng.random() < 0.3:
        attributes["auto_pad"] = str(rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"]))
    else:
        attributes |= {"pads": rng.integers(0, 3, 2 * rank).tolist(), "dilations": rng.integers(1, 3, rank).tolist()}
    x_type = str(rng.choice(["uint8", "int8"]))
    w_type = str(rng.choice([x_type, "int8"]))

    def integers(dtype, shape, is_weight=False):
        # On some processors, onnxruntime saturates the products of larger signed weights.
        low, high = {"uint8": (0, 256), "int8": (-32, 32) if is_weight else (-128, 128)}[dtype]
        return np.asarray(rng.integers(low, high, shape), dtype)

    def scale(shape=()):
        return np.asarray(rng.uniform(0.01, 0.05, shape), "float32")

    x = integers(x_type, [int(rng.integers(1, 3)), groups * channels, *rng.integers(5, 8, rank)])
    w = integers(w_type, [filters, channels, *rng.integers(1, 4, rank)], is_weight=True)
    x_zero, w_zero = integers(x_type, ()), integers(w_type, (), is_weight=True)
    if op == "ConvInteger":
        return [x, w, _maybe(rng, x_zero), _maybe(rng, w_zero)], attributes, {}
    w_scale = scale()
    if rng.random() < 0.5:
        w_scale, w_zero = scale(filters), np.full(filters, w_zero)
    bias = _maybe(rng, rng.integers(-3000, 3000, filters).astype("int32"))
    return [x, scale(), x_zero, w, w_scale, w_zero, np.asarray(scale() * 4), integers(x_type, ()), bias], attributes, {}


GENERATORS = {
    "LSTM": _recurrent,
    "GRU": _recurrent,
    "STFT": _stft,
    "ConvInteger": _convolution,
    "QLinearConv": _convolution,
}
