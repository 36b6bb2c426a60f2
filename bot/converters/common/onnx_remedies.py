"""Rewrites of an ONNX model that may help any converter. `bot/reproduce/onnx/rewrites.py` carries them out."""

from collections.abc import Iterator, Mapping

from bot.converters.runner import Candidate, Situation
from bot.core.text import code, listing

FAMILY = "rewrite"
MAX_EXPANDED = 4


def rewrite_candidates(situation: Situation, further: Mapping[str, str]) -> Iterator[Candidate]:
    """Folding comes first, alone and then with fixed shapes. Each other rewrite is tried on top of those.

    `further` maps a converter's own rewrites to their wording. One that changes nothing costs no conversion.
    """
    text, rewrite = "Fold the constants", "fold"
    yield Candidate(text=f"{text}.", rewrite=rewrite, family=FAMILY)
    if situation.has_dynamic_inputs:
        shapes = listing(code(f"{name}{list(shape)}") for name, shape in situation.input_shapes.items())
        text, rewrite = f"Fix the input shapes as {shapes} and fold the constants", "fix-shapes fold"
        yield Candidate(text=f"{text}.", rewrite=rewrite, family=FAMILY)
    steps = {"simplify": "simplify with onnxruntime's basic optimisations"}
    for op in filter(str.isidentifier, list(dict.fromkeys(situation.ops))[-MAX_EXPANDED:]):
        steps[f"expand-{op} fold"] = f"write {code(op)} out in simpler ops"
    for step, wording in {**steps, **further}.items():
        yield Candidate(text=f"{text}, then {wording}.", rewrite=f"{rewrite} {step}", family=FAMILY)


def opset_rewrites(*opsets: int) -> dict[str, str]:
    return {f"opset-{opset} fold": f"convert the model to opset {opset}" for opset in opsets}
