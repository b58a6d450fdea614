"""Reductions, scans, norms, RoPE and indexing through `lanewise run`, against NumPy."""

from collections.abc import Callable

import numpy as np
import pytest

from support.command import refusal, run

random = np.random.default_rng(0)
BOX = random.normal(size=(5, 37, 70)).astype(np.float32)
EXACT = BOX.astype(np.float64)


@pytest.mark.parametrize(
    ("name", "function"),
    [("sum", np.sum), ("mean", np.mean), ("min", np.min), ("logsumexp", np.logaddexp.reduce)],
)
def test_a_reduction_is_near_numpys(name: str, function: Callable[..., np.ndarray]) -> None:
    result = run(f"reduce --function {name} --axes 0,2 --keep-axes", BOX)
    np.testing.assert_allclose(result, function(EXACT, axis=(0, 2), keepdims=True), atol=2e-5)


def test_integers_widen_as_in_numpy() -> None:
    x = random.integers(-100, 100, (9, 301), np.int8)
    np.testing.assert_array_equal(run("reduce --function sum", x), x.sum(), strict=True)
    np.testing.assert_array_equal(run("scan --function sum --axis 0", x), x.cumsum(0), strict=True)
    np.testing.assert_array_equal(run("scan --function sum --exclusive", x), x.cumsum(1) - x)
    np.testing.assert_array_equal(run("scan --function max", x), np.maximum.accumulate(x, 1))


def test_softmax_and_its_logarithm() -> None:
    logs = EXACT / 2 - np.logaddexp.reduce(EXACT / 2, axis=1, keepdims=True)
    np.testing.assert_allclose(run("log_softmax --axis 1 --scale 0.5", BOX), logs, atol=2e-6)
    np.testing.assert_allclose(run("softmax --axis 1 --scale 0.5", BOX), np.exp(logs), rtol=2e-6)


def test_the_norms() -> None:
    weight, bias = BOX[0, 0], BOX[0, 1]
    squares = np.square(EXACT).mean(-1, keepdims=True)
    standard = (EXACT - EXACT.mean(-1, keepdims=True)) / EXACT.std(-1, keepdims=True)
    for result, expected in [
        (run("rms_norm --eps 0.1", BOX, weight), EXACT / np.sqrt(squares + 0.1) * weight),
        (run("layer_norm --eps 0", BOX, weight, bias), standard * weight + bias),
        (run("l2_norm --eps 0", BOX), EXACT / np.linalg.norm(EXACT, axis=-1, keepdims=True)),
    ]:
        np.testing.assert_allclose(result, expected, atol=3e-6)


def test_rope_multiplies_pairs_as_complex_numbers() -> None:
    positions = random.integers(0, 1 << 20, 37)
    turns = np.exp(1j * positions[:, None] * 500.0 ** (-np.arange(35) / 35))
    rotated = (EXACT.view(np.complex128) * turns).view(np.float64)
    result = run("rope --base 500 --interleaved", BOX, positions)
    np.testing.assert_allclose(result, rotated, atol=3e-6)
    halves = (EXACT[..., :35] + 1j * EXACT[..., 35:]) * turns
    result = run("rope --base 500", BOX, positions)
    np.testing.assert_allclose(result, np.concatenate([halves.real, halves.imag], -1), atol=3e-6)


def test_gather_scatter_and_embedding() -> None:
    each = random.integers(0, 37, (5, 50, 70))
    ids = each[0, :3, :4]
    np.testing.assert_array_equal(
        run("gather --axis 1", BOX, each), np.take_along_axis(BOX, each, 1)
    )
    np.testing.assert_array_equal(run("gather --axis -1", BOX, ids[0]), BOX[..., ids[0]])
    np.testing.assert_array_equal(run("embedding", BOX[0], ids), BOX[0][ids])
    values = random.normal(size=each.shape).astype(np.float32)
    expected = BOX.copy()
    np.put_along_axis(expected, each, values, 1)
    np.testing.assert_array_equal(run("scatter --axis 1", BOX, each, values), expected)


def test_a_bad_index_is_named() -> None:
    np.save("table.npy", BOX[0])
    np.save("ids.npy", np.array([1, 37]))
    assert "the index 37 is outside an axis of 37" in refusal("run embedding table.npy ids.npy")
