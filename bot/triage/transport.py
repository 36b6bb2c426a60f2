"""The child's results as lines of JSON. It reads strangers' files, so what it hands back is never unpickled.

A named tuple is written as `{"record": [module, class, fields...]}`, and other containers likewise by their kind.
"""

import json
import sys
from collections.abc import Mapping
from typing import Any

from bot.catalog.choice import Choice
from bot.core.errors import OptriageError
from bot.core.registry import Registry
from bot.triage.results import Result

CONTAINERS: dict[str, type] = {"tuple": tuple, "list": list, "frozenset": frozenset, "set": set, "dict": dict}


def encode(result: Result) -> str:
    return json.dumps(_plain(result))


def decode(line: bytes, choice: Choice) -> Result | None:
    """None for anything but a whole result, such as the line that the child was writing when it was stopped."""
    try:
        result = json.loads(line, object_hook=lambda tagged: _restored(tagged, choice))
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, OptriageError):
        return None
    if not isinstance(result, Result):
        return None
    return result


def _plain(value: Any) -> Any:
    if isinstance(value, Registry):  # the parent has its own, and trusts no other's links
        return {"registry": [value.backend, value.framework]}
    if _is_record(type(value)):
        return {"record": [type(value).__module__, type(value).__name__, *map(_plain, value)]}
    if isinstance(value, Mapping):
        return {"dict": [[_plain(key), _plain(item)] for key, item in value.items()]}
    if isinstance(value, tuple(CONTAINERS.values())):
        return {type(value).__name__: list(map(_plain, value))}  # type: ignore[call-overload]
    return value


def _restored(tagged: dict[str, Any], choice: Choice) -> Any:
    ((kind, items),) = tagged.items()
    if kind == "registry":
        backend, framework = items
        return choice._replace(backend=backend).registry(framework)
    if kind == "record":
        module, name, *fields = items
        record = vars(sys.modules[module])[name]
        if not _is_record(record):
            raise TypeError(name)
        return record._make(fields)
    return CONTAINERS[kind](items)


def _is_record(kind: object) -> bool:
    """Whether it is one of our named tuples. Making one runs no code."""
    is_named_tuple = isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")
    return is_named_tuple and kind.__module__.startswith("bot.")
