"""Follows the form in which the importer holds each value, from node to node."""

import itertools
import math
from collections.abc import Hashable, Iterator, Mapping
from functools import cache, lru_cache, partial
from typing import Any

from bot.conditions.evaluate import Evaluator
from bot.conditions.language import parse
from bot.conditions.terms import Term
from bot.conditions.values import UNREAD
from bot.converters.tvm.relax import CONSTANT, FORMS, ITEMS, SCALAR, SEQUENCE, SHAPE, SHAPELESS, VARIABLE
from bot.converters.tvm.relax.facts import Facts
from bot.core.graph import Node, Tensor
from bot.core.registry import Registry
from bot.inference.onnx import values
from bot.inference.onnx.call import Call, Elements
from bot.inference.onnx.propagation import apply
from bot.inference.onnx.shape_rules import BROADCASTING, SHAPE_KEEPING
from bot.inference.shapes import size
from bot.models.limits import MAX_VALUES

Forms = frozenset[str]  # more than one where the file does not tell which

MAX_COMBINATIONS = 16  # of its inputs' forms, to try for one node: each costs an evaluation
_VARIABLE = frozenset({VARIABLE})
_MEMBER_INPUTS = {"SequenceErase": 1, "SequenceInsert": 2}  # the input after these is a position
# A symbolic dimension of an input is still symbolic after these. After a Reshape, TVM may have simplified it away.
_KEEP_SYMBOLS = {
    *SHAPE_KEEPING,
    *BROADCASTING,
    *("Transpose", "Squeeze", "Unsqueeze", "Slice", "Concat", "Gather", "MatMul", "Gemm", "ReduceMean", "ReduceSum"),
    *("Conv", "ConvTranspose", "MaxPool", "AveragePool", "GlobalAveragePool"),
}


def in_forms(tensor: Tensor, forms: Forms, items: Any = UNREAD) -> Tensor:
    """The tensor with the traits that the guards ask of it."""
    if items is UNREAD and tensor.values is None:  # a model has few kinds of these
        return _shared_in_forms(tensor, forms, items)
    return _in_forms(tensor, forms, items)


def _in_forms(tensor: Tensor, forms: Forms, items: Any) -> Tensor:
    constant: bool | None = CONSTANT in forms
    if constant and len(forms) > 1:
        constant = None
    shape = tensor.shape
    if forms == {SCALAR}:
        shape = ()
    return Tensor(
        dtype=tensor.dtype,
        shape=shape,
        constant=constant,
        values=tensor.values,
        settled=tensor.settled,
        traits=(*_traits(forms), (ITEMS, items)),
    )


_shared_in_forms = lru_cache(maxsize=4096)(_in_forms)


def forms_of(tensor: Tensor) -> Forms:
    return _forms_in(tensor.traits[:-1])


@cache
def _forms_in(traits: tuple[tuple[str, bool], ...]) -> Forms:
    return frozenset(FORMS) - {form for form, holds in traits if not holds}


@cache
def _traits(forms: Forms) -> tuple[tuple[str, bool], ...]:
    """A form that is one of several possible ones gets no trait, which makes a guard on it unchecked."""
    known = ((form, form in forms) for form in FORMS if form not in forms or len(forms) == 1)
    return ((SHAPELESS, False), *known)


def as_shapeless(tensor: Tensor) -> Tensor:
    return tensor._replace(traits=((SHAPELESS, True), *tensor.traits[1:]))


class Results:
    """What each node's handler makes of its inputs."""

    def __init__(self, registry: Registry, facts: Facts, opset: int) -> None:
        self._result_forms = facts.result_forms
        self._registry = registry
        self._opset = opset
        self._handler = cache(partial(registry.handler, opset=opset))
        self._known: dict[Hashable, Forms] = {}
        self._members: dict[str, Forms] = {}  # by sequence, the forms of the tensors in it

    def outputs(self, node: Node, inputs: list[Tensor], outputs: list[Tensor]) -> Iterator[Tensor]:
        forms = self._forms(node, inputs)
        if node.op == "SequenceAt" and node.inputs:
            forms = self._members.get(node.inputs[0]) or _VARIABLE
        elif forms == {SEQUENCE} and node.op.startswith("Sequence"):
            self._record_members(node, inputs)
        for tensor in outputs:
            if SHAPE in forms or SCALAR in forms:
                call = Call(node, self._opset, inputs, list(map(_contents, inputs)))
                yield in_forms(tensor, forms, _dimensions(call, tensor))
                continue
            if _keeps_symbols(node, inputs, tensor):
                tensor = tensor._replace(settled=True)
            if forms == {SEQUENCE} and tensor.dtype not in ("sequence", "optional"):
                yield in_forms(tensor, _VARIABLE)  # the importer unpacks the results of an op that has several
            else:
                yield in_forms(tensor, forms)

    def _record_members(self, node: Node, inputs: list[Tensor]) -> None:
        members: set[str] = set()
        for name, tensor in zip(node.inputs, inputs[: _MEMBER_INPUTS.get(node.op)], strict=False):
            members |= self._members.get(name, forms_of(tensor))
        if SEQUENCE in members:  # one that was not followed, as a model's input is
            members = (members - {SEQUENCE}) | _VARIABLE
        self._members.update(dict.fromkeys(node.outputs, frozenset(members)))

    def _forms(self, node: Node, inputs: list[Tensor]) -> Forms:
        handler = self._handler(node.op)
        if handler is None and node.op in self._registry.builtins:
            return _VARIABLE
        if handler is None:
            return _by_any_handler(inputs)
        stated = self._result_forms.get((node.op, handler.since))
        if not stated:
            return _VARIABLE
        key = handler, tuple(inputs), len(node.outputs), repr(node.attrs)
        if key not in self._known:
            self._known[key] = frozenset(
                form
                for case in _cases(inputs)
                for form in _evaluate(parse(stated), Evaluator(node, _scope(node, case), self._opset), case)
            )
        return self._known[key]


def _cases(inputs: list[Tensor]) -> Iterator[list[Tensor]]:
    """The inputs in each combination of the forms that they may have."""
    options = list(map(_in_each_form, inputs))
    if math.prod(map(len, options)) > MAX_COMBINATIONS:
        return iter([inputs])
    return map(list, itertools.product(*options))


def _in_each_form(tensor: Tensor) -> list[Tensor]:
    forms = forms_of(tensor)
    if len(forms) <= 1:
        return [tensor]
    return [in_forms(tensor, frozenset({form}), dict(tensor.traits)[ITEMS]) for form in forms]


def _scope(node: Node, inputs: list[Tensor]) -> Mapping[str, Tensor]:
    return {"": OMITTED, **dict(zip(node.inputs, inputs, strict=True))}


def _evaluate(result: Term, evaluator: Evaluator, inputs: list[Tensor]) -> Forms:
    if result.head == "if":
        test, then, otherwise = result.args
        answer = evaluator.holds(test)
        forms: Forms = frozenset()
        if answer is not False:
            forms |= _evaluate(then, evaluator, inputs)
        if answer is not True:
            forms |= _evaluate(otherwise, evaluator, inputs)
        return forms
    if result.head == "literal":
        return frozenset({result.data})
    if passed_on := evaluator.tensors.get(evaluator.value(result)):
        return forms_of(passed_on)
    return _by_any_handler(inputs)


def _by_any_handler(inputs: list[Tensor]) -> Forms:
    """What a handler that is missing, or not understood, might return. None can fold what is computed at run time."""
    given = [forms_of(tensor) for tensor in inputs]
    if _VARIABLE in given or {SEQUENCE} in given:
        return _VARIABLE
    return frozenset({CONSTANT, VARIABLE}).union(*given)


def _dimensions(call: Call, result: Tensor) -> Any:
    """The items of a symbolic shape or scalar: each a number, None for a symbol, or unknown."""
    if result.values is not None:
        return result.values
    if call.node.op == "Shape" and (dims := apply(values.RULES["Shape"], call)) is not None:
        if call.inputs[0].settled:
            return dims
        return tuple(UNREAD if dim is None else dim for dim in dims)
    is_moved = call.node.op in values.MOVING and None not in call.contents
    if is_moved and (items := apply(_moved, call)) is not None:
        return items or UNREAD
    if result.shape is None:
        return UNREAD
    length = size(result.shape)
    if length is None or length > MAX_VALUES:
        return UNREAD
    return (UNREAD,) * length


def _moved(call: Call) -> Elements | None:
    """The inputs that say which items to take must be known."""
    choosing = {"Gather": call.contents[1:], "Slice": call.contents[1:], "Where": call.contents[:1]}
    if any(item is UNREAD for items in choosing.get(call.node.op, ()) for item in items or ()):
        return None
    return values.RULES[call.node.op](call)


def _contents(tensor: Tensor) -> Elements | None:
    items = dict(tensor.traits)[ITEMS]
    if isinstance(items, tuple):
        return items
    return tensor.values


def _keeps_symbols(node: Node, inputs: list[Tensor], result: Tensor) -> bool:
    """Whether all that is open in the result's shape is a symbol of the model's inputs, and so is open to TVM too."""
    dynamic = [tensor for tensor in inputs if tensor.shape is None or None in tensor.shape]
    if node.op not in _KEEP_SYMBOLS or not dynamic or not all(tensor.settled for tensor in dynamic):
        return False
    shape = dynamic[0].shape
    if shape is None or result.shape is None:
        return result.shape is None and inputs[0].shape is None
    return all(tensor.shape == shape for tensor in dynamic) and result.shape.count(None) <= shape.count(None)


OMITTED = in_forms(Tensor(shape=()), frozenset(), ())
