"""What to do about an op with no handler, where writing one is not the answer."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from bot.analyzers.wrong_fixes import custom_op, wrong_fix
from bot.catalog.history import first_release, history
from bot.catalog.snapshots import read_snapshots
from bot.converters.table import CONVERTERS
from bot.core.errors import ModelError
from bot.core.findings import Finding, Fix
from bot.core.graph import Framework, Model
from bot.core.registry import Registry
from bot.core.text import code, listing

Scan = Callable[[Registry], list[Finding]]  # of the same model, with the same options


def advise(findings: list[Finding], registry: Registry, model: Model, scan: Scan) -> tuple[list[Finding], list[Fix]]:
    """Gives each missing op its next step, and the model the one upgrade that covers them."""
    framework = model.framework
    releases = history(registry.converter).releases
    later = releases[releases.index(registry.version) + 1 :] if registry.version in releases else []
    added = {f.op: first_release(registry.converter, f.op, registry.backend) for f in findings if f.needs_handler}
    latest = _scan_latest(registry, framework, scan) if any(release in later for release in added.values()) else None
    blocked = {finding.op for finding in findings if finding.blocks}
    advised, freed = [], []
    for finding in findings:
        if finding.needs_handler:
            if added[finding.op] in later:
                if obstacle := _obstacle(finding.op, latest, blocked):
                    advice = f"A handler was added in {added[finding.op]}, but {obstacle}."
                else:
                    advice = f"Added in {added[finding.op]}: upgrade."
                    freed.append(finding.op)
                finding = finding._replace(advice=advice, needs_handler=False)
            elif fix := wrong_fix(finding.op, framework) or custom_op(finding.op, framework, registry.converter, model):
                finding = finding._replace(
                    message=f"no handler; it {fix.reason}", advice=fix.advice, needs_handler=False
                )
            elif backend := _other_backend(finding.op, registry, later):
                finding = finding._replace(advice=f"The {code(backend)} backend has a handler for it.")
        advised.append(finding)
    if not (freed and latest):
        return advised, []
    return advised, [_upgrade(registry, latest.registry, freed)]


class _Latest(NamedTuple):
    registry: Registry
    findings: list[Finding]


def _scan_latest(registry: Registry, framework: Framework, scan: Scan) -> _Latest | None:
    """An upgrade installs the latest release, which then uses its default backend. Its snapshot needs no download."""
    snapshots = read_snapshots(CONVERTERS[registry.converter])
    latest = next((snapshot for snapshot in snapshots if snapshot.framework == framework), None)
    if latest is None:
        return None
    try:
        return _Latest(latest, scan(latest))
    except ModelError:
        return None


def _obstacle(op: str, latest: _Latest | None, blocked: set[str]) -> str | None:
    """Why an upgrade is not known to help with this op."""
    if latest is None:
        return "I cannot check this model against the latest release"
    for finding in latest.findings:
        if finding.op == op and finding.blocks:
            return f"{latest.registry.label} refuses this use of it: {finding.message}"
    if others := sorted({finding.op for finding in latest.findings if finding.blocks} - blocked):
        return f"{latest.registry.label} refuses this model's {listing(map(code, others))}"
    return None


def _upgrade(registry: Registry, latest: Registry, ops: list[str]) -> Fix:
    text = f"Upgrade: {latest.label} handles {listing(map(code, dict.fromkeys(ops)))} in this model"
    if latest.backend != registry.backend:
        text += f", with its default backend {code(latest.backend)}"
    return Fix(f"{text}.", upgrade_command(latest.converter, latest.version))


def upgrade_command(converter: str, at_least: str | None) -> str:
    distribution = CONVERTERS[converter].distribution
    return f'pip install -U "{distribution}>={at_least}"' if at_least else f"pip install -U {distribution}"


def _other_backend(op: str, registry: Registry, later: list[str]) -> str | None:
    known = CONVERTERS.get(registry.converter)
    for other in read_snapshots(known) if known and len(history(known.name).added) > 1 else ():
        added = first_release(other.converter, op, other.backend)
        if other.backend != registry.backend and other.framework == registry.framework and added and added not in later:
            return other.backend
    return None
