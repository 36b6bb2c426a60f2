"""The handlers that crash on a tensor whose shape TVM has lost."""

from bot.conditions.written import WrittenRule
from bot.converters.tvm.relax import ITEMS, MODULE, SHAPE, SHAPELESS

_FIRST = f"fact(inputs()[0], {SHAPELESS!r})"
_ANY = f"any([fact(x, {SHAPELESS!r}) for x in inputs()])"
# For such a tensor, Shape gives a value that is computed at run time, which the handlers of shapes do not expect.
_ANY_MEASURED = f"any([fact(x, {SHAPELESS!r}) and fact(x, {SHAPE!r}) for x in inputs()])"
_TARGET = "inputs()[1]"

_KNOWN = "TVM must know the shape of its input"
_MEASURED = "TVM must know the shape that it reads from `Shape`"

# By op: the fingerprint of its class.
_NEED_THE_FIRST = {
    "ArgMax": "f432b5ac8d0d",
    "ArgMin": "9d5972a3066b",
    "DepthToSpace": "4e330481b30f",
    "Expand": "6a7705521888",
    "Flatten": "ea86afbeccf8",
    "GlobalAveragePool": "e776d6a3cb30",
    "GlobalMaxPool": "d9477fe6cb03",
    "GroupNormalization": "2ccc0d2f8b06",
    "Hardmax": "541b7f52d10b",
    "InstanceNormalization": "3991817745ac",
    "LpPool": "122c17d7a078",
    "PRelu": "daecf72b0849",
    "Pad": "a96a41aea56b",
    "Resize": "fdd9249710f8",
    "SpaceToDepth": "382c0f8cdb3c",
    "Tile": "bf9e77fb99d0",
}
_TAKE_SHAPES = {
    "Cast": "5604e713b6b2",
    "Concat": "2f5d53564f68",
    "ConstantOfShape": "7d99009923f4",
    "Expand": "6a7705521888",
    "Gather": "0f3755f35105",
    "Slice": "46aef59badae",
}


def _need(cls: str, fingerprint: str, fails: str, message: str = _KNOWN, ops: tuple[str, ...] = ()) -> WrittenRule:
    return WrittenRule(
        ops=ops or (cls,), describes=f"{MODULE}.{cls}", fingerprints=(fingerprint,), fails=fails, message=message
    )


SHAPE_NEEDS = (
    *(_need(op, fingerprint, _FIRST) for op, fingerprint in _NEED_THE_FIRST.items()),
    *(_need(op, fingerprint, _ANY_MEASURED, _MEASURED) for op, fingerprint in _TAKE_SHAPES.items()),
    _need("Pool", "1ff7f388f5d7", _FIRST, ops=("AveragePool", "MaxPool")),
    _need("Einsum", "dba714e2c119", _ANY),
    _need("Clip", "12f2a1dbba40", f"{_FIRST} and (opset() < 11 or inputs()[1] != '' or inputs()[2] != '')"),
    _need("Conv", "e6f9ab40c66f", f"{_FIRST} and startswith(attr('auto_pad', ''), 'SAME')"),
    _need(
        "Reshape",
        "f0d306ccf742",
        f"{_FIRST} and not fact(inputs()[0], {SHAPE!r}) and constant({_TARGET})"
        f" and (-1 in tolist(value({_TARGET})) or 0 in tolist(value({_TARGET})) and not attr('allowzero', 0))",
        message=f"{_KNOWN}, since the target has a -1 or a 0",
    ),
    _need(
        "Reshape",
        "f0d306ccf742",
        f"{_FIRST} and fact({_TARGET}, {SHAPE!r}) and -1 in fact({_TARGET}, {ITEMS!r})",
        message=f"{_KNOWN}, since the target has a -1 or a 0",
    ),
)
