"""The elementwise ops of `lanewise run`, against NumPy."""

import numpy as np
import pytest

from support.command import refusal, run

random = np.random.default_rng(0)


@pytest.mark.parametrize("name", ["exp", "expm1", "log1p", "log10", "tan", "asin", "tanh", "acosh"])
def test_a_function_is_near_numpys(name: str) -> None:
    x = random.uniform(-3, 3, (7, 99)).astype(np.float32)
    with np.errstate(invalid="ignore"):
        expected = getattr(np, name)(x.astype(np.float64))
    np.testing.assert_allclose(run(f"unary --function {name}", x), expected, rtol=2e-6)


@pytest.mark.parametrize(
    "name", ["subtract", "floor_divide", "remainder", "minimum", "less_equal", "bitwise_xor"]
)
def test_integers_broadcast_and_agree_exactly(name: str) -> None:
    a = random.integers(-100, 100, (4, 1, 5), np.int32)
    b = np.array([[-7], [3], [1]], np.int32)
    np.testing.assert_array_equal(
        run(f"binary --function {name}", a, b), getattr(np, name)(a, b), strict=True
    )


def test_select_cast_and_concat() -> None:
    x = random.uniform(-300, 300, (3, 50)).astype(np.float32)
    np.testing.assert_array_equal(run("select", x > 0, x, x[0]), np.where(x > 0, x, x[0]))
    np.testing.assert_array_equal(run("cast --dtype f16", x), x.astype(np.float16), strict=True)
    np.testing.assert_array_equal(run("cast --dtype u8", x), x.clip(0, 255).astype(np.uint8))
    np.testing.assert_array_equal(run("concat --axis -1", x, x[:, :7]), np.hstack([x, x[:, :7]]))


def test_a_mistake_is_named_with_what_would_be_right() -> None:
    np.save("whole.npy", np.arange(3))
    np.save("real.npy", np.ones(3, np.float32))
    assert "log1p" in refusal("run unary --function logp1 real.npy", status=2)
    assert "must have one of f32" in refusal("run unary --function erf whole.npy")
    assert "cast one of them" in refusal("run binary --function add whole.npy real.npy")
