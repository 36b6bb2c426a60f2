"""Follows a TensorFlow Lite op to the handler that converts it.

Most have only a `to_tf` method, which turns the node into a TensorFlow one. A second pass then looks up that op's
handler for the opset. So the op gets one `Handler` for each of the TensorFlow op's, with the guards of both steps.
"""

import ast
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from bot.core.registry import Guard, Handler


class Handover(NamedTuple):
    op: str
    via: str  # the TensorFlow op
    call: str  # of `to_tf`, as the extractor takes it


class Registration(NamedTuple):
    handler: Handler
    read_guards_after: Callable[[Handover], list[Guard]]  # for a node that is handed over to it
    handover: Handover | None


def handed_to(method: ast.AST) -> str | None:
    """The op in `node.type = "MatMul"`, where the method itself renames every node."""
    for statement in getattr(method, "body", ()):
        match statement:
            case ast.Assign([ast.Attribute(ast.Name("node"), "type")], ast.Constant(str() as op)):
                return op
    return None


def follow_handovers(registrations: list[Registration]) -> list[Handler]:
    by_op: dict[str, list[Registration]] = defaultdict(list)
    for registration in registrations:
        by_op[registration.handler.op].append(registration)
    handlers = []
    for handler, _, handover in registrations:
        if handover is None or handler.stub:
            handlers.append(handler)
        elif targets := by_op[handover.via]:
            handlers += (_through(target, handler, handover) for target in targets)
        else:
            handlers.append(replace(handler, via=handover.via, stub=True))
    return handlers


def _through(target: Registration, first: Handler, handover: Handover) -> Handler:
    read_guards = partial(target.read_guards_after, handover)
    return replace(target.handler, op=first.op, source=first.source, via=handover.via, read_guards=read_guards)
