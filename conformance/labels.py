"""What a real converter did with a model. `label` runs in the sandbox, on the driver that `reproduce` uses."""

import traceback
from collections.abc import Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from bot.converters.runner import Blame, Driver, Job

Row = dict[str, Any]
CONVERTS: Row = {"outcome": "converts", "kind": None, "blockers": [], "complete": True, "error": ""}


def refused(kind: str, ops: Iterable[str], error: object, complete: bool = False) -> Row:
    """`complete` says that no other op blocks. Most converters stop at the first."""
    outcome = "runtime" if kind == "runtime" else "blocked"
    text = " ".join(str(error).split())[:300]
    return {"outcome": outcome, "kind": kind, "blockers": sorted(set(ops)), "complete": complete, "error": text}


def label(driver: str, job: Row, handlers: str, feeds: Mapping[str, Row] | None) -> Row:
    """With `feeds` the result is loaded, and run if there are any. `handlers` is a part of the converter's paths."""
    converter: Driver[Any] = import_module(driver).DRIVER
    conversion = Job(**job | {"model": Path(job["model"])})
    try:
        result = converter.convert(conversion)
    except (Exception, SystemExit) as error:
        blame = converter.blame(error)
        ops = blame.refused_ops or filter(None, [blame.op])
        return refused(_kind(blame, handlers), ops, blame.message or repr(blame.error), blame.is_complete)
    if feeds is not None:
        arrays = {name: np.asarray(fed["values"], fed["dtype"]) for name, fed in feeds.items()}
        try:
            next(converter.run(result, conversion, arrays), None)
        except Exception as error:
            return refused("runtime", (), error)
    return CONVERTS


def _kind(blame: Blame, handlers: str) -> str:
    """A refusal is a statement of the converter's own that is there to stop. Anything else is a crash."""
    if blame.is_unsupported:
        return "unsupported"
    last = traceback.extract_tb(blame.error.__traceback__)[-1]
    is_meant = (last.line or "").startswith(("raise ", "assert ", "sys.exit("))
    if is_meant and handlers in last.filename:
        return "constraint"
    return "crash"
