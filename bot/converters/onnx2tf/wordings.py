"""Plain words for the flatbuffer_direct guards that models often meet."""

from bot.conditions.rewording import Wordings

_UNPACKED = ("it must have no `sequence_lens`", "Export it without packed sequences.")
_WEIGHTS = "`W` and `R` must be constants"
_BIAS = "input `B` must be a constant"
_UNCLIPPED = "attribute `clip` must be 0 or absent"
_FEATURES = "the last dimension of `X` must be fixed, and match `W`"
_STATE = "`initial_h` must be known to have the shape [directions, batch, hidden size]"
_LIKE_DATA = "each dimension that is fixed in its result must be fixed in `data` too"
_UNDILATED = "every item of attribute `dilations` must be 1"
_NO_INDICES = "Export it without its second output, the indices."

WORDINGS: Wordings = {
    ("_build_maxpool1d_op", "bd4c140f3cb5"): {3: _UNDILATED},
    ("_build_pool3d_op", "24ecd91820dc"): {7: _UNDILATED},
    ("_build_resize_cubic_strict_op", "354a4b26a719"): {
        1: "in mode `cubic`, the input's channels, height and width must be fixed"
    },
    ("_validate_attention", "ae98e0e4737b"): {
        0: "it must have no inputs but `Q`, `K` and `V`",
        2: "attributes `q_num_heads` and `kv_num_heads` must be given, and equal",
        5: "attribute `softcap` must be 0",
    },
    ("_validate_clip", "6cf999bf7395"): {0: ("`min` must not be above `max`", "Correct the bounds.")},
    ("_validate_col2im", "a73e79aa0f54"): {
        9: "the last two dimensions of its input must be fixed, and fit the image and its blocks"
    },
    ("_validate_compress", "dda04bd56900"): {
        7: ("`condition` must be as long as the axis", "Pad the condition with `false`.")
    },
    ("_validate_conv", "ba4dbd515246"): {
        8: (
            "a grouped convolution that is not depthwise must have two or three spatial axes",
            "Write it as a 2-D convolution of height 1.",
        ),
        9: "the number of input channels must be fixed and a multiple of `group`",
    },
    ("_validate_deform_conv", "1c188030c3f4"): {
        11: "its channels, heights and widths must be fixed",
        15: "the channels of `offset` must be fixed, and fit the kernel and `offset_group`",
    },
    ("_validate_det", "284f121e6de8"): {2: "its matrices must be known to be 2 by 2 or 3 by 3"},
    ("_validate_dft", "1f04d75b1f87"): {
        2: ("its input must be real, with a last dimension of 1", "Write the transform as a `MatMul`."),
        3: "attribute `onesided` must be 1, and `inverse` 0",
        5: ("it must transform the last axis but one", "Put a `Transpose` on each side of it."),
    },
    ("_validate_einsum", "21bbbccddc15"): {
        1: ("the equation must have no `...`", "Name each index."),
        42: (
            "the equation must be a product of two tensors whose result is no scalar",
            "Write it with `MatMul`, `Mul` and `ReduceSum`.",
        ),
    },
    ("_validate_grid_sample", "90a2617759d4"): {
        4: "mode `nearest` needs an input of rank 4",
        6: "with an input of rank 5, the input's shape must be fixed",
    },
    ("_validate_group_normalization", "c24a1bbfd17b"): {5: "its channels and spatial sizes must be fixed"},
    ("_validate_gru", "b9a815ad7cb0"): {3: _UNCLIPPED, 6: _UNPACKED, 8: _WEIGHTS, 15: _FEATURES, 16: _BIAS, 18: _STATE},
    ("_validate_hardmax", "dd7b2db10fee"): {
        1: ("attribute `axis`, which onnx2tf takes as 1 if it is absent, must be an axis of the input", "Set `axis`.")
    },
    ("_validate_inverse", "7f556a700943"): {5: "its matrices must be at most 16 by 16"},
    ("_validate_l2_norm", "9f1044623175"): {
        0: "attribute `p` must be 2",
        1: ("it must work along the last axis", "Put a `Transpose` on each side of it."),
    },
    ("_validate_layer_norm", "6c2c7bd82d63"): {
        10: "the normalised dimensions must be fixed, and match `Scale` and `B`"
    },
    ("_validate_lstm", "c23d35d455bf"): {
        3: _UNPACKED,
        4: "it must have no peephole weights",
        6: _WEIGHTS,
        11: _BIAS,
        13: "`initial_h` and `initial_c` must both be given, or neither",
    },
    ("_validate_mel_weight_matrix", "f780af51ea67"): {0: "all its inputs must be constants"},
    ("_validate_pool", "d03c1cb0f6bc"): {
        3: ("with indices, a 1-D pooling must have a kernel and a stride that are both 1 or both 2", _NO_INDICES),
        6: ("with indices, a 2-D pooling must have a kernel and strides of 2", _NO_INDICES),
        7: (f"with indices, {_UNDILATED}", _NO_INDICES),
        10: ("with indices, a 2-D pooling must have no padding", _NO_INDICES),
    },
    ("_validate_prelu", "210f13c7145c"): {
        0: (
            "`slope` must be one number or, for an input of rank 2 or 4, one for each channel",
            "Give the input rank 4 with `Unsqueeze`, or write the op with `Where`.",
        )
    },
    ("_validate_resize", "f86f5913f819"): {
        0: "its input must have rank 3, 4 or 5",
        7: "attribute `nearest_mode` must round down, or to the nearest in a way that TFLite has",
    },
    ("_validate_rnn", "c2a74b82cda7"): {2: _UNPACKED, 4: _WEIGHTS, 9: _BIAS, 12: _STATE, 13: _STATE, 15: _UNCLIPPED},
    ("_validate_rotary_embedding", "b6dafac00a33"): {
        0: ("it must have no `position_ids`", "Pick the rows of the caches with `Gather` first.")
    },
    ("_validate_scatter_elements", "4ce31eef06ae"): {7: _LIKE_DATA},
    ("_validate_scatter_nd", "7f6c5b288456"): {3: _LIKE_DATA},
    ("_validate_slice", "8e5e47c28d67"): {
        5: "with computed bounds, its steps must be positive and its constant starts not negative",
        6: ("a computed `starts` must hold one number for each of its constant `axes`", "Give `axes` as a constant."),
        7: ("a computed `ends` must hold one number for each of its constant `axes`", "Give `axes` as a constant."),
        9: ("a negative step is taken only to reverse one whole axis", "Use `Gather` with constant indices."),
    },
    ("_validate_split", "f458c2aec775"): {
        3: (
            "without sizes, the length of its axis must be fixed and a multiple of the number of outputs",
            "Give the sizes as a constant.",
        )
    },
    ("_validate_stft", "3e88ac6cc4a9"): {1: "the shape of its signal must be fixed"},
    ("_validate_string_normalizer", "d86369048872"): {3: "it must not change the case"},
    ("_validate_tile", "a7f2d47a815a"): {1: "`repeats` must hold one number for each axis of the input"},
    ("_validate_unique", "643e48ffc19f"): {
        4: "attribute `axis` must be 0 or absent",
        7: "only its first output may be used",
    },
    ("build_conv_transpose_op", "45d54f85c5be"): {
        14: "with more than one group, the shape of its result must be fixed"
    },
    ("build_depth_to_space_op", "9f2ea2fb7a1c"): {
        5: "in mode `CRD`, the number of channels must be fixed, and a multiple of the block's area"
    },
    ("build_expand_op", "5316561a812e"): {1: "its result must not be empty", 2: "its input must not be empty"},
    ("build_eyelike_op", "859d81e0a500"): {1: "the shape of its input must be fixed"},
    ("build_gather_elements_op", "040e917c8f53"): {3: "input `data` must not be empty"},
    ("build_gru_op", "45d79b96b036"): {13: _STATE},
    ("build_pad_op", "2d2b9d887865"): {
        3: "in mode `edge`, input `pads` must be a constant",
        4: "input `constant_value` must be a constant",
    },
    ("build_pool2d_op", "b2a0c86bb135"): {
        4: _UNDILATED,
        13: ("with indices, the input's height and width must be fixed and even", _NO_INDICES),
    },
    ("build_rnn_op", "fed0889b72ba"): {7: _FEATURES},
}
