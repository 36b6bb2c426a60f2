"""The tf_converter backend moves each input's channels to the last axis, and its guards see the moved shapes."""

from collections.abc import Iterable

from bot.converters.onnx2tf import folding
from bot.core.prepared import Site

MOVED_RANKS = (3, 4, 5)

_CHANNEL_LAST = frozenset({"Conv", "ConvTranspose", "MaxPool", "AveragePool"})
_ORDER_KEEPING = frozenset(
    {"Abs", "Add", "Cast", "Div", "Exp", "Identity", "Log", "Mul", "Neg", "Relu", "Sigmoid", "Sqrt", "Sub", "Tanh"}
)


def move_channels(sites: list[Site], inputs: Iterable[str]) -> None:
    """Give each tensor the shape that it has in TensorFlow. Where the order of its axes is open, so are their sizes."""
    given, seen = set(inputs), set()
    moved = set(given)
    for site in sites:
        node = site.node
        operands = [name for name in node.inputs if folding.tensor(site, name).shape not in ((), (1,))]
        if node.op in _CHANNEL_LAST or (node.op in _ORDER_KEEPING and len(operands) == 1 and operands[0] in moved):
            moved.update(node.outputs[:1])
        for name in (*node.inputs, *node.outputs):
            tensor = folding.tensor(site, name)
            if name in seen or tensor.shape is None or tensor.constant:
                continue
            seen.add(name)
            shape, traits = tensor.shape, tensor.traits
            if name in moved and len(shape) in MOVED_RANKS:
                shape, traits = (shape[0], *shape[2:], shape[1]), (("moved", True),)
            elif name not in given and len(set(shape[1:])) > 1:
                shape = (shape[0], *(None for _ in shape[1:]))
            folding.update(site, name, shape=shape, settled=name in given, traits=traits)


def has_moved_input(site: Site) -> bool:
    return ("moved", True) in folding.operand(site, 0).traits
