"""Calls of a TensorFlow op that has no recipe.

A definition gives names and dtypes but no shapes, so values follow TensorFlow's naming habits. There is one usual call,
and one more for each other shape or value. TensorFlow may refuse any of them, which only running them shows.
"""

import re
from collections.abc import Mapping

from bot.definitions.types import Argument, Attribute, OpDefinition
from bot.drafting.tensorflow.arguments import (
    common_dtypes,
    keyword_of,
    numpy_type,
    settable_attributes,
    typed_inputs,
    usual_dtype,
    variables,
)
from bot.drafting.tensorflow.calls import Feed, OpCall
from bot.drafting.writing import literal

LIST_LENGTH = 2  # of an input that is a list of tensors
SPECIAL_FLOATS = "[0, 1, -1, 0.5, -0.5, 2.5, -3.5, 6, 20, np.inf, -np.inf, np.nan]"
SAMPLE = re.compile(r"sample\(([\d, ]*)\)")  # sample(2, 3)

# By "Op.name" of an input or attribute, its values with the usual one first. The first pattern that matches wins.
# `sample(2, 3)` stands for random values of that shape.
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


def tested_dtypes(definition: OpDefinition) -> tuple[str, ...]:
    """The dtypes that the op's main inputs may have, the usual one first."""
    return common_dtypes(typed_inputs(definition)) or ("float32",)


class Guesses:
    """The calls of one op in one dtype, by default its usual one."""

    def __init__(self, definition: OpDefinition, dtype: str | None = None) -> None:
        self._definition = definition
        self._dtype = dtype or tested_dtypes(definition)[0]
        self._shapes = _lookup(SHAPES, definition.name)
        # None stands for an attribute's default, and for random values of the call's shape.
        self._values: dict[str, tuple[str | None, ...]] = {
            **{argument.name: self._input_values(argument) for argument in definition.inputs},
            **{attribute.name: self._attribute_values(attribute) for attribute in settable_attributes(definition)},
        }
        self._sampled = [argument.name for argument in definition.inputs if self._values[argument.name] == (None,)]

    def usual(self) -> OpCall:
        return self._call({})

    def calls(self) -> list[OpCall]:
        """The usual one first, then other settings, special floats and other shapes, each once."""
        other_settings = [call for calls in self.variants().values() for call in calls]
        unique: list[OpCall] = []
        for call in [self.usual(), *other_settings, *self._special_floats(), *self._other_shapes()]:
            if call not in unique:
                unique.append(call)
        return unique

    def variants(self) -> dict[str, list[OpCall]]:
        """For each input, and each attribute that has several values, one call for each of its values."""
        inputs = {argument.name for argument in self._definition.inputs}
        return {
            name: [self._call({name: value}) for value in values]
            for name, values in self._values.items()
            if name in inputs or len(values) > 1
        }

    def _other_shapes(self) -> list[OpCall]:
        shapes, partner_shapes = self._shapes, self._shapes[1:]
        if self._shapes == SHAPES[""]:
            partner_shapes = ("3", "2, 1")
            if any("," in (values[0] or "") for values in self._values.values()):
                shapes = shapes[:1]  # a value such as a permutation or a padding fits one rank only
        calls = [self._call(dict.fromkeys(self._sampled, f"sample({shape})")) for shape in shapes]
        if len(self._sampled) > 1:  # one input at a time gets another shape, which may broadcast
            calls += [self._call({name: f"sample({shape})"}) for name in self._sampled for shape in partner_shapes]
        return calls

    def _special_floats(self) -> list[OpCall]:
        """Values below 1 and, for an elementwise op, every pair of zeros, infinities and NaN."""
        if not self._sampled or not self._dtype.startswith("float"):
            return []
        calls = [self._call(dict.fromkeys(self._sampled, f"sample({self._shapes[0]}) / 10"))]
        is_elementwise = self._shapes == SHAPES[""] and len(self._sampled) == len(self._definition.inputs)
        if is_elementwise and len(self._sampled) <= 2:
            grid = [SPECIAL_FLOATS]
            if len(self._sampled) == 2:
                count = SPECIAL_FLOATS.count(",") + 1
                grid = [f"np.repeat({SPECIAL_FLOATS}, {count})", f"np.tile({SPECIAL_FLOATS}, {count})"]
            calls.append(self._call(dict(zip(self._sampled, grid, strict=True))))
        return calls

    def _call(self, changed: Mapping[str, str | None]) -> OpCall:
        """The usual call, with these values in place of the usual ones."""
        chosen = {name: changed.get(name, values[0]) for name, values in self._values.items()}
        if chosen.get("data_format") == '"NCHW"':
            chosen = {name: value and value.replace("[1, 2, 2, 1]", "[1, 1, 2, 2]") for name, value in chosen.items()}
        feeds: list[Feed] = []
        for argument in filter(self._is_fed, self._definition.inputs):
            own_feeds = self._feeds(argument, chosen[argument.name] or f"sample({self._shapes[0]})")
            feeds += own_feeds
            chosen[argument.name] = ", ".join(feed.variable for feed in own_feeds)
            if argument.variadic:
                chosen[argument.name] = f"[{chosen[argument.name]}]"
        arguments = {keyword_of(self._definition, name): value for name, value in chosen.items() if value}
        return OpCall(definition=self._definition, feeds=tuple(feeds), arguments=arguments)

    def _is_fed(self, argument: Argument) -> bool:
        """An integer setting is a constant. The first input is always fed, or the converter would fold the op away."""
        is_setting = argument.name not in self._sampled and usual_dtype(argument).startswith("int")
        return argument == self._definition.inputs[0] or argument.variadic or not is_setting

    def _feeds(self, argument: Argument, value: str) -> list[Feed]:
        dtype = usual_dtype(argument)
        if argument in typed_inputs(self._definition):
            dtype = self._dtype
        source = SAMPLE.sub(r"np.random.uniform(-9, 9, [\1])", value)
        if SAMPLE.fullmatch(value):
            source = f"{source}.astype({numpy_type(dtype)})"
        else:
            source = f"np.array({source}, {numpy_type(dtype)})"
        names = [variables(self._definition)[argument.name]]
        if argument.variadic:
            names = [f"{names[0]}{index}" for index in range(LIST_LENGTH)]
        return [Feed(variable=name, value=source, dtype=dtype) for name in names]

    def _input_values(self, argument: Argument) -> tuple[str | None, ...]:
        if usual_dtype(argument) == "string":
            return '["a b", "Ab,1"]', '["", "a"]', '"a b"'
        if named := _lookup(VALUES, f"{self._definition.name}.{argument.name}"):
            return named
        if usual_dtype(argument) == "bool":
            return ("sample(2, 3) > 0",)
        return (None,)

    def _attribute_values(self, attribute: Attribute) -> tuple[str | None, ...]:
        values = self._plausible_values(attribute)
        if attribute.required:
            return values or ("[1]",)
        default = literal(attribute.default)
        if attribute.type == "type":
            default = numpy_type(attribute.default)
        return None, *(value for value in values if value != default)

    def _plausible_values(self, attribute: Attribute) -> tuple[str, ...]:
        if attribute.type == "type":
            dtypes = common_dtypes([Argument(name=attribute.name, dtypes=attribute.allowed)])
            if "float32" in dtypes:
                dtypes = (self._dtype, *dtypes[1:3])
            return tuple(map(numpy_type, dtypes))
        if attribute.allowed and attribute.type == "string":
            return tuple(map(literal, attribute.allowed))
        if attribute.name == "data_format":
            return '"NHWC"', '"NCHW"'
        if attribute.type == "shape":  # its name would find the values of an input
            return PLAIN_VALUES["shape"]
        return _lookup(VALUES, f"{self._definition.name}.{attribute.name}") or PLAIN_VALUES.get(attribute.type, ())


def _lookup(table: Mapping[str, tuple[str, ...]], name: str) -> tuple[str, ...]:
    return next((values for pattern, values in table.items() if re.search(pattern, name)), ())
