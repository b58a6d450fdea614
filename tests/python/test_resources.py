"""What ptxas makes of tile kernels for Hopper. It needs NVRTC, but no GPU."""

import runpy

import pytest

import lanewise as lw
from lanewise import tiles
from support.command import ROOT


def resources_of(kernel, shapes, **constants) -> str:
    arrays = [lw.empty(shape, dtype=lw.bf16) for shape in shapes]
    text = kernel.resources("sm_90a", *arrays, **constants)
    if "the cuda device compiles with NVRTC" in text or "macOS has no CUDA" in text:
        pytest.skip("there is no NVRTC")
    return text


@lw.jit
def product(a: lw.In, b: lw.In, c: lw.Out, m: lw.Const, n: lw.Const, warps: lw.Const) -> None:
    tiles.configure(subgroups=warps)
    acc = tiles.zeros((m, n))
    for i in tiles.pipeline(a.extent(1), 32):
        acc += tiles.load(a, (0, i), (m, 32)) @ tiles.load(b, (0, i), (n, 32)).T
    tiles.store(c, (0, 0), acc)


def product_resources(m, n, warps) -> str:
    return resources_of(product, [(512, 512)] * 3, m=m, n=n, warps=warps)


@pytest.mark.parametrize(
    ("name", "shapes", "constants"),
    [("attention", [(1, 256, 128)] * 4, {"d": 128}), ("matmul", [(256, 256)] * 3, {})],
)
def test_an_example_neither_spills_nor_serializes_its_wgmmas(name, shapes, constants) -> None:
    tuned = runpy.run_path(str(ROOT / "examples" / f"tile_{name}.py"))[name]
    text = resources_of(tuned.kernel, shapes, **constants, **tuned.configurations[0])
    assert "spills: 0 bytes of stores" in text
    assert "serialized" not in text


def test_serialized_wgmmas_are_reported_with_their_cause() -> None:
    assert "WGMMAs: serialized due to insufficient register" in product_resources(128, 256, 4)


def test_a_producer_warp_is_left_out_if_the_accumulators_need_its_registers() -> None:
    assert "1 group of 384 threads" in product_resources(192, 256, 12)
    assert "1 group of 512 threads" in product_resources(192, 128, 12)


def test_a_product_that_ptxas_cannot_fit_is_refused() -> None:
    with pytest.raises(
        lw.InvalidKernelError, match="384 x 128 leaves 768 threads too few registers"
    ):
        product_resources(384, 128, 24)
