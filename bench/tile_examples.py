#!/usr/bin/env python3
"""Times the tile examples beside autotuned Triton on a GPU, and beside the library's ops on a CPU.

Exit status: 0 if every bar is met, and 1 otherwise.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import torch
import torch_peer
from timing import Call, call_seconds, host_batch

import lanewise as lw

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "examples"))

from tile_attention import attend
from tile_matmul import matmul

CPU_BAR = 0.8


class Row(NamedTuple):
    name: str
    flops: int
    #: The example comes first. Each call writes `out`.
    calls: dict[str, Call]
    out: torch.Tensor
    gpu_bar: float


def normal(device: str, *shape: int) -> torch.Tensor:
    return torch.randn(shape, device=device, dtype=torch.bfloat16)


def matmul_row(device: str, size: int) -> Row:
    a, b, c = (normal(device, size, size) for _ in range(3))
    calls: dict[str, Call] = {
        "example": lambda: matmul.launch(a, b, c),
        "library": lambda: lw.matmul(a, b.T, out=c),
    }
    if device != "cpu":
        import triton_peer

        calls |= {
            "cuBLAS": lambda: torch.matmul(a, b.T, out=c),
            **triton_peer.matmul_calls(a, b, c),
        }
    return Row(f"tile-matmul {size}^3", 2 * size**3, calls, c, 1.12)


def attention_row(device: str, heads: int, length: int, d: int = 128) -> Row:
    q, out = (normal(device, heads, length, d) for _ in range(2))
    k, v = (normal(device, heads // 4, length, d) for _ in range(2))
    calls: dict[str, Call] = {
        "example": lambda: attend(q, k, v, out, q.shape),
        "library": lambda: lw.attention(q[None], k[None], v[None], causal=True, out=out[None]),
    }
    if device != "cpu":
        import triton_peer

        calls |= triton_peer.attention_calls(q, k, v, out)
    return Row(
        f"tile-attention {heads} x {length} x {d}", 2 * heads * length**2 * d, calls, out, 1.15
    )


def rows(device: str) -> Iterator[Row]:
    for size in (1024, 2048) if device == "cpu" else (4096, 8192):
        yield matmul_row(device, size)
    yield attention_row(device, 8, 2048) if device == "cpu" else attention_row(device, 32, 8192)


def measure(row: Row, device: str) -> bool:
    """Checks that all calls agree, times them, and tells whether the example meets its bar."""
    results = []
    for call in row.calls.values():
        row.out.fill_(float("nan"))
        call()
        results.append(row.out.clone())
        torch.testing.assert_close(results[-1], results[0], rtol=0.02, atol=0.02)
    batcher = host_batch if device == "cpu" else torch_peer.graph_batch
    seconds = {name: call_seconds([call], "sustained", batcher) for name, call in row.calls.items()}
    peer, bar = ("library", CPU_BAR) if device == "cpu" else ("Triton", row.gpu_bar)
    ratios = {
        name: time / seconds["example"] for name, time in seconds.items() if name.startswith(peer)
    }
    rates = ", ".join(f"{name} {row.flops / time / 1e12:.3g}" for name, time in seconds.items())
    shares = ", ".join(f"{ratio:.2f} of {name}" for name, ratio in ratios.items())
    print(f"{row.name}: {shares} (bar {bar}). TFLOP/s: {rates}", flush=True)
    return min(ratios.values()) >= bar


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--device", choices=["cpu", "cuda"], default="cuda" if torch.cuda.is_available() else "cpu"
    )
    device = parser.parse_args().device
    are_met = [measure(row, device) for row in rows(device)]
    return 0 if all(are_met) else 1


if __name__ == "__main__":
    sys.exit(main())
