"""Epilogues that take a site. `lanewise test epilogues` runs such ones after every main loop."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import lanewise as lw
from lanewise import dsl


def integers(*shape: int) -> Any:
    """Their products and sums are exact."""
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(np.float32)


@lw.Epilogue.at_site()
def coordinates(site: dsl.EpilogueSite, sums: dsl.Val) -> dsl.Val:
    return sums + dsl.cast(site.row * 1000 + site.column, lw.f32)


@lw.Epilogue.at_site(halves=True)
def gated(site: dsl.EpilogueSite, sums: dsl.Val, shift: dsl.Val) -> dsl.Val:
    gate, up = site.pairs(sums)
    return dsl.relu(gate) * up + shift


@lw.Epilogue.at_site(stores=True)
def to_slots(site: dsl.EpilogueSite, sums: dsl.Val, slot: dsl.Val, keep: dsl.Val) -> None:
    site.store((slot, site.column), sums, mask=keep)


@lw.Epilogue.at_site(stores=True)
def column_maximum(site: dsl.EpilogueSite, sums: dsl.Val) -> None:
    site.combine(site.column, sums, dsl.Combine.max)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((30, 8), (8, 3)),  # Without a site, the GEMM would compute the transpose.
        ((2, 3, 30, 8), (3, 8, 5)),
        ((4, 30, 8), (8, 5)),  # The batch is folded into M.
        ((8,), (2, 8, 5)),
    ],
)
def test_rows_count_through_the_batch(a: tuple[int, ...], b: tuple[int, ...]) -> None:
    product = integers(*a) @ integers(*b)
    rows = np.arange(product.size // b[-1]).reshape(*product.shape[:-1], 1)
    result = lw.matmul(integers(*a), integers(*b), epilogue=coordinates)
    np.testing.assert_array_equal(result, product + rows * 1000 + np.arange(b[-1]))


@pytest.mark.parametrize("m", [1, 30])
def test_halving_follows_the_bias_and_the_residual(m: int) -> None:
    a, b, bias, residual = integers(2, m, 8), integers(2, 8, 70), integers(70), integers(m, 70)
    shift = integers(2, m, 35)
    result = lw.matmul(a, b, bias=bias, residual=residual, epilogue=gated, operands=[shift])
    sums = a @ b + bias + residual
    np.testing.assert_array_equal(result, np.maximum(sums[..., ::2], 0) * sums[..., 1::2] + shift)


def test_a_store_skips_masked_elements_and_indices_out_of_range() -> None:
    a, b = integers(4, 8), integers(8, 6)
    slots, keep = np.array([[2], [-1], [0], [2**32 + 1]]), np.arange(6) != 4
    out = np.full((3, 6), 99, np.int32)
    expected = out.copy()
    expected[[2, 0]] = np.where(keep, (a @ b)[[0, 2]], 99)
    lw.matmul(a, b, epilogue=to_slots, operands=[slots, keep], out=out)
    np.testing.assert_array_equal(out, expected)


def test_padding_takes_no_part_in_a_reduction() -> None:
    a, b = np.abs(integers(3, 8)) + 1, -np.abs(integers(8, 5)) - 1
    out = np.full(5, -1000, np.int32)
    lw.matmul(a, b, epilogue=column_maximum, out=out)
    np.testing.assert_array_equal(out, (a @ b).max(axis=0))


def test_the_other_products_take_epilogues() -> None:
    x, w, shift = integers(3, 32), integers(12, 32), integers(6)
    gate, up = (x @ w.T)[:, ::2], (x @ w.T)[:, 1::2]
    best = lw.linear_argmax(x, w, epilogue=gated, operands=[shift])
    np.testing.assert_array_equal(best, (np.maximum(gate, 0) * up + shift).argmax(axis=1))
    scaled = lw.linear(x, w, swiglu=lw.Swiglu(), epilogue="a * b", operands=[shift])
    np.testing.assert_array_equal(scaled, lw.linear(x, w, swiglu=lw.Swiglu()) * shift)

    packed, experts = lw.pack_weights("f32", integers(4, 12, 32)), np.array([[3, 0]] * 3)
    weights = integers(3, 2, 1)
    weighted = lw.expert_linear(x, packed, experts, epilogue="a * b", operands=[weights])
    np.testing.assert_array_equal(weighted, lw.expert_linear(x, packed, experts) * weights)


A, B, OUT = integers(3, 8), integers(8, 6), np.zeros((3, 6), np.float32)


def run(function: Callable[..., object], **options: bool) -> None:
    out = OUT[:, :3] if options.get("halves") else OUT
    lw.matmul(A, B, epilogue=lw.Epilogue.at_site(**options)(function), out=out)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lw.matmul(A, B[:, :5], epilogue=gated), r"\[3, 5\], but .* in pairs"),
        (lambda: lw.matmul(A[:2], B[:, 0], epilogue=gated, out=OUT[0, :1]), "in pairs"),
        (lambda: lw.matmul(A, B, epilogue=gated, operands=[B[0]]), r"broadcast to \[3, 3\]"),
        (lambda: lw.matmul(A, B, epilogue=column_maximum), "needs 'out'"),
        (lambda: lw.matmul(A, B, epilogue=column_maximum, residual=OUT, out=OUT), "overlap"),
        (lambda: lw.matmul(A, B, epilogue=column_maximum, out=OUT), "2 axes, but .* 1 indices"),
        (lambda: lw.matmul(A, B, epilogue=column_maximum, out=OUT[0]), "(?s)test_epi.* holds f32"),
        (lambda: lw.linear(A, B.T, swiglu=lw.Swiglu(), epilogue=coordinates), "elementwise"),
        (lambda: lw.linear_argmax(A, B.T, epilogue=column_maximum), "must return its values"),
        (lambda: run(lambda site, sums: sums, halves=True), "must give back"),
        (lambda: run(lambda site, sums: site.store((0, 0), sums)), "only one that stores"),
        (lambda: run(lambda site, sums: sums, stores=True), "must return nothing"),
        (lambda: run(lambda site, sums: site.store((0, sums), 1), stores=True), "an integer"),
    ],
)
def test_bad_input_is_refused(call: Callable[[], object], message: str) -> None:
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_site_that_is_kept_is_refused() -> None:
    kept = []

    def keep(site: dsl.EpilogueSite, sums: dsl.Val) -> dsl.Val:
        kept.append(site)
        return sums

    run(keep)
    with pytest.raises(lw.InvalidKernelError, match="after its epilogue has returned"):
        _ = kept[0].row
