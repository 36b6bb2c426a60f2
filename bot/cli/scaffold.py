"""`optriage scaffold`."""

import argparse
import json
import sys
from pathlib import Path

from bot.catalog.choice import locate
from bot.core.text import one_line
from bot.drafting.edits import locked
from bot.scaffold import Outcome, Plan, apply, plan, verify


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("op", metavar="OP", help="a TensorFlow or ONNX op, such as ReverseV2")
    parser.add_argument("--source", metavar="DIR", type=Path, required=True, help="the checkout to edit")
    parser.add_argument("--backend", help="one of the converter's registries (default: the first that fits the op)")
    parser.add_argument("--python", metavar="PATH", help="the interpreter of the converter's environment")
    parser.add_argument("--dry-run", action="store_true", help="print a patch, and change nothing")
    parser.add_argument("--format", choices=("text", "json"), default="text")


def run(args: argparse.Namespace) -> int:
    _, root = locate(args.source)
    with locked(root, on_wait=lambda: print("Waiting for another scaffold in this checkout.", file=sys.stderr)):
        planned = plan(args.op, args.source, args.backend, args.python or sys.executable)
        outcome = verify(planned, args.python)
        planned = planned.given(outcome.verified)
        if not args.dry_run:
            apply(planned)
    if args.format == "json":
        print(json.dumps(_fields(planned, outcome) | ({"patch": planned.patch} if args.dry_run else {}), indent=2))
    elif args.dry_run:
        sys.stdout.buffer.write(planned.patch.encode())
        print(_text(planned, outcome), file=sys.stderr)
    else:
        print(_text(planned, outcome))
    return 0


def _fields(planned: Plan, outcome: Outcome) -> dict[str, object]:
    return {
        "op": planned.op,
        "result": planned.result,
        "files": planned.files,
        "test_command": planned.test_command,
        "verified": outcome.verified,
        "reason": outcome.reason,
        "summary": planned.summary,
        "constraints": planned.constraints,
        "todo": planned.todo,
        "source": planned.location and planned.location._asdict(),
        "sign_off": planned.sign_off,
    }


def _text(planned: Plan, outcome: Outcome) -> str:
    verdict = outcome.verified + (f": {outcome.reason}" if outcome.reason else "")
    sign_off = ["Commit with `git commit -s`: this repository asks for a sign-off."] if planned.sign_off else []
    sections = {
        "Files": planned.files,
        "Constraints": planned.constraints,
        "Test": [planned.test.command, verdict] if planned.test else [],
        "Left to do": [*planned.todo, *sign_off],
    }
    lines = [f"{planned.result}: {planned.summary}"]
    for title, items in sections.items():
        if items:
            lines += ["", title, *(f"  {item}" for item in items)]
    return "\n".join(map(one_line, lines))
