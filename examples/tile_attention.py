"""Causal flash attention from tiles, in bf16. It checks itself against NumPy, and times itself.

It runs on the fastest device, or on the one that LANEWISE_DEVICE names.
"""

import math
import statistics
import sys

import numpy as np

import lanewise as lw
from lanewise import dsl, tiles


@lw.autotune([{"m": m, "n": n} for m, n in [(128, 128), (64, 64), (32, 32), (96, 64)]])
@lw.jit
def attention(
    q: lw.In, k: lw.In, v: lw.In, out: lw.Out, d: lw.Const, m: lw.Const, n: lw.Const
) -> None:
    """A group takes `m` queries of one head, and walks over their keys `n` at a time."""
    head = dsl.group_id(0)
    kv_head = head // (q.extent(0) // k.extent(0))
    row = (dsl.group_count(1) - 1 - dsl.group_id(1)) * m  # The longest rows start first.
    scale = math.log2(math.e) / math.sqrt(d)

    queries = tiles.load(q[head], (row, 0), (m, d))
    row_max, row_sum = tiles.full((m, 1), -math.inf), tiles.zeros((m, 1))
    acc = tiles.zeros((m, d))
    for start in tiles.pipeline(min(row + m, k.extent(1)), n):
        scores = queries @ tiles.load(k[kv_head], (start, 0), (n, d)).T
        if start + n > row:  # Only the tiles on the diagonal need the causal mask.
            is_seen = tiles.column_index(n) <= tiles.row_index(m) + (row - start)
            scores = dsl.select(is_seen, scores, -math.inf)
        new_max = dsl.max(row_max, tiles.max(scores, axis=1) * scale)
        probs = dsl.fast_exp2(dsl.fma(scores, scale, -new_max))
        rescale = dsl.fast_exp2(row_max - new_max)
        row_max, row_sum = new_max, row_sum * rescale + tiles.sum(probs, axis=1)
        values = tiles.load(v[kv_head], (start, 0), (n, d))
        acc = acc * rescale + dsl.cast(probs, v.dtype) @ values
    tiles.store(out[head], (row, 0), acc * (1 / row_sum))


def attend(q: lw.Array, k: lw.Array, v: lw.Array, out: lw.Array, shape: tuple[int, ...]) -> None:
    """q and out are [heads, length, d], and k and v are [KV heads, length, d]."""
    heads, length, d = shape
    attention.launch(q, k, v, out, d, groups=lambda given: (heads, -(-length // given["m"])))


def main() -> None:
    device = lw.default_device().name
    is_checked = device.startswith("check")
    heads, usual = (4, 136) if is_checked else (8, 1024) if device == "cpu" else (32, 8192)
    length, d = int(sys.argv[1]) if len(sys.argv) > 1 else usual, 128
    q = lw.normal((heads, length, d), dtype=lw.bf16, seed=0)
    k, v = (lw.normal((heads // 4, length, d), dtype=lw.bf16, seed=seed) for seed in (1, 2))
    out = lw.empty(q.shape, dtype=lw.bf16)
    attend(q, k, v, out, q.shape)

    q_host, k_host, v_host, result = (lw.astype(x[-1], lw.f32).numpy() for x in (q, k, v, out))
    scores = np.where(np.tri(length, dtype=bool), q_host @ k_host.T / math.sqrt(d), -np.inf)
    probs = np.exp(scores - scores.max(axis=1, keepdims=True))
    np.testing.assert_allclose(result, probs @ v_host / probs.sum(axis=1, keepdims=True), atol=0.02)

    with lw.profile() as profile:
        for _ in range(1 if is_checked else 10):
            attend(q, k, v, out, q.shape)
    seconds = statistics.median(launch.seconds for launch in profile.launches)
    rate = 2e-12 * heads * length**2 * d / seconds
    print(f"{heads} x {length} x {d} on {device}: {seconds * 1e3:.3f} ms, {rate:.3g} TFLOP/s")


if __name__ == "__main__":
    main()
