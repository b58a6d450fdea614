"""Quantized weights, and mixtures of experts. Activations hold f32, f16 or bf16."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, overload

from lanewise import _core
from lanewise._call import run, run_many
from lanewise._core import PackedWeights, Tensor, as_dtype
from lanewise._devices import chosen_device
from lanewise._layers import RopeTable, tables_of
from lanewise._types import Array, ArrayT, DTypeLike

Activation = Literal["relu", "silu", "gelu", "gelu_tanh"]


#: A matrix [N, K]. An array has the dtype of the activations.
Weights = PackedWeights | Array


class RmsNorm(NamedTuple):
    """`rms_norm` as a step of another op."""

    weight: Array
    eps: float = 1e-6


class Swiglu(NamedTuple):
    """With g = min(gate, limit): g * sigmoid(alpha * g) * (clip(up, -limit, limit) + offset)."""

    limit: float = math.inf
    alpha: float = 1.0
    offset: float = 0.0


class Routing(NamedTuple):
    """Each token's experts as i32, the best first, and their weights as f32."""

    experts: Any
    weights: Any


def weight_formats() -> list[str]:
    """The names that `pack_weights` takes, such as "q4_k" and "affine4_g64_f16"."""
    return _core.weight_formats()


def pack_weights(format: str, *stored: Array) -> PackedWeights:
    """Rearranges the arrays that store matrices [..., N, K] in a format, without loss."""
    return _core.pack_weights(format, {"stored": stored}, chosen_device.get())


def quantize(x: ArrayT, format: str, *, out: Sequence[ArrayT] | None = None) -> list[ArrayT]:
    """The arrays that store x as q4_0, q8_0, MXFP4 or an affine format."""
    return run_many("quantize", out, x=x, format=format)


@overload
def dequantize(weights: PackedWeights, *, dtype: DTypeLike = None) -> Tensor: ...
@overload
def dequantize(weights: PackedWeights, *, out: ArrayT) -> ArrayT: ...
def dequantize(weights: PackedWeights, *, dtype: DTypeLike = None, out: Any = None) -> Any:
    """The weights as f32, or those rounded to f16 or bf16."""
    return run("dequantize", out, weights=weights, dtype=None if dtype is None else as_dtype(dtype))


def _gate(swiglu: Swiglu | None) -> dict[str, float]:
    return {} if swiglu is None else {"swiglu": True, **Swiglu(*swiglu)._asdict()}


def _norm(name: str, norm: RmsNorm | None) -> dict[str, Any]:
    if norm is not None and not isinstance(norm, RmsNorm):
        raise TypeError(f"'{name}' needs an RmsNorm, but got a {type(norm).__name__}")
    return {} if norm is None else {name: norm.weight, f"{name}_eps": norm.eps}


def linear(
    x: ArrayT,
    weights: Weights,
    bias: Array | None = None,
    *,
    norm: RmsNorm | None = None,
    swiglu: Swiglu | None = None,
    activation: Activation | None = None,
    residual: Array | None = None,
    exact_activations: bool = False,
    out: ArrayT | None = None,
) -> ArrayT:
    """activation(swiglu(norm(x) @ weights.T + bias)) + residual.

    Args:
        swiglu: Takes the weights' even rows as gates and the odd ones as ups.
        exact_activations: Forbids rounding x to int8, which is quicker on a CPU and for few rows.
    """
    return run(
        "linear",
        out,
        x=x,
        weights=weights,
        bias=bias,
        activation=activation,
        residual=residual,
        exact_activations=exact_activations,
        **_norm("norm", norm),
        **_gate(swiglu),
    )


def linear_argmax(
    x: ArrayT,
    weights: Weights,
    bias: Array | None = None,
    *,
    norm: RmsNorm | None = None,
    exact_activations: bool = False,
    out: ArrayT | None = None,
) -> ArrayT:
    """The `argmax` along the last axis of what `linear` gives in f32."""
    options = {"bias": bias, "exact_activations": exact_activations, **_norm("norm", norm)}
    return run("linear_argmax", out, x=x, weights=weights, **options)


def project_qkv(
    x: ArrayT,
    weights: Sequence[Weights],
    positions: Array,
    table: RopeTable,
    keys: Array,
    values: Array,
    *,
    bias: Array | None = None,
    norm: RmsNorm | None = None,
    query_norm: RmsNorm | None = None,
    key_norm: RmsNorm | None = None,
    lengths: Array | None = None,
    ring: bool = False,
    slots: Array | None = None,
    exact_activations: bool = False,
    out: ArrayT | None = None,
) -> ArrayT:
    """`linear`, a norm of each head, `rope` and `append_kv`, for x of [batch, tokens, K].

    The rows of `weights` are those of the query heads, the key heads and the value heads. The
    result is the queries, as [batch, heads, tokens, size].
    """
    return run(
        "project_qkv",
        out,
        x=x,
        weights=weights,
        positions=positions,
        table=tables_of("project_qkv", table),
        keys=keys,
        values=values,
        bias=bias,
        lengths=lengths,
        ring=ring,
        slots=slots,
        exact_activations=exact_activations,
        **_norm("norm", norm),
        **_norm("query_norm", query_norm),
        **_norm("key_norm", key_norm),
    )


def route(
    logits: Array, k: int, *, softmax_first: bool = False, out: Sequence[Array] | None = None
) -> Routing:
    """The k best experts for logits [T, E], with a softmax over those or over all."""
    return Routing(*run_many("route", out, logits=logits, k=k, softmax_first=softmax_first))


def expert_linear(
    x: ArrayT,
    weights: PackedWeights,
    experts: Array,
    bias: Array | None = None,
    *,
    norm: RmsNorm | None = None,
    swiglu: Swiglu | None = None,
    activation: Activation | None = None,
    residual: Array | None = None,
    exact_activations: bool = False,
    out: ArrayT | None = None,
) -> ArrayT:
    """`linear` for each token and each of its `experts` [T, k], as [T, k, N].

    x is [T, K] or [T, k, K], the weights are [E, N, K], and a bias is [E, N].
    """
    return run(
        "expert_linear",
        out,
        x=x,
        weights=weights,
        experts=experts,
        bias=bias,
        activation=activation,
        residual=residual,
        exact_activations=exact_activations,
        **_norm("norm", norm),
        **_gate(swiglu),
    )


def combine_experts(
    results: ArrayT, weights: Array, *, residual: Array | None = None, out: ArrayT | None = None
) -> ArrayT:
    """The sum over k of weights [T, k] times results [T, k, N], plus the residual."""
    return run("combine_experts", out, results=results, weights=weights, residual=residual)
