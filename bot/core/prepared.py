"""A model as a converter's handlers would meet it: after pruning, folding, inlining and rewriting."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bot.core.errors import UsageError
from bot.core.findings import Finding, Fix, NoteCode
from bot.core.graph import Node, Tensor
from bot.core.text import code

OWN_OPTIONS = ("extra_opsets", "custom_ops", "ignore_default", "use_default", "input_shapes", "batch_size")


class Request(NamedTuple):
    """The options that the user would give the converter."""

    opset: int | None = None
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    signature: str | None = None
    # Only some converters have these. `Converter.own_options` says which.
    extra_opsets: tuple[str, ...] = ()  # each DOMAIN:VERSION
    custom_ops: tuple[str, ...] = ()  # each OP or OP:DOMAIN
    ignore_default: tuple[str, ...] = ()  # the nodes to feed, in spite of their default values
    use_default: tuple[str, ...] = ()  # the nodes that keep them
    input_shapes: tuple[str, ...] = ()  # each NAME:1,3,224,224
    batch_size: int | None = None

    @property
    def given(self) -> dict[str, Any]:
        """The options that are set."""
        return {name: value for name, value in self._asdict().items() if value}

    def overridden_by(self, other: Request) -> Request:
        return self._replace(**other.given)

    @property
    def given_own_options(self) -> list[str]:
        return [name for name in OWN_OPTIONS if getattr(self, name)]

    @property
    def shapes_by_input(self) -> dict[str, tuple[int, ...]]:
        shapes = {}
        for text in self.input_shapes:
            if not (found := re.fullmatch(r"(.+):(\d{1,12}(?:,\d{1,12})*)", text)):
                raise UsageError(f"{code(text)} is not an input with its shape, such as `images:1,3,224,224`.")
            shapes[found[1]] = tuple(map(int, found[2].split(",")))
        return shapes


def split_names(text: str) -> tuple[str, ...]:
    """Tensor names as people type them: `a:0, b:0`, each perhaps with a shape, as in `x:0[1,28,28]`."""
    compact = re.sub(r"\[[-\d, ]*\]", lambda shape: shape[0].replace(" ", ""), text)
    return tuple(name.strip() for name in re.findall(r"(?:\[[-\d,]*\]|[^,])+", compact) if name.strip())


class Site(NamedTuple):
    """A node that reaches the converter's handler lookup."""

    node: Node
    tensors: Mapping[str, Tensor]  # its scope, as the converter sees it
    doubt: str | None = None  # why it may be gone by then, which makes its findings unchecked

    def with_tensors(self, changed: Mapping[str, Tensor]) -> Site:
        """The same node in a scope of its own, which holds its inputs and outputs with these changes."""
        names = (*self.node.inputs, *self.node.outputs)
        own = {name: self.tensors[name] for name in names if name in self.tensors}
        return self._replace(tensors={**own, **changed})


class Twist(NamedTuple):
    """A way in which the converter comes to see a node otherwise than the file describes it."""

    cause: str  # in lower case and without a full stop
    advice: str | None = None
    is_certain: bool = False  # if not, a guard that breaks because of it is unchecked


class Variant(NamedTuple):
    op: str  # as the model spells it
    site: Site  # the node after the twist
    twist: Twist


@dataclass(slots=True)
class Prepared:
    sites: list[Site]
    opset: int | None
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    findings: list[Finding] = field(default_factory=list)  # from the steps before the lookup, such as loading
    fixes: list[Fix] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    note_codes: set[NoteCode] = field(default_factory=set)
    # Runs the framework's own shape inference and updates the sites' tensors. It is slow, so it is called only
    # when a check is undecided for want of a shape or a dtype.
    refine: Callable[[], None] | None = None
    # Other ways in which the converter may see some of the sites. It is called after `refine`.
    variants: Callable[[], Iterable[Variant]] | None = None
    cut_points: set[str] | None = None  # the inner tensors at which it can surely cut, where not all will do
    cut_names_moved_end_only: bool = False  # a printed cut leaves out the inputs, or the outputs, that stay the same
    folding_advice: str = "Store its value as a constant when you export the model."
    # The converter's last word on the findings: it may blame an enclosing op, or add a note of its own.
    review: Callable[[list[Finding]], list[Finding]] | None = None

    def add_note(self, text: str, note_code: NoteCode) -> None:
        self.notes.append(text)
        self.note_codes.add(note_code)
