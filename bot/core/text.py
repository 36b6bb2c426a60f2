"""Small wording helpers. Any text from a model or a thread enters a message through `code`."""

import re
from collections.abc import Iterable

MAX_QUOTED = 200


def one_line(text: str) -> str:
    """`text` with nothing that a terminal or an Actions log would take as a command."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else " " for char in text)
    return text.replace("##[", "## [")


def code(value: object) -> str:
    """A Markdown code span, which also reads well in a terminal. Nothing inside one is a mention or a link."""
    text = str(value)
    if len(text) > MAX_QUOTED:
        text = text[:MAX_QUOTED] + "…"
    text = one_line(text).strip() or " "
    text = re.sub("`{9,}", "`" * 8, text)  # GitHub does not take a very long run for a fence
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * (longest_run + 1)
    if longest_run:
        return f"{fence} {text} {fence}"
    return f"{fence}{text}{fence}"


def listing(items: Iterable[str], last: str = "and", limit: int = 8) -> str:
    """`a, b and c`, or `a, b and 5 more` past the limit."""
    words = list(items)
    if len(words) > limit:
        words[limit - 1 :] = [f"{len(words) - limit + 1} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {last} {words[-1]}"


def counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"
