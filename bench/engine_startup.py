#!/usr/bin/env python3
"""Times a new process until its engine has given a first token, with Llama 3 8B's shapes in bf16.

The weights are random, and in the page cache. The first run has an empty kernel cache.
Exit status: 0 if both bars are met, and 1 otherwise.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from random_llama import LLAMA_3_8B, write_model

BARS = {"empty": 20.0, "warm": 5.0}
CHILD = """
import sys, time
import lanewise as lw
model = lw.Model(sys.argv[1], device=sys.argv[2])
print(time.monotonic())
engine = lw.Engine(model)
print(time.monotonic())
engine.submit(range(100), max_tokens=1).result()
print(time.monotonic())
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu, cuda or cuda:N")
    parser.add_argument("--folder", type=Path, default=Path(), help="with room for 16 GB")
    parser.add_argument("--layers", type=int, default=32, help="fewer make a smaller model")
    arguments = parser.parse_args()

    is_met = True
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        config = LLAMA_3_8B | {"num_hidden_layers": arguments.layers}
        write_model(Path(folder), config, arguments.device)
        settings = {"LANEWISE_CACHE_DIR": f"{folder}/kernels", "CUDA_CACHE_DISABLE": "1"}
        print("Seconds from the start of the process")
        print(f"{'kernel cache':12} {'loaded':>7} {'ready':>7} {'token':>7} {'bar':>5}")
        for cache in ("empty", "warm", "warm"):
            start = time.monotonic()
            output = subprocess.check_output(
                [sys.executable, "-c", CHILD, folder, arguments.device], env=os.environ | settings
            )
            loaded, ready, token = (float(line) - start for line in output.split())
            print(f"{cache:12} {loaded:7.2f} {ready:7.2f} {token:7.2f} {BARS[cache]:5.0f}")
            is_met &= token <= BARS[cache]
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
