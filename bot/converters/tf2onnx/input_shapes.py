"""The shapes that tf2onnx gives a model's inputs: those in `--inputs`, and a scalar's where there is no rank."""

from collections.abc import Mapping, Sequence

from bot.converters.tf2onnx.scope import Scope
from bot.core.findings import Finding
from bot.core.graph import UNKNOWN_TENSOR, Graph, Shape, Tensor
from bot.core.prepared import Prepared
from bot.core.registry import Location
from bot.core.text import code, listing
from bot.inference import NO_TENSORFLOW, shapes
from bot.inference.tensorflow import infer
from bot.inference.tensorflow.shape_rules import ANY_RANK
from bot.passes.tensorflow_pruning import producer, prune


def override(graph: Graph, name: str, shape: Shape | None) -> None:
    declared = graph.tensors.get(name, UNKNOWN_TENSOR)
    graph.tensors[name] = declared._replace(shape=shapes.merged(declared.shape, shape))


def conflict(graph: Graph, name: str, shape: Shape | None) -> list[Finding]:
    """A given shape can only fill in what the file leaves open."""
    declared = graph.tensors.get(name, UNKNOWN_TENSOR).shape
    if shape is None or declared is None or shapes.merged(shape, declared) == shapes.merged(declared, shape):
        return []
    message = "a shape in `--inputs` must fit the one in the file"
    found = f"{code(name)} has the shape {code([-1 if size is None else size for size in declared])}"
    advice = "Leave the shape out, or export the model again with the shape that you want."
    return [
        Finding(
            op="Placeholder",
            kind="constraint",
            status="violated",
            nodes=(producer(name),),
            message=message,
            source=None,
            found=found,
            advice=advice,
        )
    ]


def take_for_scalars(graph: Graph) -> list[str]:
    """Returns the inputs that had no rank."""
    fed = (name for node in graph.nodes if node.op == "Placeholder" for name in node.outputs)
    unranked = [name for name in fed if graph.tensors.get(name, UNKNOWN_TENSOR).shape is None]
    for name in unranked:
        override(graph, name, ())
    return unranked


def check_scalars(scope: Scope, unranked: Sequence[str], source: Location, prepared: Prepared) -> None:
    """TensorFlow then checks the graph again, and stops at the first op that needs more axes."""
    fed = (name for node in scope.of_type("Placeholder") for name in node.outputs)
    before = infer(scope.nodes, {name: scope.tensors[name] for name in fed if name not in unranked})
    note = f"The file gives no rank for {listing(map(code, unranked))}. tf2onnx takes such an input for a scalar."
    try:
        finding = _first_rejected(scope, before, unranked, source)
    except ImportError:
        prepared.notes.append(note)
        prepared.add_note(NO_TENSORFLOW, "no_tensorflow")
    else:
        if finding is None:
            prepared.notes.append(note)
            return
        prepared.findings.append(finding)
    # The user is going to give a shape, so no handler is judged by the scalar.
    for name, tensor in before.items():
        if tensor.shape != scope.tensors[name].shape and not scope.tensors[name].constant:
            scope.tensors[name] = scope.tensors[name]._replace(shape=tensor.shape, settled=False)


def _first_rejected(
    scope: Scope, before: Mapping[str, Tensor], unranked: Sequence[str], source: Location
) -> Finding | None:
    """TensorFlow is imported only if a scalar, or a vector made from one, meets an op that minds its rank."""
    from bot.inference.tensorflow.library import rejects

    for node in scope.nodes:
        now, earlier = ([known.get(name, UNKNOWN_TENSOR) for name in node.inputs] for known in (scope.tensors, before))
        shrunk = [
            name
            for name, new, old in zip(node.inputs, now, earlier, strict=True)
            if old.shape is None and new.shape is not None and len(new.shape) < 2
        ]
        if shrunk and node.op not in ANY_RANK and rejects(node, now) and not rejects(node, earlier):
            upstream = {other.name for other in prune(scope.nodes, shrunk)}
            if causes := [name for name in unranked if producer(name) in upstream]:
                message = "a model input that reaches this op needs a shape, or tf2onnx takes it for a scalar"
                found = f"the file gives no rank for {listing(map(code, causes))}"
                advice = f"Give its shape in `--inputs`, in the form {code(causes[0] + '[-1,224,224,3]')}."
                return Finding(
                    op=node.op,
                    kind="constraint",
                    status="violated",
                    nodes=(node.name,),
                    message=message,
                    source=source,
                    found=found,
                    advice=advice,
                )
    return None
