"""What a thread's text says: the ops that fail or are asked for, the version, the opset and the links."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from bot.converters import converters
from bot.prepared import Request, split_names
from bot.registry import Registry
from bot.text import code, listing
from bot.threads.commands import TriageCommand, triage_command
from bot.threads.formats import Logs, Mention, logs_of, matches
from bot.threads.links import GITHUB, URL, Link, find_links
from bot.threads.plain import plain
from bot.threads.prose import OTHER_TOOL, requested_ops
from bot.threads.thread import Thread, visible
from bot.threads.topic import Topic, topic
from bot.threads.versions import stated_opset, stated_version

CODE_BLOCK = re.compile(r"(?ms)^ {0,3}(```|~~~)[^`\n]*+$.*?(?:^ {0,3}\1|\Z)")
LOG_LINE = re.compile(r"(?m)^.*\b(?:ERROR|WARN|WARNING|INFO|[A-Z]\w{1,40}(?:Error|Warning):|File \"|raise \w).*$")
QUOTE = re.compile(r"(?m)^ {0,3}>.*")
SCREENSHOT = re.compile(r"!\[|<img ")
UNSUPPORTED_OP = re.compile(r"(?i)unsupported op|\bop(?:erator)?s? (?:is |are )?not supported")
MODEL_WORD = re.compile(r"(?i)model|graph|network|onnx|\.pb\b|模型|モデル")


class Reading(NamedTuple):
    converter: str | None = None  # whose messages and version were looked for
    mentions: tuple[Mention, ...] = ()  # one for each op
    version: str | None = None
    opset: int | None = None
    links: tuple[Link, ...] = ()
    request: Request = Request()  # from the reporter's command line, and over it from `/triage`
    backend: str | None = None
    model_format: str | None = None
    command: TriageCommand | None = None
    topic: Topic = "unstated"
    hides_an_op: bool = False  # an op failed, and the text does not say which

    @property
    def ops(self) -> list[str]:
        return [mention.op for mention in self.mentions]

    def to_dict(self) -> dict[str, Any]:
        links = [link.url for link in self.links if not link.is_log]
        return {"ops": self.ops, "version": self.version, "opset": self.opset, "links": links}


class _Passage(NamedTuple):
    """One post, with the logs attached to it."""

    printed: str  # all of it, where a converter's messages are looked for
    said: str  # the reporter's own statements: a maintainer's "try opset 16" is not a run
    prose: str  # those without code and logs


def read_thread(
    thread: Thread, registries: Sequence[Registry], server_url: str = GITHUB, attached_logs: Mapping[str, str] = {}
) -> Reading:
    """`attached_logs` holds the text of each attached log by its link."""
    title = plain(thread.title)
    passages = list(_passages(thread, server_url, attached_logs))
    links = find_links("\n".join(visible(post.body) for post in thread.heard), server_url)
    commands = [command for post in thread.heard if (command := triage_command(post.body))]
    readings = [_read_as(name, registry, title, passages) for name, registry in _candidates(registries).items()]
    reading = max(readings, key=lambda reading: (len(reading.mentions), bool(reading.version)))
    said = "\n".join([title, *(passage.said for passage in passages)])
    if not (commands or reading.topic == "failure" or MODEL_WORD.search(said)):
        links = [link for link in links if link.is_named]
    if not commands:
        return reading._replace(links=tuple(links))
    command = commands[-1]
    request = reading.request._replace(**{name: value for name, value in command.request._asdict().items() if value})
    backends = [registry.backend for registry in registries]
    if command.backend not in (None, *backends):
        problem = f"I left out {code(f'--backend {command.backend}')}: choose {listing(map(code, backends), 'or')}."
        command = command._replace(backend=None, problem=problem)
    backend = command.backend or reading.backend
    return reading._replace(links=tuple(links), request=request, backend=backend, command=command)


def _candidates(registries: Sequence[Registry]) -> dict[str, Registry]:
    """The chosen converters, each with its default registry. For a plain list of ops, any may be meant."""
    known = {registry.converter: registry for registry in reversed(registries) if registry.converter in converters()}
    return known or dict.fromkeys(converters(), registries[0])


def _passages(thread: Thread, server_url: str, attached_logs: Mapping[str, str]) -> Iterator[_Passage]:
    for number, post in enumerate(thread.heard):
        body = visible(post.body)
        logs = [attached_logs[link.url] for link in find_links(body, server_url) if link.url in attached_logs]
        printed = "\n".join(map(plain, [URL.sub("", body), *logs]))
        if post.role != "reporter" and number:
            yield _Passage(printed, "", "")
            continue
        own = URL.sub("", QUOTE.sub("", body) if number else body)  # a comment may quote anyone, the bot included
        yield _Passage(printed, "\n".join(map(plain, [own, *logs])), _prose(own))


def _prose(markdown: str) -> str:
    text = re.sub(r"`[^`\n]*+`", lambda span: LOG_LINE.sub("", span[0]), CODE_BLOCK.sub("", markdown))
    return LOG_LINE.sub("", plain(text))


def _read_as(converter: str, registry: Registry, title: str, passages: list[_Passage]) -> Reading:
    logs = logs_of(converter)
    passages = [_Passage(title, title, ""), *passages]
    said = "\n".join(passage.said for passage in passages)
    subject = topic(title, said)
    if subject != "elsewhere" and not logs.frameworks(said):
        subject = "aside"
    version, opset = None, None
    mentions: dict[str, Mention] = {}
    for passage in passages:
        version = (
            _last(logs.banners.get("version"), passage.printed) or stated_version(passage.said, logs.names) or version
        )
        opset = int(_last(logs.banners.get("opset"), passage.printed) or 0) or stated_opset(passage.said) or opset
        # A later run replaces an earlier one; within a run, the first message about an op says the most.
        for mention in reversed(list(logs.mentions(passage.printed, registry))):
            mentions[mention.op] = mention._replace(version=version, opset=opset)
    reported = [mentions[op] for op in sorted(mentions)]
    if topic(title, "") != "elsewhere":
        reported += _requests(logs, title, passages, said, reported)
    inputs, outputs, signature, backend = (
        _last(logs.options.get(name), said) for name in ("inputs", "outputs", "signature", "backend")
    )
    is_pictured = subject == "failure" and SCREENSHOT.search(said) and UNSUPPORTED_OP.search(said)
    return Reading(
        converter,
        tuple(m._replace(version=m.version or version, opset=m.opset or opset) for m in reported),
        version,
        opset,
        request=Request(opset, split_names(inputs or ""), split_names(outputs or ""), signature),
        backend=backend or next((mention.backend for mention in reported if mention.backend), None),
        model_format=next((name for name, pattern in logs.model_formats.items() if _last(pattern, said)), None),
        topic="failure" if reported else subject,
        hides_an_op=not reported and subject == "failure" and bool(is_pictured or _last(logs.refusals, said)),
    )


def _requests(logs: Logs, title: str, passages: list[_Passage], said: str, logged: list[Mention]) -> list[Mention]:
    texts = [(title, True)]
    if not OTHER_TOOL.search(title):  # else "X is not supported" is said of that tool
        texts += [(passage.prose, False) for passage in passages]
    frameworks = dict.fromkeys(mention.framework for mention in logged) or logs.frameworks(said)
    found: dict[str, Mention] = {}
    for loosely in (False,) if logged else (False, True):
        for framework in frameworks if not found else ():
            for text, is_title in texts:
                for mention in requested_ops(text, framework, is_title=is_title, loosely=loosely):
                    found.setdefault(mention.op, mention)
    # People write `TopK` for the `TopKV2` in their log.
    known = {name for mention in logged for name in (mention.op, re.sub(r"V\d$", "", mention.op))}
    return [mention for op, mention in found.items() if op not in known]


def _last(pattern: str | None, text: str) -> str | None:
    found = [match[match.lastindex or 0] for match in matches(pattern, text)] if pattern else []
    return found[-1].strip("'\".") if found else None
