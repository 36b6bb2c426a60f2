"""What changed between two registries. A line that only moved is no change."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import filterfalse
from pathlib import Path
from typing import Any, Literal, NamedTuple

from bot.catalog.choice import Choice
from bot.conditions import is_kernel_check
from bot.conditions.language import parse
from bot.conditions.wording import requirement
from bot.core.errors import UsageError
from bot.core.registry import Guard, Handler, Registry
from bot.core.text import code, counted
from bot.explain import Explanation, describe_opsets, explain, listed_ops, op_definition

SCHEMA = 1
UNREAD = "a check that optriage cannot read"
TEST_FILES = ("tests/**/*.py", "test/**/*.py", "make_test_op/*.py")


Change = Literal["added", "removed", "changed", "unchecked"]  # see docs/diff.md


class ConstraintChange(NamedTuple):
    change: Change
    text: str
    guard: Guard
    link: str | None


class OpChange(NamedTuple):
    op: str
    opsets: tuple[str, str] | None  # before and after, if they differ
    constraints: tuple[ConstraintChange, ...]

    def to_dict(self) -> dict[str, Any]:
        return {
            "op": self.op,
            "opsets": self.opsets and dict(zip(("old", "new"), self.opsets, strict=True)),
            "constraints": [
                {"change": c.change, "message": c.text, "source": c.guard.source._asdict()} for c in self.constraints
            ],
        }


class BackendDiff(NamedTuple):
    backend: str
    old: Registry | None  # None where that side has no such backend
    new: Registry | None
    added: tuple[str, ...]
    removed: tuple[str, ...]
    changed: tuple[OpChange, ...] = ()

    @property
    def summary(self) -> str:
        if not (self.old and self.new):
            if self.new:
                return f"new backend, with {counted(len(self.added), 'op')}"
            return "backend removed"
        counts = {"added": self.added, "removed": self.removed, "changed": self.changed}
        return ", ".join(f"{counted(len(ops), 'op')} {change}" for change, ops in counts.items() if ops)

    @property
    def additions(self) -> list[Explanation]:
        return [explain(op, self.new) for op in self.added if self.new]

    def to_dict(self) -> dict[str, Any]:
        return {
            "backend": self.backend,
            "added": list(self.added),
            "removed": list(self.removed),
            "changed": [change.to_dict() for change in self.changed],
        }


class Setting(NamedTuple):
    name: str
    old: str | int | None
    new: str | int | None


class Diff(NamedTuple):
    old: str
    new: str
    settings: tuple[Setting, ...]  # the defaults and limits that differ
    backends: tuple[BackendDiff, ...]  # those that differ

    @property
    def empty(self) -> bool:
        return not (self.settings or self.backends)

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            "old": self.old,
            "new": self.new,
            "settings": [setting._asdict() for setting in self.settings],
            "backends": [backend.to_dict() for backend in self.backends],
        }


def compare(old: Choice, new: Choice) -> Diff:
    before, after = old.registries(), new.registries()
    if before[0].framework and after[0].framework and before[0].converter != after[0].converter:
        raise UsageError(f"{code(before[0].label)} and {code(after[0].label)} are different converters.")
    olds, news = ({registry.backend: registry for registry in side} for side in (before, after))
    if old.registry_file or new.registry_file:  # a file holds one backend, and says nothing of the others
        shared = olds.keys() & news.keys()
        if not shared:
            raise UsageError(f"{code(before[0].label)} and {code(after[0].label)} have no backend in common.")
        olds, news = ({name: side[name] for name in shared} for side in (olds, news))
    backends = (_compare_backend(name, olds.get(name), news.get(name)) for name in news | olds)
    return Diff(
        before[0].label,
        after[0].label,
        tuple(_settings(next(iter(olds.values())), next(iter(news.values())))),
        tuple(backend for backend in backends if backend.added or backend.removed or backend.changed),
    )


def untested(diff: Diff, checkout: Path) -> list[Handler]:
    """The new handlers whose op no test file mentions, in any spelling: `ReverseV2`, `reverse_v2` or `reversev2`."""
    added = {op: b.new.handlers[op][0] for b in diff.backends for op in b.added if b.new and op in b.new.handlers}
    mentions = {op: _mention(op) for op in added}
    for path in (path for pattern in TEST_FILES for path in checkout.glob(pattern) if path.is_file()):
        if not mentions:
            break
        text = f"{path.name}\n{path.read_text(encoding='utf-8', errors='replace')}"
        mentions = {op: mention for op, mention in mentions.items() if not mention.search(text)}
    return [added[op] for op in mentions]


def _mention(op: str) -> re.Pattern[str]:
    """The op as a whole word or between underscores, so that `Scan` is not found in `scanner`."""
    letters = "_?".join(map(re.escape, op.replace("_", "")))
    return re.compile(rf"(?<![a-z0-9]){letters}(?![a-z0-9])", re.IGNORECASE)


def _settings(old: Registry, new: Registry) -> Iterator[Setting]:
    names = {"backend": "default backend", "default_opset": "default opset", "max_opset": "highest opset"}
    for field, name in names.items():
        if getattr(old, field) != getattr(new, field):
            yield Setting(name, getattr(old, field), getattr(new, field))


def _compare_backend(name: str, old: Registry | None, new: Registry | None) -> BackendDiff:
    before, after = _ops_of(old), _ops_of(new)
    changes = (_compare_op(op, old, new) for op in sorted(before & after) if old and new)
    changed = tuple(change for change in changes if change.opsets or change.constraints)
    return BackendDiff(
        backend=name,
        old=old,
        new=new,
        added=tuple(sorted(after - before)),
        removed=tuple(sorted(before - after)),
        changed=changed,
    )


def _ops_of(registry: Registry | None) -> frozenset[str]:
    if registry is None:
        return frozenset()
    return frozenset(listed_ops(registry))


def _compare_op(op: str, old: Registry, new: Registry) -> OpChange:
    """Compares the two handlers at each opset where either changes. A guard that both have cancels out."""
    gone: list[Guard] = []
    come: list[Guard] = []
    for opset in sorted({handler.since for registry in (old, new) for handler in registry.handlers.get(op, ())}):
        before, after = old.handler(op, opset), new.handler(op, opset)
        if before and after and not _have_one_basis(before, after):
            exactly = _has_fingerprints(before) and _has_fingerprints(after)
            olds, news = _identities(before, old, exactly), _identities(after, new, exactly)
            gone += _without(olds, news)
            come += _without(news, olds)
    constraints = _constraint_changes(_by_wording(op, old, gone), _by_wording(op, new, come), old, new)
    opsets = describe_opsets(op, old), describe_opsets(op, new)
    if opsets[0] == opsets[1]:
        return OpChange(op, None, tuple(constraints))
    return OpChange(op, opsets, tuple(constraints))


def _constraint_changes(
    removed: dict[str, Guard], added: dict[str, Guard], old: Registry, new: Registry
) -> Iterator[ConstraintChange]:
    for text, guard in added.items():
        if guard.origin != "lapsed":
            change: Change = "added"
            if text in removed and removed[text].origin != "lapsed":
                change = "changed"
            yield ConstraintChange(change, text, guard, new.link(guard.source))
    for text, guard in removed.items():
        if guard.origin == "lapsed" or (text in added and added[text].origin != "lapsed"):
            continue
        change = "removed"
        if (
            guard.origin == "written"
        ):  # it lapses whenever its code is edited, which does not show that the limit is gone
            change = "unchecked"
        yield ConstraintChange(change, text, guard, old.link(guard.source))


def _have_one_basis(old: Handler, new: Handler) -> bool:
    """Then their guards are the same, and need not be extracted."""
    before, after = old.read_basis(), new.read_basis()
    return before is not None and after is not None and before.digest == after.digest


def _has_fingerprints(handler: Handler) -> bool:
    """They are optional in a registry file."""
    return all(guard.unread for guard in handler.guards if guard.origin == "extracted" and _is_partial(guard))


def _is_partial(guard: Guard) -> bool:
    return not (parse(guard.fails).exact and parse(guard.reached).exact)


def _identities(handler: Handler, registry: Registry, exactly: bool) -> list[tuple[Hashable, Guard]]:
    """Each guard with what tells it from others: its conditions and, where they are not understood, its code."""
    found: list[tuple[Hashable, Guard]] = []
    for guard in filterfalse(is_kernel_check, handler.guards):
        unread = None
        if exactly and guard.unread:
            unread = (guard.unread, registry.guard_fingerprint(guard.source))
        found.append(((guard.fails, guard.reached, guard.origin == "lapsed", unread), guard))
    return found


def _without(guards: list[tuple[Hashable, Guard]], others: list[tuple[Hashable, Guard]]) -> Iterator[Guard]:
    """Each of `others` cancels one guard like it."""
    unmatched = Counter(identity for identity, _ in others)
    for identity, guard in guards:
        unmatched[identity] -= 1
        if unmatched[identity] < 0:
            yield guard


def _by_wording(op: str, registry: Registry, guards: list[Guard]) -> dict[str, Guard]:
    defined = op_definition(op, registry)
    return {UNREAD if guard.fails == "unknown" else requirement(guard, defined): guard for guard in guards}
