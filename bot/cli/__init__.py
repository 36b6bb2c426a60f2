"""Arguments in, text out. Each command is a module, and a row of the table in `commands`."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from bot.cli.commands import COMMANDS
from bot.core.errors import OptriageError
from bot.core.text import one_line
from bot.running.signals import orderly_exit


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(200_000)  # graphs and syntax trees are many objects that all stay alive
    atexit.register(gc.freeze)  # nor is it worth going through them once more at exit
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # a pipe on Windows is not UTF-8
    if argv is None:
        argv = sys.argv[1:]
    args = _parse(list(argv))
    try:
        with orderly_exit():
            status = int(args.run(args))
        print(end="", flush=True)  # a failed write shows here, and not at exit
        return status
    except OptriageError as error:
        print(f"optriage: {one_line(str(error))}", file=sys.stderr)
        return 2
    except OSError as error:
        if not isinstance(error, BrokenPipeError):  # which `optriage registry | head` ends with
            print(f"optriage: {one_line(str(error))}", file=sys.stderr)
        if error.filename is None:  # what is left in the buffer would fail again at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 2
    except KeyboardInterrupt:
        return 130


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="optriage", description="Find what blocks a model converter.")
    version = _version() if "--version" in arguments else ""  # looking it up is slow
    parser.add_argument("--version", action="version", version=version)
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary, load in COMMANDS:
        subparser = subparsers.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if arguments[:1] == [name]:
            module = load()
            module.configure(subparser)
            subparser.set_defaults(run=module.run)
    return parser.parse_args(arguments)


def _version() -> str:
    from importlib.metadata import version

    return f"optriage {version('optriage')}"
