#!/usr/bin/env python3
"""Runs `lanewise bench` and its peers on one device, and holds each row against its bar.

Exit status: 0 if every bar is met, 1 if one is not or something could not be measured.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cuda_peers
import results
from rows import PeerTime, Row, add_aligned_cases, add_engine_references, rows_of

BUILD = Path(__file__).resolve().parents[1] / "build"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("filter", nargs="?", default="", help="the rows to run, as for `lanewise bench`")
    add("--device", help="cpu, cuda or cuda:N (default: as for lanewise)")
    add("--lanewise", type=Path, default=BUILD / "bin/lanewise", help="the command to measure")
    add("--peers", type=Path, help="the CUDA peers, prebuilt (default: compile them with nvcc)")
    add("--out", type=Path, default=BUILD / "comparison", help="the folder for the results")
    add("--threads", type=int, help="use only this many cores, for us and for the peers")
    add("--no-torch", action="store_true", help="leave out PyTorch, cuBLAS and cuDNN on a GPU")
    add("--tune", action="append", default=[], metavar="NAME=N", help="as for `lanewise bench`")
    arguments = parser.parse_args()
    for program in (arguments.lanewise, arguments.peers):
        if program is not None and not (program.is_file() and os.access(program, os.X_OK)):
            parser.error(f"{program} is not a program")
    if arguments.threads is not None:
        cores = sorted(os.sched_getaffinity(0))
        if not 1 <= arguments.threads <= len(cores):
            parser.error(f"--threads must be from 1 to {len(cores)}")
        os.sched_setaffinity(0, cores[: arguments.threads])
    return arguments


def warn(message: str) -> None:
    print(f"compare: {message}", file=sys.stderr, flush=True)


@contextmanager
def step(name: str) -> Iterator[None]:
    print(f"{name} ... ", end="", flush=True)
    start = time.monotonic()
    try:
        yield
    finally:
        print(f"{time.monotonic() - start:.1f} s", flush=True)


def run_lanewise(arguments: argparse.Namespace) -> tuple[dict[str, Any], bool]:
    """Its report, and whether every row was right."""
    path = arguments.out / "lanewise.json"
    command = [str(arguments.lanewise.resolve()), "bench", "--json", str(path)]
    command += ["--device", arguments.device] if arguments.device else []
    command += [f"--tune={setting}" for setting in arguments.tune]
    command += [arguments.filter] if arguments.filter else []
    rows: list[dict[str, Any]] = []
    output = ""
    skip: int | None = 0
    is_right = True
    # A kernel that faults takes the device with it, so a new process runs the remaining rows.
    while skip is not None:
        path.unlink(missing_ok=True)
        with step("Lanewise"):
            result = subprocess.run(
                [*command, f"--skip={skip}"], stdout=subprocess.PIPE, text=True, check=False
            )
        output += result.stdout
        (arguments.out / "lanewise.txt").write_text(output)
        for line in result.stdout.splitlines():
            if "FAIL: " in line or "skip: " in line:
                warn(line)
        if not path.exists():
            raise ValueError(f"`lanewise bench` ended with status {result.returncode}, unreported")
        report = json.loads(path.read_text())
        rows += report["rows"]
        skip = report.pop("resume_at", None)
        is_right &= result.returncode == 0
    report["rows"] = rows
    path.write_text(json.dumps(report, indent=1) + "\n")
    return report, is_right


def add_times(name: str, rows: list[Row], times: Callable[[Row], list[PeerTime]]) -> bool:
    """Returns whether the peer ran on every row."""
    is_complete = True
    with step(name):
        for row in rows:
            try:
                row.peers += times(row) if row.timing != "host" else []
            except (RuntimeError, MemoryError) as error:
                warn(f"{name} failed on {row.name}: {error}")
                is_complete = False
    return is_complete


def run_model_peers(rows: list[Row], device: str, threads: int) -> tuple[dict[str, str], bool]:
    """As `run_peers`, for the rows of whole models."""
    try:
        if device == "cpu":
            import llama_peer

            is_complete = add_times("llama.cpp", rows, lambda row: llama_peer.times(row, threads))
            return {"llama.cpp": llama_peer.version()}, is_complete
        import step_peer
        import transformers_peer
    except ImportError as error:
        warn(f"the models' peer is left out: {error}")
        return {}, False
    is_complete = add_times("transformers", rows, lambda row: transformers_peer.times(row, device))
    is_complete &= add_times("PyTorch's step", rows, lambda row: step_peer.times(row, device))
    return {"transformers": transformers_peer.version()}, is_complete


def run_peers(
    arguments: argparse.Namespace, rows: list[Row], device: str, threads: int
) -> tuple[dict[str, str], bool]:
    """The versions of the Python peers, and whether every peer ran."""
    versions = {}
    op_rows = [row for row in rows if not row.detail("model")]
    if device == "cpu":
        os.environ["OPENBLAS_NUM_THREADS"] = str(threads)
        import numpy_peer

        versions["NumPy"] = numpy_peer.version()
        is_complete = add_times("NumPy", op_rows, numpy_peer.times)
    else:
        with step("CUDA peers"):
            try:
                is_complete = cuda_peers.add_times(rows, arguments.peers, BUILD, device)
            except (OSError, subprocess.CalledProcessError) as error:
                warn(str(error))
                is_complete = False
        if arguments.no_torch:
            return versions, is_complete
    try:
        import torch_peer

        versions["PyTorch"] = torch_peer.select(device, threads)
    except ImportError as error:
        if device == "cpu" and any(row.bar.ratio and "PyTorch" in row.bar.peers for row in rows):
            raise
        warn(f"PyTorch is left out: {error}")
        return versions, is_complete
    is_complete &= add_times("PyTorch", op_rows, lambda row: torch_peer.times(row, device))
    return versions, is_complete


def write_plots(folder: Path, rows: list[Row], caption: str) -> None:
    try:
        import plots
    except ImportError as error:
        warn(f"the plots are left out: {error}")
        return
    plots.write_headline(folder / "headline.svg", rows, caption)
    plots.write_sweep(folder / "matmul-sweep.svg", rows, caption)
    plots.write_comparison(folder / "comparison.png", rows, caption)


def compare(arguments: argparse.Namespace) -> bool:
    arguments.out.mkdir(parents=True, exist_ok=True)
    report, is_right = run_lanewise(arguments)
    rows = rows_of(report)
    if not rows:
        raise ValueError("no row that has a peer was measured")
    add_aligned_cases(rows)
    add_engine_references(rows)
    device = report["device"]
    versions, is_complete = run_peers(arguments, rows, device["name"], device["processors"])
    model_peers = ("llama.cpp", "transformers", "PyTorch graph")
    model_rows = [row for row in rows if row.bar.reference in model_peers]
    if model_rows and (device["name"] == "cpu" or not arguments.no_torch):
        more_versions, did_run = run_model_peers(model_rows, device["name"], device["processors"])
        versions |= more_versions
        is_complete &= did_run

    caption = results.setting(report, versions)
    print(f"\n{caption}\n{results.text_table(rows)}\n{results.summary(rows)}", flush=True)
    results.write_json(arguments.out / "comparison.json", rows, report, versions)
    results.write_markdown(arguments.out / "comparison.md", rows, caption)
    write_plots(arguments.out, rows, caption)
    print(f"The results are in {arguments.out}.")
    return is_right and is_complete and all(row.is_met is not False for row in rows)


def main() -> int:
    # It would hold the peers to older instructions than the processor has.
    os.environ.pop("OPENBLAS_CORETYPE", None)
    try:
        return 0 if compare(parse_arguments()) else 1
    except (ImportError, OSError, ValueError, subprocess.CalledProcessError) as error:
        warn(str(error))
        return 1


if __name__ == "__main__":
    sys.exit(main())
