"""What to do about an op with no handler, where writing one is not the answer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from bot.analyzers.wrong_fixes import augmentation, custom_op, wrong_fix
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
    later = _later_releases(registry)
    missing = [finding.op for finding in findings if finding.needs_handler]
    added = {op: first_release(registry.converter, op, registry.backend) for op in missing}
    latest = None
    if any(release in later for release in added.values()):
        latest = _scan_latest(registry, model.framework, scan)
    blocked = {finding.op for finding in findings if finding.blocks}
    advised, freed = [], []
    for finding in findings:
        if finding.needs_handler and added[finding.op] in later:
            if obstacle := _obstacle(finding.op, latest, blocked):
                advice = f"A handler was added in {added[finding.op]}, but {obstacle}."
            else:
                advice = f"Added in {added[finding.op]}: upgrade."
                freed.append(finding.op)
            finding = finding._replace(advice=advice, needs_handler=False)
        elif finding.needs_handler:
            finding = _without_upgrade(finding, registry, model)
        advised.append(finding)
    if not (freed and latest):
        return advised, []
    return advised, [_upgrade(registry, latest.registry, freed)]


def _later_releases(registry: Registry) -> Sequence[str]:
    releases = history(registry.converter).releases
    if registry.version not in releases:
        return []
    return releases[releases.index(registry.version) + 1 :]


def _without_upgrade(finding: Finding, registry: Registry, model: Model) -> Finding:
    """The next step for an op that no later release of this backend handles."""
    op = finding.op
    fix = wrong_fix(op, model.framework) or custom_op(op, model.framework, registry.converter, model)
    if fix := fix or augmentation(finding.nodes, model.framework):
        return finding._replace(message=f"no handler; it {fix.reason}", advice=fix.advice, needs_handler=False)
    if backend := _other_backend(op, registry):
        return finding._replace(advice=f"The {code(backend)} backend has a handler for it.")
    return finding


class _Latest(NamedTuple):
    registry: Registry
    findings: list[Finding]


def _scan_latest(registry: Registry, framework: Framework, scan: Scan) -> _Latest | None:
    """An upgrade installs the latest release, which then uses its default backend. Its snapshot needs no download."""
    snapshots = read_snapshots(CONVERTERS[registry.converter])
    latest = next((snapshot for snapshot in snapshots if snapshot.reads(framework)), None)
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
    if at_least:
        return f'pip install -U "{distribution}>={at_least}"'
    return f"pip install -U {distribution}"


def _other_backend(op: str, registry: Registry) -> str | None:
    """Another backend of the same release that has a handler for the op."""
    converter = CONVERTERS.get(registry.converter)
    if converter is None or len(history(converter.name).added) <= 1:
        return None
    later = _later_releases(registry)
    for other in read_snapshots(converter):
        added = first_release(other.converter, op, other.backend)
        if other.backend != registry.backend and other.framework == registry.framework and added and added not in later:
            return other.backend
    return None
