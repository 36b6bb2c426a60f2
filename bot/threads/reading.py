"""What a thread's text says: the ops that fail or are asked for, the version, the opset and the links."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

from bot.converters.common.messages import Logs, Mention
from bot.converters.table import CONVERTERS
from bot.core.graph import Framework
from bot.core.prepared import Request, split_names
from bot.core.registry import Registry
from bot.core.text import code, listing
from bot.downloads.links import GITHUB, Link, find_links
from bot.downloads.urls import URL
from bot.threads.commands import TriageCommand, triage_command
from bot.threads.logs import LOG_LINE, Run, Runs, candidates, read_run
from bot.threads.phrases import OTHER_TOOL
from bot.threads.plain import plain
from bot.threads.prose import requested_ops
from bot.threads.thread import Thread, visible
from bot.threads.topic import Topic, topic

CODE_BLOCK = re.compile(r"(?ms)^ {0,3}(```|~~~)[^`\n]*+$.*?(?:^ {0,3}\1|\Z)")
QUOTE = re.compile(r"(?m)^ {0,3}>.*")
SCREENSHOT = re.compile(r"!\[|<img ")
UNSUPPORTED_OP = re.compile(r"(?i)unsupported op|\bop(?:erator)?s? (?:is |are )?not supported")
CLAUSE_END = re.compile(r"[,;(]| - | (?:as|because|since|to|so|for better) ")
MODEL_WORD = re.compile(r"(?i)model|graph|network|onnx|\.pb\b|模型|モデル")


class Reading(NamedTuple):
    converter: str | None = None  # whose messages and version were looked for
    mentions: tuple[Mention, ...] = ()  # one for each op
    version: str | None = None
    opset: int | None = None
    links: tuple[Link, ...] = ()
    doubtful_links: tuple[Link, ...] = ()  # neither their names nor the text suggest a model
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
    attached: tuple[Runs, ...] = ()
    is_reporters: bool = True


def read_thread(
    thread: Thread, registries: Sequence[Registry], server_url: str = GITHUB, attached_logs: Mapping[str, Runs] = {}
) -> Reading:
    """`attached_logs` holds what each attached log says, by `Link.identity`."""
    title = plain(thread.title)
    passages = list(_passages(thread, server_url, attached_logs))
    links = find_links("\n".join(visible(post.body) for post in thread.heard), server_url)
    commands = [command for post in thread.heard if (command := triage_command(post.body))]
    readings = [_read_as(name, registry, title, passages) for name, registry in candidates(registries).items()]
    reading = max(readings, key=lambda reading: (len(reading.mentions), bool(reading.version)))
    said = "\n".join([title, *(passage.said for passage in passages)])
    if not (commands or reading.topic == "failure" or MODEL_WORD.search(said)):
        reading = reading._replace(doubtful_links=tuple(link for link in links if not link.is_named))
        links = [link for link in links if link.is_named]
    reading = reading._replace(links=tuple(links))
    if commands:
        return _obeying(commands[-1], reading, [registry.backend for registry in registries])
    return reading


def _obeying(command: TriageCommand, reading: Reading, backends: Sequence[str]) -> Reading:
    """The options of a `/triage` replace those of the reporter's command."""
    given = {name: value for name, value in command.request._asdict().items() if value}
    if command.backend not in (None, *backends):
        problem = f"I left out {code(f'--backend {command.backend}')}: choose {listing(map(code, backends), 'or')}."
        command = command._replace(backend=None, problem=problem)
    return reading._replace(
        request=reading.request._replace(**given), backend=command.backend or reading.backend, command=command
    )


def _passages(thread: Thread, server_url: str, attached_logs: Mapping[str, Runs]) -> Iterator[_Passage]:
    for number, post in enumerate(thread.heard):
        body = visible(post.body)
        addresses = [link.identity for link in find_links(body, server_url)]
        attached = tuple(attached_logs[address] for address in addresses if address in attached_logs)
        printed = plain(URL.sub("", body))
        if post.role != "reporter" and number:
            yield _Passage(printed, said="", prose="", attached=attached, is_reporters=False)
            continue
        if number:  # a comment may quote anyone, the bot included
            body = QUOTE.sub("", body)
        own = URL.sub("", body)
        yield _Passage(printed, said=plain(own), prose=_prose(own), attached=attached)


def _prose(markdown: str) -> str:
    text = re.sub(r"`[^`\n]*+`", lambda span: LOG_LINE.sub("", span[0]), CODE_BLOCK.sub("", markdown))
    return LOG_LINE.sub("", plain(text))


def _read_as(converter: str, registry: Registry, title: str, passages: list[_Passage]) -> Reading:
    logs = CONVERTERS[converter].load_logs()
    passages = [_Passage(title, title, ""), *passages]
    said = "\n".join(passage.said for passage in passages)
    runs = [_run_in(passage, converter, registry) for passage in passages]
    whole = reduce(Run.followed_by, runs)
    version, opset = None, None
    mentions: dict[str, Mention] = {}
    for run in runs:  # a later one replaces an earlier one
        version, opset = run.version or version, run.opset or opset
        mentions |= {mention.op: mention._replace(version=version, opset=opset) for mention in run.mentions}
    reported = [mentions[op] for op in sorted(mentions)]
    if topic(title, "") != "elsewhere":
        reported += _requests(title, passages, logs.frameworks(said), reported)
    elif not reported:  # "Support for Erfc, as the workaround is slow"
        reported = _asked_outright(title, logs.frameworks(said))
    subject = _subject(title, said, logs, whole)
    if reported:
        subject = "failure"
    is_pictured = SCREENSHOT.search(said) and UNSUPPORTED_OP.search(said)
    return Reading(
        converter=converter,
        mentions=tuple(m._replace(version=m.version or version, opset=m.opset or opset) for m in reported),
        version=version,
        opset=opset,
        request=Request(
            opset=opset,
            inputs=split_names(whole.options.get("inputs", "")),
            outputs=split_names(whole.options.get("outputs", "")),
            signature=whole.options.get("signature"),
        ),
        backend=whole.options.get("backend") or next((m.backend for m in reported if m.backend), None),
        model_format=whole.model_format,
        topic=subject,
        hides_an_op=not reported and subject == "failure" and bool(is_pictured or whole.has_refusal),
    )


def _subject(title: str, said: str, logs: Logs, run: Run) -> Topic:
    subject = topic(title, said)
    if subject == "elsewhere":
        return subject
    if run.has_failed:
        return "failure"
    if not logs.frameworks(said):
        return "aside"
    return subject


def _run_in(passage: _Passage, converter: str, registry: Registry) -> Run:
    run = read_run(converter, registry, printed=passage.printed, said=passage.said)
    for log in passage.attached:
        attached = log.get(converter, Run())
        if not passage.is_reporters:
            attached = attached.without_statements()
        run = run.followed_by(attached)
    return run


def _asked_outright(title: str, frameworks: Sequence[Framework]) -> list[Mention]:
    """The ops that the title's first clause asks for, where only the rest of it is about another topic."""
    request = CLAUSE_END.split(title, maxsplit=1)[0]
    if topic(request, "") == "elsewhere" or OTHER_TOOL.search(title):
        return []
    for framework in frameworks:
        if found := {m.op: m for m in requested_ops(request, framework, is_title=True, loosely=False)}:
            return list(found.values())
    return []


def _requests(
    title: str, passages: list[_Passage], frameworks: Sequence[Framework], logged: list[Mention]
) -> list[Mention]:
    """The ops that sentences ask for. Exact names are tried before loose ones; the first framework with any wins."""
    sentences = [passage.prose for passage in passages]
    if OTHER_TOOL.search(title):  # then "X is not supported" is said of that tool
        sentences = []
    attempts = list(product((False, True), frameworks))
    if logged:
        attempts = [(False, framework) for framework in dict.fromkeys(mention.framework for mention in logged)]
    found: dict[str, Mention] = {}
    for loosely, framework in attempts:
        for position, text in enumerate([title, *sentences]):
            for mention in requested_ops(text, framework, is_title=position == 0, loosely=loosely):
                found.setdefault(mention.op, mention)
        if found:
            break
    # People write `TopK` for the `TopKV2` in their log.
    known = {name for mention in logged for name in (mention.op, re.sub(r"V\d$", "", mention.op))}
    return [mention for op, mention in found.items() if op not in known]
