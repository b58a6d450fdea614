"""A first kernel: y = a * x + y. It also shows the generated CUDA and a report of an overrun."""

import numpy as np

import lanewise as lw
from lanewise import dsl


@lw.jit
def axpy(a: float, x: lw.In, y: lw.InOut) -> None:
    i = dsl.global_id()
    if i < y.size():
        y[i] = a * x[i] + y[i]


x = np.arange(1000, dtype=np.float32)
y = np.ones(1000, dtype=np.float32)
axpy.launch(2.0, x, y, groups=4, threads=256)
assert np.array_equal(y, 2 * x + 1)

x_on_device = lw.arange(1000, dtype=lw.f32)  # On the GPU, if there is one.
y_on_device = lw.full((1000,), 1.0)
axpy.launch(2.0, x_on_device, y_on_device, groups=4, threads=256)
assert np.array_equal(y_on_device.numpy(), y)

print(axpy.source("sm_90a", 2.0, x, y, threads=256))


@lw.jit
def unguarded(x: lw.In, y: lw.InOut) -> None:
    i = dsl.global_id()
    y[i] = x[i] + y[i]  # Threads 1000 to 1023 are out of bounds.


try:
    with lw.use_device("check"):
        unguarded.launch(x, y, groups=4, threads=256)
except lw.KernelFaultError as fault:
    print(fault)
else:
    raise SystemExit("the overrun was not found")
