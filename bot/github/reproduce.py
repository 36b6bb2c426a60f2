"""Reproducing the failure that an issue reports: its latest model, with its reporter's release and options."""

from dataclasses import replace

from bot.catalog.choice import Choice
from bot.catalog.history import history
from bot.converters.table import CONVERTERS
from bot.core.errors import ModelError, UsageError
from bot.github.events import DEFAULT_LOGIN
from bot.github.repository import Repository
from bot.github.settings import choice_for
from bot.reproduce.findings import Reproduction
from bot.reproduce.session import Options, reproduce_with
from bot.threads.reading import Reading, read_thread


def reproduce_issue(name: str, number: int, options: Options) -> Reproduction:
    """`name` is OWNER/REPO. What `options` sets wins over what the issue says."""
    if options.access.offline:
        raise UsageError("An issue cannot be read with `--offline`.")
    options.progress("Reading the issue")
    repository = Repository(name, DEFAULT_LOGIN)
    thread = repository.thread(repository.issue(number))
    choice = choice_for(name, options.choice)
    reading = read_thread(thread, choice.registries(), options.access.server_url)
    options = replace(options, request=reading.request.overridden_by(options.request))
    if options.command is None:
        options = replace(options, choice=_reporters_choice(choice, reading, options))
    # A later comment usually corrects an earlier one.
    links = [link for link in reversed(reading.links) if not link.is_log][: options.access.limits.links]
    errors = []
    for link in links:
        try:
            return reproduce_with(link.url, options)
        except ModelError as error:
            errors.append(error)
    raise next(iter(errors), ModelError("The issue has no attached or linked model."))


def _reporters_choice(choice: Choice, reading: Reading, options: Options) -> Choice:
    """The version is a stranger's word, so only a release that is known to exist is installed."""
    choice = choice._replace(backend=choice.backend or reading.backend)
    is_settled = choice.source or options.python or "=" in (choice.converter or "")
    if not is_settled and reading.converter in CONVERTERS and reading.version in history(reading.converter).releases:
        return choice._replace(converter=f"{reading.converter}=={reading.version}")
    return choice
