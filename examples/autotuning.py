"""Tunes how many elements a thread adds, and how many threads a group has."""

import math

import numpy as np

import lanewise as lw
from lanewise import dsl


@lw.autotune(width=[1, 4, 16], threads=[32, 256, 2048])
@lw.jit
def accumulate(x: lw.In, y: lw.InOut, width: lw.Const) -> None:
    first = dsl.global_id() * width
    for i in range(first, min(first + width, x.size())):
        y[i] += x[i]


def groups(named: dict[str, int]) -> int:
    return math.ceil(n / (named["width"] * named["threads"]))


n = 1000 if lw.default_device().name.startswith("check") else 1_000_000
x, y = lw.full(n, 2.0), lw.full(n, 1.0)

accumulate.launch(x, y, groups=groups)  # The first launch of a size class tunes.
ranking = accumulate.tune(x, y, groups=groups)
print(ranking)

assert np.array_equal(y.numpy(), np.full(n, 3))  # Only the real launch has changed y.
assert ranking.best["threads"] != 2048 and ranking.trials[-1].skipped
