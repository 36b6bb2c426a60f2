"""What a reply says about one op that a text names."""

from typing import Literal, NamedTuple

from bot.converters.common.messages import Mention
from bot.core.registry import Registry
from bot.explain import Constraint

# crash: the op has a handler, and none of its checks explains the failure. avoidable: a handler is the wrong fix.
# unknown: the text alone does not explain the failure.
Status = Literal["missing", "constraint", "opset", "crash", "custom", "avoidable", "supported", "unknown"]


class Answer(NamedTuple):
    mention: Mention
    status: Status
    registry: Registry  # the one that it was judged against
    summary: str  # a predicate that follows the op's name
    advice: str | None = None
    since: str | None = None  # the release that added its handler
    upgrade: bool = False  # a later release than the reporter's is the fix, or may be
    opset: int | None = None  # the one to retry with
    limits: tuple[Constraint, ...] = ()  # after a failure in the handler, only those that the report points to

    @property
    def op(self) -> str:
        return self.mention.op

    @property
    def is_explained(self) -> bool:
        return self.status not in ("crash", "unknown")

    def advising(self, sentence: str) -> "Answer":
        if self.advice:
            return self._replace(advice=f"{self.advice} {sentence}")
        return self._replace(advice=sentence)
