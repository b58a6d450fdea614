"""The matrix and copy instructions from Python, as an H100 has them."""

from typing import Any

import numpy as np
import pytest

import lanewise as lw
from lanewise import dsl
from support.arrays import Array, random_array

MATRIX: dict[str, Any] = {"rank": 2, "layout": dsl.Layout.rows, "alignment": 16}


@pytest.fixture(params=["check:sm_90a", "cuda"])
def device(request: pytest.FixtureRequest) -> lw.Device:
    try:
        opened = lw.Device(request.param)
    except lw.UnavailableError as error:
        pytest.skip(str(error))
    if "sm_90a" not in opened.name + opened.description:
        pytest.skip("it needs compute capability 9.0")
    return opened


def small_integers(*shape: int) -> Array:
    return np.asarray(random_array("i4", shape, seed=shape[0]) % 5 - 2, "f2")


def product_by(function: Any, device: lw.Device, groups: int, a: Array, b: Array) -> Array:
    c = lw.zeros((len(a), len(b)), dtype=lw.f16, device=device)
    lw.define_kernel(function).launch(
        groups, a=lw.asarray(a, device=device), b=lw.asarray(b, device=device), c=c
    )
    return c.numpy()


def test_a_product_by_one_subgroup(device: lw.Device) -> None:
    def multiply(k: dsl.Kernel) -> None:
        assert k.target.matrix_atom == dsl.MatrixAtom.m16n8 and k.target.has_async_copy
        k.threads(32)
        lane = dsl.lane_id()
        a, b = (k.input(name, lw.f16, alignment=16) for name in "ab")
        a_tile, b_tile = k.shared("a_tile", lw.f16, [256]), k.shared("b_tile", lw.f16, [128])
        dsl.prefetch(b, 0)
        dsl.copy_async(a_tile, lane * 8, a, lane * 8, 8, 8)
        dsl.copy_async(b_tile, lane * 4, b, lane * 4, 4, 4)
        dsl.commit_copies()
        dsl.wait_for_copies()
        dsl.barrier()
        left = dsl.load_matrices(a_tile, lane % 16 * 16 + lane // 16 * 8, 4)
        right = dsl.load_matrices(b_tile, lane % 8 * 16 + lane // 8 % 2 * 8, 2)
        sums = dsl.cast(dsl.mma(left, right, dsl.splat(0.0, 4)), lw.f16)
        c = k.output("c", lw.f16, alignment=4)
        for block in range(2):
            c.store(64 * block + lane * 2, dsl.subvector(sums, 2 * block, 2))

    a, b = small_integers(16, 16), small_integers(8, 16)
    np.testing.assert_array_equal(product_by(multiply, device, 1, a, b), a @ b.T)


def hopper_product(k: dsl.Kernel, waits: bool = True) -> None:
    """Each group of a pair fetches 64 rows of a, and half of b for both."""
    k.threads(160)
    k.cluster(2)
    a, b = (k.input(name, lw.f16, **MATRIX) for name in "ab")
    c = k.output("c", lw.f16, **MATRIX)
    a_tile, b_tile, c_tile = (k.shared(f"{name}_tile", lw.f16, [64 * 64]) for name in "abc")
    full = dsl.PhaseBarriers("full", 1)
    with dsl.when(dsl.thread_id() == 0):
        full.init(0, 1)
    dsl.cluster_barrier()
    top, half = dsl.group_id() * 64, dsl.cluster_rank() * 32

    def produce() -> None:
        with dsl.when(dsl.lane_id() == 0):
            dsl.load_box(a_tile, 0, dsl.Box(a, [top, 0], 64), full, 0)
            dsl.load_box(b_tile, half * 64, dsl.Box(b, [half, 0], 32), full, 0, multicast=True)
            full.arrive(0, 2 * 64 * 128)

    def consume() -> None:
        sums, lane = dsl.Var(dsl.splat(0.0, 32)), dsl.lane_id()
        full.wait(0, 0)
        factors = dsl.SharedMatrix(a_tile, 0, 64), dsl.SharedMatrix(b_tile, 0, 64)
        dsl.multiply_async([sums], *factors, depth=64)
        if waits:
            dsl.wait_for_multiplies()
        values, first = dsl.cast(sums, lw.f16), dsl.uniform_subgroup_id() * 16
        for left in range(0, 64, 16):
            index = (first + lane % 16) * 64 + left + lane // 16 * 8
            dsl.store_matrices(
                c_tile, index ^ (index >> 3 & 56), dsl.subvector(values, left // 2, 8)
            )
        dsl.proxy_fence()
        dsl.subgroup_barrier()
        with dsl.when(lane == 0):
            dsl.store_box(dsl.Box(c, [top + first, 0], 16), c_tile, first * 64)
            dsl.wait_for_box_stores()

    dsl.split_roles([(128, 0, consume), (32, 0, produce)])
    dsl.cluster_barrier()


def test_a_product_with_roles_boxes_and_a_cluster(device: lw.Device) -> None:
    a, b = small_integers(100, 40), small_integers(64, 40)
    np.testing.assert_array_equal(product_by(hopper_product, device, 2, a, b), a @ b.T)


def test_a_missing_wait_is_reported_with_pythons_line() -> None:
    a = small_integers(64, 64)
    with pytest.raises(lw.KernelFaultError, match=r"test_units\.py:\d+"):
        product_by(lambda k: hopper_product(k, waits=False), lw.Device("check:sm_90a"), 2, a, a)
