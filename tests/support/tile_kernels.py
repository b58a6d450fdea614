"""Runs kernels with tiles on each kind of target, from NumPy arrays."""

import numpy as np
import pytest

import lanewise as lw

GPUS = [status.name for status in lw.list_devices() if status.available and "cuda" in status.name]
#: WGMMA and TMA; mma.sync and cp.async; simdgroup matrices; and one thread's SIMD vectors.
DEVICES = ["check:sm_90a", "check:sm_80", "check:metal", "check:cpu", "cpu", *GPUS[:1]]
on_each_device = pytest.mark.parametrize("device", DEVICES)


def whole_numbers(*shape, dtype=np.float16, seed=0):
    """From -2 to 2, so that sums of their products are exact."""
    return np.random.default_rng([seed, *shape]).integers(-2, 3, shape).astype(dtype)


def run(device, kernel, *arguments, views=None, **keywords):
    """Launches on copies of the arrays, and gives the last array as it then is.

    `views` maps an argument's position to a function that makes a view of its copy.
    """
    copies = [
        lw.asarray(each.copy(), device=device) if isinstance(each, np.ndarray) else each
        for each in arguments
    ]
    given = [(views or {}).get(i, lambda same: same)(each) for i, each in enumerate(copies)]
    kernel.launch(*given, **keywords)
    return np.array([each for each in copies if isinstance(each, lw.Tensor)][-1].numpy())


def poisoned(*shape, dtype=np.float32):
    return np.full(shape, 77, dtype)


def exact_product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)
