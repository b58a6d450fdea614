"""What the tile layer refuses. Each message gives the line that is marked, and the numbers."""

import inspect
import re
from pathlib import Path

import pytest

import lanewise as lw
from lanewise import dsl, tiles
from support.tile_kernels import whole_numbers

MISTAKES = []


def refused(message, target="sm_90a"):
    def add(function):
        MISTAKES.append(pytest.param(function, message, target, id=function.__name__))
        return function

    return add


def square(x, side=64):
    return tiles.load(x, (0, 0), (side, side))


@refused("add mixes tiles of 64 x 64 and 32 x 32")
def shapes_differ(x, out):
    tiles.store(out, (0, 0), square(x) + square(x, 32))  # Here.


@refused("a product of 64 x 32 and 64 x 32 tiles needs 32 rows in the second; transpose it")
def depths_differ(x, out):
    tile = tiles.load(x, (0, 0), (64, 32))
    tiles.store(out, (0, 0), tile @ tile)  # Here.


@refused("a 64 x 1 tile cannot be stored at 1 x 1 places")
def a_tile_is_assigned_to_one_element(x, out):
    out[0, 0] = tiles.sum(square(x), axis=1)  # Here.


@refused("depends on the thread_id at .*test_tile_errors.py")
def a_corner_is_a_threads_own(x, out):
    tiles.store(out, (dsl.global_id(), 0), square(x))  # Here.


@refused("a product mixes tiles of f32 and f16")
def dtypes_differ(x, out):
    tiles.store(out, (0, 0), dsl.cast(square(x), lw.f32) @ square(x))  # Here.


@refused(
    "a product of 24 x 24 and 24 x 24 tiles does not fit sm_90a; make M, N and K multiples of 16"
)
def odd_product(x, out):
    tiles.store(out, (0, 0), square(x, 24) @ square(x, 24))  # Here.


@refused("the tiles need 65536 bytes of shared memory .* and metal allows 32768", "metal")
def too_much_shared_memory(x, out):
    tiles.store(out, (0, 0), square(x, 128) @ square(x, 128))  # Here.


@refused("a 1024 x 1024 tile does not fit the registers of 1024 threads: each would hold 1024")
def too_many_registers(x, out):
    tile = tiles.load(x, (0, 0), (1024, 1024))  # Here.
    tiles.store(out, (0, 0), tile)


@refused("the 64 x 64 tile made at .* is used outside its branch, loop or pipeline stage")
def outside_its_stage(x, out):
    for i in tiles.pipeline(128, 64):
        kept = [tiles.load(x, (0, i), (64, 64))]
    tiles.store(out, (0, 0), kept[0])  # Here.


@refused("the pipeline at .* cannot be left early")
def leaves_a_pipeline(x, out):
    for i in tiles.pipeline(128, 64):
        dsl.break_if(i > x.extent(0))  # Here.
        tiles.store(out, (0, i), square(x))


@refused("this pipeline is inside the one at")
def nests_pipelines(x, out):
    for i in tiles.pipeline(128, 64):
        for j in tiles.pipeline(128, 64):  # Here.
            tiles.store(out, (i, j), square(x))


@refused("a 64 x 64 tile cannot steer a branch or a loop")
def branches_on_a_tile(x, out):
    with dsl.when(square(x) > 0):  # Here.
        out[0, 0] = 0


@refused("all threads must reach a tile operation together .* depends on the thread_id")
def divergent(_x, out):
    with dsl.when(dsl.thread_id() == 0):
        tiles.store(out, (0, 0), tiles.zeros((8, 8)))  # Here.


@refused("a 64 x 1 tile is assigned to a variable of 1 x 1")
def variable_is_too_small(x, out):
    total = dsl.Var(0, lw.f16)
    total += tiles.sum(square(x), axis=1)  # Here.
    tiles.store(out, (0, 0), total)


@refused("'x' has rank 2 here, but the corner has 3 indices")
def wrong_corner(x, out):
    tiles.store(out, (0, 0), tiles.load(x, (0, 0, 0), (8, 8)))  # Here.


@refused("this reduces one thread's vector; for a tile, use tiles.sum")
def sums_as_a_vector(x, out):
    tiles.store(out, (0, 0), dsl.sum(square(x)))  # Here.


@refused("a tile is stored to 'x', which is an input")
def stores_to_an_input(x, _out):
    tiles.store(x, (0, 0), square(x))  # Here.


@refused("there can be no producer warp, because no pipeline feeds WGMMA", "sm_80")
def asks_for_a_producer(x, out):
    tiles.configure(producer=True)  # Here.
    tiles.store(out, (0, 0), square(x) @ square(x))


@pytest.mark.parametrize(("function", "message", "target"), MISTAKES)
def test_a_mistake_is_refused_at_its_line(function, message, target):
    lines, first = inspect.getsourcelines(function)
    marked = first + next(i for i, line in enumerate(lines) if line.endswith("# Here.\n"))
    kernel = lw.define_kernel(
        lambda k: function(k.input("x", lw.f16, rank=2), k.output("out", lw.f16, rank=2))
    )
    with pytest.raises(lw.InvalidKernelError, match=message) as caught:
        kernel.ir(target)
    assert re.match(rf"\S*{Path(__file__).name}:{marked}: ", str(caught.value))


def test_a_grid_takes_groups_along_y_only_if_the_kernel_reads_their_ids():
    @lw.jit
    def increment(x: lw.InOut, is_batched: lw.Const):
        matrix = x[dsl.group_id(1) if is_batched else 0]
        for corner in tiles.grid(matrix, (8, 8)):
            tiles.store(matrix, corner, tiles.load(matrix, corner, (8, 8)) + 1)

    x = whole_numbers(2, 16, 16)
    expected = x + 1
    with pytest.raises(ValueError, match="each of the 2 groups along axis 1 would repeat"):
        increment.launch(x, False, groups=(2, 2))
    increment.launch(x, True, groups=(2, 2))
    assert (x == expected).all()


def test_a_tile_that_changes_its_shape_in_a_loop_is_told_both():
    @lw.jit
    def grow(x: lw.InOut):
        tile = square(x, 4)
        for _ in range(x.shape[0]):
            tile = square(x, 8)
        tiles.store(x, (0, 0), tile)

    with pytest.raises(lw.InvalidKernelError, match=r"a 4 x 4 tile on one path.*a 8 x 8 tile"):
        grow.launch(whole_numbers(8, 8), groups=1)


def test_a_kernel_without_a_grid_needs_groups():
    @lw.jit
    def clear(out: lw.Out):
        tiles.store(out, (0, 0), tiles.zeros((8, 8)))

    with pytest.raises(ValueError, match=r"tiles\.grid"):
        clear.launch(whole_numbers(8, 8))
    with pytest.raises(ValueError, match=r"tiles\.grid"):
        lw.autotune(threads=[32])(clear).launch(whole_numbers(8, 8))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda n: tiles.zeros((1, n)), "make the parameter that it comes from an lw.Const"),
        (lambda _: tiles.zeros((8,)), r"that of a vector is \(1, n\) or \(n, 1\), but got \(8,\)"),
        (lambda _: tiles.row_index(8)[:, None], r"in place of \[:, None\]"),
        (lambda _: sum(tiles.row_index(8)), r"use tiles\.sum\(\)"),
    ],
)
def test_a_habit_from_triton_is_told_what_to_write(mistake, message):
    with pytest.raises(TypeError, match=message):
        lw.define_kernel(lambda k: mistake(k.scalar("n", lw.i32))).ir("cpu")
