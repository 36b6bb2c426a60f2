"""What `-ois` and `-b` change."""

from dataclasses import replace

from bot.core.errors import UsageError
from bot.core.graph import UNKNOWN_TENSOR, Model
from bot.core.prepared import Request
from bot.core.text import code


def option_words(request: Request) -> tuple[str, ...]:
    """onnx2tf ignores `-b` beside `-ois`."""
    if request.input_shapes:
        if any(shape.startswith("-") for shape in request.input_shapes):
            raise UsageError("An input whose name begins with a hyphen cannot be given to `-ois`.")
        return "-ois", *request.input_shapes
    if request.batch_size:
        return "-b", str(request.batch_size)
    return ()


def with_fixed_inputs(model: Model, request: Request) -> Model:
    """A copy whose inputs have the given shapes, or the given length for a first axis that is open."""
    graph = model.graph
    shapes: dict[str, tuple[int | None, ...]] = dict(request.shapes_by_input)
    if unknown := [name for name in shapes if name not in graph.inputs]:
        raise UsageError(f"`-ois` names {code(unknown[0])}, which is not an input of this model.")
    if not shapes and request.batch_size:
        for name in graph.inputs:
            shape = graph.tensors.get(name, UNKNOWN_TENSOR).shape
            if shape and shape[0] is None:
                shapes[name] = (request.batch_size, *shape[1:])
    if not shapes:
        return model
    fixed = {name: graph.tensors.get(name, UNKNOWN_TENSOR)._replace(shape=shape) for name, shape in shapes.items()}
    return replace(model, graph=replace(graph, tensors=graph.tensors | fixed))
