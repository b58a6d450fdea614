"""Seeded test arrays, and exact comparison."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

NUMPY_DTYPES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


def random_array(dtype: DTypeLike, shape: tuple[int, ...], seed: int = 0) -> Array:
    """Integers over their whole range, or normal floats."""
    generator = np.random.default_rng(seed)
    kind = np.dtype(dtype).kind
    values: Array
    if kind in "iu":
        values = generator.integers(2**64, size=shape, dtype=np.uint64)
    elif kind == "b":
        values = generator.integers(2, size=shape)
    else:
        values = generator.standard_normal(shape)
    return np.asarray(values).astype(dtype)


def assert_identical(actual: Array, expected: Array) -> None:
    """The same dtype, shape and bits."""
    np.testing.assert_array_equal(actual, expected, strict=True)
    assert actual.tobytes() == expected.tobytes()
