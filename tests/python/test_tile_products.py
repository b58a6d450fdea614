"""Products of tiles: operands from every home, and each form of the pipelined loop."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lanewise as lw
from lanewise import dsl, tiles
from support.tile_kernels import exact_product, on_each_device, poisoned, run, whole_numbers


@lw.jit
def matmul(
    a: lw.In,
    b: lw.In,
    c: lw.Out,
    tile: lw.Const = (64, 64, 32),
    turned: lw.Const = (False, False),
    options: lw.Const = (),
):
    tiles.configure(**dict(options))
    m, n, k = tile
    for row, column in tiles.grid(c, (m, n)):
        acc = tiles.zeros((m, n))
        for i in tiles.pipeline(a.extent(0 if turned[0] else 1), k):
            left = (
                tiles.load(a, (i, row), (k, m)).T if turned[0] else tiles.load(a, (row, i), (m, k))
            )
            if turned[1]:
                acc += left @ tiles.load(b, (column, i), (n, k)).T
            else:
                acc += left @ tiles.load(b, (i, column), (k, n))
        tiles.store(c, (row, column), acc)


def check_matmul(device, sizes, dtype=np.float16, turned=(False, False), **keywords):
    m, n, k = sizes
    a, b = whole_numbers(m, k, dtype=dtype), whole_numbers(k, n, dtype=dtype, seed=1)
    stored = [
        each.T.copy() if is_turned else each for each, is_turned in zip((a, b), turned, strict=True)
    ]
    c = run(device, matmul, *stored, poisoned(m, n, dtype=dtype), turned=turned, **keywords)
    assert_array_equal(c, exact_product(a, b))


@on_each_device
@pytest.mark.parametrize("turned", [(False, False), (False, True), (True, False), (True, True)])
def test_operands_may_be_transposed(device, turned):
    check_matmul(device, (72, 136, 104), turned=turned, groups=2)


@on_each_device
@pytest.mark.parametrize("sizes", [(1, 1, 1), (1, 5, 8), (33, 67, 45), (8, 8, 0), (0, 8, 8)])
def test_any_sizes_and_alignment_work(device, sizes):
    check_matmul(device, sizes)


@on_each_device
@pytest.mark.parametrize(
    "tile", [(16, 16, 16), (48, 80, 16), (64, 48, 48), (192, 32, 16), (128, 128, 32)]
)
def test_any_multiple_of_16_is_a_tile(device, tile):
    check_matmul(device, (tile[0] + 8, tile[1] + 8, 56), tile=tile)


@on_each_device
def test_f32_keeps_its_precision(device):
    a = np.random.default_rng(0).standard_normal((40, 40), dtype=np.float32)
    assert_allclose(run(device, matmul, a, a, poisoned(40, 40)), exact_product(a, a), atol=2e-5)


@on_each_device
@pytest.mark.parametrize(
    "options",
    [
        {"cluster": 2},
        {"producer": False},
        {"stages": 1},
        {"stages": 2, "async_store": False},
        {"subgroups": 8},
        {"subgroups": 2},
        {"unit": "fma"},
    ],
    ids=str,
)
def test_overrides_change_no_result(device, options):
    check_matmul(device, (136, 72, 168), options=tuple(options.items()))


def test_the_profile_counts_the_flops_of_whole_and_partial_tiles():
    with lw.profile() as profile:
        check_matmul("cpu", (70, 130, 50))
    assert profile.launches[-1].flops == pytest.approx(2 * 70 * 130 * 50)


def test_hopper_gets_tma_wgmma_and_multicast():
    x = whole_numbers(64, 64)
    text = matmul.ir("sm_90a", x, x.copy(), x.copy(), options=(("cluster", 2),))
    for instruction in ("load_box", "multiply_async", "store_box", "arrive_remote", "multicast"):
        assert instruction in text
    assert "copy_async" in matmul.ir("sm_80", x, x.copy(), x.copy())


@lw.jit
def attention(q: lw.In, k: lw.In, v: lw.In, out: lw.Out, m: lw.Const, producer: lw.Const = None):
    tiles.configure(producer=producer)
    n, d = 32, 32
    for head, row, _ in tiles.grid(out, (m, d)):
        queries = tiles.load(q[head], (row, 0), (m, d))
        row_max, row_sum, acc = (
            tiles.full((m, 1), -np.inf),
            tiles.zeros((m, 1)),
            tiles.zeros((m, d)),
        )
        for start in tiles.pipeline(min(row + m, k.extent(1)), n):
            scores = queries @ tiles.load(k[head], (start, 0), (n, d)).T
            if start + n > row:
                is_seen = start + tiles.column_index(n) <= row + tiles.row_index(m)
                scores = dsl.select(is_seen, scores, -np.inf)
            new_max = dsl.max(row_max, tiles.max(scores, axis=1))
            probs, rescale = dsl.exp(scores - new_max), dsl.exp(row_max - new_max)
            row_max, row_sum = new_max, row_sum * rescale + tiles.sum(probs, axis=1)
            acc = acc * rescale + dsl.cast(probs, v.dtype) @ tiles.load(v[head], (start, 0), (n, d))
        tiles.store(out[head], (row, 0), acc / row_sum)


@on_each_device
@pytest.mark.parametrize(("m", "producer"), [(64, None), (128, None), (64, False), (32, None)])
def test_flash_attention(device, m, producer):
    q, k, v = np.random.default_rng(0).standard_normal((3, 2, 150, 24)).astype(np.float16)
    scores = np.where(np.tri(150, dtype=bool), exact_product(q, k.swapaxes(1, 2)), -np.inf)
    probs = np.exp(scores - scores.max(-1, keepdims=True))
    out = run(device, attention, q, k, v, poisoned(2, 150, 24), m=m, producer=producer, groups=2)
    assert_allclose(out, probs @ v / probs.sum(-1, keepdims=True), atol=3e-3)


@on_each_device
def test_rows_are_gathered_and_scattered(device):
    @lw.jit
    def experts(x: lw.In, w: lw.In, order: lw.In, out: lw.InOut):
        rows = tiles.load(order, 0, (64, 1), fill=-1)
        acc = tiles.zeros((64, 32))
        for i in tiles.pipeline(x.extent(1), 32):
            acc += tiles.load(x, (rows, i), (64, 32)) @ tiles.load(w, (i, 0), (32, 32))
        tiles.store(out, (rows, 0), acc)

    x, w = whole_numbers(90, 72), whole_numbers(72, 32)
    order = np.array([*range(88, 0, -2), -5, 90], np.int32)
    expected = poisoned(90, 32)
    expected[2::2] = exact_product(x, w)[2::2]
    assert_array_equal(run(device, experts, x, w, order, poisoned(90, 32), groups=1), expected)


@on_each_device
def test_a_page_table_steers_a_pipeline(device):
    @lw.jit
    def paged(x: lw.In, pages: lw.In, table: lw.In, out: lw.Out):
        acc = tiles.zeros((64, 32))
        for i in tiles.pipeline(table.extent(0), 1):
            if table[i] < 0:
                continue
            acc += tiles.load(x, (0, i * 16), (64, 16)) @ tiles.load(
                pages[table[i]], (0, 0), (16, 32)
            )
        tiles.store(out, (0, 0), acc)

    x, pages = whole_numbers(64, 80), whole_numbers(4, 16, 32)
    table = np.array([3, -1, 0, 0, 2], np.int32)
    w = np.concatenate([pages[page] * (page >= 0) for page in table])
    assert_array_equal(
        run(device, paged, x, pages, table, poisoned(64, 32), groups=1), exact_product(x, w)
    )


@on_each_device
def test_both_operands_may_be_computed(device):
    @lw.jit
    def dequantized(x: lw.In, codes: lw.In, scales: lw.In, out: lw.Out):
        acc = tiles.zeros((64, 48))
        for i in tiles.pipeline(x.extent(1), 32):
            w = dsl.cast(tiles.load(codes, (0, i), (48, 32)), x.dtype) * tiles.load(
                scales, 0, (48, 1)
            )
            acc += tiles.load(x, (0, i), (64, 32)) @ w.T
            acc += dsl.abs(tiles.load(x, (0, i), (64, 32))) @ w.T
        tiles.store(out, (0, 0), acc)

    x, codes, scales = (
        whole_numbers(60, 72),
        whole_numbers(40, 72, dtype=np.int8),
        whole_numbers(40),
    )
    out = run(device, dequantized, x, codes, scales, poisoned(60, 40), groups=1)
    assert_array_equal(out, exact_product(x + abs(x), codes.T * scales))


@on_each_device
@pytest.mark.parametrize("shift", [-8, -3, 0, 5, 8])
def test_a_corner_may_be_anywhere(device, shift):
    @lw.jit
    def shifted(a: lw.In, out: lw.Out, shift: int, is_aligned: lw.Const):
        first = shift // 8 * 8 if is_aligned else shift
        acc = tiles.zeros((64, 64))
        for i in tiles.pipeline(first, first + 64, 32):
            tile = tiles.load(a, (shift, i), (64, 32))
            acc += tile @ tile.T
        tiles.store(out, (0, 0), acc)

    a = whole_numbers(64, 64)
    window = np.pad(a, 8)[8 + shift : 72 + shift, 8 + shift : 72 + shift]
    out = run(device, shifted, a, poisoned(64, 64), shift, shift % 8 == 0, groups=1)
    assert_array_equal(out, exact_product(window, window.T))


@on_each_device
def test_two_pipelines_and_an_epilogue_with_threads(device):
    @lw.jit
    def gated(kernel: dsl.Kernel, x: lw.In, w: lw.In, bias: lw.In, out: lw.Out):
        sums = kernel.shared("sums", lw.f32, [32])
        gate, up = tiles.zeros((64, 64)), tiles.zeros((64, 64))
        for i in tiles.pipeline(64, 32):
            left = tiles.load(x, (0, i), (64, 32))
            gate += left @ tiles.load(w, (i, 0), (32, 64))
            up += left @ tiles.load(w, (i, 64), (32, 64))
        for i in tiles.pipeline(64, x.extent(1), 32):
            up += tiles.load(x, (0, i), (64, 32)) @ tiles.load(w, (i, 64), (32, 64))
        even, odd = tiles.split_pairs(gate + up + tiles.load(bias, 0, (1, 64)))
        tiles.store(sums, 0, tiles.sum(dsl.max(even, 0) * odd, axis=0))
        for i in range(dsl.thread_id(), 32, dsl.group_size()):
            out[31 - i] = sums[i]

    x, w, bias = (
        whole_numbers(64, 128),
        whole_numbers(128, 128),
        whole_numbers(64, dtype=np.float32),
    )
    both = exact_product(x[:, :64], w[:64, :64]) + exact_product(x, w[:, 64:]) + bias
    expected = (np.maximum(both[:, ::2], 0) * both[:, 1::2]).sum(0)[::-1]
    assert_array_equal(run(device, gated, x, w, bias, poisoned(32), groups=1), expected)


@on_each_device
def test_a_variable_keeps_its_old_value_for_those_who_read_it(device):
    @lw.jit
    def powers(a: lw.In, out: lw.Out):
        right = tiles.load(a, (0, 0), (64, 64))
        acc, total = dsl.cast(right, lw.f32), tiles.zeros((64, 64))
        for _ in range(2):
            before = acc
            acc += dsl.cast(acc, a.dtype) @ right
            total += before
        tiles.store(out, (0, 0), acc - total)

    a = whole_numbers(64, 64)
    once = a + exact_product(a, a)
    assert_array_equal(run(device, powers, a, poisoned(64, 64), groups=1), once @ a - a)


@on_each_device
@pytest.mark.parametrize("is_read_later", [False, True])
def test_a_branch_changes_a_product_only_under_its_own_name(device, is_read_later):
    @lw.jit
    def upper(a: lw.In, out: lw.Out, is_masked: int, is_read_later: lw.Const):
        tile = tiles.load(a, (0, 0), (64, 64))
        product = masked = tile @ tile
        if is_masked != 0:
            masked = dsl.select(tiles.row_index(64) <= tiles.column_index(64), product, 0)
        tiles.store(out, (0, 0), masked + product if is_read_later else masked)

    a = whole_numbers(64, 64)
    product = exact_product(a, a)
    out = run(device, upper, a, poisoned(64, 64), 1, is_read_later, groups=1)
    assert_array_equal(out, np.triu(product) + is_read_later * product)


@on_each_device
def test_split_k_adds_atomically(device):
    @lw.jit
    def split(a: lw.In, b: lw.In, c: lw.InOut):
        first = dsl.group_id() * 32
        tiles.atomic_add(
            c, (0, 0), tiles.load(a, (0, first), (32, 32)) @ tiles.load(b, (first, 0), (32, 32))
        )

    a, b = whole_numbers(20, 80), whole_numbers(80, 27)
    assert_array_equal(
        run(device, split, a, b, poisoned(20, 27), groups=3), exact_product(a, b) + 77
    )
