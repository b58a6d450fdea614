"""Work of your own fused into a GEMM, and elementwise work in one kernel of its own."""

import numpy as np

import lanewise as lw
from lanewise import dsl

random = np.random.default_rng(0)
x, skip = (random.standard_normal((16, 64), dtype=np.float32) for _ in range(2))
w_gate, w_up = (random.standard_normal((64, 64), dtype=np.float32) / 8 for _ in range(2))
bias = random.standard_normal(64, dtype=np.float32)

y = lw.matmul(x, w_up.T, bias=bias, activation="relu", residual=skip)
np.testing.assert_allclose(y, np.maximum(x @ w_up.T + bias, 0) + skip, atol=1e-4)


@lw.Epilogue
def gated(accumulator: dsl.Val, gate: dsl.Val) -> dsl.Val:
    return accumulator * dsl.silu(gate)


gate = lw.matmul(x, w_gate.T)
hidden = lw.matmul(x, w_up.T, epilogue=gated, operands=[gate])
np.testing.assert_allclose(hidden, (x @ w_up.T) * gate / (1 + np.exp(-gate)), atol=1e-4)

w_gate_up = np.stack([w_gate, w_up], axis=1).reshape(128, 64)  # Gate and up rows alternate.
in_one_gemm = lw.linear(x, w_gate_up, swiglu=lw.Swiglu())
np.testing.assert_allclose(in_one_gemm, hidden, atol=1e-4)


@lw.Epilogue.at_site()
def causal(site: dsl.EpilogueSite, scores: dsl.Val) -> dsl.Val:
    return dsl.select(site.column <= site.row, scores, 0)


lower_triangle = lw.matmul(x, x.T, epilogue=causal)
np.testing.assert_allclose(lower_triangle, np.tril(x @ x.T), atol=1e-4)


@lw.Epilogue.at_site(halves=True)
def geglu(site: dsl.EpilogueSite, accumulator: dsl.Val) -> dsl.Val:
    gate, up = site.pairs(accumulator)
    return dsl.gelu(gate) * up


packed = lw.pack_weights("q8_0", *lw.quantize(w_gate_up, "q8_0"))
half_as_wide = lw.linear(x, packed, epilogue=geglu)  # 128 rows of weights give 64 columns.
both = lw.linear(x, packed)
np.testing.assert_allclose(half_as_wide, lw.geglu(both[:, 0::2], both[:, 1::2]), atol=1e-4)


@lw.Epilogue.at_site(stores=True)
def to_cache(site: dsl.EpilogueSite, accumulator: dsl.Val, slot: dsl.Val) -> None:
    head, element = site.column // 32, site.column % 32
    site.store((head, slot, element), accumulator)


cache = np.zeros((4, 100, 32), np.float32)  # [heads, slots, head size]
slots = random.permutation(100)[:16]
lw.linear(x, packed, epilogue=to_cache, operands=[slots[:, None]], out=cache)
np.testing.assert_allclose(cache[:, slots], both.reshape(16, 4, 32).swapaxes(0, 1), atol=1e-4)


@lw.Formula
def leaky_relu(x: dsl.Val, bias: dsl.Val, slope: dsl.Val) -> dsl.Val:
    shifted = x + bias
    return dsl.select(shifted > 0, shifted, shifted * slope)


activated = leaky_relu(x, bias, 0.1)  # The bias broadcasts over the rows.
np.testing.assert_allclose(activated, np.maximum(x + bias, 0.1 * (x + bias)), atol=1e-6)
