"""What to do about an op with no handler, where writing one is not the answer."""

from __future__ import annotations

from bot.analyzers.wrong_fixes import custom_op, wrong_fix
from bot.converters import converters
from bot.converters.history import first_release, history
from bot.converters.snapshots import read_snapshots
from bot.findings import Finding, Fix
from bot.models.graph import Model
from bot.registry import Registry
from bot.text import code, listing


def advise(findings: list[Finding], registry: Registry, model: Model) -> tuple[list[Finding], list[Fix]]:
    """Gives each missing op its next step, and the model the one upgrade that covers them."""
    framework = model.framework
    releases = history(registry.converter).releases
    later = releases[releases.index(registry.version) + 1 :] if registry.version in releases else []
    advised, upgrades = [], {}
    for finding in findings:
        if finding.needs_handler:
            added = first_release(registry.converter, finding.op, registry.backend)
            if added in later:
                upgrades[finding.op] = added
                finding = finding._replace(advice=f"Added in {added}: upgrade.", needs_handler=False)
            elif fix := wrong_fix(finding.op, framework) or custom_op(finding.op, framework, registry.converter, model):
                finding = finding._replace(
                    message=f"no handler; it {fix.reason}", advice=fix.advice, needs_handler=False
                )
            elif backend := _other_backend(finding.op, registry, later):
                finding = finding._replace(advice=f"The {code(backend)} backend has a handler for it.")
        advised.append(finding)
    if not upgrades:
        return advised, []
    needed = max(upgrades.values(), key=releases.index)
    text = f"Upgrade: {registry.converter} {needed} and later handle {listing(map(code, upgrades))}."
    return advised, [Fix(text, upgrade_command(registry.converter, needed))]


def upgrade_command(converter: str, at_least: str | None) -> str:
    distribution = converters()[converter].distribution
    return f'pip install -U "{distribution}>={at_least}"' if at_least else f"pip install -U {distribution}"


def _other_backend(op: str, registry: Registry, later: list[str]) -> str | None:
    known = converters().get(registry.converter)
    for other in read_snapshots(known) if known and len(history(known.name).added) > 1 else ():
        added = first_release(other.converter, op, other.backend)
        if other.backend != registry.backend and other.framework == registry.framework and added and added not in later:
            return other.backend
    return None
