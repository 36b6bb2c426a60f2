"""Plain words for the flatbuffer_direct guards that models often meet."""

from bot.conditions.rewording import Wordings, Words

_UNPACKED = Words("it must have no `sequence_lens`", "Export it without packed sequences.")
_WEIGHTS = "`W` and `R` must be constants"
_BIAS = "input `B` must be a constant"
_UNCLIPPED = "attribute `clip` must be 0 or absent"
_FEATURES = "the last dimension of `X` must be fixed, and match `W`"
_STATE = "`initial_h` must be known to have the shape [directions, batch, hidden size]"
_LIKE_DATA = "each dimension that is fixed in its result must be fixed in `data` too"
_UNDILATED = "every item of attribute `dilations` must be 1"
_NO_INDICES = "Export it without its second output, the indices."

WORDINGS = (
    Wordings(
        within="_build_maxpool1d_op",
        fingerprint="bd4c140f3cb5",
        by_test={"len(dilations_raw) != 1 or int(dilations_raw[0]) != 1": Words(_UNDILATED)},
    ),
    Wordings(
        within="_build_pool3d_op", fingerprint="24ecd91820dc", by_test={"dilations != [1, 1, 1]": Words(_UNDILATED)}
    ),
    Wordings(
        within="_build_resize_cubic_strict_op",
        fingerprint="354a4b26a719",
        by_test={
            "any(int(input_signature_nchw[idx]) < 0 for idx in [1, 2, 3])": Words(
                "in mode `cubic`, the input's channels, height and width must be fixed"
            )
        },
    ),
    Wordings(
        within="_validate_attention",
        fingerprint="ae98e0e4737b",
        by_test={
            "len(unsupported_optional_inputs) > 0": Words("it must have no inputs but `Q`, `K` and `V`"),
            "q_num_heads <= 0": Words("attributes `q_num_heads` and `kv_num_heads` must be given, and equal"),
            "not np.isfinite(softcap) or abs(softcap) > 1e-12": Words("attribute `softcap` must be 0"),
        },
    ),
    Wordings(
        within="_validate_clip",
        fingerprint="6cf999bf7395",
        by_test={
            "np.isfinite(min_f) and np.isfinite(max_f) and min_f > max_f": Words(
                "`min` must not be above `max`", "Correct the bounds."
            )
        },
    ),
    Wordings(
        within="_validate_col2im",
        fingerprint="a73e79aa0f54",
        by_test={
            "not canonical_valid and not swapped_valid": Words(
                "the last two dimensions of its input must be fixed, and fit the image and its blocks"
            )
        },
    ),
    Wordings(
        within="_validate_compress",
        fingerprint="dda04bd56900",
        by_test={
            "axis_dim > 0 and condition_len > 0 and axis_dim != condition_len": Words(
                "`condition` must be as long as the axis", "Pad the condition with `false`."
            )
        },
    ),
    Wordings(
        within="_validate_conv",
        fingerprint="ba4dbd515246",
        by_test={
            "int(weights.ndim) != 4": Words(
                "a grouped convolution that is not depthwise must have two or three spatial axes",
                "Write it as a 2-D convolution of height 1.",
            ),
            "Grouped Conv requires input channels divisible by group": Words(
                "the number of input channels must be fixed and a multiple of `group`"
            ),
        },
    ),
    Wordings(
        within="_validate_deform_conv",
        fingerprint="1c188030c3f4",
        by_test={
            "any(int(v) <= 0 for v in [in_channels, in_h, in_w, out_channels, out_h, out_w])": Words(
                "its channels, heights and widths must be fixed"
            ),
            "int(offset_shape[1]) != expected_offset_channels": Words(
                "the channels of `offset` must be fixed, and fit the kernel and `offset_group`"
            ),
        },
    ),
    Wordings(
        within="_validate_det",
        fingerprint="284f121e6de8",
        by_test={"rows != cols or rows not in {2, 3}": Words("its matrices must be known to be 2 by 2 or 3 by 3")},
    ),
    Wordings(
        within="_validate_dft",
        fingerprint="1f04d75b1f87",
        by_test={
            "int(input_shape[-1]) != 1 or int(output_shape[-1]) != 2": Words(
                "its input must be real, with a last dimension of 1", "Write the transform as a `MatMul`."
            ),
            'bool(int(node.attrs.get("inverse", 0)))': Words("attribute `onesided` must be 1, and `inverse` 0"),
            "int(axis_value) != int(len(input_shape) - 2)": Words(
                "it must transform the last axis but one", "Put a `Transpose` on each side of it."
            ),
        },
    ),
    Wordings(
        within="_validate_einsum",
        fingerprint="21bbbccddc15",
        by_test={
            '"..." in equation': Words("the equation must have no `...`", "Name each index."),
            "len(lhs) != 2 or len(rhs) != 2 or len(out) != 2": Words(
                "the equation must be a product of two tensors whose result is no scalar",
                "Write it with `MatMul`, `Mul` and `ReduceSum`.",
            ),
        },
    ),
    Wordings(
        within="_validate_grid_sample",
        fingerprint="90a2617759d4",
        by_test={
            'mode == "nearest" and rank != 4': Words("mode `nearest` needs an input of rank 4"),
            "rank == 5 and any(int(v) <= 0 for v in required_static_dims)": Words(
                "with an input of rank 5, the input's shape must be fixed"
            ),
        },
    ),
    Wordings(
        within="_validate_group_normalization",
        fingerprint="c24a1bbfd17b",
        by_test={
            "channels <= 0 or any(int(v) <= 0 for v in spatial_dims)": Words(
                "its channels and spatial sizes must be fixed"
            )
        },
    ),
    Wordings(
        within="_validate_gru",
        fingerprint="b9a815ad7cb0",
        by_test={
            "abs(clip) > 1e-6": Words(_UNCLIPPED),
            '_input_name(4) != ""': _UNPACKED,
            "W is None or R is None": Words(_WEIGHTS),
            "GRU input size mismatch with W": Words(_FEATURES),
            "B is None": Words(_BIAS),
            "tuple(initial_h_shape) not in accepted_shapes": Words(_STATE),
        },
    ),
    Wordings(
        within="_validate_hardmax",
        fingerprint="dd7b2db10fee",
        by_test={
            "axis < 0 or axis >= input_rank": Words(
                "attribute `axis`, which onnx2tf takes as 1 if it is absent, must be an axis of the input",
                "Set `axis`.",
            )
        },
    ),
    Wordings(
        within="_validate_inverse",
        fingerprint="7f556a700943",
        by_test={"row_dim > 16": Words("its matrices must be at most 16 by 16")},
    ),
    Wordings(
        within="_validate_l2_norm",
        fingerprint="9f1044623175",
        by_test={
            "abs(p - 2.0) > 1e-6": Words("attribute `p` must be 2"),
            "axis != input_rank - 1": Words(
                "it must work along the last axis", "Put a `Transpose` on each side of it."
            ),
        },
    ),
    Wordings(
        within="_validate_layer_norm",
        fingerprint="6c2c7bd82d63",
        by_test={
            "p_dim != 1 and p_dim != x_dim": Words("the normalised dimensions must be fixed, and match `Scale` and `B`")
        },
    ),
    Wordings(
        within="_validate_lstm",
        fingerprint="c23d35d455bf",
        by_test={
            'sequence_lens_name != ""': _UNPACKED,
            'peephole_name != ""': Words("it must have no peephole weights"),
            "W is None or R is None": Words(_WEIGHTS),
            "B is None": Words(_BIAS),
            'initial_h_name == "") ^ (initial_c_name == ""': Words(
                "`initial_h` and `initial_c` must both be given, or neither"
            ),
        },
    ),
    Wordings(
        within="_validate_mel_weight_matrix",
        fingerprint="f780af51ea67",
        by_test={"scalar_arr is None": Words("all its inputs must be constants")},
    ),
    Wordings(
        within="_validate_pool",
        fingerprint="d03c1cb0f6bc",
        by_test={
            "not valid_1d_pairs": Words(
                "with indices, a 1-D pooling must have a kernel and a stride that are both 1 or both 2", _NO_INDICES
            ),
            "kernel != [2, 2] or strides != [2, 2]": Words(
                "with indices, a 2-D pooling must have a kernel and strides of 2", _NO_INDICES
            ),
            "if dilations != [1, 1]:": Words(f"with indices, {_UNDILATED}", _NO_INDICES),
            "input_rank != 3 and any(int(v) != 0 for v in pads)": Words(
                "with indices, a 2-D pooling must have no padding", _NO_INDICES
            ),
        },
    ),
    Wordings(
        within="_validate_prelu",
        fingerprint="210f13c7145c",
        by_test={
            "PRelu slope supports scalar or per-channel only": Words(
                "`slope` must be one number or, for an input of rank 2 or 4, one for each channel",
                "Give the input rank 4 with `Unsqueeze`, or write the op with `Where`.",
            )
        },
    ),
    Wordings(
        within="_validate_resize",
        fingerprint="f86f5913f819",
        by_test={
            "input_rank not in {3, 4, 5} and not input_is_unknown_placeholder": Words(
                "its input must have rank 3, 4 or 5"
            ),
            "nearest_mode not in supported_nearest_modes": Words(
                "attribute `nearest_mode` must round down, or to the nearest in a way that TFLite has"
            ),
        },
    ),
    Wordings(
        within="_validate_rnn",
        fingerprint="c2a74b82cda7",
        by_test={
            '_input_name(4) != ""': _UNPACKED,
            "W is None or R is None": Words(_WEIGHTS),
            "B is None": Words(_BIAS),
            "int(initial_h_shape[0]) > 0": Words(_STATE),
            "int(initial_h_shape[2]) > 0": Words(_STATE),
            "abs(clip) > 1e-6": Words(_UNCLIPPED),
        },
    ),
    Wordings(
        within="_validate_rotary_embedding",
        fingerprint="b6dafac00a33",
        by_test={
            'len(node.inputs) > 3 and str(node.inputs[3].name) != ""': Words(
                "it must have no `position_ids`", "Pick the rows of the caches with `Gather` first."
            )
        },
    ),
    Wordings(
        within="_validate_scatter_elements", fingerprint="4ce31eef06ae", by_test={"int(out_dim) > 0": Words(_LIKE_DATA)}
    ),
    Wordings(
        within="_validate_scatter_nd", fingerprint="7f6c5b288456", by_test={"int(out_dim) > 0": Words(_LIKE_DATA)}
    ),
    Wordings(
        within="_validate_slice",
        fingerprint="8e5e47c28d67",
        by_test={
            "not is_supported_dynamic_slice": Words(
                "with computed bounds, its steps must be positive and its constant starts not negative"
            ),
            "dynamic_start_len == expected_len": Words(
                "a computed `starts` must hold one number for each of its constant `axes`", "Give `axes` as a constant."
            ),
            "dynamic_end_len == expected_len": Words(
                "a computed `ends` must hold one number for each of its constant `axes`", "Give `axes` as a constant."
            ),
            "not is_supported_full_reverse": Words(
                "a negative step is taken only to reverse one whole axis", "Use `Gather` with constant indices."
            ),
        },
    ),
    Wordings(
        within="_validate_split",
        fingerprint="f458c2aec775",
        by_test={
            "axis_dim % output_count != 0": Words(
                "without sizes, the length of its axis must be fixed and a multiple of the number of outputs",
                "Give the sizes as a constant.",
            )
        },
    ),
    Wordings(
        within="_validate_stft",
        fingerprint="3e88ac6cc4a9",
        by_test={
            "any(int(v) <= 0 for v in input_shape + output_shape)": Words("the shape of its signal must be fixed")
        },
    ),
    Wordings(
        within="_validate_string_normalizer",
        fingerprint="d86369048872",
        by_test={'case_change_action not in {"", "NONE"}': Words("it must not change the case")},
    ),
    Wordings(
        within="_validate_tile",
        fingerprint="a7f2d47a815a",
        by_test={"len(input_shape) > 0": Words("`repeats` must hold one number for each axis of the input")},
    ),
    Wordings(
        within="_validate_unique",
        fingerprint="643e48ffc19f",
        by_test={
            "int(axis) != 0": Words("attribute `axis` must be 0 or absent"),
            "_is_output_consumed_or_exposed(output_name)": Words("only its first output may be used"),
        },
    ),
    Wordings(
        within="build_conv_transpose_op",
        fingerprint="45d54f85c5be",
        by_test={
            "int(group) != 1 and bool(use_dynamic_output_shape)": Words(
                "with more than one group, the shape of its result must be fixed"
            )
        },
    ),
    Wordings(
        within="build_depth_to_space_op",
        fingerprint="9f2ea2fb7a1c",
        by_test={
            "channel_dim_for_crd % block_area != 0": Words(
                "in mode `CRD`, the number of channels must be fixed, and a multiple of the block's area"
            )
        },
    ),
    Wordings(
        within="build_expand_op",
        fingerprint="5316561a812e",
        by_test={
            "not dynamic_expand_shape": Words("its result must not be empty"),
            "any(int(v) <= 0 for v in aligned_input_shape)": Words("its input must not be empty"),
        },
    ),
    Wordings(
        within="build_eyelike_op",
        fingerprint="859d81e0a500",
        by_test={"any(int(v) <= 0 for v in output_shape)": Words("the shape of its input must be fixed")},
    ),
    Wordings(
        within="build_gather_elements_op",
        fingerprint="040e917c8f53",
        by_test={"any(int(v) <= 0 for v in data_shape)": Words("input `data` must not be empty")},
    ),
    Wordings(
        within="build_gru_op",
        fingerprint="45d79b96b036",
        by_test={"initial_h_shape != [expected_num_directions, batch, hidden_size]": Words(_STATE)},
    ),
    Wordings(
        within="build_pad_op",
        fingerprint="2d2b9d887865",
        by_test={
            "pads_begin is None or pads_end is None": Words("in mode `edge`, input `pads` must be a constant"),
            "constant_value_arr is None": Words("input `constant_value` must be a constant"),
        },
    ),
    Wordings(
        within="build_pool2d_op",
        fingerprint="b2a0c86bb135",
        by_test={
            "if dilations != [1, 1]:": Words(_UNDILATED),
            "int(h_dim) != int(out_h) * 2 or int(w_dim) != int(out_w) * 2": Words(
                "with indices, the input's height and width must be fixed and even", _NO_INDICES
            ),
        },
    ),
    Wordings(
        within="build_rnn_op",
        fingerprint="fed0889b72ba",
        by_test={"int(input_shape[2]) != input_size": Words(_FEATURES)},
    ),
)
