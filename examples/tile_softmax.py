"""Two small kernels from tiles, as in Triton's first tutorials: an addition and a softmax."""

import math

import numpy as np

import lanewise as lw
from lanewise import dsl, tiles


@lw.jit
def add(x: lw.In, y: lw.In, out: lw.Out, block: lw.Const = 1024) -> None:
    first = dsl.group_id() * block
    tiles.store(out, first, tiles.load(x, first, (1, block)) + tiles.load(y, first, (1, block)))


x, y = np.random.default_rng(0).standard_normal((2, 5000), dtype=np.float32)
total = np.empty_like(x)
add.launch(x, y, total, groups=math.ceil(len(x) / 1024))
assert np.array_equal(total, x + y)


@lw.jit
def softmax(x: lw.In, out: lw.Out, block: lw.Const) -> None:
    row = dsl.group_id()
    logits = tiles.load(x[row], 0, (1, block), fill=-math.inf)
    weights = dsl.exp(logits - tiles.max(logits))
    tiles.store(out[row], 0, weights / tiles.sum(weights))


logits = x.reshape(5, 1000)
probabilities = np.empty_like(logits)
softmax.launch(logits, probabilities, block=1024, groups=len(logits))
assert np.allclose(probabilities, np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True))
