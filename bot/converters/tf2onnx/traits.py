"""What the written rules need to know beyond a node's own tensors."""

from collections.abc import Mapping

from bot.converters.tf2onnx.control_flow import WHILES, body_of, past_identities
from bot.converters.tf2onnx.scope import Scope
from bot.core.graph import UNKNOWN_TENSOR, Node, reach

_REARRANGING = ("ExpandDims", "Identity", "Reshape", "Squeeze", "StridedSlice", "Transpose")


def note_traits(scope: Scope, bodies: Mapping[str, Scope], tables_loaded: bool) -> None:
    for loop in scope.of_type(*WHILES):
        if body := body_of(loop, bodies):
            lists = sum(node.op in ("TensorListReserve", "TensorListResize") for node in scope.sources(loop))
            writes = body.of_type("TensorListSetItem")
            reread = any(user.op != "Identity" for write in writes for user in body.users(write))
            scope.note(loop, "lists_written_once", lists == len(writes) and not reread)
    for stack in scope.of_type("TensorListStack"):
        origin = past_identities(scope, scope.source(stack))
        scope.note(stack, "after_loop", origin is not None and origin.op in (*WHILES, "Exit"))
    for reserve in scope.of_type("TensorListReserve", "TensorListFromTensor"):
        loops = [user for user in scope.users(reserve) if user.op in WHILES and user not in scope.rewritten]
        scope.note(reserve, "feeds_while", bool(loops))
    for lookup in scope.of_type("LookupTableFindV2", "LookupTableSizeV2"):
        scope.note(lookup, "table_loaded", tables_loaded)
    for node in scope.of_type("Conv2DBackpropInput", "Conv3DBackpropInputV2"):
        sizes = scope.source(node, 0, "Pack")
        packed = sizes is not None and all(
            scope.tensors.get(name, UNKNOWN_TENSOR).constant is not False for name in sizes.inputs[1:]
        )
        scope.note(node, "sizes_packed", packed)
        scope.note(node, "batch_sliced", scope.source(sizes, 0, "StridedSlice") is not None)
    if resizes := scope.of_type("ResizeArea", "ResizeBicubic", "ResizeBilinear"):
        # Convolutions and pools become channels-first, and draw the ops around them into that layout.
        channels_last = not any("strides" in node.attrs for node in scope.nodes)
        for node in resizes:
            scope.note(node, "stays_channels_last", channels_last)
            scope.note(node, "only_cast", _is_only_cast(scope, node))


def _is_only_cast(scope: Scope, node: Node) -> bool:
    """Whether nothing depends on the type of the node's result."""

    def rearrangements(member: Node) -> list[Node]:
        return [user for user in scope.users(member) if user.op in _REARRANGING and scope.source(user) is member]

    reached = reach([node], rearrangements)
    users = {user.op for member in reached for user in scope.users(member)}
    is_output = any(name in scope.outputs for member in reached for name in member.outputs)
    return not is_output and users <= {"Cast", "Shape", *_REARRANGING}
