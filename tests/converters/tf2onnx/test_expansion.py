"""Small files that describe huge graphs."""

import tracemalloc

import pytest

from bot.catalog.choice import Choice
from bot.core.errors import ModelError
from bot.core.graph import FunctionRef, Graph
from tests.converters.tf2onnx.models import blockers, fed, model, node, report


def calling(name, *callees, call_name="call"):
    """A function that passes its argument through each of `callees` in turn."""
    nodes, last = [], "a"
    for position, callee in enumerate(callees):
        nodes.append(node(f"{call_name}{position}", "PartitionedCall", last, f=FunctionRef(callee)))
        last = nodes[-1].name
    return Graph(name, nodes, ("a:0",), (f"{last}:0",))


def doubling(depth, **options):
    leaf = Graph(f"f{depth}", [node("b", "Lgamma", "a")], ("a:0",), ("b:0",))
    return [*(calling(f"f{level}", f"f{level + 1}", f"f{level + 1}", **options) for level in range(depth)), leaf]


def ending_in(last, functions):
    return model(fed("x", 2), node("a", "Exp", "x"), node("b", "Exp", "a"), last, functions=functions)


CALL = node("y", "PartitionedCall", "b", f=FunctionRef("f0"))
BRANCHES = [calling(f"branch{number}", "f0") for number in range(50)]
CASE = node("y", "Case", "b", "b", branches=[FunctionRef(branch.name) for branch in BRANCHES])
CIRCLE = [f"f{number}" for number in range(9)]
HUGE = {
    "doubling calls": ending_in(CALL, doubling(15)),
    "long names": ending_in(CALL, doubling(10, call_name="n" * 3000)),
    "many bodies, each of a fair size": ending_in(CASE, [*BRANCHES, *doubling(10)]),
    "functions that all call each other": ending_in(CALL, [calling(name, *CIRCLE) for name in CIRCLE]),
}


@pytest.mark.parametrize("converter", ["tf2onnx", "keras2onnx"])
@pytest.mark.parametrize("name", HUGE)
def test_inlining_is_refused_before_anything_is_copied(name, converter):
    registry = Choice(converter).registry("tensorflow")
    tracemalloc.start()
    try:
        with pytest.raises(ModelError, match="when its functions are inlined, which is past the limit"):
            report(HUGE[name], registry)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 5_000_000


def test_a_function_that_is_called_a_thousand_times_is_inlined():
    (finding,) = report(ending_in(CALL, doubling(10))).findings
    assert (finding.op, len(finding.nodes)) == ("Lgamma", 1024)


def test_functions_that_nothing_calls_do_not_count():
    assert blockers(ending_in(node("y", "Exp", "b"), doubling(40))) == {}


def test_calls_may_not_nest_without_end():
    chain = [calling(f"f{level}", f"f{level + 1}") for level in range(150)]
    with pytest.raises(ModelError, match="more than 100 deep"):
        report(ending_in(CALL, chain))
