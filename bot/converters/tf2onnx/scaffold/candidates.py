"""The existing handlers and single ONNX ops that might convert an op which has no handler."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bot.converters.tf2onnx.scaffold import checkout
from bot.converters.tf2onnx.scaffold.checkout import HANDLERS, TEMPLATES, DtypeGuard
from bot.core.text import code
from bot.definitions import definition, op_names, versions
from bot.definitions.types import Attribute, OpDefinition
from bot.drafting.outline import Outline, fits
from bot.drafting.tensorflow.arguments import common_dtypes, settable_attributes, typed_inputs
from bot.drafting.types import Assignment


class Candidate(NamedTuple):
    op: str
    node_type: str
    versions: tuple[int, ...]  # from the one that is tried
    must_vary: tuple[str, ...]  # the inputs and attributes that a proof has to see with every value
    path: str | None = None  # an alias: where its handler's class is
    handler_class: str | None = None

    @property
    def name(self) -> str:
        if self.handler_class:
            return f"handler:{self.op}"
        return f"onnx:{self.op}"

    @property
    def description(self) -> str:
        if self.handler_class:
            return f"the handler of {code(self.op)}"
        return f"ONNX's {code(self.op)}"

    def source(self, class_name: str, guard: DtypeGuard) -> str:
        return TEMPLATES.render("match.py.j2", op=guard.op, class_name=class_name, candidate=self, guard=guard)


def candidates(assignment: Assignment, sketch: Outline) -> list[Candidate]:
    """The likeliest first: ONNX's op of the same name, the handlers, then ONNX's other ops."""
    op = assignment.definition
    if op.stateful or not op.outputs or not provable_dtypes(op):
        return []
    if not checkout.has_handler_classes(assignment.source):
        return []
    found = [*_aliases(assignment, sketch), *_mappings(assignment)]
    return sorted(found, key=lambda candidate: candidate.op != op.name)


def provable_dtypes(op: OpDefinition) -> tuple[str, ...]:
    """Random numbers say little about an op on strings, and onnxruntime has no complex ones."""
    typed = typed_inputs(op)
    return tuple(dtype for dtype in common_dtypes(typed) if typed and dtype not in ("string", "complex64"))


def _aliases(assignment: Assignment, sketch: Outline) -> Iterator[Candidate]:
    registry = assignment.registry
    homes = {
        op: (path, name)
        for path in assignment.source.glob(f"{HANDLERS}/*.py")
        for name, handler in checkout.classes(assignment.source, path).items()
        for op in checkout.registered_ops(handler)
    }
    for twin in sketch.twins:
        tried = registry.handler(twin.name, registry.default_opset) or registry.first_handler(twin.name)
        if tried and twin.name in homes:
            path, handler_class = homes[twin.name]
            own_domain = (handler for handler in registry.handlers[twin.name] if not handler.domain)
            yield Candidate(
                op=twin.name,
                node_type=tried.target_op or twin.name,
                versions=tuple(handler.since for handler in own_domain if handler.since >= tried.since),
                must_vary=_must_vary(assignment.definition, understood=twin.attributes),
                path=path,
                handler_class=handler_class,
            )


def _mappings(assignment: Assignment) -> Iterator[Candidate]:
    registry = assignment.registry
    for name in sorted(op_names("onnx")):
        schema = definition("onnx", name, registry.default_opset, "") or versions("onnx", name)[0]
        since = schema.since or 1
        if not schema.domain and since <= (registry.max_opset or 0) and fits(assignment.definition, schema):
            yield Candidate(op=name, node_type=name, versions=(since,), must_vary=_must_vary(assignment.definition))


def _must_vary(op: OpDefinition, understood: Sequence[Attribute] = ()) -> tuple[str, ...]:
    """All but the attributes that the candidate's own op has too. Two ops often agree on zero padding, say."""
    theirs = {attribute.name for attribute in understood}
    own = (attribute for attribute in settable_attributes(op) if attribute.name not in theirs)
    return *(argument.name for argument in op.inputs), *(
        attribute.name for attribute in own if attribute.type != "type"
    )
