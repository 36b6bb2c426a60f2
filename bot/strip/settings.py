"""The operands and attributes that say how an op works, not what it works on. Whatever is not listed is a weight.

The names are those of the ops' definitions, so they say nothing of an op that has none.
"""

import re
from enum import Enum, auto
from typing import Any

from bot.definitions.types import Argument, Attribute, OpDefinition
from bot.models.limits import MAX_VALUES

INDEX_DTYPES = frozenset({"int32", "int64", "bool"})
MAX_OTHER_VALUES = 8  # the scales or the region of an image
PLAIN_NUMBERS = (-1, 0, 0.5, 1, 2, 3)  # they tell nothing, and patterns such as x * 0.5 are matched by them


class Setting(Enum):
    """How much of an operand is a setting."""

    LIST = auto()  # a shape, some axes
    NUMBER = auto()  # a bound or a scale; one for each channel would be a row of weights
    POSITION = auto()  # one low index, as in x[0]; others may be token ids


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Settings where the op takes only integers there.
_INDEX_LISTS = _names(
    """
    axis axes dim dims dimension concat_dim split_dim reduction_indices reduction_axes perm shift
    shape size sizes s0 s1 new_shape input_shape output_shape element_shape dense_shape image_shape block_shape
    orig_input_shape input_sizes filter_sizes leading_dims crop_size crop_window fft_length
    begin end starts ends steps strides ksize pads paddings crops multiples repeats split size_splits lengths k
    sequence_lens sequence_length seq_lengths pad padding dilations
    """
)
_NUMBERS = _names(
    """
    cond pred branch_index output_index m training_mode ratio start stop limit delta depth num n nbins
    min max clip_value_min clip_value_max minval maxval constant_value constant_values padding_value on_value off_value
    iou_threshold score_threshold overlap_threshold soft_nms_sigma
    max_output_size max_output_size_per_class max_output_boxes_per_class max_total_size
    num_lower num_upper num_rows num_cols num_segments num_samples num_elements max_num_elements num_bits seq_len_max
    dft_length frame_step frame_length num_mel_bins sample_rate pos len
    input_min input_max a_scale b_scale c_scale w_scale x_scale y_scale
    a_zero_point b_zero_point c_zero_point w_zero_point x_zero_point y_zero_point
    """
)
_POSITIONS = _names("indices index position")
_OF_ONE_OP = {
    ("Resize", "scales"): Setting.LIST,
    ("Resize", "roi"): Setting.LIST,
    ("Upsample", "scales"): Setting.LIST,
    ("OneHot", "values"): Setting.LIST,
    ("ConstantOfShape", "input"): Setting.LIST,
    ("Pow", "y"): Setting.NUMBER,
    ("TFL_POW", "rhs"): Setting.NUMBER,
    ("TFL_BATCH_TO_SPACE_ND", "indices"): Setting.LIST,  # its crops
}

# The ops with which shapes and axes are worked out. What enters any other, such as a sum or a product of matrices,
# may be a weight even if the result is a setting.
SHAPE_ARITHMETIC = _names(
    """
    Identity IdentityN StopGradient Snapshot PlaceholderWithDefault Enter Exit Switch Merge NextIteration LoopCond
    Cast CastLike Reshape Flatten Squeeze Unsqueeze ExpandDims Transpose Reverse ReverseV2 InvertPermutation
    Concat ConcatV2 Pack Unpack Split SplitV Slice StridedSlice Gather GatherV2 Pad PadV2 Tile Expand BroadcastTo
    Fill ConstantOfShape Range ListDiff BroadcastArgs Prod ReduceProd
    Add AddV2 Sub Mul Div RealDiv FloorDiv Mod FloorMod Neg Abs Floor Ceil Round Sqrt Reciprocal Pow
    Min Max Minimum Maximum Clip Equal NotEqual Less LessEqual LessOrEqual Greater GreaterEqual GreaterOrEqual
    Not And Or LogicalNot LogicalAnd LogicalOr Where Select SelectV2
    TFL_CAST TFL_RESHAPE TFL_SQUEEZE TFL_EXPAND_DIMS TFL_TRANSPOSE TFL_REVERSE_V2 TFL_CONCATENATION TFL_PACK TFL_UNPACK
    TFL_SPLIT TFL_SPLIT_V TFL_SLICE TFL_STRIDED_SLICE TFL_GATHER TFL_FILL TFL_RANGE TFL_REDUCE_PROD TFL_BROADCAST_ARGS
    TFL_ADD TFL_SUB TFL_MUL TFL_DIV TFL_FLOOR_DIV TFL_FLOOR_MOD TFL_MINIMUM TFL_MAXIMUM TFL_LESS TFL_GREATER TFL_SELECT
    """
)

_LIST_ATTRIBUTES = _names(
    """
    strides dilations rates ksize ksizes kernel_shape pads paddings explicit_paddings explicit_padding padding_list
    output_padding output_shape pooled_shape shape window_strides lhs_dilation rhs_dilation pooling_ratio
    perm axes squeeze_dims split starts ends scales consumed_inputs qkv_hidden_sizes ngram_widths
    activation_alpha activation_beta directions scan_input_axes scan_input_directions scan_output_axes
    scan_output_directions new_shape
    """
)
# Attributes that pick among a few words. TensorFlow's definitions mark most of theirs, by listing the words.
_CHOICE_ATTRIBUTES = _names(
    """
    mode auto_pad padding padding_mode data_format src_format dst_format direction activation activations
    activation_mode activation_type fused_ops approximate reduction round_mode to interpolation fill_mode kernel_type
    coordinate_transformation_mode nearest_mode keep_aspect_ratio_policy noise set_operation row_partition_types
    bad_indices_policy dct_method pixel_format case_change_action post_transform aggregate_function norm metric
    """
)
_TEXT_ATTRIBUTES = _names("equation frame_name")  # Einsum's subscripts, and the name of a loop
# Single numbers that are keys or data: "seed2", "hash_key", "default_int64", "replaced_value_float"
_PRIVATE_NUMBER = re.compile(r".*seed2?|.*key|salt|default_.*|replaced_.*|.*_token_id")
_WORD = re.compile(r"\w{0,32}", re.ASCII)


def operand_setting(op: OpDefinition, argument: Argument) -> Setting | None:
    name = argument.name.lower()
    if (op.name, name) in _OF_ONE_OP:
        return _OF_ONE_OP[op.name, name]
    if name in _NUMBERS and not op.name.endswith("PerChannel"):
        return Setting.NUMBER
    if not argument.dtypes or not all(dtype.startswith(("int", "uint")) for dtype in argument.dtypes):
        return None
    if name in _INDEX_LISTS:
        return Setting.LIST
    if name in _POSITIONS:
        return Setting.POSITION
    return None


def keeps_attribute(versions: tuple[OpDefinition, ...], name: str, value: Any) -> bool:
    """Whether a number, a string or a list of either keeps its value. A custom op has no `versions`."""
    if value in ("", []) or value in PLAIN_NUMBERS:
        return True
    return any(
        _is_attribute_setting(op, attribute, value)
        for op in versions
        for attribute in op.attributes
        if attribute.name == name
    )


def _is_attribute_setting(op: OpDefinition, attribute: Attribute, value: Any) -> bool:
    if value == attribute.default:
        return True
    items = [value]
    if isinstance(value, list):
        items = value
    has_floats = any(isinstance(item, float) for item in items)
    if len(items) > MAX_VALUES or (has_floats and len(items) > MAX_OTHER_VALUES):
        return False
    if any(isinstance(item, str) for item in items):
        return all(_is_word_setting(attribute, item) for item in items)
    if has_floats and op.domain == "ai.onnx.ml":  # these ops hold what they learnt in attributes
        return False
    if isinstance(value, list):
        return attribute.name in _LIST_ATTRIBUTES
    return not _PRIVATE_NUMBER.fullmatch(attribute.name)


def _is_word_setting(attribute: Attribute, word: Any) -> bool:
    if word in attribute.allowed or attribute.name in _TEXT_ATTRIBUTES:
        return True
    return attribute.name in _CHOICE_ATTRIBUTES and bool(_WORD.fullmatch(str(word)))
