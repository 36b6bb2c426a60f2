"""How to run TVM's Relax frontend for ONNX, and what to try when it fails."""

import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bot.converters.common.onnx_remedies import opset_rewrites, rewrite_candidates
from bot.converters.common.scripts import filled_script
from bot.converters.runner import Candidate, Installation, Job, Runner, Situation
from bot.core.registry import Registry

IMPORT = "import sys, onnx; from tvm.relax.frontend.onnx import from_onnx; from_onnx(onnx.load(sys.argv[1]))"


def _installation(registry: Registry) -> Installation:
    """A checkout's version, such as 0.28.dev0, has no wheel. The latest one then supplies the libraries."""
    requirement = "apache-tvm"
    if registry.version and "dev" not in registry.version:
        requirement += f"=={registry.version}"
    return Installation(python="3.11", requirements=(requirement, "onnx", "onnxruntime"))


def _is_built(folder: Path) -> bool:
    """A wheel has its compiled libraries inside the package, and a checkout in `build/` beside `python/`."""
    return any(folder.glob("tvm/lib*/libtvm*")) or any(folder.parent.glob("build/**/libtvm*"))


def _command(job: Job, _model_format: str) -> str:
    return shlex.join(["python", "-c", IMPORT, str(job.model)])


def _candidates(situation: Situation) -> Iterator[Candidate]:
    return rewrite_candidates(situation, opset_rewrites(13, 17, 21))


RUNNER = Runner(
    driver=lambda _registry: f"{__name__}.driver",
    installation=_installation,
    arguments=lambda _registry, _model_format, _request: (),
    command=_command,
    candidates=_candidates,
    script=partial(filled_script, Path(__file__).with_name("script.py.in")),
    folds_constants=False,
    is_built=_is_built,
)
