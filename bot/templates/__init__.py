"""Jinja2 templates, and the filters that keep a stranger's text from becoming markup."""

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from bot.core.text import code, counted, listing, one_line

if TYPE_CHECKING:
    from jinja2 import Environment

MAX_NODE_NAME = 48
MAX_FENCE = 80  # GitHub takes a longer run of backticks for text
ZERO_WIDTH_SPACE = "\u200b"
# What GitHub links even after a backslash: mentions, references, emoji, addresses and commit hashes.
AUTOLINK = re.compile(r"(?ai)[@#]|:(?=//|[\w+-]{0,60}:)|gh(?=-\d)|www(?=\.)|\b[0-9a-f]{6}(?=[0-9a-f])")
LIST_MARK = re.compile(r"^(?=[-+=|]|\d{1,9}[.)](?: |$))")  # a message may open a line


def render(name: str, **values: object) -> str:
    """Nothing is escaped unasked, as templates write both Python and Markdown: use the filters."""
    return environment(Path(__file__).parent).get_template(name).render(values)


def prose(text: object) -> str:
    """A message on one line, in which code spans are the only markup that still works."""
    pieces = re.split("(`+)", one_line(str(text)).strip())  # backtick runs are at the odd places
    closers = _closing_runs(pieces)
    parts, place = [], 0
    while place < len(pieces):
        if place in closers:
            parts += pieces[place : closers[place] + 1]
            place = closers[place]
        else:
            parts.append(_inert(pieces[place]))
        place += 1
    return LIST_MARK.sub(ZERO_WIDTH_SPACE, "".join(parts))


def _closing_runs(pieces: list[str]) -> dict[int, int]:
    """For each run of backticks that can open a code span, the place of the next run of its length."""
    closers: dict[int, int] = {}
    next_run: dict[str, int] = {}
    for place in reversed(range(1, len(pieces), 2)):
        run = pieces[place]
        if run in next_run and len(run) <= MAX_FENCE:
            closers[place] = next_run[run]
        next_run[run] = place
    return closers


def sentence(text: str) -> str:
    """With a capital, unless it opens with a name such as `tf2onnx` or `onnxruntime`."""
    if re.match(r"[a-z]*(?:onnx|[\d_A-Z])|tvm", text):
        return text
    return text[:1].upper() + text[1:]


def shortened(name: str) -> str:
    """A node's name, whose end says the most."""
    if len(name) <= MAX_NODE_NAME:
        return name
    return f"…{name[-MAX_NODE_NAME:]}"


def tidy(markdown: str) -> str:
    """One blank line between blocks, however many the macros left."""
    return re.sub(r"\n{3,}", "\n\n", markdown).strip() + "\n"


def cell(markdown: str) -> str:
    """A pipe ends a table's cell even inside a code span."""
    return markdown.replace("|", "\\|")


def fenced(text: str, language: str = "") -> str:
    text = re.sub(f"`{{{MAX_FENCE},}}", "`" * (MAX_FENCE - 1), text)  # no fence could be longer than such a run
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def mermaid(text: str) -> str:
    """A label for a diagram's box."""
    return re.sub(r"[^\w./ -]", "?", text[:40], flags=re.ASCII) or "?"


def _inert(text: str) -> str:
    # An entity, since a code span's fence would count an escaped backtick as part of itself.
    escaped = re.sub(r"[\\*_\[\]<>&~$#]", r"\\\g<0>", text)
    return AUTOLINK.sub(rf"\g<0>{ZERO_WIDTH_SPACE}", escaped).replace("`", "&#96;")


@cache
def environment(*folders: Path) -> "Environment":
    """Finds a template in the first of the folders that has it."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    jinja = Environment(
        loader=FileSystemLoader(folders),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    filters = (cell, code, counted, fenced, listing, mermaid, one_line, prose, sentence, shortened, tidy)
    jinja.filters.update({function.__name__: function for function in filters})
    return jinja
