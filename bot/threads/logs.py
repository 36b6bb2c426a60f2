"""What a converter's output says, whether it was pasted or attached."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bot.converters.common.exceptions import last_error
from bot.converters.common.messages import Logs, Mention, matches
from bot.converters.table import CONVERTERS
from bot.core.registry import Registry
from bot.threads.topic import topic
from bot.threads.versions import stated_opset, stated_version

# `12:00 - ERROR - ...`, `ValueError: ...`, `File "convert.py", line 3` or `raise err`
LOG_LINE = re.compile(r"(?m)^.*\b(?:ERROR|WARN|WARNING|INFO|[A-Z]\w{1,40}(?:Error|Warning):|File \"|raise \w).*$")
ENDING_LENGTH = 2**15  # the characters of a log by which its outcome is judged


class Run(NamedTuple):
    """What a text says of one converter's run."""

    mentions: tuple[Mention, ...] = ()  # one for each op
    printed_version: str | None = None  # in the converter's banner
    printed_opset: int | None = None
    stated_version: str | None = None  # anywhere else
    stated_opset: int | None = None
    options: Mapping[str, str] = {}  # of the command, by the names in `Logs.options`
    model_format: str | None = None
    has_refusal: bool = False  # an error that names no op
    has_failed: bool = False  # known only of an attached log
    error: str | None = None  # the line that says what went wrong
    is_converters_error: bool = False  # a traceback leads through the converter's code
    other_options: str | None = None  # of the last command, with spaces between: those that a scan knows nothing of
    printed_backend: str | None = None
    known_errors: Mapping[str, str] = {}  # of an attached log: the lines that match, by the entry's name

    @property
    def version(self) -> str | None:
        return self.printed_version or self.stated_version

    @property
    def opset(self) -> int | None:
        return self.printed_opset or self.stated_opset

    def followed_by(self, later: "Run") -> "Run":
        """The first message about an op says the most, the last banner or option counts, and the first statement."""
        mentions = {mention.op: mention for mention in (*later.mentions, *self.mentions)}
        for mention in later.mentions:
            if mention.error and mentions[mention.op] == mention._replace(error=None):
                mentions[mention.op] = mention  # the earlier text ended in the middle of this traceback
        return Run(
            mentions=tuple(mentions.values()),
            printed_version=later.printed_version or self.printed_version,
            printed_opset=later.printed_opset or self.printed_opset,
            stated_version=self.stated_version or later.stated_version,
            stated_opset=self.stated_opset or later.stated_opset,
            options={**self.options, **later.options},
            model_format=self.model_format or later.model_format,
            has_refusal=self.has_refusal or later.has_refusal,
            has_failed=self.has_failed or later.has_failed,
            error=later.error or self.error,
            is_converters_error=self.is_converters_error or later.is_converters_error,
            other_options=later.other_options or self.other_options,
            printed_backend=later.printed_backend or self.printed_backend,
            known_errors=later.known_errors or self.known_errors,
        )

    def without_statements(self) -> "Run":
        """For a maintainer's log, whose command is not the reporter's."""
        return Run(mentions=self.mentions, printed_version=self.printed_version, printed_opset=self.printed_opset)


Runs = Mapping[str, Run]  # one log, as each converter that may have printed it would mean it


def candidates(registries: Iterable[Registry]) -> dict[str, Registry]:
    """The chosen converters, each with its default registry. For a plain list of ops, any may be meant."""
    chosen = list(registries)
    known = {registry.converter: registry for registry in reversed(chosen) if registry.converter in CONVERTERS}
    return known or dict.fromkeys(CONVERTERS, chosen[0])


def logs_of(registry: Registry) -> Logs:
    if registry.converter in CONVERTERS:
        return CONVERTERS[registry.converter].load_logs()
    return Logs(names=re.escape(registry.converter), mentions=lambda *_: (), frameworks=lambda _: ())


def read_run(converter: str, registry: Registry, *, printed: str, said: str) -> Run:
    """Both are `plain` text. Messages are looked for in `printed`, and statements and commands in `said`."""
    logs = CONVERTERS[converter].load_logs()
    mentions: dict[str, Mention] = {}
    for mention in logs.mentions(printed, registry):
        mentions.setdefault(mention.op, mention)
    return Run(
        mentions=tuple(mentions.values()),
        printed_version=_last(logs.banners.get("version"), printed),
        printed_opset=_printed_opset(logs, printed),
        stated_version=stated_version(said, logs.names),
        stated_opset=stated_opset(said),
        options={name: value for name, pattern in logs.options.items() if (value := _last(pattern, said))},
        model_format=next((name for name, pattern in logs.model_formats.items() if _last(pattern, said)), None),
        has_refusal=bool(_last(logs.refusals, said)),
        error=last_error(said),
        other_options=_other_options(logs, said),
        is_converters_error=bool(re.search(rf"[/\\]{converter}[/\\][\w/\\]{{1,80}}\.py", said)),
        printed_backend=next((name for name, sign in logs.backend_signs.items() if re.search(sign, said)), None),
    )


def read_log(parts: Iterable[str], registries: Iterable[Registry], *, is_surely_log: bool) -> tuple[Runs, str] | None:
    """What a file says, and its last part. None if it is no log, but labels or the like.

    `parts` are its overlapping pieces, as `plain` text.
    """
    readers = candidates(registries)
    runs = dict.fromkeys(readers, Run())
    is_log = is_surely_log
    part = ""
    for part in parts:
        is_log = is_log or bool(LOG_LINE.search(part))
        for converter, registry in readers.items():
            run = read_run(converter, registry, printed=part, said=part)
            runs[converter] = runs[converter].followed_by(run)
    ending = part[-ENDING_LENGTH:]
    if topic("", ending) == "failure":
        runs = {
            name: run._replace(has_failed=bool(CONVERTERS[name].load_logs().frameworks(ending)))
            for name, run in runs.items()
        }
    if is_log or any(run.mentions for run in runs.values()):
        return runs, part
    return None


def _other_options(logs: Logs, text: str) -> str | None:
    if logs.command is None:
        return None
    # A command goes on over the lines that end with a backslash.
    commands = re.findall(rf"\b(?:{logs.command})((?: \\\n| )-(?:\\\n|.){{1,4000}})", text)
    if not commands:
        return None
    given = re.findall(r"(?<!\S)--?[A-Za-z][\w-]{0,80}", commands[-1])
    return " ".join(dict.fromkeys(option for option in given if option not in logs.minded_options.split())) or None


def _printed_opset(logs: Logs, text: str) -> int | None:
    digits = _last(logs.banners.get("opset"), text)
    if digits and int(digits):
        return int(digits)
    return None


def _last(pattern: str | None, text: str) -> str | None:
    """The last match's group, or the whole match if the pattern has none."""
    if pattern is None:
        return None
    found = list(matches(pattern, text))
    if not found:
        return None
    return found[-1][found[-1].lastindex or 0].strip("'\".")
