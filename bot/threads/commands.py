"""The commands that people type in comments: `/triage [options]`, `/reproduce [options]` and `/scaffold OP...`."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from bot.core.prepared import Request, split_names
from bot.core.text import code
from bot.threads.thread import visible

if TYPE_CHECKING:
    from markdown_it.token import Token

COMMAND = re.compile(r"/(triage|reproduce|scaffold)(?:\s|$)", re.IGNORECASE)
QUOTING_ELEMENT = re.compile(r"(?ims)^ {0,3}<(blockquote|pre|code)\b.*?(?:</\1>|\Z)")
OPTION = re.compile(r"(?:^|\s)(?:--|[\N{EM DASH}\N{EN DASH}])(?=[a-z])")  # phones turn two hyphens into a dash
QUOTES = "`'\"\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}"
USAGE = "`/triage` takes `--opset N`, `--inputs A,B`, `--outputs C,D`, `--signature KEY` and `--backend NAME`."


class TriageCommand(NamedTuple):
    request: Request = Request()
    backend: str | None = None
    problem: str | None = None  # a sentence on an option that was left out


class ScaffoldCommand(NamedTuple):
    ops: tuple[str, ...] = ()  # as typed, so not yet checked against any definition


def triage_command(comment: str) -> TriageCommand | None:
    """The comment's last `/triage`."""
    lines = list(_arguments(comment, "triage"))
    if not lines:
        return None
    return _parse_options(lines[-1])


def reproduce_command(comment: str) -> TriageCommand | None:
    """The comment's last `/reproduce`, which takes the options of `/triage`."""
    lines = list(_arguments(comment, "reproduce"))
    if not lines:
        return None
    return _parse_options(lines[-1])


def scaffold_command(comment: str) -> ScaffoldCommand | None:
    """The ops of all the comment's `/scaffold` lines."""
    lines = list(_arguments(comment, "scaffold"))
    if not lines:
        return None
    words = [word.strip(QUOTES + ".") for word in " ".join(lines).replace(",", " ").split()]
    ops = [word for word in words if word not in ("", "and")]
    return ScaffoldCommand(tuple(dict.fromkeys(ops)))


def _arguments(comment: str, name: str) -> Iterator[str]:
    if f"/{name}" in comment.lower():
        for line in _spoken_lines(comment):
            if (match := COMMAND.match(line)) and match[1].lower() == name:
                yield line[match.end() :]


def _spoken_lines(comment: str) -> Iterator[str]:
    """The lines of top-level paragraphs: not those of a quote, a list or code."""
    from markdown_it import MarkdownIt  # here, since few comments hold a command

    parser = MarkdownIt("zero").enable(["code", "fence", "blockquote", "list", "heading", "hr", "backticks", "newline"])
    tokens = parser.parse(QUOTING_ELEMENT.sub("", visible(comment)))
    for opening, inline in pairwise(tokens):
        if opening.type == "paragraph_open" and opening.level == 0:
            yield from "".join(map(_as_typed, inline.children or ())).split("\n")


def _as_typed(token: "Token") -> str:
    if token.type in ("softbreak", "hardbreak"):
        return "\n"
    return f"{token.markup}{token.content}{token.markup}"


def _parse_options(line: str) -> TriageCommand:
    request, backend, problem = Request(), None, None
    for option in OPTION.split(line)[1:]:
        name, _, value = option.replace("=", " ", 1).partition(" ")
        value = value.strip().strip(QUOTES)
        first_word = value.partition(" ")[0].strip(QUOTES + ".,")
        if name == "opset" and re.fullmatch("[1-9][0-9]?", first_word):
            request = request._replace(opset=int(first_word))
        elif name == "inputs" and value:
            request = request._replace(inputs=split_names(value))
        elif name == "outputs" and value:
            request = request._replace(outputs=split_names(value))
        elif name in ("signature", "signature_def") and first_word:
            request = request._replace(signature=first_word)
        elif name == "backend" and first_word:
            backend = first_word
        else:
            problem = f"I left out {code('--' + option)}. {USAGE}"
    return TriageCommand(request, backend, problem)
