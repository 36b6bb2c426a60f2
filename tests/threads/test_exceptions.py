import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.catalog.handler_history import Raise
from bot.conditions.raises import raises_in
from bot.converters.common.exceptions import MAX_MESSAGE, last_error

WORDS = st.lists(st.text("abcdefgh", min_size=6, max_size=9), min_size=3, max_size=6)


@pytest.mark.parametrize(
    ("log", "error"),
    [
        ('ValueError: Exception encountered when calling layer "a".\nDepth is wrong', "ValueError: Depth is wrong"),
        ('TypeError: in user code:\nFile "a.py", line 1\nKeyError: 3', "KeyError: 3"),
        ("tvm.TVMError:\n-----\nAn error occurred during it\nCheck failed: a", "TVMError: Check failed: a"),
        ("assert x\nAssertionError", "AssertionError"),
        ("ERROR: The trace log is below.\nERROR: no such file\nERROR: Read this", "ERROR: no such file"),
        ("It is an Error\nError", None),
    ],
)
def test_the_line_that_says_what_went_wrong(log, error):
    assert last_error(log) == error


@given(st.text(max_size=200), WORDS)
def test_the_last_exception_is_found_whatever_comes_before(noise, words):
    error = f"ValueError: {' '.join(words)}"
    assert last_error(f"{noise}\n{error}") == error[:MAX_MESSAGE]


@given(WORDS, st.integers(), st.sampled_from(['f"{}"', '"{}" % value', '"{}".format(value)']))
def test_a_message_is_traced_to_its_raise_however_it_is_formatted(words, value, form):
    gap = {'f"{}"': "{value}", '"{}" % value': "%s", '"{}".format(value)': "{}"}[form]
    expression = form.replace("{}", f" {gap} ".join(words), 1)
    (raised,) = raises_in(ast.parse(f"def handler(value):\n    raise ValueError({expression})"))
    entry = Raise(pieces=list(raised.pieces), backend="any", ops=[], conditions=[], since=None)
    assert entry.wrote(f"ValueError: {f' {value} '.join(words)}")
    assert not entry.wrote(" ".join(words[1:]))


def test_an_assertion_that_became_a_raise_is_the_same_check():
    forms = ('assert a == 1, "{}"', 'if a != 1: raise ValueError("{}")', 'if a != 2: raise ValueError("{}")')
    sources = (f"def handler(a):\n    {form.format('only a step of one is supported')}" for form in forms)
    old, new, changed = (next(raises_in(ast.parse(source))).test for source in sources)
    assert old == new != changed
