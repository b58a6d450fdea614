"""A kernel in Python, and a race that the check device finds in another."""

import numpy as np

import lanewise as lw
from lanewise import dsl


@lw.define_kernel
def positive_sums(k: dsl.Kernel) -> None:
    x, sums = k.input("x", lw.f32, rank=2), k.output("sums", lw.f32)
    k.threads(64)
    row, total = dsl.group_id(), dsl.Var(0.0)
    for column in dsl.range(dsl.thread_id(), x.extent(1), 64):
        with dsl.when(x[row, column] > 0):
            total += x[row, column]
    sums.store(row, dsl.group_sum(total), mask=dsl.thread_id() == 0)


x = np.arange(-300, 300, dtype=np.float32).reshape(3, 200)
sums = np.empty(3, dtype=np.float32)
positive_sums.launch(groups=3, x=x, sums=sums)
assert sums.tolist() == [0, 4950, 39900]


@lw.define_kernel
def reverse(k: dsl.Kernel) -> None:
    data, tile, i = k.inout("data", lw.f32), k.shared("tile", lw.f32, [64]), dsl.thread_id()
    tile[i] = data[i]
    data[i] = tile[63 - i]  # It needs a dsl.barrier() first.


try:
    with lw.use_device("check"):
        reverse.launch(groups=1, threads=64, data=np.zeros(64, dtype=np.float32))
except lw.KernelFaultError as fault:
    print(fault)
else:
    raise SystemExit("the race was not found")
