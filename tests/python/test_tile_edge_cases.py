"""Kernels at the edges of the tile layer's analyses: slices, alignment, ordering and buffers."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lanewise as lw
from lanewise import dsl, tiles
from support.tile_kernels import exact_product, on_each_device, poisoned, run, whole_numbers


def product(a, row, i, column=0):
    return tiles.load(a, (row, i), (64, 16)) @ tiles.load(a, (i, column), (16, 32))


@on_each_device
def test_fetching_ahead_repeats_no_write(device):
    @lw.jit
    def kernel(a: lw.In, c: lw.Out):
        acc, n = tiles.zeros((64, 32)), 0
        while tiles.max(acc) < 100:
            for i in tiles.pipeline(32, 16):
                n += 1
                acc += product(a, 0, i) + n
        tiles.store(c, (0, 0), acc)

    c = run(device, kernel, np.ones((64, 32), np.float16), poisoned(64, 32), groups=1)
    assert_array_equal(c, 6 * 16 + 21)


@on_each_device
def test_fetching_ahead_repeats_no_write_behind_a_reduced_corner(device):
    @lw.jit
    def kernel(a: lw.In, c: lw.Out, two: int):
        acc, n = tiles.zeros((64, 32)), two
        for _ in range(two):
            row = tiles.min(tiles.row_index(64) + n)
            for i in tiles.pipeline(32, 16):
                acc += product(a, row, i)
                n += 1
        tiles.store(c, (0, 0), acc)

    a = whole_numbers(128, 32)
    c = run(device, kernel, a, poisoned(64, 32), 2, groups=1)
    assert_array_equal(c, exact_product(a[2:66] + a[4:68], a[:32]))


@on_each_device
def test_fetching_ahead_needs_no_reduction_of_the_step(device):
    @lw.jit
    def kernel(a: lw.In, c: lw.Out):
        acc = tiles.zeros((64, 32))
        while tiles.max(acc) < 100:
            for i in tiles.pipeline(32, 16):
                scores = product(a, 0, i)
                acc += scores + tiles.max(scores) * 2
        tiles.store(c, (0, 0), acc)

    c = run(device, kernel, np.ones((64, 32), np.float16), poisoned(64, 32), groups=1)
    assert_array_equal(c, 192)


@on_each_device
@pytest.mark.parametrize("column", [-1, -2])
def test_an_operand_may_start_before_an_unaligned_view(device, column):
    @lw.jit
    def kernel(a: lw.In, b: lw.In, c: lw.Out, column: int):
        right = tiles.load(b, (0, column), (16, 32))
        tiles.store(c, (0, 0), tiles.load(a, (0, 0), (64, 16)) @ right)

    a, b = whole_numbers(64, 16), whole_numbers(16, 33)
    c = run(device, kernel, a, b, poisoned(64, 32), column, groups=1)
    assert_array_equal(c, exact_product(a, np.pad(b, ((0, 0), (-column, 0)))[:, :32]))


@on_each_device
@pytest.mark.parametrize("stores", [False, True])
def test_a_tile_may_start_before_a_view_that_is_aligned_to_8_bytes(device, stores):
    def shift(k):
        a = k.input("a", lw.f32, rank=2, alignment=8)
        c = k.inout("c", lw.f32, rank=2, alignment=8)
        tile = tiles.load(a, (0, 0 if stores else -2), (4, 16))
        tiles.store(c, (0, -2 if stores else 0), tile)

    a, expected = whole_numbers(4, 16, dtype=np.float32) + 5, poisoned(4, 16)
    if stores:
        expected[:, :14] = a[:, 2:]
    else:
        expected = np.pad(a, ((0, 0), (2, 0)))[:, :16]
    c = lw.asarray(poisoned(4, 16), device=device)
    lw.define_kernel(shift).launch(1, a=lw.asarray(a, device=device), c=c)
    assert_array_equal(c.numpy(), expected)


@on_each_device
def test_a_grid_may_end_with_a_return(device):
    @lw.jit
    def kernel(a: lw.In, c: lw.Out, last: int):
        for row, column in tiles.grid(c, (64, 32)):
            acc = tiles.zeros((64, 32))
            for i in tiles.pipeline(a.extent(1), 16):
                acc += product(a, row, i, column)
            tiles.store(c, (row, column), acc)
            if row >= last:
                return

    a = whole_numbers(256, 256)
    c = run(device, kernel, a, poisoned(256, 32), 0, groups=1)
    assert_array_equal(c[:64], exact_product(a, a)[:64, :32])


@on_each_device
def test_a_grid_may_begin_with_a_return(device):
    @lw.jit
    def kernel(a: lw.In, c: lw.Out, last: int):
        for row, column in tiles.grid(c, (64, 32)):
            if row >= last:
                return
            acc = tiles.zeros((64, 32))
            for i in tiles.pipeline(a.extent(1), 16):
                acc += product(a, row, i, column)
            tiles.store(c, (row, column), acc)

    a = whole_numbers(256, 64)
    c = run(device, kernel, a, poisoned(256, 32, dtype=np.float16), 64, groups=1)
    assert_array_equal(c[:64], exact_product(a, a[:64])[:64, :32])


@on_each_device
def test_the_steps_of_a_loop_update_overlapping_tiles_in_order(device):
    @lw.jit
    def kernel(x: lw.InOut, count: int):
        for i in range(count):
            tiles.store(x, (i, 0), tiles.load(x, (i, 0), (16, 32)) + 1)

    x = run(device, kernel, np.zeros((17, 32), np.float32), 2, groups=1)
    assert_array_equal(x[:, 0], [1, *[2] * 15, 1])


@on_each_device
def test_so_do_those_of_a_grid_stride_loop(device):
    @lw.jit
    def kernel(x: lw.InOut, count: int):
        for i in range(dsl.group_id(), count, dsl.group_count()):
            tiles.store(x, (i, 0), tiles.load(x, (i, 0), (16, 32)) + 1)

    x = run(device, kernel, np.zeros((17, 32), np.float32), 2, groups=1)
    assert_array_equal(x[:, 0], [1, *[2] * 15, 1])


@pytest.mark.parametrize("second_loop", [False, True])
def test_a_cluster_stays_in_step_where_a_stage_has_nothing_to_multicast(second_loop):
    @lw.jit
    def kernel(a: lw.In, w: lw.In, c: lw.Out):
        tiles.configure(cluster=2)
        for row, column in tiles.grid(c, (64, 64)):
            acc, right = tiles.zeros((64, 64)), tiles.load(w, (0, 0), (32, 64))
            for i in tiles.pipeline(a.shape[1], 32):
                own = tiles.load(a, (row, i), (64, 32)) @ right
                if second_loop:
                    acc += own * 64
                else:
                    acc += dsl.cast(own, a.dtype) @ tiles.load(w, (i, column), (64, 64))
            if second_loop:
                for i in tiles.pipeline(64, 32):
                    acc += tiles.load(a, (row, i), (64, 32)) @ tiles.load(w, (i, 0), (32, 64))
            tiles.store(c, (row, column), acc)

    a, w = np.ones((256, 320), np.float16), np.ones((384, 128), np.float16)
    c = run("check:sm_90a", kernel, a, w, poisoned(256, 128), groups=2)
    assert_array_equal(c, 320 * 64 + 64 * second_loop)


@on_each_device
def test_the_steps_of_a_loop_update_gathered_rows_in_order(device):
    @lw.jit
    def kernel(order: lw.In, c: lw.InOut):
        for i in range(order.extent(0)):
            rows = tiles.load(order[i], 0, (16, 1))
            tiles.store(c, (rows, 0), tiles.load(c, (rows, 0), (16, 32)) + 1)

    order = np.array([range(16), range(15, -1, -1)], np.int32)
    assert_array_equal(run(device, kernel, order, np.zeros((16, 32), np.float32), groups=1), 2)


@on_each_device
def test_a_gathered_row_beyond_32_bits_is_outside_the_view(device):
    @lw.jit
    def kernel(a: lw.In, rows: lw.In, c: lw.Out):
        tiles.store(c, (0, 0), tiles.load(a, (tiles.load(rows, 0, (2, 1)), 0), (2, 8)))

    a, rows = np.ones((8, 8), np.float32), np.array([2**32 + 1, -(2**32)])
    assert_array_equal(run(device, kernel, a, rows, poisoned(2, 8), groups=1), 0)


@on_each_device
def test_a_row_sum_may_be_scaled_by_infinity(device):
    @lw.jit
    def kernel(a: lw.In, c: lw.Out, factor: float):
        sums = tiles.zeros((8, 1))
        for i in range(a.extent(0) // 8):
            tile = tiles.load(a, (8 * i, 0), (8, 32))
            sums = sums * (factor if i == 1 else 1.0) + tiles.sum(tile, axis=1)
        tiles.store(c, 0, sums)

    a = np.zeros((16, 32), np.float32)
    a[:, 0] = 1
    assert_array_equal(run(device, kernel, a, poisoned(8), np.inf, groups=1), np.inf)


def test_the_chosen_stages_fit_shared_memory():
    @lw.jit
    def kernel(x: lw.In, out: lw.Out, half: lw.Out, two: int):
        b, c = tiles.zeros((64, 32)), tiles.zeros((64, 16))
        for _ in range(two):
            for i in tiles.pipeline(two, 1):
                c += tiles.load(x, (i, 0), (64, 16)) @ tiles.load(x, (i, 0), (16, 16))
                c += dsl.cast(c, lw.f16) @ tiles.load(x, (i, 8), (16, 16))
                b += tiles.load(x, (i, 0), (32, 64)).T @ tiles.load(x, (i, 0), (32, 32))
            for i in tiles.pipeline(two, 1):
                c += tiles.load(x, (i, 0), (64, 32)) @ tiles.load(x, (i, 0), (32, 16))
        tiles.store(out, (0, 0), c)
        tiles.store(half, (0, 0), b)

    x = whole_numbers(64, 64)
    kernel.ir("sm_90a", x, poisoned(64, 32), x.copy(), 2)


def test_a_fill_of_zero_keeps_a_load_pipelined():
    @lw.jit
    def kernel(a: lw.In, c: lw.Out, fill: lw.Const):
        acc = tiles.zeros((64, 32))
        for i in tiles.pipeline(a.extent(1), 16):
            acc += tiles.load(a, (0, i), (64, 16), fill=fill) @ tiles.load(a, (i, 0), (16, 32))
        tiles.store(c, (0, 0), acc)

    texts = [kernel.ir("sm_90a", whole_numbers(64, 64), poisoned(64, 32), f) for f in (None, 0)]
    assert texts[1].count("load_box") == texts[0].count("load_box")


@on_each_device
def test_unrolled_products_share_their_buffers(device):
    @lw.jit
    def kernel(a: lw.In, c: lw.Out):
        acc = tiles.zeros((128, 128))
        for i in (0, 64, 128, 192, 256, 320, 384, 448):
            acc += tiles.load(a, (0, i), (128, 64)) @ tiles.load(a, (0, i), (128, 64)).T
        tiles.store(c, (0, 0), acc)

    a = whole_numbers(128, 512)
    assert_array_equal(run(device, kernel, a, poisoned(128, 128), groups=1), exact_product(a, a.T))


@on_each_device
def test_a_row_is_broadcast_to_scattered_rows(device):
    @lw.jit
    def kernel(rows: lw.In, c: lw.InOut):
        tiles.store(c, (tiles.load(rows, 0, (4, 1)), 0), tiles.zeros((1, 8)))

    assert_array_equal(run(device, kernel, np.arange(4), poisoned(4, 8), groups=1), 0)


@on_each_device
def test_a_long_row_is_transposed(device):
    @lw.jit
    def kernel(a: lw.In, c: lw.Out):
        tiles.store(c, 0, tiles.load(a, 0, (1, 1024)).T)

    a = whole_numbers(1024, dtype=np.float32)
    assert_array_equal(run(device, kernel, a, poisoned(1024), groups=1), a)
