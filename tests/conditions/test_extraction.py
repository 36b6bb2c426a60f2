"""The judge is the handler itself: each is run on every node, and must raise just when a guard says so."""

import itertools
import textwrap
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.conditions import is_readable, python
from bot.conditions.dialect import Dialect, Rule
from bot.conditions.evaluate import Evaluator
from bot.conditions.extract import Extractor
from bot.conditions.fingerprints import fingerprint
from bot.conditions.language import parse
from bot.conditions.symbols import Symbols
from bot.conditions.wording import observation, requirement
from bot.conditions.written import WrittenRule, written_guards
from bot.core.graph import Node, Tensor
from bot.core.source import SourceTree
from bot.definitions import definition

DIALECT = Dialect(
    [
        Rule("node.attrs", "attrs()"),
        Rule("node.inputs", "inputs()"),
        Rule("node.shape_of(X)", "shape(X)"),
        Rule("node.is_constant(X)", "constant(X)"),
        Rule("node.flatten(T)", sets={"shape(T)": "[prod(shape(T))]"}),
    ],
    python.RULES,
)
NODES = list(itertools.product((-3, -1, 0, 2), (0, 1, 2), ((), (4,), (2, 1), (1, 3, 2))))


def write(folder, source):
    (folder / "conv.py").write_text(textwrap.dedent(source))
    return Symbols(SourceTree(folder))


def extract(folder, source):
    return Extractor(write(folder, source), DIALECT).guards("handler($node)", module="conv")


def evaluator(a, b, shape):
    return Evaluator(Node("n", "Op", ("x",), (), {"a": a, "b": b}), {"x": Tensor("float32", shape, False)}, 13)


def is_flagged(guards, *node):
    return any(evaluator(*node).holds(parse(f"({guard.reached}) and ({guard.fails})")) is True for guard in guards)


def is_refused(source, a, b, shape):
    shapes, namespace = {"x": list(shape)}, {}
    exec(textwrap.dedent(source), namespace)
    node = SimpleNamespace(attrs={"a": a, "b": b}, inputs=["x"], shape_of=lambda name: list(shapes[name]))
    node.flatten = lambda name: shapes.update({name: [sum(1 for _ in itertools.product(*map(range, shapes[name])))]})
    try:
        namespace["handler"](node)
    except (ValueError, AssertionError):
        return True
    return False


HANDLERS = {
    "helper and reassignment": """
        def normalise(axis, *, rank):
            if axis < 0:
                axis += rank
            if not 0 <= axis < rank:
                raise ValueError
            return axis
        def handler(node):
            assert normalise(node.attrs["a"], rank=len(node.shape_of(node.inputs[0]))) != 1
    """,
    "inheritance and super": """
        class Base:
            LIMIT = 0
            @classmethod
            def convert(cls, node):
                assert node.attrs.get("b", 0) <= cls.LIMIT
        class Child(Base):
            LIMIT = 1
            @classmethod
            def convert(cls, node):
                if node.attrs["a"] == 0:
                    return
                super().convert(node)
        def handler(node):
            Child.convert(node)
    """,
    "loops": """
        def has_one(sizes):
            for size in sizes:
                if size == 1:
                    return True
            return False
        def handler(node):
            doubled = []
            for position, size in enumerate(node.shape_of(node.inputs[0])):
                if position == 0:
                    continue
                doubled.append(2 * size)
            for name in ("a", "b"):
                if node.attrs[name] in doubled and has_one(node.shape_of(node.inputs[0])):
                    raise ValueError
    """,
    "a caught refusal": """
        def positive(value):
            assert value > 0
            return value
        def handler(node):
            try:
                size = positive(node.attrs["a"])
            except AssertionError:
                size = node.attrs["b"]
            if size == 2:
                raise ValueError
    """,
    "a closure": """
        def make(limit):
            def check(node):
                first, *rest = node.shape_of(node.inputs[0]) + [limit]
                assert first > limit or not rest
            return check
        def handler(node):
            make(1)(node)
    """,
    "changes to the node": """
        def handler(node):
            if node.attrs["b"] == 1:
                node.attrs["a"] = 0
            if node.attrs["b"] == 2:
                node.flatten(node.inputs[0])
            assert node.attrs["a"] >= 0
            assert len(node.shape_of(node.inputs[0])) < 2
    """,
}


@pytest.mark.parametrize("name", HANDLERS)
def test_guards_refuse_the_nodes_that_the_handler_refuses(tmp_path, name):
    guards = extract(tmp_path, HANDLERS[name])
    refused = [node for node in NODES if is_refused(HANDLERS[name], *node)]
    assert 0 < len(refused) < len(NODES)
    assert [node for node in NODES if is_flagged(guards, *node)] == refused


values = st.sampled_from(["a", "b", "0", "1", "len(dims)", "a + b", "sum(dims)", "abs(a)", "secret(a)", "helper(a)"])
tests = st.builds("{} {} {}".format, values, st.sampled_from(["<", "==", "!=", ">="]), values)
simple = st.one_of(
    st.builds("{} = {}".format, st.sampled_from("ab"), values),
    st.builds("assert {}".format, tests),
    st.builds("dims.append({})".format, values),
    st.builds("if {}: return".format, tests),
    st.builds("if {} or {}: raise ValueError".format, tests, tests),
)


def compound(inner):
    block = st.lists(inner, min_size=1, max_size=3).map(lambda lines: textwrap.indent("\n".join(lines), "    "))
    loop_exit = st.builds("    if {}: {}".format, tests, st.sampled_from(["break", "continue"]))
    return st.one_of(
        st.builds("if {}:\n{}\nelse:\n{}".format, tests, block, block),
        st.builds("for b in {}:\n{}\n{}".format, st.sampled_from(["list(dims)", "(0, 1)"]), loop_exit, block),
        st.builds("for _ in list(dims):\n{}".format, block),
        st.builds("try:\n{}\nexcept Exception:\n{}".format, block, block),
    )


@given(st.lists(st.recursive(simple, compound, max_leaves=5), min_size=1, max_size=4))
def test_no_guard_refuses_a_node_that_the_handler_takes(tmp_path_factory, statements):
    source = (
        "from operator import neg as secret\n"
        "def helper(n):\n    assert n != 2\n    return -n if n < 0 else n\n"
        "def handler(node):\n"
        "    a, b, dims = node.attrs['a'], node.attrs['b'], node.shape_of(node.inputs[0])\n"
    ) + textwrap.indent("\n".join(statements), "    ")
    guards = extract(tmp_path_factory.mktemp("source"), source)
    assert [node for node in NODES if is_flagged(guards, *node) and not is_refused(source, *node)] == []


def test_a_guard_that_is_not_understood_is_kept_as_unread(tmp_path):
    (guard,) = extract(tmp_path, "import other\ndef handler(node):\n    assert other.check(node)")
    assert not is_readable(guard)
    assert guard.source == ("conv.py", 3)


@pytest.mark.parametrize(
    ("body", "required", "found"),
    [
        (
            "assert node.is_constant(node.inputs[0])",
            "input `data` must be a constant",
            "yours is `x`, which is computed at run time",
        ),
        (
            "if node.attrs['a'] == 1: pass\n    elif node.attrs['a'] == 2: pass\n    else: raise ValueError",
            "attribute `a` must be 1 or 2",
            "yours is 0",
        ),
        (
            "if node.attrs['b']:\n        assert 2 <= len(node.shape_of(node.inputs[0]))",
            "the rank of input `data` must be at least 2 when attribute `b` is set",
            "yours is 1",
        ),
    ],
)
def test_a_guard_is_put_into_words(tmp_path, body, required, found):
    (guard,) = extract(tmp_path, f"def handler(node):\n    {body}")
    transpose = definition("onnx", "Transpose")
    assert requirement(guard, transpose) == required
    assert observation(guard, evaluator(0, 1, (4,)), transpose) == found


def test_a_written_rule_lapses_when_its_source_changes(tmp_path):
    original = fingerprint(write(tmp_path, "def handler(node):\n    return 1").find("conv.handler").node)
    rules = [WrittenRule(("Op",), "conv.handler", (original,), "attr('a') < 0", "`a` must not be negative")]
    (guard,) = written_guards(rules, write(tmp_path, "# moved\ndef handler(node):\n    return (1)"), "Op")
    assert (guard.origin, guard.source.line) == ("written", 2)
    changed = write(tmp_path, "def handler(node):\n    return 2")
    assert [guard.origin for guard in written_guards(rules, changed, "Op")] == ["lapsed"]
    assert written_guards([rules[0]._replace(lifted=True)], changed, "Op") == []


@pytest.mark.parametrize("change", ["same = sizes; same.append(1)", "same = sizes; same[:] = [1]", "grow(sizes)"])
def test_a_list_that_is_changed_through_another_name_raises_no_false_alarm(tmp_path, change):
    source = f"""
        def grow(items):
            items.append(1)

        def handler(node):
            sizes = node.shape_of(node.inputs[0])
            {change}
            if len(sizes) == 0:
                raise ValueError
    """
    assert not is_refused(source, 0, 0, ())
    assert not is_flagged(extract(tmp_path, source), 0, 0, ())
