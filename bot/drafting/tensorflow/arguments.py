"""The names and dtypes that generated code gives to a TensorFlow op's inputs and attributes."""

import builtins
from collections.abc import Iterable

from bot.definitions.types import Argument, Attribute, OpDefinition
from bot.drafting.writing import free_name, snake_case

# The dtypes that NumPy, TensorFlow and ONNX share, the most telling first.
DTYPES = ("float32", "float64", "int32", "int64", "float16", "uint8", "int8", "int16", "bool", "string", "complex64")
VARIABLES = {"input": "data", "inputs": "tensors"}
# Names that generated handlers and tests use for something else.
RESERVED = {
    *dir(builtins),
    *("attr", "ctx", "dtype", "func", "mod", "name", "node", "np", "operator", "params", "scope", "self", "utils"),
}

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


def keyword_of(definition: OpDefinition, name: str) -> str:
    """How `tf.raw_ops` takes that input or attribute."""
    return RENAMED.get(f"{definition.name}.{name}", name)


def variables(definition: OpDefinition) -> dict[str, str]:
    """A Python variable for each input and attribute."""
    parts = [argument.name for argument in definition.inputs] + [attribute.name for attribute in definition.attributes]
    names: dict[str, str] = {}
    for part in parts:
        if part in VARIABLES:
            name = VARIABLES[part]
        elif part in RESERVED:
            name = f"{part}_value"
        else:
            name = snake_case(part)
        names[part] = free_name(name, names.values())
    return names


def settable_attributes(definition: OpDefinition) -> list[Attribute]:
    """Those that TensorFlow does not infer from the inputs."""
    inferred = {name for argument in definition.inputs for name in (argument.type_name, argument.count_attr)}
    return [attribute for attribute in definition.attributes if attribute.name not in inferred]


def typed_inputs(definition: OpDefinition) -> list[Argument]:
    """The inputs whose dtype a test varies: those that may be floats, or else those of the first type attribute."""
    generic = [argument for argument in definition.inputs if argument.type_name] or list(definition.inputs[:1])
    floats = [argument for argument in generic if "float32" in (argument.dtypes or DTYPES)]
    return floats or [argument for argument in generic if argument.type_name == generic[0].type_name]


def common_dtypes(arguments: Iterable[Argument]) -> tuple[str, ...]:
    """Those of `DTYPES` that all of the arguments allow."""
    allowed = [argument.dtypes for argument in arguments if argument.dtypes]
    return tuple(dtype for dtype in DTYPES if all(dtype in dtypes for dtypes in allowed))


def usual_dtype(argument: Argument) -> str:
    return next(iter(common_dtypes([argument])), DTYPES[0])


def numpy_type(dtype: str) -> str:
    """The source text of that dtype."""
    return {"string": "object", "bool": "bool"}.get(dtype, f"np.{dtype}")
