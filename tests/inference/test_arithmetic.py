import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import from_dtype

from bot.inference import arithmetic

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64"]
DTYPES = [*INTEGERS, *FLOATS]


def elements(dtype):
    tenths = st.integers(0, 120).map(lambda number: np.array(number / 10).astype(dtype)[()])
    return from_dtype(np.dtype(dtype)) | tenths


def by_numpy(name, operands):
    with np.errstate(all="ignore"):
        if name == "divide" and operands[0].dtype.kind != "f":  # both frameworks divide integers towards zero
            return (operands[0] - np.fmod(*operands)) // operands[1]
        return getattr(np, name)(*operands)


def is_ordinary(number, dtype):
    return math.isfinite(number) and (dtype in INTEGERS or 1e-3 < abs(number) < 1e4)


@pytest.mark.parametrize("name", arithmetic.OPERATIONS)
@given(data=st.data())
def test_an_operation_gives_what_numpy_gives_in_that_dtype(name, data):
    dtypes = FLOATS if name in ("sqrt", "floor", "ceil") else DTYPES
    dtype = "bool" if name.startswith("logical") else data.draw(st.sampled_from(dtypes))
    operands = [data.draw(elements(dtype)) for _ in range(getattr(np, name).nin)]
    expected = by_numpy(name, operands)
    found = arithmetic.compute(arithmetic.OPERATIONS[name], expected.dtype.name, *(x.item() for x in operands))
    if found is not None:
        assert (found, type(found)) == (expected.item(), type(expected.item()))
    elif name != "floor_divide" or dtype in INTEGERS:
        assert not all(is_ordinary(x.item(), dtype) for x in [*operands, expected]) or operands[-1] == 0


@pytest.mark.parametrize("target", [*DTYPES, "bool"])
@given(element=st.sampled_from([*DTYPES, "bool"]).flatmap(elements))
def test_a_cast_gives_what_numpy_gives(target, element):
    found = arithmetic.cast(element.item(), target)
    if found is None:
        assert not 1e-3 < element.item() < 127
    else:
        with np.errstate(all="ignore"):
            assert found == element.astype(target).item()
