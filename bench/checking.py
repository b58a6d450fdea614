#!/usr/bin/env python3
"""Times whole `lanewise run` commands on the check device, for each kind of target."""

import argparse
import statistics
import tempfile
from pathlib import Path

from startup import DEFAULT_COMMAND, RUNS, seconds

TARGETS = ["sm_90a", "sm_86", "metal", "cpu"]
INPUTS = {"keys": "8192", "long": "262144", "matrix": "1024,1024"}
CALLS = {
    "sort of 8192": "sort keys.npy",
    "argsort of 8192": "argsort keys.npy",
    "sort of 262,144": "sort long.npy",
    "argmax of 262,144": "argmax long.npy",
    "transpose of 1024 x 1024": "transpose matrix.npy",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lanewise", type=Path, default=DEFAULT_COMMAND, help="the command")
    program = str(parser.parse_args().lanewise.resolve())

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def run(call: str, target: str) -> float:
            command = [program, "run", *call.split(), "--device", f"check:{target}"]
            return seconds(command, folder, folder / "cache")

        for file, shape in INPUTS.items():
            run(f"uniform --shape {shape} -o {file}.npy", "cpu")
        print(f"{'call':26}" + "".join(f"{target:>9}" for target in TARGETS))
        for label, call in CALLS.items():
            times = [
                statistics.median(run(call, target) for _ in range(RUNS)) for target in TARGETS
            ]
            print(f"{label:26}" + "".join(f"{time:8.2f}s" for time in times), flush=True)


if __name__ == "__main__":
    main()
