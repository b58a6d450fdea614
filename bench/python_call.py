#!/usr/bin/env python3
"""The host time of a small op on PyTorch's CUDA tensors, beside PyTorch's own and Triton's.

Exit status: 0 if no op takes longer than either, and no `@lw.jit` launch longer than Triton's.
"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
import triton
import triton.language as tl

import lanewise as lw

Call = Callable[[], Any]

SIZE = 1024
CALLS = 200  # Few enough that the driver's queue never fills.
ROUNDS = 101


@triton.jit
def add_kernel(a: tl.tensor, b: tl.tensor, out: tl.tensor, size: int, block: tl.constexpr) -> None:
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(out + at, tl.load(a + at, at < size) + tl.load(b + at, at < size), at < size)


@triton.jit
def norm_kernel(
    x: tl.tensor, weight: tl.tensor, out: tl.tensor, eps: float, size: tl.constexpr
) -> None:
    at = tl.arange(0, size)
    row = tl.load(x + at)
    tl.store(out + at, row * tl.rsqrt(tl.sum(row * row) / size + eps) * tl.load(weight + at))


@lw.jit
def own_add(a: lw.In, b: lw.In, out: lw.Out, size: int, block: lw.Const) -> None:
    at = lw.dsl.group_id() * block + lw.dsl.thread_id()
    if at < size:
        out[at] = a[at] + b[at]


def rows() -> dict[str, tuple[Call, Call, Call]]:
    """Lanewise, Triton and PyTorch, each of which gives its result."""
    a, b, out = (torch.randn(SIZE, device="cuda") for _ in range(3))

    def triton_add(result: torch.Tensor) -> torch.Tensor:
        add_kernel[(1,)](a, b, result, SIZE, SIZE)
        return result

    def jit_add() -> torch.Tensor:
        own_add.launch(a, b, out, SIZE, SIZE, groups=1, threads=SIZE)
        return out

    def triton_norm(result: torch.Tensor) -> torch.Tensor:
        norm_kernel[(1,)](a, b, result, 1e-6, SIZE)
        return result

    return {
        "add into out": (
            lambda: lw.add(a, b, out=out),
            lambda: triton_add(out),
            lambda: torch.add(a, b, out=out),
        ),
        "jit kernel": (jit_add, lambda: triton_add(out), lambda: torch.add(a, b, out=out)),
        "add": (lambda: lw.add(a, b), lambda: triton_add(torch.empty_like(a)), lambda: a + b),
        "rms_norm": (
            lambda: lw.rms_norm(a, b),
            lambda: triton_norm(torch.empty_like(a)),
            lambda: torch.nn.functional.rms_norm(a, (SIZE,), b, 1e-6),
        ),
    }


def microseconds(call: Call) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(CALLS):
        call()
    return (time.perf_counter() - start) / CALLS * 1e6


def main() -> int:
    print(
        f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, Triton {triton.__version__}"
    )
    print(f"{'':14}{'Lanewise':>11}{'Triton':>11}{'ratio':>7}{'PyTorch':>11}{'ratio':>7}")
    is_met = True
    for name, calls in rows().items():
        results = [call().clone() for call in calls]
        for result in results[:2]:
            torch.testing.assert_close(result, results[2])
        rounds = [[microseconds(call) for call in calls] for _ in range(ROUNDS)]
        ours, *peers = map(statistics.median, zip(*rounds, strict=True))
        print(f"{name:14}{ours:8.2f} us", *(f"{peer:7.2f} us{peer / ours:7.2f}" for peer in peers))
        is_met &= ours <= (peers[0] if name == "jit kernel" else min(peers))
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
