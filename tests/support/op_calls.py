"""One call of every Python op, with its options, for tests that must cover them all."""

from collections.abc import Callable
from typing import Any

import numpy as np

import lanewise as lw
from lanewise._schemas import functions

ROPE = lw.RopeTable(8, interleaved=True)
DOUBLED = lw.Formula(lambda a, b: 2 * a + b)
HALVED = lw.Epilogue.at_site(halves=True)(lambda site, sums: site.pairs(sums)[0])
SCALED = lw.Epilogue(lambda sums, scale: sums * scale)


def inputs(rows: int = 3, seed: int = 0) -> dict[str, np.ndarray]:
    """`rows` is the extent that a test of dynamic shapes varies."""
    random = np.random.default_rng(seed)

    def floats(*shape: int) -> np.ndarray:
        return random.uniform(0.1, 0.9, shape).astype("f4")

    return {
        "x": floats(rows, 32),
        "y": floats(rows, 32),
        "row": floats(32),
        "cube": floats(2, rows, 32),
        "matrix": floats(48, 32),
        "heads": floats(1, 2, rows, 16),
        "cache": floats(2, 1, 1, 24, 16),
        "whole": random.integers(1, 9, (rows, 32)).astype("i4"),
        "ids": random.integers(0, 2, (rows, 2)),
        "positions": np.arange(rows),
        "lengths": np.array([20], "i4"),
    }


def packed(device: str = "cpu") -> dict[str, lw.PackedWeights]:
    floats = lw.uniform((2, 16, 32), seed=1, device=device)
    return {
        "weights": lw.pack_weights("q8_0", *lw.quantize(floats[0], "q8_0")),
        "experts": lw.pack_weights("q4_0", *lw.quantize(floats, "q4_0")),
    }


Call = Callable[[dict[str, Any]], Any]


def append_kv(a):
    keys, values = lw.copy(a["cache"][0]), lw.copy(a["cache"][1])
    lw.append_kv(a["heads"][:, :1], a["heads"][:, 1:], keys, values, lengths=a["lengths"])
    return keys, values


def project_qkv(a):
    keys, values = lw.copy(a["cache"][0]), lw.copy(a["cache"][1])
    weights = [a["matrix"], a["weights"]]
    options = {"lengths": a["lengths"], "norm": lw.RmsNorm(a["row"], 1e-5)}
    queries = lw.project_qkv(a["cube"][:1], weights, a["positions"], ROPE, keys, values, **options)
    return queries, keys, values


def rms_norm(a):
    residual = lw.copy(a["y"])
    return lw.rms_norm(a["x"], a["row"], residual=residual, sum=residual), residual


def sample(a):
    draws = lw.copy(a["positions"][:1])
    first = lw.sample(a["x"], top_k=5, temperature=a["x"][:, 0], seed=7, offset=draws)
    return first, lw.sample(a["x"], seed=7, offset=draws, advance_offset=True), draws


CALLS: dict[str, Call] = {
    "append_kv": append_kv,
    "arange": lambda a: lw.arange(2, 66, 2, out=lw.copy(a["row"])),
    "argmax": lambda a: (lw.argmax(a["x"], 0), lw.argmax(a["x"])),
    "argmin": lambda a: lw.argmin(a["x"], -1, out=lw.copy(a["positions"])),
    "astype": lambda a: (lw.astype(a["x"], "f16"), lw.astype(a["x"], lw.i32)),
    "attention": lambda a: lw.attention(
        a["heads"], a["cache"][0], a["cache"][1, ..., :8], window=4
    ),
    "clamped_swiglu": lambda a: lw.clamped_swiglu(a["row"], a["x"], limit=0.5),
    "clip": lambda a: (lw.clip(a["x"], 0.3, a["row"]), lw.clip(a["row"], max=a["x"])),
    "combine_experts": lambda a: lw.combine_experts(a["cube"], a["cube"][..., 0]),
    "concat": lambda a: (lw.concat([a["x"], a["matrix"]]), lw.concat([a["x"], a["row"]], None)),
    "copy": lambda a: lw.copy(a["x"].T),
    "dequantize": lambda a: lw.dequantize(a["weights"], out=lw.copy(a["matrix"][:16])),
    "elementwise": lambda a: (DOUBLED(a["x"], 3), lw.elementwise("a - b / 2", [a["row"], a["x"]])),
    "embedding": lambda a: (
        lw.embedding(a["ids"], a["matrix"]),
        lw.embedding(a["ids"], a["weights"], dtype="f16"),
    ),
    "expert_linear": lambda a: lw.expert_linear(a["x"], a["experts"], a["ids"], swiglu=lw.Swiglu()),
    "fill_random": lambda a: lw.fill_random(key=0xC8E4FD154CE32F6D, out=lw.copy(a["x"])),
    "full": lambda a: lw.full(None, 3, out=lw.copy(a["x"])),
    "gather": lambda a: lw.gather(a["x"], 0, a["ids"]),
    "l2_norm": lambda a: lw.l2_norm(a["x"]),
    "layer_norm": lambda a: lw.layer_norm(a["x"], a["row"], a["row"], eps=1e-3),
    "linear": lambda a: (
        lw.linear(a["x"], a["matrix"], activation="silu"),
        lw.linear(a["x"], a["weights"], epilogue=HALVED),
        lw.linear(a["cube"], a["weights"], swiglu=lw.Swiglu(7, 1.702, 1)),
    ),
    "linear_argmax": lambda a: lw.linear_argmax(a["x"], a["weights"], norm=lw.RmsNorm(a["row"])),
    "log_softmax": lambda a: lw.log_softmax(a["x"], None),
    "matmul": lambda a: (
        lw.matmul(a["cube"], a["matrix"].T),
        lw.matmul(a["x"], a["matrix"].T, epilogue=HALVED),
        lw.matmul(a["row"], a["x"].T, epilogue="relu(a - 8)"),
        lw.matmul(a["x"], a["row"], epilogue=SCALED, operands=[a["x"][:, 0]]),
    ),
    "matrix_transpose": lambda a: lw.matrix_transpose(a["cube"]),
    "merge_runs": lambda a: lw.merge_runs(a["x"], 1),
    "merge_runs_by_key": lambda a: lw.merge_runs_by_key(a["x"], a["whole"], 1),
    "normal": lambda a: lw.normal(std=2, seed=2**64 - 1, out=lw.copy(a["x"])),
    "pad": lambda a: (lw.pad(a["x"], 1), lw.pad(a["x"], ((0, a["x"].shape[0]), (2,)), "reflect")),
    "permute": lambda a: lw.permute(a["cube"], (1, -1, 0)),
    "permute_021": lambda a: lw.permute_021(a["cube"]),
    "project_qkv": project_qkv,
    "quantize": lambda a: lw.quantize(a["x"], "mxfp4_split"),
    "rms_norm": rms_norm,
    "rope": lambda a: lw.rope(a["heads"], a["positions"], ROPE),
    "route": lambda a: lw.route(a["x"], 2),
    "sample": sample,
    "scatter": lambda a: lw.scatter(a["x"], 1, a["ids"], a["y"]),
    "softmax": lambda a: lw.softmax(a["x"], 0, mask=a["row"] > 0.3),
    "sort": lambda a: (lw.sort(a["x"], None), lw.sort(a["x"], out=lw.copy(a["y"]))),
    "sort_by_key": lambda a: lw.sort_by_key(a["x"], a["whole"], descending=True),
    "sort_blocks_by_key": lambda a: lw.sort_blocks_by_key(a["x"], a["whole"], 0),
    "split": lambda a: (lw.split(a["x"], 2, -1), lw.split(a["x"], [1, -1])),
    "stack": lambda a: lw.stack([a["x"], a["y"]], -1),
    "take_along_axis": lambda a: lw.take_along_axis(a["x"], a["ids"][:1]),
    "tile": lambda a: lw.tile(a["x"], (2, 3, 1)),
    "topk": lambda a: (
        lw.topk(a["x"], a["x"].shape[0]),
        lw.topk(a["x"], 2, out=(None, lw.copy(a["ids"])))[1],
    ),
    "uniform": lambda a: lw.uniform(seed=3, offset=5, out=lw.copy(a["x"])),
    "where": lambda a: lw.where(a["x"] > 0.5, 1.0, a["row"]),
}
_OF_INTEGERS = ("invert", "bitwise", "floor_divide", "remainder")


def _plain_call(op: str, name: str) -> Call:
    function, x = getattr(lw, name), "whole" if name.startswith(_OF_INTEGERS) else "x"
    if name == "divide":
        return lambda a: (function(a["whole"], 2), function(1.0, a["x"]))
    if op == "binary":
        return lambda a: (function(a[x], a[x][:1]), function(2, a[x]))
    if op == "reduce":
        x = "x" if name in ("mean", "logsumexp") else "whole"
        return lambda a: (function(a[x]), function(a["cube"], (0, -1), keepdims=True))
    if op == "scan":
        return lambda a: (function(a["whole"], None), function(a["x"], 0))
    return lambda a: function(a[x])


for _function in functions():
    CALLS.setdefault(_function.name, _plain_call(_function.op.name, _function.name))


def leaves(result: Any) -> list[Any]:
    if isinstance(result, list | tuple):
        return [leaf for item in result for leaf in leaves(item)]
    return [result]
