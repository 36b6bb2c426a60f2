"""Rewrites of an ONNX model that may help any converter. `bot/reproduce/onnx/rewrites.py` carries them out."""

from collections.abc import Iterator

from bot.converters.runner import Candidate, Situation
from bot.core.text import code, listing

FAMILY = "rewrite"


def rewrite_candidates(situation: Situation, opsets: tuple[int, ...]) -> Iterator[Candidate]:
    """Those that keep dynamic axes come first. A rewrite that changes nothing costs no conversion."""
    yield _rewrite("Fold the constants.", "fold")
    fixing, fixed = "", ""
    if situation.has_dynamic_inputs:
        shapes = listing(code(f"{name}{list(shape)}") for name, shape in situation.input_shapes.items())
        fixing, fixed = "fix-shapes", f"Fix the input shapes as {shapes}, and "
        yield _rewrite(f"{fixed}fold the constants.", "fix-shapes fold")
    yield _rewrite(_sentence(f"{fixed}simplify with onnxruntime's basic optimisations."), f"{fixing} fold simplify")
    for opset in opsets:
        yield _rewrite(_sentence(f"{fixed}convert the model to opset {opset}."), f"{fixing} opset-{opset} fold")


def _rewrite(text: str, rewrite: str) -> Candidate:
    return Candidate(text=text, rewrite=rewrite, family=FAMILY)


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:]
