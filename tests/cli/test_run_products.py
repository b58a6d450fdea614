"""`lanewise run matmul` and `attention`, against NumPy in f64."""

import ml_dtypes
import numpy as np
import pytest
from numpy.typing import DTypeLike

from support.arrays import Array, random_array
from support.command import refusal, run

Shape = tuple[int, ...]


def assert_close(actual: Array, expected: Array, dtype: DTypeLike) -> None:
    """Within a share of the largest element, which for 16 bits is a last place."""
    assert actual.dtype.itemsize == np.dtype(dtype).itemsize
    unit = {"float32": 1e-5, "float16": 2**-10, "bfloat16": 2**-7}[np.dtype(dtype).name]
    tolerance = unit * np.abs(expected).max(initial=0)
    np.testing.assert_allclose(actual.view(dtype).astype("f8"), expected, 0, tolerance, strict=True)


@pytest.mark.parametrize(
    ("dtype", "left", "right"),
    [
        ("f4", (67, 131), (131, 45)),
        ("f4", (3, 1, 5, 7), (2, 7, 9)),
        ("f4", (131,), (131, 45)),
        ("f4", (2, 67, 131), (131,)),
        ("f4", (131,), (131,)),
        ("f4", (5, 0), (0, 3)),
        ("f4", (0, 5), (5, 3)),
        ("f2", (67, 131), (131, 45)),
        (ml_dtypes.bfloat16, (67, 131), (131, 45)),
    ],
)
def test_matmul(dtype: DTypeLike, left: Shape, right: Shape) -> None:
    a, b = random_array(dtype, left, 1), random_array(dtype, right, 2)
    assert_close(run("matmul", a, b), np.asarray(a.astype("f8") @ b.astype("f8")), dtype)


def attention(q: Array, k: Array, v: Array, options: dict[str, float]) -> Array:
    q = q.astype("f8")
    k, v = (x.astype("f8").repeat(q.shape[1] // x.shape[1], axis=1) for x in (k, v))
    scores = q @ k.swapaxes(2, 3) * options.get("scale", q.shape[3] ** -0.5)
    if cap := options.get("softcap"):
        scores = cap * np.tanh(scores / cap)
    keys = np.arange(k.shape[2])
    distances = keys[-q.shape[2] :, None] - keys
    is_seen = abs(distances) < options.get("window", len(keys))
    if "causal" in options:
        is_seen &= distances >= 0
    weights = np.exp(scores) * is_seen
    result: Array = weights / weights.sum(-1, keepdims=True) @ v
    return result


@pytest.mark.parametrize(
    ("dtype", "queries", "options"),
    [
        ("f4", 37, {}),
        ("f4", 1, {}),
        ("f4", 37, {"window": 9}),
        ("f4", 37, {"causal": 1, "window": 50, "scale": 0.5, "softcap": 3}),
        (ml_dtypes.bfloat16, 37, {"causal": 1}),
    ],
)
def test_attention(dtype: DTypeLike, queries: int, options: dict[str, float]) -> None:
    q = random_array(dtype, (2, 4, queries, 40), 1)
    k = random_array(dtype, (2, 2, 131, 40), 2)
    v = random_array(dtype, (2, 2, 131, 24), 3)
    flags = (f"--{name}" + f" {value}" * (name != "causal") for name, value in options.items())
    actual = run(f"attention {' '.join(flags)}", q, k, v)
    assert_close(actual, attention(q, k, v, options), dtype)


def test_wrong_arguments_are_explained() -> None:
    np.save("x.npy", np.ones((2, 3), "f4"))
    np.save("doubles.npy", np.ones((3, 3)))
    np.save("q.npy", np.ones((1, 1, 2, 8), "f4"))
    assert "has 3 columns" in refusal("run matmul x.npy x.npy")
    assert "must be f32, f16 or bf16" in refusal("run matmul doubles.npy doubles.npy")
    assert "[batch, heads, queries, head size]" in refusal("run attention x.npy x.npy x.npy")
    assert "window is 0" in refusal("run attention q.npy q.npy q.npy --window 0")
    assert "--scale" in refusal("run attention q.npy q.npy q.npy --scale much", status=2)
