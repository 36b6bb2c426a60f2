"""Test cases for a TensorFlow op that has no recipe.

A definition gives names and dtypes but no shapes, so values follow TensorFlow's naming habits. There is one usual case,
and one more for each other shape or value. A test leaves out the cases that TensorFlow refuses.
"""

import re
from collections.abc import Iterable, Mapping

from bot.definitions.types import Argument, Attribute, OpDefinition
from bot.drafting.tensorflow_suite import (
    LIST_LENGTH,
    Cases,
    Suite,
    common_dtypes,
    keyword_of,
    numpy_type,
    typed_inputs,
    usual_dtype,
)
from bot.drafting.writing import literal

# By "Op.name" of an input or attribute, its values with the usual one first. The first pattern that matches wins.
VALUES = {
    r"3D.*\.(ksize|strides)$|Volume.*\.(ksizes|strides)$": ("[1, 2, 2, 2, 1]", "[1, 1, 1, 1, 1]"),
    r"Stride.*\.strides$": ("[1, 1]", "[1, 2]"),
    r"\.ksizes?$": ("[1, 2, 2, 1]",),
    r"\.(strides|rates)$": ("[1, 1, 1, 1]", "[1, 2, 2, 1]"),
    r"Dilation2D\.filter$": ("sample(2, 2, 4)",),
    r"\.filter$": ("sample(2, 2, 4, 4)",),
    r"Slice.*\.(size|end)$": ("[2, 2]",),
    r"\.begin$": ("[0, 1]",),
    r"\.(size|crop_size|output_shape)$": ("[3, 5]", "[8, 8]", "[2, 2]", "[1, 1]"),
    r"\.pooling_ratio$": ("[1.0, 1.5, 1.5, 1.0]",),
    r"Translate\.(scale|translation)$|\.value_range$": ("[0.5, 1.5]",),
    r"Glimpse.*\.offsets$": ("[[0.0, 0.0], [0.25, -0.5]]",),
    r"PerChannel\.min$": ("[-1.0, -2.0, 0.0]",),
    r"PerChannel\.max$": ("[1.0, 6.0, 3.0]",),
    r"SetDiag.*\.diagonal$": ("sample(3)",),
    r"FFTND\.axes$": ("[-1]",),
    r"\.boxes$": ("[[0.0, 0.0, 1.0, 1.0], [0.1, 0.2, 0.8, 1.3]]",),
    r"\.scores$": ("[0.9, 0.4]",),
    r"\.transforms$": ("[[1.0, 0.2, 0.5, 0.1, 1.0, 0.0, 0.0, 0.0]]",),
    r"\.(box_ind|segment_ids|targets|seq_lengths|labels|i)$": ("[0, 1]", "[1, 1]"),
    r"(Nd|TensorScatter).*\.indices$": ("[[1], [0]]", "[[1], [1]]"),
    r"\.indices$": ("[1, 0]", "[1, 1]"),
    r"Broadcast.*\.s0$": ("[2, 1, 3]", "[1]"),
    r"Broadcast.*\.s1$": ("[4, 1]", "[3]"),
    r"Permutation\.x$": ("[2, 0, 1]", "[0]"),
    r"Reverse\.dims$": ("[False, True]", "[True, True]", "[False, False]"),
    r"(Reverse|Unique|Roll).*\.axis$|\.(axes|reduction_indices)$": ("[0]", "[-1]", "[0, 1]", "np.zeros([0], np.int32)"),
    r"\.(axis|dim|dimension|\w+_dim)$": ("0", "1", "-1"),
    r"\.perm$": ("[2, 0, 1]", "[1, 0, 2]"),
    r"(Batch|Space).*\.(paddings|crops)$": ("[[0, 0], [0, 0]]", "[[1, 1], [0, 2]]"),
    r"\.paddings$": ("[[1, 0], [1, 2]]", "[[0, 0], [0, 0]]"),
    r"\.(shape|dims|multiples|seed)$": ("[2, 3]",),
    r"\.block_shape$": ("[2, 2]",),
    r"\.fft_length$": ("[4]", "[4, 4]", "[4, 4, 4]"),
    r"Matrix.*\.k$": ("0", "1", "-1"),
    r"\.(k|n|depth|pos|len|nbins|block_size|max_output_size|num|num_(segments|lower|upper|buckets))$": ("2", "1"),
    r"\.(min|start|min_value|l2_regularizer|\w+_threshold|\w+_value)$": ("0.25",),
    r"\.(max|stop|limit|max_value|\w+_factor)$": ("2.5",),
    r"\.(condition|pred)$": ("sample(2, 3) > 0", "[True, False]", "[True, False, True]", "True"),
    r"\.equation$": ('"ij,kj->ik"', '"ij,ij->i"'),
}
# By op, the shapes of the inputs that have no pattern of their own.
SHAPES = {
    r"3D|Volume": ("2, 4, 4, 4, 4", "2, 2, 6, 8, 4"),
    r"Transpose": ("2, 3, 4",),
    r"BatchToSpace": ("4, 2, 3, 2",),
    r"HSV|RGB|Adjust": ("2, 4, 4, 3", "1, 2, 5, 3"),
    r"Conv|Pool|Resize|Crop|Image|Depth|Space|Dilation|Glimpse|Translate|LRN": ("2, 4, 4, 4", "2, 6, 8, 4"),
    r"Matrix|MatMul|Cholesky|Eig|Svd|^Qr|^Lu$": ("3, 3", "2, 3, 3"),
    r"": ("2, 3", "5", "2, 3, 4", ""),
}
PLAIN_VALUES = {
    "bool": ("False", "True"),
    "int": ("1", "2"),
    "float": ("0.5", "2.0"),
    "string": ('"a"', '"b"'),
    "shape": ("[2, 3]", "[None, 3]"),
}


def guess_suite(definition: OpDefinition, dtypes: Iterable[str] | None = None) -> Suite:
    """By default over the op's usual dtype and, where it allows them, float64 and int32."""
    allowed = common_dtypes(typed_inputs(definition)) or ("float32",)
    chosen = tuple(dtypes or (dtype for dtype in allowed if dtype in (allowed[0], "float64", "int32")))
    guess = _Guess(definition)
    floats = tuple(dtype for dtype in chosen if dtype.startswith("float"))
    calls = [*guess.shape_cases(), *(call for name in guess.values for call in guess.variants(name))]
    groups = Cases(chosen, tuple(dict.fromkeys(calls))), Cases(floats, guess.float_cases())
    return Suite(definition, guess.constant_inputs, tuple(group for group in groups if group.calls), guessed=True)


def variant_suites(definition: OpDefinition) -> dict[str, list[Suite]]:
    """For each input, and each attribute that the cases vary, one suite for each of its values."""
    guess, suite = _Guess(definition), guess_suite(definition)
    usual = suite.groups[0].dtypes[:1]
    inputs = [argument.name for argument in definition.inputs]
    varied = [name for name, values in guess.values.items() if name in inputs or len(values) > 1]
    return {name: [suite._replace(groups=(Cases(usual, (call,)),)) for call in guess.variants(name)] for name in varied}


def settable_attributes(definition: OpDefinition) -> list[Attribute]:
    """Those that TensorFlow does not infer from the inputs."""
    inferred = {name for argument in definition.inputs for name in (argument.type_name, argument.count_attr)}
    return [attribute for attribute in definition.attributes if attribute.name not in inferred]


class _Guess:
    def __init__(self, definition: OpDefinition) -> None:
        self._definition = definition
        self._shapes = _lookup(SHAPES, definition.name)
        # None stands for an attribute's default, and for a sample of the case's shape.
        self.values: dict[str, tuple[str | None, ...]] = {
            **{argument.name: self._input_values(argument) for argument in definition.inputs},
            **{attribute.name: self._attribute_values(attribute) for attribute in settable_attributes(definition)},
        }
        self._sampled = [argument.name for argument in definition.inputs if self.values[argument.name] == (None,)]
        # The first input is always fed, or the converter would fold the op away.
        self.constant_inputs = {
            argument.name
            for argument in definition.inputs[1:]
            if argument.name not in self._sampled and usual_dtype(argument).startswith("int") and not argument.variadic
        }

    def shape_cases(self) -> list[str]:
        # A value such as a permutation or a padding fits one rank only.
        ranked = self._shapes == SHAPES[""] and any("," in (values[0] or "") for values in self.values.values())
        shapes = self._shapes[:1] if ranked else self._shapes
        cases = [self._call(dict.fromkeys(self._sampled, f"sample({shape})")) for shape in shapes]
        if len(self._sampled) > 1:  # one input at a time gets another shape, which may broadcast
            others = ("3", "2, 1") if self._shapes == SHAPES[""] else self._shapes[1:]
            cases += [self._call({name: f"sample({shape})"}) for name in self._sampled for shape in others]
        return cases

    def float_cases(self) -> tuple[str, ...]:
        if not self._sampled:
            return ()
        small = self._call(dict.fromkeys(self._sampled, f"sample({self._shapes[0]}) / 10"))
        if not self._elementwise or len(self._sampled) > 2:
            return (small,)
        grid = ["edges"] if len(self._sampled) == 1 else [f"np.meshgrid(edges, edges)[{axis}]" for axis in (0, 1)]
        return small, self._call(dict(zip(self._sampled, grid, strict=True)))

    def variants(self, name: str) -> list[str]:
        calls = [self._call({name: value}) for value in self.values[name]]
        return [call.replace("[1, 2, 2, 1]", "[1, 1, 2, 2]") if '"NCHW"' in call else call for call in calls]

    @property
    def _elementwise(self) -> bool:
        return self._shapes == SHAPES[""] and len(self._sampled) == len(self._definition.inputs)

    def _call(self, changed: Mapping[str, str | None]) -> str:
        chosen = {name: changed.get(name, values[0]) for name, values in self.values.items()}
        fed = [
            chosen.pop(argument.name) or f"sample({self._shapes[0]})"
            for argument in self._definition.inputs
            if argument.name not in self.constant_inputs
        ]
        counts = [
            LIST_LENGTH if a.variadic else 1 for a in self._definition.inputs if a.name not in self.constant_inputs
        ]
        positional = [value for value, count in zip(fed, counts, strict=True) for _ in range(count)]
        return ", ".join(
            [*positional, *(f"{keyword_of(self._definition, name)}={value}" for name, value in chosen.items() if value)]
        )

    def _input_values(self, argument: Argument) -> tuple[str | None, ...]:
        if usual_dtype(argument) == "string":
            return '["a b", "", "Ab,1"]', '"a b"'
        if named := _lookup(VALUES, f"{self._definition.name}.{argument.name}"):
            return named
        return ("sample(2, 3) > 0",) if usual_dtype(argument) == "bool" else (None,)

    def _attribute_values(self, attribute: Attribute) -> tuple[str | None, ...]:
        if attribute.type == "type":
            dtypes = common_dtypes([Argument(attribute.name, attribute.allowed)])
            values = ("np_type", *map(numpy_type, dtypes[1:3])) if "float32" in dtypes else (*map(numpy_type, dtypes),)
        elif attribute.allowed and attribute.type == "string":
            values = tuple(map(literal, attribute.allowed))
        elif attribute.name == "data_format":
            values = ('"NHWC"', '"NCHW"')
        else:
            named = () if attribute.type == "shape" else _lookup(VALUES, f"{self._definition.name}.{attribute.name}")
            values = named or PLAIN_VALUES.get(attribute.type, ())
        if attribute.required:
            return values or ("[1]",)
        default = numpy_type(attribute.default) if attribute.type == "type" else literal(attribute.default)
        return None, *(value for value in values if value != default)


def _lookup(table: Mapping[str, tuple[str, ...]], name: str) -> tuple[str, ...]:
    return next((values for pattern, values in table.items() if re.search(pattern, name)), ())
