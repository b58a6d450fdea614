"""Random programs give the same bits as plain Python and as `@lw.jit` kernels."""

import os
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from support.random_programs import ITEMS, random_program

THREADS = 40
FIRST = int(os.environ.get("LANEWISE_TEST_SEED", 0))
COUNT = int(
    os.environ.get("LANEWISE_TEST_SEEDS", 400 if os.environ.get("LANEWISE_TEST_FULL") else 12)
)


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_a_random_program(seed: int) -> None:
    path = Path(f"program_{seed}.py").absolute()
    path.write_text(text := random_program(seed))
    module = {"lw": lw, "__name__": path.stem}
    exec(compile(text, path, "exec"), module)
    rows = np.random.default_rng(seed).integers(-9, 10, (THREADS, ITEMS), dtype=np.int32)

    expected = [[0.0] * ITEMS for _ in range(THREADS)]
    for thread in range(THREADS):
        module["thread_id"] = lambda thread=thread: thread
        module["thread"](rows.tolist(), expected, seed % 3)

    module["thread_id"] = lw.dsl.thread_id
    kernel = lw.jit(module["thread"])
    for device in ("check", "cpu")[: 2 if seed % 3 == 0 else 1]:
        results = np.zeros((THREADS, ITEMS))
        with lw.use_device(device):
            kernel.launch(rows, results, seed % 3, groups=1, threads=THREADS)
        assert results.tolist() == expected, f"on {device}:\n{text}"
