"""Judges an op that a log or a request names, by the reporter's release and the current source."""

from collections.abc import Sequence
from contextlib import suppress

from bot.analyzers.support import missing_handler
from bot.analyzers.wrong_fixes import augmentation, custom_op, wrong_fix
from bot.catalog.history import default_opset, first_release, history
from bot.converters.common.messages import Mention
from bot.core.errors import OptriageError
from bot.core.prepared import Request
from bot.core.registry import Registry
from bot.core.text import code
from bot.definitions import FRAMEWORK_NAMES, op_names
from bot.explain import spelling
from bot.threads.logs import logs_of
from bot.threads.reading import Reading
from bot.triage.answers import Answer
from bot.triage.limits import limits_of, named_by
from bot.triage.refusals import failed_in_handler
from bot.triage.releases import is_older, older_release, other_backend_advice


def answer(mention: Mention, reading: Reading, registries: Sequence[Registry], offline: bool) -> Answer:
    readers = [registry for registry in registries if registry.reads(mention.framework)]
    if not readers:
        return _without_frontend(mention, registries[0])
    default = readers[0]
    if mention.cause == "refused":
        mention = mention._replace(op=_respelled(mention, default))
    backend = mention.backend or reading.backend or reading.run.printed_backend
    # First the backend that printed the message, or else one that had the op in the reporter's release.
    readers.sort(key=lambda r: (r.backend != backend, not _had_handler(mention, r)))
    used = readers[0]
    if mention.cause == "unregistered":
        return _unregistered(mention, used)
    able = next((registry for registry in readers if registry.supports(mention.op)), None)
    if able is None:
        return _unhandled(mention, used, reading.request)
    result = _handled(mention, able, reading, offline)
    if result.status == "crash" and able is not default and default.supports(mention.op):
        upgrade = is_older(mention.version, default.version)
        return result.advising(other_backend_advice(default))._replace(upgrade=upgrade)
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


def _had_handler(mention: Mention, registry: Registry) -> bool:
    since = first_release(registry.converter, mention.op, registry.backend)
    return bool(since and mention.version and not is_older(mention.version, since))


def _unregistered(mention: Mention, registry: Registry) -> Answer:
    if fix := custom_op(mention.op, mention.framework, registry.converter):
        return Answer(mention, "custom", registry, f"{fix.reason}, so conversion never began", advice=fix.advice)
    summary = "is unknown to the TensorFlow that you convert with, so conversion never began"
    return Answer(mention, "avoidable", registry, summary, advice="Convert with the TensorFlow that saved the model.")


def _unhandled(mention: Mention, registry: Registry, request: Request) -> Answer:
    op = mention.op
    domains = {handler.domain for handler in registry.handlers.get(op, ()) if handler.domain and not handler.stub}
    if domains.intersection(entry.partition(":")[0] for entry in request.extra_opsets):
        summary = f"has a handler in {registry.label}, in the extra opset that your command asks for"
        return Answer(mention, "unknown", registry, summary, upgrade=is_older(mention.version, registry.version))
    if domains:
        finding = missing_handler(op, registry, None)
        advice = finding.advice
        if advise := logs_of(registry).extra_opset_advice:
            advice = next(advise(h.domain, h.since) for h in registry.handlers[op] if h.domain in domains)
        return Answer(mention, "opset", registry, f"is {finding.message}", advice=advice)
    nodes = [mention.node] if mention.node else []
    if fix := wrong_fix(op, mention.framework) or augmentation(nodes, mention.framework):
        return Answer(mention, "avoidable", registry, fix.reason, advice=fix.advice)
    if fix := custom_op(op, mention.framework, registry.converter):
        return Answer(mention, "custom", registry, fix.reason, advice=fix.advice)
    return Answer(mention, "missing", registry, f"has no handler in {registry.label}")


def _handled(mention: Mention, registry: Registry, reading: Reading, offline: bool) -> Answer:
    """The current source has a handler. Why did the reporter's run not get through it?"""
    op, version = mention.op, mention.version
    since = first_release(registry.converter, op, registry.backend)
    opset = _opset_of_the_run(mention, registry)
    needed = _needed_opset(op, registry, opset)
    limits = limits_of(op, registry, needed or opset or registry.default_opset)
    known = Answer(mention, "supported", registry, "", since=since, limits=limits)
    if mention.cause == "refused":
        return failed_in_handler(known, opset, reading)
    if mention.cause in ("variant", "named"):
        # An upgrade brings no help if it is this very use that the new handler refuses.
        came_later = is_older(version, since) and not mention.error
        if named_by(reading.title, known) or not came_later:
            return failed_in_handler(known, opset, reading)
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


def _their_registry(known: Answer, offline: bool) -> Registry | None:
    mention = known.mention
    if choice := older_release(mention.version, known.registry, offline):
        with suppress(OptriageError):  # the answer is only less exact without it
            return choice._replace(backend=known.registry.backend).registry(mention.framework)
    return None
