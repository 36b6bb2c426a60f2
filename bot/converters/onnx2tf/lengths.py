"""Which of the lengths that are unknown here are unknown to ONNX's shape inference too, and so to onnx2tf."""

from collections.abc import Container, Iterable

from bot.converters.onnx2tf.folding import CONTAINERS, operand, tensor, update
from bot.core.graph import Graph, Tensor
from bot.core.prepared import Site
from bot.inference.onnx import shapes_after_folding
from bot.inference.onnx.shape_rules import RULES

# The lengths of these ops' results follow from the values of their other inputs.
_SIZED_BY_VALUES = frozenset(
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
        results = {}  # those with open lengths
        for name in node.outputs:
            shape = tensor(site, name).shape
            if shape and None in shape:
                results[name] = shape
        if not results or node.domain or node.controls or node.op not in RULES or node.op in self._untraced:
            return
        inherited, computed = 0, node.op in _SIZED_BY_DATA
        for name in filter(None, node.inputs):
            given = tensor(site, name)
            if given.shape is None or (None in given.shape and name not in self.settled):
                return
            inherited += given.shape.count(None)
            if _may_set_lengths(site, given):
                if given.constant is not False:  # the converter will have values that are missing here
                    return
                computed = True
        # Where a result has more unknown lengths than can be accounted for, its rule has given up.
        self.settled.update(name for name, shape in results.items() if computed or shape.count(None) <= inherited)


def as_lowered(sites: list[Site], graph: Graph, opset: int) -> set[str]:
    """Forgets the lengths that flatbuffer_direct lacks, and returns the tensors of which it surely knows no more."""
    if _infers_symbolically(sites, opset):
        lengths = OpenLengths(graph.inputs, untraced=_SIZED_BY_VALUES)
        declared: set[str] = set()
    else:
        lengths = OpenLengths(graph.inputs)
        declared = graph.tensors.keys() - graph.outputs
    dropped: set[str] = set()
    templates: set[str] = set()  # target shapes that the builder of Reshape may work out
    for site in sites:
        node = site.node
        if not declared.isdisjoint(node.outputs):
            _forget_declared(site, opset)
        lengths.visit(site)
        if node.op == "Concat" and len(node.inputs) == 2:
            templates.update(node.outputs)
        # Whatever was inferred of it, that builder drops every length of a computed shape.
        if _is_computed_reshape(site) and node.inputs[1] not in templates:
            for name in node.outputs:
                if shape := tensor(site, name).shape:
                    update(site, name, shape=(None,) * len(shape))
                    dropped.add(name)
    return lengths.settled | dropped


def _infers_symbolically(sites: list[Site], opset: int) -> bool:
    """Where ONNX finds no rank, the backend turns to a symbolic inference that follows computed shapes."""
    results = (tensor(site, name) for site in sites for name in site.node.outputs if name)
    if any(result.shape is None and result.dtype not in CONTAINERS for result in results):
        return True
    return opset < 14 and any(map(_is_computed_reshape, sites))


def _is_computed_reshape(site: Site) -> bool:
    return site.node.op == "Reshape" and operand(site, 1).constant is False


def _forget_declared(site: Site, opset: int) -> None:
    """Saving the graph again drops the shapes that the file declares for inner tensors, and they are inferred anew."""
    inputs = [tensor(site, name) for name in site.node.inputs]
    if all(given.constant is False or not _may_set_lengths(site, given) for given in inputs):
        for name, shape in zip(site.node.outputs, shapes_after_folding(site.node, opset, inputs), strict=False):
            update(site, name, shape=shape)


def _may_set_lengths(site: Site, given: Tensor) -> bool:
    """Whether the input's values, which are not known here, may decide the shape of the node's result."""
    is_vector = given.shape is not None and len(given.shape) < 2
    return is_vector and given.values is None and (given.dtype == "int64" or site.node.op in _SIZED_BY_VALUES)
