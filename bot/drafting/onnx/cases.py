"""The nodes that a generated test tries, and the ops that an op's function body comes down to.

scripts/snapshot_onnx_cases.py writes cases.jsonl, and keeps only cases that ONNX's own implementations run.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bot.definitions import versions
from bot.definitions.types import Argument, OpDefinition

SNAPSHOT = Path(__file__).with_name("cases.jsonl")
DTYPES = ("float32", "int64", "int32", "bool", "uint8", "int8", "float64", "float16", "string")
TESTED_OPSET = 23  # a later one that only adds dtypes would shut out the onnx that a converter pins
GUESSES = {"int": 1, "float": 1.0, "string": "", "list(int)": [1], "list(float)": [1.0], "list(string)": ["a"]}


class Input(NamedTuple):
    dtype: str
    shape: list[int]
    bounds: list[float] | None = None  # of a random sample
    values: Any = None  # nested lists, instead of a sample
    constant: bool = False
    length: int | None = None  # of a sequence of such tensors

    @classmethod
    def noise(cls, shape: list[int]) -> "Input":
        return cls(dtype="float32", shape=shape, bounds=[-1, 1])

    @classmethod
    def weights(cls, shape: list[int]) -> "Input":
        return cls.noise(shape)._replace(constant=True)

    def array(self) -> Any:
        import numpy as np

        from bot.drafting.onnx.harness import sample_input

        if self.length:
            return [self._replace(length=None).array() for _ in range(self.length)]
        if self.values is None:
            return sample_input(self.dtype, self.shape, *self.bounds or ())
        if self.dtype == "string":
            return np.array(self.values, object).reshape(self.shape)
        return np.array(self.values, self.dtype).reshape(self.shape)


class Case(NamedTuple):
    inputs: Sequence[Input | None]
    attributes: Mapping[str, Any] = {}  # a graph is in ONNX's text syntax
    outputs: int = 1
    dynamic: bool = False  # the batch size of the fed inputs is unknown
    expands: bool = False  # the function body can stand for this node
    open_axes: Mapping[int, list[int]] = {}  # in place of `dynamic`: the axes of unknown size, by input
    remark: str | None = None  # a comment for the test
    refusal: str | None = None  # words of the ValueError that the handler must raise

    def unknown_axes(self) -> dict[int, list[int]]:
        if not self.dynamic:
            return dict(self.open_axes)
        fed = {index: given for index, given in enumerate(self.inputs) if given and not given.constant}
        batches = {index: given.shape[:1] for index, given in fed.items() if not given.length}
        first_batch = batches.get(min(fed, default=0))
        return {index: [0] for index, batch in batches.items() if batch and batch == first_batch}


class Suite(NamedTuple):
    definition: OpDefinition
    cases: list[Case]
    checked: bool = False  # the reference has run them; otherwise they are guesses
    body_ops: Collection[str] | None = None  # what is left of the function body, if it expands for every static case
    runs_in_onnxruntime: bool = False  # no case needs ONNX's own evaluator

    @property
    def opset(self) -> int:
        return self.definition.since or 1

    @property
    def random(self) -> bool:
        return any(a.name == "seed" for a in self.definition.attributes) and self.definition.name != "Dropout"

    @property
    def needs_static_shapes(self) -> bool:
        return not any(case.dynamic and case.expands for case in self.cases)

    def within(self, dtypes: Collection[str]) -> "Suite":
        """Without the cases that have another dtype, unless all do."""
        cases = [case for case in self.cases if all(given.dtype in dtypes for given in case.inputs if given)]
        return self._replace(cases=cases or self.cases)


def suite_of(op: str) -> Suite:
    tested = tested_definition(op)
    if op not in _lines():
        return Suite(tested, [guess(tested, [2, 3])])
    _, body_ops, cases = json.loads(_lines()[op])
    return Suite(definition=tested, cases=[_case(**fields) for fields in cases], checked=True, body_ops=body_ops)


def tested_definition(op: str) -> OpDefinition:
    known = versions("onnx", op)
    current = [each for each in known if each.domain == known[0].domain and not each.deprecated] or [known[0]]
    return next((each for each in current[::-1] if (each.since or 0) <= TESTED_OPSET), current[0])


def guess(op: OpDefinition, shape: list[int]) -> Case:
    """A node with all that the schema requires, which the op may well refuse."""
    required = [argument for argument in op.inputs if not argument.optional]
    inputs = [_sample(argument, shape) for argument in required for _ in range(1 + argument.variadic)]
    attributes = {a.name: GUESSES[a.type] for a in op.attributes if a.required and a.type in GUESSES}
    return Case([*inputs], attributes, sum(not argument.optional for argument in op.outputs) or 1)


def _sample(argument: Argument, shape: list[int]) -> Input:
    if argument.dtypes == ("sequence",):
        return Input(DTYPES[0], shape, length=2)
    dtype = next((dtype for dtype in DTYPES if dtype in argument.dtypes), DTYPES[0])
    if dtype == "string":
        return Input(dtype, [2], values=["a b", "Ab"])
    if dtype.startswith("float"):
        return Input(dtype, shape)
    return Input(dtype, shape, bounds=[0, 1])


def _case(inputs: list[dict[str, Any] | None], **fields: Any) -> Case:
    return Case([Input(**given) if given else None for given in inputs], **fields)


@cache
def _lines() -> dict[str, str]:
    lines = SNAPSHOT.read_text(encoding="utf-8").splitlines()[1:]  # the first says what it was generated from
    return {line.split('"', 2)[1]: line for line in lines}
