"""The forms of If and Loop that the flatbuffer_direct backend lowers. It refuses any other as a whole."""

from collections.abc import Iterator
from typing import NamedTuple

from bot.conditions.fingerprints import fingerprint
from bot.conditions.symbols import Symbols
from bot.conditions.written import lapse_of
from bot.converters.onnx2tf.facts import facts_of
from bot.converters.onnx2tf.folding import operand
from bot.converters.onnx2tf.layout import BUILDER_PACKAGE
from bot.core.graph import UNKNOWN_TENSOR, Graph, Node
from bot.core.prepared import Site
from bot.core.registry import Guard, Lapse, Registry
from bot.core.text import code, listing

MAX_UNROLLED = 1024  # the backend's own limit on the rounds of a loop that it writes out

_TABLE = f"{BUILDER_PACKAGE}.op_registry"
_CONTROL = f"{BUILDER_PACKAGE}.op_builders.control"


class _Described(NamedTuple):
    functions: dict[str, str]  # the fingerprint of each that this module restates, the validator first
    message: str
    advice: str


_DESCRIBED = {
    "If": _Described(
        {
            f"{_TABLE}._validate_if": "7d1cb824283c",
            f"{_CONTROL}.is_supported_if_generic_branch_mux_pattern": "326827e5b08c",
        },
        "its branches must hold only a few simple ops, and give results of matching shapes",
        "Compute both results outside the `If` and choose with `Where`, or fix the condition before the export.",
    ),
    "Loop": _Described(
        {
            f"{_TABLE}._validate_loop": "ab6d29e0381f",
            f"{_CONTROL}.is_supported_loop_while_pattern": "7860a7b34ebb",
            f"{_CONTROL}.is_supported_loop_static_unroll_pattern": "ebea4142faa3",
            f"{_CONTROL}._build_loop_while": "906007a094a6",
        },
        "it must be a while loop with a trip count and a condition, or run a fixed number of rounds",
        "Give the loop a constant trip count and condition, or unroll it before the export.",
    ),
}
OPS = frozenset(_DESCRIBED)


def guards(symbols: Symbols, op: str) -> list[Guard]:
    """One guard on the answer of `objection`, or a lapsed one if the source is not the one described."""
    functions, message, advice = _DESCRIBED[op]
    found = [symbols.find(name) for name in functions]
    if found[0] is None:
        return []
    if [symbol and fingerprint(symbol.node) for symbol in found] != list(functions.values()):
        return [Guard("True", found[0].location, origin="lapsed", message=message)]
    fails = "not fact(outputs()[0], 'form')"
    return [Guard(fails, found[0].location, origin="written", message=message, advice=advice)]


def described_for(op: str) -> list[str]:
    """The definitions that `guards` looks at."""
    if op not in _DESCRIBED:
        return []
    return list(_DESCRIBED[op].functions)


def lapses(symbols: Symbols) -> Iterator[Lapse]:
    for op, described in _DESCRIBED.items():
        for name, expected in described.functions.items():
            yield from lapse_of("rule", described.message, name, [expected], symbols=symbols, ops=(op,))


def is_described(registry: Registry, op: str) -> bool:
    handler = registry.handler(op)
    return bool(handler and any(guard.origin == "written" for guard in handler.guards))


def objection(site: Site, bodies: dict[Graph, list[Site]], registry: Registry) -> str | None:
    """Why the backend refuses this If or Loop, if it surely does."""
    if site.node.op == "If":
        return _if_objection(bodies, facts_of(registry).branch_ops | {"If"})
    for body in bodies:
        if reason := _loop_objection(site, body):
            return reason
    return None


def _if_objection(bodies: dict[Graph, list[Site]], allowed: frozenset[str]) -> str | None:
    ops = [[site.node.op for site in sites if site.node.op != "Identity"] for sites in bodies.values()]
    if _is_special(ops):
        return None
    if refused := sorted({op for branch in ops for op in branch} - allowed):
        return f"a branch holds {listing(map(code, refused))}"
    results = ([body.tensors.get(name, UNKNOWN_TENSOR).shape or () for name in body.outputs] for body in bodies)
    for shapes in zip(*results, strict=False):
        if any(len(set(sizes) - {None, 0, 1}) > 1 for sizes in zip(*map(reversed, shapes), strict=False)):
            return f"its branches give the shapes {listing(code(list(shape)) for shape in shapes)}"
    return None


def _is_special(ops: list[list[str]]) -> bool:
    """Whether the branches resemble one of the few exports that the backend has a pattern for."""
    return (
        all(set(branch) - {"SequenceConstruct"} == {"Add"} for branch in ops)
        or ([] in ops and any("NonMaxSuppression" in branch for branch in ops))
        or ["ReduceMin", "ReduceMin", "Greater", "If"] in ops
    )


def _loop_objection(site: Site, body: Graph) -> str | None:
    node = site.node
    if len(node.inputs) < 3:
        return "it carries no value"
    if not node.inputs[0]:
        return "it has no trip count"
    if not node.inputs[1]:
        return "it has no condition"
    if any(inner.op == "SequenceConstruct" for inner in body.nodes):
        return "its body holds `SequenceConstruct`, which no form of loop may"
    names = [node.name, *(name for inner in body.nodes for name in inner.inputs)]
    is_arange = any("arange" in name.lower() for name in names)  # the backend has a pattern that goes by this name
    if not is_unrolled(node) or is_arange:
        return None
    trips, condition = operand(site, 0), operand(site, 1)
    if trips.constant is False:
        return "it has scan outputs, and its trip count is no constant"
    if condition.constant is False:
        return "it has scan outputs, and its condition is no constant"
    if trips.values and trips.values[0] not in range(1, MAX_UNROLLED + 1):
        return f"it has scan outputs, and runs {code(trips.values[0])} times"
    identities = [(inner.inputs, inner.outputs) for inner in body.nodes if inner.op == "Identity"]
    passes_it_on = (body.inputs[1:2], body.outputs[:1]) in identities
    if condition.values == (False,) or not passes_it_on:
        return "it has scan outputs, and its body does not simply pass a true condition on"
    return None


def is_unrolled(node: Node) -> bool:
    """A Loop with scan outputs is written out round by round, so that its counter is a constant."""
    return node.op == "Loop" and len(node.outputs) > len(node.inputs) - 2
