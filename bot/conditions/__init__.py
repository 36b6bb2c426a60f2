"""Guards: extracted from a converter's source as conditions, and evaluated against nodes."""

from bot.registry import Guard


def is_readable(guard: Guard) -> bool:
    """False for a guard that was found in the source but not understood, and so is never checked."""
    return guard.fails != "unknown"


def is_kernel_check(guard: Guard) -> bool:
    """True for a guard that only asks whether onnxruntime runs a node that the handler writes. Most ops have one."""
    return "runtime_refusal(" in guard.fails
