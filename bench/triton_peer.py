"""Autotuned Triton kernels for the tile examples: a GEMM, and causal flash attention.

Each comes in two forms, one with pointers and one with TMA descriptors, and the faster one counts.
"""

from collections.abc import Callable

import torch
import triton
import triton.language as tl

Call = Callable[[], object]

triton.set_allocator(
    lambda size, _alignment, _stream: torch.empty(size, device="cuda", dtype=torch.int8)
)

GEMM_CONFIGS = [
    triton.Config({"m": m, "n": n, "k": k}, num_stages=stages, num_warps=warps)
    for m, n, k, stages, warps in [
        (128, 256, 64, 3, 8),
        (128, 256, 64, 4, 8),
        (256, 128, 64, 3, 8),
        (128, 128, 64, 4, 4),
        (128, 128, 64, 5, 8),
    ]
]
ATTENTION_CONFIGS = [
    triton.Config({"m": m, "n": n}, num_stages=stages, num_warps=warps)
    for m, n, stages, warps in [
        (128, 128, 3, 8),
        (128, 128, 2, 8),
        (128, 64, 3, 8),
        (128, 64, 4, 8),
        (64, 64, 3, 4),
    ]
]


@triton.autotune(GEMM_CONFIGS, key=["size", "uses_tma"])
@triton.jit
def gemm_kernel(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    size: int,
    uses_tma: tl.constexpr,
    m: tl.constexpr,
    n: tl.constexpr,
    k: tl.constexpr,
) -> None:
    """With TMA it is persistent, and its two loops are flattened into one pipeline."""
    down, across = size // m, size // n
    if uses_tma:
        a_tiles = tl.make_tensor_descriptor(a, [size, size], [size, 1], [m, k])
        b_tiles = tl.make_tensor_descriptor(b, [size, size], [size, 1], [n, k])
        c_tiles = tl.make_tensor_descriptor(c, [size, size], [size, 1], [m, n])
        for tile in tl.range(tl.program_id(0), down * across, tl.num_programs(0), flatten=True):
            i, j = tl.swizzle2d(tile // across, tile % across, down, across, 8)
            acc = tl.zeros((m, n), tl.float32)
            for step in range(size // k):
                acc = tl.dot(
                    a_tiles.load([i * m, step * k]), b_tiles.load([j * n, step * k]).T, acc
                )
            c_tiles.store([i * m, j * n], acc.to(tl.bfloat16))
    else:
        i, j = tl.swizzle2d(tl.program_id(0) // across, tl.program_id(0) % across, down, across, 8)
        rows, columns, depth = i * m + tl.arange(0, m), j * n + tl.arange(0, n), tl.arange(0, k)
        a_at, b_at = (
            a + rows[:, None] * size + depth[None, :],
            b + columns[None, :] * size + depth[:, None],
        )
        acc = tl.zeros((m, n), tl.float32)
        for _ in range(size // k):
            acc = tl.dot(tl.load(a_at), tl.load(b_at), acc)
            a_at, b_at = a_at + k, b_at + k
        tl.store(c + rows[:, None] * size + columns[None, :], acc.to(tl.bfloat16))


def matmul_calls(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> dict[str, Call]:
    """c = a @ b.T, for square matrices whose side is a multiple of 256."""
    size, processors = len(a), torch.cuda.get_device_properties(a.device).multi_processor_count

    def tiles(config: dict[str, int]) -> tuple[int]:
        return (size // config["m"] * (size // config["n"]),)

    return {
        "Triton": lambda: gemm_kernel[tiles](a, b, c, size, False),
        "Triton with TMA": lambda: gemm_kernel[(processors,)](a, b, c, size, True),
    }


@triton.autotune(ATTENTION_CONFIGS, key=["length", "uses_tma"])
@triton.jit
def attention_kernel(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    length: int,
    group: tl.constexpr,
    d: tl.constexpr,
    uses_tma: tl.constexpr,
    m: tl.constexpr,
    n: tl.constexpr,
) -> None:
    head, first = tl.program_id(0), (tl.num_programs(1) - 1 - tl.program_id(1)) * m
    k, v = k + head // group * length * d, v + head // group * length * d
    rows, keys, depth = first + tl.arange(0, m), tl.arange(0, n), tl.arange(0, d)
    at = (head * length + rows[:, None]) * d + depth[None, :]
    queries, scale = tl.load(q + at), 1.4426950408889634 / d**0.5
    if uses_tma:
        k_tiles = tl.make_tensor_descriptor(k, [length, d], [d, 1], [n, d])
        v_tiles = tl.make_tensor_descriptor(v, [length, d], [d, 1], [n, d])
    row_max, row_sum = tl.full((m,), float("-inf"), tl.float32), tl.zeros((m,), tl.float32)
    acc = tl.zeros((m, d), tl.float32)
    for is_diagonal in tl.static_range(2):
        for start in range(first if is_diagonal else 0, first + m * is_diagonal, n):
            kv_at = (start + keys[:, None]) * d + depth[None, :]
            scores = tl.dot(
                queries, (k_tiles.load([start, 0]) if uses_tma else tl.load(k + kv_at)).T
            )
            if is_diagonal:
                scores = tl.where(start + keys[None, :] <= rows[:, None], scores, float("-inf"))
            new_max = tl.maximum(row_max, tl.max(scores, 1) * scale)
            probs, rescale = tl.exp2(scores * scale - new_max[:, None]), tl.exp2(row_max - new_max)
            row_max, row_sum = new_max, row_sum * rescale + tl.sum(probs, 1)
            values = v_tiles.load([start, 0]) if uses_tma else tl.load(v + kv_at)
            acc = tl.dot(probs.to(tl.bfloat16), values, acc * rescale[:, None])
    tl.store(out + at, (acc / row_sum[:, None]).to(tl.bfloat16))


def attention_calls(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, out: torch.Tensor
) -> dict[str, Call]:
    """For [heads, length, d], with a length that is a multiple of 128."""
    heads, length, d = q.shape
    launch = attention_kernel[lambda config: (heads, length // config["m"])]
    return {
        "Triton": lambda: launch(q, k, v, out, length, heads // len(k), d, False),
        "Triton with TMA": lambda: launch(q, k, v, out, length, heads // len(k), d, True),
    }
