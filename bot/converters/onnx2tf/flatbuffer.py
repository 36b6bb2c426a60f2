"""What the flatbuffer_direct backend does between onnxsim and its dispatch table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from bot.converters.onnx2tf import control_flow, folding
from bot.converters.onnx2tf.channels import MOVED_RANKS
from bot.converters.onnx2tf.facts import facts_of
from bot.converters.onnx2tf.folding import CONTAINERS, operand, tensor
from bot.converters.onnx2tf.lengths import as_lowered
from bot.converters.onnx2tf.written import DENSE_VALUE, MAKE_DENSE
from bot.core.findings import Finding
from bot.core.graph import Graph, Tensor
from bot.core.grouping import Groups
from bot.core.prepared import Site
from bot.core.registry import Registry
from bot.core.text import code
from bot.passes.onnx_pruning import captures, reads

# What the backend makes of a constant that it has lost.
LOST = ("lost", True)
UNDEFINED = Tensor("float32", (1,), constant=False)


def expand_pseudo_ops(sites: list[Site], registry: Registry) -> Iterator[Site]:
    """The ops that the backend's rules replace before they can be refused."""
    pseudo_ops = facts_of(registry).pseudo_ops
    divided = {name for site in sites if site.node.op == "Div" for name in site.node.outputs}
    for site in sites:
        in_gelu = site.node.op == "Erf" and divided.issuperset(site.node.inputs)
        expands = in_gelu or (site.node.op in pseudo_ops and _expands(site))
        if expands is None:
            yield site._replace(doubt=site.doubt or "it may be replaced by simpler ops first")
        elif expands:
            yield folding.as_identity(site)
        else:
            yield site


def _expands(site: Site) -> bool | None:
    """Whether a pseudo-op's rule turns it into simpler ops."""
    match site.node.op:
        case "LeakyRelu" | "MatMulInteger":
            return True
        case "Pow":
            exponent = operand(site, 1)
            if exponent.constant is False or any(size != 1 for size in exponent.shape or ()):
                return False
            if exponent.constant and exponent.values and isinstance(power := exponent.values[0], int | float):
                return power >= 2 and float(power).is_integer()
        case "Inverse":
            if shape := operand(site, 0).shape:
                return shape[-2:] in ((2, 2), (3, 3))
    return None


def forget_captured_constants(sites: list[Site], registry: Registry) -> None:
    """Saving the graph again keeps only the constants that its own nodes read, and so loses those of If and Loop."""
    if "prune" not in facts_of(registry).stages:
        return
    branchings = [site for site in sites if site.node.op in control_flow.OPS]
    if not branchings:
        return
    read = {name: tensor(site, name) for site in sites for name in site.node.inputs}
    twins = set(read.values())  # onnxsim merges equal constants
    for site in branchings:
        for name in set(reads(site.node)) - read.keys():
            captured = tensor(site, name)
            if captured.constant and captured in twins:
                folding.update(site, name, constant=None)
            elif captured.constant:
                folding.update(site, name, **UNDEFINED._replace(traits=(LOST,))._asdict())


def fold_body(owner: Site, body: Graph, sites: list[Site], registry: Registry) -> list[Site]:
    """What is left of the body of an If or a Loop, in which the backend folds a few ops itself."""
    if sites and body.inputs and control_flow.is_unrolled(owner.node):
        for name in body.inputs[:2]:
            folding.update(sites[0], name, constant=True)
    elif sites and owner.node.op == "Loop":  # the body of a while loop starts with no constants
        for name in captures(body):
            if tensor(sites[0], name).constant:
                folding.update(sites[0], name, constant=False, traits=(LOST,))
    # The backend's own patterns take the SequenceConstruct at the end of a branch.
    sites = [site for site in sites if (owner.node.op, site.node.op) != ("If", "SequenceConstruct")]
    return folding.fold(sites, facts_of(registry).body_folded_ops - {"SequenceConstruct"})


def as_dispatched(sites: list[Site], graph: Graph, opset: int) -> list[Site]:
    """The nodes as the guards see them: without omitted outputs, and with a scalar as a vector of one."""
    inputs = set(graph.inputs)
    settled = as_lowered(sites, graph, opset)
    uses = Counter(chain(graph.outputs, chain.from_iterable(site.node.inputs for site in sites)))
    for site in sites:
        in_main_graph = site.tensors is sites[0].tensors
        for name in filter(None, (*site.node.inputs, *site.node.outputs)):
            known = tensor(site, name)
            if known.traits and "uses" in dict(known.traits):  # an earlier node has it too
                continue
            traits = [*known.traits, ("uses", uses[name])]
            if in_main_graph:  # an input gets a new name behind its transpose, and ONNX's shape is not found
                moved = name in inputs and not known.constant and len(known.shape or ()) in MOVED_RANKS
                traits.append(("declared", not moved))
            is_open = name in settled and None in (known.shape or ())
            shape = known.shape
            if shape == ():
                shape = (1,)
            folding.update(site, name, shape=shape, settled=is_open, traits=tuple(traits))
    return list(map(_without_omitted_outputs, sites))


def _without_omitted_outputs(site: Site) -> Site:
    if "" not in site.node.outputs:
        return site
    return site._replace(node=replace(site.node, outputs=tuple(filter(None, site.node.outputs))))


def refused_dtypes(sites: list[Site], registry: Registry) -> list[Finding]:
    """The backend reads every tensor's dtype before it looks at a node, and stops at one that it lacks."""
    written = facts_of(registry).dtypes
    if not written:
        return []
    known = {*written, None, *CONTAINERS}
    scopes = {id(site.tensors): site.tensors for site in sites}
    if all(found.dtype in known for scope in scopes.values() for found in scope.values()):
        return []
    groups = Groups()
    for site in sites:
        tensors = (tensor(site, name) for name in (*site.node.inputs, *site.node.outputs))
        lacking = [found.dtype for found in tensors if found.constant is False and found.dtype not in known]
        if lacking and not site.doubt:
            groups.add((site.node.op, lacking[0]), site.node, partial(_lacking_dtype, site.node.op, lacking[0]))
    return groups.findings()


def refused_constants(sites: list[Site], registry: Registry) -> list[Finding]:
    """Constant has no entry in the table, and one check of its own."""
    nodes = [site.node for site in sites if site.node.op == "Constant" and not site.doubt]
    names = tuple(node.name for node in nodes if "value" not in node.attrs)
    check = facts_of(registry).constant_check
    if not names or check is None:
        return []
    finding = Finding(
        op="Constant",
        kind="constraint",
        status="violated",
        nodes=names,
        message=DENSE_VALUE,
        source=check,
        advice=MAKE_DENSE,
    )
    return [finding]


def _lacking_dtype(op: str, dtype: str | None) -> Finding:
    return Finding(
        op=op,
        kind="constraint",
        status="violated",
        nodes=(),
        message="its tensors must have types that the backend can write",
        found=f"one is {code(dtype)}",
        advice="Export the model in `float32`.",
    )
