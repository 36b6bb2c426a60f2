"""`optriage scaffold`."""

import argparse
import json
import sys
from pathlib import Path

from bot.catalog.choice import Choice, locate
from bot.catalog.releases import cache_folder
from bot.core.errors import UsageError
from bot.core.examples import NodeExample
from bot.core.prepared import Request
from bot.core.text import code, one_line
from bot.drafting.edits import locked
from bot.running.environments import InstallError, environment
from bot.scaffold import Plan, Verification, apply, plan, verify
from bot.scaffold.examples import examples_in
from bot.scaffold.regressions import fails_as_reported, plan_regression, verdict
from bot.scanning import scan_paths


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("op", metavar="OP", nargs="?", help="a TensorFlow, TFLite or ONNX op, such as ReverseV2")
    parser.add_argument("--source", metavar="DIR", type=Path, required=True, help="the checkout to edit")
    parser.add_argument("--backend", help="one of the converter's registries (default: the first that fits the op)")
    parser.add_argument("--model", metavar="FILE", type=Path, help="a model whose node becomes the first test case")
    parser.add_argument(
        "--reproducer", metavar="FILE", type=Path, help="in place of OP: a model that fails, to make a failing test of"
    )
    parser.add_argument("--opset", type=int, metavar="N", help="the one at which tf2onnx fails on that model")
    parser.add_argument(
        "--python",
        metavar="PATH",
        help="the interpreter of the converter's environment (default: one with the versions of the checkout's CI)",
    )
    parser.add_argument("--offline", action="store_true", help="install no such environment")
    parser.add_argument("--dry-run", action="store_true", help="print a patch, and change nothing")
    parser.add_argument("--format", choices=("text", "json"), default="text")


def run(args: argparse.Namespace) -> int:
    _, root = locate(args.source)
    if bool(args.op) == bool(args.reproducer):
        raise UsageError("Name either an op, for a new handler, or a --reproducer, for a regression test.")
    if args.reproducer:
        planned, verification = _regression(args, root)
    else:
        planned, verification = _handler(args, root)
    _show(args, planned, verification)
    return 0


def _regression(args: argparse.Namespace, root: Path) -> tuple[Plan, Verification]:
    from bot.cli.bugs import reproduced_bug  # here, since it loads all of `reproduce`

    bug = reproduced_bug(args)
    with locked(root, on_wait=_tell_of_waiting):
        planned = plan_regression(bug, args.source)
        verification = verify(planned, args.python or _ci_python(args, planned))
        if not args.dry_run:
            apply(planned)
    note = verdict(verification.verified, fails_as_reported(bug, verification))
    return planned._replace(test_notes=(note, *planned.test_notes)), verification


def _handler(args: argparse.Namespace, root: Path) -> tuple[Plan, Verification]:
    examples = _examples(args)
    with locked(root, on_wait=_tell_of_waiting):
        python = args.python or _ci_python(args, plan(args.op, args.source, args.backend))
        planned = plan(args.op, args.source, args.backend, python=python or sys.executable, examples=examples)
        verification = verify(planned, python)
        planned = planned.given(verification.verified)
        if not args.dry_run:
            apply(planned)
    if args.model and planned.test and planned.op not in examples:
        note = f"No node of this op in {code(args.model.name)} gets as far as a handler, so no case comes from there."
        planned = planned._replace(test_notes=(note, *planned.test_notes))
    return planned, verification


def _show(args: argparse.Namespace, planned: Plan, verification: Verification) -> None:
    if args.format == "json":
        fields = _fields(planned, verification)
        if args.dry_run:
            fields["patch"] = planned.patch
        print(json.dumps(fields, indent=2))
    elif args.dry_run:
        sys.stdout.buffer.write(planned.patch.encode())
        _tell(_text(planned, verification))
    else:
        print(_text(planned, verification))


def _examples(args: argparse.Namespace) -> dict[str, NodeExample]:
    if not args.model:
        return {}
    reports = scan_paths([args.model], Choice(source=args.source, backend=args.backend), Request()).models
    if reports and all(report.error for report in reports):
        raise UsageError(f"Cannot read {code(reports[0].name)}. {reports[0].error}")
    return examples_in(reports)


def _ci_python(args: argparse.Namespace, preview: Plan) -> Path | None:
    """An environment with the versions that the checkout's own CI names, if it names any and there is a test to run."""
    needed = preview.requirements
    if not (preview.test and needed.workflow):
        return None
    try:
        return environment(
            "converter CI",
            python=needed.python or "3.11",
            requirements=needed.packages,
            cache=cache_folder(),
            offline=args.offline,
            on_build=lambda: _tell(f"Installing the versions that {needed.workflow} names, which is needed only once."),
        )
    except InstallError as error:  # the patch is still of use untested
        _tell(str(error))
        return None


def _tell_of_waiting() -> None:
    _tell("Waiting for another scaffold in this checkout.")


def _tell(text: str) -> None:
    print(text, file=sys.stderr)


def _fields(planned: Plan, verification: Verification) -> dict[str, object]:
    return {
        "op": planned.op,
        "result": planned.result,
        "files": planned.files,
        "test_command": planned.test_command,
        "verified": verification.verified,
        "reason": verification.reason,
        "versions": dict(verification.versions),
        "summary": planned.summary,
        "constraints": planned.constraints,
        "test_notes": planned.test_notes,
        "todo": planned.todo,
        "source": planned.location and planned.location._asdict(),
        "sign_off": planned.sign_off,
    }


def _text(planned: Plan, verification: Verification) -> str:
    todo = list(planned.todo)
    if planned.sign_off:
        todo.append("Commit with `git commit -s`: this repository asks for a sign-off.")
    sections = {
        "Files": planned.files,
        "Constraints": planned.constraints,
        "Test": _test_lines(planned, verification),
        "Left to do": todo,
    }
    lines = [f"{planned.result}: {planned.summary}"]
    for title, items in sections.items():
        if items:
            lines += ["", title, *(f"  {item}" for item in items)]
    return "\n".join(map(one_line, lines))


def _test_lines(planned: Plan, verification: Verification) -> list[str]:
    if not planned.test:
        return []
    lines = [planned.test.command, ": ".join(filter(None, [verification.verified, verification.reason]))]
    if how_it_ran := planned.describe_run(verification.verified, verification.versions):
        lines.append(how_it_ran)
    return [*lines, *planned.test_notes]
