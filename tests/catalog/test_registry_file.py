import json
from contextlib import suppress
from dataclasses import fields

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.catalog.registry_file import from_json, read_registry_file, to_json
from bot.core.errors import RegistryError
from bot.core.registry import Guard, Handler, IgnoredAttribute, Lapse, Location, Registry
from bot.definitions import op_names

texts = st.text(max_size=5)
words = st.text(min_size=1, max_size=5)
ignored_attributes = st.builds(IgnoredAttribute, words, words, st.booleans(), st.none() | words)
locations = st.builds(Location, texts, st.integers(1, 9999))
guards = st.builds(Guard, **dict.fromkeys(Guard._fields, ...) | {"source": locations})
lapses = st.builds(Lapse, **dict.fromkeys(Lapse._fields, ...) | {"source": st.none() | locations})
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)


@st.composite
def registries(draw):
    def handler(op, since):
        own = tuple(draw(st.lists(guards, max_size=2)))
        is_stub = draw(st.booleans())
        ignored = () if is_stub else tuple(draw(st.lists(ignored_attributes, max_size=1)))
        return Handler(
            op=op,
            source=draw(locations),
            since=since,
            domain=draw(texts),
            target_op=draw(st.none() | texts),
            stub=is_stub,
            via=draw(st.none() | words),
            read_guards=lambda: own,
            read_ignored=lambda: ignored,
        )

    opsets = draw(st.dictionaries(texts, st.sets(st.integers(1, 30), min_size=1, max_size=2), min_size=1, max_size=3))
    handlers = {op: tuple(handler(op, since) for since in sorted(sinces)) for op, sinces in opsets.items()}
    others = {field.name: ... for field in fields(Registry)} | {"source_url": st.sampled_from([None, "https://a/b/"])}
    lapsed, fingerprint = draw(st.lists(lapses, max_size=2)), draw(st.sampled_from([None, "0123456789ab"]))
    fixed = {
        "handlers": handlers,
        "read_lapsed_stages": lambda: [lapse for lapse in lapsed if lapse.kind == "stage"],
        "read_lapsed_rules": lambda: [lapse for lapse in lapsed if lapse.kind != "stage"],
        "guard_fingerprint": lambda _: fingerprint,
    }
    return draw(st.builds(Registry, **others | {name: st.just(value) for name, value in fixed.items()}))


def contents(registry):
    """Every field, found by reflection, so that a new one cannot be left out of the format unnoticed."""
    # A basis is kept beside the snapshots, and is no part of the format.
    names = [field.name.removeprefix("read_") for field in fields(Handler) if field.name != "read_basis"]
    handlers = {op: [[getattr(h, name) for name in names] for h in each] for op, each in registry.handlers.items()}
    unread = [g.source for each in registry.handlers.values() for h in each for g in h.guards if g.unread]
    return {field.name: getattr(registry, field.name) for field in fields(Registry)} | {
        "handlers": handlers,
        "read_lapsed_stages": registry.lapsed_stages,
        "read_lapsed_rules": list(registry.read_lapsed_rules()),
        "guard_fingerprint": [registry.guard_fingerprint(place) or None for place in unread],
    }


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("registry") / "file"

    def read(content, framework=None):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_registry_file(path, framework)

    return read


@given(registries())
def test_json_round_trips_whole(registry):
    assert contents(from_json(to_json(registry))) == contents(registry)


@given(registries(), st.data())
def test_any_damaged_field_loads_or_gets_a_clear_error(read, registry, data):
    part = document = json.loads(to_json(registry))
    while True:
        key = data.draw(st.sampled_from(list(part) if isinstance(part, dict) else range(len(part))))
        if not (isinstance(part[key], dict | list) and part[key] and data.draw(st.integers(0, 3))):
            break
        part = part[key]
    part[key] = data.draw(json_values)
    with suppress(RegistryError):
        loaded = read(json.dumps(document))
        assert contents(from_json(to_json(loaded))) == contents(loaded)


@given(st.binary(max_size=40) | st.text(max_size=40))
def test_any_bytes_load_or_get_a_clear_error(read, content):
    with suppress(RegistryError):
        assert read(content).handlers


@given(
    st.sets(st.sampled_from(sorted(op_names("onnx"))), min_size=1, max_size=5),
    st.sampled_from(["", "\ufeff"]),
    st.sampled_from(["\n", "\r\n", "\r", " \t\n\n  ", "  # a comment\n# another\n"]),
    st.sampled_from([str, str.lower, str.upper, "ai.onnx::{}".format]),
)
def test_op_lists_as_people_save_them(read, ops, start, separator, spell):
    assert set(read(start + separator.join(map(spell, ops)), "onnx").handlers) == ops


def test_the_models_framework_decides_the_letter_case(read):
    assert list(read("cumsum\nMyOp", "onnx").handlers) == ["CumSum", "MyOp"]
    assert list(read("cumsum\nMyOp", "tensorflow").handlers) == ["Cumsum", "MyOp"]


def test_version_1_of_the_format_opens_with_a_bom_and_unknown_fields(read):
    registry = read(
        '\ufeff{"schema": 1, "converter": "mine", "backend": "b", "later": 0,\r\n'
        ' "handlers": {"Add": [{"path": "a.py", "line": 3,'
        ' "guards": [{"fails": "opset > 7", "path": "a.py", "line": 4}]}]}}'
    )
    assert registry.handler("Add").guards == (Guard("opset > 7", Location("a.py", 4)),)


HEAD = '{"schema": 1, "converter": "c", "backend": "b", '


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# nothing\n", "lists no op"),
        ("Add\nMul, Sub\n", "line 2 should be one op name"),
        ("Add".encode("utf-16"), "not UTF-8"),
        ('{"schema": 1,\n', "broken at line 2"),
        ('{"a":' + "[" * 100_000, "nested too deeply"),
        ('{"schema": 2}', "needs a newer optriage"),
        ('{"schema": 1, "converter": {"name": "a report"}, "backend": "b"}', "`converter` must be a string"),
        (HEAD + '"handlers": {}}', "no handlers"),
        (HEAD + '"handlers": {"Add": []}}', "`Add`"),
        (HEAD + '"handlers": {"Add": [{"path": "a", "line": "3"}]}}', "`Add`, `line` must be an integer"),
        (
            HEAD + '"handlers": {"Add": [{"path": "a", "line": 3, "guards": [{}]}]}}',
            "`Add`, the field `path` is missing",
        ),
        (HEAD + '"source_url": "javascript:x", "handlers": {"Add": []}}', "https address"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_errors_name_the_cause(read, content, cause):
    with pytest.raises(RegistryError, match=cause):
        read(content)


def test_a_missing_file(tmp_path):
    with pytest.raises(RegistryError, match="No such file"):
        read_registry_file(tmp_path / "absent")
