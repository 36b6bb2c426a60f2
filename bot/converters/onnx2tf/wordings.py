"""Plain words for the flatbuffer_direct guards that models often meet and whose conditions are too long to read."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bot.conditions.symbols import Symbols
from bot.conditions.written import fingerprint
from bot.registry import Guard


class _Wording(NamedTuple):
    validator: str
    fingerprint: str
    position: int  # among the validator's `raise` statements
    message: str
    advice: str | None = None


_FIX_SHAPES = "Fix the model's input shapes with `--overwrite_input_shape`."
_WORDINGS = [
    _Wording(
        "_validate_slice",
        "e391ac21824c",
        5,
        "with computed bounds, its steps must be positive and its constant starts not negative",
    ),
    _Wording(
        "_validate_slice",
        "e391ac21824c",
        6,
        "a computed `starts` must hold one number for each of its constant `axes`",
        "Give `axes` as a constant.",
    ),
    _Wording(
        "_validate_slice",
        "e391ac21824c",
        9,
        "a negative step is taken only to reverse one whole axis",
        "Use `Gather` with constant indices.",
    ),
    _Wording(
        "_validate_split",
        "3b403d8bf902",
        3,
        "without sizes, the length of its axis must be fixed and a multiple of the number of outputs",
        "Give the sizes as a constant.",
    ),
    _Wording(
        "_validate_conv",
        "8ffc623f544e",
        8,
        "a grouped convolution that is not depthwise must have two or three spatial axes",
        "Write it as a 2-D convolution of height 1.",
    ),
    _Wording(
        "_validate_conv",
        "8ffc623f544e",
        9,
        "the number of input channels must be fixed and a multiple of `group`",
        _FIX_SHAPES,
    ),
    _Wording(
        "_validate_deform_conv", "c890fb19cff5", 11, "its channels, heights and widths must be fixed", _FIX_SHAPES
    ),
    _Wording("_validate_pool", "171c5eecfdb7", 10, "with indices, a 2-D pooling must have no padding"),
    _Wording("_validate_attention", "988527956fa6", 0, "it must have no inputs but `Q`, `K` and `V`"),
    _Wording("_validate_attention", "988527956fa6", 5, "attribute `softcap` must be 0"),
    _Wording("_validate_inverse", "b589c1bc39dd", 5, "its matrices must be at most 16 by 16"),
    _Wording("_validate_unique", "254e7d6b6db2", 4, "attribute `axis` must be 0 or absent"),
    _Wording("_validate_unique", "254e7d6b6db2", 7, "only its first output may be used"),
    _Wording("_validate_mel_weight_matrix", "0ad8c1b305ee", 0, "all its inputs must be constants"),
    _Wording(
        "_validate_group_normalization", "352737ffc04a", 5, "its channels and spatial sizes must be fixed", _FIX_SHAPES
    ),
    _Wording("_validate_l2_norm", "010783268441", 0, "attribute `p` must be 2"),
    _Wording(
        "_validate_l2_norm",
        "010783268441",
        1,
        "it must work along the last axis",
        "Put a `Transpose` on each side of it.",
    ),
    _Wording("_validate_einsum", "f210d8548739", 1, "the equation must have no `...`", "Name each index."),
    _Wording(
        "_validate_einsum",
        "f210d8548739",
        42,
        "the equation must be a product of two tensors whose result is no scalar",
        "Write it with `MatMul`, `Mul` and `ReduceSum`.",
    ),
    _Wording("_validate_resize", "89ceed39c21d", 0, "its input must have rank 3, 4 or 5"),
    _Wording(
        "_validate_resize",
        "89ceed39c21d",
        7,
        "attribute `nearest_mode` must round down, or to the nearest in a way that TFLite has",
    ),
    _Wording("_validate_grid_sample", "01c4c536cd00", 4, "mode `nearest` needs an input of rank 4"),
    _Wording(
        "_validate_grid_sample",
        "01c4c536cd00",
        6,
        "with an input of rank 5, the input's shape must be fixed",
        _FIX_SHAPES,
    ),
    _Wording(
        "_validate_prelu",
        "23b3177b2984",
        0,
        "`slope` must be one number or, for an input of rank 2 or 4, one for each channel",
    ),
    _Wording("_validate_string_normalizer", "c5eda4510ed0", 3, "it must not change the case"),
    _Wording(
        "_validate_lstm", "45169e3fd2ba", 3, "it must have no `sequence_lens`", "Export it without packed sequences."
    ),
    _Wording("_validate_lstm", "45169e3fd2ba", 4, "it must have no peephole weights"),
    _Wording("_validate_lstm", "45169e3fd2ba", 6, "`W` and `R` must be constants"),
    _Wording("_validate_lstm", "45169e3fd2ba", 13, "`initial_h` and `initial_c` must both be given, or neither"),
    _Wording(
        "_validate_rnn", "506a3b934781", 2, "it must have no `sequence_lens`", "Export it without packed sequences."
    ),
    _Wording("_validate_rnn", "506a3b934781", 4, "`W` and `R` must be constants"),
    _Wording(
        "_validate_gru", "3942a231a61c", 6, "it must have no `sequence_lens`", "Export it without packed sequences."
    ),
    _Wording("_validate_gru", "3942a231a61c", 8, "`W` and `R` must be constants"),
]


def reworded(guards: Iterable[Guard], symbols: Symbols) -> Iterator[Guard]:
    for guard in guards:
        wording = _wording_of(guard, symbols)
        yield guard._replace(message=wording.message, advice=wording.advice) if wording else guard


def _wording_of(guard: Guard, symbols: Symbols) -> _Wording | None:
    path, line = guard.source
    for wording in _WORDINGS:
        symbol = symbols.find(f"{symbols.module_of(path)}.{wording.validator}")
        if symbol and symbol.path == path and symbol.node.lineno <= line <= (symbol.node.end_lineno or 0):
            raises = sorted(node.lineno for node in ast.walk(symbol.node) if isinstance(node, ast.Raise))
            if raises[wording.position :][:1] == [line] and fingerprint(symbol) == wording.fingerprint:
                return wording
    return None
