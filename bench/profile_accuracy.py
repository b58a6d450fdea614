"""Compares the times of `lw.profile()` with those that CUPTI gives PyTorch's profiler.

It needs a CUDA GPU. CUPTI times a kernel from its first instruction to its last, so a profile's
time should exceed that by the gap between two launches, which is about a microsecond.
"""

import statistics
from collections.abc import Callable

import torch

import lanewise as lw

REPEATS = 50


def compare(name: str, call: Callable[[], object]) -> None:
    call()
    with lw.profile() as ours:
        for _ in range(REPEATS):
            call()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as theirs:
        for _ in range(REPEATS):
            call()
        torch.cuda.synchronize()
    for total in ours.totals:
        profiled = [each.seconds * 1e6 for each in ours.launches if each.name == total.name]
        traced = [
            each.time_range.elapsed_us()
            for each in theirs.events() or []
            if each.name == f"lanewise_{total.name}"
        ]
        print(
            f"{name:20} {total.name:24} profile {statistics.median(profiled):8.1f} us, "
            f"CUPTI {statistics.median(traced):8.1f} us, {total.registers} registers"
        )


def main() -> None:
    small = torch.ones(1, 256, device="cuda")
    rows = torch.ones(1024, 4096, device="cuda")
    matrix = torch.ones(4096, 4096, device="cuda", dtype=torch.bfloat16)
    compare("exp 256", lambda: lw.exp(small))
    compare("softmax 1024x4096", lambda: lw.softmax(rows))
    compare("matmul 4096", lambda: lw.matmul(matrix, matrix))


if __name__ == "__main__":
    main()
