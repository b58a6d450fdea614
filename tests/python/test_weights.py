"""Quantized weights beside the gguf package, MLX and NumPy."""

from typing import Any

import gguf
import ml_dtypes
import numpy as np
import pytest

import lanewise as lw
from support.arrays import Array
from support.frameworks import framework
from support.mirror import torch_device
from support.weight_files import Kind, random_blocks, write_gguf

GGUF_TYPES = [
    "Q4_0",
    "Q4_1",
    "Q5_0",
    "Q5_1",
    "Q8_0",
    "Q2_K",
    "Q3_K",
    "Q4_K",
    "Q5_K",
    "Q6_K",
    "IQ4_NL",
    "MXFP4",
]


def normal(*shape: int) -> Array:
    return np.random.default_rng(shape).standard_normal(shape, "f4")


def bits_of(floats: Array) -> Array:
    """With one pattern for every NaN."""
    return np.where(np.isnan(floats), np.float32("nan"), floats).view("u4")


@pytest.mark.parametrize("name", GGUF_TYPES)
def test_a_gguf_tensor_dequantizes_to_the_packages_own_bits(name: str) -> None:
    kind = gguf.GGMLQuantizationType[name]
    blocks = random_blocks(kind, 3, 67, 512)
    write_gguf("w.gguf", {"w": (blocks, kind)})
    weights = lw.load("w.gguf", device=torch_device() or "cpu")["w"]
    assert (weights.format, weights.shape) == (name.lower(), (3, 67, 512))
    assert weights.nbytes == blocks.nbytes // 67 * 80
    with np.errstate(all="ignore"):
        expected = gguf.dequantize(blocks, kind)
    np.testing.assert_array_equal(bits_of(lw.dequantize(weights).numpy()), bits_of(expected))


@pytest.mark.parametrize("name", ["Q4_0", "Q8_0", "MXFP4"])
def test_quantize_writes_the_packages_own_bytes(name: str) -> None:
    x = normal(50, 256) * np.exp2(np.arange(-25, 25, dtype="f4") / 2)[:, None]
    x[0] = 0
    x[1] = np.round(normal(256) * 4) / 4  # Many ties.
    x[2] = np.arange(256) % 32 / 2 + 111.5
    [stored] = lw.quantize(x, name.lower())
    np.testing.assert_array_equal(
        stored, gguf.quantize(x, gguf.GGMLQuantizationType[name]), strict=True
    )


def test_mxfp4_in_the_shapes_of_gpt_oss() -> None:
    blocks = np.random.default_rng(0).integers(0, 256, (2, 5, 3, 16), np.uint8)
    scales = np.random.default_rng(1).integers(0, 253, (2, 5, 3), np.uint8)
    nibbles = np.stack([blocks & 15, blocks >> 4], -1).reshape(2, 5, 3, 32)
    levels = nibbles.view(ml_dtypes.float4_e2m1fn).astype("f4")
    expected = np.ldexp(levels, scales[..., None].astype("i4") - 127).reshape(2, 5, 96)
    weights = lw.pack_weights("mxfp4_split", blocks, scales)
    np.testing.assert_array_equal(lw.dequantize(weights).numpy(), expected)


def test_every_fp8_code_under_one_scale_for_each_row() -> None:
    codes = np.arange(512).astype("u1").reshape(2, 256)
    scales = np.array([[0.3], [-2]], "f4")
    weights = lw.pack_weights("f8_e4m3_g128", codes, np.broadcast_to(scales, (2, 2)))
    expected = codes.view(ml_dtypes.float8_e4m3fn).astype("f4") * scales
    np.testing.assert_array_equal(bits_of(lw.dequantize(weights).numpy()), bits_of(expected))


@pytest.mark.parametrize("bits", [2, 3, 4, 5, 6, 8])
@pytest.mark.parametrize("group", [32, 64, 128])
@pytest.mark.parametrize("name", ["float32", "float16", "bfloat16"])
def test_affine_formats_agree_with_mlx(bits: int, group: int, name: str) -> None:
    mx = framework("mlx.core")
    dtype = np.dtype(getattr(ml_dtypes, name, name))
    x = (normal(9, 256) + np.arange(-4, 5, dtype="f4")[:, None]).astype(dtype)
    x[4, :128] = 0
    theirs = mx.quantize(mx.array(x.astype("f4")).astype(getattr(mx, name)), group, bits)
    codes, scales, biases = theirs[0], theirs[1].astype(mx.float32), theirs[2].astype(mx.float32)
    stored = [np.array(codes), np.array(scales).astype(dtype), np.array(biases).astype(dtype)]
    format = f"affine{bits}_g{group}_{lw.asarray(x).dtype.name}"
    for ours, wanted in zip(lw.quantize(x, format), stored, strict=True):
        np.testing.assert_array_equal(ours, wanted, strict=True)
    # MLX rounds the product before it adds the bias.
    expected = np.array(mx.dequantize(codes, scales, biases, group, bits))
    floats = lw.dequantize(lw.pack_weights(format, *stored)).numpy()
    np.testing.assert_allclose(floats, expected, rtol=0, atol=2**-22 * np.abs(expected).max())


def test_mxfp4_agrees_with_mlx() -> None:
    mx = framework("mlx.core")
    stored = mx.quantize(mx.array(normal(9, 256)), mode="mxfp4")
    expected = mx.dequantize(*stored, mode="mxfp4").astype(mx.float32)
    weights = lw.pack_weights("mxfp4_split", *map(np.array, stored))
    np.testing.assert_array_equal(lw.dequantize(weights).numpy(), np.array(expected))


def packed(matrices: Array) -> tuple[lw.PackedWeights, Array]:
    stored = gguf.quantize(matrices, Kind.Q5_1)
    return lw.pack_weights("q5_1", stored), gguf.dequantize(stored, Kind.Q5_1).astype("f8")


@pytest.mark.parametrize("rows", [1, 50])
def test_linear_is_within_its_stated_bound_or_exact(rows: int) -> None:
    x, bias = normal(rows, 1056), normal(96)
    weights, floats = packed(normal(96, 1056))
    expected = x @ floats.T + bias
    moves = np.abs(x).reshape(rows, -1, 32).max(-1).repeat(32, -1) / 254
    assert np.all(np.abs(lw.linear(x, weights, bias) - expected) <= moves @ np.abs(floats.T))
    exact = lw.linear(x, weights, bias, exact_activations=True)
    np.testing.assert_allclose(exact, expected, rtol=0, atol=1e-4)


def test_the_gates_and_ups_of_a_gguf_file_can_be_interleaved() -> None:
    gates, ups = (gguf.quantize(normal(6, 64) * scale, Kind.Q8_0) for scale in (0.1, -0.2))
    write_gguf("w.gguf", {"gate": (gates, Kind.Q8_0), "up": (ups, Kind.Q8_0)})
    stored = lw.load("w.gguf", device="cpu", packed=False)
    pairs = lw.concat([stored["gate"], stored["up"]], axis=-1).reshape(12, -1)
    x = normal(64)
    gate, up = (gguf.dequantize(rows, Kind.Q8_0) @ x for rows in (gates, ups))
    y = lw.linear(x, lw.pack_weights("q8_0", pairs), swiglu=lw.Swiglu(), exact_activations=True)
    np.testing.assert_allclose(y, gate / (1 + np.exp(-gate)) * up, rtol=0, atol=1e-5)


def test_embedding_takes_packed_rows() -> None:
    weights, floats = packed(normal(20, 64))
    ids = np.array([[19, 0, 19]])
    halves = lw.embedding(ids, weights, dtype="f16")
    np.testing.assert_array_equal(halves, floats[ids].astype("f2"), strict=True)
    with pytest.raises(lw.KernelFaultError, match="the index 20 is outside"):
        lw.embedding(ids + 1, weights)


@pytest.mark.parametrize("tokens", [1, 40])
@pytest.mark.parametrize("softmax_first", [False, True])
def test_a_mixture_of_experts(tokens: int, softmax_first: bool) -> None:
    x, logits, bias = normal(tokens, 64), normal(tokens, 6), normal(6, 32)
    weights, floats = packed(normal(6, 32, 64) / 8)
    experts, shares = lw.route(logits, 2, softmax_first=softmax_first)
    np.testing.assert_array_equal(experts, np.argsort(-logits)[:, :2])
    chosen = np.exp(np.take_along_axis(logits, experts, 1))
    total = (np.exp(logits) if softmax_first else chosen).sum(1, keepdims=True)
    np.testing.assert_allclose(shares, chosen / total, rtol=1e-5)

    both = np.einsum("tenk,tk->ten", floats[experts], x) + bias[experts]
    gated = both[..., ::2] / (1 + np.exp(-both[..., ::2])) * both[..., 1::2]
    options: dict[str, Any] = {"swiglu": lw.Swiglu(), "exact_activations": True}
    result = lw.combine_experts(lw.expert_linear(x, weights, experts, bias, **options), shares)
    np.testing.assert_allclose(result, np.einsum("ten,te->tn", gated, shares), rtol=0, atol=1e-5)
    with pytest.raises(lw.KernelFaultError, match="the expert -1 is not one of the 6"):
        lw.expert_linear(x, weights, np.full_like(experts, -1))


def test_mistakes_raise_the_usual_exceptions() -> None:
    x = normal(2, 32)
    with pytest.raises(NotImplementedError, match="q5_1 can be read, but not written"):
        lw.quantize(x, "q5_1")
    with pytest.raises(NotImplementedError, match="'Q4_0' is not a weight format"):
        lw.pack_weights("Q4_0", x)
    with pytest.raises(TypeError, match="'weights' needs packed weights, but got a tensor"):
        lw.dequantize(x)  # type: ignore[call-overload]
    with pytest.raises(ValueError, match="stored in 3 tensors, but 0 were given"):
        lw.pack_weights("affine4_g32_f32")
