"""One model's part of the reply, with what the rest of the reply and the labels need to know of it."""

from collections.abc import Mapping
from typing import NamedTuple

from bot.analyzers.wrong_fixes import is_standard
from bot.core.findings import Finding
from bot.definitions import FRAMEWORKS
from bot.templates import render, tidy
from bot.threads.reading import Reading
from bot.triage.answers import Status
from bot.triage.results import Scan


class Section(NamedTuple):
    """Plain values only, since a comment's marker stores them."""

    name: str
    blockers: Mapping[str, Status] = {}  # by op
    outgrown: tuple[str, ...] = ()  # the stored name of `Scan.fixed_since_their_release`
    failing_when_run: tuple[str, ...] = ()
    converter: str | None = None
    backend: str | None = None
    is_graph: bool = True  # a model's graph was read for it
    is_unreadable: bool = False
    is_result: bool = False  # the file is what the converter wrote, and not what it was given
    text: str = ""  # Markdown

    @property
    def faulty_ops(self) -> tuple[str, ...]:
        return (*self.blockers, *self.outgrown, *self.failing_when_run)


def outline(scan: Scan) -> Section:
    """The section without its text."""
    report = scan.report
    blockers = sorted(report.blockers, key=lambda finding: finding.needs_handler)  # a missing handler says the most
    section = Section(
        name=report.name,
        blockers={finding.op: _status(finding) for finding in blockers},
        outgrown=scan.fixed_since_their_release,
        failing_when_run=tuple(finding.op for finding in report.runtime_failures),
        is_graph=not report.error,
        is_unreadable=bool(report.error),
        is_result=report.is_result,
    )
    if report.registry is None:
        return section
    return section._replace(converter=report.registry.converter, backend=report.registry.backend)


def written(scan: Scan, reading: Reading, rows: int) -> Section:
    text = render("model.md.j2", scan=scan, version=reading.version, has_error=bool(reading.run.error), rows=rows)
    return outline(scan)._replace(text=tidy(text))


def _status(finding: Finding) -> Status:
    if finding.needs_handler:
        return "missing"
    if finding.kind == "opset":
        return "opset"
    if finding.kind != "unsupported":
        return "constraint"
    if any(is_standard(finding.op, framework) for framework in FRAMEWORKS):
        return "avoidable"
    return "custom"
