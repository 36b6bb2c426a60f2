"""One node with its operands, in one form for TensorFlow and ONNX, and the changes that a condition could notice."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from bot.definitions.types import OpDefinition
from bot.drafting.tensorflow.arguments import settable_attributes

Form = Literal["fed", "open batch", "open sizes", "open rank", "measured", "constant", "computed"]
FORMS: tuple[Form, ...] = get_args(Form)
DTYPES = ("float32", "float64", "float16", "int64", "int32", "int16", "int8", "uint8", "uint32", "bool", "complex64")
MAX_MEASURED = 4096
NUMBERS = (-2, -1, 0, 1, 2, 3)


class Operand(NamedTuple):
    value: Any  # an array, or a list of them for TensorFlow's list inputs and ONNX's sequences
    form: Form = "fed"  # "measured" is the shape of a fed tensor, and "computed" an op's result on a constant

    @property
    def is_fed(self) -> bool:
        return self.form not in ("constant", "computed")

    @property
    def arrays(self) -> list[Any]:
        return self.value if isinstance(self.value, list) else [self.value]

    def declared_shape(self, array: Any) -> list[int | None] | None:
        if self.form == "open rank":
            return None
        opened = {"open batch": 1, "open sizes": array.ndim}.get(self.form, 0)
        return [None if axis < opened else size for axis, size in enumerate(array.shape)]

    def measured(self) -> Operand:
        """A fed tensor whose shape is this operand."""
        if self.value.ndim != 1 or self.value.dtype.kind != "i" or not 0 < self.value.prod() <= MAX_MEASURED:
            raise ValueError("not the shape of a small tensor")
        return Operand(np.ones(self.value, "float32"), "open batch" if self.value.sum() % 2 else "fed")

    def mapped(self, change: Any) -> Operand:
        arrays = [np.asarray(change(array)) for array in self.arrays]
        return self._replace(value=arrays if isinstance(self.value, list) else arrays[0])


class Case(NamedTuple):
    definition: OpDefinition
    operands: tuple[Operand | None, ...]
    attributes: Mapping[str, Any]
    opset: int  # of the model, or for TensorFlow the one to convert to
    outputs: int = 1
    dead: bool = False  # no output of the model depends on the node

    def folded(self) -> Case:
        return self._replace(operands=tuple(operand and operand._replace(form="constant") for operand in self.operands))


class Built(NamedTuple):
    content: bytes
    options: Mapping[str, Any] = {}  # the fields of its row in cases.jsonl


class Changes:
    """Random small changes to a case. Many give an invalid node, which the framework then refuses to build."""

    def __init__(self, random: Random, opsets: Sequence[int], words: Sequence[str]) -> None:
        self.random, self.opsets, self.words = random, opsets, words

    def apply(self, case: Case) -> Case:
        changes = [self._opset]
        if any(case.operands):
            changes += [self._form, self._form, self._form, self._dtype, self._rank, self._size, self._element]
        if self._settable(case):
            changes += [self._attribute] * 4
        if any(argument.optional for argument in (*case.definition.inputs, *case.definition.outputs)):
            changes.append(self._optional)
        return self.random.choice(changes)(case)

    def _opset(self, case: Case) -> Case:
        return case._replace(opset=self.random.choice(self.opsets))

    def _form(self, case: Case) -> Case:
        chosen = self._operand(case)
        return _replaced(case, {id(chosen): chosen._replace(form=self.random.choice(FORMS))})

    def _dtype(self, case: Case) -> Case:
        dtype = self.random.choice(DTYPES)
        return self._alike(case, "dtype", lambda array: array if array.dtype.kind in "OSU" else array.astype(dtype))

    def _rank(self, case: Case) -> Case:
        changes = [lambda a: a[None], lambda a: np.stack([a, a], -1), lambda a: a[0] if a.ndim and len(a) else a]
        return self._alike(case, "shape", self.random.choice(changes))

    def _size(self, case: Case) -> Case:
        axis, size = self.random.choice((0, 1, -1)), self.random.choice((1, 2, 3, 4))

        def resized(array: Any) -> Any:
            return array.take(range(size), axis, mode="wrap") if array.size and array.ndim > max(axis, 0) else array

        return self._alike(case, "shape", resized)

    def _element(self, case: Case) -> Case:
        chosen = min(self._operand(case), self._operand(case), key=lambda operand: sum(a.size for a in operand.arrays))
        return _replaced(case, {id(chosen): chosen.mapped(self._with_other_element)})

    def _with_other_element(self, array: Any) -> Any:
        changed = np.array(array)
        if array.size and array.dtype != object:
            changed.flat[self.random.randrange(array.size)] = np.array(self.random.choice(NUMBERS)).astype(array.dtype)
        return changed

    def _attribute(self, case: Case) -> Case:
        attribute = self.random.choice(self._settable(case))
        rank = max((array.ndim for operand in case.operands if operand for array in operand.arrays), default=1)
        usual = case.attributes.get(attribute.name, attribute.default)
        if attribute.type == "list(int)":
            usual = usual or [1] * self.random.choice((1, max(rank - 2, 1), rank))
            value = self._with_other_element(np.array(usual)).tolist()
        else:
            plain = {"bool": [not usual], "int": NUMBERS, "float": (0.0, 0.5, 2.0), "type": DTYPES}
            value = self.random.choice(attribute.allowed or plain.get(attribute.type) or [*self.words, usual])
        return case._replace(attributes={**case.attributes, attribute.name: value})

    def _optional(self, case: Case) -> Case:
        if len(case.operands) > 1 and self.random.random() < 0.5:
            return case._replace(operands=case.operands[:-1])
        return case._replace(outputs=self.random.randint(1, len(case.definition.outputs)))

    def _operand(self, case: Case) -> Operand:
        return self.random.choice([operand for operand in case.operands if operand])

    def _alike(self, case: Case, field: str, change: Any) -> Case:
        """Operands that agree in a dtype or a shape mostly must, so they change together."""
        chosen = self._operand(case)

        def key(operand: Operand) -> list[Any]:
            return [getattr(array, field) for array in operand.arrays[:1]]

        group = [operand for operand in case.operands if operand and key(operand) == key(chosen)]
        group = [chosen] if field == "shape" and self.random.random() < 0.3 else group
        return _replaced(case, {id(operand): operand.mapped(change) for operand in group})

    @staticmethod
    def _settable(case: Case) -> list[Any]:
        kinds = ("int", "float", "bool", "string", "type", "list(int)")
        return [attribute for attribute in settable_attributes(case.definition) if attribute.type in kinds]


def _replaced(case: Case, by_id: Mapping[int, Operand]) -> Case:
    return case._replace(operands=tuple(by_id.get(id(operand), operand) for operand in case.operands))
