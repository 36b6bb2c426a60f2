"""The one form that models of every format are read into. It holds no weights."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeVar

Framework = Literal["tensorflow", "onnx", "tflite"]
TFLITE_PREFIX = "TFL_"  # of TensorFlow Lite's builtin and custom ops, as tf2onnx logs them
UNKNOWN_BUILTIN_PREFIX = "TFL_BUILTIN_"  # before the number of a builtin op that is newer than the snapshots
Format = str  # a key of `bot.models.formats.FORMATS`, such as "saved_model"
Shape = tuple[int | None, ...]
Scalar = bool | int | float | str
Vertex = TypeVar("Vertex", bound=Hashable)


class Tensor(NamedTuple):
    """What is known of one value. `None` always means "not known"."""

    dtype: str | None = None  # NumPy's names, plus "string", "bfloat16", "resource", "variant", "sequence", ...
    shape: Shape | None = None
    constant: bool | None = None
    values: tuple[Scalar, ...] | None = None  # row-major; kept for small constants only
    settled: bool = False  # the converter knows no more of the shape: what is unknown here is unknown to it too
    traits: tuple[tuple[str, Any], ...] = ()  # hashable extras by name, which a guard reads as `fact(tensor, name)`


UNKNOWN_TENSOR = Tensor()


def changed(tensor: Tensor, **fields: Any) -> Tensor:
    """`tensor._replace`, for loops over a whole graph. A model has few kinds of tensor, so the results are shared."""
    if tensor.values is None and fields.get("values") is None:  # equal values can still differ, as 0.0 and -0.0 do
        return _shared_change(tensor, **fields)
    return tensor._replace(**fields)


_shared_change: Callable[..., Tensor] = lru_cache(maxsize=4096)(Tensor._replace)


class FunctionRef(NamedTuple):
    """An attribute that names one of `Model.functions`."""

    name: str


@dataclass(slots=True, eq=False)
class Node:
    """One op.

    Tensors are named as in ONNX, with "" for an omitted one, or as "node:index" in TensorFlow. An attribute is a
    scalar (dtypes by name), a Tensor, a FunctionRef, a Graph, a Shape (None for unknown rank) or a list of those.
    Nodes may share one `attrs`, so it is replaced and never changed.
    """

    name: str
    op: str
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    attrs: dict[str, Any] = field(default_factory=dict)
    domain: str = ""  # "" for TensorFlow and for ONNX's default domain
    controls: tuple[str, ...] = ()  # names of the nodes that must run first

    def layout(self) -> Hashable:
        """Equal for nodes that have as many inputs and outputs, and omit the same ones."""
        if "" in self.inputs or "" in self.outputs:
            return tuple(map(bool, self.inputs)), tuple(map(bool, self.outputs))
        return len(self.inputs), len(self.outputs)

    def bodies(self) -> Iterator[Graph]:
        """The subgraphs held in attributes."""
        return self._attributes_of(Graph)

    def functions(self) -> Iterator[FunctionRef]:
        return self._attributes_of(FunctionRef)

    def _attributes_of(self, kind: type) -> Iterator[Any]:
        for value in self.attrs.values():
            if isinstance(value, kind):
                yield value
            elif isinstance(value, list) and value and isinstance(value[0], kind):
                yield from value


@dataclass(slots=True, eq=False, repr=False)
class Graph:
    """A main graph, a function or a control-flow body."""

    name: str
    nodes: list[Node]
    inputs: tuple[str, ...] = ()  # empty where the file does not declare them, as in a frozen GraphDef
    outputs: tuple[str, ...] = ()
    tensors: dict[str, Tensor] = field(default_factory=dict)
    control_outputs: tuple[str, ...] = ()  # nodes that a TensorFlow function runs for their effect
    attrs: dict[str, Any] = field(default_factory=dict)  # a TensorFlow function's own, such as `_noinline`

    def walk(self) -> Iterator[Node]:
        """Every node, with those of nested bodies."""
        pending = [self]
        while pending:
            for node in pending.pop().nodes:
                yield node
                if node.attrs:
                    pending.extend(node.bodies())


class Signature(NamedTuple):
    """A SavedModel's entry point: its keys mapped to tensor names."""

    inputs: dict[str, str]
    outputs: dict[str, str]


@dataclass(slots=True, eq=False)
class Model:
    name: str  # the file, or "archive.zip/member"
    format: Format
    graph: Graph
    functions: dict[str, Graph] = field(default_factory=dict)  # ONNX: "domain:name"
    opsets: dict[str, int] = field(default_factory=dict)  # ONNX: by domain
    signatures: dict[str, Signature] = field(default_factory=dict)
    producer: int | None = None  # TensorFlow: the graph version of the release that wrote it
    notes: list[str] = field(default_factory=list)  # what the reader wants said, such as missing external data
    external: list[Any] = field(default_factory=list)  # ONNX: the small constants in `proto` that lie in other files
    proto: Any = None  # what was parsed from the file, without its large tensors, for shape inference and `strip`
    framework: Framework = field(kw_only=True)

    def walk(self) -> Iterator[Node]:
        """Every node in the file, used or not."""
        for graph in (self.graph, *self.functions.values()):
            yield from graph.walk()


class Unreadable(NamedTuple):
    """A file that was meant as a model and is not one that can be read."""

    name: str
    error: str  # one sentence: the cause, and what to send instead
    format: str | None = None  # when recognised: "keras", "tflite", "checkpoint", "pytorch", ...
    command: str | None = None  # exports a readable model


def reach(start: Iterable[Vertex], step: Callable[[Vertex], Iterable[Vertex]]) -> dict[Vertex, None]:
    """`start` and all that `step` leads to, as an ordered set."""
    seen = dict.fromkeys(start)
    pending = list(seen)
    for vertex in pending:
        for following in step(vertex):
            if following not in seen:
                seen[following] = None
                pending.append(following)
    return seen
