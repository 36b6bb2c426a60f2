"""The table of commands.

Start-up is most of a scan's time, so only the command in use is imported. Each is behind a loader, a function that
imports its module and returns it, which lets mypy check the module.
"""

import argparse
from collections.abc import Callable
from typing import NamedTuple, Protocol


class CommandModule(Protocol):
    def configure(self, parser: argparse.ArgumentParser) -> None:
        """Add the command's arguments."""

    def run(self, args: argparse.Namespace) -> int:
        """Do the work and print it. Returns the exit status."""


class Subcommand(NamedTuple):
    name: str
    summary: str  # in lower case and without a full stop
    load: Callable[[], CommandModule]


def _scan() -> CommandModule:
    from bot.cli import scan

    return scan


def _reproduce() -> CommandModule:
    from bot.cli import reproduce

    return reproduce


def _explain() -> CommandModule:
    from bot.cli import explain

    return explain


def _triage() -> CommandModule:
    from bot.cli import triage

    return triage


def _scaffold() -> CommandModule:
    from bot.cli import scaffold

    return scaffold


def _strip() -> CommandModule:
    from bot.cli import strip

    return strip


def _registry() -> CommandModule:
    from bot.cli import registry

    return registry


def _diff() -> CommandModule:
    from bot.cli import diff

    return diff


def _backlog() -> CommandModule:
    from bot.cli import backlog

    return backlog


def _init() -> CommandModule:
    from bot.cli import init

    return init


COMMANDS = (
    Subcommand("scan", "list what blocks a converter on a model", _scan),
    Subcommand("reproduce", "run the converter, pin a failure on a few nodes, and try remedies", _reproduce),
    Subcommand("explain", "print all that is known of one op", _explain),
    Subcommand("triage", "answer a GitHub issue, or preview the answer", _triage),
    Subcommand("scaffold", "write a handler and its test into a converter's checkout", _scaffold),
    Subcommand("strip", "write a copy of a model without its weights, ready to attach", _strip),
    Subcommand("registry", "print a converter's handlers and their constraints", _registry),
    Subcommand("diff", "compare what two releases or checkouts support", _diff),
    Subcommand("backlog", "report on all open issues of a repository, without writing to any", _backlog),
    Subcommand("init", "write the workflow that installs the bot in a repository", _init),
)
