"""Finds the known errors in a report."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from bot.known_errors.entry import KnownError
from bot.known_errors.patterns import Pattern, Span, squeeze
from bot.threads.plain import plain

MAX_TEXT = 1 << 18  # of a longer log only the end is read, where its error is

# A notebook's traceback lists the source around each frame: "527 if names:", "--> 529 raise ...".
NUMBERED_LINE = re.compile(r"(?:-*> ?|\u2771 ?)?(\d{1,6})(?: |$)")
# Source that spells out a message is not that message: "raise ValueError('...')", "except ImportError:".
SOURCE_LINE = re.compile(r"raise [\w.]+\(|except [\w.(), ]+:|assert .*, f?['\"]")


class Match(NamedTuple):
    error: KnownError
    quote: str  # the lines that matched, as one. A stranger wrote them.


def find_known_errors(text: str, errors: Iterable[KnownError], version: str | None = None) -> list[Match]:
    """The errors that a pasted text shows, the best answer first.

    That is the last one in the text, since a run ends with what stopped it, except that fallbacks follow all others.
    Where several entries match on one line, the earliest of `errors` has it.
    """
    log = _Log(text)
    found: list[tuple[range, KnownError]] = []
    for error in errors:
        span = log.last(error.patterns)
        if not span or not log.admits(error, version):
            continue
        lines = log.lines_of(span)
        if not any(lines.start < taken.stop and taken.start < lines.stop for taken, _ in found):
            found.append((lines, error))
    found.sort(key=lambda each: (each[1].fallback, -each[0].stop))
    return [Match(error=error, quote=log.quote(lines)) for lines, error in found]


def find_in_title(title: str, text: str, errors: Iterable[KnownError], version: str | None = None) -> list[Match]:
    """The first error whose message the title quotes, perhaps without its type. `text` is the whole report."""
    squeezed = squeeze(title)
    quoted = [error for error in errors if any(each.without_type().last_in(squeezed) for each in error.patterns)]
    if not quoted:
        return []
    log = _Log(text)
    return [Match(error=error, quote=title) for error in quoted if log.admits(error, version)][:1]


class _Log:
    """A text squeezed into one string, and the way back to its lines."""

    def __init__(self, text: str) -> None:
        self._lines = _without_source(plain(text[-MAX_TEXT:]).split("\n"))
        squeezed_lines = [squeeze(line) for line in self._lines]
        self._squeezed = "".join(squeezed_lines)
        self._line_ends = list(accumulate(map(len, squeezed_lines)))

    def last(self, patterns: Iterable[Pattern]) -> Span | None:
        spans = [span for pattern in patterns if (span := pattern.last_in(self._squeezed))]
        return max(spans, key=lambda span: span.end, default=None)

    def admits(self, error: KnownError, version: str | None) -> bool:
        """Whether all that the entry asks for holds, apart from its patterns."""
        if self.last(error.unless) or not error.applies_to(version):
            return False
        return not error.context or self.last(error.context) is not None

    def lines_of(self, span: Span) -> range:
        return range(bisect_right(self._line_ends, span.start), bisect_right(self._line_ends, span.end - 1) + 1)

    def quote(self, lines: range) -> str:
        return " ".join(self._lines[lines.start : lines.stop])


def _without_source(lines: list[str]) -> list[str]:
    """A numbered line is source if its neighbour carries on the count; a wrapped message can start with a number."""
    numbers = [_number(line) for line in lines]
    neighbours = zip([None, *numbers[:-1]], numbers, [*numbers[1:], None], strict=True)
    kept = []
    for line, (previous, number, following) in zip(lines, neighbours, strict=True):
        is_listing = number is not None and (previous == number - 1 or following == number + 1)
        if not is_listing and not SOURCE_LINE.match(line):
            kept.append(line)
    return kept


def _number(line: str) -> int | None:
    if numbered := NUMBERED_LINE.match(line):
        return int(numbered[1])
    return None
