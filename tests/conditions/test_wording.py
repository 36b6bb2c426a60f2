import pytest

from bot.conditions.evaluate import Evaluator
from bot.conditions.wording import observation, requirement
from bot.core.graph import Node
from bot.core.registry import Guard, Location
from bot.definitions import definition

DFT = definition("onnx", "DFT", 17)


def guard(fails, reached="True"):
    return Guard(fails, Location("handler.py", 1), reached)


@pytest.mark.parametrize(
    ("refusal", "text"),
    [
        (guard("not attr('onesided')"), "attribute `onesided` must not be 0"),
        (guard("attr('inverse')", "has_attr('inverse')"), "attribute `inverse` must be 0"),
        (guard("upper(dtype(inputs()[0])) != 'FLOAT16'"), "the type of input `input` must be `float16`"),
    ],
)
def test_a_requirement_is_worded_as_the_model_spells_things(refusal, text):
    assert requirement(refusal, DFT) == text


def test_an_absent_attribute_is_said_to_be_not_set():
    assert observation(guard("attr('axis') != 1"), Evaluator(Node("n", "DFT"), {}, 17), DFT) == "yours is not set"
