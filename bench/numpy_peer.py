"""NumPy's ways to do each row, into outputs that exist already wherever it can."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from rows import PeerTime, Row
from timing import Call, call_seconds

# NumPy has no bf16, but a permutation only moves bits.
DTYPES: dict[str, type[Any]] = {"u8": np.uint8, "bf16": np.uint16, "f32": np.float32}


def random_input(row: Row) -> NDArray[Any]:
    generator = np.random.default_rng()
    if row.dtype == "f32":
        return generator.random(row.shape, dtype=np.float32) * 2 - 1
    dtype = DTYPES[row.dtype]
    values: NDArray[Any] = generator.integers(np.iinfo(dtype).max, size=row.shape, dtype=dtype)
    return values


def drawing_call(row: Row, bits: np.random.BitGenerator) -> Call:
    generator = np.random.Generator(bits)
    out = np.empty(row.shape, np.float32)
    if row.op == "normal":
        return lambda: generator.standard_normal(dtype=np.float32, out=out)
    return lambda: generator.random(dtype=np.float32, out=out)


def sorting_call(x: NDArray[Any]) -> Call:
    out = np.empty_like(x)

    def sort() -> None:
        np.copyto(out, x)
        out.sort()

    return sort


def product_call(row: Row) -> Call:
    m, n, k = row.shape
    generator = np.random.default_rng()
    a, b = (generator.random(size, dtype=np.float32) * 2 - 1 for size in (m * k, k * n))
    left = a.reshape(m, k)
    right = b.reshape(n, k).T if row.detail("b") == "T" else b.reshape(k, n)
    out = np.empty((m, n), np.float32)
    return lambda: np.matmul(left, right, out=out)


def elementwise_calls(row: Row) -> dict[str, Call]:
    x = random_input(row)
    out, total = np.empty_like(x), np.empty_like(x)
    if row.op == "unary":
        function = getattr(np, row.details[0], None)
        return {row.details[0]: lambda: function(x, out=out)} if function else {}
    y = np.random.default_rng().random(row.second_shape, dtype=np.float32)

    def chain() -> None:
        np.add(x, y, out=total)
        np.exp(np.negative(total, out=out), out=out)
        np.multiply(np.divide(total, np.add(out, 1, out=out), out=out), 0.5, out=out)

    return {"six passes": chain}


def folding_call(row: Row) -> Call:
    x = random_input(row)
    axis = row.axes[0] if row.axes else None
    function = np.cumsum if row.op == "scan" else np.sum
    out = np.asarray(function(x, axis))
    return lambda: function(x, axis, out=out)


def normalising_call(row: Row) -> Call:
    x = random_input(row)
    out = np.empty_like(x)
    weight = x[0].copy()

    def softmax() -> None:
        np.exp(np.subtract(x, x.max(-1, keepdims=True), out=out), out=out)
        np.divide(out, out.sum(-1, keepdims=True), out=out)

    def norm() -> None:
        is_layer = row.op == "layer_norm"
        centred = np.subtract(x, x.mean(-1, keepdims=True), out=out) if is_layer else x
        squares = np.einsum("ij,ij->i", centred, centred)[:, None]
        np.multiply(centred, 1 / np.sqrt(squares / row.shape[-1] + 1e-6), out=out)
        np.multiply(out, weight, out=out)
        if is_layer:
            np.add(out, weight, out=out)

    return softmax if row.op == "softmax" else norm


def calls_for(row: Row) -> dict[str, Call]:
    if row.op in ("rope", "embedding", "topk", "sample", "linear"):
        return {}
    if row.op in ("reduce", "scan"):
        return {row.op: folding_call(row)}
    if row.op.endswith(("softmax", "_norm")):
        return {"several passes": normalising_call(row)}
    if row.op in ("matmul", "attention"):
        return {"matmul": product_call(row)} if (row.op, row.dtype) == ("matmul", "f32") else {}
    if row.op in ("unary", "elementwise"):
        return elementwise_calls(row)
    if row.op == "arange":
        return {"arange, which allocates": lambda: np.arange(row.size, dtype=DTYPES[row.dtype])}
    if row.op in ("fill_random", "uniform", "normal"):
        generators = (np.random.PCG64(), np.random.SFC64())
        return {type(bits).__name__: drawing_call(row, bits) for bits in generators}
    x = random_input(row)
    if row.op == "argmax":
        axis = row.axes[0] if row.axes else None
        index = np.asarray(x.argmax(axis))
        return {} if row.dtype == "bf16" else {"argmax": lambda: x.argmax(axis, out=index)}
    if row.op == "sort":
        return {"copy, then sort": sorting_call(x)}
    if row.op == "argsort":
        return {"stable argsort, which allocates": lambda: x.argsort(kind="stable")}
    view = x.transpose(row.axes)
    out = np.empty(view.shape, view.dtype)
    return {"copyto": lambda: np.copyto(out, view)}


def version() -> str:
    return np.__version__


def times(row: Row) -> list[PeerTime]:
    sets = [calls_for(row) for _ in range(row.sets)]
    return [
        PeerTime("NumPy", way, call_seconds([calls[way] for calls in sets], row.timing))
        for way in sets[0]
    ]
