"""How to run tf2onnx, and what to try when it fails."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from bot.converters.common.scripts import filled_script
from bot.converters.runner import Candidate, Installation, Job, Runner, Script, Situation
from bot.converters.tf2onnx.own_options import option_values
from bot.converters.tf2onnx.running.options import command_words
from bot.core.errors import UsageError
from bot.core.prepared import Request
from bot.core.registry import Registry
from bot.core.text import code, listing

# A TensorFlow that each release works with, and what those two need, from the newest release down.
LIBRARIES = {
    "1.17.0": ("2.19.1", "tf_keras==2.19.*", "onnxruntime"),
    "1.16.0": ("2.13.1", "onnx<1.17", "onnxruntime<1.20"),
    "1.13.0": ("2.12.1", "onnx<1.15", "onnxruntime<1.20"),  # a later onnx refuses their empty lists
}
OLDER_OPSET = 13


def _installation(registry: Registry) -> Installation:
    """A checkout may have a version that was never published. The release before it then supplies the libraries."""
    version = registry.version or next(iter(LIBRARIES))
    for since, (tensorflow, *others) in LIBRARIES.items():
        if Version(version) >= Version(since):
            requirements = (
                f"tf2onnx<={Version(version).base_version}",
                f"tensorflow-cpu=={tensorflow}; platform_machine == 'x86_64'",
                f"tensorflow=={tensorflow}; platform_machine != 'x86_64'",
                "setuptools",
                *others,
            )
            return Installation(python="3.11", requirements=requirements)
    raise UsageError(f"tf2onnx {version} does not install on Python 3.11, which running it here needs.")


def _arguments(_registry: Registry, model_format: str, request: Request) -> tuple[str, ...]:
    """Each is one word, so that no name can be taken for an option."""
    values: dict[str, object] = {"opset": request.opset}
    if model_format != "keras":  # tf2onnx's loader ignores the rest for those
        values |= {"inputs": ",".join(request.inputs), "outputs": ",".join(request.outputs)}
    if model_format == "saved_model":
        values["signature_def"] = request.signature
    words = [f"--{option}={value}" for option, value in values.items() if value]
    return (*words, *(f"{option}={value}" for option, value in option_values(request).items()))


def _command(job: Job, model_format: str) -> str:
    return shlex.join(["python", "-m", "tf2onnx.convert", *command_words(job, model_format)])


def _script(script: Script) -> str:
    job = Job(model=Path(script.model), arguments=script.arguments, inputs=script.inputs, outputs=script.outputs)
    words = tuple(command_words(job, script.model_format))
    return filled_script(Path(__file__).with_name("script.py.in"), replace(script, arguments=words))


def _candidates(situation: Situation) -> Iterator[Candidate]:
    for opset in _opsets(situation):
        request = situation.request._replace(opset=opset)
        yield Candidate(text=f"Convert with `--opset {opset}`.", request=request, family="opset")
    if situation.model_format == "tflite":  # it is frozen and folded already
        text = "Convert with `--dequantize`, which gives a model that computes in floating point."
        yield Candidate(text=text, arguments=("--dequantize",))
        return
    if situation.model_format != "graphdef":
        yield Candidate(text="Freeze the model, and convert its graph.", rewrite="freeze", family="rewrite")
    yield Candidate(text="Freeze the model, and fold its constants.", rewrite="fold", family="rewrite")
    if situation.has_dynamic_inputs:
        shapes = listing(code(f"{name}{list(shape)}") for name, shape in situation.input_shapes.items())
        text = f"Fix the input shapes as {shapes}, and fold the constants."
        yield Candidate(text=text, rewrite="fix-shapes", family="rewrite")


def _opsets(situation: Situation) -> list[int]:
    """The next at which the failing op has another handler, then the highest, then an older one."""
    registry = situation.registry
    current = situation.request.opset or registry.default_opset or 0
    handler = registry.first_handler(situation.op or "", after=current)
    opsets = [handler.since if handler else None, registry.max_opset, registry.default_opset, OLDER_OPSET]
    return [opset for opset in dict.fromkeys(opsets) if opset and opset != current]


RUNNER = Runner(
    driver=lambda _registry: f"{__name__}.driver",
    installation=_installation,
    arguments=_arguments,
    command=_command,
    candidates=_candidates,
    script=_script,
    folds_constants=True,
)
