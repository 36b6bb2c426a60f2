"""All the source that a handler's guards can depend on, found without extracting them.

The extractor gets from one definition to another only by a name that the first one spells out. So the basis of a
handler is its own code, each top-level definition that a name in it refers to, and so on. Names are taken from the
text, which is far quicker than parsing and can only find too many. Two handlers whose bases have one digest have the
same guards, except that the definitions may have moved.
"""

from __future__ import annotations

import ast
import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from bot.conditions.symbols import Excerpt, Symbols, imported_names
from bot.core.registry import Basis

# The group is a dotted name, such as `utils.make_sure`, or an f-string. Comments and other strings are passed over.
_NAME = re.compile(
    r"""
      \#.*
    | ( (?:[fF][rR]?|[rR][fF]) (?:STRING) | \w+(?:\.\w+)* )
    | STRING
    """.replace(
        "STRING",
        r"""
          "{3}(?:[^"\\]++|\\(?s:.)|"(?!""))*+"{3} | '{3}(?:[^'\\]++|\\(?s:.)|'(?!''))*+'{3}
        | "(?:[^"\\\n]++|\\(?s:.))*+" | '(?:[^'\\\n]++|\\(?s:.))*+'
        """,
    ),
    re.VERBOSE,
)
_FIELD = re.compile(r"\{([^{}]*)\}")  # of an f-string: {describe(node)}


class _Links(NamedTuple):
    digest: str  # of an excerpt's text, and of what each name in it stands for
    targets: list[Excerpt]


class _UntraceableError(Exception):
    """Names alone do not show what the code reaches, as when it passes a whole module to a function."""


class Bases:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._links: dict[Excerpt, _Links] = {}

    def of(self, context: Iterable[object], names: Iterable[str], own: Excerpt | None = None) -> Basis | None:
        """The basis of guards that are read from these definitions, by their full names, and from `own`.

        `context` is whatever else decides them, such as the op. Returns None if the basis cannot be told.
        """
        try:
            roots = self._link(repr(list(context)), names)
            reached = dict.fromkeys(filter(None, (own, *roots.targets)))
            pending, digests = list(reached), [roots.digest]
            for excerpt in pending:
                links = self._links_of(excerpt)
                digests.append(links.digest)
                for target in links.targets:
                    if target not in reached:
                        reached[target] = None
                        pending.append(target)
        except _UntraceableError:
            return None
        return Basis(digest=_digest(digests), spans=tuple(excerpt.span for excerpt in pending))

    def _links_of(self, excerpt: Excerpt) -> _Links:
        if excerpt not in self._links:
            references = sorted(self._references(excerpt))
            heading = f"{excerpt.module}\n{references}\n{excerpt.text}"
            self._links[excerpt] = self._link(heading, (qualified for _, qualified in references))
        return self._links[excerpt]

    def _link(self, heading: str, names: Iterable[str]) -> _Links:
        parts, targets = [heading], []
        for name in names:
            if target := self._symbols.excerpt(name):
                targets.append(target)
                parts.append(f"{name} is {target.module}.{target.name}")
            elif self._symbols.is_module(name):
                raise _UntraceableError
            else:
                parts.append(f"{name} is elsewhere")
        return _Links(_digest(parts), targets)

    def _references(self, excerpt: Excerpt) -> Iterator[tuple[str, str]]:
        """Each dotted name in the excerpt that may be a global or an import, with the full name behind it."""
        mentions = _mentions(excerpt.text)
        bindings = [
            (name, self._symbols.qualify(excerpt.module, name))
            for name in mentions.keys() & self._symbols.globals_of(excerpt.module)
        ]
        if "import" in mentions:
            bindings += _local_imports(excerpt)
        for name, qualified in bindings:
            for dotted in mentions.get(name, ()):
                yield dotted, qualified + dotted.removeprefix(name)


@lru_cache(maxsize=8192)  # two checkouts have most of their text in common
def _mentions(text: str) -> dict[str, list[str]]:
    """The dotted names in some code, by their first part."""
    found = set(_NAME.findall(text))
    for template in [token for token in found if token.endswith(("'", '"'))]:
        found.remove(template)
        found.update(_NAME.findall(" ".join(_FIELD.findall(template))))
    mentions: dict[str, list[str]] = {}
    for dotted in found:
        if not dotted.isascii():
            dotted = unicodedata.normalize("NFKC", dotted)  # as Python does with names
        mentions.setdefault(dotted.partition(".")[0], []).append(dotted)
    return mentions


def _local_imports(excerpt: Excerpt) -> list[tuple[str, str]]:
    try:
        tree = ast.parse(excerpt.text)
    except (SyntaxError, ValueError, RecursionError):  # an excerpt need not be a whole statement
        raise _UntraceableError from None
    package = excerpt.module.rpartition(".")[0]
    statements = (node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom))
    return [binding for statement in statements for binding in imported_names(statement, package)]


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:24]
