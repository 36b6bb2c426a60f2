"""Finds the attributes of an ONNX op that its handler never reads.

A handler can read an attribute only by its name. So one whose name stands nowhere in the code that the handler may
reach is ignored. That code is found generously, which can hide an ignored attribute but not invent one.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from bot.core.registry import Basis, IgnoredAttribute
from bot.core.source import SourceTree
from bot.definitions import versions
from bot.definitions.types import Attribute

_QUOTED_NAME = re.compile(r"""["'](\w+)["']""")  # node.attrs.get("alpha", 1.0)

# A handler has no need of these: by any op's attribute, or by one op's.
_DISPENSABLE = frozenset(
    {
        # They repeat what the shapes, the types or the number of outputs tell.
        *("dtype", "output_datatype", "output_dtype", "num_outputs", "hidden_size", "Optional.type"),
        *("Conv.kernel_shape", "ConvTranspose.kernel_shape", "QLinearSoftmax.opset"),
        # They only choose a precision or a random sequence. The two forms of Gelu agree to within a thousandth.
        *("stash_type", "softmax_precision", "precision", "seed", "Gelu.approximate"),
        # They only apply in training, to 8-bit floats, or with a setting that is refused or has no effect.
        *("momentum", "Dropout.ratio", "saturate", "round_mode", "activation_alpha", "activation_beta"),
        *("Resize.extrapolation_value", "MaxPool.storage_order", "EmbedLayerNormalization.mask_index_type"),
    }
)
_OLDEST_OPSET = 7  # converters make no claim for the forms that ops had before it


class Effect(NamedTuple):
    """What is known of ignoring one attribute. `python -m conformance.ignored` tries each that is confirmed."""

    advice: str | None = None
    matters: str | None = None  # by default: when it is set, and to something else than its default
    is_confirmed: bool = True


Effects = Mapping[str, Effect]  # by "Op.attribute"

ANTIALIAS = Effect("Export the resizing with `antialias=False`.")
ASPECT_RATIO = Effect("Give the final sizes in `sizes`.")
OUTPUT_SHAPE = Effect("Give the same size through `pads` and `output_padding`.")


def names_in(basis: Basis | None, source: SourceTree) -> frozenset[str] | None:
    """The words that stand in quotes in this code. None if the code is not known."""
    if basis is None:
        return None
    texts = ["\n".join(source.lines(span.path)[span.first_line - 1 : span.last_line]) for span in basis.spans]
    if any("import_module(" in text for text in texts):  # it hands the node to a handler that it picks as it runs
        return None
    return frozenset(name for text in texts for name in _QUOTED_NAME.findall(text))


def ignorable(op: str) -> dict[str, Attribute]:
    """The op's optional attributes that can change its result, each as its newest definition has it."""
    if op == "Constant":  # each of its attributes is the whole value, so a handler that lacks one refuses the node
        return {}
    schemas = versions("onnx", op)
    found = {}
    for schema, following in zip(schemas, (*schemas[1:], None), strict=False):
        if following and following.domain == schema.domain and (following.since or 0) <= _OLDEST_OPSET:
            continue
        for attribute in schema.attributes:
            if not attribute.required and _DISPENSABLE.isdisjoint((attribute.name, f"{op}.{attribute.name}")):
                found[attribute.name] = attribute
    return found


def ignored_attributes(op: str, names_read: frozenset[str] | None, effects: Effects) -> list[IgnoredAttribute]:
    if names_read is None:
        return []
    ignored = []
    for name, attribute in sorted(ignorable(op).items()):
        if name not in names_read:
            effect = effects.get(f"{op}.{name}", Effect(is_confirmed=False))
            matters = effect.matters or _is_not_the_default(attribute)
            ignored.append(IgnoredAttribute(name, matters, is_confirmed=effect.is_confirmed, advice=effect.advice))
    return ignored


def _is_not_the_default(attribute: Attribute) -> str:
    is_set = f"has_attr({attribute.name!r})"
    if attribute.default is None:
        return is_set
    return f"{is_set} and attr({attribute.name!r}) != {attribute.default!r}"
