"""The ways in which people paste a log."""

import html
import textwrap


def each_line(change):
    return lambda log: "\n".join(map(change, log.splitlines()))


def cut_at(width):
    return each_line(lambda line: "\n".join(line[start : start + width] for start in range(0, len(line), width)))


PASTINGS = {
    "as printed": str,
    "CRLF": lambda log: log.replace("\n", "\r\n"),
    "cut by a terminal": cut_at(80),
    "wrapped at words": each_line(lambda line: textwrap.fill(line, 60)),
    "quoted and wrapped": lambda log: textwrap.indent(cut_at(72)(log), "> "),
    "from CI": each_line(lambda line: f"2026-03-01T10:11:12.1234567Z {line}"),
    "from pytest": each_line(lambda line: f"E   {line}"),
    "coloured": lambda log: log.replace("Error", "\x1b[31mError\x1b[0m"),
    "bold": each_line(lambda line: f"**{line}**"),
    "escaped": html.escape,
    "curly quotes": lambda log: log.replace("'", "\u2019"),
    "Windows paths": lambda log: log.replace("/", "\\"),
}
