"""The other tests judge the snapshots. These hold the snapshots to the code that writes them."""

import json

import pytest

from bot.catalog.choice import read_release
from bot.catalog.registry_file import to_json
from bot.catalog.reuse import BASES, bases_json
from bot.catalog.snapshots import PATTERN, read_snapshots
from bot.conditions.symbols import Symbols
from bot.converters.table import CONVERTERS


def fresh(name):
    converter = CONVERTERS[name]
    return read_release(converter, next(read_snapshots(converter)).version, offline=True)


@pytest.mark.parametrize("name", ["onnx2tf", "tvm"])
def test_extraction_looks_up_nothing_outside_a_handlers_basis(name, monkeypatch):
    """Reusing guards rests on this. The tests below find the guards extracted already."""
    found, find = [], Symbols.find

    def recording(self, qualified):
        found.append(find(self, qualified))
        return found[-1]

    handlers = [handler for registry in fresh(name) for each in registry.handlers.values() for handler in each]
    monkeypatch.setattr(Symbols, "find", recording)
    outside, looked_up = [], 0
    for handler in handlers:
        if basis := handler.read_basis():
            found.clear()
            vars(handler)["guards"] = handler.read_guards()  # even if another test has asked for them
            places = {symbol.location for symbol in found if symbol}
            looked_up += len(places)
            outside += [(handler.op, place) for place in places if not any(span.holds(place) for span in basis.spans)]
    assert outside == []
    assert looked_up > len(handlers)


@pytest.mark.parametrize("name", CONVERTERS)
def test_each_snapshot_equals_a_fresh_extraction(name):
    stored = [json.loads(path.read_text(encoding="utf-8")) for path in sorted(CONVERTERS[name].snapshots.glob(PATTERN))]
    extracted = [json.loads(to_json(registry)) for registry in fresh(name)]
    stale = [
        (old["backend"], part)
        for old, new in zip(stored, extracted, strict=True)
        for part in [*differing(old, new), *differing(old["handlers"], new["handlers"])]
    ]
    assert stale == [], f"run scripts/snapshot_registries.py {name}=={stored[0]['version']}"


@pytest.mark.parametrize("name", CONVERTERS)
def test_the_table_of_bases_is_up_to_date(name):
    assert (CONVERTERS[name].snapshots / BASES).read_text(encoding="utf-8") == bases_json(fresh(name))


def differing(old, new):
    return sorted(key for key in old | new if old.get(key) != new.get(key))


@pytest.mark.parametrize("name", CONVERTERS)
def test_nothing_written_has_lapsed_in_the_latest_release(name):
    for registry in fresh(name):
        assert registry.lapses() == []
        guards = [(op, guard) for op, each in registry.handlers.items() for h in each for guard in h.guards]
        assert [(op, guard.message) for op, guard in guards if guard.origin == "lapsed"] == []
