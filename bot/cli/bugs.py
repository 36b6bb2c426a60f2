"""The bug that `optriage scaffold --reproducer` writes a test for."""

import argparse
import tempfile
from pathlib import Path

from bot.catalog.choice import Choice
from bot.core.bugs import Bug
from bot.core.errors import UsageError
from bot.core.prepared import Request
from bot.core.text import code
from bot.downloads.access import Access
from bot.reproduce.session import Options, reproduce_with
from bot.scanning import scan_paths


def reproduced_bug(args: argparse.Namespace) -> Bug:
    """The model is run again, against this checkout, and reduced if it is no reproducer yet."""
    data = args.reproducer.with_suffix(".npz")  # where `reproduce` leaves a reproducer's inputs
    with tempfile.TemporaryDirectory(prefix="optriage-") as folder:
        options = Options(
            choice=Choice(source=args.source, backend=args.backend, offline=args.offline),
            request=Request(opset=args.opset),
            python=Path(args.python) if args.python else None,
            data=data if data.is_file() else None,
            output=Path(folder, "reproduction"),
            quick=True,
            sketch=True,
            access=Access(offline=args.offline),
        )
        report = reproduce_with(str(args.reproducer), options)
    name = code(args.reproducer.name)
    if report.outcome == "matches":
        raise UsageError(f"{name} converts and matches in this checkout, so there is no bug to test for.")
    if not report.failures:
        raise UsageError(f"No reproducer could be made of {name}. {report.reason or ''}".strip())
    failure = report.failures[0]
    if failure.sketch is None or failure.outcome in ("matches", "unchecked"):
        raise UsageError(
            f"{name} fails, but no test can hold it: its reproducer is too long, is neither ONNX nor a GraphDef, or "
            "fails only with its own values. `optriage reproduce` writes it as files."
        )
    return Bug(
        outcome=failure.outcome,
        error=failure.error,
        op=failure.op,
        signature=failure.signature,
        sketch=failure.sketch,
        backend=report.backend,
        opset=_opset(args, options),
    )


def _opset(args: argparse.Namespace, options: Options) -> int | None:
    """The one at which the converter chooses its handlers for that model."""
    reports = scan_paths([args.reproducer], options.choice, options.request).models
    return next((report.opset for report in reports), None)
