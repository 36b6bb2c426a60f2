"""Which labels to add and remove, given what people did with them."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from bot.core.errors import UsageError
from bot.core.text import code, listing
from bot.triage import LABELS

COLOUR = "c5def5"
MAX_NAME = 50


class LabelChange(NamedTuple):
    name: str
    added: bool
    by_bot: bool


def label_names(renamings: Iterable[str]) -> dict[str, str]:
    """Each label's name in this repository, from `DEFAULT=NAME` settings. One with an empty name is left out."""
    names = {label: label for label in LABELS}
    for renaming in filter(str.strip, renamings):
        label, equals, name = (part.strip() for part in renaming.partition("="))
        if label not in LABELS or not equals:
            raise UsageError(f"{code(renaming)} is not `LABEL=NAME` with one of {listing(map(code, LABELS), 'or')}.")
        if len(name) > MAX_NAME or "/" in name:  # PyGithub cannot remove a label with a slash
            raise UsageError(f"The label {code(name)} must have at most {MAX_NAME} characters, and no slash.")
        names[label] = name
    return {label: name for label, name in names.items() if name}


def allowed_changes(
    missing: Collection[str], stale: Collection[str], history: Collection[LabelChange]
) -> tuple[list[str], list[str]]:
    """Those of `missing` that no person ever removed, and those of `stale` that the bot put there."""
    vetoed = {change.name.casefold() for change in history if not change.added and not change.by_bot}
    last_added_by_bot = {change.name.casefold(): change.by_bot for change in history if change.added}
    return (
        [name for name in missing if name.casefold() not in vetoed],
        [name for name in stale if last_added_by_bot.get(name.casefold())],
    )
