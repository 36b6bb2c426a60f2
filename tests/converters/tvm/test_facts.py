from bot.catalog.snapshots import read_snapshots
from bot.converters.tvm import CONVERTER
from bot.converters.tvm.relax.facts import Facts


def test_the_stored_lists_survive_being_typed():
    (registry,) = read_snapshots(CONVERTER)
    facts = Facts.from_lists(registry.facts)
    assert facts.result_forms["OptionalHasElement", 15] == "'a constant'"
    assert facts.to_lists() == registry.facts


def test_what_a_later_release_may_store_is_passed_over():
    stored = {"result of Add": ["x"], "result of Add 1": [], "refuses shapes": ["no line"]}
    assert Facts.from_lists(stored) == Facts(result_forms={})
