"""The one upgrade and the one opset that serve every op of a reply."""

from collections.abc import Iterator, Sequence

from bot.analyzers.advice import upgrade_command
from bot.catalog.history import first_release, history
from bot.converters.table import CONVERTERS, pipeline_of
from bot.core.findings import Fix
from bot.core.text import code
from bot.templates import sentence
from bot.threads.logs import logs_of
from bot.triage.answers import Answer
from bot.triage.evidence import Evidence
from bot.triage.releases import is_older
from bot.triage.sections import Section


def next_step(evidence: Evidence, answers: Sequence[Answer]) -> Fix | None:
    """One sentence of the steps' clauses, over their commands."""
    if evidence.registry.converter not in CONVERTERS:
        return None
    steps = [*_upgrade(evidence, answers), *_backend(evidence), *_opset(evidence, answers)]
    if not steps:
        return None
    text = sentence(", then ".join(step.text for step in steps))
    commands = "\n".join(step.command for step in steps if step.command)
    if commands:
        return Fix(f"{text}:", commands)
    return Fix(f"{text}.")


def _upgrade(evidence: Evidence, answers: Sequence[Answer]) -> Iterator[Fix]:
    converter, version = evidence.registry.converter, evidence.reading.version
    outdated = [answer for answer in answers if answer.upgrade]
    fixed = [(op, section) for section in evidence.sections for op in section.outgrown]
    text = "upgrade if your release is older"
    if version:
        text = "install a newer release"
    if any(not _is_released(op, section, version) for op, section in fixed):
        yield Fix(f"install {converter} from this repository, as no release that I know of has the fix")
    elif fixed:
        yield Fix(text, upgrade_command(converter, None))
    elif outdated:
        yield Fix(text, upgrade_command(converter, _oldest_sufficient(outdated)))


def _backend(evidence: Evidence) -> Iterator[Fix]:
    """The upgrade was judged on the reporter's backend, which may be the default no longer."""
    option = logs_of(evidence.registry).backend_option
    section = next((section for section in evidence.sections if section.outgrown), None)
    if option and section and section.backend != evidence.registry.backend:
        yield Fix(f"pass {code(f'{option} {section.backend}')}")


def _opset(evidence: Evidence, answers: Sequence[Answer]) -> Iterator[Fix]:
    registry, reading = evidence.registry, evidence.reading
    opset = max((answer.opset or 0 for answer in answers), default=0)
    if not opset:
        return
    command = None
    # A command for another kind of model than the reporter's would not run, nor one that leaves an op failing.
    if reading.model_format and all(answer.opset or answer.upgrade for answer in answers):
        command = pipeline_of(registry).command(registry, reading.model_format, reading.request._replace(opset=opset))
    setting = logs_of(registry).opset_advice(opset)
    if command:
        setting = f"opset {opset}"
    yield Fix(f"retry with {setting}, which your runtime must accept too", command)


def _is_released(op: str, section: Section, reporters_version: str | None) -> bool:
    """Whether a later release than the reporter's has the op."""
    if not (section.converter and section.backend):
        return False
    has_later = history(section.converter).releases[-1] != reporters_version
    return has_later and bool(first_release(section.converter, op, section.backend))


def _oldest_sufficient(outdated: Sequence[Answer]) -> str | None:
    """The release that added the last of these ops, if each merely came after the reporter's."""
    floor = None
    for answer in outdated:
        if answer.mention.cause in ("refused", "named") or answer.status == "crash":
            return None
        if not answer.since or not (answer.mention.version is None or is_older(answer.mention.version, answer.since)):
            return None
        if not is_older(answer.since, floor):
            floor = answer.since
    return floor
