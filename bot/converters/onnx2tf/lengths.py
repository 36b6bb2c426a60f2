"""Which of the lengths that are unknown here are unknown to ONNX's shape inference too, and so to onnx2tf."""

from collections.abc import Container, Iterable

from bot.converters.onnx2tf.folding import tensor
from bot.converters.prepared import Site
from bot.inference.onnx.shape_rules import RULES

# The lengths of these ops' results follow from the values of their other inputs.
SIZED_BY_VALUES = frozenset(
    {"ConstantOfShape", "Expand", "OneHot", "Pad", "Range", "Reshape", "Resize", "Slice", "Tile", "Upsample"}
)
_SIZED_BY_DATA = ("NonMaxSuppression", "NonZero")


class OpenLengths:
    """Follows the dynamic lengths of a model's inputs from node to node, except through the `untraced` ops."""

    def __init__(self, inputs: Iterable[str], untraced: Container[str] = ()) -> None:
        self.settled = set(inputs)
        self._untraced = untraced

    def visit(self, site: Site) -> None:
        node = site.node
        results = {name: shape for name in node.outputs if None in (shape := tensor(site, name).shape or ())}
        if not results or node.domain or node.controls or node.op not in RULES or node.op in self._untraced:
            return
        inherited, computed = 0, node.op in _SIZED_BY_DATA
        for name in filter(None, node.inputs):
            given = tensor(site, name)
            if given.shape is None or (None in given.shape and name not in self.settled):
                return
            inherited += given.shape.count(None)
            if len(given.shape) < 2 and given.values is None and (given.dtype == "int64" or node.op in SIZED_BY_VALUES):
                if given.constant is not False:  # the converter will have values that are missing here
                    return
                computed = True
        # Where a result has more unknown lengths than can be accounted for, its rule has given up.
        self.settled.update(name for name, shape in results.items() if computed or shape.count(None) <= inherited)
