"""What a reply keeps of each link, so that its findings can stand while the link's host is down."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from bot.converters.common.messages import Mention
from bot.downloads.links import Link
from bot.threads.logs import Run
from bot.triage.packing import from_word, to_word
from bot.triage.results import Skipped
from bot.triage.sections import Section

NOTHING = "none"


class Record(NamedTuple):
    """Comments store these by field name, as they do `Section`, `Run`, `Mention` and `Skipped`: rename no field."""

    sections: tuple[Section, ...] = ()
    runs: Mapping[str, Run] = {}
    skipped: tuple[Skipped, ...] = ()

    @property
    def has_findings(self) -> bool:
        return bool(self.sections or self.runs)


def key_of(link: Link) -> str:
    """A digest, since an address can hold a key to the file."""
    return hashlib.sha256(link.identity.encode(errors="replace")).hexdigest()[:16]


def pack(records: Mapping[str, Record]) -> str:
    if not records:
        return NOTHING
    document = json.dumps(_by_name(records), separators=(",", ":"))
    return to_word(document.encode())


def unpack(field: str) -> dict[str, Record]:
    """Empty if the field was damaged, as by an edit of the comment."""
    try:
        document = from_word(field)
        return {key: _record(fields) for key, fields in json.loads(document).items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}


def _by_name(value: Any) -> Any:
    """JSON would write a named tuple as a list."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {name: _by_name(item) for name, item in value.items()}
    if isinstance(value, tuple):
        return [_by_name(item) for item in value]
    return value


def _record(fields: dict[str, Any]) -> Record:
    return Record(
        sections=tuple(_section(section) for section in fields["sections"]),
        runs={converter: _run(run) for converter, run in fields["runs"].items()},
        skipped=tuple(Skipped(**skipped) for skipped in fields["skipped"]),
    )


def _section(fields: dict[str, Any]) -> Section:
    section = Section(**fields)
    return section._replace(outgrown=tuple(section.outgrown), failing_when_run=tuple(section.failing_when_run))


def _run(fields: dict[str, Any]) -> Run:
    return Run(**fields)._replace(mentions=tuple(Mention(**mention) for mention in fields["mentions"]))
