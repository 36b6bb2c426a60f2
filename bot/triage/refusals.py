"""An op that has a handler, and fails all the same.

If one of the handler's own checks wrote the error, that is a refusal: the answer is its limit, and the opset or release
that lifts it. Anything else is a crash, of which only the handler's history can be told.
"""

import re
from collections.abc import Iterable

from bot.catalog.handler_history import Raise, condition_key, handler_history
from bot.conditions.wording import queries_of
from bot.core.registry import Guard, Handler
from bot.core.text import code
from bot.explain import op_definition
from bot.templates import shortened
from bot.threads.logs import logs_of
from bot.threads.raised import raises_behind
from bot.threads.reading import Reading
from bot.triage.answers import Answer
from bot.triage.limits import WANTS_A_CONSTANT, guards_behind, lifting_opset, limits_of, named_by
from bot.triage.releases import is_older

# Errors that no handler raises on purpose.
UNINTENDED = re.compile(r"(?:Attribute|Index|Internal|Key|Name|Type|UnboundLocal|ZeroDivision)Error|.*Check failed")


def failed_in_handler(known: Answer, opset: int | None, reading: Reading) -> Answer:
    """`opset` is the run's, where the converter targets one and the report tells it."""
    mention, registry = known.mention, known.registry
    if needed := _needed_opset(known, opset):
        summary = f"needs opset {needed}"
        if mention.opset:
            summary += f"; your run used {mention.opset}"
        return known._replace(status="opset", summary=summary, opset=needed, limits=())
    backend = reading.run.printed_backend
    if backend not in (None, registry.backend):
        advice = (
            f"{registry.label} no longer has {code(backend)}, which your log shows. Its own handler is worth a try."
        )
        return _crash(known)._replace(advice=advice)
    handler = registry.handler(known.op, mention.handler_opset or opset or registry.default_opset)
    handler = handler or registry.first_handler(known.op)
    if handler is None:  # the converter takes care of the op elsewhere
        return _crash(known)
    error = mention.error or ""
    raises = [each for each in raises_behind(error, registry.converter) if known.op in each.ops]
    if registry.target_opsets and not (opset or mention.handler_opset):
        handler = _only_raiser(raises, registry.handlers[known.op]) or handler
    known = known._replace(limits=limits_of(known.op, registry, handler.since))
    guards = guards_behind(error, raises, handler, op_definition(known.op, registry))
    if not guards and mention.cause != "refused":
        guards = [limit.guard for limit in named_by(reading.title, known)]
    if guards or raises or WANTS_A_CONSTANT.search(error):
        return _refusal(known, handler, guards, raises)
    return _with_history(_crash(known))


def _only_raiser(raises: list[Raise], handlers: Iterable[Handler]) -> Handler | None:
    """Where a report gives no opset, a message that only one version of the handler raises tells which one ran."""
    conditions = {key for each in raises for key in each.conditions}
    raisers = [each for each in handlers if not conditions.isdisjoint(map(condition_key, each.guards))]
    if len(raisers) == 1:
        return raisers[0]
    return None


def _needed_opset(known: Answer, opset: int | None) -> int | None:
    """The one that the error asks for, or the first with a handler if the run's has none."""
    registry = known.registry
    if not registry.target_opsets:
        return None
    pattern = logs_of(registry).asked_opset
    asked = re.search(pattern or "(?!)", known.mention.error or "")
    if asked and int(asked[1]) > (opset or 0):
        return int(asked[1])
    is_run = known.mention.opset or known.mention.cause == "refused"  # and not a request, with a release's default
    if (
        opset
        and is_run
        and not registry.handler(known.op, opset)
        and (handler := registry.first_handler(known.op, opset))
    ):
        return handler.since
    return None


def _refusal(known: Answer, handler: Handler, guards: list[Guard], raises: list[Raise]) -> Answer:
    registry, version = known.registry, known.mention.version
    conditions = {guard.fails for guard in guards}
    limits = tuple(limit for limit in known.limits if limit.guard.fails in conditions)
    known = known._replace(status="constraint", summary=f"has a handler, but it refuses {_use(known)}", limits=limits)
    if opset := lifting_opset(guards, handler, registry):
        return _at_opset(known, handler, opset)
    since = next((each.since for each in raises if each.since), None)
    has_changed = is_older(version, since) and not is_older(registry.version, since)
    still_wants_a_constant = any(queries_of(guard) == {"constant"} for guard in guards)
    if has_changed and not still_wants_a_constant:
        advice = f"That check has changed since your {version}, so {registry.label} may take it."
        return known._replace(advice=advice, upgrade=True)
    if guards or since:
        if _changed_since_their_release(known):
            return known.advising(
                f"{registry.label} still has that check, though its handler differs from your {version}'s."
            )
        if is_older(version, registry.version):
            return known.advising(f"{registry.label} still has that check.")
        return known
    return _with_history(known)


def _at_opset(known: Answer, handler: Handler, opset: int) -> Answer:
    mention, registry = known.mention, known.registry
    summary = f"needs opset {opset} for this use"
    if mention.opset:
        summary += f"; your run used {mention.opset}"
    elif mention.handler_opset:
        following = next(each.since for each in registry.handlers[known.op] if each.since > handler.since)
        summary += f"; the traceback shows an opset below {following}"
    known = known._replace(status="opset", summary=summary, opset=opset)
    if _changed_since_their_release(known):
        return known.advising(f"That holds for {registry.label}; the handler of your {mention.version} differs.")
    return known


def _crash(known: Answer) -> Answer:
    """A sentence may blame an op for an error that comes from elsewhere, so only a log's word is repeated."""
    summary = f"has a handler in {known.registry.label}, and I know no limit of it that explains this"
    if known.mention.cause == "refused":
        summary = f"has a handler, but it fails on {_use(known)}"
        if UNINTENDED.match(known.mention.error or ""):
            known = known.advising("This is no refusal by the handler, so it may well be a bug.")
    return known._replace(status="crash", summary=summary, limits=())


def _use(known: Answer) -> str:
    if known.mention.node:
        return f"node {code(shortened(known.mention.node))}"
    return "this use"


def _with_history(known: Answer) -> Answer:
    registry, version = known.registry, known.mention.version
    changed = _last_change(known)
    if _changed_since_their_release(known):
        advice = f"The handler has changed since your {version}, so try {registry.label} first."
        return known.advising(advice)._replace(upgrade=True)
    if changed and version is None:
        return known.advising(
            f"The handler last changed in {changed}, so try that release or a later one if yours is older."
        )
    if not is_older(version, registry.version):
        return known
    if changed:
        latest = handler_history(registry.converter).release
        return known.advising(
            f"The handler is the same in {latest} as in your {version}, but what it calls may differ."
        )
    return known.advising(f"You are on {version}; the latest is {registry.label}.")


def _last_change(known: Answer) -> str | None:
    """None if it is unknown, or later than the source that the reply is about."""
    registry = known.registry
    changed = handler_history(registry.converter).changed.get(registry.backend, {}).get(known.op)
    if is_older(registry.version, changed):
        return None
    return changed


def _changed_since_their_release(known: Answer) -> bool:
    return is_older(known.mention.version, _last_change(known))
