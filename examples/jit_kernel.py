"""Ordinary Python as a kernel: a search, a reduction, and a race that the check device finds."""

import numpy as np

import lanewise as lw
from lanewise import dsl


def count_below(edges: dsl.View, value: dsl.Val) -> dsl.Val:
    low, high = dsl.Val(0), edges.extent(0)
    while low < high:
        middle = (low + high) // 2
        if edges[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@lw.jit
def bucketize(x: lw.In, edges: lw.In, buckets: lw.Out, scale: float) -> None:
    i = dsl.global_id()
    if i >= x.extent(0):
        return
    buckets[i] = count_below(edges, x[i] * scale)


x = np.linspace(-1, 1, 1000, dtype=np.float32)
edges, buckets = np.array([-1, 0, 0.5], dtype=np.float32), np.empty(1000, dtype=np.int32)
bucketize.launch(x, edges, buckets, 2.0, groups=8, threads=128)
assert (buckets == np.searchsorted(edges, 2 * x)).all()


@lw.jit
def row_sums(x: lw.In, sums: lw.Out, only_positive: lw.Const = False) -> None:
    row, total = dsl.group_id(), dsl.Val(0.0)
    for column in range(dsl.thread_id(), x.shape[1], dsl.group_size()):
        if only_positive and x[row, column] <= 0:
            continue
        total += x[row, column]
    total = dsl.group_sum(total)
    if dsl.thread_id() == 0:
        sums[row] = total


rows = np.arange(-300, 300, dtype=np.float16).reshape(3, 200)
sums = np.empty(3, dtype=np.float32)
row_sums.launch(rows, sums, only_positive=True, groups=len(rows), threads=64)
assert sums.tolist() == [0, 4950, 39900]
assert "__global__" in row_sums.source("sm_90a", rows, sums, threads=64)


@lw.jit
def reverse(k: dsl.Kernel, data: lw.InOut) -> None:
    k.threads(64)
    tile, i = k.shared("tile", data.dtype, [64]), dsl.thread_id()
    tile[i] = data[i]
    data[i] = tile[63 - i]  # It needs a dsl.barrier() first.


try:
    with lw.use_device("check"):
        reverse.launch(np.zeros(64, dtype=np.float32), groups=1)
except lw.KernelFaultError as fault:
    print(fault)
else:
    raise SystemExit("the race was not found")
