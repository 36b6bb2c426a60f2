"""Tells a fault of ours from a model that makes no sense, where both would otherwise end as "unknown"."""

import os

SWITCH = "OPTRIAGE_DEBUG"

# What a slip in our own code raises. A model that fits its ops' definitions never causes one.
OWN_FAULTS = (AttributeError, TypeError)


def is_debugging() -> bool:
    """Whether such a fault is raised. Otherwise it costs one answer, and the scan goes on."""
    return os.environ.get(SWITCH, "") not in ("", "0")
