"""`optriage strip`"""

import argparse
import sys
from pathlib import Path

from bot.core.graph import Unreadable
from bot.core.text import one_line
from bot.strip import default_output, strip
from bot.templates.terminal import inert


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=Path, help="a model, or a folder or archive of models")
    parser.add_argument("--output", metavar="FILE.zip", type=Path, help="default: MODEL's name with .stripped.zip")
    parser.add_argument("--force", action="store_true", help="replace the output if it exists")


def run(args: argparse.Namespace) -> int:
    output = args.output or default_output(args.model)
    results = strip(args.model, output, replace=args.force)
    unreadable = [result for result in results if isinstance(result, Unreadable)]
    for result in results:
        if isinstance(result, Unreadable):
            message = f"optriage: {result.name}: {result.error}"
            if result.command:
                message += f" To export one: {result.command}"
            print(one_line(message), file=sys.stderr)
        else:
            print(*map(inert, result.describe()), sep="\n")
    if len(unreadable) < len(results):
        print("Also kept: the ops, how they connect, and all names, dtypes and shapes. Nothing else is in the file.")
        print(f"Wrote {one_line(str(output))} ({output.stat().st_size:,} bytes).")
    return 2 if unreadable else 0
