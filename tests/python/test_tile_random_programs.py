"""Random tile programs give the same results with NumPy and as kernels on each kind of target."""

import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lanewise as lw
from support.random_tile_programs import NUMPY_GLOBALS, random_tile_program
from support.tile_kernels import DEVICES

FIRST = int(os.environ.get("LANEWISE_TEST_SEED", 0))
COUNT = int(
    os.environ.get("LANEWISE_TEST_SEEDS", 400 if os.environ.get("LANEWISE_TEST_FULL") else 40)
)


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_a_random_tile_program(seed: int) -> None:
    text, (*arrays, two), groups = random_tile_program(seed)
    path = Path(f"tile_program_{seed}.py").absolute()
    path.write_text(text)
    code = compile(text, path, "exec")

    expected = [array.copy() for array in arrays]
    exec(code, plain := dict(NUMPY_GLOBALS))
    plain["program"](*expected, two)

    exec(code, module := {"lw": lw, "dsl": lw.dsl, "tiles": lw.tiles, "__name__": path.stem})
    kernel = lw.jit(module["program"])
    for device in DEVICES:
        if not device.startswith("check") and seed % 3 != 0:
            continue
        tensors = [lw.asarray(array.copy(), device=device) for array in arrays]
        try:
            kernel.launch(*tensors, two, groups=groups)
        except lw.InvalidKernelError as error:
            # Some programs have more operands than Metal has room for.
            if device == "check:metal" and "bytes of shared memory" in str(error):
                continue
            raise
        for tensor, wanted in zip(tensors, expected, strict=True):
            assert_array_equal(np.array(tensor.numpy()), wanted, f"on {device}:\n{text}")
