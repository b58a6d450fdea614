#!/usr/bin/env python3
"""Times whole commands with an empty kernel cache and with a warm one.

The difference is what their kernels take to compile.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

DEFAULT_COMMAND = Path(__file__).resolve().parents[1] / "build/bin/lanewise"
RUNS = 5
INPUTS = {"row": "1000", "matrix": "256,256", "rows": "1024,1024", "long": "16777216"}
CALLS = {
    "arange": "arange --stop 1000 --dtype f32",
    "uniform": "uniform --shape 1000",
    "normal": "normal --shape 1000",
    "argmax of 1000": "argmax row.npy",
    "transpose of 256 x 256": "transpose matrix.npy",
    "sort of 1000": "sort row.npy",
    "argsort of 1000": "argsort row.npy",
    "sort of 1024 x 1024": "sort rows.npy",
    "sort of 2^24": "sort long.npy",
}


def seconds(command: list[str], folder: Path, cache: Path) -> float:
    environment = {**os.environ, "LANEWISE_CACHE_DIR": str(cache), "CUDA_CACHE_DISABLE": "1"}
    start = time.perf_counter()
    result = subprocess.run(command, cwd=folder, env=environment, check=False, capture_output=True)
    if result.returncode != 0:
        raise SystemExit(result.stderr.decode())
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lanewise", type=Path, default=DEFAULT_COMMAND, help="the command")
    parser.add_argument("--device", default="cpu", help="cpu, cuda or cuda:N")
    parser.add_argument(
        "--model", help="a hub name or an absolute path, to time its first token too"
    )
    arguments = parser.parse_args()

    def command(call: str) -> list[str]:
        program = str(arguments.lanewise.resolve())
        return [program, "run", *call.split(), "--device", arguments.device]

    commands = {label: command(call) for label, call in CALLS.items()}
    if arguments.model:
        words = ["generate", arguments.model, "-p", "Why is the sky blue?", "-n", "1"]
        commands["a model's first token"] = [command("")[0], *words, "--device", arguments.device]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, shape in INPUTS.items():
            seconds(command(f"uniform --shape {shape} -o {file}.npy"), folder, folder / "inputs")
        print(f"{'call':24} {'cold':>7} {'warm':>7} {'compile':>8}")
        for number, (label, timed) in enumerate(commands.items()):
            caches = [folder / f"cache-{number}-{run}" for run in range(RUNS)]
            cold, warm = (
                statistics.median(seconds(timed, folder, cache) for cache in caches)
                for _ in range(2)
            )
            print(f"{label:24} {cold:6.3f}s {warm:6.3f}s {cold - warm:7.3f}s", flush=True)


if __name__ == "__main__":
    main()
