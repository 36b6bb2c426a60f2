"""What the bot's earlier reply found behind a link.

A reply's marker keeps that. Replies of release 0.1 have no such field, so theirs is read from their text. The patterns
here describe those stored comments, and do not follow today's templates.
"""

import re
from collections.abc import Collection, Iterator

from bot.core.text import code
from bot.downloads.links import Link
from bot.triage import marker
from bot.triage.answers import Status
from bot.triage.records import Record, key_of, unpack
from bot.triage.sections import Section

# A bold headline, or another line with which a part of the reply opens.
PART_START = re.compile(
    r"(?m)^(?=\*\*|I did not read `|<details><summary>[\d,]+ more files?<|Also about `|<sub>|I left out `--"
    r"|(?:To have the requirements checked, a|A)ttach the model as a zip)"
)
# **2 blockers in `m.zip/a.pb`** (tf2onnx 1.17.0, opset 15).
MODEL_HEADLINE = re.compile(
    r"\*\*(?:[\d,]+ blockers? in|No known blockers found in|(?P<unreadable>I could not scan)"
    r"|Upgrade: your .{1,80}? cannot convert (?P<outgrown>.+?) in) (?P<fence>`+) ?(?P<name>.+?) ?(?P=fence)\.?\*\*"
)
NOT_BLOCKERS = re.compile(r"Apart from the conversion|that the file cannot decide")
# | `Erfc` | `y` | No handler | ... |    or    **Upgrade: `OnesLike` has had a handler since tf2onnx 1.16.0.**
FINDING = re.compile(r"(?m)^(?:\| |\*\*(?:Upgrade: )?)(?P<ops>(?:`[^`\n]+`(?:, | and )?)+)(?P<verdict>.*)")
STATUS_SIGNS: tuple[tuple[str, Status], ...] = (
    (r"[Hh]as had a handler|[Hh]as a handler (?:in the current|at opset)|lready has a handler", "supported"),
    (r"[Nn]eeds opset", "opset"),
    (r"does not define", "custom"),
    (r"but it fails on|may not cover every use|\.py:\d", "constraint"),
)


def recall(reply: str | None, link: Link, ops_in_text: Collection[str]) -> Record:
    if reply is None:
        return Record()
    if field := marker.kept(reply):
        return unpack(field).get(key_of(link), Record())
    parts = [_balanced(part) for part in PART_START.split(reply)]
    sections = [section for section in _model_sections(parts, reply) if f"{section.name}/".startswith(f"{link.name}/")]
    if link.is_log and f"I did not read {code(link.name)}" not in reply:
        sections += [section for section in _answers(parts, reply) if set(section.blockers) - set(ops_in_text)]
    return Record(sections=tuple(sections))


def _balanced(part: str) -> str:
    """The last of the folded files ends with the fold's closing tag."""
    if part.count("\n</details>") > part.count("\n<details>"):
        part = part.rpartition("</details>")[0]
    return part.strip() + "\n"


def _model_sections(parts: list[str], reply: str) -> Iterator[Section]:
    for part in parts:
        if headline := MODEL_HEADLINE.match(part):
            outgrown: dict[str, Status] = dict.fromkeys(_names(headline["outgrown"] or ""), "supported")
            yield Section(
                name=headline["name"],
                blockers=outgrown | _statuses(NOT_BLOCKERS.split(part)[0], reply),
                backend=marker.backend_of(reply),
                is_graph=not headline["unreadable"],
                is_unreadable=bool(headline["unreadable"]),
                text=part,
            )


def _answers(parts: list[str], reply: str) -> Iterator[Section]:
    """The part on the ops in logs, which does not say which log named which."""
    for part in parts:
        if part.startswith("**") and not MODEL_HEADLINE.match(part):
            yield Section(name="", blockers=_statuses(part, reply), is_graph=False, text=part)


def _statuses(text: str, reply: str) -> dict[str, Status]:
    missing = marker.missing_ops(reply)
    statuses: dict[str, Status] = {}
    for finding in FINDING.finditer(text):
        signs = (status for pattern, status in STATUS_SIGNS if re.search(pattern, finding["verdict"]))
        status: Status = next(signs, "unknown")
        for op in _names(finding["ops"]):
            statuses[op] = status
            if op in missing:
                statuses[op] = "missing"
    return statuses


def _names(markdown: str) -> list[str]:
    return re.findall("`([^`]+)`", markdown)
