"""The bugs that the bot's comment holds, and their way from one step of a workflow to the next."""

from collections.abc import Sequence

import msgspec

from bot.catalog.choice import Choice
from bot.core.bugs import Bug
from bot.core.errors import UsageError
from bot.scaffold.regressions import is_in_a_handler
from bot.triage.seen import seen_in


def bugs_in(reply: str, choice: Choice) -> tuple[list[Bug], bool]:
    """Those that a test can repeat, and whether a failure had to be left out for want of a short reproducer."""
    seen = seen_in(reply)
    if not (seen and seen.result):
        return [], False
    try:
        registry = choice._replace(backend=seen.result.backend).registry()
    except UsageError:  # the checkout has no such backend
        return [], False
    failures = [failure for failure in seen.failures if is_in_a_handler(failure.op, registry)]
    bugs = {
        failure.signature: Bug(
            outcome=failure.outcome,
            error=failure.error,
            op=failure.op,
            signature=failure.signature,
            sketch=failure.sketch,
            backend=registry.backend,
            opset=seen.opset,
        )
        for failure in failures
        if failure.sketch
    }
    return list(bugs.values()), any(failure.sketch is None for failure in failures)


def write_bugs(bugs: Sequence[Bug]) -> str:
    """Empty if there is none."""
    if not bugs:
        return ""
    return msgspec.json.encode(bugs).decode()


def read_bugs(text: str) -> list[Bug]:
    return msgspec.json.decode(text or "[]", type=list[Bug])
