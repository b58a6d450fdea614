"""`print` shows a tensor's values."""

import math
from typing import Any

import ml_dtypes
import numpy as np
import pytest

import lanewise as lw


@pytest.mark.parametrize("device", ["cpu", "check"])
@pytest.mark.parametrize(
    "shape", [(), (0,), (2, 0), (7,), (2, 3, 4), (100, 10), (1001,), (200, 6), (7, 2, 7, 11)]
)
def test_integers_are_laid_out_as_in_numpy(shape: tuple[int, ...], device: str) -> None:
    x = (np.arange(math.prod(shape)) - 5).reshape(shape)
    assert str(lw.asarray(np.asarray(x), device=device)) == str(x)


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([0.1, -2, 1 / 3], "f4", "[     0.1     -2.0 0.333333]"),
        ([math.nan, -math.inf, -0.0, 1e-30], "f8", "[  nan  -inf  -0.0 1e-30]"),
        ([1234567], "f4", "[1.23457e+06]"),
        ([1.5, 256], ml_dtypes.bfloat16, "[  1.5 256.0]"),
        ([True, False], "bool", "[ True False]"),
        ([2**64 - 1], "u8", "[18446744073709551615]"),
    ],
)
def test_each_kind_of_number_reads_well(values: list[float], dtype: Any, expected: str) -> None:
    assert str(lw.asarray(np.array(values, dtype))) == expected


def test_only_the_ends_of_a_huge_tensor_are_read() -> None:
    huge = lw.full(1, 7, device="cpu").broadcast_to((2**40,))
    assert str(huge) == "[7 7 7 ... 7 7 7]"
