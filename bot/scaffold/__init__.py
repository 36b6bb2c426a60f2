"""A handler and its test for an op that a converter lacks.

`plan` decides and writes nothing, `apply` writes, and `verify` runs the generated test. What a handler looks like is
known to each converter's own `scaffold` module.
"""

from bot.drafting.types import Outcome, Plan
from bot.drafting.verification import verify
from bot.scaffold.planning import apply, has_working_handler, plan, requirements

__all__ = ["Outcome", "Plan", "apply", "has_working_handler", "plan", "requirements", "verify"]
