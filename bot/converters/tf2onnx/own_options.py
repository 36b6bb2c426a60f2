"""What `--extra_opset`, `--custom-ops`, `--ignore_default` and `--use_default` change."""

import re

from bot.core.errors import UsageError
from bot.core.graph import Graph
from bot.core.prepared import Prepared, Request
from bot.core.registry import Registry
from bot.core.text import code, listing


def option_values(request: Request) -> dict[str, str]:
    """By tf2onnx's name for each option that is given."""
    options = {
        "--extra_opset": request.extra_opsets,
        "--custom-ops": request.custom_ops,
        "--ignore_default": request.ignore_default,
        "--use_default": request.use_default,
    }
    return {option: ",".join(values) for option, values in options.items() if values}


def custom_ops(request: Request) -> set[str]:
    """These are copied into the result as they are, even if they have a handler."""
    return {entry.partition(":")[0] for entry in request.custom_ops}


def leave_to_other_handlers(prepared: Prepared, request: Request, registry: Registry) -> None:
    """The standard handlers never meet the ops that an option gives to others."""
    taken = custom_ops(request) | _ops_of_extra_opsets(request, registry)
    if taken and (present := sorted(taken.intersection(site.node.op for site in prepared.sites))):
        prepared.sites = [site for site in prepared.sites if site.node.op not in taken]
        prepared.notes.append(
            f"Not checked: {listing(map(code, present))}, which your options leave to an extra opset or a custom op. "
            "Your runtime needs the kernels for that."
        )


def _ops_of_extra_opsets(request: Request, registry: Registry) -> set[str]:
    """A handler of an extra opset takes the place of the op's standard one."""
    versions = {}
    for entry in request.extra_opsets:
        if not (found := re.fullmatch(r"([^:]+):(\d{1,9})", entry)):
            raise UsageError(f"{code(entry)} is not an extra opset, such as `ai.onnx.contrib:1`.")
        versions[found[1]] = int(found[2])
    if not versions:
        return set()
    handlers = (handler for each in registry.handlers.values() for handler in each if not handler.stub)
    return {handler.op for handler in handlers if handler.since <= versions.get(handler.domain, -1)}


def settle_defaults(graph: Graph, request: Request) -> None:
    """Each named `PlaceholderWithDefault` becomes a plain input, or its default value."""
    if not (request.ignore_default or request.use_default):
        return
    for node in graph.nodes:
        if node.op == "PlaceholderWithDefault" and node.name in request.ignore_default:
            node.op, node.inputs = "Placeholder", ()
        elif node.op == "PlaceholderWithDefault" and node.name in request.use_default:
            node.op, node.attrs = "Identity", {"T": node.attrs.get("dtype")}
