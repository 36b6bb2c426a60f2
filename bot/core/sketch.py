"""A small reproducer as text and numbers, from which a script or a test builds it again.

A sketch comes from a stranger's model, and ends up in code. Decoding one with msgspec enforces the bounds below, and
they are what keeps each value a literal there.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

MAX_TEXT = 6000  # characters; a longer model is no script to paste
MAX_VALUES = 16  # a larger array is drawn from a seed
MAX_NAME = 300
MAX_NAMES = 40

Name = Annotated[str, Meta(max_length=MAX_NAME)]
Names = Annotated[tuple[Name, ...], Meta(max_length=MAX_NAMES)]
Number = Annotated[str, Meta(pattern=r"\A-?((0|[1-9][0-9]{0,19})(\.[0-9]{1,20})?(e[-+]?[0-9]{1,3})?|inf|nan)\Z")]
# Printable ASCII. Three single quotes or backticks in a row would end the string or the block that holds it.
ModelText = Annotated[str, Meta(max_length=MAX_TEXT, pattern=r"\A(?![\s\S]*('''|```))[ -~\n]*\Z")]
Dtype = Annotated[str, Meta(pattern=r"\A(bool|u?int(8|16|32|64)|float(16|32|64))\Z")]


class SketchedArray(Struct, frozen=True, kw_only=True):
    name: Name
    dtype: Dtype
    shape: Annotated[tuple[Annotated[int, Meta(ge=0, le=1 << 24)], ...], Meta(max_length=8)]
    values: Annotated[tuple[Number, ...], Meta(max_length=MAX_VALUES)] | None = None  # row-major
    bounds: tuple[Number, Number] = ("0", "1")  # without values: the least and the greatest that may be drawn


SketchedArrays = Annotated[tuple[SketchedArray, ...], Meta(max_length=MAX_NAMES)]


class Sketch(Struct, frozen=True, kw_only=True):
    model_format: Literal["onnx", "graphdef"]
    text: ModelText  # in that format's own text form, without the values of `constants`
    constants: SketchedArrays
    feeds: SketchedArrays  # one for each input, in order
    outputs: Names
    arguments: Names  # the converter's options
    tolerance: Annotated[float, Meta(ge=0, le=1)]  # as a share of a result's largest magnitude
