#!/usr/bin/env python3
"""Times `lanewise.load` of a safetensors file, beside plain reads of it. It needs Linux.

A cold run follows the file's eviction from the page cache, and a warm one follows a read.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import lanewise as lw

RUNS = 3
TENSORS = 32
SHAPE = (4096, 4096)
READ_BYTES = 32 << 20


def read_through(path: Path) -> None:
    buffer = bytearray(READ_BYTES)
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass


def evict(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def rate(work: Callable[[Path], object], prepare: Callable[[Path], None], path: Path) -> float:
    """In GB/s."""
    times = []
    for _ in range(RUNS):
        prepare(path)
        start = time.perf_counter()
        result = work(path)
        times.append(time.perf_counter() - start)
        del result
    return path.stat().st_size / statistics.median(times) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu, cuda or cuda:N")
    parser.add_argument("--folder", type=Path, default=Path(), help="on the disk to measure")
    arguments = parser.parse_args()

    with (
        tempfile.TemporaryDirectory(dir=arguments.folder) as folder,
        lw.use_device(arguments.device),
    ):
        path = Path(folder) / "model.safetensors"
        lw.save(path, {str(i): lw.normal(SHAPE, dtype="bf16", seed=i) for i in range(TENSORS)})
        print(f"{'GB/s':6} {'read':>6} {'load':>6}")
        for name, prepare in (("cold", evict), ("warm", read_through)):
            read, load = (rate(work, prepare, path) for work in (read_through, lw.load))
            print(f"{name:6} {read:6.2f} {load:6.2f}")


if __name__ == "__main__":
    main()
