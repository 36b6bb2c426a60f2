"""What to say about an op that a log or a request names, judged by the reporter's release and the current source."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from packaging.version import InvalidVersion, Version

from bot.analyzers.support import missing_handler
from bot.analyzers.wrong_fixes import custom_op, wrong_fix
from bot.catalog.choice import Choice
from bot.catalog.history import default_opset, first_release, history
from bot.conditions.wording import has_plain_words, is_mere_count
from bot.converters.common.messages import Mention
from bot.converters.table import CONVERTERS
from bot.core.errors import OptriageError
from bot.core.registry import Registry
from bot.core.text import code
from bot.definitions import FRAMEWORK_NAMES, op_names
from bot.explain import Constraint, explain, op_definition, spelling
from bot.templates import shortened
from bot.threads.logs import logs_of
from bot.threads.reading import Reading

# avoidable: a handler is the wrong fix. unknown: the text alone does not explain the failure.
Status = Literal["missing", "constraint", "opset", "custom", "avoidable", "supported", "unknown"]
COMMON_STEMS = {
    *("attri", "cases", "dimen", "input", "must", "only", "outpu", "shape", "some", "tenso", "than", "that", "type"),
    *("value", "when", "with"),
}


class Answer(NamedTuple):
    mention: Mention
    status: Status
    registry: Registry  # the one that it was judged against
    summary: str  # a predicate that follows the op's name
    advice: str | None = None
    since: str | None = None  # the release that added its handler
    upgrade: bool = False  # a later release than the reporter's is the fix, or may be
    opset: int | None = None  # the one to retry with
    constraints: tuple[Constraint, ...] = ()

    @property
    def op(self) -> str:
        return self.mention.op

    def advising(self, sentence: str) -> "Answer":
        if self.advice:
            return self._replace(advice=f"{self.advice} {sentence}")
        return self._replace(advice=sentence)

    @property
    def limits(self) -> list[Constraint]:
        """The constraints that tell a reader something."""
        defined = op_definition(self.op, self.registry)
        worded = [constraint for constraint in self.constraints if has_plain_words(constraint.guard, defined)]
        return [constraint for constraint in worded if not is_mere_count(constraint.guard)]

    @property
    def suspects(self) -> list[Constraint]:
        """The limits that share a word with the error."""
        error = _stems((self.mention.error or "").replace("dynamic", "constant"))
        return [limit for limit in self.limits if _stems(limit.text) & error]


def answer(mention: Mention, reading: Reading, registries: Sequence[Registry], offline: bool) -> Answer:
    readers = [registry for registry in registries if registry.reads(mention.framework)]
    if not readers:
        return _without_frontend(mention, registries[0])
    default = readers[0]
    if mention.cause == "refused":
        mention = mention._replace(op=_respelled(mention, default))
    # First the backend that printed the message, or else one that had the op in the reporter's release.
    readers.sort(key=lambda r: (r.backend != (mention.backend or reading.backend), not _had_handler(mention, r)))
    used = readers[0]
    if mention.cause == "unregistered":
        return _unregistered(mention, used)
    able = next((registry for registry in readers if registry.supports(mention.op)), None)
    if able is None:
        return _unhandled(mention, used)
    result = _handled(mention, able, offline)
    option = logs_of(able).backend_option
    if option is None:
        return result
    choosing = code(f"{option} {able.backend}")
    if able is not used:
        return Answer(
            mention=mention,
            status="supported",
            registry=able,
            summary=f"is not handled by the {code(used.backend)} backend",
            advice=f"Its handler is in the {code(able.backend)} backend: pass {choosing}.",
            since=result.since,
            upgrade=is_older(mention.version, result.since),
        )
    if not default.supports(mention.op):
        return result.advising(f"The default backend of {default.label} lacks it, so pass {choosing}.")
    return result


def _respelled(mention: Mention, registry: Registry) -> str:
    """A handler's own message may spell its op loosely: `GatherND` for `GatherNd`, `TopK` for `TopKV2`."""
    op = spelling(mention.op, op_names(mention.framework)) or mention.op
    return next((name for name in (op, f"{op}V2") if registry.supports(name)), op)


def _without_frontend(mention: Mention, registry: Registry) -> Answer:
    if fix := wrong_fix(mention.op, mention.framework):  # no other converter would take it either
        return Answer(mention, "avoidable", registry, fix.reason, advice=fix.advice)
    summary = f"comes from a {FRAMEWORK_NAMES[mention.framework]} model, for which {registry.label} has no frontend"
    return Answer(mention, "unknown", registry, summary, advice="Convert the model to ONNX first, and import that.")


def older_release(
    version: str | None, registry: Registry, offline: bool, *, is_checkout: bool = False
) -> Choice | None:
    """The reporter's release, if it was published before the current source. A checkout keeps its last one's number."""
    known = version in history(registry.converter).releases and registry.converter in CONVERTERS
    if not known or is_older(registry.version, version) or (version == registry.version and not is_checkout):
        return None
    return Choice(f"{registry.converter}=={version}", offline=offline)


def is_older(version: str | None, other: str | None) -> bool:
    with suppress(InvalidVersion):
        return bool(version and other and Version(version) < Version(other))
    return False


def _had_handler(mention: Mention, registry: Registry) -> bool:
    since = first_release(registry.converter, mention.op, registry.backend)
    return bool(since and mention.version and not is_older(mention.version, since))


def _unregistered(mention: Mention, registry: Registry) -> Answer:
    if fix := custom_op(mention.op, mention.framework, registry.converter):
        return Answer(mention, "custom", registry, f"{fix.reason}, so conversion never began", advice=fix.advice)
    summary = "is unknown to the TensorFlow that you convert with, so conversion never began"
    return Answer(mention, "avoidable", registry, summary, advice="Convert with the TensorFlow that saved the model.")


def _unhandled(mention: Mention, registry: Registry) -> Answer:
    op = mention.op
    if any(handler.domain and not handler.stub for handler in registry.handlers.get(op, ())):
        finding = missing_handler(op, registry, None)
        return Answer(mention, "opset", registry, f"is {finding.message}", advice=finding.advice)
    if fix := wrong_fix(op, mention.framework):
        return Answer(mention, "avoidable", registry, fix.reason, advice=fix.advice)
    if fix := custom_op(op, mention.framework, registry.converter):
        return Answer(mention, "custom", registry, fix.reason, advice=fix.advice)
    return Answer(mention, "missing", registry, f"has no handler in {registry.label}")


def _handled(mention: Mention, registry: Registry, offline: bool) -> Answer:
    """The current source has a handler. Why did the reporter's run not get through it?"""
    op, version = mention.op, mention.version
    since = first_release(registry.converter, op, registry.backend)
    opset = _opset_of_the_run(mention, registry)
    needed = _needed_opset(op, registry, opset)
    constraints = explain(op, registry, needed or opset or registry.default_opset).constraints
    known = Answer(mention, "supported", registry, "", since=since, constraints=constraints)
    if mention.cause == "refused":
        return _refused(known, opset, needed, offline)
    if mention.cause == "variant" and not is_older(version, since):
        summary = f"has a handler in {registry.label}, which may not cover every use"
        return known._replace(status="constraint", summary=summary)
    if not since and op not in registry.builtins and registry.backend in history(registry.converter).added:
        advice = f"No release that I know of has it, so install {registry.converter} from this repository."
        return _needing(known._replace(summary="has a handler in the current source", advice=advice), needed)
    is_explained_by_opset = needed and mention.opset
    if is_older(version, since) or (version is None and not is_explained_by_opset):
        return _needing(known._replace(summary=_since_when(known), upgrade=True), needed)
    if needed:
        return _opset_too_low(known, opset, needed)
    if mention.cause == "requested":
        return known._replace(summary=f"already has a handler in {registry.converter} {version}")
    return _handled_in_their_release_too(known, opset, offline)


def _opset_of_the_run(mention: Mention, registry: Registry) -> int | None:
    if not registry.target_opsets:
        return None
    if mention.opset is None and mention.version:
        return default_opset(registry.converter, mention.version)
    return mention.opset


def _needed_opset(op: str, registry: Registry, opset: int | None) -> int | None:
    """The lowest with a handler, if the run's has none."""
    if not registry.target_opsets or registry.handler(op, opset or logs_of(registry).oldest_opset):
        return None
    if handler := registry.first_handler(op, opset or 0):
        return handler.since
    return None


def _needing(known: Answer, needed: int | None) -> Answer:
    if needed is None:
        return known
    known = known.advising(f"It needs opset {needed} or higher.")
    if needed > (known.mention.opset or known.registry.default_opset or 0):
        return known._replace(opset=needed)
    return known


def _since_when(known: Answer) -> str:
    registry = known.registry
    if not known.since:
        return f"has a handler in {registry.label}"
    release = f"{registry.converter} {known.since}"
    if len(history(registry.converter).added) > 1:
        return f"has had a handler in the {code(registry.backend)} backend since {release}"
    return f"has had a handler since {release}"


def _opset_too_low(known: Answer, opset: int | None, needed: int) -> Answer:
    converter, version = known.registry.converter, known.mention.version
    used = f"{converter} {version} defaults to {opset}"
    if known.mention.opset:
        used = f"your run used {opset}"
    if known.since and not version:
        known = known.advising(f"Its handler came in {converter} {known.since}.")
    return known._replace(status="opset", summary=f"needs opset {needed}; {used}", opset=needed)


def _handled_in_their_release_too(known: Answer, opset: int | None, offline: bool) -> Answer:
    op, registry, version = known.op, known.registry, known.mention.version
    theirs = _their_registry(known, offline)
    if not is_older(version, registry.version) or (theirs and theirs.handler(op, opset)):
        summary = f"has a handler in {(theirs or registry).label}, so the log alone does not say why it was not used"
        return known._replace(status="unknown", summary=summary)
    known = known._replace(summary=f"has a handler in {registry.label}", upgrade=True)
    if opset:
        known = known._replace(summary=f"has a handler at opset {opset} in {registry.label}")
    if not theirs:
        advice = f"I could not check your {version}, so upgrading may or may not help."
        return known._replace(status="unknown", advice=advice)
    if opset and (handler := theirs.first_handler(op, opset)):
        return known.advising(f"Or stay on {version} and use opset {handler.since}.")
    return known


def _refused(known: Answer, opset: int | None, needed: int | None, offline: bool) -> Answer:
    mention, registry = known.mention, known.registry
    if opset is None:  # the run may well have had a handler
        needed = None
    pattern = logs_of(registry).asked_opset
    if pattern and (asked := re.search(pattern, mention.error or "")):
        needed = int(asked[1])
    if needed and registry.target_opsets and needed > (opset or 0):
        summary = f"needs opset {needed}"
        if opset:
            summary += f"; your run used {opset}"
        return known._replace(status="opset", summary=summary, opset=needed)
    where = "your model"
    if mention.node:
        where = f"node {code(shortened(mention.node))}"
    known = known._replace(status="constraint", summary=f"has a handler, but it fails on {where}")
    if opset:
        for since in sorted({h.since for h in registry.handlers.get(known.op, ()) if h.since > opset and not h.stub}):
            if lifted := _lifted(known, explain(known.op, registry, since).constraints):
                return known._replace(advice=f"Opset {since} may help, as it lifts a limit: {lifted}.", opset=since)
    theirs = _their_registry(known, offline)
    if theirs and is_older(theirs.version, registry.version):
        earlier = known._replace(constraints=explain(known.op, theirs, opset).constraints)
        if lifted := _lifted(earlier, known.constraints):
            advice = f"Upgrading may help, as {registry.label} lifts a limit of {theirs.version}: {lifted}."
            return known._replace(advice=advice, upgrade=True)
    if is_older(mention.version, registry.version) and not known.suspects:
        return known._replace(advice=f"You are on {mention.version}; try {registry.version} if you can.")
    return known


def _lifted(before: Answer, remaining: Sequence[Constraint]) -> str | None:
    kept = {constraint.text for constraint in remaining}
    return next((limit.text for limit in before.suspects if limit.text not in kept), None)


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"(?<![\w/])[a-z][a-z_]{3,}+(?![\w/])", text.lower())} - COMMON_STEMS


def _their_registry(known: Answer, offline: bool) -> Registry | None:
    mention = known.mention
    if choice := older_release(mention.version, known.registry, offline):
        with suppress(OptriageError):  # the answer is only less exact without it
            return choice._replace(backend=known.registry.backend).registry(mention.framework)
    return None
