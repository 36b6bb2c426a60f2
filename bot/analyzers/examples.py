"""An example of each op that has no handler, from which a scaffold makes its first test case."""

from typing import Any

from bot.core.examples import InputExample, NodeExample
from bot.core.findings import Finding
from bot.core.graph import UNKNOWN_TENSOR, Scalar
from bot.core.prepared import Site

MAX_ITEMS = 256  # inputs of a node, values of a list, or characters of a text


def with_examples(findings: list[Finding], sites: list[Site]) -> list[Finding]:
    missing = {finding.op for finding in findings if finding.kind == "unsupported"}
    if not missing:
        return findings
    best: dict[str, Site] = {}
    for site in sites:
        op = site.node.op
        if op not in missing or len(site.node.inputs) > MAX_ITEMS:
            continue
        if op not in best or (_has_known_ranks(site) and not _has_known_ranks(best[op])):
            best[op] = site
    examples = {op: _example(site) for op, site in best.items()}
    return [finding._replace(example=examples.get(finding.op)) for finding in findings]


def _has_known_ranks(site: Site) -> bool:
    return all(site.tensors.get(name, UNKNOWN_TENSOR).shape is not None for name in site.node.inputs if name)


def _example(site: Site) -> NodeExample:
    return NodeExample(
        inputs=tuple(_input(name, site) for name in site.node.inputs),
        attrs={name: value for name, value in site.node.attrs.items() if _is_plain(value) and name[:1] != "_"},
        outputs=len(site.node.outputs) or 1,
    )


def _input(name: str, site: Site) -> InputExample:
    """Integers, flags and single numbers are settings. Several floats may be learned, however few."""
    if not name:
        return InputExample(dtype=None, shape=None, is_absent=True)
    tensor = site.tensors.get(name, UNKNOWN_TENSOR)
    values = None
    if tensor.constant and tensor.values is not None and _is_plain(tensor.values):
        is_setting = tensor.dtype in ("int32", "int64", "bool") and len(tensor.shape or ()) <= 2
        if is_setting or tensor.shape == ():
            values = tensor.values
    return InputExample(dtype=tensor.dtype, shape=tensor.shape, is_constant=bool(tensor.constant), values=values)


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple):  # not a named tuple, such as a tensor or a function
        return len(value) <= MAX_ITEMS and all(item is None or _is_short_scalar(item) for item in value)
    return _is_short_scalar(value)


def _is_short_scalar(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= MAX_ITEMS
    return isinstance(value, Scalar)
