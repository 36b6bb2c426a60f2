"""Small whole networks of common kinds, with random weights."""

from collections.abc import Callable, Iterator

from onnx import TensorProto

from conformance.torch_style import Network

WIDTH = 8
HEADS = 2
VOCABULARY = 32


def residual_classifier(net: Network) -> bytes:
    x = net.max_pool(net.op("Relu", net.conv(net.input(1, 3, 16, 24), 3, WIDTH, stride=2)), kernel=3, stride=2)
    for _ in range(2):
        inner = net.conv(net.op("Relu", net.conv(x, WIDTH, WIDTH)), WIDTH, WIDTH)
        x = net.op("Relu", net.op("Add", x, inner))
    return _classified(net, x)


def _classified(net: Network, x: str) -> bytes:
    pooled = net.op("Flatten", net.op("GlobalAveragePool", x))
    return net.finish(net.op("Gemm", pooled, net.weight(5, WIDTH), net.weight(5), transB=1), rank=2)


def channel_shuffle(net: Network) -> bytes:
    half = WIDTH // 2
    x = net.conv(net.input(1, 3, 12, 20), 3, WIDTH, stride=2)
    kept, changed = net.chunk(x, 2, axis=1)
    x = net.op("Concat", kept, net.conv(changed, half, half, groups=half), axis=1)
    batch, height, width = (net.size(x, axis) for axis in (0, 2, 3))
    grouped = net.op("Transpose", net.view(x, batch, 2, half, height, width), perm=[0, 2, 1, 3, 4])
    return _classified(net, net.view(grouped, batch, WIDTH, height, width))


def detector(net: Network) -> bytes:
    x = net.silu(net.conv(net.input(1, 3, 16, 24), 3, WIDTH, stride=2))
    kept, changed = net.chunk(x, 2, axis=1)
    x = net.op("Concat", kept, net.silu(net.conv(changed, WIDTH // 2, WIDTH // 2)), axis=1)
    pyramid = net.op("Concat", x, net.max_pool(x, kernel=5, stride=1), axis=1)
    boxes = net.conv(net.upsample(pyramid), 2 * WIDTH, 6, kernel=1)
    return net.finish(net.op("Sigmoid", net.view(boxes, net.size(boxes, 0), 6, -1)), rank=3)


def segmenter(net: Network) -> bytes:
    skip = net.op("Relu", net.conv(net.input(1, 3, 12, 20, open_axes=(0, 2, 3)), 3, WIDTH))
    deep = net.op("Relu", net.conv(net.max_pool(skip, kernel=2, stride=2), WIDTH, WIDTH))
    joined = net.op("Concat", skip, net.interpolate(deep, like=skip), axis=1)
    return net.finish(net.conv(joined, 2 * WIDTH, 2, kernel=1), rank=4)


def style_transfer(net: Network) -> bytes:
    x = net.conv(net.reflection_pad(net.input(1, 3, 10, 14)), 3, WIDTH, stride=2)
    x = net.op("Relu", net.op("InstanceNormalization", x, net.weight(WIDTH), net.weight(WIDTH)))
    return net.finish(net.op("Tanh", net.conv(net.upsample(x), WIDTH, 3)), rank=4)


def vision_transformer(net: Network) -> bytes:
    patches = net.conv(net.input(1, 3, 8, 12), 3, WIDTH, kernel=1, stride=4)
    tokens = net.op("Transpose", net.view(patches, net.size(patches, 0), WIDTH, -1), perm=[0, 2, 1])
    return net.finish(_transformer_block(net, net.op("Add", tokens, net.weight(1, 6, WIDTH))), rank=3)


def language_model(net: Network) -> bytes:
    ids = net.input(1, 7, dtype=TensorProto.INT64, open_axes=(0, 1))
    words = net.op("Gather", net.weight(VOCABULARY, WIDTH), ids)
    positions = net.op("Gather", net.weight(VOCABULARY, WIDTH), net.arange(net.size(ids, 1)))
    x = _transformer_block(net, net.op("Add", words, positions))
    return net.finish(net.linear(x, WIDTH, VOCABULARY), rank=3)


def _transformer_block(net: Network, x: str) -> str:
    normal = net.layer_norm(x, WIDTH)
    batch, length = net.size(normal, 0), net.size(normal, 1)

    def heads(order: list[int]) -> str:
        split = net.view(net.linear(normal, WIDTH, WIDTH), batch, length, HEADS, WIDTH // HEADS)
        return net.op("Transpose", split, perm=order)

    scores = net.op("Softmax", net.op("MatMul", heads([0, 2, 1, 3]), heads([0, 2, 3, 1])), axis=-1)
    mixed = net.op("Transpose", net.op("MatMul", scores, heads([0, 2, 1, 3])), perm=[0, 2, 1, 3])
    x = net.op("Add", x, net.linear(net.view(mixed, batch, length, WIDTH), WIDTH, WIDTH))
    return net.op("Add", x, net.linear(net.silu(net.linear(net.layer_norm(x, WIDTH), WIDTH, 12)), 12, WIDTH))


def recurrent_tagger(net: Network) -> bytes:
    ids = net.input(1, 7, dtype=TensorProto.INT64, open_axes=(0, 1))
    steps = net.op("Transpose", net.op("Gather", net.weight(VOCABULARY, WIDTH), ids), perm=[1, 0, 2])
    states = net.op("LSTM", steps, net.weight(1, 24, WIDTH), net.weight(1, 24, 6), net.weight(1, 48), hidden_size=6)
    x = net.op("Transpose", net.op("Squeeze", states, net.constant([1])), perm=[1, 0, 2])
    return net.finish(net.op("LogSoftmax", net.linear(x, 6, 5), axis=-1), rank=3)


KINDS: tuple[Callable[[Network], bytes], ...] = (
    residual_classifier,
    channel_shuffle,
    detector,
    segmenter,
    style_transfer,
    vision_transformer,
    language_model,
    recurrent_tagger,
)


def generate(seed: int = 0) -> Iterator[tuple[str, bytes]]:
    """Each kind with fixed inputs and with dynamic ones, by its file's name."""
    for build in KINDS:
        yield f"{build.__name__}_fixed.onnx", build(Network(seed, is_dynamic=False))
        yield f"{build.__name__}_dynamic.onnx", build(Network(seed, is_dynamic=True))
