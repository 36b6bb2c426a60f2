"""The tf_converter backend moves each input's channels to the last axis, and its guards see the moved shapes."""

from collections.abc import Iterable

from bot.converters.onnx2tf import folding
from bot.converters.prepared import Site
from bot.inference.onnx.shape_rules import SHAPE_KEEPING

MOVED_RANKS = (3, 4, 5)
_CHANNEL_LAST = frozenset({"Conv", "ConvTranspose", "MaxPool", "AveragePool"})


def move_channels(sites: list[Site], inputs: Iterable[str]) -> None:
    """Give each tensor the shape that it has in TensorFlow. Where the order of its axes is open, so are their sizes."""
    given = set(inputs)
    moved = {name for site in sites for name in site.node.inputs if name in given}
    seen = set()
    for site in sites:
        node = site.node
        if node.op in _CHANNEL_LAST or (node.op in SHAPE_KEEPING and moved.issuperset(node.inputs[:1])):
            moved.update(node.outputs[:1])
        for name in (*node.inputs, *node.outputs):
            tensor = folding.tensor(site, name)
            if name in seen or tensor.shape is None or tensor.constant:
                continue
            seen.add(name)
            shape, settled = tensor.shape, name in given
            if name in moved and len(shape) in MOVED_RANKS:
                shape = (shape[0], *shape[2:], shape[1])
            elif name not in given and len(set(shape[1:])) > 1:
                shape = (shape[0], *(None for _ in shape[1:]))
            folding.update(site, name, shape=shape, settled=settled)
