"""The test of one TensorFlow op, as pieces of source that each converter's template puts in its own idiom.

A generated test defines `check(np_type, <one value for each fed input>, **constants)` and calls it once for each case.
"""

import ast
import builtins
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from bot.definitions.types import Argument, OpDefinition
from bot.drafting.writing import free_name, snake_case, wrapped

# The dtypes that NumPy, TensorFlow and ONNX share, the most telling first.
DTYPES = ("float32", "float64", "int32", "int64", "float16", "uint8", "int8", "int16", "bool", "string", "complex64")
LIST_LENGTH = 2  # of an input that is a list of tensors
VARIABLES = {"input": "data", "inputs": "tensors"}
# Names that generated handlers use for something else.
RESERVED = {*dir(builtins), "attr", "ctx", "dtype", "mod", "name", "node", "np", "operator", "params", "scope", "utils"}

# What `tf.raw_ops` calls by another name than the definition does.
RENAMED = {
    **{
        f"{op}.reduction_indices": "axis" for op in ("All", "Any", "EuclideanNorm", "Max", "Mean", "Min", "Prod", "Sum")
    },
    "ExpandDims.dim": "axis",
    "Split.split_dim": "axis",
    "SplitV.split_dim": "axis",
    "Squeeze.squeeze_dims": "axis",
    "Select.t": "x",
    "Select.e": "y",
    "Where.input": "condition",
}


class Cases(NamedTuple):
    dtypes: tuple[str, ...]
    calls: tuple[str, ...]  # the arguments of `check` after `np_type`


class Feed(NamedTuple):
    variable: str
    np_type: str


class Suite(NamedTuple):
    definition: OpDefinition
    constant_inputs: Collection[str]  # the others are fed at run time
    groups: tuple[Cases, ...]
    guessed: bool = False  # the cases come from the definition alone

    @property
    def name(self) -> str:
        return snake_case(self.definition.name)

    @property
    def feeds(self) -> list[Feed]:
        typed = typed_inputs(self.definition)
        return [
            Feed(variable, "np_type" if argument in typed else numpy_type(usual_dtype(argument)))
            for argument, variables in self._fed()
            for variable in variables
        ]

    @property
    def call(self) -> str:
        """The op applied to the feeds' variables."""
        arguments = [
            f"{keyword_of(self.definition, argument.name)}="
            + (f"[{', '.join(variables)}]" if argument.variadic else variables[0])
            for argument, variables in self._fed()
        ]
        return wrapped(f"tf.raw_ops.{self.definition.name}(", [*arguments, "**constants"], ")")

    @property
    def values(self) -> str:
        """The statement that makes arrays of the arguments of `check`."""
        return wrapped("values = [", (f"np.array({feed.variable}_val, {feed.np_type})" for feed in self.feeds), "]")

    @property
    def may_be_refused(self) -> bool:
        """By TensorFlow itself, whose CPU kernels often lack NCHW."""
        return self.guessed or self.uses("NCHW")

    def uses(self, word: str) -> bool:
        return any(re.search(rf"\b{word}\b", call) for group in self.groups for call in group.calls)

    def loops(self) -> Iterable[tuple[str, list[str]]]:
        """For each group, its NumPy types and its calls of `check`."""
        for group in self.groups:
            if group.dtypes:
                yield ", ".join(map(numpy_type, group.dtypes)), [_check(call) for call in group.calls]

    def _fed(self) -> Iterable[tuple[Argument, list[str]]]:
        names = variables(self.definition)
        for argument in self.definition.inputs:
            if argument.name not in self.constant_inputs:
                name = names[argument.name]
                yield argument, [f"{name}{index}" for index in range(LIST_LENGTH)] if argument.variadic else [name]


def keyword_of(definition: OpDefinition, name: str) -> str:
    """How `tf.raw_ops` takes that input or attribute."""
    return RENAMED.get(f"{definition.name}.{name}", name)


def variables(definition: OpDefinition) -> dict[str, str]:
    """A Python variable for each input and attribute."""
    names: dict[str, str] = {}
    for part in [argument.name for argument in definition.inputs] + [a.name for a in definition.attributes]:
        name = VARIABLES.get(part) or (f"{part}_value" if part in RESERVED else snake_case(part))
        names[part] = free_name(name, names.values())
    return names


def typed_inputs(definition: OpDefinition) -> list[Argument]:
    """The inputs whose dtype a test varies: those that may be floats, or else those of the first type attribute."""
    generic = [argument for argument in definition.inputs if argument.type_name] or list(definition.inputs[:1])
    floats = [argument for argument in generic if "float32" in (argument.dtypes or DTYPES)]
    return floats or [argument for argument in generic if argument.type_name == generic[0].type_name]


def common_dtypes(arguments: Iterable[Argument]) -> tuple[str, ...]:
    allowed = [argument.dtypes for argument in arguments if argument.dtypes]
    return tuple(dtype for dtype in DTYPES if all(dtype in dtypes for dtypes in allowed))


def usual_dtype(argument: Argument) -> str:
    return next(iter(common_dtypes([argument])), DTYPES[0])


def numpy_type(dtype: str) -> str:
    return {"string": "object", "bool": "bool"}.get(dtype, f"np.{dtype}")


def _check(arguments: str) -> str:
    source = f"check(np_type, {arguments})"
    call = next(node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
    return wrapped("check(", (ast.get_source_segment(source, part) or "" for part in [*call.args, *call.keywords]), ")")
