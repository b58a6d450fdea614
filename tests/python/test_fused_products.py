"""The steps that a product can take with it, beside NumPy."""

from typing import Any

import numpy as np
import pytest

import lanewise as lw

pytestmark = pytest.mark.usefixtures("on_each_kind")


def normal(*shape: int) -> Any:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def normed(x: Any, weight: Any) -> Any:
    return x / np.sqrt((x.astype(np.float64) ** 2).mean(-1, keepdims=True) + 0.01) * weight


@pytest.mark.parametrize("rows", [1, 9])
def test_linear_with_a_norm_and_dense_weights(rows: int) -> None:
    x, weights, bias, scale = normal(rows, 75), normal(50, 75), normal(50), normal(75)
    expected = normed(x, scale) @ weights.T + bias
    norm = lw.RmsNorm(scale, 0.01)
    np.testing.assert_allclose(lw.linear(x, weights, bias, norm=norm), expected, atol=1e-4)
    assert lw.linear_argmax(x, weights, bias, norm=norm).tolist() == expected.argmax(-1).tolist()


def test_linear_argmax_takes_the_first_of_equals_and_the_first_nan() -> None:
    x: Any = np.ones((1, 32), np.float32)
    weights = np.zeros((999, 32), np.float32)
    weights[[400, 900]] = 1
    assert lw.linear_argmax(x, weights).tolist() == [400]
    weights[[700, 800]] = np.nan
    assert lw.linear_argmax(x, weights).tolist() == [700]


@pytest.mark.parametrize("tokens", [1, 3])
def test_project_qkv_for_a_batch(tokens: int) -> None:
    x, weights, scale = normal(2, tokens, 40), normal(64, 40), normal(16)
    lengths = np.array([tokens, 7], np.int32)
    positions = lengths[:, None] - tokens + np.arange(tokens)
    keys, values = np.zeros((2, 1, 8, 16), np.float32), np.zeros((2, 1, 8, 16), np.float32)
    table = lw.RopeTable(16, interleaved=True)
    parts = [weights[:48], weights[48:]]
    q = lw.project_qkv(
        x, parts, positions, table, keys, values, lengths=lengths, key_norm=lw.RmsNorm(scale, 0.01)
    )

    def rotated(heads: Any) -> Any:
        turns = np.exp(1j * positions[:, None, :, None] * np.array(table.frequencies))
        return (
            (np.array(heads, np.float64, order="C").view(complex) * turns)
            .copy(order="C")
            .view(np.float64)
        )

    heads = (x @ weights.T).reshape(2, tokens, 4, 16).swapaxes(1, 2)
    np.testing.assert_allclose(q, rotated(heads[:, :2]), atol=1e-4)
    for cache, new in [(keys, rotated(normed(heads[:, 2:3], scale))), (values, heads[:, 3:])]:
        expected = np.zeros_like(cache)
        expected[[[0], [1]], 0, positions] = new[:, 0]
        np.testing.assert_allclose(cache, expected, atol=1e-4)
