"""Run the real converter on a model, reduce a failure to a few nodes, and verify remedies."""

import os
import shlex
from collections.abc import Callable, Iterable
from pathlib import Path

from bot.catalog.choice import Choice
from bot.core.prepared import Request, split_names
from bot.downloads.access import Access
from bot.reproduce.findings import Failure, Remedy, Reproduction
from bot.reproduce.session import DEFAULT_SECONDS, Options, reproduce_with

__all__ = ["Failure", "Remedy", "Reproduction", "reproduce"]

StrPath = str | os.PathLike[str]


def reproduce(
    model: StrPath,
    *,
    converter: str | None = None,
    source: StrPath | None = None,
    backend: str | None = None,
    opset: int | None = None,
    inputs: Iterable[str] | None = None,
    outputs: Iterable[str] | None = None,
    signature: str | None = None,
    arguments: Iterable[str] | None = None,
    command: str | None = None,
    python: StrPath | None = None,
    data: StrPath | None = None,
    member: str | None = None,
    output: StrPath | None = None,
    quick: bool = False,
    time_limit: float | None = None,
    trust: bool = False,
    offline: bool = False,
    progress: Callable[[str], None] | None = None,
) -> Reproduction:
    """Convert the model in a file, folder, archive or link, and write a reproducer for each failure into `output`.

    The keywords are the options of `optriage reproduce`. `progress` is told what is being done. A model, interpreter
    or option that cannot be used raises OptriageError.
    """
    options = Options(
        choice=Choice(converter=converter, source=_path(source), backend=backend, offline=offline),
        request=Request(opset=opset, inputs=_names(inputs), outputs=_names(outputs), signature=signature),
        arguments=tuple(shlex.split(arguments) if isinstance(arguments, str) else arguments or ()),
        command=command,
        python=_path(python),
        data=_path(data),
        member=member,
        output=_path(output),
        quick=quick,
        time_limit=DEFAULT_SECONDS if time_limit is None else time_limit,
        trust=trust,
        access=Access(offline=offline),
        progress=progress or Options().progress,
    )
    return reproduce_with(os.fspath(model), options)


def _path(path: StrPath | None) -> Path | None:
    return Path(path) if path else None


def _names(names: Iterable[str] | None) -> tuple[str, ...]:
    return split_names(names) if isinstance(names, str) else tuple(names or ())
