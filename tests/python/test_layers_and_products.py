"""Softmax, norms, RoPE and products, against their formulas in NumPy's f64."""

from typing import Any

import numpy as np
import pytest

import lanewise as lw
from lanewise import dsl
from support.arrays import Array, assert_identical, random_array

pytestmark = pytest.mark.usefixtures("on_each_kind")


def assert_close(actual: Array, expected: Any, tolerance: float = 2e-5) -> None:
    assert actual.dtype == np.float32
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def softmax(scores: Any, axis: int = -1) -> Any:
    weights = np.exp(scores.astype("f8"))
    return weights / weights.sum(axis, keepdims=True)


def silu(x: Any) -> Any:
    return x / (1 + np.exp(-x.astype("f8")))


def test_softmax() -> None:
    x, mask = random_array("f4", (2, 9, 67))
    assert_close(lw.softmax(x, 0, scale=0.5, mask=mask), softmax(x / 2 + mask, 0))
    assert_close(lw.softmax(x, mask=mask > 0), softmax(np.where(mask > 0, x, -np.inf)))
    assert_close(lw.log_softmax(x, 0, scale=0.5, mask=mask), np.log(softmax(x / 2 + mask, 0)))


def test_norms() -> None:
    x, residual, gate = random_array("f4", (3, 5, 67))
    weight, bias = random_array("f4", (2, 67), seed=1)

    def rms(y: Any, eps: float = 1e-6) -> Any:
        return y / np.sqrt((y.astype("f8") ** 2).mean(-1, keepdims=True) + eps)

    assert_close(lw.rms_norm(x, weight, eps=0.5, weight_offset=1), rms(x, 0.5) * (weight + 1))
    assert_close(lw.layer_norm(x, weight, bias), rms(x - x.mean(-1, keepdims=True)) * weight + bias)
    assert_close(lw.l2_norm(x), x / np.linalg.norm(x, axis=-1, keepdims=True))
    assert_close(lw.rms_norm(x, gate=gate), rms(x) * silu(gate))
    assert_close(lw.rms_norm(x, gate=gate, gates_first=True), rms(x * silu(gate)))
    total = np.empty_like(x)
    assert_close(lw.rms_norm(x, residual=residual, sum=total), rms(x + residual))
    assert_identical(total, x + residual)


def test_rope() -> None:
    x, positions = random_array("f4", (5, 16)), np.array([0, 1, 7, 900, 131071])
    turns = np.exp(1j * positions[:, None] * 500.0 ** (-np.arange(8) / 8) / 4)
    options: dict[str, Any] = {"scaling": "linear", "factor": 4}
    halves = (x[:, :8] + 1j * x[:, 8:]) * turns
    assert_close(
        lw.rope(x, positions, lw.RopeTable(16, 500, **options)),
        np.concat([halves.real, halves.imag], 1),
    )
    neighbours = (x.view("c8") * turns).view("f8")
    assert_close(
        lw.rope(x, positions, lw.RopeTable(16, 500, interleaved=True, **options)), neighbours
    )


@pytest.mark.parametrize(("alternate", "axes"), [(False, [0, 0, 1, 1]), (True, [0, 1, 0, 1])])
def test_rope_with_sections(alternate: bool, axes: list[int]) -> None:
    x, positions, frequencies = random_array("f4", (8,)), np.array([3, 11]), [1, 0.5, 0.2, 0.1]
    table = lw.RopeTable(
        8, interleaved=True, frequencies=frequencies, sections=[2, 2], sections_alternate=alternate
    )
    expected = x.view("c8") * np.exp(1j * positions[axes] * frequencies)
    assert_close(lw.rope(x, positions, table), expected.view("f8"))


def test_scaled_rope_keeps_fast_frequencies_and_divides_slow_ones() -> None:
    plain = np.array(lw.RopeTable(64).frequencies)
    llama3 = lw.RopeTable(
        64, scaling="llama3", factor=4, original_context=512, low_frequency_factor=2,
        high_frequency_factor=8,
    )  # fmt: skip
    kept = np.clip((512 * plain / (2 * np.pi) - 2) / (8 - 2), 0, 1)
    np.testing.assert_allclose(llama3.frequencies, plain * (kept + (1 - kept) / 4))

    yarn = lw.RopeTable(
        64, scaling="yarn", factor=4, original_context=512, beta_fast=8, beta_slow=2,
        truncates=False, attention_factor=2,
    )  # fmt: skip
    kept = np.clip(np.log(512 * plain / (2 * np.pi) / 2) / np.log(8 / 2), 0, 1)
    np.testing.assert_allclose(yarn.frequencies, plain * (kept + (1 - kept) / 4))
    assert lw.rope(np.ones(64, "f4"), np.array(0), yarn).tolist() == [2] * 64


def test_matmul() -> None:
    a, b = random_array("f4", (2, 9, 33)), random_array("f4", (17, 33), seed=1).T
    bias, residual, other = random_array("f4", (3, 17), seed=2)
    assert_close(lw.matmul(a, b), a.astype("f8") @ b)

    @lw.Epilogue
    def scaled(sums: dsl.Val, factor: dsl.Val) -> dsl.Val:
        return sums * factor

    fused = lw.matmul(
        a, b, bias=bias, activation="silu", residual=residual, epilogue=scaled, operands=[other]
    )
    assert_close(fused, (silu(a.astype("f8") @ b + bias) + residual) * other)


def attend(q: Any, k: Any, v: Any, seen: Any = True, scale: float = 32**-0.5) -> Any:
    scores = scale * q.astype("f8") @ k.mT
    return softmax(np.where(seen, scores, -np.inf)) @ v


def test_attention_options_combine() -> None:
    q, (k, v) = random_array("f4", (1, 4, 5, 32)), random_array("f4", (2, 1, 1, 19, 32), seed=1)
    sinks, mask = random_array("f4", (4,)), random_array("f4", (5, 19))
    log_sums = np.empty((1, 4, 5), "f4")
    actual = lw.attention(
        q, k, v, causal=True, window=7, sinks=sinks, mask=mask, scale=0.3, softcap=2,
        lengths=np.array([16], "i4"), log_sum_exp=log_sums,
    )  # fmt: skip
    behind = np.arange(11, 16)[:, None] - np.arange(19)
    weights = np.exp(2 * np.tanh(0.3 * q.astype("f8") @ k.mT / 2) + mask)
    weights *= (behind >= 0) & (behind < 7)
    sums = weights.sum(-1) + np.exp(sinks)[:, None]
    assert_close(actual, weights / sums[..., None] @ v)
    assert_close(log_sums, np.log(sums))


def test_attention_on_each_kind_of_cache() -> None:
    q, (k, v) = random_array("f4", (1, 1, 2, 32)), random_array("f4", (2, 1, 1, 8, 32), seed=1)
    paged = lw.attention(
        q, k.reshape(2, 1, 4, 32), v.reshape(2, 1, 4, 32), pages=np.array([[1]], "i4")
    )
    assert_close(paged, attend(q, k[:, :, 4:], v[:, :, 4:]))

    ring = lw.attention(q, k, v, causal=True, ring=True, lengths=np.array([11], "i4"))
    assert_close(ring, attend(q, k, v, [np.arange(8) != 2, np.full(8, True)]))

    packed = lw.attention(
        q, k, v, query_starts=np.array([0, 1, 2], "i4"), longest_queries=1,
        key_starts=np.array([0, 3, 8], "i4"), longest_keys=5,
    )  # fmt: skip
    assert_close(packed, attend(q, k, v, [np.arange(8) < 3, np.arange(8) >= 3]))
