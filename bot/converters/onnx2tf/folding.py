"""Constant folding over a list of sites, in order of execution. It may end in doubt."""

from collections.abc import Container, Iterable, MutableMapping
from typing import Any, cast

from bot.core.graph import UNKNOWN_TENSOR, Node, Tensor, changed
from bot.core.prepared import Site
from bot.passes.onnx_pruning import reads

CONTAINERS = ("sequence", "optional", "map")  # the dtypes of values that are no tensors
MAY_FOLD = "it may be folded into a constant first"


def tensor(site: Site, name: str) -> Tensor:
    return site.tensors.get(name, UNKNOWN_TENSOR)


def operand(site: Site, index: int) -> Tensor:
    if index >= len(site.node.inputs):
        return UNKNOWN_TENSOR
    return tensor(site, site.node.inputs[index])


def update(site: Site, name: str, **fields: Any) -> None:
    cast("MutableMapping[str, Tensor]", site.tensors)[name] = changed(tensor(site, name), **fields)


def has_constant_inputs(site: Site) -> bool | None:
    answer: bool | None = True
    for name in filter(None, site.node.inputs):
        constant = site.tensors.get(name, UNKNOWN_TENSOR).constant
        if constant is False:
            return False
        if constant is None:
            answer = None
    return answer


def mark(site: Site, constant: bool | None) -> None:
    """Record whether the node's results become constants. A later pass never undoes an earlier one."""
    if constant is not False:
        for name in filter(None, site.node.outputs):
            if not tensor(site, name).constant:
                update(site, name, constant=constant)


def mark_fed(sites: Iterable[Site]) -> None:
    """Record whether each result depends on more than constants. If not, TensorFlow computes it at once."""
    unfed: set[str] = set()
    for site in sites:
        fed = not all(name in unfed or tensor(site, name).constant for name in reads(site.node))
        if not fed:
            unfed.update(site.node.outputs)
        for name in filter(None, site.node.outputs):
            update(site, name, traits=(*tensor(site, name).traits, ("fed", fed)))


def as_identity(site: Site, kept: int = 0) -> Site:
    """The node is gone, or has become ops that are never refused, and one input flows on."""
    node = site.node
    return site._replace(node=Node(node.name, "Identity", node.inputs[kept : kept + 1], node.outputs[:1]))


def fold(sites: Iterable[Site], foldable: Container[str]) -> list[Site]:
    """What is left when each foldable node that has only constant inputs becomes a constant."""
    left: list[Site] = []
    for site in sites:
        if site.node.op in foldable:
            mark(site, has_constant_inputs(site))
        left.extend(unless_folded(site))
    return left


def unless_folded(site: Site) -> tuple[Site, ...]:
    """The site, unless all its results are constants by now. It is in doubt if one of them may be."""
    is_folded = any(site.node.outputs)
    for name in filter(None, site.node.outputs):
        constant = site.tensors.get(name, UNKNOWN_TENSOR).constant
        if constant is None:
            return (site._replace(doubt=site.doubt or MAY_FOLD),)
        is_folded = is_folded and constant
    if is_folded:
        return ()
    return (site,)
