"""A GEMM from tiles: c = a @ b.T in bf16. It checks itself against NumPy, and times itself.

It runs on the fastest device, or on the one that LANEWISE_DEVICE names.
"""

import statistics
import sys

import numpy as np

import lanewise as lw
from lanewise import tiles

# A GPU is fastest with one of the first three, and a CPU with one of the last two. The tuner skips
# those that do not fit the device.
SIZES = [(128, 256, 64), (128, 128, 32), (64, 64, 32), (240, 256, 128), (384, 512, 128)]


@lw.autotune([{"m": m, "n": n, "k": k} for m, n, k in SIZES])
@lw.jit
def matmul(a: lw.In, b: lw.In, c: lw.Out, m: lw.Const, n: lw.Const, k: lw.Const) -> None:
    tiles.configure(cluster=2)  # On Hopper, two groups share each tile of b.
    for row, column in tiles.grid(c, (m, n)):
        acc = tiles.zeros((m, n))
        for i in tiles.pipeline(a.extent(1), k):
            acc += tiles.load(a, (row, i), (m, k)) @ tiles.load(b, (column, i), (n, k)).T
        tiles.store(c, (row, column), acc)


def main() -> None:
    device = lw.default_device().name
    usual = 136 if device.startswith("check") else 1024 if device == "cpu" else 4096
    size = int(sys.argv[1]) if len(sys.argv) > 1 else usual
    a, b = (lw.normal((size, size), dtype=lw.bf16, seed=seed) for seed in range(2))
    c = lw.empty((size, size), dtype=lw.bf16)
    matmul.launch(a, b, c)

    a_host, b_host, c_host = (lw.astype(x, lw.f32).numpy() for x in (a, b, c))
    np.testing.assert_allclose(c_host, a_host @ b_host.T, rtol=2**-7, atol=1e-5 * size)

    with lw.profile() as profile:
        for _ in range(1 if device.startswith("check") else 10):
            matmul.launch(a, b, c)
    seconds = statistics.median(launch.seconds for launch in profile.launches)
    print(f"{size}^3 on {device}: {seconds * 1e3:.3f} ms, {2e-12 * size**3 / seconds:.3g} TFLOP/s")


if __name__ == "__main__":
    main()
