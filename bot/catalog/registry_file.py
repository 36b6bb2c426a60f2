"""A registry as a file: JSON that holds all of it, or a plain list of ops. See docs/converters.md."""

from __future__ import annotations

import json
import re
from functools import partial
from pathlib import Path
from typing import Any

from bot.core.errors import RegistryError
from bot.core.graph import Framework
from bot.core.registry import Guard, Handler, IgnoredAttribute, Lapse, Location, Registry
from bot.core.text import code
from bot.definitions import FRAMEWORKS, op_names

SCHEMA = 1
MAX_BYTES = 64 << 20

Record = dict[str, Any]

# Each field with its type, or with the values that it may take. A field that is left out has its default.
_LOCATION: Record = {"path": str, "line": int}
_GUARD: Record = {
    "fails": str,
    "reached": str,
    "origin": ("extracted", "written", "lapsed"),
    "kind": ("constraint", "runtime"),
    "message": str,
    "advice": str,
    "unread": str,
}
_IGNORED: Record = {"name": str, "matters": str, "is_confirmed": bool, "advice": str}
_LAPSE: Record = {
    "kind": ("rule", "stage", "wording"),
    "title": str,
    "describes": str,
    "fingerprint": str,
    "last_line": int,
}
_HANDLER: Record = {"since": int, "domain": str, "target_op": str, "via": str, "stub": bool}
_REGISTRY: Record = {
    "converter": str,
    "version": str,
    "backend": str,
    "framework": FRAMEWORKS,
    "target_opsets": bool,
    "default_opset": int,
    "max_opset": int,
    "source_url": str,
}
_TYPE_NAMES = {str: "a string", int: "an integer", bool: "true or false", list: "a list", dict: "an object"}


def to_json(registry: Registry) -> str:
    document = {
        "schema": SCHEMA,
        **{name: getattr(registry, name) for name in _REGISTRY},
        "builtins": sorted(registry.builtins),
        "facts": registry.facts,
        "handlers": {op: [_handler_record(h) for h in handlers] for op, handlers in sorted(registry.handlers.items())},
        "guard_fingerprints": _guard_fingerprints(registry),
        "lapses": [lapse_record(lapse) for lapse in registry.lapses()],
    }
    return json.dumps(document, indent=1)


def _guard_fingerprints(registry: Registry) -> dict[str, str]:
    handlers = (handler for handlers in registry.handlers.values() for handler in handlers)
    places = {guard.source for handler in handlers for guard in handler.guards if guard.unread}
    return {_key(place): found for place in sorted(places) if (found := registry.guard_fingerprint(place))}


def _key(place: Location) -> str:
    return f"{place.path}:{place.line}"


def lapse_record(lapse: Lapse) -> Record:
    record = {name: getattr(lapse, name) for name in _LAPSE} | {"ops": list(lapse.ops)}
    if lapse.source:
        record |= lapse.source._asdict()
    return record


def _handler_record(handler: Handler) -> Record:
    record = _record(handler, _HANDLER, vars(Handler))
    if handler.guards:
        record["guards"] = [_record(guard, _GUARD, Guard._field_defaults) for guard in handler.guards]
    if handler.ignored and not handler.stub:
        record["ignored"] = [
            {name: value for name, value in attribute._asdict().items() if value} for attribute in handler.ignored
        ]
    return record


def _record(item: Handler | Guard, names: Record, defaults: Any) -> Record:
    changed = {name: getattr(item, name) for name in names if getattr(item, name) != defaults.get(name)}
    return changed | item.source._asdict()


def from_json(text: str, lazy: bool = False) -> Registry:
    """Raises ValueError with the field at fault. With `lazy`, guards are not looked at until they are used."""
    document = json.loads(text)
    schema = _fields(document, {"schema": int}, required=("schema",))["schema"]
    if schema > SCHEMA:
        raise ValueError(f"it has format version {schema}, which needs a newer optriage")
    fields: Record = {"version": None, "framework": None}
    fields |= _fields(document, _REGISTRY, required=("converter", "backend"))
    parts = _fields(document, {"handlers": dict, "builtins": list, "facts": dict}, required=("handlers",))
    fingerprints = _fields(document, {"guard_fingerprints": dict}).get("guard_fingerprints", {})
    _list_of(str, "guard_fingerprints", list(fingerprints.values()))
    lapses = [_lapse(record) for record in _list_of(dict, "lapses", document.get("lapses", []))]
    if not parts["handlers"]:
        raise ValueError("it has no handlers")
    if not re.fullmatch(r"https://[\w./+-]+", fields.get("source_url", "https://-")):
        raise ValueError("`source_url` must be a plain https address")
    return Registry(
        handlers={op: _handlers(op, records, lazy) for op, records in parts["handlers"].items()},
        builtins=frozenset(_list_of(str, "builtins", parts.get("builtins", []))),
        facts={name: _list_of(str, name, values) for name, values in parts.get("facts", {}).items()},
        read_lapsed_stages=lambda: [lapse for lapse in lapses if lapse.kind == "stage"],
        read_lapsed_rules=lambda: [lapse for lapse in lapses if lapse.kind != "stage"],
        guard_fingerprint=lambda place: fingerprints.get(_key(place)),
        **fields,
    )


def _lapse(record: Record) -> Lapse:
    source = None
    if "path" in record:
        source = _location(record)
    return Lapse(
        ops=tuple(_list_of(str, "ops", record.get("ops", []))),
        source=source,
        **_fields(record, _LAPSE, required=("kind", "title", "describes")),
    )


def _handlers(op: str, records: Any, lazy: bool) -> tuple[Handler, ...]:
    handlers = []
    try:
        for record in _list_of(dict, "handlers", records):
            read_guards = partial(_guards, record.get("guards", []))
            read_ignored = partial(_ignored, record.get("ignored", []))
            fields = _fields(record, _HANDLER)
            handlers.append(
                Handler(op, _location(record), read_guards=read_guards, read_ignored=read_ignored, **fields)
            )
            if not lazy:
                read_guards()
                read_ignored()
        if not handlers:
            raise ValueError("the list is empty")
    except ValueError as error:
        raise ValueError(f"in {code(op)}, {error}") from error
    return tuple(sorted(handlers, key=lambda handler: handler.since))


def _guards(records: Any) -> tuple[Guard, ...]:
    return tuple(
        Guard(source=_location(record), **_fields(record, _GUARD, required=("fails",)))
        for record in _list_of(dict, "guards", records)
    )


def _ignored(records: Any) -> tuple[IgnoredAttribute, ...]:
    return tuple(
        IgnoredAttribute(**_fields(record, _IGNORED, required=("name", "matters")))
        for record in _list_of(dict, "ignored", records)
    )


def _location(record: Record) -> Location:
    return Location(**_fields(record, _LOCATION, required=("path", "line")))


def _fields(record: Any, expected: Record, required: tuple[str, ...] = ()) -> Record:
    """The expected fields that the record has. Others are ignored, so that a later release may add some."""
    if type(record) is not dict:
        record = {}
    fields = {name: record[name] for name in expected if record.get(name) is not None}
    for name in required:
        if name not in fields:
            raise ValueError(f"the field {code(name)} is missing")
    for name, value in fields.items():
        allowed = expected[name]
        if isinstance(allowed, tuple):
            if value not in allowed:
                raise ValueError(f"{code(name)} must be {' or '.join(map(code, allowed))}, not {code(value)}")
        elif type(value) is not allowed:
            raise ValueError(f"{code(name)} must be {_TYPE_NAMES[allowed]}, not {code(value)}")
    return fields


def _list_of(kind: type, name: str, values: Any) -> list[Any]:
    if type(values) is not list or any(type(value) is not kind for value in values):
        raise ValueError(f"{code(name)} must be a list in which each item is {_TYPE_NAMES[kind]}")
    return values


def from_op_list(text: str, name: str, framework: Framework | None = None) -> Registry:
    """One op a line. A known op in another letter case gets the spelling that `framework` gives it."""
    known = [op for each in FRAMEWORKS if framework in (None, each) for op in sorted(op_names(each))]
    spellings = {op.lower(): op for op in known} | {op: op for op in known}
    handlers: dict[str, tuple[Handler, ...]] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if entry := line.partition("#")[0].strip():
            op = re.split("[.:]", entry)[-1]  # without its domain, as in findings
            if not re.fullmatch(r"[\w.:>]+", entry) or not op:
                raise ValueError(f"line {number} should be one op name, not {code(entry)}")
            op = spellings.get(op) or spellings.get(op.lower(), op)
            handlers.setdefault(op, (Handler(op, Location(name, number)),))
    if not handlers:
        raise ValueError("it lists no op")
    return Registry(converter=name, version=None, backend="list", framework=None, handlers=handlers)


def read_registry_file(path: Path, framework: Framework | None = None) -> Registry:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES >> 20} MB")
        if text.lstrip().startswith("{"):
            return from_json(text)
        return from_op_list(text, path.name, framework)
    except OSError as error:
        cause = error.strerror
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text"
    except json.JSONDecodeError as error:
        cause = f"its JSON is broken at line {error.lineno}, column {error.colno}"
    except RecursionError:
        cause = "its JSON is nested too deeply"
    except ValueError as error:
        cause = str(error)
    raise RegistryError(f"Cannot read the registry {code(path)}: {cause}.")
