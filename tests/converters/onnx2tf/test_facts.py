from bot.catalog.snapshots import read_snapshots
from bot.converters.onnx2tf import CONVERTER
from bot.converters.onnx2tf.facts import Facts


def test_the_stored_lists_survive_being_typed():
    registries = list(read_snapshots(CONVERTER))
    assert len(registries) == 2
    for registry in registries:
        assert Facts.from_lists(registry.facts).to_lists(registry.backend) == registry.facts


def test_what_a_later_release_may_store_is_passed_over():
    facts = Facts.from_lists({"stages": ["prune", "new"], "new": ["x"], "constant_check": ["no line"]})
    assert facts == Facts(stages=frozenset({"prune"}), cuda_ops=frozenset(), default_backend=None)
