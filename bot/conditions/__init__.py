"""Guards: extracted from a converter's source as conditions, and evaluated against nodes."""

from bot.core.registry import Guard


def is_readable(guard: Guard) -> bool:
    """False for a guard that was not understood, or whose written rule has lapsed. Neither ever refuses a node."""
    return guard.fails != "unknown" and guard.origin != "lapsed"


def is_kernel_check(guard: Guard) -> bool:
    """True for a guard that only asks whether onnxruntime runs a node that the handler writes. Most ops have one."""
    return "runtime_refusal(" in guard.fails
