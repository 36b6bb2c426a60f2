import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.conditions.evaluate import Evaluator
from bot.conditions.language import parse, unparse
from bot.conditions.simplify import closed
from bot.conditions.values import Unknown
from bot.core.errors import RegistryError
from bot.core.graph import Node, Tensor

TENSORS = {
    "image": Tensor("float32", (None, 3, 8), False),
    "settled": Tensor("float32", (None, 3), False, settled=True),
    "axes": Tensor("int64", (2,), True, (0, -1)),
    "weights": Tensor("float32", (4, 4), True),
}
NODE = Node("n", "Op", ("image", "settled", "axes", "weights", "undeclared"), ("out",), {"mode": "edge", "n": 2})


def answer(text):
    result = Evaluator(NODE, TENSORS, 13).holds(parse(text))
    return f"lacks {result.missing}" if isinstance(result, Unknown) else result


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("attr('mode') not in ['constant', 'reflect'] and opset() < 18", True),
        ("attr('absent', 5) + attr('n') == 7", True),
        ("rank(inputs()[0]) == 3 and shape(inputs()[0])[1] == 3", True),
        ("shape(inputs()[0])[0] == 1", "lacks shape"),
        ("shape(inputs()[0]) == [1, 4, 8]", False),
        ("shape(inputs()[1], -1) == [-1, 3]", True),
        ("any(value(inputs()[2]) < 0) and tolist(value(inputs()[2])) == [0, -1]", True),
        ("any(flat(value(inputs()[3])) < 0)", "lacks value"),
        ("not constant(inputs()[4])", "lacks constant"),
        ("rank(inputs()[4]) == 2 and attr('n') == 3", False),
        ("rank(inputs()[4]) == 2 or attr('n') == 2", True),
        ("rank(inputs()[4]) == 2 and unknown", "lacks None"),
        ("rank(inputs()[4]) == 2 or unknown", "lacks rank"),
        ("shape(inputs()[0])[7] == 1", "lacks None"),
        ("len(range(10 ** 3 * attr('n') * 1000)) > 0", "lacks None"),
        ("inputs()[9] == ''", True),
    ],
)
def test_a_condition_has_three_answers(condition, expected):
    assert answer(condition) == expected


@pytest.mark.parametrize("text", ["__import__('os')", "op().upper()", "x", "lambda: 1", "(a := a)", "1 +", "(" * 500])
def test_anything_outside_the_language_is_refused(text):
    with pytest.raises(RegistryError, match="cannot be read"):
        parse(text)


numbers = st.recursive(
    st.sampled_from(["0", "1", "-2", "attr('n')", "opset()", "rank(inputs()[0])", "len(inputs())"]),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from(["+", "-", "*"]), inner),
        st.builds("({0} if {1} < {2} else {1})".format, inner, inner, inner),
        st.builds("sum([k * {0} for k in [{1}, 2] if k != {0}])".format, inner, inner),
        st.builds("({} or {})".format, inner, inner),
    ),
    max_leaves=8,
)
conditions = st.recursive(
    st.builds("{} {} {}".format, numbers, st.sampled_from(["==", "!=", "<", ">="]), numbers),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or"]), inner),
        st.builds("(not {})".format, inner),
        st.builds("({} if {} else {})".format, inner, inner, inner),
    ),
    max_leaves=4,
)


@given(conditions)
def test_conditions_mean_what_python_means_also_when_simplified_and_stored(text):
    queries = {"attr": NODE.attrs.get, "opset": lambda: 13, "rank": lambda _: 3, "inputs": lambda: NODE.inputs}
    expected = bool(eval(text, queries))
    assert answer(text) is expected
    assert parse(unparse(parse(text))) is parse(text)
    assert answer(unparse(closed(parse(text)))) is expected


@given(st.text(max_size=40))
def test_any_text_is_a_condition_or_a_clear_error(text):
    try:
        result = answer(text)
    except RegistryError as error:
        assert "cannot be read" in str(error)
    else:
        assert result in (True, False, "lacks None")
