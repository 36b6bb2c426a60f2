"""A handler and its test for an op that a converter lacks.

`plan` decides and writes nothing, `apply` writes, and `verify` runs the generated test. What a handler looks like is
known to each converter's own `scaffold` module.
"""

from bot.scaffold.planning import apply, has_working_handler, plan, requirements
from bot.scaffold.plans import Plan
from bot.scaffold.verification import Verification, verify

__all__ = ["Plan", "Verification", "apply", "has_working_handler", "plan", "requirements", "verify"]
