"""What a thread's text says: the ops that fail or are asked for, the version, the opset and the links."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from bot.threads.prose import named_ops, ops_in_form, requested_ops
from bot.threads.raised import raised_in
from bot.threads.thread import Thread, visible
from bot.threads.topic import Topic, topic

CODE_BLOCK = re.compile(r"(?ms)^ {0,3}(```|~~~)[^`\n]*+$.*?(?:^ {0,3}\1|\Z)")
QUOTE = re.compile(r"(?m)^ {0,3}>.*")
SCREENSHOT = re.compile(r"!\[|<img ")
# A line of a log that may be an error, although it does not say so: "Depth of input (20) is not a multiple of..."
COMPLAINT = re.compile(r"(?im)^(?![$#>]|if |assert |raise )[^\n=]{0,200}\b(?:not|cannot|must|failed|invalid)\b.{0,200}")
MIN_COMPLAINT_WORDS = 4  # fewer are a status, such as "not ok"
MAX_NAMED_OPS = 3  # a text that names more describes a model, not a failure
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
    title: str = ""
    said: str = ""  # the title and the reporter's posts, as `plain` text
    run: Run = Run()  # all that the reporter's posts and logs say
    has_screenshot: bool = False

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
    pasted: str = ""  # the reporter's blocks of code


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
    if command.backend not in (None, *backends):
        problem = f"I left out {code(f'--backend {command.backend}')}: choose {listing(map(code, backends), 'or')}."
        command = command._replace(backend=None, problem=problem)
    return reading._replace(
        request=reading.request.overridden_by(command.request),
        backend=command.backend or reading.backend,
        command=command,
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
        pasted = plain("\n".join(block[0].partition("\n")[2] for block in CODE_BLOCK.finditer(own)))
        yield _Passage(printed, said=plain(own), prose=_prose(own), attached=attached, pasted=pasted)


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
        for mention in run.mentions:
            mentions[mention.op] = mention._replace(version=version, opset=opset)
    subject = _subject(title, said, logs, whole)
    if subject == "failure" and not whole.error:
        whole = whole._replace(error=_complaint(passages))
    reported = _with_error([mentions[op] for op in sorted(mentions)], whole.error)
    if not reported and logs.frameworks(said) and (raised := raised_in(f"{said}\n{whole.error or ''}", registry)):
        reported = [raised]
    if not reported:
        reported = _in_sentences(passages, logs, subject, whole.error)
    if reported:
        subject = "failure"
    has_screenshot = bool(SCREENSHOT.search(said))
    is_pictured = has_screenshot and UNSUPPORTED_OP.search(said)
    return Reading(
        converter=converter,
        mentions=tuple(m._replace(version=m.version or version, opset=m.opset or opset) for m in reported),
        version=version,
        opset=opset,
        request=_request(whole.options, opset),
        backend=whole.options.get("backend") or next((m.backend for m in reported if m.backend), None),
        model_format=whole.model_format,
        topic=subject,
        hides_an_op=not reported and subject == "failure" and bool(is_pictured or whole.has_refusal),
        title=title,
        said=said,
        run=whole,
        has_screenshot=has_screenshot,
    )


def _request(options: Mapping[str, str], opset: int | None) -> Request:
    def names(option: str) -> tuple[str, ...]:
        return split_names(options.get(option, ""))

    shapes = [word.strip("'\"\\,") for word in options.get("input_shapes", "").split()]
    return Request(
        opset=opset,
        inputs=names("inputs"),
        outputs=names("outputs"),
        signature=options.get("signature"),
        extra_opsets=names("extra_opsets"),
        custom_ops=names("custom_ops"),
        ignore_default=names("ignore_default"),
        use_default=names("use_default"),
        input_shapes=tuple(filter(None, shapes)),
        batch_size=int(options.get("batch_size", 0)) or None,
    )


def _complaint(passages: list[_Passage]) -> str | None:
    lines = [match[0] for passage in passages for match in COMPLAINT.finditer(passage.pasted)]
    sentences = [line for line in lines if len(line.split()) >= MIN_COMPLAINT_WORDS]
    return next(reversed(sentences), None)


def _with_error(mentions: list[Mention], error: str | None) -> list[Mention]:
    """People quote the failed node in the title or in one block, and its error in another."""
    if len(mentions) == 1 and mentions[0].cause == "refused" and not mentions[0].error:
        return [mentions[0]._replace(error=error)]
    return mentions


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


def _in_sentences(passages: list[_Passage], logs: Logs, subject: Topic, error: str | None) -> list[Mention]:
    """The ops that the title and the prose ask for or blame. They count only where no log names an op."""
    title = passages[0].said
    frameworks = logs.frameworks("\n".join(passage.said for passage in passages))
    if topic(title, "") == "elsewhere":  # "Support for Erfc, as the workaround is slow"
        return _asked_outright(title, frameworks)
    prose = "\n\n".join(passage.prose for passage in passages)
    if OTHER_TOOL.search(title):  # then "X is not supported" is said of that tool
        return _requests(title, "", logs, frameworks)
    found = _requests(title, prose, logs, frameworks)
    if not found and subject == "failure":
        found = _named(title, prose, frameworks)
    if len(found) == 1 and found[0].cause != "requested":
        return [found[0]._replace(error=error)]
    return found


def _requests(title: str, prose: str, logs: Logs, frameworks: Sequence[Framework]) -> list[Mention]:
    """Exact names are tried before loose ones; the first framework with any wins."""
    for loosely, framework in product((False, True), frameworks):
        found = _requested(title, prose, framework, loosely)
        if found and not loosely:  # a loose name may stand in the same list: "Tile, leakyRelu and Erfc"
            found += _requested(title, prose, framework, loosely=True)
        if not found and loosely and logs.request_heading:
            found += ops_in_form(f"{title}\n{prose}", logs.request_heading, framework)
        if found:
            return _first_of_each(found)
    return []


def _requested(title: str, prose: str, framework: Framework, loosely: bool) -> list[Mention]:
    return [
        *requested_ops(title, framework, is_title=True, loosely=loosely),
        *requested_ops(prose, framework, is_title=False, loosely=loosely),
    ]


def _named(title: str, prose: str, frameworks: Sequence[Framework]) -> list[Mention]:
    for framework in frameworks:
        found = _first_of_each(named_ops(title, framework, is_title=True))
        if 0 < len(found) <= MAX_NAMED_OPS:
            return found
        found = _first_of_each(named_ops(prose, framework, is_title=False))
        if len(found) == 1:
            return found
    return []


def _first_of_each(mentions: Iterable[Mention]) -> list[Mention]:
    by_op: dict[str, Mention] = {}
    for mention in mentions:
        by_op.setdefault(mention.op, mention)
    return list(by_op.values())
