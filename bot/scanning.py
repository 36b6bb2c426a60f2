"""Files and a converter in, a report out."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from bot.catalog.choice import Choice
from bot.core.errors import ModelError, UsageError
from bot.core.findings import Fix, ModelReport, Report
from bot.core.graph import Model, Unreadable
from bot.core.prepared import Request, split_names

StrPath = str | os.PathLike[str]


def scan(
    path: StrPath | Iterable[StrPath],
    *,
    converter: str | None = None,
    source: StrPath | None = None,
    registry: StrPath | None = None,
    backend: str | None = None,
    opset: int | None = None,
    inputs: Iterable[str] | None = None,
    outputs: Iterable[str] | None = None,
    signature: str | None = None,
    extra_opset: Iterable[str] | None = None,
    custom_ops: Iterable[str] | None = None,
    ignore_default: Iterable[str] | None = None,
    use_default: Iterable[str] | None = None,
    overwrite_input_shape: Iterable[str] | None = None,
    batch_size: int | None = None,
) -> Report:
    """Report what blocks a converter on each model in the given files, folders or archives.

    The keywords are the options of `optriage scan`. A file that cannot be read is reported as unreadable; a
    converter that cannot be found or parsed raises OptriageError.
    """
    if isinstance(path, str | os.PathLike):
        path = [path]
    if isinstance(overwrite_input_shape, str):
        overwrite_input_shape = overwrite_input_shape.split()
    choice = Choice(converter=converter, source=_path(source), registry_file=_path(registry), backend=backend)
    request = Request(
        opset=opset,
        inputs=_names(inputs),
        outputs=_names(outputs),
        signature=signature,
        extra_opsets=_names(extra_opset),
        custom_ops=_names(custom_ops),
        ignore_default=_names(ignore_default),
        use_default=_names(use_default),
        input_shapes=tuple(overwrite_input_shape or ()),
        batch_size=batch_size,
    )
    return scan_paths(map(Path, path), choice, request)


def scan_paths(paths: Iterable[Path], choice: Choice, request: Request) -> Report:
    from bot.models.files import read_path  # here, so that commands that read no model do not load protobuf

    if request.opset is not None and request.opset < 1:
        raise UsageError(f"The opset must be 1 or higher, not {request.opset}.")
    return Report(tuple(scan_model(model, choice, request) for path in paths for model in read_path(path)))


def scan_model(model: Model | Unreadable, choice: Choice, request: Request) -> ModelReport:
    from bot.models.files import OUT_OF_MEMORY

    if isinstance(model, Unreadable):
        return _unreadable(model)
    try:
        with suppress(MemoryError):  # left before the report is made, so that the analysis is freed
            return _analyzed(model, choice, request)
        raise ModelError(OUT_OF_MEMORY)
    except ModelError as error:
        return _unreadable(Unreadable(model.name, str(error), model.format, error.command))


def _analyzed(model: Model, choice: Choice, request: Request) -> ModelReport:
    from bot.analyzers.analysis import analyze

    try:
        registry = choice.registry(model.framework)
    except ModelError:  # the converter does not read this format, but it may write it
        from bot.analyzers.results import analyze_result

        if report := analyze_result(model, choice.registry()):
            return report
        raise
    return analyze(model, registry, request)


def _unreadable(file: Unreadable) -> ModelReport:
    report = ModelReport(file.name, file.format, error=file.error)
    if file.command:
        return report._replace(fixes=(Fix("Export a model that can be read:", file.command),))
    return report


def _path(path: StrPath | None) -> Path | None:
    return Path(path) if path else None


def _names(names: Iterable[str] | None) -> tuple[str, ...]:
    if isinstance(names, str):
        return split_names(names)
    return tuple(names or ())
