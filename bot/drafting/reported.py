"""The checks that a node of the reporter's model must pass before any part of it becomes code."""

import math
import re

from bot.core.examples import InputExample, NodeExample

UNKNOWN_SIZE = 2  # the size that a test gives to a dimension that the model leaves open
MAX_ELEMENTS = 2**24  # of all inputs together
MAX_INPUTS = 16
MAX_RANK = 16
WORD = re.compile(r"[\w ,.>-]{0,64}", re.ASCII)  # SAME, half_to_even or ij,jk->ik
REPEATED = "The first case repeats a node of the reporter's model, with seeded data in place of inputs and weights."


class UnrepeatableError(Exception):
    """The node cannot be made into a test case. The text is a clause that says why."""


def not_repeated(reason: str) -> str:
    return f"The node in the reporter's model is not among the cases: {reason}."


def check_size(example: NodeExample) -> None:
    if len(example.inputs) > MAX_INPUTS:
        raise UnrepeatableError(f"it has more than {MAX_INPUTS} inputs")
    if sum(math.prod(sizes_in_test(tensor)) for tensor in example.inputs if not tensor.is_absent) > MAX_ELEMENTS:
        raise UnrepeatableError(f"its inputs have more than {MAX_ELEMENTS:,} elements")


def sizes_in_test(tensor: InputExample) -> list[int]:
    if not isinstance(tensor.shape, list | tuple):
        raise UnrepeatableError("the rank of one of its inputs is not known")
    sizes = [UNKNOWN_SIZE if size is None else size for size in tensor.shape]
    if len(sizes) > MAX_RANK or not all(type(size) is int and 0 <= size <= MAX_ELEMENTS for size in sizes):
        raise UnrepeatableError("one of its inputs has a shape that a test cannot have")
    return sizes


def checked_scalar(value: object) -> bool | int | float | str:
    if isinstance(value, bool | int | float) or (isinstance(value, str) and WORD.fullmatch(value)):
        return value
    raise UnrepeatableError("one of its settings is neither a number nor a short word")
