"""Arguments in, text out. Each command is a module with `configure(parser)` and `run(args) -> status`."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from bot.core.errors import OptriageError
from bot.core.text import one_line
from bot.running.signals import orderly_exit

COMMANDS = {
    "scan": "list what blocks a converter on a model",
    "reproduce": "run the converter, pin a failure on a few nodes, and try remedies",
    "explain": "print all that is known of one op",
    "triage": "answer a GitHub issue, or preview the answer",
    "scaffold": "write a handler and its test into a converter's checkout",
    "strip": "write a copy of a model without its weights, ready to attach",
    "registry": "print a converter's handlers and their constraints",
    "diff": "compare what two releases or checkouts support",
    "backlog": "report on all open issues of a repository, without writing to any",
}


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(200_000)  # graphs and syntax trees are many objects that all stay alive
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # a pipe on Windows is not UTF-8
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="optriage", description="Find what blocks a model converter.")
    parser.add_argument("--version", action="version", version=_version() if "--version" in arguments else "")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if arguments[:1] == [name]:  # only the command in use is imported: start-up is most of a scan's time
            module = import_module(f"{__name__}.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(arguments)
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


def _version() -> str:
    from importlib.metadata import version

    return f"optriage {version('optriage')}"
