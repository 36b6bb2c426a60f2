"""How to run onnx2tf's two backends, and what to try when one fails."""

import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from packaging.version import InvalidVersion, Version

from bot.converters.common.onnx_remedies import FAMILY, opset_rewrites, rewrite_candidates
from bot.converters.common.scripts import filled_script
from bot.converters.onnx2tf.facts import backend_option
from bot.converters.onnx2tf.own_options import option_words
from bot.converters.runner import Candidate, Installation, Job, Runner, Situation
from bot.core.prepared import Request
from bot.core.registry import Registry
from bot.core.text import code, listing

FLATBUFFER_DIRECT = "flatbuffer_direct"
TF_CONVERTER = "tf_converter"
REFUSED_NAME = "root scope name"  # TensorFlow: A root scope name has to match the following pattern
JOINING_OPS = ("Add", "Concat", "MatMul", "Mul")


def _driver(registry: Registry) -> str:
    return f"{__name__}.{registry.backend}"


def _installation(registry: Registry) -> Installation:
    try:
        release = Version(registry.version or "")
    except InvalidVersion:
        return Installation(python="3.12", requirements=("onnx2tf[tensorflow]",))
    if release.major < 2:
        return Installation(python="3.11", requirements=(f"onnx2tf=={release}",))
    extra = "[tensorflow]" if registry.backend == TF_CONVERTER else ""
    return Installation(python="3.12", requirements=(f"onnx2tf{extra}=={release}",))


def _arguments(registry: Registry, _model_format: str, request: Request) -> tuple[str, ...]:
    return *backend_option(registry), *option_words(request)


def _other_ways(registry: Registry) -> tuple[tuple[str, ...], ...]:
    """The command always writes signatures. That renames tensors, which can change what this backend guesses."""
    if registry.backend == TF_CONVERTER:
        return (("-osd",),)
    return ()


def _command(job: Job, _model_format: str) -> str:
    return shlex.join(["onnx2tf", "-i", str(job.model), *job.arguments])


def _candidates(situation: Situation) -> Iterator[Candidate]:
    if REFUSED_NAME in situation.error:
        text = "Write signatures, as the command does by default. In Python, set `output_signaturedefs=True`."
        yield Candidate(text=text, arguments=("-osd",), family="options")
        yield Candidate(text="Take the leading `/` off the names.", rewrite="plain-names", family=FAMILY)
    yield from _option_candidates(situation)
    yield from rewrite_candidates(situation, opset_rewrites(17) | _layout_rewrites(situation))
    other = TF_CONVERTER if situation.registry.backend == FLATBUFFER_DIRECT else FLATBUFFER_DIRECT
    yield Candidate(text=f"Use the {code(other)} backend.", backend=other)


def _layout_rewrites(situation: Situation) -> dict[str, str]:
    """Most of onnx2tf's faults are a wrong guess at where the channels are, in an op that splits or joins tensors."""
    rewrites = {"gather-parts": "replace each `Slice` and `Split` by `Gather`"}
    culprits = [situation.op] if situation.op and situation.op.isidentifier() else []
    for ops in (culprits, sorted({*culprits, *JOINING_OPS})):
        if ops:
            wording = f"flatten and restore the operands of each {listing(map(code, ops))}, which resets their layout"
            rewrites[" ".join(f"fence-{op}" for op in ops)] = wording
    return rewrites


def _option_candidates(situation: Situation) -> Iterator[Candidate]:
    shapes = situation.input_shapes
    if any(name.startswith("-") for name in shapes):  # it would be taken for an option
        return
    fixing: tuple[str, ...] = ()
    if situation.has_dynamic_inputs:
        fixing = ("-ois", *(f"{name}:{','.join(map(str, shape))}" for name, shape in shapes.items() if shape))
        yield Candidate(text="Fix the input shapes.", arguments=fixing, family="options")
    # onnx2tf takes the second axis of these for channels, and moves it to the end.
    moved = [name for name, shape in shapes.items() if 3 <= len(shape) <= 5]
    if moved:
        names = listing(map(code, moved))
        yield Candidate(text=f"Keep the axes of {names} as they are.", arguments=("-kat", *moved), family="options")
        yield Candidate(text=f"Keep the channels of {names} first.", arguments=("-k", *moved), family="options")
        if fixing:
            text = f"Fix the input shapes, and keep the axes of {names} as they are."
            yield Candidate(text=text, arguments=(*fixing, "-kat", *moved), family="options")
    yield Candidate(text="Convert without onnxsim.", arguments=("-nuo",), family="options")


RUNNER = Runner(
    driver=_driver,
    installation=_installation,
    arguments=_arguments,
    command=_command,
    candidates=_candidates,
    script=partial(filled_script, Path(__file__).with_name("script.py.in")),
    folds_constants=True,
    other_ways=_other_ways,
)
