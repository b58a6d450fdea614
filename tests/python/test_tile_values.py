"""Tiles without products: loads, stores, broadcasts, reductions and transposes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lanewise as lw
from lanewise import dsl, tiles
from support.tile_kernels import on_each_device, poisoned, run, whole_numbers

SHAPES = [(1, 1), (1, 7), (1, 1000), (300, 1), (3, 5), (4, 260), (33, 70), (64, 64)]


@lw.jit
def copy(x: lw.In, out: lw.Out, shape: lw.Const):
    for row, column in tiles.grid(out, shape):
        tiles.store(out, (row, column), tiles.load(x, (row, column), shape) + 1)


@on_each_device
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_a_grid_covers_a_matrix_once(device, shape, dtype):
    x = whole_numbers(shape[0] + 2, shape[1] + 16 - shape[1] % 16, dtype=dtype)
    assert_array_equal(run(device, copy, x, poisoned(*x.shape, dtype=dtype), shape), x + 1)


@on_each_device
@pytest.mark.parametrize("part", [np.s_[:, :21], np.s_[1:, 3:], np.s_[::2, ::3], np.s_[::-1, 8:]])
def test_views_may_have_any_strides(device, part):
    x, expected = whole_numbers(9, 32), poisoned(9, 32, dtype=np.float16)
    views = dict.fromkeys((0, 1), lambda whole: whole[part])
    out = run(device, copy, x, expected, (4, 16), views=views)
    expected[part] = x[part] + 1
    assert_array_equal(out, expected)


@on_each_device
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("axis", [0, 1, None])
def test_reductions(device, shape, axis):
    @lw.jit
    def reduce(x: lw.In, out: lw.Out):
        tile = tiles.load(x, (0, 0), shape) - 3  # Padding must not count.
        for i, reduction in enumerate([tiles.sum, tiles.max, tiles.min]):
            tiles.store(out[i], (0, 0), reduction(tile, axis))
        tiles.store(out[3], (0, 0), tiles.any(tile == -1, axis))
        tiles.store(out[4], (0, 0), tile - tiles.max(tile, axis))

    x, expected = whole_numbers(*shape, dtype=np.float32), poisoned(5, *shape)
    out = run(device, reduce, x, expected, groups=1)
    parts = [f(x - 3, axis, keepdims=True) for f in (np.sum, np.max, np.min)]
    parts += [np.any(x == 2, axis, keepdims=True), x - 3 - parts[1]]
    for layer, part in zip(expected, parts, strict=True):
        layer[: part.shape[0], : part.shape[1]] = part
    assert_array_equal(out, expected)


@on_each_device
def test_softmax_pads_with_a_fill(device):
    @lw.jit
    def softmax(x: lw.In, out: lw.Out):
        row = dsl.group_id()
        logits = dsl.cast(tiles.load(x[row], 0, (1, 512), fill=-np.inf), lw.f32)
        weights = dsl.exp(logits - tiles.max(logits))
        tiles.store(out[row], 0, weights / tiles.sum(weights))

    x = whole_numbers(2, 301)
    weights = np.exp(x.astype(np.float64))
    assert_allclose(
        run(device, softmax, x, poisoned(2, 301), groups=2),
        weights / weights.sum(1, keepdims=True),
        rtol=1e-5,
    )


@on_each_device
@pytest.mark.parametrize("shape", [(1, 40), (5, 3), (32, 64)])
def test_transposes_and_halves(device, shape):
    @lw.jit
    def shuffle(x: lw.In, out: lw.Out):
        even, odd = tiles.split_pairs(tiles.load(x, (0, 0), (shape[0], 2 * shape[1])))
        tiles.store(out, (0, 0), (3 * even - odd).T + odd.T)

    x = whole_numbers(shape[0], 2 * shape[1])
    assert_array_equal(run(device, shuffle, x, poisoned(*shape[::-1]), groups=1), 3 * x[:, ::2].T)


@on_each_device
def test_index_tiles_gather_scatter_and_mask(device):
    @lw.jit
    def permute(table: lw.In, out: lw.InOut):
        rows, columns = tiles.row_index(5), tiles.column_index(9)
        out[columns, rows] = dsl.sin(table[rows * columns])
        tiles.store(out, (0, 5), tiles.full((9, 9), -1), mask=tiles.row_index(9) > columns)

    table, expected = np.linspace(0, 1e6, 33, dtype=np.float32), poisoned(9, 12)
    out = run(device, permute, table, expected, groups=1)
    expected[:, :5] = np.sin(table[np.outer(np.arange(9), np.arange(5))])
    expected[:, 5:][np.tri(9, 7, -1, dtype=bool)] = -1
    assert_allclose(out, expected, atol=1e-6)


@on_each_device
def test_accesses_of_one_view_happen_in_order(device):
    @lw.jit
    def slide(x: lw.InOut):
        for _ in range(3):
            tiles.store(x, (1, 1), tiles.load(x, (0, 0), (20, 40)) + 1)

    x = whole_numbers(21, 41, dtype=np.float32)
    out = run(device, slide, x, groups=1)
    for _ in range(3):
        x[1:, 1:] = x[:-1, :-1] + 1
    assert_array_equal(out, x)


@on_each_device
def test_a_reduced_tile_steers_a_loop(device):
    @lw.jit
    def halve(x: lw.InOut):
        tile, previous, total = (
            tiles.load(x, (0, 0), (8, 64)),
            tiles.zeros((8, 64)),
            tiles.zeros((8, 1)),
        )
        while tiles.max(tile) > 1:
            tile, previous = tile / 2, tile
            total += tiles.sum(tile, axis=1)
        tiles.store(x, (0, 0), previous + total)

    x = whole_numbers(8, 64, dtype=np.float32) * 4
    assert_array_equal(run(device, halve, x, groups=1), x / 4 + x.sum(1, keepdims=True) * 0.875)


@on_each_device
def test_rows_past_a_limit_may_be_skipped(device):
    @lw.jit
    def limited(x: lw.In, out: lw.Out):
        tiles.limit_rows(x.extent(0))
        tile = tiles.load(x, (0, 0), (16, 16))
        tiles.store(
            out,
            (0, 0),
            tile @ tiles.load(x, (0, 0), (16, 16)).T - tiles.max(dsl.cast(tile, lw.f32), axis=1),
        )

    x = whole_numbers(5, 16)
    assert_array_equal(
        run(device, limited, x, poisoned(5, 5), groups=1), x @ x.T - x.max(1, keepdims=True)
    )


@on_each_device
def test_a_statement_that_is_the_same_in_all_threads_runs_once(device):
    @lw.jit
    def take_turns(x: lw.In, counter: lw.InOut, out: lw.InOut):
        while (row := counter.atomic_add(0, 1)) < len(x):
            out[row] = tiles.sum(tiles.load(x[row], 0, (1, 512)))
            out.atomic_add(len(x), out[row])

    x = np.full((3, 300), 5, np.int8)
    out = run(device, take_turns, x, np.zeros(1, np.int32), np.zeros(4, np.int32), groups=2)
    assert out.tolist() == [1500, 1500, 1500, 4500]


@on_each_device
def test_a_histogram_of_row_maxima(device):
    @lw.jit
    def histogram(x: lw.In, counts: lw.InOut):
        best = tiles.argmax(dsl.silu(tiles.load(x, (-1, 0, 0), (40, 8), fill=-9)), axis=1)
        tiles.atomic_add(counts, best - 1, tiles.full((40, 1), 1))

    x = np.abs(whole_numbers(2, 40, 7))
    counts = run(device, histogram, x, np.zeros(4, np.int32), groups=1)
    assert_array_equal(counts, np.bincount(x[-1].argmax(1), minlength=7)[1:5])
