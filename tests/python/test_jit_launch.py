"""The parameters of `@lw.jit` kernels, their specializations, and the places where they work."""

from __future__ import annotations

import ast
import linecache
import math
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from lanewise import dsl
from support.frameworks import framework
from support.mirror import torch_device
from support.python import run_python

SCALE = 2


def scaled(value):
    return value * SCALE if value > 0 else 0


@lw.jit
def axpy(x: lw.In, y: lw.Out, a: float, bias: lw.In | None = None, then: lw.Const = None):
    row, column = dsl.group_id(), dsl.thread_id()
    if column >= x.shape[1]:
        return
    value = a * x[row, column]
    if bias is not None:
        value += bias[column]
    y[row, column] = then(value) if then else value


def run(x, *arguments, y=None, **keywords):
    y = np.zeros(x.shape, x.dtype) if y is None else y
    axpy.launch(x, y, *arguments, groups=lambda named: len(named["x"]), threads=32, **keywords)
    return y


X = np.arange(-8, 24, dtype=np.float32).reshape(4, 8)


@pytest.mark.parametrize(
    ("x", "declared"),
    [
        (lw.asarray(X).to("cpu"), "f32, rank 2, contiguous, aligned to 16"),
        (X[:, 1:6], "f32, rank 2, rows, aligned to 4"),
        (X.T[::-1], "f32, rank 2, strided, aligned to 4"),
        (X.astype("f2")[:, 1:], "f16, rank 2, rows, aligned to 2"),
    ],
)
def test_a_view_is_declared_as_its_argument_is(x, declared):
    y = np.zeros(x.shape, "f4")
    assert f"in x: {declared}" in axpy.ir("sm_90a", x, y, 2.0)
    np.testing.assert_array_equal(run(x, 2, y=y), 2 * np.asarray(x))
    assert "__global__" in axpy.source("sm_90a", x, y, a=2.0, threads=32)


def test_a_large_array_gets_64_bit_indices():
    large = np.broadcast_to(np.float32(0), (2**16, 2**16))
    assert "index i64" in axpy.ir("cpu", large, X.copy(), 1.0)
    assert "index i32" in axpy.ir("cpu", X, X.copy(), 1.0)


def test_keywords_defaults_and_none():
    np.testing.assert_array_equal(run(X, a=0.5, bias=X[0]), X / 2 + X[0])
    np.testing.assert_array_equal(run(X, 1, None, abs), abs(X))


def test_numbers_are_as_wide_as_they_need_to_be():
    @lw.jit
    def put(y: lw.Out, count: int, fraction: float, is_count: bool):
        y[0] = count if is_count else fraction

    y = np.zeros(1)
    for count, is_count in ((3, True), (2**40 + 1, True), (np.int8(0), False)):
        put.launch(y, count, 0.1, is_count, groups=1, threads=1)
        assert y[0] == (count if is_count else 0.1)


def test_equal_constants_of_different_types_specialize():
    @lw.jit
    def describe(y: lw.Out, value: lw.Const):
        item = value[0] if isinstance(value, tuple) else value
        y[0] = math.copysign((bool, int, float).index(type(item)) + 1, item)

    y = np.zeros(1, "i4")
    for value, expected in (
        (1, 2),
        (1.0, 3),
        (True, 1),
        (0.0, 3),
        (-0.0, -3),
        ((1,), 2),
        ((1.0,), 3),
    ):
        describe.launch(y, value, groups=1, threads=1)
        assert y[0] == expected


def test_a_launch_traces_only_what_is_new():
    traces = []

    @lw.jit
    def fill(y: lw.Out, value: float, then: lw.Const):
        traces.append(1)
        y[0] = then(value)

    y, counts = np.zeros(4, "f4"), []
    for value in (1, 2.5, 3):
        fill.launch(y, value, lambda v: v + 1, groups=1, threads=1)
        counts.append(len(traces))
    assert y[0] == 4 and counts == [counts[0]] * 3


def test_changed_values_give_new_kernels(monkeypatch):
    offsets = {"value": 0}

    def shifted(value):
        return scaled(value) + offsets["value"]

    for scale, offset in ((2, 0), (3, 0), (3, 5)):
        monkeypatch.setitem(globals(), "SCALE", scale)
        offsets["value"] = offset
        np.testing.assert_array_equal(run(X, 1, then=shifted), np.maximum(X, 0) * scale + offset)


def test_an_output_may_be_the_same_array_as_inputs():
    @lw.jit
    def twice(a: lw.In, b: lw.In, y: lw.Out):
        i = dsl.thread_id()
        y[i] = a[i] + b[i]
        y[i] += a[i]

    x = np.arange(9, dtype="i4")
    twice.launch(x, x, x, groups=1, threads=9)
    assert x.tolist() == [*range(0, 36, 4)]
    with pytest.raises(ValueError, match="'a' and 'y' overlap in memory"):
        twice.launch(x[:8], x.copy(), x[1:], groups=1, threads=8)


@pytest.mark.parametrize("device", ["cpu", "check"])
def test_shared_arrays_and_the_group_size(device):
    @lw.jit
    def mirrored_shares(k: dsl.Kernel, x: lw.InOut):
        k.threads(64)
        i, tile = dsl.thread_id(), k.shared("tile", x.dtype, [64])
        tile[i] = x[i]
        for _ in range(2):
            dsl.barrier()
        x[i] = tile[63 - i] + dsl.group_sum(x[i])

    for threads in (0, 64):
        x = np.arange(64, dtype="f4")
        with lw.use_device(device):
            mirrored_shares.launch(x, groups=1, threads=threads)
        assert x.tolist() == [2016 + 63 - i for i in range(64)]
    with pytest.raises(lw.InvalidKernelError, match=r"asks for 32 threads, but .* written for 64"):
        mirrored_shares.launch(x, groups=1, threads=32)


def test_a_graph_replays_with_a_number_in_a_tensor():
    x, a = lw.asarray(X).to("cpu"), lw.full((1,), 2.0, device="cpu")
    with lw.Graph() as graph:
        axpy.launch(x, x, a, groups=4, threads=8)
    graph.replay()
    a[0] = 5.0
    graph.replay()
    np.testing.assert_array_equal(x.numpy(), 10 * np.arange(-8, 24).reshape(4, 8))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: run(X), "axpy: missing a required argument: 'a'"),
        (lambda: run(X, 1, a=1), "multiple values"),
        (lambda: run(X, 1, b=1), "unexpected keyword argument 'b'"),
        (lambda: run(X, "one"), "'a' needs a Python float"),
        (lambda: run(X, None), "'a' needs a Python float"),
        (lambda: run(X, 1, 2), "'bias' needs an array"),
        (lambda: run(X, 1, then=[1]), "must be hashable"),
        (lambda: axpy[4](X, X, 1), r"axpy\.launch\("),
        (lambda: lw.jit(3), "needs a function"),
    ],
)
def test_a_wrong_call(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_a_wrong_definition():
    def unannotated(x): ...
    def reserved(threads: lw.Const): ...

    for function, message in ((unannotated, "`x` needs one of"), (reserved, "option of launch")):
        line = function.__code__.co_firstlineno
        with pytest.raises(lw.InvalidKernelError, match=rf"launch\.py:{line}: .*{message}"):
            lw.jit(function)


CELL = """
import numpy as np
import lanewise as lw
halve, double = (lambda v: v // 2 if v else 9), (lambda v: v * 2 if v else 9)
@lw.jit
def kernel(y: lw.Out):
    i = lw.dsl.thread_id()
    y[i] = halve(i) if i % 2 else double(i)
y = np.zeros(4, "i4")
kernel.launch(y, groups=1, threads=4)
"""


def test_a_notebooks_cell(monkeypatch):
    """As IPython does, this gives `linecache` the cell, and compiles each statement by itself."""
    name, module = "<ipython-input-1-0>", {}
    monkeypatch.setitem(linecache.cache, name, (len(CELL), None, CELL.splitlines(True), name))
    for statement in ast.parse(CELL).body:
        exec(compile(ast.Module([statement], []), name, "exec"), module)
    assert module["y"].tolist() == [9, 0, 4, 1]


def test_python_dash_c():
    assert run_python(CELL + "print(y)") == "[9 0 4 1]\n"


def test_a_function_without_source_is_refused():
    with pytest.raises(lw.InvalidKernelError, match=r"<string>:5: .* no source.* define_kernel"):
        exec(CELL, {})


def test_an_edited_file_is_not_taken_for_the_loaded_code():
    path, module = Path("edited.py").absolute(), {}
    path.write_text("def helper(v):\n    return v - 1\n")
    exec(compile(path.read_text(), path, "exec"), module)
    path.write_text("def helper(v):\n    return 1 - v\n")
    np.testing.assert_array_equal(run(X, 1, then=module["helper"]), X - 1)


def test_inside_a_custom_op_of_pytorch():
    torch = framework("torch")

    @torch.library.custom_op("test_jit::scale", mutates_args=(), schema="(Tensor x) -> Tensor")
    def scale(x):
        y = torch.empty_like(x)
        axpy.launch(x, y, 3.0, groups=len(x), threads=32)
        return y

    scale.register_fake(torch.empty_like)
    scale.register_autograd(lambda _, gradient: scale(gradient.contiguous()))
    x = torch.tensor(X, device=torch_device() or "cpu", requires_grad=True)
    y = torch.compile(lambda v: scale(v) + 1, fullgraph=True, backend="aot_eager")(x)
    y.sum().backward()
    assert y.tolist() == (3 * X + 1).tolist() and x.grad.unique().tolist() == [3]


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_a_launch_under_torch_compile(backend):
    torch, graphs = framework("torch"), []

    def step(x, then):
        y = torch.empty_like(x)
        axpy.launch(x, y, 0.5, then=then, groups=x.shape[0], threads=32)
        axpy.launch(y, y, a=2, bias=x[0], groups=lambda named: (len(named["y"]),), threads=32)
        return y

    def counting(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend(backend)(graph, inputs)

    torch.compiler.reset()
    compiled = torch.compile(step, fullgraph=True, dynamic=True, backend=counting)
    for rows, then in ((3, scaled), (5, scaled), (5, abs), (5, lambda v: v + 1)):
        x = torch.randn(rows, 8, device=torch_device() or "cpu")
        assert torch.equal(compiled(x, then), step(x, then))
    assert len(graphs) == 3


def test_a_launch_under_torch_export():
    torch = framework("torch")

    class Scale(torch.nn.Module):
        def forward(self, x):
            y = torch.empty_like(x)
            axpy.launch(x, y, 3.0, groups=x.shape[0], threads=32)
            return y

    x = torch.tensor(X)
    assert torch.equal(torch.export.export(Scale(), (x * 0,)).module()(x), 3 * x)
