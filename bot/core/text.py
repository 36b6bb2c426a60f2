"""Small wording helpers. Any text from a model or a thread enters a message through `code`."""

import re
from collections.abc import Iterable

MAX_QUOTED = 200


def one_line(text: str) -> str:
    """`text` with nothing that a terminal or an Actions log would take as a command."""
    printable = text if text.isprintable() else "".join(char if char.isprintable() else " " for char in text)
    return printable.replace("##[", "## [")


def code(value: object) -> str:
    """A Markdown code span, which also reads well in a terminal. Nothing inside one is a mention or a link."""
    text = str(value)
    text = one_line(text if len(text) <= MAX_QUOTED else text[:MAX_QUOTED] + "…").strip() or " "
    text = re.sub("`{9,}", "`" * 8, text)  # GitHub does not take a very long run for a fence
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def listing(items: Iterable[str], last: str = "and", limit: int = 8) -> str:
    """`a, b and c`, or `a, b and 5 more` past the limit."""
    words = list(items)
    if len(words) > limit:
        words[limit - 1 :] = [f"{len(words) - limit + 1} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
